"""The catalogue of children's attested segmentation errors.

It is a list of reports, not a sample, so the absence of an error is no evidence.
"""

import re
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from firstwords.analysis.children.csv_reader import CsvTable

BUILT_IN_CATALOGUE, USER_CATALOGUE = "built-in", "own"
MODEL_LABELLED = "model-labelled"
_BUILT_IN_PATH = Path(__file__).with_name("catalogue.csv")

type ErrorKey = tuple[str, tuple[str, ...]]  # the target, and the letters of each child unit


class AttestedError(NamedTuple):
    """One report of an error. The fields are named after the catalogue's columns."""

    target: str  # the adult words: "get it"
    child_units: str  # the child's segmentation: "get-it", "be have"
    sounds: str  # `child_units` in phones, if a cut is inside a word: "B.IH HH.EY.V"
    age_months: str
    evidence: str
    source_kind: str
    source: str
    labelled_by: str
    child: str = ""  # the name in the transcripts, with an optional study prefix: "Brown/Adam"
    catalogue: str = ""  # BUILT_IN_CATALOGUE or USER_CATALOGUE

    @property
    def kind(self) -> str:
        """The error kind, one of ERROR_KINDS."""
        if not self.sounds:
            return "under"
        return "mis" if " " in self.target else "over"

    @property
    def key(self) -> ErrorKey:
        """A value that is equal for all reports of the same error."""
        return self.target.lower(), _split_letter_groups(self.child_units)


def read_catalogue(
    user_path: str | None = None, include_built_in: bool = True
) -> list[AttestedError]:
    """Return the built-in reports if `include_built_in`, then those in the CSV file `user_path`."""
    built_in_reports = _read_reports(_BUILT_IN_PATH, BUILT_IN_CATALOGUE, {})
    known_sounds = {report.key: report.sounds for report in built_in_reports}
    return built_in_reports * include_built_in + (
        [] if user_path is None else _read_reports(Path(user_path), USER_CATALOGUE, known_sounds)
    )


def count_words_before_cuts(report: AttestedError) -> list[int] | None:
    """Return the number of words before each cut of `report`, or None if a cut is inside a word."""
    words, units = _split_letter_groups(report.target), _split_letter_groups(report.child_units)
    boundaries, cuts = (list(accumulate(map(len, groups))) for groups in (words, units))
    if "".join(words) != "".join(units) or not set(cuts) <= set(boundaries):
        return None
    return [boundaries.index(cut) + 1 for cut in cuts]


def _split_letter_groups(text: str) -> tuple[str, ...]:
    """Split `text` at whitespace, in lower case and without punctuation."""
    return tuple(re.sub(r"[\W_]", "", group) for group in text.lower().split())


def _read_reports(
    path: Path, catalogue: str, known_sounds: dict[ErrorKey, str]
) -> list[AttestedError]:
    """Read the CSV file `path`. `known_sounds` supplies the `sounds` of rows that omit them."""
    table = CsvTable(path, "target", "child_units")
    reports = []
    for line_number, row in table.iterate_records():
        report = AttestedError._make(
            " ".join(row.get(name, "").split()) for name in AttestedError._fields
        )
        if not report.target or not report.child_units:
            raise table.create_error(
                line_number,
                "target and child_units are both required; "
                f"{'child_units' if report.target else 'target'} is empty.",
            )
        if _split_letter_groups(report.target) == _split_letter_groups(report.child_units):
            raise table.create_error(
                line_number,
                f"child_units '{report.child_units[:30]}' has the same words as target, so the row "
                "describes no error.",
            )
        is_word_aligned = count_words_before_cuts(report) is not None
        sounds = "" if is_word_aligned else report.sounds or known_sounds.get(report.key, "")
        if not is_word_aligned and len(sounds.split()) != len(report.child_units.split()):
            raise table.create_error(
                line_number,
                f"child_units '{report.child_units}' does not cut target '{report.target}' at word "
                "boundaries only. Give its units in phones in a column 'sounds', as in "
                "'B.IH HH.EY.V'.",
            )
        reports.append(
            report._replace(
                target=report.target.replace("’", "'"),
                sounds=sounds,
                source=report.source or path.name,
                source_kind=report.source_kind.lower() or "unstated",
                labelled_by=report.labelled_by.lower() or "unstated",
                catalogue=catalogue,
            )
        )
    return reports
