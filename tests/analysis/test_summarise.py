"""`summarise` on tables with several rows per learner, and `Results.read`'s arguments."""

import numpy as np
import pandas as pd
import pytest

from firstwords import analysis, simulate, trace
from firstwords.agents.core.errors import InputError
from firstwords.analysis import summarise
from tests.analysis.test_binding import generate_recordings, write_chat_corpus
from tests.helpers import build_small_scenario

SCENARIO = build_small_scenario(
    {"strategy": "subtractive", "size": 3},
    {"strategy": "tp", "size": 3},
    caregiver={"corpus_size": 400},
    sweep={"memory_noise": [0, 5]},
    analysis={"track": ["that's-a", "a|way"], "held_out": 0.2, "window": 100},
)


@pytest.fixture(scope="module")
def results():
    return simulate(SCENARIO, jobs=1)


@pytest.mark.parametrize(
    ("table_name", "measure", "by", "missing_columns"),
    [
        ("errors", "count", ["stage", "kind"], ["category"]),
        ("errors", "count", [], ["stage", "kind", "category"]),
        ("stages", "token_f", [], ["stage"]),
        ("curves", "token_f", ["condition"], ["window"]),
        ("tracked", "made", ["heard"], ["form"]),
        ("held_out", "token_f", [], ["heard"]),
        ("attested", "made", ["stage", "kind"], ["target"]),
    ],
)
def test_refusal_names_columns_that_then_give_the_mean(
    results, table_name, measure, by, missing_columns
):
    table = results.read(table_name)
    with pytest.raises(InputError, match=f"Add {', '.join(map(repr, missing_columns))} to by"):
        summarise(table, measure, by)
    keys = list(dict.fromkeys(["condition", *by, *missing_columns]))
    actual = summarise(table, measure, by + missing_columns).set_index(keys)["mean"]
    expected = table.groupby(keys)[measure].mean()
    assert actual.to_dict() == pytest.approx(expected.to_dict())


def test_concatenated_runs_require_a_label(results):
    with pytest.raises(InputError, match="No label column distinguishes them"):
        summarise(pd.concat([results.summary] * 2), "token_f")
    labelled = pd.concat(results.summary.assign(run=name) for name in "ab")
    with pytest.raises(InputError, match="Add 'run' to by"):
        summarise(labelled, "token_f")
    assert summarise(labelled, "token_f", "run")["n"].tolist() == [3] * 6


def test_condition_and_repeated_names_in_by_are_redundant(results):
    expected = summarise(results.curves, ["token_f"], ["heard"])
    for by in ["condition", "heard"], ("heard", "heard"), "heard":
        pd.testing.assert_frame_equal(summarise(results.curves, "token_f", by), expected)


def test_missing_value_in_by_forms_a_group(results):
    means = summarise(results.stages, "token_f", ["memory_noise", "stage"])
    rows = means[means["condition"] == "tp"]
    assert rows["memory_noise"].isna().all()
    expected = results.stages.query("condition == 'tp'").groupby("stage")["token_f"].mean()
    assert dict(zip(rows["stage"], rows["mean"], strict=True)) == pytest.approx(expected.to_dict())


def test_traced_table_is_summarised_as_the_tracked_table(results):
    traced = trace(results, SCENARIO["analysis"]["track"])
    with pytest.raises(InputError, match="Add 'form', 'window' to by"):
        summarise(traced, "rate")
    actual, expected = (summarise(t, "rate", ["form", "window"]) for t in (traced, results.tracked))
    pd.testing.assert_frame_equal(actual, expected)


@pytest.mark.parametrize(
    ("measures", "by", "message"),
    [
        ("tokenf", (), "Did you mean 'token_f'"),
        ("cohort", (), "measures must name numeric columns"),
        ([], (), "measures must name one or more"),
        (None, (), "measures must name"),
        ("token_f", "stage", "by must name columns"),
        ("token_f", 3, "by must name columns"),
    ],
)
def test_summarise_rejects_invalid_names(results, measures, by, message):
    with pytest.raises(InputError, match=message):
        summarise(results.summary, measures, by)


def test_summarise_rejects_a_table_that_has_no_learners(results):
    with pytest.raises(InputError, match="table must be a DataFrame"):
        summarise(results, "token_f")
    with pytest.raises(InputError, match=r"missing \['replicate'\]"):
        summarise(results.conditions, "learners")


def test_one_name_stands_for_a_list_of_one(results):
    pd.testing.assert_frame_equal(
        analysis.commonest_forms(results, "tp"), analysis.commonest_forms(results, ["tp"])
    )
    assert results.read("summary", "token_f").columns.tolist() == ["token_f"]


@pytest.mark.parametrize(
    ("filters", "row_count"),
    [
        ({"replicate": np.arange(2)}, 6),
        ({"cohort": ("tp",)}, 3),
        ({"memory_noise": None}, 3),
        ({"memory_noise": [np.nan, 5]}, 6),
        ({"condition": []}, 0),
        ({"cohort": "tp", "memory_noise": 5}, 0),
    ],
)
def test_read_filters_by_any_collection(results, filters, row_count):
    assert len(results.read("summary", **filters)) == row_count


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"columns": ["tokenf"]}, "Did you mean 'token_f'"),
        ({"stages": "late"}, "Did you mean 'stage'"),
        ({"condition": ["tp", "tpp"]}, "condition must name conditions of this run; got 'tpp'"),
        ({"stage": ["late", "erly"]}, "Did you mean 'early'"),
        ({"stage": "all"}, "Its values are 'early', 'middle', 'late'"),
        ({"replicate": 1.5}, "replicate must be of type int"),
        ({"condition": 3}, "condition must be text"),
        ({"condition": [["tp"]]}, "condition must be a value or a list"),
    ],
)
def test_read_rejects_invalid_arguments(results, arguments, message):
    with pytest.raises(InputError, match=message):
        results.read("stages", **arguments)


def test_pooled_conditions_with_no_child_in_common_are_compared_unpaired(tmp_path):
    corpora = []
    for seed, children in enumerate([("Ann", "Bob"), ("Cat", "Dan")]):
        (directory := tmp_path / f"corpus{seed}").mkdir()
        recordings = {name: generate_recordings([seed, ord(name[0])], 2) for name in children}
        caregiver = write_chat_corpus(directory, **recordings)
        corpora.append(caregiver["corpus"])
    scenario = {"caregiver": caregiver, "cohort": [{"strategy": "tp"}]}
    pooled = analysis.pool_children(
        simulate(scenario | {"sweep": {"caregiver.corpus": corpora}}, jobs=1)
    )
    assert analysis.pool_children(pooled) is pooled
    (row,) = analysis.between_conditions(pooled).itertuples()
    first, second = summarise(pooled.summary, "token_f")["mean"]
    assert (row.paired, row.difference) == (False, pytest.approx(second - first))
