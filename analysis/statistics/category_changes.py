"""Each error category's rate, share and most frequent forms, in the early and late stages.

The categories here partition the errors. Unlike in the `category` column of the stored tables,
mis-segmentations form a category of their own.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from firstwords.analysis.categories import CUSTOM_CATEGORY_PREFIX
from firstwords.analysis.results.tables import RunTables
from firstwords.analysis.statistics.comparisons import commonest_forms
from firstwords.analysis.statistics.error_counts import (
    get_custom_categories,
    has_function_word_lists,
    resolve_count_mode,
)
from firstwords.analysis.statistics.intervals import (
    Difference,
    apply_holm_correction,
    compute_paired_difference,
)

SIGNIFICANCE_LEVEL = 0.05
PERIODS = ("early", "late", "overall")  # two stages, and the whole input

_CLASSIFIED_LABELS = {
    "function_collocation": "function collocations",
    "content_collocation": "content collocations",
    "function_word": "function-word over-segmentations",
    "other": "other over-segmentations",
    "mis": "mis-segmentations",
}
_UNCLASSIFIED_LABELS = {
    "under": "under-segmentations",
    "over": "over-segmentations",
    "mis": "mis-segmentations",
}

# By (category, period), each form with its mean count per learner, most frequent first.
type RankedForms = dict[tuple[str, str], list[tuple[str, float]]]


def build_category_labels(results: RunTables) -> dict[str, str]:
    """Return the plural display label of each category, in display order.

    The built-in categories are replaced by the error kinds if any corpus has no function-word list.
    """
    built_in = _CLASSIFIED_LABELS if has_function_word_lists(results) else _UNCLASSIFIED_LABELS
    custom = get_custom_categories(results)
    return built_in | {key: f"errors of the category {name}" for key, name in custom.items()}


def _assign_categories(results: RunTables, rows: pd.DataFrame) -> pd.Series:
    """Return the key in `build_category_labels` of each of `rows`, from its kind and category."""
    kinds, names = rows["kind"], rows["category"]
    built_in = names.where(kinds != "mis", kinds) if has_function_word_lists(results) else kinds
    is_custom = names.isin(get_custom_categories(results).values())
    return built_in.where(~is_custom, CUSTOM_CATEGORY_PREFIX + names)


def compute_category_changes(results: RunTables) -> pd.DataFrame:
    """Return one row per condition and category, with means over learners.

    Errors are wrong boundaries if the run stored them, and otherwise wrong words.

    Returns:
        The columns `condition` and `category`; for each of PERIODS, the rate per 1,000 true words
        (such as `early`), the share of all errors (`early_share`) and the rate of the baseline in
        the same environment (`early_baseline`); the fields of `Difference`, for the late rate
        minus the early rate; `p_holm`, adjusted over all rows; and `direction`, which is 1 or -1
        if the interval excludes 0 and `p_holm` < SIGNIFICANCE_LEVEL, and otherwise 0. Both stages
        are NaN for a batch learner, and if the input lacks either stage.
    """
    table, changes = _compute_means_and_changes(results)
    row_indices, values = changes.groupby("condition").indices, changes.to_numpy(float)
    differences = [
        Difference(np.nan) if np.isnan(column).all() else compute_paired_difference(column)
        for name in results.conditions["condition"]
        for column in values[row_indices[name]].T
    ]
    table = table.join(pd.DataFrame(differences, columns=list(Difference._fields)))
    table["p_holm"] = apply_holm_correction(table["p"])
    interval_signs = (table["low"] > 0).astype(int) - (table["high"] < 0).astype(int)
    table["direction"] = interval_signs.where(table["p_holm"] < SIGNIFICANCE_LEVEL, 0)
    return table


def compute_category_means(results: RunTables) -> pd.DataFrame:
    """Return the rates, shares and baseline rates of `compute_category_changes`, with no tests."""
    return _compute_means_and_changes(results)[0]


def _compute_means_and_changes(results: RunTables) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return `compute_category_means`, and each learner's late minus early rate by category."""
    means, changes = _compute_period_means(results)
    keys = ["setting", "category"]
    baseline_rates = _compute_period_means(results.baseline)[0][[*keys, *PERIODS]]
    table = means.merge(
        baseline_rates.drop_duplicates(keys), "left", keys, suffixes=("", "_baseline")
    )
    return table, changes


