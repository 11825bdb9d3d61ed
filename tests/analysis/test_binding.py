"""The prospective test against its reference, and pooling, on generated and real transcripts."""

import math
import re
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

import firstwords
from firstwords import analysis
from tests.reference import prospective as reference

MONOSYLLABLES = "ball cat dog fish go hat juice keys milk nose pig red shoe top up van see sea"
DISYLLABLES = "apple baby bottle bunny cookie daddy doggy kitty monkey pillow rabbit table"
MORE_WORDS = "bed book car cow cup duck eat egg foot hand horse moon sock sun toy train tree"
UNIT_COUNTS = {
    word: 1 + (text == DISYLLABLES)
    for text in (MONOSYLLABLES, DISYLLABLES, MORE_WORDS)
    for word in text.split()
} | {"banana": 3, "elephant": 3, "potato": 3}
WORDS = sorted(UNIT_COUNTS)
VALUE_COLUMNS = ["pairs", "binding", "words", "word_learning"]
PARENTS = [{"name": "mother", "roles": "Mother"}, {"name": "father", "roles": "Father"}]
ROLES = {"CHI": "Target_Child", "MOT": "Mother", "FAT": "Father"}


class Recording(NamedTuple):
    age_months: int | None
    utterances: dict[str, list[str]]  # by speaker code


def generate_recordings(seed, count=8, min_length=1):
    """Return `count` monthly recordings in which no caregiver's utterance occurs twice.

    The text of a heard utterance therefore identifies its recording.
    """
    rng, used_texts = np.random.default_rng(seed), set()

    def sample_texts(text_count, max_length):
        lengths = rng.integers(min_length, max_length + 1, text_count)
        return [" ".join(rng.choice(WORDS, length)) for length in lengths]

    def sample_unused_texts(text_count):
        unique_texts = dict.fromkeys(sample_texts(text_count, 6))
        texts = [text for text in unique_texts if text not in used_texts]
        used_texts.update(texts)
        return texts

    return [
        Recording(
            18 + index,
            {
                "MOT": sample_unused_texts(110),
                "FAT": sample_unused_texts(50),
                "CHI": sample_child_texts(rng, index),
            },
        )
        for index in range(count)
    ]


def sample_child_texts(rng, index):
    """Return utterances from a vocabulary that grows with the recording's `index`."""
    vocabulary = np.random.default_rng(0).permutation(WORDS)[: 10 + 4 * index]
    return [" ".join(rng.choice(vocabulary, length)) for length in rng.integers(1, 6, 60)]


def write_chat_corpus(directory, **recordings_by_child):
    """Write a CHAT file per recording, and return the table `[caregiver]` that reads them."""
    for child, recordings in recordings_by_child.items():
        for index, (months, utterances) in enumerate(recordings):
            age = "" if months is None else f"{months // 12};{months % 12:02}.00"
            lines = [
                "@UTF8\n@Begin\n@Languages:\teng",
                f"@Participants:\tCHI {child} Target_Child, MOT Mother, FAT Father",
                *(
                    f"@ID:\teng|Lab|{code}|{age if code == 'CHI' else ''}||||{role}|||"
                    for code, role in ROLES.items()
                ),
                *(f"*{code}:\t{text} ." for code, texts in utterances.items() for text in texts),
                "@End\n",
            ]
            (directory / child).mkdir(exist_ok=True)
            (directory / child / f"{index:02}.cha").write_text("\n".join(lines), "utf-8")
    return {"corpus": str(directory), "household": "child", "stress": "none"}


def simulate_cohorts(caregiver, *cohorts, jobs=1, **tables):
    cohorts = [{"strategy": cohort} if isinstance(cohort, str) else cohort for cohort in cohorts]
    return firstwords.simulate({"caregiver": caregiver, "cohort": cohorts, **tables}, jobs=jobs)


