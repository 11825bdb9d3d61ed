import io

import pytest

from firstwords.agents.core.errors import InputError
from firstwords.agents.speech.corpora import cache
from firstwords.agents.speech.corpora.describe import compute_corpus_statistics
from firstwords.agents.speech.corpora.load import load_speech
from firstwords.agents.speech.corpora.write import format_utterances
from firstwords.agents.speech.settings import SpeechSettings

READERS_PACKAGE = "firstwords.agents.speech.readers"


@pytest.mark.parametrize("unit", ["syllable", "phone"])
def test_results_are_independent_of_chunk_sizes(save, monkeypatch, unit):
    text = (
        "*MOT:\tlook at the banana .\n*MOT:\t7 .\n*CHI:\tno .\n*FAT:\tgibbit [: give it] baby .\n"
    )
    settings = SpeechSettings(corpus=save(text * 9 + "*MOT:\tthe end ."), unit=unit)
    monkeypatch.setattr(cache, "read_speech", lambda key: None)

    def load_and_summarize():
        speech = load_speech(settings)
        return speech.checksum, compute_corpus_statistics(speech), format_utterances(speech)

    expected = load_and_summarize()
    monkeypatch.setattr("firstwords.agents.speech.tokens.PARTITION_SIZE", 3)
    monkeypatch.setattr(f"{READERS_PACKAGE}.files._BUFFER_SIZE", 5)
    monkeypatch.setattr(f"{READERS_PACKAGE}.files.PREFIX_LENGTH", 30)
    assert load_and_summarize() == expected


def test_size_limit_applies_to_total_input(save, monkeypatch):
    monkeypatch.setattr(f"{READERS_PACKAGE}.files.MAX_CORPUS_BYTES", 100)
    files = [save("hi\n" * 20), save("go\n" * 20)]
    assert len(load_speech(SpeechSettings(corpus=files[0]))) == 20
    with pytest.raises(InputError, match="120 bytes; the limit is 100"):
        load_speech(SpeechSettings(corpus=files))
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"hi\n" * 40)))
    with pytest.raises(InputError, match="standard input contains 120 bytes"):
        load_speech(SpeechSettings(corpus="-"))


def test_memory_error_becomes_input_error(read, monkeypatch):
    def raise_memory_error(*arguments):
        raise MemoryError

    monkeypatch.setattr("firstwords.agents.speech.corpora.load.prepare_speech", raise_memory_error)
    with pytest.raises(InputError, match="not enough memory"):
        read("hi")
