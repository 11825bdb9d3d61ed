"""Pronunciation of English words that are in no dictionary."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.fit_letter_to_sound import load_dictionary_words
from benchmarks.pronunciation import compute_edit_distance, get_stress_pattern
from firstwords.agents.speech.corpora.write import format_utterances
from firstwords.agents.speech.phonology import letter_to_sound
from firstwords.agents.speech.phonology.phones import get_unstressed_phones, is_arpabet
from firstwords.agents.speech.phonology.pronunciation import Pronouncer
from firstwords.agents.speech.settings import SpeechSettings


def pronounce_word(word, **settings):
    """Return the space-separated phones of `word`, and whether they are guessed."""
    pronouncer = Pronouncer(SpeechSettings(**settings), "en")
    phones = pronouncer.pronounce_words([word]).get(word, ())
    return " ".join(phones), word in pronouncer.guessed_words


@pytest.mark.parametrize(
    ("word", "expected_phones"),
    [
        ("mmmm", "M"),
        ("ssshhh", "SH"),
        ("mhmm", "AH0 M HH AH1 M"),
        ("mm-hm", "AH0 M HH AH1 M"),
        ("grrrr", "G R"),
        ("sooo", "S OW1"),
        ("goood", "G UH1 D"),
        ("ooooh", "UW1"),
        ("owww", "AW1"),
        ("'em", "AH0 M"),
        ("em", "EH0 M"),
        ("aeroplane", "EH1 R P L EY2 N"),
        ("apologise", "AH0 P AA1 L AH0 JH AY2 Z"),
        ("paediatrician", "P IY2 D IY0 AH0 T R IH1 SH AH0 N"),
        ("tidied", "T AY1 D IY0 D"),
        ("pecked", "P EH1 K T"),
        ("matted", "M AE1 T IH0 D"),
        ("planing", "P L EY1 N IH0 NG"),
        ("snipping", "S N IH1 P IH0 NG"),
        ("wriggling", "R IH1 G L IH0 NG"),
        ("daren't", "D EH1 R N T"),
        ("shouldn't've", "SH UH1 D AH0 N T AH0 V"),
    ],
)
def test_regular_forms_are_not_marked_as_guessed(word, expected_phones):
    assert pronounce_word(word) == (expected_phones, False)


@pytest.mark.parametrize(
    ("word", "expected_phones"),
    [
        ("mousie", "M AW1 S IY0"),
        ("stripy", "S T R AY1 P IY0"),
        ("baddies", "B AE1 D IY0 Z"),
        ("aunty", "AE1 N T IY0"),
        ("seedless", "S IY1 D L AH0 S"),
        ("unthread", "AH0 N TH R EH1 D"),
        ("policecar", "P AH0 L IY1 S K AA2 R"),
        ("quackquackquack", "K W AE1 K K W AE2 K K W AE2 K"),
        ("d'you", "D Y UW1"),
        ("b'fore", "B AH0 F AO1 R"),
        ("wheredya", "W EH1 R D Y AH0"),
        ("wouldja", "W UH1 JH AH0"),
        ("shoulda", "SH UH1 D AH0"),
        ("yess", "Y EH1 S"),
        ("café", "K AH0 F EY1"),
        ("squish", "S K W IH1 SH"),
    ],
)
def test_oov_words_are_marked_as_guessed(word, expected_phones):
    assert pronounce_word(word) == (expected_phones, True)


@pytest.mark.parametrize("word", ["pingu", "gromit", "tigger", "wug"])
def test_possessive_preserves_phones_of_guessed_name(word):
    assert pronounce_word(word + "'s")[0][:-2] == pronounce_word(word)[0] != ""


def test_user_entry_serves_as_stem_of_oov_word(save):
    dictionary_path = save("blorp B L UW1 P")
    assert pronounce_word("blorp", dictionary=dictionary_path) == ("B L UW1 P", False)
    assert pronounce_word("blorpie", dictionary=dictionary_path) == ("B L UW1 P IY0", True)


@pytest.mark.parametrize(
    "token",
    ["12", "b52", "日本", "привет", "xqzt", "yyyy", "asdfgh", "bcda", "$", "-", "'"],
)
def test_non_english_token_has_no_pronunciation(token):
    assert pronounce_word(token) == ("", False)


def test_utterances_with_colloquial_spellings_are_not_dropped(read):
    speech = read("mmmm\nd'you see it\nwouldja look\nsquish it", format="text")
    assert format_utterances(speech) == [
        "M",
        "D.Y.UW1 S.IY1 IH1.T",
        "W.UH1|JH.AH0 L.UH1.K",
        "S.K.W.IH1.SH IH1.T",
    ]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from([*"abdeilnorstuy'-é1", "ing", "ed", "ie", "cat", "n't"]), max_size=9)
)
def test_any_spelling_yields_arpabet_phones_or_none(fragments):
    phones, is_guessed = pronounce_word("".join(fragments))
    assert all(map(is_arpabet, phones.split()))
    assert phones or not is_guessed


@pytest.mark.parametrize("affix", ["es", "ed", "'s", "s", "un", "ie", "aaab", "a-", "y'", "ings"])
def test_long_affix_sequence_terminates_with_arpabet_phones_or_none(affix):
    phones, _ = pronounce_word(("cat" + affix * 100)[:100])
    assert all(map(is_arpabet, phones.split()))


def test_network_generalizes_to_held_out_words():
    entries = list(load_dictionary_words(held_out=True).items())[::10]
    pairs = [(letter_to_sound.predict_phones(word), phones) for word, phones in entries]
    error_count = sum(
        compute_edit_distance(get_unstressed_phones([predicted]), get_unstressed_phones([expected]))
        for predicted, expected in pairs
    )
    assert error_count / sum(len(expected) for _, expected in pairs) < 0.12
    stress_patterns = [tuple(map(get_stress_pattern, pair)) for pair in pairs]
    syllable_count_matches = [
        len(predicted) == len(expected) for predicted, expected in stress_patterns
    ]
    assert sum(syllable_count_matches) / len(pairs) > 0.92
    assert all(sum(predicted) == 1 for predicted, _ in stress_patterns if predicted)
