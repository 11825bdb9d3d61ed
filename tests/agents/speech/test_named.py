import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from firstwords.agents.core.errors import InputError
from firstwords.agents.core.files import get_data_directory
from firstwords.agents.core.hashing import compute_hash
from firstwords.agents.speech.corpora import brown
from firstwords.agents.speech.corpora.describe import compute_corpus_statistics
from firstwords.agents.speech.corpora.load import load_speech
from firstwords.agents.speech.corpora.write import format_utterances
from firstwords.agents.speech.settings import SpeechSettings

BROWN_SETTINGS = SpeechSettings(corpus="brown")
STUB_CORPUS = b"G.OW1 AH0|W.EY1\n"


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serve a stub corpus from a loopback server, and point `brown.URL` at it."""
    (tmp_path / "brown.txt").write_bytes(STUB_CORPUS)
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as http_server:
        threading.Thread(target=http_server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(brown, "URL", f"http://127.0.0.1:{http_server.server_port}/brown.txt")
        monkeypatch.setattr(brown, "SHA256", compute_hash(STUB_CORPUS))
        yield http_server
        http_server.shutdown()


def test_brown_is_downloaded_once(server, tmp_path):
    assert format_utterances(load_speech(BROWN_SETTINGS)) == ["G.OW1 AH0|W.EY1"]
    (tmp_path / "brown.txt").unlink()
    assert load_speech(BROWN_SETTINGS).label == "brown"


def test_download_with_wrong_checksum_is_discarded(server, tmp_path):
    (tmp_path / "brown.txt").write_text("<html>Log in</html>")
    with pytest.raises(InputError, match="wrong checksum"):
        load_speech(BROWN_SETTINGS)
    assert not list(get_data_directory().iterdir())


def test_download_timeout_error_gives_destination_path(server, monkeypatch):
    server.shutdown()
    monkeypatch.setattr(brown, "TIMEOUT", 0.05)
    with pytest.raises(InputError, match="could not be downloaded") as error_info:
        load_speech(BROWN_SETTINGS)
    assert str(get_data_directory() / "brown-2011.txt") in str(error_info.value)


def test_existing_file_is_verified_without_download(server, save, tmp_path, monkeypatch):
    (tmp_path / "brown.txt").unlink()
    path = save(STUB_CORPUS, "brown-2011.txt")
    monkeypatch.setenv("FIRSTWORDS_DATA", str(path.parent))
    path.parent.chmod(0o555)
    assert len(load_speech(BROWN_SETTINGS)) == 1
    assert list(path.parent.iterdir()) == [path]
    path.parent.chmod(0o755)
    path.write_text("S.IY1\n")
    with pytest.raises(InputError, match="checksum differs"):
        load_speech(BROWN_SETTINGS)


def test_synthetic_statistics_match_brown():
    statistics = compute_corpus_statistics(load_speech(SpeechSettings(corpus="synthetic")))
    assert (statistics["corpus"], statistics["utterances"]) == ("synthetic", 50_000)
    assert statistics["word_types"] > 1000
    assert statistics["words_per_utterance"] == pytest.approx(4.35, abs=0.05)
    assert statistics["one_word_share"] == pytest.approx(0.15, abs=0.01)
    assert statistics["monosyllabic_share"] == pytest.approx(0.85, abs=0.02)
    assert statistics["top_100_share"] == pytest.approx(0.65, abs=0.02)
    assert statistics["distinct_utterance_share"] == pytest.approx(0.70, abs=0.02)


@pytest.mark.parametrize(("length", "share"), [(1, 1), (2, 0), (2.5, 0.4), (12, 0.05)])
def test_utterance_length_and_one_word_share_are_independent(length, share):
    settings = SpeechSettings(utterance_length=length, one_word_share=share, corpus_size=5000)
    statistics = compute_corpus_statistics(load_speech(settings))
    assert statistics["words_per_utterance"] == pytest.approx(length, rel=0.03)
    assert statistics["one_word_share"] == pytest.approx(share, abs=0.02)


def test_vocabulary_size_limits_word_types():
    speech = load_speech(SpeechSettings(vocabulary_size=500, corpus_size=20_000))
    assert 490 <= len(speech.vocabulary) <= 500


def test_synthetic_corpus_is_determined_by_seed(monkeypatch):
    monkeypatch.setattr("firstwords.agents.speech.corpora.cache.read_speech", lambda key: None)
    first, repeated, other = (
        load_speech(SpeechSettings(corpus_size=200, corpus_seed=seed)) for seed in (1, 1, 2)
    )
    assert first.checksum == repeated.checksum != other.checksum


@pytest.mark.parametrize("invalid_settings", [{"utterance_length": 1.5}, {"vocabulary_size": 20}])
def test_out_of_range_setting_error_gives_valid_range(invalid_settings):
    with pytest.raises(InputError, match=f"{next(iter(invalid_settings))} must be from"):
        load_speech(SpeechSettings(corpus_size=10, **invalid_settings))
