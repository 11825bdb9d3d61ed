"""The speakers, target child, age and languages that a CHAT transcript's headers declare."""

import re
from datetime import date
from math import isnan, nan
from typing import NamedTuple

lazy import pylangacq

from firstwords.agents.speech.phonology.languages import is_same_language, normalize_language_code
from firstwords.agents.speech.readers.ages import (
    DAYS_PER_MONTH,
    UNKNOWN_AGE,
    Age,
    compute_age,
    parse_age,
    parse_date,
)
from firstwords.agents.speech.readers.files import Document
from firstwords.agents.speech.readers.participants import (
    TARGET_CHILD,
    UNKNOWN_ROLE,
    compute_name_key,
    find_known_role,
    get_directory_name,
    sanitize_name,
)
from firstwords.agents.speech.readers.transcript import UtteranceMetadata
from firstwords.agents.speech.settings import SpeechSettings

_HEADER_AGE = re.compile(r"\d+;[\d.]*")
_ID_CODE_INDEX, _ID_ROLE_INDEX = 2, 7  # fields of @ID
_PLACEHOLDER_NAMES = (
    "",
    "chi",
    "child",
    "target",
    "target_child",
    "unknown",
    "unidentified",
    "anonymous",
)
_MIN_CAREGIVER_AGE_MONTHS = 13 * 12


class Speaker(NamedTuple):
    """The attributes of a main tier that depend only on its speaker and the preceding headers."""

    metadata: UtteranceMetadata
    language: str  # of unmarked words
    declared_languages: tuple[str, ...]


class _Participant(NamedTuple):
    code: str
    name: str
    role: str
    age_months: float
    sex: str
    study_name: str
    languages: tuple[str, ...]


