"""Detection of speaker labels at the start of plain-text lines, as in "Mother: look"."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice, pairwise

from firstwords.agents.speech.readers.participants import (
    UNKNOWN_ROLE,
    find_known_role,
    resolve_role,
)
from firstwords.agents.speech.readers.transcript import Utterance, UtteranceMetadata

# "Mother: look", "Speaker 1 (softly): look", a tab for the colon, or a subtitle's <v Mother>.
_LABEL = re.compile(
    r"[*_\[]*([^\W\d_][\w.'’-]{0,24}(?:[ /+][\w.'’&-]{1,24}){0,2}?)[*_\]]* *"
    r"(?:[(\[][^()\[\]]*[)\]] *)?(?::(?!\d\d|-?\)|-?\($)|[：\t])(?:\*\*|__)?|<v ([^<>]+)>"
)
# These could be speech or stage directions, so they require a role word such as "Mother".
_LOOSE_LABEL = re.compile(
    r"[\[(<]([^\W\d_]+)[\])>]:?|([^\W\d_]+) *(?:[-–—,;|>=]|\.(?= )) *|([A-Z]{3}) +"
)
# Unlike "Mum, look", "Mum - look" on most lines cannot be a vocative.
_DASHED_LABEL = re.compile(r"([^\W\d_]+) +[-–—=|>] +")
_INITIAL_LABEL = re.compile(r"([B-HJ-NP-TX]) +(?![A-Z] )")  # the other capitals are common words
_NEXT_TURN = re.compile(r"(?<=[.?!]) +(?=([A-Z]\w+): )")
_PARENTHETICAL = re.compile(r"[(\[]([^()\[\]]*)[)\]]")
_LABEL_SUFFIX = re.compile(r" (?:to .*|says|said|asks)$")
_HEADING_LABEL = re.compile(r"([A-Z]\w+)\s*(?:[(\[]?\d+(?::\d\d)+[)\]]?)?$")  # its own line
# "Anna 0:03"
_TIMESTAMPED_LABEL = re.compile(r"([A-Z]\w*(?: [A-Z\d]\w*){0,2}?)\s+[(\[]?\d+(?::\d\d)+[)\]]?$")
_VOCATIVE = re.compile(r"(?i)m[aou]m.*|dad.*|pap.|baby|gran.{1,4}|auntie|nanny")
_SAMPLE_LINE_COUNT = 500  # lines used to detect a file's label style

type LabelMatcher = Callable[[str], re.Match[str] | None]


def parse_speaker_labels(lines: Iterable[Utterance]) -> Iterator[Utterance]:
    """Yield `lines` with any speaker label removed from the text and stored as the role."""
    turns = chain.from_iterable(map(_split_turns, lines))
    sample = list(islice(turns, _SAMPLE_LINE_COUNT))
    match_label = _select_label_matcher([line.text for line in sample if line.text])
    roles_by_label = _collect_label_roles(filter(None, (match_label(line.text) for line in sample)))
    # A turn may span several lines. If only one role is labelled, unlabelled lines have no role.
    has_multiple_roles = len(set(roles_by_label.values())) > 1
    default_role = UNKNOWN_ROLE if has_multiple_roles else ""
    for line in chain(sample, turns):
        role, text = default_role, line.text
        if match := match_label(text):
            role = roles_by_label.get(_get_label(match)) or _parse_role(match)
            text = text[match.end() :].strip()
            default_role = role if has_multiple_roles else ""
            if not text:
                continue
        yield (
            Utterance(line.line_number, text, _replace_role(line.metadata, role), *line[3:])
            if role
            else line
        )


@lru_cache(maxsize=1 << 10)
def _replace_role(metadata: UtteranceMetadata, role: str) -> UtteranceMetadata:
    return metadata._replace(role=role)


def _split_turns(line: Utterance) -> Iterable[Utterance]:
    """Split a `line` with several turns, such as "Mother: Look. Child: No.", at each label."""
    if line.text.count(":") < 2:
        return (line,)
    starts = [match.end() for match in _NEXT_TURN.finditer(line.text) if find_known_role(match[1])]
    return (
        line._replace(text=line.text[start:end])
        for start, end in pairwise([0, *starts, len(line.text)])
    )


def _collect_label_roles(labels: Iterable[re.Match[str]]) -> dict[str, str]:
    """Return the role of each label. "Anna (mother):" also sets the role of every "Anna:"."""
    roles_by_label: dict[str, str] = {}
    for match in labels:
        if not find_known_role(roles_by_label.get(_get_label(match), "")):
            roles_by_label[_get_label(match)] = _parse_role(match)
    return roles_by_label


def has_speaker_labels(lines: Sequence[str]) -> bool:
    """Return whether over a quarter of `lines` start with a capitalized role label.

    The test is strict because, in phonetic text, a colon may mark a long vowel.
    """
    labels = [_get_label(match) for line in lines if (match := _LABEL.match(line))]
    return sum(label[0].isupper() and is_formal_label(label) for label in labels) > len(lines) / 4


def is_formal_label(label: str) -> bool:
    """Return whether `label` is a known role that, unlike "Mommy", is rarely a vocative."""
    return bool(find_known_role(label)) and not _VOCATIVE.fullmatch(label)


def _get_label(match: re.Match[str]) -> str:
    return match[match.lastindex or 0]


def _parse_role(match: re.Match[str]) -> str:
    label, parenthetical = _LABEL_SUFFIX.sub("", _get_label(match)), _PARENTHETICAL.search(match[0])
    return (
        find_known_role(label)
        or (parenthetical and find_known_role(parenthetical[1]))
        or resolve_role(label)
    )


def _select_label_matcher(sample: list[str]) -> LabelMatcher:
    """Return a matcher for the label style of `sample`; the more labels, the more permissive."""

    def build_matcher(pattern: re.Pattern[str], predicate: Callable[[str], object]) -> LabelMatcher:
        return lambda text: (
            match if (match := pattern.match(text)) and predicate(_get_label(match)) else None
        )

    def count_matches(match_label: LabelMatcher) -> int:
        return sum(1 for text in sample if match_label(text))

    match_known_role = build_matcher(_LABEL, find_known_role)
    match_loose_label = build_matcher(_LOOSE_LABEL, is_formal_label)
    match_heading = build_matcher(_HEADING_LABEL, is_formal_label)
    min_majority_count = max(len(sample) / 2, 2)
    if count_matches(_LABEL.match) >= min_majority_count:
        return _LABEL.match
    if count_matches(match_loose_label) >= min_majority_count:
        return build_matcher(
            _LOOSE_LABEL, lambda label: find_known_role(label) or label[0].isupper()
        )
    if count_matches(build_matcher(_DASHED_LABEL, find_known_role)) >= min_majority_count:
        return _DASHED_LABEL.match
    initials = [text[0] for text in sample if _INITIAL_LABEL.match(text)]
    if len(initials) >= 0.8 * len(sample) and len(set(initials)) < min(len(initials), 6):
        return _INITIAL_LABEL.match
    if max(len(sample) / 4, 2) <= count_matches(_TIMESTAMPED_LABEL.match) <= len(sample) / 2 + 1:
        return _TIMESTAMPED_LABEL.match
    if count_matches(match_heading) >= max(len(sample) / 4, 2):
        return match_heading
    if count_matches(match_known_role) >= len(sample) / 10:
        return build_matcher(_LABEL, lambda label: find_known_role(label) or label[0].isupper())
    return lambda text: match_known_role(text) if ":" in text else None
