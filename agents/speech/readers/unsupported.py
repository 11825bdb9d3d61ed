"""Recognition of file formats that have no reader, with advice on converting each."""

import re
from typing import NamedTuple

from firstwords.agents.core.errors import InputError

_SIGNATURE_BYTE_COUNT = 4000
_XML_PROLOG = r"(?:<[?!][^>]*>\s*)*"
_DEFAULT_ADVICE = "Save it as CSV or plain text."


class _Format(NamedTuple):
    description: str
    suffixes: tuple[str, ...] = ()
    signature: str = ""  # a pattern for the start of the file
    advice: str = _DEFAULT_ADVICE


_TRANSCRIPT_FORMATS = (
    _Format(
        "a Praat TextGrid",
        (".textgrid",),
        r'File type ?= ?"ooTextFile|"ooTextFile|ooBinaryFile|"Praat chronological',
        "Convert it to a table: in Praat, select it and choose Tabulate > Down to Table, including "
        "tier names, then Save as tab-separated file. Set roles to the tiers that contain the "
        "caregivers' utterances.",
    ),
    _Format(
        "an ELAN annotation file (EAF)",
        (".eaf",),
        _XML_PROLOG + "<ANNOTATION_DOCUMENT",
        "Convert it to a table: in ELAN, choose File > Export As > Tab-delimited Text.",
    ),
    _Format(
        "TalkBank XML",
        (),
        _XML_PROLOG + r"<CHAT\b",
        "Download the corpus's CHAT (.cha) files instead, or convert it to CHAT with Chatter.",
    ),
    _Format(
        "an EXMARaLDA transcription",
        (".exb", ".exs"),
        _XML_PROLOG + "<(?:basic|segmented)-transcription",
        "Export it from the Partitur-Editor as a CHAT transcript.",
    ),
    _Format(
        "a Transcriber file",
        (".trs",),
        _XML_PROLOG + r"<Trans\s",
        "Import it into ELAN, then choose File > Export As > Tab-delimited Text.",
    ),
)
# In order of precedence.
_FORMATS = (
    *_TRANSCRIPT_FORMATS,
    _Format(
        "a web page",
        (),
        _XML_PROLOG + r"(?i:<!doctype html|<html|<head)",
        "If a site asked you to log in, do so and download the file again.",
    ),
    _Format(
        "XML",
        (),
        r"(?i:<\?xml|<!doctype)|<[\w:]+\s+xmlns",
        "Export it from the program that wrote it as CHAT, CSV or plain text.",
    ),
    _Format(
        "an office document",
        (".xlsx", ".xls", ".ods", ".docx", ".doc", ".odt", ".pages", ".numbers"),
    ),
    _Format("a PDF", (".pdf",), "%PDF-"),
    _Format("rich text (RTF)", (), r"\{\\rtf", "Save it as plain text or CSV."),
    _Format("JSON", (), r'(?:\[\s*)?\{\s*"[^"]*"\s*:', "Save it as plain text or CSV."),
    _Format("in an unsupported format", (".rds", ".rda", ".rdata", ".sav", ".parquet", ".tex")),
    _Format(
        "compressed", (".gz", ".tgz", ".bz2", ".xz", ".7z", ".rar"), "", "Decompress it first."
    ),
)


def reject_unsupported_suffix(name: str, *, only_transcripts: bool = False) -> None:
    """Raise InputError if the suffix of the file `name` is that of an unsupported format.

    If `only_transcripts`, consider only the formats of transcription programs.
    """
    for file_format in _TRANSCRIPT_FORMATS if only_transcripts else _FORMATS:
        if name.lower().endswith(file_format.suffixes):
            raise _create_error(name, file_format)


def reject_unsupported_content(name: str, data: bytes) -> None:
    """Raise InputError, citing `name`, if `data` starts with an unsupported format's signature."""
    # Signatures are ASCII, so this finds them in UTF-16 too, which Praat writes by default.
    prefix = data[:_SIGNATURE_BYTE_COUNT].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")
    text = prefix.decode("ascii", "replace").lstrip()
    for file_format in _FORMATS:
        if file_format.signature and re.match(file_format.signature, text):
            raise _create_error(name, file_format)


def _create_error(name: str, file_format: _Format) -> InputError:
    return InputError(f"{name} is {file_format.description}. {file_format.advice}")
