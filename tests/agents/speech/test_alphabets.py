"""All the speech of a household is in one phone alphabet."""

import numpy as np
import pytest

import firstwords
from firstwords.agents.core.errors import InputError
from firstwords.agents.speech.alphabets import convert_speech, unify_alphabets
from firstwords.agents.speech.corpora.load import load_speech
from firstwords.agents.speech.settings import SpeechSettings

ENGLISH = "see me\nno you see the two\nlook at me\n"
SPANISH = "sí mi gato\nno tu chico\nmi perro\n"
CUSTOM = "yu want tu si D6 bUk\nlUk D*z 6 b7\n"


@pytest.fixture
def write_corpus(tmp_path):
    """A function that writes a text, and returns the caregiver keys that load it."""

    def write(text, **keys):
        path = tmp_path / f"corpus{len(list(tmp_path.iterdir()))}.txt"
        path.write_text(text, "utf-8")
        return {"corpus": str(path), **keys}

    return write


def load_corpus(keys):
    return load_speech(SpeechSettings(**keys))


def build_household(*caregivers, **tables):
    scenario = {"caregiver": list(caregivers), "cohort": [{"strategy": "subtractive"}], **tables}
    return firstwords.household(scenario)


def get_symbols(speech):
    return {speech.symbols[unit] for unit in speech.units}


@pytest.mark.parametrize(
    ("language", "word", "expected"),
    [
        ("es", "sí", "S.IY1"),
        ("es", "chico", "CH.IY1|K.OW0"),
        ("es", "hoy", "OY1"),
        ("es", "perro", "P.ˈe|r.OW0"),
        ("de", "schuh", "SH.UW1"),
        ("de", "haus", "HH.AW1.S"),
        ("en-gb", "that", "DH.AE1.T"),
        ("en-gb", "judge", "JH.AH1.JH"),
        ("en-gb", "go", "G.OW1"),
    ],
)
def test_ipa_is_converted_to_arpabet(write_corpus, language, word, expected):
    speech = load_corpus(write_corpus(word, language=language))
    converted = convert_speech(speech, load_corpus(write_corpus(ENGLISH)))
    assert converted.vocabulary[0].pronunciation == expected
    assert np.array_equal(converted.stress, speech.stress)


def test_stress_before_the_onset_moves_to_the_vowel(write_corpus):
    speech = load_corpus(write_corpus("ˈs.i|t.u ˈm.iː\n", format="syllabified"))
    converted = convert_speech(speech, load_corpus(write_corpus(ENGLISH)))
    assert [word.pronunciation for word in converted.vocabulary] == ["S.IY1|T.UW0", "M.ˈiː"]


@pytest.mark.parametrize(
    ("unit", "expected"), [("syllable", ["CH.AY"]), ("phone", ["T", "SH", "AA", "IH"])]
)
def test_split_diphthongs_and_affricates_join_within_a_unit(write_corpus, unit, expected):
    speech = load_corpus(write_corpus("t.ʃ.ˈa.ɪ|t.ʃ.a.ɪ\n", format="syllabified", unit=unit))
    converted = convert_speech(speech, load_corpus(write_corpus(ENGLISH)))
    assert list(converted.symbols) == expected
    assert len(converted.vocabulary[0].split_into_units(unit)) == len(converted.units)


@pytest.mark.parametrize("step", [1, -1])
def test_english_and_spanish_caregivers_share_syllables(write_corpus, step):
    caregivers = [write_corpus(ENGLISH), write_corpus(SPANISH, language="es")][::step]
    first, second = (caregiver.speech for caregiver in build_household(*caregivers).caregivers)
    assert get_symbols(first) & get_symbols(second) == {"S.IY", "M.IY", "N.OW", "T.UW"}


def test_one_alphabet_is_unchanged(write_corpus):
    texts = {"es": SPANISH, "de": "der schuh"}
    speeches = tuple(load_corpus(write_corpus(texts[code], language=code)) for code in texts)
    assert unify_alphabets(speeches) == speeches


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize(("text", "language"), [(ENGLISH, "en"), (SPANISH, "es")])
def test_custom_alphabet_is_refused(write_corpus, text, language, step):
    standard = write_corpus(text, language=language, unit="phone")
    first, second = [standard, write_corpus(CUSTOM)][::step]
    with pytest.raises(InputError, match=r"custom phone alphabet .* Set corpus"):
        build_household(first, second)
    with pytest.raises(InputError, match="custom phone alphabet"):
        firstwords.Caregiver(build_household(first), **second)


def test_two_files_in_a_custom_alphabet_are_accepted(write_corpus):
    plain = write_corpus("yu want tu si\n", format="syllabified", phone_separator="")
    household = build_household(write_corpus(CUSTOM), write_corpus("D6 b7\nlUk 6 bUk\n" * 2), plain)
    assert household.total_utterance_count == 7


@pytest.mark.parametrize(("step", "expected"), [(1, "S.IY"), (-1, "s.i")])
def test_added_caregiver_uses_the_households_alphabet(write_corpus, step, expected):
    first, second = [write_corpus(ENGLISH, language="en"), write_corpus(SPANISH, language="es")][
        ::step
    ]
    household = build_household(first)
    added = firstwords.Caregiver(household, **second)
    assert expected in get_symbols(added.speech) & get_symbols(household.caregiver.speech)


@pytest.mark.parametrize("unit", ["syllable", "phone"])
def test_new_text_is_in_the_households_alphabet(write_corpus, unit):
    household = build_household(
        write_corpus(ENGLISH, unit=unit), write_corpus(SPANISH, language="es", unit=unit)
    )
    store, (english, spanish) = household.utterance_store, household.caregivers

    def get_units(caregiver, text):
        return store.build_block(caregiver.context.pronounce_sentences([text])).batch.units.tolist()

    assert get_units(spanish, "su mi") == get_units(english, "sue me")
    assert get_units(spanish, "mi perro") == store.build_block(np.array([5])).batch.units.tolist()


def test_responsive_caregiver_repeats_converted_words(write_corpus):
    spanish = write_corpus(SPANISH * 20, language="es", behaviour="responsive", turn=3)
    household = build_household(write_corpus(ENGLISH * 20), spanish | {"probability": 1})
    expected = household.utterance_store.symbols
    household.run_model()
    assert len(household.utterance_store) > 120
    assert household.utterance_store.symbols == expected


def test_test_corpus_is_converted(write_corpus):
    analysis = {"held_out": write_corpus(SPANISH, language="es")}
    scoring = build_household(write_corpus(ENGLISH), analysis=analysis).environment.scoring
    assert "S.IY" in get_symbols(scoring.held_out.speech) & get_symbols(scoring.speech)
