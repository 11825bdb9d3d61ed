"""Forced-choice results of an experiment, by contrast and by test item."""

import pandas as pd

from firstwords.analysis.results.tables import RunTables
from firstwords.analysis.statistics.intervals import summarise
from firstwords.analysis.statistics.published import classify_preference


def compute_choice_means(results: RunTables) -> pd.DataFrame:
    """Return the mean accuracy, choice rule and preference for each condition and contrast."""
    rows = results.contrasts
    keys = ["condition", "contrast"]
    preferences = rows.groupby(keys, sort=False).agg(
        choice=("choice", "first"), prefers=("accuracy", classify_preference)
    )
    return summarise(rows, ["accuracy"], ["contrast"]).join(preferences, on=keys)


def compute_item_means(results: RunTables) -> pd.DataFrame:
    """Return each test item's means over learners.

    Items that are generated separately for each learner are pooled by `kind`, as item "(all)".
    """
    items, conditions = results.items, results.conditions
    has_fixed_items = [
        bool(environment["laboratory"]["items"] or environment["laboratory"]["passages"])
        for environment in results.manifest["settings"]
    ]
    fixed_item_conditions = conditions.loc[
        [has_fixed_items[index] for index in conditions["setting"]], "condition"
    ]
    is_fixed = items["condition"].isin(fixed_item_conditions)
    items = items.assign(item=items["item"].where(is_fixed, "(all)"))
    measures = ["times_heard", "familiarity", "recognition", "chosen"]
    return items.groupby(["condition", "kind", "item"], sort=False)[measures].mean().reset_index()
