"""The measures and score rows that a scorecard's table and figure share."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import pandas as pd

TOKEN_F, BINDING, WORD_LEARNING = "token F", "binding", "word learning"
CHILD_LIKENESS, SOURCE_LABELLED_LIKENESS = "child-likeness", "source-labelled child-likeness"
RMSE, SHARE_REPRODUCED = "RMSE", "share reproduced"
LIKENESS_MEASURES = (CHILD_LIKENESS, SOURCE_LABELLED_LIKENESS)
MEASURES = (TOKEN_F, BINDING, WORD_LEARNING, *LIKENESS_MEASURES, RMSE, SHARE_REPRODUCED)
EXPERIMENT_MEASURES = ((RMSE, "Frank et al."), (RMSE, "all adults"), (SHARE_REPRODUCED, "infants"))

OVERALL_STAGE = "all"
STAGES = (OVERALL_STAGE, "early", "late")
EXPERIMENT_DEFINED_STRESS = "the experiment's"  # the `stress` value of an experiment's score


class Score(NamedTuple):
    """A row of a scorecard's `scores` table. The field names are its column names."""

    strategy: str
    measure: str
    data: str
    stage: str = OVERALL_STAGE
    value: float = math.nan
    low: float = math.nan
    high: float = math.nan
    n: int = 0
    over: str = ""
    stress: str = ""
    fitted: bool = False
    note: str = ""
    reference: bool = False
    beats_null: bool = False
    closest_null: str = ""
    margin: float = math.nan
    margin_low: float = math.nan
    margin_high: float = math.nan
    never_made: float = math.nan
    chance_low: float = math.nan
    chance_high: float = math.nan
    fitted_to_superseded: bool = False


def build_score_table(scores: Iterable[Score], strategies: Sequence[str]) -> pd.DataFrame:
    """Return `scores` as a table, stably sorted in the order of `strategies`, then of MEASURES."""
    rows = sorted(
        scores, key=lambda score: (strategies.index(score.strategy), MEASURES.index(score.measure))
    )
    return pd.DataFrame(rows, columns=Score._fields)


def format_strategy_labels(scores: pd.DataFrame) -> dict[str, str]:
    """Return each strategy's row label, which marks a null learner."""
    null_names = set(scores.loc[scores["reference"], "strategy"])
    return {name: name + " (null)" * (name in null_names) for name in scores["strategy"].unique()}


def get_stress_by_strategy(scores: pd.DataFrame) -> dict[str, str]:
    """Return the stress mode of the corpora on which each strategy in `scores` was run.

    If the mode differs between corpora, each mode other than "none" is listed with its corpora.
    """
    corpus_scores = scores[~scores["stress"].isin(["", EXPERIMENT_DEFINED_STRESS])]
    labels = dict.fromkeys(scores["strategy"], "")
    for strategy, rows in corpus_scores.groupby("strategy", sort=False):
        corpora_by_mode = rows.groupby("stress", sort=False)["data"].unique()
        descriptions = (
            f"{mode} in {', '.join(corpora)}"
            for mode, corpora in corpora_by_mode.items()
            if mode != "none"
        )
        labels[strategy] = (
            corpora_by_mode.index[0] if len(corpora_by_mode) == 1 else "; ".join(descriptions)
        )
    return labels
