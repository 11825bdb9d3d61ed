import os

import pytest

from firstwords.agents.speech.corpora import cache
from firstwords.agents.speech.corpora.load import load_speech
from firstwords.agents.speech.corpora.write import format_utterances
from firstwords.agents.speech.settings import SpeechSettings


@pytest.fixture
def settings(save):
    return SpeechSettings(corpus=save("go blorp"), dictionary=save("blorp B AA1"))


def test_second_load_uses_cache(settings, monkeypatch):
    first = load_speech(settings)
    monkeypatch.delattr("firstwords.agents.speech.corpora.load.prepare_speech")
    second = load_speech(settings)
    assert (second.checksum, second.diagnostics) == (first.checksum, first.diagnostics)
    assert second.vocabulary == first.vocabulary


def test_edit_invalidates_cache_despite_same_size_and_mtime(tmp_path):
    corpus, dictionary = tmp_path / "corpus.txt", tmp_path / "dictionary.txt"
    settings = SpeechSettings(corpus=corpus, dictionary=dictionary)
    for text, entry, expected in [
        ("go zz", "zz B AA1", "G.OW1 B.AA1"),
        ("so zz", "zz B AA1", "S.OW1 B.AA1"),
        ("so zz", "zz D AA1", "S.OW1 D.AA1"),
    ]:
        for path, content in ((corpus, text), (dictionary, entry)):
            path.write_text(content)
            os.utime(path, (0, 0))
        assert format_utterances(load_speech(settings)) == [expected]


def test_key_depends_on_code_but_not_subclass_fields(settings, monkeypatch):
    class CaregiverSettings(SpeechSettings):
        order: str = "shuffled"

    original_key = cache.compute_key(settings, [], [])
    assert cache.compute_key(CaregiverSettings(**settings.model_dump()), [], []) == original_key
    monkeypatch.setattr(cache, "_compute_code_fingerprint", lambda: ["edited"])
    assert cache.compute_key(settings, [], []) != original_key


def test_corrupt_entry_is_rebuilt(settings, cache_directory):
    expected = load_speech(settings).checksum
    (entry,) = (cache_directory / "speech").iterdir()
    entry_bytes = entry.read_bytes()
    overwritten = (
        entry_bytes[:offset] + b"\xff" + entry_bytes[offset + 1 :]
        for offset in range(0, len(entry_bytes), 97)
    )
    for corrupt_bytes in (b"", b"junk", entry_bytes[:-30], *overwritten):
        entry.write_bytes(corrupt_bytes)
        assert load_speech(settings).checksum == expected


def test_unwritable_cache_does_not_prevent_loading(settings, save, monkeypatch):
    monkeypatch.setenv("FIRSTWORDS_CACHE", str(save("a file, not a directory")))
    assert format_utterances(load_speech(settings)) == ["G.OW1 B.AA1"]


def test_oldest_entries_are_evicted(read, cache_directory, monkeypatch):
    read("go")
    (old_entry,) = (cache_directory / "speech").iterdir()
    os.utime(old_entry, (0, 0))
    monkeypatch.setattr(cache, "MAX_CACHE_BYTES", old_entry.stat().st_size * 1.5)
    read("so")
    assert [entry == old_entry for entry in (cache_directory / "speech").iterdir()] == [False]
