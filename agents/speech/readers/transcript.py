"""The reader interface and the records that every reader returns."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from firstwords.agents.speech.readers.ages import UNKNOWN_AGE, Age
from firstwords.agents.speech.readers.files import Document
from firstwords.agents.speech.settings import SpeechSettings

MIXED_LANGUAGE = "mul"  # the ISO 639 code for multiple languages


class UtteranceMetadata(NamedTuple):
    """The speaker's role, target child and recording. An omitted field has its default."""

    role: str = ""
    child_name: str = ""
    age: Age = UNKNOWN_AGE
    study_name: str = ""  # distinguishes children with the same name
    child_id: str = ""  # distinguishes children with the same name within one study
    directory: str = ""  # the path, whose name is the fallback for a missing child_name
    recording_id: str = ""  # distinguishes the transcripts within one file
    child_sex: str = ""
    birth_ordinal: int = 0  # the child's stated or estimated date of birth, as `date.toordinal`


class Utterance(NamedTuple):
    """One utterance of a corpus file."""

    line_number: int
    text: str  # words separated by single spaces
    metadata: UtteranceMetadata = UtteranceMetadata()
    language: str = ""
    sequence_number: int = 0  # order within the recording, if the file specifies it


class Transcript(NamedTuple):
    """The parsed content of one corpus file."""

    name: str
    utterances: Iterable[Utterance]  # single-pass, so that a large file is never materialized
    is_orthographic: bool = True  # otherwise the words are pronunciations in the native notation
    is_syllabified: bool = True
    uses_arpabet: bool = False
    warnings: Sequence[str] = ()  # complete only after `utterances` is exhausted


class Reader(NamedTuple):
    """The parser and detection rules of one corpus format."""

    read_transcript: Callable[[Document, SpeechSettings], Transcript]
    suffixes: tuple[str, ...]  # of the files to select from a directory or zip
    matches_format: Callable[[str], bool]  # tests the text prefix if the suffix is inconclusive
    setting_names: tuple[str, ...] = ()  # the format-specific settings that this reader uses