def compute_expected_values(recordings, segmented_lines, omit_unheard=False):
    """Return the reference's VALUE_COLUMNS, for `recordings` in order of age.

    With `omit_unheard`, only heard utterances count as the caregivers' speech.
    """
    hearings_by_text = {}
    for line in segmented_lines:
        tokens = reference.parse_tokens(line, UNIT_COUNTS.get)
        text = " ".join(token.spelling for token in tokens)
        hearings_by_text.setdefault(text, []).append(tokens)
    transcripts = []
    for _, utterances in recordings:
        texts = [*utterances.get("MOT", ()), *utterances.get("FAT", ())]
        transcripts.append(
            reference.Transcript(
                [tokens for text in texts for tokens in hearings_by_text.get(text, ())],
                [text.split() for text in texts if text in hearings_by_text or not omit_unheard],
                [text.split() for text in utterances.get("CHI", ())],
            )
        )
    return [*reference.score_child(transcripts, 2), *reference.score_child(transcripts, 1)]


def assert_matches_reference(results, recordings, omit_unheard=False):
    """Assert that each row of `binding` has both measures, equal to those of the reference."""
    assert len(results.binding)
    for _, row in results.binding.iterrows():
        lines = firstwords.replay(results, row["condition"], row["replicate"]).segmentation(True)
        expected = compute_expected_values(recordings, lines, omit_unheard)
        assert row[VALUE_COLUMNS].tolist() == pytest.approx(expected, abs=1e-9)


def remove_speakers(recording, *codes):
    utterances = {code: texts for code, texts in recording.utterances.items() if code not in codes}
    return recording._replace(utterances=utterances)


@pytest.mark.parametrize("count", [6, 7, 8, 11, 12, 13])
def test_measures_match_reference_for_any_remainder(tmp_path, count):
    recordings = generate_recordings(count, count)
    results = simulate_cohorts(write_chat_corpus(tmp_path, Ada=recordings), "random", "tp")
    assert_matches_reference(results, recordings)
    assert (results.binding[VALUE_COLUMNS] != 0).all(axis=None)


def test_earlier_periods_take_remainder(tmp_path):
    results = simulate_cohorts(write_chat_corpus(tmp_path, Ada=generate_recordings(1, 15)), "tp")
    assert results.binding_pairs["age_months"].unique().tolist() == [20, 23, 26, 28, 30]


def test_worked_example(tmp_path):
    """Forty pairs have equal covariates, so binding is the phi coefficient of a 2 x 2 table.

                  said next   not said
        uncut        15           5
        cut           5          15

    Phi is (15 * 15 - 5 * 5) / (20 * 20) = 0.5. The child says no pair in a later period, so
    only the first checkpoint is scored.
    """
    # Each word is first in 4 pairs and second in 4. All are monosyllables.
    words = MONOSYLLABLES.split()[:10]
    pairs = [(words[i], words[(i + step) % 10]) for step, i in product(range(1, 5), range(10))]
    texts = [" ".join(pair) for pair in pairs]
    child_texts = {1: texts[:15] + texts[20:25]}
    recordings = [
        Recording(18 + index, {"MOT": texts * 3, "CHI": child_texts.get(index, ["banana"])})
        for index in range(6)
    ]

    class FirstTwentyPairs:
        utterance_count = 0

        def segment(self, utterance):
            self.utterance_count += 1
            return [] if (self.utterance_count - 1) % 40 < 20 else [1]

    results = simulate_cohorts(
        write_chat_corpus(tmp_path, Ada=recordings), {"strategy": FirstTwentyPairs}
    )
    assert results.binding.loc[0, VALUE_COLUMNS].tolist() == pytest.approx(
        [40, 0.5, 0, math.nan], nan_ok=True
    )
    table = results.binding_pairs.set_index("pair").loc[texts]
    assert table[["checkpoint", "heard"]].drop_duplicates().to_numpy().tolist() == [[1, 3]]
    assert table["uncut"].tolist() == [1] * 20 + [0] * 20
    assert table.index[table["said_next"]].tolist() == child_texts[1]


@pytest.mark.parametrize(("pair_count", "expected_count"), [(29, 0), (30, 30)])
def test_checkpoint_needs_30_items_heard_3_times(tmp_path, pair_count, expected_count):
    texts = [f"banana {word}" for word in WORDS[: pair_count + 1]]
    recordings = [Recording(18, {"MOT": [*texts, *texts, *texts[:-1]], "CHI": ["up"]})]
    recordings += [Recording(age, {"MOT": ["up"], "CHI": texts[:5]}) for age in range(19, 24)]
    row = simulate_cohorts(write_chat_corpus(tmp_path, Ada=recordings), "random").binding.iloc[0]
    assert (row["pairs"], math.isnan(row["binding"])) == (expected_count, not expected_count)


