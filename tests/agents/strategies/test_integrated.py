"""The `integrated` strategy. A letter is a unit, and a capital is stressed."""

import math
from functools import partial
from itertools import pairwise, product

import pytest

from firstwords.agents.memory.trace import BOUNDARY_EVIDENCE, HYPOTHESIS_SCORED, WORD_PROPOSED
from firstwords.agents.strategies.integrated import Integrated
from tests.agents.strategies.helpers import (
    record_probe_events,
    sample_word_stream,
    score_items,
    train_segmenter,
)
from tests.helpers import (
    compute_cuts,
    compute_strategy_scores,
    get_lexicon_scores,
    load_cached_corpus,
    probe_texts,
    segment_texts,
)

CUES = ("variety", "edges", "closing", "cohesion", "stress_pattern", "entropy", "familiarity")


train_integrated = partial(train_segmenter, "integrated")


def select_cues(*cues):
    """Return parameters that disable every cue except `cues`."""
    return {cue: cue in cues for cue in CUES}


def probe_text(segmenter, text):
    return probe_texts(segmenter, text)[0]


def get_pair_log_odds(segmenter, pair):
    [(_, _, value)] = record_probe_events(segmenter, pair, BOUNDARY_EVIDENCE)
    return value


@pytest.mark.parametrize(
    ("cue", "pair", "expected"),
    [
        # b has three successors and one predecessor; c has two predecessors,
        # and only silence follows it.
        ("variety", "bc", math.log(3 / 1 * 2 / 1)),
        # Only silence precedes a and only b follows it.
        ("variety", "ab", math.log(1 / 1 * 1 / 3)),
        # There are 4 utterances in 11 units. c ends two; a occurs three times and begins three.
        ("edges", "ca", 0.2 * math.log(2.5 / (2 * 4 / 11 + 0.5) * 3.5 / (3 * 4 / 11 + 0.5))),
        ("closing", "bc", -0.5 * math.log(1.5 / (4 / 11 + 0.5))),
        ("closing", "ca", 0),
        ("cohesion", "ab", -0.2 * math.log(3 * 11 / (3 * 3))),
        ("stress_pattern", "ab", 0),
        ("entropy", "ab", math.log(1 / 3)),  # the minimum: one cut per four gaps
    ],
)
def test_cue_log_odds_match_worked_example(cue, pair, expected):
    segmenter = train_integrated("abc", "abd", "abe", "fc", **select_cues(cue))
    assert get_pair_log_odds(segmenter, pair) == pytest.approx(expected)


def test_prior_above_minimum_is_entropy_minus_seven_bits():
    segmenter = train_integrated("abcdefgh", **select_cues("entropy"), longest_mean=1000)
    assert get_pair_log_odds(segmenter, "ab") == pytest.approx(3 - 7)


def test_longest_mean_default_depends_on_unit():
    assert Integrated().resolve_unit_defaults("syllable").longest_mean == 4
    assert Integrated().resolve_unit_defaults("phone").longest_mean == 12
    assert Integrated(longest_mean=5).resolve_unit_defaults("phone").longest_mean == 5


def test_first_utterance_is_stored_as_one_word():
    assert get_lexicon_scores(train_integrated("abcd")) == {"abcd": 1}


def test_known_word_is_extracted_and_traced():
    segmenter = train_integrated("ab", **select_cues("familiarity"))
    assert probe_text(segmenter, "xyabz") == "xy ab z"
    assert record_probe_events(segmenter, "xyabz", WORD_PROPOSED) == [
        (0, 2, 0),
        (2, 4, 0),
        (4, 5, 0),
    ]
    # The only word known, and three units that each count as one of the two tokens.
    [(_, _, score)] = record_probe_events(segmenter, "xyabz", HYPOTHESIS_SCORED)
    assert score == pytest.approx(2.3 + 3 * 0.3 * math.log(1 / 2))


def test_untrained_learner_makes_no_cuts():
    assert probe_text(train_integrated(), "aBcd") == "aBcd"


@pytest.mark.parametrize(
    "words",
    [
        ("abc", "def", "ghi", "jkl"),
        ("ab", "cd", "ef", "gh"),
        ("ab", "cd", "efg", "hij", "klmn", "opqr"),
    ],
)
def test_continuous_stream_is_segmented_by_its_statistics(words):
    tokens = sample_word_stream(words, 180)
    text = "".join(tokens)
    assert segment_texts(train_integrated(), text) == [" ".join(tokens)]


@pytest.mark.parametrize(
    ("words", "expected"),
    [(("Ab", "Cd", "Ef", "Gh"), "Uv Wx Yz T"), (("aB", "cD", "eF", "gH"), "U vW xY zT")],
)
def test_learned_stress_pattern_generalizes_to_novel_words(words, expected):
    tokens = sample_word_stream(words, 400)
    sentences = ["".join(tokens[start:end]) for start, end in pairwise(range(0, 401, 4))]
    assert probe_text(train_integrated(*sentences), "UvWxYzT") == expected
    assert probe_text(train_integrated(*sentences, stress_pattern=False), "UvWxYzT") == "UvWxYzT"


def test_familiarity_favours_learned_stress_pattern():
    words = ["Ab", "Cd", "Ef", "Gh"]
    segmenter = train_integrated(*["".join(tokens) for tokens in product(words, repeat=3)] * 3)
    trochee, iamb = score_items(segmenter, "Ab", "aB")
    assert trochee > iamb


def test_word_above_max_length_is_not_stored():
    assert get_lexicon_scores(train_integrated("a" * 24)) == {"a" * 24: 1}
    assert get_lexicon_scores(train_integrated("a" * 25)) == {}


def test_unretrieved_word_is_not_extracted():
    assert (
        probe_text(train_integrated("ab", **select_cues("familiarity"), memory_noise=1e9), "xab")
        == "xab"
    )


def test_forgetting_decays_word_scores():
    assert get_lexicon_scores(train_integrated("ab", "c", "c", forgetting=1)) == pytest.approx(
        {"c": 0.75}
    )


@pytest.mark.parametrize(
    ("file_name", "stress", "token_f"),
    [
        ("brown-2011.txt", "none", 0.9345),
        ("brown-2011.txt", "content", 0.9359),
        ("brown-2011.txt", "reduced", 0.9545),
        ("brown-2011.txt", "dictionary", 0.9623),
        ("languages/english.txt", "none", 0.9088),
        ("languages/spanish.txt", "none", 0.7810),
        ("languages/german.txt", "none", 0.8617),
        ("languages/japanese.txt", "none", 0.6388),
        ("br-phono.txt", "none", 0.7237),
    ],
)
def test_token_f_matches_documentation(data, file_name, stress, token_f):
    scores = compute_strategy_scores(
        load_cached_corpus(data / file_name, stress=stress), "integrated"
    )
    assert scores["token_f"] == pytest.approx(token_f, abs=5e-4)


def test_under_segmentation_predominates_only_early(data):
    speech = load_cached_corpus(data / "brown-2011.txt", stress="none")
    cuts = compute_cuts(speech, "integrated")
    missed, false_cuts = speech.ends & ~cuts, cuts & ~speech.ends
    early, late = slice(speech.offsets[10_000]), slice(speech.offsets[-10_001], None)
    assert missed[early].sum() > false_cuts[early].sum()
    assert missed[late].sum() < false_cuts[late].sum()
