"""Discovery, size limits and decoding of input files, directories, globs and zips."""

# os.path returns False for an invalid path, where pathlib raises.
# ruff: noqa: PTH110, PTH111, PTH112, PTH207

import glob
import io
import os
import re
import sys
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from pathlib import Path, PurePath, PurePosixPath
from typing import BinaryIO, NamedTuple

from firstwords.agents.core.errors import InputError
from firstwords.agents.core.hashing import compute_hash
from firstwords.agents.core.limits import MAX_CORPUS_BYTES, MAX_LINE_CHARACTERS, MAX_UTTERANCE_UNITS
from firstwords.agents.speech.readers.unsupported import (
    reject_unsupported_content,
    reject_unsupported_suffix,
)
from firstwords.agents.speech.settings import NAMED_CORPORA

type NumberedLine = tuple[int, str]  # 1-based line number, text
type SuffixGroups = Sequence[tuple[str, ...]]  # one group per format, in order of precedence

STDIN_PATH = "-"
PREFIX_LENGTH = 20_000  # characters used for format detection

_BUFFER_SIZE = 1 << 20  # characters split into lines, or bytes read, at a time
# Files that accompany transcripts and contain no speech.
_DOCUMENTATION_FILE_NAME = re.compile(
    r"[\W\d_]*(?:(?:.*[\W_])?(?:read[ _-]?me|licen[cs]e|metadata|codebook)(?![a-z]).*"
    r"|(?:copying|copyright|citation|changelog|changes|authors|credits|manifest|requirements|notes?"
    r"|about|info|description|sources|todo|participants|demographics|lisezmoi|liesmich|leeme)"
    r"(?:\.\w+)?)",
    re.I,
)
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, OSError, ValueError)


class Document(NamedTuple):
    """A file's decoded text, with normalized line endings."""

    name: str
    text: str

    @property
    def text_prefix(self) -> str:
        """The start of the text, for format detection."""
        return self.text[: 2 * PREFIX_LENGTH].lstrip()[:PREFIX_LENGTH]

    def iter_raw_lines(self) -> Iterator[str]:
        """Yield every line. Split in chunks: a list of all lines is several times the text size."""
        start = 0
        while start <= len(self.text):
            end = self.text.find("\n", start + (_BUFFER_SIZE if start else PREFIX_LENGTH))
            end = len(self.text) if end < 0 else end
            yield from self.text[start:end].split("\n")
            start = end + 1

    def iter_numbered_lines(self) -> Iterator[NumberedLine]:
        """Yield (line_number, stripped line) for each non-blank line."""
        return (row for row in enumerate(map(str.strip, self.iter_raw_lines()), 1) if row[1])

    def create_error(self, line_number: int, message: str) -> InputError:
        """Return an InputError with the file name and `line_number` before `message`."""
        return InputError(f"{self.name}, line {line_number}: {message}")

    def create_length_error(self, line_number: int, cause: object) -> InputError:
        """Return an InputError for the repetition code `cause`, which expands past the limit."""
        limit = f"{MAX_UTTERANCE_UNITS:,}"
        return self.create_error(
            line_number, f"{cause} exceeds the limit of {limit} words per utterance."
        )


class SourceFile(NamedTuple):
    """A file's bytes, read once, so that the hashed and the parsed content are identical."""

    name: str
    data: bytes

    @property
    def sha256(self) -> str:
        return compute_hash(self.data)

    def decode_document(self, encoding: str | None, fix: str = "") -> Document:
        """Decode the bytes as `encoding` (None for UTF-8), and normalize the text to NFC.

        Raise InputError unless the result is non-empty plain text. `fix` replaces the default
        advice in the message for a decoding error.
        """
        reject_unsupported_content(self.name, self.data)
        fix = fix or "Save it as UTF-8, or set encoding (for example 'cp1252' or 'utf-16')."
        try:
            text = io.TextIOWrapper(io.BytesIO(self.data), encoding or "utf-8-sig").read()
        except LookupError:
            raise InputError(
                f"encoding must be a known text encoding, such as 'cp1252'; got '{encoding}'."
            ) from None
        except UnicodeError as error:
            line_number = self.data.count(b"\n", 0, getattr(error, "start", 0)) + 1
            raise InputError(
                f"{self.name}, line {line_number}: this is not {encoding or 'UTF-8'} text. {fix}"
            ) from None
        if "\0" in text:
            raise InputError(f"{self.name} is not {encoding or 'UTF-8'} text. {fix}")
        if "\x1b" in text:
            text = re.sub(r"\x1b\[[\d;]*m", "", text)  # ANSI colour codes copied from a terminal
        if "```" in text or "~~~" in text:
            text = re.sub(r"(?m)^(?:```|~~~)\w* *$", "", text)  # Markdown code fences
        # Byte-order marks also occur mid-file, where files were concatenated.
        return _validate_document(
            Document(self.name, unicodedata.normalize("NFC", text.replace("\ufeff", "")))
        )


