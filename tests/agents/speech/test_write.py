import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from firstwords.agents.core.errors import InputError
from firstwords.agents.speech.corpora.segmentation import read_segmentation
from firstwords.agents.speech.corpora.write import format_utterances
from firstwords.agents.speech.settings import SpeechSettings

GOLD = "AH0|W.EY1 G.OW1\nS.IY1 IH1.T\n"
DEFAULT_SETTINGS = SpeechSettings()


def test_formatted_lines_reflect_cuts(read):
    speech, cuts = read(GOLD), np.array([1, 0, 1, 0, 1], bool)
    assert format_utterances(speech, cuts) == ["AH0 W.EY1|G.OW1", "S.IY1|IH1.T"]
    assert format_utterances(speech, cuts, utterance_ids=[1], format="wordseg") == [
        "S IY1 ;esyll IH1 T ;esyll ;eword"
    ]


@pytest.mark.parametrize(
    "text",
    [
        "AH0 W.EY1|G.OW1\nS.IY1|IH1.T\n",
        "\ufeffah weygow \r\n\r\nsiyiht",
        "AH0 WEY1GOW1\nSIY1IH1T\n",
        "ah ;eword w ey ;esyll g ow ;eword\ns iy ih t ;eword\n",
    ],
)
def test_segmentation_is_read_in_any_notation(read, save, text):
    assert read_segmentation(save(text), read(GOLD), DEFAULT_SETTINGS).tolist() == [1, 0, 1, 0, 1]


def test_segmentation_is_read_from_standard_input(read, monkeypatch):
    gold = read(GOLD)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(GOLD.encode())))
    assert read_segmentation("-", gold, DEFAULT_SETTINGS).tolist() == gold.ends.tolist()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ahwey gow\n\nsiy iht iht", "line 3: 'siy iht iht' does not match utterance 2"),
        ("ahwey gow", "line 2: the file has 1 utterances"),
        ("ahwey gow\nsiy iht\ngow", "line 3: the file has 3 utterances"),
    ],
)
def test_mismatch_error_gives_first_differing_line(read, save, text, message):
    with pytest.raises(InputError, match=message):
        read_segmentation(save(text), read(GOLD), DEFAULT_SETTINGS)


def test_cut_inside_syllable_requires_phone_units(read, save):
    path = save("ahwey gow\ns iyiht")
    with pytest.raises(InputError, match=r"line 2.*--set unit=phone"):
        read_segmentation(path, read(GOLD), DEFAULT_SETTINGS)
    cuts = read_segmentation(path, read(GOLD, unit="phone"), DEFAULT_SETTINGS)
    assert np.flatnonzero(cuts).tolist() == [2, 4, 5, 8]


def build_corpus_strategy(phones):
    """Generate tagged text, which can encode any phone independently of the writer under test."""

    def join_with(element, tag):
        return st.lists(element, min_size=1, max_size=3).map(
            lambda elements: tag.join([*elements, ""])
        )

    return join_with(
        join_with(join_with(join_with(st.sampled_from(phones), " "), ";esyll "), ";eword "), "\n"
    )


@given(
    text=build_corpus_strategy(["B", "NG", "AH0", "IY1", "OW2"])
    | build_corpus_strategy(["a", "ˈo", "tʃ", "aɪ", "əl", "k"])
    | build_corpus_strategy([*"|./1#@*%<6aB"]),
    unit=st.sampled_from(["syllable", "phone"]),
    format=st.sampled_from(["syllabified", "wordseg"]),
    seed=st.integers(0, 99),
)
def test_formatted_speech_round_trips(read, save, text, unit, format, seed):
    speech = read(text, unit=unit)
    reloaded = read("\n".join(format_utterances(speech, format=format)))
    assert (reloaded.vocabulary, reloaded.words.tolist()) == (
        speech.vocabulary,
        speech.words.tolist(),
    )
    assert reloaded.word_offsets.tolist() == speech.word_offsets.tolist()

    cuts = np.random.default_rng(seed).random(len(speech.units)) < 0.5
    cuts[speech.offsets[1:] - 1] = True
    output_path = save("\n".join(format_utterances(speech, cuts, format=format)))
    assert read_segmentation(output_path, speech, DEFAULT_SETTINGS).tolist() == cuts.tolist()
