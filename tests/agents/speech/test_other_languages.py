"""Pronunciation of non-English words, with eSpeak or a user dictionary."""

import sys
import unicodedata
from pathlib import Path

import pytest

from firstwords.agents.core.errors import InputError
from firstwords.agents.speech.corpora.write import format_utterances
from firstwords.agents.speech.phonology import espeak
from firstwords.agents.speech.phonology.phones import has_vowel_and_consonant, is_vowel
from firstwords.agents.speech.phonology.pronunciation import Pronouncer
from firstwords.agents.speech.phonology.voices import load_voices
from firstwords.agents.speech.settings import SpeechSettings

TEST_DIRECTORY = Path(__file__).parent
# By language: groups of words with 1, 2, ... syllables, separated by "|".
SYLLABLE_COUNT_GROUPS = dict(
    line.split(": ")
    for line in (TEST_DIRECTORY / "syllable-counts.txt").read_text(encoding="utf-8").splitlines()
    if not line.startswith("#")
)


def pronounce_words(language, words):
    """Return the space-separated phones of each of the space-separated `words` that has any."""
    phones_by_word = Pronouncer(SpeechSettings(), language).pronounce_words(words.split())
    return {word: " ".join(phones) for word, phones in phones_by_word.items()}


@pytest.mark.parametrize("language", SYLLABLE_COUNT_GROUPS)
def test_common_words_have_expected_syllable_counts(language):
    groups = enumerate(SYLLABLE_COUNT_GROUPS[language].split("|"), 1)
    expected = {word: syllable_count for syllable_count, words in groups for word in words.split()}
    pronouncer = Pronouncer(SpeechSettings(), language)
    syllables_by_word = pronouncer.syllabify_words(pronouncer.pronounce_words(expected))
    assert {word: len(syllables) for word, syllables in syllables_by_word.items()} == expected


def test_every_voice_is_tested_and_documented():
    assert {code.partition("-")[0] for code in SYLLABLE_COUNT_GROUPS} == set(load_voices()) - {
        "pt-br"
    }
    manual = (TEST_DIRECTORY.parents[2] / "docs/pronunciation.md").read_text(encoding="utf-8")
    assert [
        code for code in SYLLABLE_COUNT_GROUPS if f"`{code.removesuffix('-fr')}`" not in manual
    ] == []


@pytest.mark.parametrize(
    ("language", "word", "expected_phones"),
    [
        ("fr-fr", "y", "ˈi"),
        ("fr-fr", "à", "ˈa"),
        ("fr-fr", "vas-y", "v ˈa z ˈi"),
        ("fr-fr", "nuit", "n ɥ ˈi"),
        ("fr-be", "huit", "ɥ ˈi t"),
        ("pt", "é", "ˈɛ"),
        ("pt", "ô", "ˈo"),
        ("fr-fr", "è", "ˈɛ"),
        ("fr-fr", "assieds-toi", "a s j ˈe t w ˈa"),
        ("pt", "o", "ʊ"),
        ("pt-br", "porta", "p ˈɔ ɾ t æ"),
        ("el", "η", "i"),
        ("cs", "v", "v"),
        ("ru", "с", "s"),
        ("ru", "дверь", "d vʲ ˈe rʲ"),
        ("da", "tak", "t ˈʔɑ k"),
        ("hr", "srce", "s ˈr̩ ts ɛ"),
        ("hu", "igen", "ˈi ɡ ɛ n"),
        ("fr-fr", "joues", "ʒ ˈu"),
        ("fr-fr", "jouent", "ʒ ˈu"),
        ("fr-fr", "roues", "ʁ ˈu"),
        ("fr-fr", "secoues", "s ə k ˈu"),
        ("fr-fr", "joueras", "ʒ u ʁ ˈa"),
        ("fr-fr", "ouïe", "w i"),
        ("fr-fr", "baignoire", "b ɛ n j w ˈa ʁ"),
        ("fr-fr", "puisqu'il", "p ɥ ˈi s k i l"),
        ("fr-fr", "dos", "d ˈo"),
        ("fr-fr", "menthe", "m ˈɑ̃ t"),
        ("fr-fr", "athlète", "a t l ˈɛ t"),
        ("fr-fr", "fle", "f l ˈə"),
        ("fr-fr", "chplouf", "ʃ p l ˈu f"),
        ("fr-fr", "schtroumpf", "ʃ t ʁ ˈu m p f"),
        ("fr-fr", "l'igloo", "l ˈɪ ɡ l uː"),
        ("de", "thema", "t ˈeː m ɑː"),
        ("et", "madratsi", "m ˈa d r a tʲ s i"),
        ("et", "kaitsin", "k ˈai tʲ s i n"),
        ("et", "ha", "h ˈɑ"),
        ("lv", "vajag", "ʋ ˈa j a ɡ"),
        ("lv", "pirms", "p ˈi r m s"),
        ("nl", "type", "t ˈi p ə"),
        ("af", "skerm", "s k ˈæ r ə m"),
        ("ja", "ねぇー", "n e̞ː"),
        ("es", "aah", "ˈa"),
        ("es", "mmm", "m"),
        ("es", "nooo", "n ˈo"),
        ("fi", "puuuu", "p ˈuː"),
        ("ja", "さんぽ", "s ä ɴ p o̞"),
        ("es", unicodedata.normalize("NFD", "mamá"), "m a m ˈa"),
    ],
)
def test_espeak_errors_are_corrected(language, word, expected_phones):
    assert pronounce_words(language, word) == {word: expected_phones}