def test_constant_score_gives_zero(tmp_path):
    caregiver = write_chat_corpus(tmp_path, Ada=generate_recordings(1))
    table = simulate_cohorts(caregiver, "syllable", "utterance").binding
    assert table["pairs"].min() > 30
    assert table["binding"].tolist() == [0, 0]


@pytest.mark.parametrize("says_every_item", [False, True])
def test_constant_outcome_is_not_scored(tmp_path, says_every_item):
    recordings = generate_recordings(1, 6)
    every_pair = [f"{first} {second}" for first, second in product(WORDS, WORDS)]
    for index, recording in enumerate(recordings):
        recording.utterances["CHI"] = every_pair if says_every_item and index else ["zebra"]
    row = simulate_cohorts(write_chat_corpus(tmp_path, Ada=recordings), "tp").binding.iloc[0]
    assert row[VALUE_COLUMNS].tolist() == pytest.approx([0, math.nan] * 2, nan_ok=True)


def test_children_without_enough_speech_are_excluded_and_counted(tmp_path):
    caregiver = write_chat_corpus(
        tmp_path,
        Ada=generate_recordings(1, 6),
        Ben=generate_recordings(2, 6),
        Cy=generate_recordings(3, 5),
        Di=[remove_speakers(recording, "CHI") for recording in generate_recordings(4)],
    )
    results = simulate_cohorts(caregiver, {"strategy": "random", "name": "mine", "size": 2})
    row = analysis.binding(results).iloc[0]
    assert (row["condition"], row["children"], row["left_out"]) == ("mine", 2, 2)
    means = results.binding.groupby("child")["binding"].mean()
    assert means.isna().to_dict() == {"Ada": False, "Ben": False, "Cy": True}
    assert (row["binding"], row["standard_error"]) == pytest.approx((means.mean(), means.sem()))


def test_transcripts_are_ordered_by_age_and_not_by_file_name(tmp_path):
    recordings = generate_recordings(1)
    results = simulate_cohorts(write_chat_corpus(tmp_path, Ada=recordings[::-1]), "tp")
    assert_matches_reference(results, recordings)


@pytest.mark.parametrize("age_months", [None, 20])
def test_transcripts_with_equal_or_no_ages_keep_file_order(tmp_path, age_months):
    recordings = [each._replace(age_months=age_months) for each in generate_recordings(1)]
    results = simulate_cohorts(write_chat_corpus(tmp_path, Ada=recordings), "tp")
    assert_matches_reference(results, recordings)


def test_undated_transcript_among_dated_ones_has_no_effect(tmp_path):
    first, *dated = generate_recordings(1, 9)
    tables = []
    for name, recordings in ("dated", dated), ("all", [first._replace(age_months=None), *dated]):
        (tmp_path / name).mkdir()
        results = simulate_cohorts(write_chat_corpus(tmp_path / name, Ada=recordings), "tp")
        assert_matches_reference(results, dated)
        tables.append(results.binding[VALUE_COLUMNS])
    pd.testing.assert_frame_equal(*tables)


@pytest.mark.parametrize("caregivers", [[{}], PARENTS], ids=["one", "two"])
@pytest.mark.parametrize(
    "absent_speakers",
    [
        {},
        {0: ["MOT", "FAT"], 3: ["MOT", "FAT"], 7: ["MOT", "FAT"]},
        {0: ["CHI"], 4: ["CHI"]},
        {1: ["FAT"], 2: ["MOT"], 4: ["MOT", "CHI"], 5: ["FAT", "CHI"]},
    ],
    ids=["everyone", "child only", "caregivers only", "one parent"],
)
def test_transcript_counts_once_whoever_speaks(tmp_path, caregivers, absent_speakers):
    recordings = [
        remove_speakers(recording, *absent_speakers.get(index, ()))
        for index, recording in enumerate(generate_recordings(2))
    ]
    caregiver = write_chat_corpus(tmp_path, Ada=recordings)
    results = simulate_cohorts([caregiver | keys for keys in caregivers], "tp")
    assert_matches_reference(results, recordings)


