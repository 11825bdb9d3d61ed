import pytest

from firstwords.agents.speech.corpora.load import load_speech
from firstwords.agents.speech.settings import SpeechSettings
from firstwords.agents.speech.spelling.speller import Speller


@pytest.fixture(autouse=True)
def cache_directory(tmp_path_factory, monkeypatch):
    """Give each test an empty cache directory, and return its path."""
    cache_directory = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("FIRSTWORDS_CACHE", str(cache_directory))
    monkeypatch.delenv("FIRSTWORDS_DATA", raising=False)
    return cache_directory


@pytest.fixture(scope="session")
def save(tmp_path_factory):
    """Return a function that writes text or bytes verbatim to a file in a new directory."""

    def write_file(content, name="corpus.txt"):
        path = tmp_path_factory.mktemp("files") / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file


@pytest.fixture(scope="session")
def read(save):
    """Return a function that loads text or bytes as a corpus."""

    def load_corpus(content, name="corpus.txt", **settings):
        return load_speech(SpeechSettings(corpus=save(content, name), **settings))

    return load_corpus


@pytest.fixture(scope="session")
def spelt():
    """Return a function that spells every utterance of a `Speech`."""
    return lambda speech: [Speller(speech).spell_utterance(index) for index in range(len(speech))]