class ChatHeaders:
    """The headers that are in effect at the current line of one transcript in `document`.

    `directory` is the transcript's. `study_name` applies if no header declares a target child.
    Warnings are appended to `warnings`.
    """

    def __init__(
        self,
        document: Document,
        settings: SpeechSettings,
        warnings: list[str],
        directory: str,
        study_name: str = "",
    ) -> None:
        self._document, self._settings, self._warnings = document, settings, warnings
        self._base_metadata = UtteranceMetadata(
            directory=directory, study_name=sanitize_name(study_name)
        )
        self._participant_entries: list[str] = []
        self._id_values: list[str] = []
        self._languages: tuple[str, ...] = ()
        self._new_language = ""
        self._ages_by_code: dict[str, Age] = {}
        self._birth_dates_by_code: dict[str, str] = {}
        self._recording_date = ""
        self._recording_id = ""
        self._participants: list[_Participant] | None = None
        self._speakers_by_tier: dict[str, Speaker] = {}

    @property
    def has_participants(self) -> bool:
        """Whether a header has declared a participant or a language."""
        return bool(self._participant_entries or self._id_values or self._languages)

    @property
    def has_utterances(self) -> bool:
        """Whether a main tier has followed the participant headers."""
        return bool(self._recording_id)

    def add_header(self, name: str, value: str, line_number: int) -> None:
        """Apply the header `name`, such as "@ID", with `value`. Ignore an irrelevant header."""
        # In "Target Child" with a space, pylangacq would parse "Target" as the child's name.
        value = re.sub("(?i)target child", TARGET_CHILD, value)
        match name.lower().split():
            case ["@participants" | "@id" as key]:
                (self._id_values if key == "@id" else self._participant_entries).append(value)
                self._participants, self._recording_id = None, ""
            case ["@languages" | "@language"]:
                self._languages, self._new_language = _parse_languages(value), ""
            case ["@new", "language"]:
                self._new_language = next(iter(_parse_languages(value)), "")
            case ["@age", "of", code] if _HEADER_AGE.fullmatch(value):  # older CHAT has no @ID
                self._ages_by_code[code.upper()] = parse_age(value, self._document, line_number)
            case ["@birth", "of", code]:
                self._birth_dates_by_code[code.upper()] = value
            case ["@date"]:
                self._recording_date = value
            case _:
                return
        self._speakers_by_tier.clear()

    def resolve_speaker(self, tier_name: str, line_number: int) -> Speaker:
        """Return the speaker of the main tier `tier_name`, such as "*MOT", at `line_number`."""
        if speaker := self._speakers_by_tier.get(tier_name):
            return speaker
        self._recording_id = self._recording_id or str(line_number)
        if self._participants is None:
            self._participants = _parse_participants(self._participant_entries, self._id_values)
        code = tier_name.removeprefix("*").upper()
        participant = next((each for each in self._participants if each.code.upper() == code), None)
        metadata = self._resolve_metadata(self._participants, participant, code)
        speaker_languages = participant.languages if participant else ()
        speaker = Speaker(
            metadata,
            self._resolve_language(code, speaker_languages),
            self._languages or speaker_languages,
        )
        self._speakers_by_tier[tier_name] = speaker
        return speaker

    def _resolve_metadata(
        self, participants: list[_Participant], speaker: _Participant | None, code: str
    ) -> UtteranceMetadata:
        directory_name = get_directory_name(self._base_metadata.directory)
        targets = _find_target_children(participants, directory_name, self._settings)
        if speaker in targets:
            role = TARGET_CHILD if speaker == targets[0] else "Child"
        elif speaker and speaker.role:
            role = _resolve_participant_role(speaker)
        else:  # an excerpt may have no headers, so fall back on the conventional speaker codes
            role = find_known_role(code) or UNKNOWN_ROLE
        metadata = self._base_metadata._replace(role=role, recording_id=self._recording_id)
        if not targets:
            return metadata
        if len(targets) > 1:
            selected_name, other_name = (
                _get_child_name(participant) or participant.code for participant in targets[:2]
            )
            self._warnings.append(
                "Some transcripts have more than one target child. They are counted as speech to "
                f"{selected_name}, at that child's age. Set children = '{other_name}' to select "
                f"{other_name}."
            )
        age, birth_ordinal = self._resolve_age(targets[0])
        return metadata._replace(
            child_name=_get_child_name(targets[0]),
            age=age,
            study_name=targets[0].study_name,
            child_sex=targets[0].sex,
            birth_ordinal=birth_ordinal,
        )

    def _resolve_age(self, child: _Participant) -> tuple[Age, int]:
        """Return the age of `child`, and the ordinal of its date of birth or 0 if unknown."""
        birth_text = self._birth_dates_by_code.get(child.code.upper(), "")
        birth_date, recording_date = parse_date(birth_text), parse_date(self._recording_date)
        age = self._ages_by_code.get(child.code.upper(), UNKNOWN_AGE)
        if not isnan(child.age_months):
            age = Age(child.age_months, "months")
        elif age is UNKNOWN_AGE and birth_text and self._recording_date:
            if birth_date and recording_date and birth_date <= recording_date:
                age = compute_age(birth_date, recording_date)
            else:
                self._warnings.append(
                    f"In {self._document.name}, no age follows from @Birth of "
                    f"{birth_text[:30]!r} and @Date {self._recording_date[:30]!r}. Write each as "
                    "28-JUN-2001, with @Date not before the birth."
                )
        return age, _estimate_birth_ordinal(birth_date, recording_date, age)

    def _resolve_language(self, code: str, speaker_languages: tuple[str, ...]) -> str:
        """Return the language of unmarked words by the speaker `code`, whose @ID lists some.

        The order of several `speaker_languages` is no evidence, so that of @Languages applies.
        """
        if len(set(speaker_languages)) > 1:
            speaker_languages = tuple(
                language
                for language in self._languages
                if any(is_same_language(language, each) for each in speaker_languages)
            )
        if self._new_language or not speaker_languages:
            return self._new_language or next(iter(self._languages), "")
        speaker_language, main_language = (
            speaker_languages[0],
            (self._languages or speaker_languages)[0],
        )
        if is_same_language(speaker_language, main_language):
            return main_language
        # If precodes mark the speaker's own language, unmarked utterances are in the main one.
        precodes = re.findall(rf"(?im)^\*{re.escape(code)}:\s*\[- ?(\w+)\]", self._document.text)
        marked_languages = set(map(normalize_language_code, precodes))
        is_marked = speaker_language in marked_languages and main_language not in marked_languages
        return main_language if is_marked else speaker_language