def test_two_caregivers_with_transcripts_of_equal_age(tmp_path):
    recordings = [each._replace(age_months=20) for each in generate_recordings(2)]
    recordings[1] = remove_speakers(recordings[1], "MOT", "CHI")
    recordings[4] = remove_speakers(recordings[4], "FAT", "CHI")
    caregiver = write_chat_corpus(tmp_path, Ada=recordings)
    results = simulate_cohorts([caregiver | keys for keys in PARENTS], "tp")
    assert_matches_reference(results, recordings)


def test_age_limits_apply_to_the_childs_speech(tmp_path):
    recordings = generate_recordings(1, 10)
    caregiver = write_chat_corpus(tmp_path, Ada=recordings) | {"min_age": 19, "max_age": 25}
    assert_matches_reference(simulate_cohorts(caregiver, "tp"), recordings[1:8])


@pytest.mark.parametrize(
    ("overrides", "is_prospective"),
    [
        ({}, True),
        ({"utterances": 500}, True),
        ({"behaviour": "responsive", "probability": 0.3}, True),
        ({"order": "shuffled"}, False),
        ({"order": "sampled", "utterances": 2000}, False),
        ({"repeat": True, "utterances": 2000}, False),
    ],
    ids=str,
)
def test_only_heard_corpus_utterances_count(tmp_path, overrides, is_prospective):
    # With no one-word utterances in the corpus, the reference ignores a responsive caregiver's.
    recordings = generate_recordings(3, min_length=2)
    results = simulate_cohorts(
        write_chat_corpus(tmp_path, Ada=recordings) | overrides,
        {"strategy": "subtractive", "memory_noise": 5, "size": 2},
        "tp",
    )
    assert_matches_reference(results, recordings)
    assert set(analysis.binding(results)["prospective"]) == {is_prospective}


def test_held_out_speech_is_not_input(tmp_path):
    recordings = generate_recordings(4)
    caregiver = write_chat_corpus(tmp_path, Ada=recordings)
    results = simulate_cohorts(caregiver, "tp", analysis={"held_out": 0.2})
    assert_matches_reference(results, recordings, omit_unheard=True)


def test_batch_learner_is_scored_but_not_prospective(tmp_path):
    recordings = generate_recordings(5)
    results = simulate_cohorts(
        write_chat_corpus(tmp_path, Ada=recordings),
        {"strategy": "tp", "name": "batch", "batch": True},
        "tp",
    )
    assert_matches_reference(results, recordings)
    table = analysis.binding(results)
    assert table.loc[~table["prospective"], "condition"].tolist() == ["batch"]


@pytest.mark.parametrize("block", [1, 37, 5000])
def test_measures_are_independent_of_block_size(tmp_path, block):
    results = simulate_cohorts(write_chat_corpus(tmp_path, Ada=generate_recordings(6, 6)), "tp")
    household = firstwords.household(results, block=block)
    while household.running:
        household.step()
    (tables,) = household.iter_learner_tables()
    assert pd.DataFrame(tables["binding"]).equals(results.binding[VALUE_COLUMNS])


def test_measures_are_independent_of_worker_count(tmp_path):
    children = {name: generate_recordings(seed, 6) for seed, name in enumerate("ABCD")}
    caregiver = write_chat_corpus(tmp_path, **children)
    serial, parallel = (
        simulate_cohorts(caregiver, {"strategy": "random", "size": 2}, "tp", jobs=jobs)
        for jobs in (1, 2)
    )
    assert serial.binding["binding"].nunique() == 12
    assert serial.binding.equals(parallel.binding)
    assert serial.binding_pairs.equals(parallel.binding_pairs)


@pytest.mark.parametrize("overrides", [{"roles": "all"}, {"household": "corpus"}])
def test_binding_raises_input_error_if_child_is_heard_or_pooled(tmp_path, overrides):
    caregiver = write_chat_corpus(tmp_path, Ada=generate_recordings(1)) | overrides
    with pytest.raises(firstwords.InputError, match="has no binding"):
        analysis.binding(simulate_cohorts(caregiver, "tp"))