def _validate_document(document: Document) -> Document:
    """Return `document`. Raise InputError if it is empty or has a long line."""
    if not document.text or document.text.isspace():
        raise InputError(f"{document.name} is empty. Copy or download it again.")
    text, offset = document.text, 0
    while len(text) - offset > MAX_LINE_CHARACTERS:
        if not (end := text.rfind("\n", offset, offset + MAX_LINE_CHARACTERS + 1) + 1):
            raise document.create_error(
                text.count("\n", 0, offset) + 1,
                f"the line exceeds the limit of {MAX_LINE_CHARACTERS:,} characters. "
                "Put each utterance on a line of its own.",
            )
        offset = end
    return document


def read_source_file(path: str | Path) -> SourceFile:
    """Read `path`, or standard input for "-". Raise InputError if unreadable or too large."""
    if str(path) == STDIN_PATH:
        return _read_stream("standard input", sys.stdin.buffer)
    file = _expand_user(path)
    if not os.path.exists(file):
        sibling_names = glob.glob("*", root_dir=file.parent) if os.path.isdir(file.parent) else []
        close_matches = get_close_matches(file.name, [*NAMED_CORPORA, *sibling_names], n=1)
        hint = f"Did you mean '{close_matches[0]}'?" if close_matches else "Check the path."
        raise InputError(f"{file} does not exist. {hint}")
    try:
        validate_size(str(file), file.stat().st_size)
        with file.open("rb") as stream:
            return _read_stream(str(file), stream)
    except OSError as error:
        raise InputError(f"{file} cannot be read: {error.strerror}.") from None


def _read_stream(name: str, stream: BinaryIO) -> SourceFile:
    """Read `stream`, checking the size after each chunk, since a pipe has no known size."""
    data = io.BytesIO()
    while chunk := stream.read(_BUFFER_SIZE):
        data.write(chunk)
        validate_size(name, data.tell())
    return SourceFile(name, data.getvalue())


def validate_size(name: str, size: int) -> None:
    """Raise InputError, citing `name`, if `size` in bytes exceeds `MAX_CORPUS_BYTES`."""
    if size > MAX_CORPUS_BYTES:
        raise InputError(
            f"{name} contains {size:,} bytes; the limit is {MAX_CORPUS_BYTES:,}. Use a subset."
        )


def _expand_user(path: str | Path) -> Path:
    return Path(os.path.expanduser(path))


def find_files(corpus: str, suffix_groups: SuffixGroups, skipped_paths: list[str]) -> list[str]:
    """Return the file paths for `corpus`, which is a file, directory or glob.

    From a directory, select the first of `suffix_groups` that is present. Append the paths of
    unselected files to `skipped_paths`.
    """
    path = _expand_user(corpus)
    if os.path.isdir(path):
        relative_paths = [
            file.relative_to(path).as_posix() for file in path.rglob("*") if file.is_file()
        ]
        return [
            str(path / name)
            for name in _select_corpus_files(
                str(path), relative_paths, suffix_groups, skipped_paths
            )
        ]
    if glob.escape(corpus) != corpus and not os.path.exists(path):
        matches = _expand_glob(path)
        corpus_matches = [match for match in matches if not _is_documentation(match)] or matches
        skipped_paths += sorted(set(matches) - set(corpus_matches))
        return [
            file_path
            for match in corpus_matches
            for file_path in find_files(match, suffix_groups, skipped_paths)
        ]
    return [corpus]


