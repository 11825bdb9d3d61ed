"""Removal of titles, metadata, comments, line numbers and Markdown from plain text."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, islice, pairwise

from firstwords.agents.speech.readers.files import Document, NumberedLine
from firstwords.agents.speech.readers.participants import find_known_role
from firstwords.agents.speech.readers.transcript import Utterance

_TIME = r"\d+(?::\d\d){1,2}(?:[.,]\d+)?(?:\ ?[AP]M\b)?"
_LINE_PREFIX = re.compile(
    rf"""(?: (?: [\[(]? {_TIME} (?: \s*(?:-+>?|[–,])\s* {_TIME} )? [\])]?
               | \d+ (?:\.\d+)? (?: [.):](?!\d) | \t | $ | \ +(?=\*?[A-Z]\w*:) )
               | [A-Za-z_]* \d{{2,}} \t | 0\d+\s | [a-z]\)\s  # an id, or a list's letter
               | [-–—*•>]\s                                   # a bullet, or a quotation
             ) \s* )+""",
    re.X,
)
_TRAILING_COMMENT = re.compile(r"\s(?://|#) .*")
_COMMENT_PREFIXES = ("#", "//")
_HORIZONTAL_RULE = re.compile(r"([-=*_])(?: ?\1){2,}")
# A heading such as BabyLM's "= = = path = = =", or a CHAT dependent tier such as "%com:".
_HEADING_OR_TIER = re.compile(r"=.*=$|%[a-z]{3,7}:")
_METADATA_LABEL = re.compile(
    r"""[*_]* (?: title | date | time | age | dob | sex | gender | name | id | file(?:name)?
      | author | transcri(?:pt|ption|ber) | coder | recording | session | participants | speakers
      | location | place | setting | situation | context | activity | duration | languages?
      | notes? | comments? | source | corpus | (?:transcribed|recorded)\ (?:by|on)
      | child(?:['’]s)?\ (?:age|name|id) | date\ of\ \w+ ) [*_]* \ ? :""",
    re.I | re.X,
)
_TITLE_KEYWORD = re.compile(
    r"(?i)\b(?:transcript(?:ion)?s?|session \d+|corpus|utterances?|gloss|webvtt)\b"
)
_SENTENCE_END = tuple('.?!…,"”)]')
_MAX_PREAMBLE_LINES = 20  # lines searched for a title and metadata

# An annotation in brackets or asterisks that spans a few lines, and the rest of its last line.
_MULTILINE_ANNOTATION = re.compile(
    r"(?:[(\[{<][!\w][^()\[\]{}<>\n]*(?:\n[^()\[\]{}<>\n:]*){1,5}[)\]}>]"
    r"|\*(?<![^\s]\*)\w[^*\n:]*(?:\n[^*\n:]+){1,3}(?<=\S)\*(?![\w*])).*"
)
_SUBTITLE_CUE = re.compile(rf"(?m)^{_TIME} *(?:-->|,) *{_TIME}(?: +\w+:\S+)* *$")
_WRAPPED_SENTENCE = re.compile(r"(?m)^.*[\w,] *(?:\n[a-zà-ÿ].*[\w,] *(?=\n[a-zà-ÿ]))*\n[a-zà-ÿ].*")


def extract_speech_lines(document: Document, warnings: list[str]) -> Iterator[Utterance]:
    """Yield the possible speech lines of `document`. Append to `warnings` if a title is skipped."""
    if _SUBTITLE_CUE.search(document.text_prefix):
        document = _extract_subtitle_text(document)
    if any(mark in document.text for mark in "([{<*"):
        document = document._replace(text=_MULTILINE_ANNOTATION.sub(_join_lines, document.text))
    lines = document.iter_numbered_lines()
    first_lines = list(islice(lines, 3 * _MAX_PREAMBLE_LINES))
    preamble_length = _count_preamble_lines(first_lines)
    if titles := [text for _, text in first_lines[:preamble_length] if not _is_non_speech(text)]:
        warnings.append(
            f"Lines at the top of a file, such as '{titles[0][:40]}', were treated as a title "
            "and excluded. If one is speech, end it with a full stop."
        )
    for line_number, line in chain(first_lines[preamble_length:], lines):
        # These cheap checks let most lines skip the regular expressions.
        if not line[:2].isalpha() or "\t" in line or ":" in line:
            if _is_non_speech(line):
                continue
            if prefix := _LINE_PREFIX.match(line):
                line = line[prefix.end() :]
        if "#" in line or "//" in line:
            line = _TRAILING_COMMENT.sub("", line)
        if line:
            yield Utterance(line_number, line)


def _join_lines(match: re.Match[str]) -> str:
    """Join the matched lines, and pad with blank lines to preserve later line numbers."""
    return match[0].replace("\n", " ") + "\n" * match[0].count("\n")


def _extract_subtitle_text(document: Document) -> Document:
    """Return `document` with only the text of each cue, and wrapped sentences on one line."""
    blocks = []
    for block in document.text.split("\n\n"):
        cue = _SUBTITLE_CUE.search(block)
        start = cue.end() if cue else len(block)
        text = _WRAPPED_SENTENCE.sub(_join_lines, _SUBTITLE_CUE.sub("", block[start:]))
        blocks.append("\n" * block.count("\n", 0, start) + text)
    return document._replace(text="\n\n".join(blocks))


def _is_non_speech(line: str) -> bool:
    return (
        line.startswith(_COMMENT_PREFIXES)
        or _is_metadata_line(line)
        or bool(_HORIZONTAL_RULE.fullmatch(line) or _HEADING_OR_TIER.match(line))
    )


def _is_metadata_line(line: str) -> bool:
    """Return whether `line` is a metadata field, such as "Date: 3 May"."""
    return _is_metadata_label(line[: line.find(":", 0, 40) + 1])


@lru_cache(maxsize=1 << 10)
def _is_metadata_label(label: str) -> bool:
    return bool(_METADATA_LABEL.match(label))


def _count_preamble_lines(lines: list[NumberedLine]) -> int:
    """Return how many of the first `lines` are a title and metadata rather than speech.

    No preamble line ends like a sentence. The last is a field such as "Date: 3 May", contains a
    title keyword, is underlined, or is followed by a blank line and differently styled text.
    """
    preamble_length, has_metadata = 0, False
    for index, ((line_number, text), (next_line_number, next_text)) in enumerate(
        pairwise(lines[:_MAX_PREAMBLE_LINES])
    ):
        if not (_is_non_speech(text) or _is_possible_preamble(text)):
            break
        has_metadata = has_metadata or _is_metadata_line(text)
        is_underlined = next_line_number == line_number + 1 and bool(
            _HORIZONTAL_RULE.fullmatch(next_text)
        )
        is_separated = next_line_number > line_number + 1 or is_underlined
        if index == preamble_length and (_is_non_speech(text) or _TITLE_KEYWORD.search(text)):
            preamble_length = index + 1
        elif ":" in text:  # metadata may list participants, as in "Mother: Anna Smith"
            preamble_length = index + 1 if has_metadata and is_separated else preamble_length
        elif index - preamble_length > 1:
            break
        elif (is_underlined and index == preamble_length) or (
            is_separated and _has_title_style(text, lines[index + 1 :])
        ):
            preamble_length = index + 1
    return preamble_length


def _is_possible_preamble(line: str) -> bool:
    label, colon, value = line.partition(":")
    if colon and not label[-1:].isdigit() and not _TITLE_KEYWORD.search(label):
        return value.istitle() and not value.endswith(_SENTENCE_END)
    starts_with_role = find_known_role(
        re.split(r"\W", line.lstrip("[(<*"))[0]
    ) and not _TITLE_KEYWORD.search(line)
    return not starts_with_role and not line.endswith(_SENTENCE_END)


def _has_title_style(title: str, body: list[NumberedLine]) -> bool:
    """Return whether `title` differs from `body` in markup, capitalization or punctuation."""
    punctuated_count = sum(text.endswith(_SENTENCE_END) for _, text in body)
    capitalized_count = sum(text.istitle() or text.isupper() for _, text in body)
    is_capitalized = " " in title and (title.istitle() or title.isupper())
    has_title_markup = title.startswith("**") or (
        title[0].isupper() and bool(re.search(r"\d", title))
    )
    is_single_spaced = body[-1][0] - body[0][0] < 2 * (len(body) - 1)
    return (
        has_title_markup
        or (is_capitalized and capitalized_count < len(body) / 2)
        or (is_single_spaced and " " in title and punctuated_count > 0.8 * len(body))
    )
