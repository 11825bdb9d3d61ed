"""Hums, noises and initialisms, which have no written vowel."""

import pytest

from firstwords.agents.speech.corpora.load import load_speech
from firstwords.agents.speech.corpora.write import format_utterances
from firstwords.agents.speech.phonology.pronunciation import Pronouncer
from firstwords.agents.speech.phonology.voices import load_voices
from firstwords.agents.speech.settings import SpeechSettings

LANGUAGES = [*(code.replace("fr", "fr-fr") for code in load_voices()), "en-gb"]
ESTONIAN_CHAT = """@UTF8
@Begin
@Languages:\test
@Participants:\tCHI Pia Target_Child, MOT Mother
@ID:\test|Lab|CHI|1;06.00||||Target_Child|||
@ID:\test|Lab|MOT|||||Mother|||
*MOT:\tmhmh .
*MOT:\tmhmh see on kass .
*MOT:\tmkmm ära võta .
*MOT:\ttule siia .
*MOT:\tkus pall on .
*MOT:\tvõta see .
*MOT:\tpane madratsi peale .
*MOT:\tanna mulle .
*MOT:\tvaata koera .
@End
"""


def count_syllables(language, words):
    """Return the syllable count of each of the space-separated `words` that has a pronunciation."""
    pronouncer = Pronouncer(SpeechSettings(), language)
    syllables_by_word = pronouncer.syllabify_words(pronouncer.pronounce_words(words.split()))
    return {word: len(syllables) for word, syllables in syllables_by_word.items()}


def test_estonian_hums_are_kept(read):
    speech = read(ESTONIAN_CHAT, "hums-et.cha")
    syllable_counts = {word.spelling: len(word.syllables) for word in speech.vocabulary}
    assert len(speech) == 9
    assert [syllable_counts[word] for word in ("mhmh", "mkmm", "madratsi")] == [1, 1, 3]


@pytest.mark.parametrize("language", LANGUAGES)
def test_hums_and_noises_are_one_syllable_in_every_language(language):
    words = "mhmh mkmm hmh m-m tss prr pfff ksss bzzz fff hmpf"
    assert count_syllables(language, words) == dict.fromkeys(words.split(), 1)


@pytest.mark.parametrize(
    ("language", "words"),
    [
        ("ru", "мгм тсс кхм брр ш-ш-ш"),
        ("el", "σσσ τσκ πφφ"),
        ("ja", "んー んん"),
        ("hi", "श्श्"),
        ("ta", "ம்ம்"),
        ("cs", "pšš vlk prst"),
        ("cy", "cwm bwrdd"),
    ],
)
def test_vowelless_words_in_native_letters_are_one_syllable(language, words):
    assert count_syllables(language, words) == dict.fromkeys(words.split(), 1)


@pytest.mark.parametrize(
    ("language", "word", "expected"),
    [
        ("fr", "pch", "p.ʃ"),
        ("fr", "rrr", "ʁ"),
        ("fr", "dvd", "d.ˌe|v.ˌe|d.ˈe"),
        ("de", "pkw", "p.ˌeː|k.ˌɑː|v.ˈeː"),
        ("en", "pshh", "P.SH"),
        ("en", "pg", "P.IY1|JH.IY1"),
    ],
)
def test_noise_has_letter_sounds_and_initialism_has_letter_names(read, language, word, expected):
    speech = read(word, language=language, format="text")
    assert format_utterances(speech) == [expected]
    assert speech.diagnostics["guessed_words"] == {word: 1}


def test_hum_needs_no_entry_in_a_language_without_a_voice(read, save):
    speech = read("mhmh kala", language="xx", dictionary=save("kala ˈkala"))
    assert format_utterances(speech) == ["m.h.m.h ˈk.a|l.a"]


def test_french_corpus_loses_only_unintelligible_words(data):
    speech = load_speech(SpeechSettings(corpus=data / "french/Lyon-Anais.zip"))
    assert all("xxx" in word for word in speech.diagnostics["unknown_words"])
    syllable_counts = {word.spelling: len(word.syllables) for word in speech.vocabulary}
    assert [syllable_counts[word] for word in ("joues", "jouent", "roues")] == [1, 1, 1]