def get_uncompressed_size(path: str) -> int:
    """Return the size of `path` in bytes, uncompressed if it is a zip; 0 if it is unreadable."""
    try:
        if not _expand_user(path).is_file():
            return 0
        if not path.lower().endswith(".zip"):
            return _expand_user(path).stat().st_size
        with zipfile.ZipFile(_expand_user(path)) as archive:
            return sum(member.file_size for member in archive.infolist())
    except _ZIP_ERRORS:
        return 0


def _is_documentation(name: str) -> bool:
    return _DOCUMENTATION_FILE_NAME.fullmatch(PurePath(name).name) is not None


def _expand_glob(pattern: Path) -> list[str]:
    # Brackets in the name of an existing directory, such as a scenario's, are not glob syntax.
    root = next((directory for directory in pattern.parents if os.path.isdir(directory)), Path())
    matches = glob.glob(str(pattern.relative_to(root)), root_dir=root, recursive=True)
    paths = {root / name for name in matches if not _is_hidden(name) and (root / name).exists()}
    if not paths:
        raise InputError(f"No file matches {pattern}. Check the directory and the pattern.")
    return [str(path) for path in sorted(paths) if paths.isdisjoint(path.parents)]


def _is_hidden(name: str) -> bool:
    return any(
        component.startswith((".", "__MACOSX", "~$"))
        for component in PurePath(name).parts
        if component != ".."
    )


def _select_corpus_files(
    directory: str, names: list[str], suffix_groups: SuffixGroups, skipped_paths: list[str]
) -> list[str]:
    """Return the `names` in the first suffix group present, excluding documentation files."""
    visible_names = sorted(name for name in names if not _is_hidden(name))
    for suffixes in suffix_groups:
        if selected_names := [
            name
            for name in visible_names
            if name.lower().endswith(suffixes) and not _is_documentation(name)
        ]:
            skipped_paths += [
                f"{directory}/{name}" for name in sorted(set(visible_names) - set(selected_names))
            ]
            return selected_names
    for name in visible_names:
        reject_unsupported_suffix(f"{directory}/{name}", only_transcripts=True)
    expected_suffixes = ", ".join(
        dict.fromkeys(suffix for suffixes in suffix_groups for suffix in suffixes)
    )
    raise InputError(
        f"{directory} contains no corpus files ({expected_suffixes}). "
        "Name the files, or use a glob."
    )


def extract_corpus_files(
    source: SourceFile, suffix_groups: SuffixGroups, skipped_paths: list[str]
) -> Iterator[SourceFile]:
    """Yield the corpus files in `source` if it is a zip; otherwise yield `source` itself.

    `suffix_groups` and `skipped_paths` are as in `find_files`.
    """
    reject_unsupported_suffix(source.name)
    if not (source.name.lower().endswith(".zip") or source.data.startswith(b"PK\3\4")):
        yield source
        return
    try:
        with zipfile.ZipFile(io.BytesIO(source.data)) as archive:
            members = {
                member.filename: member
                for member in archive.infolist()
                if not member.filename.endswith("/")
            }
            if "[Content_Types].xml" in members:  # an office document with a changed suffix
                raise InputError(
                    f"{source.name} is an office document. Save it as CSV or plain text."
                )
            # zipfile never yields more than a member declares, so the declared sizes are a bound.
            validate_size(source.name, sum(member.file_size for member in members.values()))
            for name in _select_corpus_files(
                source.name, list(members), suffix_groups, skipped_paths
            ):
                yield SourceFile(
                    f"{source.name}/{PurePosixPath(name)}", archive.read(members[name])
                )
    except InputError:
        raise
    except _ZIP_ERRORS as error:
        raise InputError(
            f"{source.name} is not a readable zip ({error}). If a site asked you to log "
            "in, it may be a web page: log in and download it again."
        ) from None
