"""Reader for CoNLL-U, with speaker roles and ages in comments, as in UD English-CHILDES."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from firstwords.agents.speech.readers.ages import (
    find_age_unit,
    has_child_ages,
    is_child_age_name,
    parse_age,
    select_age_units,
    sum_ages,
)
from firstwords.agents.speech.readers.files import Document, NumberedLine
from firstwords.agents.speech.readers.participants import (
    TARGET_CHILD,
    compute_name_key,
    find_known_role,
    resolve_role,
    sanitize_name,
)
from firstwords.agents.speech.readers.token_table import is_clitic_token
from firstwords.agents.speech.readers.transcript import (
    Reader,
    Transcript,
    Utterance,
    UtteranceMetadata,
)
from firstwords.agents.speech.settings import AgeUnit, SpeechSettings
from firstwords.agents.speech.spelling.orthography import tokenize_text

_WORD_ID = re.compile(r"(\d{1,9})(?:([-.])(\d{1,9}))?")
_COMMENT = re.compile(r"#+\s*(?:meta::)?(\w[\w .()-]{0,40}?)\s*[=:](.*)")
_MISC_SPEAKER = re.compile(r"(?i)[\t|]speaker(?:_?(?:id|role))?=([^|\t\n]+)")
# In order of precedence.
_SPEAKER_KEYS = (
    *("speaker_role", "role", "speaker", "speaker_code", "speaker_id", "speaker_name"),
    *("who", "participant", "talker", "spk"),
)
_CHILD_KEYS = ("child_name", "target_child_name", "target_child", "child")
_CONTENT_KEY = re.compile(r"text|toks|gloss|sent_id|transl|utterance")
_OTHER_PARTY_KEY = re.compile(r"addressee|listener|recipient|child|type|genre|(?:^|_)to$")


class _CommentKeys(NamedTuple):
    role: str  # "" if the file identifies no speakers
    ages: tuple[str, ...]  # in order of precedence
    age_parts: tuple[str, ...]  # keys whose values sum to the age; they override `ages`


def matches_format(text_prefix: str) -> bool:
    """Return whether `text_prefix` contains a 10-column row with the word ID 1."""
    return re.search(r"(?m)^1(\t[^\t\n]*){9}$", text_prefix) is not None


def read_transcript(document: Document, settings: SpeechSettings) -> Transcript:
    """Parse `document` as CoNLL-U, one utterance per sentence. `settings` is unused."""
    keys = _find_comment_keys(document)
    utterances = (_parse_sentence(document, lines, keys) for lines in _iter_sentences(document))
    return Transcript(document.name, utterances)


def _find_comment_keys(document: Document) -> _CommentKeys:
    """Select the keys for the speaker and the child's age from the comments of `document`."""
    values_by_key: dict[str, Counter[str]] = defaultdict(Counter)
    comment_counts = Counter(re.findall(r"\n[ \t]*(#.*)", f"\n{document.text}"))
    for line, count in comment_counts.items():
        key, value = _parse_comment(line)
        if value and not _CONTENT_KEY.search(key):
            values_by_key[key][value] += count
    if "speaker" not in values_by_key and _MISC_SPEAKER.search(document.text_prefix):
        values_by_key["speaker"].update(_MISC_SPEAKER.findall(document.text))
    role_key = _find_role_key(values_by_key)
    age_keys = sorted(filter(is_child_age_name, values_by_key), key=lambda key: "child" not in key)
    # A bare "age" or "speaker_age" is the speaker's own, unless other speakers share the child's.
    # UD English-CHILDES, which has speaker_role, always stores the child's age as speaker_age.
    age_keys += [key for key in values_by_key if key.startswith("speaker_age")]
    age_keys = [
        key
        for key in age_keys
        if not key.startswith(("age", "speaker"))
        or find_age_unit(key) not in (None, "years")
        or (key == "speaker_age" and role_key in ("", "speaker_role"))
        or _is_child_age_key(document, role_key, key, values_by_key[key])
    ]
    age_part_keys = _find_age_part_keys(document, values_by_key, next(iter(age_keys), ""))
    return _CommentKeys(role_key, tuple(age_keys), age_part_keys)


def _find_age_part_keys(
    document: Document, values_by_key: dict[str, Counter[str]], age_key: str
) -> tuple[str, ...]:
    """Return the keys that sum to the age, if `age_key` is one of several with different units."""
    keys_by_unit: dict[AgeUnit, str] = {
        unit: key
        for key in [*values_by_key, age_key]
        if is_child_age_name(key)
        and (unit := find_age_unit(key))
        and has_child_ages(values_by_key[key], unit)
    }
    if len(keys_by_unit) < 2 or age_key not in keys_by_unit.values():
        return ()
    records = (
        {unit: comments[key] for unit, key in keys_by_unit.items() if comments.get(key)}
        for comments in map(_parse_comments, _iter_sentences(document))
    )
    return tuple(keys_by_unit[unit] for unit in select_age_units(records))