def _estimate_birth_ordinal(birth_date: date | None, recording_date: date | None, age: Age) -> int:
    if birth_date:
        return birth_date.toordinal()
    if recording_date and age is not UNKNOWN_AGE:
        return recording_date.toordinal() - round(age.value * DAYS_PER_MONTH)
    return 0


def _parse_languages(value: str) -> tuple[str, ...]:
    return tuple(map(normalize_language_code, re.findall(r"[\w-]+", value)))


def _parse_participants(participant_entries: list[str], id_values: list[str]) -> list[_Participant]:
    """Parse the values of @Participants and @ID. Where their roles differ, that of @ID applies."""
    id_roles = {
        fields[_ID_CODE_INDEX]: fields[_ID_ROLE_INDEX]
        for value in id_values
        if len(fields := [field.strip() for field in value.split("|")]) > _ID_ROLE_INDEX
    }
    entries = [
        entry for value in participant_entries for entry in value.split(",") if entry.strip()
    ]
    # pylangacq ignores an @ID whose code is not in @Participants.
    listed_codes = {entry.split()[0] for entry in entries}
    entries += [code for code in id_roles if code and code not in listed_codes]
    lines = [f"@Participants:\t{','.join(entries)}", *(f"@ID:\t{value}" for value in id_values)]
    chat = pylangacq.CHAT.from_strs(["\n".join(lines)], parallel=False, strict=False)
    return [
        _Participant(
            participant.code,
            participant.name or "",
            _select_role(participant.role or "", id_roles.get(participant.code, "")),
            float(participant.age.in_months()) if participant.age else nan,
            (participant.sex or "").strip().lower()[:1],
            sanitize_name(participant.corpus or ""),
            _parse_languages(participant.language or ""),
        )
        for participant in chat.participants()
    ]


def _select_role(listed_role: str, id_role: str) -> str:
    """Return `id_role`, unless it is missing or only a less specific form of `listed_role`."""
    is_less_specific = compute_name_key(id_role) in ("", compute_name_key(UNKNOWN_ROLE)) or (
        compute_name_key(id_role) == "child" and find_known_role(listed_role) == TARGET_CHILD
    )
    return (listed_role or id_role) if is_less_specific else id_role


def _find_target_children(
    participants: list[_Participant], directory_name: str, settings: SpeechSettings
) -> list[_Participant]:
    """Return the target children, the selected one first, regardless of the header's order."""
    requested_keys = {compute_name_key(name.rpartition("/")[2]) for name in settings.children or ()}

    def compute_sort_key(participant: _Participant) -> tuple[bool, bool, bool, str]:
        name_key = compute_name_key(_get_child_name(participant) or directory_name)
        return (
            name_key not in requested_keys,
            participant.code.upper() != "CHI",
            name_key != compute_name_key(directory_name),
            name_key,
        )

    targets = [
        participant
        for participant in participants
        if compute_name_key(participant.role) == compute_name_key(TARGET_CHILD)
    ]
    targets = targets or [
        participant for participant in participants if participant.code.upper() == "CHI"
    ]
    children = [
        participant for participant in participants if compute_name_key(participant.role) == "child"
    ]
    return sorted(targets or (children if len(children) == 1 else []), key=compute_sort_key)


def _get_child_name(child: _Participant) -> str:
    """Return the name or else the code of `child`, or "" if both are placeholders."""
    names = (sanitize_name(child.name), sanitize_name(child.code))
    return next((name for name in names if compute_name_key(name) not in _PLACEHOLDER_NAMES), "")


def _resolve_participant_role(participant: _Participant) -> str:
    """Return the role. In CHAT, Child is not the target child, and a Relative may be a child."""
    role_key = compute_name_key(participant.role)
    if role_key == "child" or (
        role_key == "relative" and 0 < participant.age_months < _MIN_CAREGIVER_AGE_MONTHS
    ):
        return "Child"
    return find_known_role(participant.role) or sanitize_name(participant.role)