@pytest.mark.parametrize(
    ("language", "words"),
    [
        ("ja", "見て 食べる 大きい お母さん mite"),
        ("es", "21 b52 папа casa家 xqzt"),
        ("ru", "mama"),
        ("fr-fr", "pqr"),
    ],
)
def test_partial_or_spelled_out_pronunciations_are_rejected(language, words):
    assert pronounce_words(language, words) == {}


def test_loanword_is_pronounced_and_marked_as_guessed():
    pronouncer = Pronouncer(SpeechSettings(), "de")
    assert pronouncer.pronounce_words(["das", "baby"])["baby"] == ("b", "ˈeɪ", "b", "i")
    assert pronouncer.guessed_words == {"baby"}


def test_guessed_word_teaches_no_onset(read):
    assert format_utterances(read("m'n'o\npromener", language="fr"))[1] == "p.ʁ.o.m|n.ˈe"


def test_french_glide_extends_any_onset(read):
    assert format_utterances(read("aujourd'hui", language="fr")) == ["o|ʒ.u.ʁ|d.ɥ.ˈi"]


def test_danish_keeps_every_utterance_word_and_syllable(read):
    speech = read("det er mor\nher er en stor bil\nnej\nse mig\ntak", language="da")
    assert (len(speech), len(speech.words), len(speech.units)) == (5, 12, 12)


@pytest.mark.parametrize(
    ("phone", "is_nucleus"),
    [("ɐ̯", False), ("y̑", False), ("ai̯", True), ("i̯a", True), ("ε", True), ("ŋ̍", True)],
)
def test_is_vowel_identifies_syllable_nuclei(phone, is_nucleus):
    assert is_vowel(phone) == is_nucleus


def test_diphthong_with_tone_is_one_phone():
    assert not has_vowel_and_consonant("ai̯˥˩")
    assert has_vowel_and_consonant("mai̯˥˩")


@pytest.mark.parametrize(
    ("language", "reason"),
    [("zh", "tones"), ("vi", "tones"), ("heb", "vowels"), ("ka", "checked"), ("es-mx", "es-419")],
)
def test_unsupported_language_raises_input_error(read, language, reason):
    with pytest.raises(InputError, match=f"{reason}.*Set dictionary"):
        read("ma", language=language)


@pytest.mark.parametrize(
    "entries",
    [
        "妈 m a1\n骂 m a4\n你好 n i3 h ao3\n看 k a4 n",
        "妈 ma1\n骂 ma4\n你好 ni3hao3\n看 kan4",
        "妈 m a 1\n骂 m a 4\n你好 n i 3 | h a o 3\n看 k a n 4",
        "妈 ma1\n骂 ma4\n你好 ni3|hao3\n看 k a n4",
    ],
)
@pytest.mark.parametrize("tones", ["134", "˥˩˧"])
def test_dictionary_preserves_tone_contrasts(read, save, entries, tones):
    tone_table = str.maketrans("134", tones)
    speech = read(
        "妈 骂\n你好 看\n妈\n八", language="zh", dictionary=save(entries.translate(tone_table))
    )
    expected = ["m.a1 m.a4", "n.i3|h.ao3 k.a4.n", "m.a1"]
    assert format_utterances(speech) == [line.translate(tone_table) for line in expected]
    assert speech.diagnostics["unknown_words"] == {"八": 1}


def test_kanji_require_dictionary(read, save):
    with pytest.raises(InputError, match="dictionary"):
        read("見て ねこ", language="ja")
    speech = read("見て ねこ", language="ja", dictionary=save("見て m i t e̞"))
    assert format_utterances(speech) == ["m.i|t.e̞ n.e̞|k.o̞"]


def test_spanish_is_pronounced_word_by_word(read):
    speech = read("¿Gracias, pero el agua?\nTres tigres\ngrande", language="spa")
    assert speech.language == "es"
    assert format_utterances(speech)[0].split()[1:3] == ["p.ˈe|ɾ.o", "ˈe.l"]
    assert format_utterances(speech)[1] == "t.ɾ.ˈe.s t.ˈi|ɣ.ɾ.e.s"
    assert speech.function_words is None


def test_language_without_voice_requires_dictionary(read, save):
    speech = read("kala mu", language="xx", dictionary=save("kala ˈkala\nmu m uː"))
    assert format_utterances(speech) == ["ˈk.a|l.a m.uː"]
    with pytest.raises(InputError, match="no voice for language = 'xx'"):
        read("kala", language="xx")


def test_missing_phonemizer_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "espeakng_loader", None)
    with pytest.raises(InputError, match=r"pip install .*\[phonemizer\]"):
        espeak._load_backend_class.__wrapped__()