def _find_role_key(values_by_key: dict[str, Counter[str]]) -> str:
    """Return the key whose values identify the speakers, preferring known roles; "" if none."""
    speaker_keys = [key for key in _SPEAKER_KEYS if key in values_by_key]
    candidates = [
        *(key for key in speaker_keys if any(map(find_known_role, values_by_key[key]))),
        *(
            key
            for key, counts in values_by_key.items()
            if 2 * sum(counts[value] for value in counts if find_known_role(value)) > counts.total()
            and not _OTHER_PARTY_KEY.search(key)
        ),
        # One speaker with an unrecognized label is the caregiver, as in a file with no labels.
        *(key for key in speaker_keys if len(values_by_key[key]) > 1 or key == "speaker_role"),
    ]
    return next(iter(candidates), "")


def _is_child_age_key(document: Document, role_key: str, key: str, values: Iterable[str]) -> bool:
    """Return whether the `values` of `key` are the target child's ages, whoever is speaking."""
    # An adult's age is a whole number of years, or has two digits before the semicolon.
    if all(re.fullmatch(r"\d;[\d.]+|\d+\.\d*[1-9]\d*", value) for value in values):
        return True
    child_ages: set[str] = set()
    other_ages: set[str] = set()
    for comments in map(_parse_comments, _iter_sentences(document)):
        is_child = find_known_role(comments.get(role_key, "")) == TARGET_CHILD
        (child_ages if is_child else other_ages).add(comments.get(key, ""))
    return bool(child_ages & other_ages - {""})


def _parse_comments(lines: list[NumberedLine]) -> dict[str, str]:
    """Return a sentence's comments by normalized key, and the speaker in its MISC column."""
    comments = dict(_parse_comment(line) for _, line in lines if line[0] == "#")
    if speaker := _MISC_SPEAKER.search(lines[-1][1]):
        comments.setdefault("speaker", speaker[1])
    return comments


@lru_cache(maxsize=1 << 10)
def _parse_comment(line: str) -> tuple[str, str]:
    """Return the normalized key and the value in the comment `line`; empty if it has no key."""
    match = _COMMENT.match(line)
    return (_normalize_key(match[1]), match[2].strip()) if match else ("", "")


@lru_cache(maxsize=1 << 10)
def _normalize_key(key: str) -> str:
    return compute_name_key(re.sub(r"(?<=[a-z])(?=[A-Z])|\.", "_", key))


def _iter_sentences(document: Document) -> Iterator[list[NumberedLine]]:
    """Yield each sentence's lines. Split on word IDs, since editors add and remove blank lines."""
    sentence: list[NumberedLine] = []
    has_first_word = False
    for line_number, line in document.iter_numbered_lines():
        first_field = line.split(maxsplit=1)[0]
        if has_first_word and (first_field == "1" or first_field.startswith(("#", "1-"))):
            yield sentence
            sentence, has_first_word = [], False
        sentence.append((line_number, line))
        has_first_word = has_first_word or first_field == "1"
    if any(not line.startswith("#") for _, line in sentence):
        yield sentence


def _parse_sentence(document: Document, lines: list[NumberedLine], keys: _CommentKeys) -> Utterance:
    comments = _parse_comments(lines)
    line_number = lines[0][0]
    age_key = next((key for key in keys.ages if comments.get(key)), "")
    has_age_parts = bool(keys.age_parts and comments.get(keys.age_parts[0]))
    age_parts = [
        parse_age(comments.get(key, ""), document, line_number, find_age_unit(key))
        for key in (keys.age_parts if has_age_parts else [age_key])
    ]
    speaker = comments.get(keys.role, "")
    role = "Child" if compute_name_key(speaker) == "child" else resolve_role(speaker)  # as in CHAT
    metadata = UtteranceMetadata(
        role=role if keys.role else "",
        child_name=sanitize_name(next(filter(None, map(comments.get, _CHILD_KEYS)), "")),
        age=sum_ages(age_parts),
        study_name=sanitize_name(comments.get("corpus_name", "")),
        recording_id=comments.get("transcript_id", ""),
    )
    text = _join_surface_forms(document, [row for row in lines if not row[1].startswith("#")])
    return Utterance(line_number, " ".join(tokenize_text(text)), metadata)


def _join_surface_forms(document: Document, rows: list[NumberedLine]) -> str:
    """Return the surface text of `rows`: "that's", not the syntactic words "that" and "'s"."""
    forms: list[str] = []
    last_word_id = 0  # a range such as 1-2 covers the word rows that follow it
    for line_number, row in rows:
        columns = row.split("\t") if "\t" in row else row.split()
        if len(columns) != 10 or not (match := _WORD_ID.fullmatch(columns[0].strip())):
            raise document.create_error(
                line_number,
                "a CoNLL-U line must be a comment, or 10 columns starting with a word ID; got "
                f"{len(columns)} starting with {columns[0][:30]!r}.",
            )
        if match[2] == "." or int(match[1]) <= last_word_id:
            continue
        last_word_id = int(match[3] or match[1])
        is_joined_to_next = "SpaceAfter=No" in columns[9]
        form = columns[1].strip()
        if forms and is_clitic_token(form):
            forms[-1] = forms[-1].rstrip()  # a clitic that was split off without a range row
        forms.append(form if is_joined_to_next else form + " ")
    return "".join(forms)


READER = Reader(read_transcript, (".conllu", ".conll"), matches_format)
