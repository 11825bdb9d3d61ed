"""The arrays, stress modes, checksum and settings of `Speech`."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from pydantic import ValidationError

from firstwords.agents.core.errors import InputError
from firstwords.agents.speech.corpora.describe import compute_corpus_statistics
from firstwords.agents.speech.corpora.load import load_speech
from firstwords.agents.speech.corpora.write import format_utterances
from firstwords.agents.speech.settings import SpeechSettings

TEXT = "S.IY1 DH.IH1.S P.AH1|P.IY0\nP.AH0|P.IY1\nG.OW1\nG.OW1 IH1.N\n"


def format_flags(flags):
    return "".join("01"[int(flag)] for flag in flags)


def test_corpus_is_encoded_as_flat_arrays(read):
    speech = read(TEXT)
    assert speech.symbols == ("S.IY", "DH.IH.S", "P.AH", "P.IY", "G.OW", "IH.N")
    assert speech.units.tolist() == [0, 1, 2, 3, 2, 3, 4, 4, 5]
    assert speech.offsets.tolist() == [0, 4, 6, 7, 9]
    assert format_flags(speech.ends) == "110101111"
    assert speech.words.tolist() == [0, 1, 2, 3, 4, 4, 5]
    assert format_flags(speech.function_words) == "010001"
    assert set(speech.function_sounds) == {(1,), (5,)}
    assert (len(speech), speech.language, speech.unit) == (4, "en", "syllable")


@pytest.mark.parametrize(
    ("stress", "expected"),
    [
        ("dictionary", "111001111"),
        ("reduced", "001001101"),
        ("content", "101001110"),
        ("none", "000000000"),
    ],
)
def test_stress_mode_applies_to_syllables_and_phones(read, stress, expected):
    assert format_flags(read(TEXT, stress=stress).stress) == expected
    by_phone = read(TEXT, stress=stress, unit="phone")
    is_vowel = np.array([symbol[0] in "AIO" for symbol in by_phone.symbols])[by_phone.units]
    assert format_flags(by_phone.stress[is_vowel]) == expected
    assert not by_phone.stress[~is_vowel].any()
    assert by_phone.has_stress == (stress != "none")


def test_ipa_stress_mark_is_assigned_to_vowel(read):
    speech = read("baˈna.na\n", syllable_separator=".", unit="phone")
    assert format_flags(speech.stress) == "000100"
    assert format_utterances(speech) == ["b.a|ˈn.a|n.a"]


def test_select_utterances_repeats_and_reorders(read):
    speech = read(TEXT)
    selected = speech.select_utterances([3, 0, 3])
    assert format_utterances(selected) == [
        "G.OW1 IH1.N",
        "S.IY1 DH.IH1.S P.AH1|P.IY0",
        "G.OW1 IH1.N",
    ]
    assert selected.symbols == speech.symbols
    assert format_flags(selected.stress) == "01001001"
    assert len(speech.select_utterances([])) == 0


def test_arrays_are_writable_and_contiguous_with_fixed_dtypes(save):
    settings = SpeechSettings(corpus=save(TEXT))
    uncached, cached = load_speech(settings), load_speech(settings)
    for speech in (
        uncached,
        cached,
        uncached.select_utterances([1, 0]),
        pickle.loads(pickle.dumps(uncached)),
    ):
        arrays = (*speech.batch, speech.ends, speech.words, speech.child, speech.age)
        expected_dtypes = ["int32", "bool", "int64", "bool", "int32", "int32", "float64"]
        assert [array.dtype.name for array in arrays] == expected_dtypes
        assert all(array.flags.writeable and array.flags.c_contiguous for array in arrays)


def test_checksum_depends_on_content_but_not_path(read):
    assert read(TEXT).checksum == read(TEXT).checksum
    variants = (read(TEXT, stress="none"), read(TEXT, unit="phone"), read(TEXT + "G.OW1"))
    assert len({speech.checksum for speech in (read(TEXT), *variants)}) == 4


def test_resolve_paths_preserves_builtin_names(tmp_path):
    settings = SpeechSettings(
        corpus=["brown", "a/*.cha", "~/b.txt"], dictionary="d.txt", onsets="learned"
    ).resolve_paths(tmp_path)
    assert settings.corpus == ("brown", str(tmp_path / "a/*.cha"), str(Path.home() / "b.txt"))
    assert (settings.dictionary, settings.onsets) == ((str(tmp_path / "d.txt"),), "learned")
    assert settings in {settings}


@pytest.mark.parametrize(
    "values", [{"corpus": []}, {"stres": "none"}, {"min_age": 9, "max_age": 8}]
)
def test_invalid_settings_raise_validation_error(values):
    with pytest.raises(ValidationError):
        SpeechSettings(**values)


@pytest.mark.parametrize(
    "values",
    [
        {"utterance_length": 3},
        {"min_age": 12},
        {"roles": "Mother"},
        {"children": "Eve"},
        {"text_column": "said"},
        {"onsets": "learned"},
    ],
)
def test_inapplicable_setting_raises_input_error(read, values):
    with pytest.raises(InputError, match=f"{next(iter(values))}.* cannot apply"):
        read("ka/sa mi/a\n", **values)


def test_content_stress_requires_stress_marks_and_function_words(read):
    with pytest.raises(InputError, match="marks no stress"):
        read("ka/sa\n", stress="content")
    with pytest.raises(InputError, match="Set function_words"):
        read("ˈka/sa\n", stress="content")


def test_corpus_statistics_match_expected_counts(read):
    statistics = compute_corpus_statistics(read("a big puppy\npuppy\na big puppy\nxxx\nb2b it\n"))
    expected = {
        "utterances": 3,
        "words": 7,
        "syllables": 10,
        "word_types": 3,
        "one_word_share": 1 / 3,
        "monosyllabic_share": 4 / 7,
        "monosyllable_after_monosyllable_share": 1 / 2,
        "distinct_syllable_pairs": 3,
        "distinct_utterances": 2,
    }
    assert {name: statistics[name] for name in expected} == expected
    assert statistics["account"]["dropped"] == {"unintelligible": 1, "unknown word": 1}
    assert statistics["account"]["unknown_words"] == {"b2b": 1}
