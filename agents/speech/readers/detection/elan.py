"""Conversion of ELAN's tab-delimited exports to a table of speakers and utterances."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import dropwhile, groupby, pairwise
from operator import attrgetter
from typing import NamedTuple

from firstwords.agents.speech.readers.detection.delimited import (
    DelimitedTable,
    NumberedRow,
    iter_header_candidates,
    iter_rows,
)
from firstwords.agents.speech.readers.files import Document
from firstwords.agents.speech.readers.participants import find_known_role

_TIME = re.compile(r"\d{1,9}(?::\d\d){0,3}(?:[.,]\d+)?")
_TIME_COLUMN_NAME = re.compile(
    r"(?i).* - (?:hh:mm:ss\.ms|ss\.msec|msec|PAL.*|NTSC)|(?:begin|end) time|duration"
)
_FILE_COLUMN_NAME = re.compile(r"(?i)file(?: ?(?:name|path))?")
_SPEECH_TIER_NAME = re.compile(
    r"(?i)utt|speech|transcri|orth|spoken|verbal|(?<![a-z])(?:te?xt?|trs|words?)(?![a-z])"
)


class _Annotation(NamedTuple):
    line_number: int
    tier: str
    participant: str
    start_time: tuple[float, ...]
    text: str
    file_name: str


def find_elan_table(document: Document) -> DelimitedTable | None:
    """Return the annotations in `document` in temporal order; None if it is no ELAN export.

    An export has either a row per annotation (tier, optional participant, times, annotation,
    optional file) and no header, or a header with a column per tier.
    """
    candidates = list(iter_header_candidates(document))
    for delimiter in dict.fromkeys(delimiter for _, delimiter, _ in candidates):
        # Skip the paths of the media files, and a title.
        lines = [
            (line_number, cells)
            for line_number, row_delimiter, cells in candidates
            if row_delimiter == delimiter and not cells[0].startswith("#")
        ]
        if not (lines := list(dropwhile(lambda line: sum(map(bool, line[1])) < 2, lines))):
            continue
        line_number, first_cells = lines[0]
        rows = iter_rows(document, delimiter, line_number)
        if _TIME_COLUMN_NAME.fullmatch(first_cells[0]):
            return _build_table(line_number, list(_iter_tier_columns(rows)))
        if span := _find_time_columns([cells for _, cells in lines], delimiter):
            return _build_table(line_number, list(_iter_annotation_rows(document, rows, *span)))
    return None


def _find_time_columns(rows: Sequence[list[str]], delimiter: str) -> tuple[int, int] | None:
    """Return the span of the time columns between the labels and the annotation, or None."""
    is_time = [all(map(_TIME.fullmatch, cells)) for cells in zip(*rows, strict=False)]
    if True not in is_time[1:3] or is_time[0]:
        return None
    start = is_time.index(True)
    end = next((index for index in range(start, len(is_time)) if not is_time[index]), len(is_time))
    has_text = any(len(row) > end and re.search(r"[^\W\d]", row[end]) for row in rows)
    has_only_file_columns = all(
        cell.lower().endswith(".eaf") for row in rows for cell in row[end + 1 :] if cell
    )
    has_role = any(find_known_role(cell) for row in rows for cell in row[:start])
    # "Ready, 1, 2, go" is speech, so two of these three conditions are required.
    evidence_count = has_role + (delimiter == "\t") + (end - start >= 2)
    return (start, end) if has_text and has_only_file_columns and evidence_count >= 2 else None


def _iter_annotation_rows(
    document: Document, rows: Iterator[NumberedRow], time_start: int, time_end: int
) -> Iterator[_Annotation]:
    for line_number, cells in rows:
        if cells[0].startswith("#"):
            continue
        text, *file_cells = cells[time_end:] or [""]
        if (
            len(cells) < time_end
            or not _TIME.fullmatch(cells[time_start])
            or not all(cell.lower().endswith(".eaf") for cell in file_cells if cell)
        ):
            raise document.create_error(
                line_number,
                f"expected a tier, {time_end - time_start} times and an annotation, as in the "
                f"first rows; got {len(cells)} cells. Correct or remove the row.",
            )
        participant = cells[1] if time_start == 2 else ""
        start_time = _parse_time(cells[time_start])
        yield _Annotation(line_number, cells[0], participant, start_time, text, "".join(file_cells))


def _iter_tier_columns(rows: Iterator[NumberedRow]) -> Iterator[_Annotation]:
    _, header = next(rows)
    for line_number, cells in rows:
        if not _TIME.fullmatch(cells[0]):  # the header repeats where exports were concatenated
            header = cells if _TIME_COLUMN_NAME.fullmatch(cells[0]) else header
            continue
        pairs = list(zip(header, cells, strict=False))
        file_name = "".join(cell for name, cell in pairs if _FILE_COLUMN_NAME.fullmatch(name))
        for name, cell in pairs:
            if cell and not (
                _TIME_COLUMN_NAME.fullmatch(name) or _FILE_COLUMN_NAME.fullmatch(name)
            ):
                yield _Annotation(line_number, name, "", _parse_time(cells[0]), cell, file_name)


def _parse_time(cell: str) -> tuple[float, ...]:
    return tuple(map(float, cell.replace(",", ".").split(":")))


def _build_table(line_number: int, annotations: list[_Annotation]) -> DelimitedTable:
    speakers = _resolve_speakers({(each.tier, each.participant) for each in annotations})
    rows = (
        (each.line_number, [speakers[each.tier, each.participant], each.text, each.file_name])
        for _, file_annotations in groupby(annotations, attrgetter("file_name"))
        for each in _sort_by_time(list(file_annotations))
    )
    return DelimitedTable(line_number, ["speaker", "gloss", "transcript_id"], rows)


def _sort_by_time(annotations: list[_Annotation]) -> list[_Annotation]:
    """Interleave the tiers, which ELAN exports one by one, unless times restart within a tier."""
    by_tier = sorted(annotations, key=attrgetter("tier"))
    if any(
        first.tier == second.tier and first.start_time > second.start_time
        for first, second in pairwise(by_tier)
    ):
        return annotations
    return sorted(annotations, key=attrgetter("start_time"))


def _resolve_speakers(tiers: set[tuple[str, str]]) -> dict[tuple[str, str], str]:
    """Return a speaker label for each (tier name, participant) of `tiers`.

    A speaker's tier of speech is labelled with the role. Other tiers, such as translations and
    codes, keep their names, so that they are input only if `roles` selects them.
    """
    tiers_by_role: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for tier, participant in tiers:
        labels = [tier, participant, *reversed(re.findall(r"[^\W_]+", tier))]
        if role := next(filter(None, map(find_known_role, labels)), ""):
            tiers_by_role[role].append((tier, participant))
    speakers = {key: key[0] or key[1] for key in tiers}
    for role, keys in tiers_by_role.items():
        speech_keys = (
            [key for key in keys if find_known_role(key[0])]
            or [key for key in keys if _SPEECH_TIER_NAME.search(key[0])]
            or keys
        )
        if len({participant for _, participant in speech_keys}) == len(speech_keys):
            speakers |= dict.fromkeys(speech_keys, role)
    return speakers