def count_category_errors(results: RunTables) -> pd.DataFrame:
    """Return each category's errors and `true_words`, indexed by condition, replicate and stage."""
    categories, keys = list(build_category_labels(results)), ["condition", "replicate", "stage"]
    is_by_words = resolve_count_mode(results) == "words"
    count_columns = ["count"] if is_by_words else ["missed_boundaries", "false_boundaries"]
    errors = results.read("errors", [*keys, "kind", "category", *count_columns])
    return (
        errors.assign(
            category=_assign_categories(results, errors), count=errors[count_columns].sum(axis=1)
        )
        .pivot_table("count", keys, "category", "sum")
        .reindex(columns=categories)
        .join(results.stages.set_index(keys)["true_words"])
    )


def _compute_period_means(results: RunTables) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the mean rates and shares by condition and category, and each learner's changes."""
    categories, counts = list(build_category_labels(results)), count_category_errors(results)
    totals = counts.groupby(["condition", "replicate"]).sum()
    stages = counts.index.get_level_values("stage")
    early, late = (counts[stages == stage].droplevel("stage") for stage in PERIODS[:2])
    conditions = results.conditions.set_index("condition")
    staged_learners = early.index.intersection(late.index)
    staged_learners = staged_learners[
        ~conditions["batch"].loc[staged_learners.get_level_values("condition")].to_numpy()
    ]
    early, late = (table.loc[staged_learners].reindex(totals.index) for table in (early, late))

    measures = {}
    for period, table in zip(PERIODS, (early, late, totals), strict=True):
        error_counts = table[categories]
        measures[period] = 1000 * error_counts.div(table["true_words"], axis=0)
        measures[f"{period}_share"] = error_counts.div(error_counts.sum(axis=1), axis=0)
    means = pd.DataFrame(
        {
            name: values.groupby("condition").mean().loc[conditions.index].to_numpy().ravel()
            for name, values in measures.items()
        },
        pd.MultiIndex.from_product([conditions.index, categories], names=["condition", "category"]),
    ).reset_index()
    means["setting"] = means["condition"].map(conditions["setting"])
    return means, measures["late"] - measures["early"]


def load_category_forms(results: RunTables) -> pd.DataFrame:
    """Return `commonest_forms` with the categories of `build_category_labels`; it may be empty."""
    if "error_forms" not in results.tables:
        return pd.DataFrame(columns=["condition", "stage", "form", "category", "count"])
    forms = commonest_forms(results, allow_empty=True)
    return forms.assign(category=_assign_categories(results, forms))


def select_frequent_forms(forms: pd.DataFrame, form_count: int) -> pd.DataFrame:
    """Return the `form_count` most frequent forms of each condition, category and period.

    `forms` is the result of `load_category_forms`. The column `stage` holds the period.
    """
    keys = ["condition", "category", "stage"]
    rows = pd.concat([forms, forms.assign(stage="overall")])
    totals = rows.groupby([*keys, "form"], sort=False)["count"].sum().reset_index()
    totals = totals.sort_values("count", ascending=False, kind="stable")
    return totals.groupby(keys, sort=False).head(form_count)


def rank_category_forms(forms: pd.DataFrame, conditions: Sequence[str]) -> RankedForms:
    """Rank the forms of each category in each of PERIODS, by their mean count over `conditions`.

    `forms` is the result of `load_category_forms`. The counts are lower bounds, because each
    learner stores only its most frequent forms.
    """
    rows = forms[forms["condition"].isin(conditions)]
    rows = pd.concat([rows, rows.assign(stage="overall")])
    totals = rows.groupby(["category", "stage", "form"], sort=False)["count"].sum()
    ranked: RankedForms = defaultdict(list)
    for (category, period, form), total in totals.sort_values(
        ascending=False, kind="stable"
    ).items():
        ranked[category, period].append((form, total / len(conditions)))
    return ranked