def test_pair_item_counts_on_brown(data):
    caregiver = {"corpus": str(data / "chat" / "Brown.zip"), "household": "child", "stress": "none"}
    counts = simulate_cohorts(caregiver, "tp").binding.set_index("child")["pairs"]
    assert counts.to_dict() == {"Adam": 5096, "Eve": 4411, "Sarah": 9637}


@pytest.fixture(scope="module")
def study_results(tmp_path_factory):
    """A run with enough children for pooling, and a catalogue that names two of them."""
    directory, corpus_directory = map(tmp_path_factory.mktemp, ("study", "corpus"))
    children = {name: generate_recordings(seed, 6) for seed, name in enumerate("ABCDEFGH")}
    for recordings in children.values():
        recordings[0].utterances["MOT"] += ["ball cat", "go hat", "dog fish"] * 10
    caregiver = write_chat_corpus(corpus_directory, **children, Quiet=generate_recordings(9, 5))
    reports = ["ball cat,ball-cat,a", "go hat,go-hat,Hall/B", "dog fish,dog-fish,"]
    (directory / "catalogue.csv").write_text("\n".join(["target,child_units,child", *reports]))
    analysis_settings = {
        "track": "ball-cat",
        "categories": {"cat <last>": "*-cat"},
        "held_out": 0.1,
    }
    analysis_settings |= {"attested": str(directory / "catalogue.csv"), "built_in_catalogue": False}
    return simulate_cohorts(
        caregiver, {"strategy": "random", "size": 3}, "utterance", analysis=analysis_settings
    )


def test_differences_are_paired_by_child(study_results):
    scores = study_results.binding.pivot_table("binding", "child", "cohort")
    table = analysis.binding_differences(study_results, against="utterance")
    row = table.set_index("condition").loc["random"]
    expected = (scores["random"] - scores["utterance"]).mean()
    assert (row["children"], row["difference"]) == (8, pytest.approx(expected))


def test_pooled_children_count_once_each(study_results):
    pooled = analysis.pool_children(study_results)
    assert pooled.conditions[["condition", "learners"]].to_numpy().tolist() == [
        ["random", 9],
        ["utterance", 9],
    ]
    by_child = study_results.summary.groupby(["cohort", "child"])["token_f"].mean()
    assert pooled.summary["token_f"].tolist() == pytest.approx(by_child.tolist())
    comparison = analysis.between_conditions(pooled).iloc[0]
    differences = by_child["utterance"] - by_child["random"]
    assert comparison["effect_size"] == pytest.approx(differences.mean() / differences.std())
    child_scores = study_results.curves.query("condition == 'utterance (C)'")["token_f"]
    assert set(pooled.curves.query("condition == 'utterance' and child == 'C'")["token_f"]) <= set(
        child_scores
    )


def test_errors_by_child_compares_child_with_other_children(study_results):
    assert set(study_results.catalogue["target"]) == {"ball cat", "go hat", "dog fish"}
    rows = analysis.errors_by_child(study_results).query("not reference")
    assert set(zip(rows["child"], rows["target"], strict=True)) == {("A", "ball cat")}
    rates = study_results.attested.query(
        "cohort == 'random' and target == 'ball cat' and stage == 'all'"
    )
    rates = rates.groupby("child")["rate"].mean()
    assert rows[["rate", "others_rate"]].iloc[0].tolist() == pytest.approx(
        [rates["A"], rates.drop("A").mean()]
    )


def test_report_contains_every_child_section(study_results, tmp_path):
    html = re.sub("</?span[^>]*>", "", study_results.report(tmp_path, jobs=1).read_text("utf-8"))
    row = analysis.binding(study_results).iloc[0]
    for text in (
        "The 9 children are pooled",
        "some but not all: Quiet.",
        f"{abs(row['binding']):.3f} [",
        "errors in your catalogue",
        "learners make ball-cat",
        "Errors of the category cat &lt;last&gt;",
        "On held-out speech",
    ):
        assert text in html
    figure_names = {path.stem for path in (tmp_path / "figures").glob("*.png")}
    assert {
        "binding",
        "tracked-forms",
        "held-out",
        "own-attested",
    } <= figure_names
    assert "own-categories" in figure_names
    assert "attested" not in figure_names
