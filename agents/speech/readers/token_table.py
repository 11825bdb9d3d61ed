"""Detection of tables with one row per word, and grouping of their rows into utterances."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, groupby, pairwise
from operator import itemgetter
from typing import NamedTuple

from firstwords.agents.speech.readers.detection.delimited import normalize_missing_cell
from firstwords.agents.speech.readers.files import Document
from firstwords.agents.speech.readers.participants import UNKNOWN_ROLE
from firstwords.agents.speech.readers.transcript import Utterance

WORD_COLUMN_NAMES = ("word", "token", "form", "wordform", "word_form", "orth", "orthography")

_NUMBER_SUFFIX = r"_?(?:id|nr|no|num|number|n|idx|index|order|#)"
_ID_COLUMN_NAME = re.compile(
    rf"(?:utt|utterance|sent|sentence)(?:{_NUMBER_SUFFIX})?|[us]{_NUMBER_SUFFIX}"
)
# Spans that stand for utterances in a table of words that has no utterance ID.
_SPAN_COLUMN_NAME = re.compile(
    rf"(?:line|turn|seg|segment|phrase|clause|chunk|ipu)(?:{_NUMBER_SUFFIX})?"
)
# Units that contain whole utterances, so that utterance IDs may restart in each.
_SCOPE_COLUMN_NAME = re.compile(
    r"(?:file|doc|document|transcript|session|recording|conversation|visit|corpus|dyad|family"
    rf"|subject|child|paragraph|turn)(?:{_NUMBER_SUFFIX}|_?name|_?path)?"
)
_UTTERANCE_COLUMN_NAMES = ("utterance", "utterances", "sentence")
_ORDER_COLUMN_NAME = re.compile(
    rf"(?:w|word|tok|token)(?:{_NUMBER_SUFFIX}|_?position|_pos)|position"
)
_CLITIC_TOKEN = re.compile(r"(?i)['’](?:s|m|d|re|ve|ll)$|n['’]t$")

type _CellRows = Sequence[Sequence[str]]


class TokenLayout(NamedTuple):
    """The column indices of a table with one row per word. An absent column is None."""

    word_index: int | None
    id_index: int | None  # identifies the utterance
    order_index: int | None  # the word's position in its utterance
    has_full_text: bool  # whether the text column repeats the whole utterance
    scope_indices: tuple[int, ...]  # identify the file, session or turn that has the utterance


class TokenRow(NamedTuple):
    """One row of a table with one row per word."""

    utterance: Utterance  # its text is the unparsed cell of the text column
    word: str
    utterance_id: str
    token_order: int | None
    scope: tuple[str, ...]  # the cells at `TokenLayout.scope_indices`


def is_clitic_token(token: str) -> bool:
    """Return whether `token` is an English clitic that a tokenizer split off, such as "n't"."""
    return _CLITIC_TOKEN.match(token) is not None


def find_word_column(header: list[str]) -> int | None:
    """Return the index of the word column, if `header` also has an utterance ID or token order."""
    patterns = (_ID_COLUMN_NAME, _SPAN_COLUMN_NAME, _ORDER_COLUMN_NAME)
    if not any(pattern.fullmatch(name) for pattern in patterns for name in header):
        return None
    return next((header.index(name) for name in WORD_COLUMN_NAMES if name in header), None)


def find_token_layout(
    header: list[str], sample_rows: _CellRows, text_index: int
) -> TokenLayout | None:
    """Return the layout of a table with one row per word; None if each row is an utterance."""
    columns = [list(map(normalize_missing_cell, cells)) for cells in zip(*sample_rows, strict=True)]
    if not columns:
        return None
    texts = columns[text_index]
    order_index = _find_order_column(header, columns)
    id_index = _find_id_column(header, columns, text_index, order_index is not None)
    scope_indices = tuple(
        index
        for index, name in enumerate(header)
        # A column with no repeated value, such as each word's audio file, groups no rows.
        if _SCOPE_COLUMN_NAME.fullmatch(name)
        and index != text_index
        and len(set(columns[index])) < len(texts)
    )
    if (word_index := _find_spelling_column(columns, text_index)) is not None:
        return TokenLayout(word_index, id_index, order_index, True, scope_indices)
    phrase_count = sum(" " in text for text in texts)
    if id_index is not None and order_index is not None and phrase_count:
        ids = columns[id_index]
        is_repeated = [
            texts[index] in (texts[index - 1], "")
            for index in range(1, len(ids))
            if ids[index] == ids[index - 1]
        ]
        if is_repeated and all(is_repeated):
            return TokenLayout(find_word_column(header), id_index, order_index, True, scope_indices)
    if id_index is None and header[text_index] not in _UTTERANCE_COLUMN_NAMES:
        id_index = _find_span_column(header, columns, text_index, order_index)
    # A token may contain a space, as in "ice cream".
    if "token_order" in header or (
        (id_index is not None and phrase_count <= len(texts) / 20)
        or (order_index is not None and phrase_count <= len(texts) / 4)
    ):
        return TokenLayout(text_index, id_index, order_index, False, scope_indices)
    return None


def _find_id_column(
    header: list[str], columns: _CellRows, text_index: int, has_order: bool
) -> int | None:
    """Return the index of a column that identifies utterances, or None.

    Unless `has_order`, the rows of an utterance are consecutive, so an ID must repeat in the next.
    """
    indices = [
        index
        for index, name in enumerate(header)
        if index != text_index
        and _ID_COLUMN_NAME.fullmatch(name)
        and (has_order or any(left and left == right for left, right in pairwise(columns[index])))
    ]
    # An ID is preferable to a position, and either to the utterance's text, which may recur.
    return max(
        indices,
        key=lambda index: (
            header[index].endswith("id"),
            all(cell[-1:].isdecimal() for cell in columns[index]),
        ),
        default=None,
    )


def _find_span_column(
    header: list[str], columns: _CellRows, text_index: int, order_index: int | None
) -> int | None:
    """Return the index of the column that groups the words into the most spans, or None.

    If the column `order_index` is sorted, it delimits utterances, of which a span may have several.
    """
    if order_index is not None and _is_order_sorted(columns[order_index]):
        return None
    indices = [
        index
        for index, name in enumerate(header)
        if index != text_index
        and _SPAN_COLUMN_NAME.fullmatch(name)
        and any(columns[index])
        and len(set(columns[index])) < len(columns[index])
    ]
    return max(
        indices, key=lambda index: len(list(groupby(filter(None, columns[index])))), default=None
    )


def _is_order_sorted(cells: Sequence[str]) -> bool:
    """Return whether each integer in `cells` is the minimum or follows its predecessor."""
    orders = [int(cell[:9]) for cell in cells if cell.isdecimal()]
    first_order = min(orders, default=0)
    return all(right in (first_order, left + 1) for left, right in pairwise(orders))


def _find_order_column(header: list[str], columns: _CellRows) -> int | None:
    """Return the index of a column that numbers the words of each utterance from 0 or 1."""
    if "token_order" in header:
        return header.index("token_order")
    has_id = any(
        _ID_COLUMN_NAME.fullmatch(name) or _SPAN_COLUMN_NAME.fullmatch(name) for name in header
    )
    for index, name in enumerate(header):
        if not (_ORDER_COLUMN_NAME.fullmatch(name) and all(map(str.isdecimal, columns[index]))):
            continue
        orders = [int(cell[:9]) for cell in columns[index]]
        first_order = min(orders)
        # Unsorted rows need an utterance ID, and their word ID may index a vocabulary.
        is_position = _is_order_sorted(columns[index]) or (has_id and not name.endswith("id"))
        if first_order <= 1 and 1 < orders.count(first_order) < len(orders) and is_position:
            return index
    return None


def _find_spelling_column(columns: _CellRows, text_index: int) -> int | None:
    """Return the index of a column whose consecutive cells spell most phrases of the text."""
    texts = columns[text_index]
    phrases = {_strip_punctuation(text) for text in texts if " " in text} - {""}
    for index, cells in enumerate(columns):
        if index == text_index or not phrases:
            continue
        words = list(map(_strip_punctuation, cells))
        spelled_phrases = {
            phrase
            for start, phrase in enumerate(map(_strip_punctuation, texts))
            if phrase != words[start] != ""
            and phrase.startswith(words[start])
            and phrase in accumulate(words[start:])
        }
        if 2 * len(spelled_phrases & phrases) >= len(phrases):
            return index
    return None


def _strip_punctuation(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.lower())


def group_token_rows(
    document: Document, rows: Iterable[TokenRow], layout: TokenLayout
) -> Iterator[Utterance]:
    """Yield one utterance for each group of `rows`. Errors cite `document`."""
    if layout.scope_indices:
        rows = accumulate(rows, _fill_scope)
    has_keys = layout.id_index is not None and layout.order_index is not None
    for group in _group_by_key(rows) if has_keys else _group_consecutive(rows, layout):
        full_texts = (row.utterance.text for row in group if layout.has_full_text)
        if full_text := next(filter(None, full_texts), ""):
            yield group[0].utterance._replace(text=full_text)
        else:
            yield _join_tokens(document, group)


def _fill_scope(previous_row: TokenRow, row: TokenRow) -> TokenRow:
    """Return `row` with each empty cell of its scope copied from `previous_row`."""
    if all(row.scope):
        return row
    cell_pairs = zip(row.scope, previous_row.scope, strict=True)
    return row._replace(scope=tuple(cell or previous_cell for cell, previous_cell in cell_pairs))


def _group_by_key(rows: Iterable[TokenRow]) -> list[list[TokenRow]]:
    """Group `rows`, which may be in any order, by recording, scope and utterance ID."""
    groups: list[list[TokenRow]] = []
    groups_by_key: dict[tuple[str, ...], list[TokenRow]] = {}
    previous_group = None
    for row in rows:
        key = row.utterance.metadata.recording_id, *row.scope, row.utterance_id
        group = (
            groups_by_key.get(key) if row.utterance_id or row.token_order == 1 else previous_group
        )
        # IDs may restart for each transcript or speaker.
        if group is None or (
            row.token_order == group[0].token_order
            and (
                group is not previous_group
                or not row.utterance_id
                or row.utterance.metadata != group[0].utterance.metadata
            )
        ):
            groups.append(group := [])
            groups_by_key[key] = group
        group.append(row)
        previous_group = group
    return groups


def _group_consecutive(rows: Iterable[TokenRow], layout: TokenLayout) -> Iterator[list[TokenRow]]:
    group: list[TokenRow] = []
    for row in rows:
        if group and _starts_utterance(row, group, layout):
            yield group
            group = []
        group.append(row)
    if group:
        yield group


def _starts_utterance(row: TokenRow, group: list[TokenRow], layout: TokenLayout) -> bool:
    """Return whether `row` starts a new utterance after the rows in `group`."""
    if row.scope != group[-1].scope:
        return True
    if row.token_order is not None and group[-1].token_order is not None:
        return row.token_order <= 1 and row.token_order <= group[-1].token_order
    metadata, first = row.utterance.metadata, group[0].utterance
    if metadata != first.metadata and metadata.role != UNKNOWN_ROLE:
        return True
    if layout.id_index is not None or not layout.has_full_text:
        return row.utterance_id not in ("", group[0].utterance_id)
    if row.utterance.text not in ("", first.text):
        return True
    spelled_text = _strip_punctuation("".join(each.word for each in group))
    return spelled_text == _strip_punctuation(first.text) and bool(_strip_punctuation(row.word))


def _join_tokens(document: Document, rows: list[TokenRow]) -> Utterance:
    """Join the words of `rows`. Raise InputError if tokens are missing or duplicated."""
    tokens = sorted(
        (
            (position if row.token_order is None else row.token_order, row)
            for position, row in enumerate(rows, 1)
        ),
        key=itemgetter(0),
    )
    (first_order, first_row), (last_order, _) = tokens[0], tokens[-1]
    if first_order > 1 or last_order - first_order + 1 != len(tokens):
        raise document.create_error(
            first_row.utterance.line_number,
            "this is a table of tokens, so an utterance's token_order must be consecutive from 0 "
            f"or 1; got {first_order} to {last_order} with a row count of {len(tokens)}. "
            "Export every token once, or export the utterances.",
        )
    text = "".join(row.word if is_clitic_token(row.word) else f" {row.word}" for _, row in tokens)
    return first_row.utterance._replace(text=text.strip())
