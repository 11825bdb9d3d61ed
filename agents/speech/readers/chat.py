"""Reader for CHAT transcripts, as distributed by CHILDES or concatenated in BabyLM's corpus."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path, PurePosixPath

from firstwords.agents.core.errors import InputError
from firstwords.agents.speech.readers.chat_headers import ChatHeaders
from firstwords.agents.speech.readers.chat_markup import parse_main_tier
from firstwords.agents.speech.readers.files import Document, NumberedLine
from firstwords.agents.speech.readers.transcript import Reader, Transcript, Utterance
from firstwords.agents.speech.settings import SpeechSettings

_MAIN_TIER = re.compile(r"\*[^\s:]+:")
# BabyLM replaces a transcript's headers with its path, and puts comments on lines in brackets.
_PATH_LINE = re.compile(r"(?:= ?){3,}([^=].*?)(?: ?=){3,}")
_COMMENT_LINE = re.compile(r"\]?\[.*\][ .]*")
# Much faster than the NamedTuple constructor, but requires every field.
_create_utterance = partial(tuple.__new__, Utterance)


def matches_format(text_prefix: str) -> bool:
    """Return whether `text_prefix` contains a CHAT header or main tier."""
    return re.search(r"(?im)^(@UTF8|@Begin|@Participants:|\*\w+:\s)", text_prefix) is not None


def read_transcript(document: Document, settings: SpeechSettings) -> Transcript:
    """Parse `document` as CHAT. `settings.children` selects among several target children."""
    warnings: list[str] = []
    utterances = _iter_utterances(document, settings, warnings)
    return Transcript(document.name, utterances, warnings=warnings)


def _iter_utterances(
    document: Document, settings: SpeechSettings, warnings: list[str]
) -> Iterator[Utterance]:
    directory = str(Path(document.name).absolute().parent)
    headers = ChatHeaders(document, settings, warnings, directory)
    is_empty = True
    for line_number, entry in _iter_entries(document):
        name, _, value = entry.partition(":")
        if name[0] == "*":
            is_empty = False
            metadata, language, declared_languages = headers.resolve_speaker(name, line_number)
            try:
                text, language = parse_main_tier(value, language, declared_languages)
            except OverflowError as error:
                raise document.create_length_error(line_number, error) from None
            yield _create_utterance((line_number, text, metadata, language, 0))
        elif name.lower() == "@begin" and headers.has_utterances:  # concatenated transcripts
            headers = ChatHeaders(document, settings, warnings, directory)
        elif name[0] == "@":
            headers.add_header(name, value.strip(), line_number)
        elif path_line := _PATH_LINE.fullmatch(entry):
            path = PurePosixPath(path_line[1].strip().replace("\\", "/")).parent
            headers = ChatHeaders(
                document, settings, warnings, str(directory / path), path.parent.name
            )
    if is_empty and not headers.has_participants:
        raise InputError(
            f"{document.name} has no speakers and no utterances. Check that it is a CHAT file."
        )


def _iter_entries(document: Document) -> Iterator[NumberedLine]:
    """Yield (line_number, text) for each header and tier, with continuation lines joined."""
    start_line_number, entry = 0, ""
    for line_number, raw_line in enumerate(document.iter_raw_lines(), 1):
        if not (line := raw_line.strip()):
            continue
        if _MAIN_TIER.match(line) or (
            (raw_line[0] != "\t" or not entry) and (line[0] in "@%" or _PATH_LINE.fullmatch(line))
        ):
            if entry:
                yield start_line_number, entry
            start_line_number, entry = line_number, line
        elif raw_line[0].isspace() and entry:
            entry += " " + line
        elif not _COMMENT_LINE.fullmatch(line):
            raise document.create_error(
                line_number,
                "a CHAT line must start with @, %, a speaker code such as *MOT:, or a tab; got "
                f"{line[:30]!r}. Correct or remove it; or set format, if the file is not CHAT.",
            )
    if entry:
        yield start_line_number, entry


READER = Reader(read_transcript, (".cha",), matches_format)
