"""The named corpus `brown`: mothers' speech from Brown (1973), as Lignos (2011) prepared it."""

from pathlib import Path

lazy import pooch

from firstwords.agents.core.errors import InputError
from firstwords.agents.core.files import get_data_directory
from firstwords.agents.core.hashing import compute_hash
from firstwords.agents.speech.readers.files import SourceFile, read_source_file

FILE_NAME = "brown-2011.txt"
URL = (
    "https://raw.githubusercontent.com/ConstantineLignos/WordSegmentation/"
    "74c4af77c616775f2117e1fcd3d43c3956c226d9/cats/data/brown_mot_syll.txt"
)
SHA256 = "65756b6c7d3cf5d4655a4686da016c5963ba3081c6f986662418fbe7606429de"
TIMEOUT = 10  # seconds without a response; short, so that an offline machine fails quickly


def load_source() -> SourceFile:
    """Return the corpus file, downloading it on first use. Raise InputError on a bad checksum."""
    path = get_data_directory() / FILE_NAME
    if not path.exists():
        _download_corpus(path)
    source = read_source_file(path)
    checksum = compute_hash(source.data.replace(b"\r\n", b"\n"))  # git may convert LF to CRLF
    if checksum != SHA256:
        raise InputError(
            f"{path} is not the corpus 'brown': its checksum differs (expected {SHA256[:12]}; got "
            f"{checksum[:12]}). Delete it to download it again, or set corpus to its path to use "
            "it unchanged."
        )
    return source


def _download_corpus(path: Path) -> None:
    try:
        pooch.retrieve(
            URL,
            f"sha256:{SHA256}",
            path.name,
            path.parent,
            downloader=pooch.HTTPDownloader(timeout=TIMEOUT),
        )
    except (OSError, ValueError) as error:  # pooch raises ValueError for a wrong checksum
        cause = "wrong checksum" if isinstance(error, ValueError) else type(error).__name__
        raise InputError(
            f"The corpus 'brown' could not be downloaded ({cause}). Get {URL} and save it as "
            f"{path}, or set FIRSTWORDS_DATA to a directory that contains it as {FILE_NAME}. "
            "The corpus 'synthetic' needs no network."
        ) from None
