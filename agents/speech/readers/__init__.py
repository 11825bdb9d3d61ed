"""Corpus readers, one per file format, and format detection."""

from pathlib import PurePath

from firstwords.agents.speech.readers import chat, conllu, syllabified, table, text, wordseg
from firstwords.agents.speech.readers.detection.delimited import find_table
from firstwords.agents.speech.readers.files import Document, SuffixGroups
from firstwords.agents.speech.readers.transcript import Reader
from firstwords.agents.speech.settings import CorpusFormat, SpeechSettings

# In order of precedence, both in a directory of mixed formats and for detection by content.
READERS: dict[CorpusFormat, Reader] = {
    "chat": chat.READER,
    "conllu": conllu.READER,
    "csv": table.READER,
    "wordseg": wordseg.READER,
    "syllabified": syllabified.READER,
    "text": text.READER,
}


def detect_format(document: Document, settings: SpeechSettings) -> CorpusFormat:
    """Return `settings.format` if set; otherwise detect it from `document`'s suffix or content."""
    if settings.format:
        return settings.format
    suffix = PurePath(document.name).suffix.lower()
    for name, reader in READERS.items():
        if suffix != ".txt" and suffix in reader.suffixes:
            return name
    detected_format = next(
        name for name, reader in READERS.items() if reader.matches_format(document.text_prefix)
    )
    if detected_format in ("syllabified", "text") and settings.text_column:
        return "csv" if find_table(document, [settings.text_column]) else detected_format
    # Only phonetic text has separators, so a separator setting implies the format.
    if detected_format == "text" and syllabified.has_notation_settings(settings):
        return "syllabified"
    return detected_format


def get_suffix_groups(format: CorpusFormat | None) -> SuffixGroups:
    """Return the file suffixes to search a directory or zip for. `format=None` allows any."""
    if format:
        return [READERS[format].suffixes, (".txt",)]
    return [reader.suffixes for reader in READERS.values()]
