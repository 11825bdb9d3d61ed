"""Differences between conditions and between stages, crossovers, and frequent error forms."""

from collections.abc import Sequence
from math import nan

import pandas as pd

from firstwords.agents.core.errors import InputError
from firstwords.analysis.categories import ERROR_KINDS
from firstwords.analysis.results.arguments import check_name, parse_names, require_rows
from firstwords.analysis.results.tables import RunTables, check_results
from firstwords.analysis.statistics.error_counts import (
    UNDER_OVER_COLUMNS,
    ErrorCountMode,
    convert_to_rates,
    get_custom_categories,
    get_error_column,
    resolve_count_mode,
)
from firstwords.analysis.statistics.input_metadata import EnvironmentMetadata
from firstwords.analysis.statistics.intervals import (
    Difference,
    apply_holm_correction,
    compute_independent_difference,
    compute_one_sample_difference,
    compute_paired_difference,
)

_DIFFERENCE_COLUMNS = ["measure", *Difference._fields]
_BATCH_ONLY_REASON = (
    "requires incremental learners; got only batch learners, which do not change over the input."
)


def between_conditions(
    results: RunTables,
    measures: str | Sequence[str] | None = None,
    against: str | None = None,
    *,
    allow_empty: bool = False,
) -> pd.DataFrame:
    """Return the difference between each condition and a reference condition.

    Learners are paired by replicate if they share a random utterance order or other random
    numbers.

    Args:
        results: A finished run.
        measures: Numeric columns of `summary` to compare. The default is `token_f`, or `accuracy`
            in an experiment.
        against: The condition to subtract from the others. The default is the first.
        allow_empty: Return an empty table instead of raising if there is one condition.
    """
    check_results(results)
    if measures is None:
        measures = "accuracy" if results.is_experiment else "token_f"
    numeric_columns = results.summary.select_dtypes("number").columns.drop("replicate")
    measures = parse_names(
        "measures", measures, numeric_columns, "numeric columns of this run's summary"
    )
    conditions = results.conditions.set_index("condition")
    against = conditions.index[0] if against is None else against
    check_name("against", against, conditions.index, "a condition of this run")
    learners = {
        name: rows.set_index("replicate") for name, rows in results.summary.groupby("condition")
    }
    rows = []
    for name in conditions.index.drop(against):
        condition, reference = conditions.loc[name], conditions.loc[against]
        is_paired = _has_common_random_numbers(results, condition, reference)
        # Pooled conditions on different corpora may have no child in common.
        is_paired &= bool(learners[name].index.isin(learners[against].index).any())
        for measure in measures:
            values, reference_values = learners[name][measure], learners[against][measure]
            if not reference.varies:  # a deterministic condition has a single, exact value
                difference = compute_one_sample_difference(
                    values, reference_values.iloc[0], measure
                )
            elif not condition.varies:
                difference = compute_one_sample_difference(
                    reference_values, values.iloc[0], measure
                ).negate()
            elif is_paired:
                difference = compute_paired_difference(values - reference_values, measure)
            else:
                difference = compute_independent_difference(values, reference_values, measure)
            rows.append((name, against, is_paired, measure, *difference))
    columns = ["condition", "against", "paired", *_DIFFERENCE_COLUMNS]
    reason = f"between_conditions requires a run with >= 2 conditions; got only '{against}'."
    return require_rows(_add_holm_column(pd.DataFrame(rows, columns=columns)), allow_empty, reason)


def _has_common_random_numbers(results: RunTables, first: pd.Series, second: pd.Series) -> bool:
    """Return whether two conditions' learners with the same replicate share a random stream.

    The stream may be a cohort's, or the one that orders utterances or generates stimuli. `first`
    and `second` are rows of `conditions`.
    """
    if results.manifest.get("pooled"):  # each replicate is a child
        return True
    first_environment, second_environment = (
        results.manifest["settings"][row.setting] for row in (first, second)
    )
    if not (first.varies and second.varies) or any(
        first_environment[key] != second_environment[key] for key in ("seed", "child")
    ):
        return False
    return bool(
        first.cohort == second.cohort
        or (first_environment["laboratory"] and second_environment["laboratory"])
        or _get_random_orders(first_environment) & _get_random_orders(second_environment)
    )


def _get_random_orders(environment: EnvironmentMetadata) -> set[str]:
    return {caregiver["order"] for caregiver in environment["caregivers"]} - {"transcript"}


def between_stages(
    results: RunTables, count: ErrorCountMode | None = None, *, allow_empty: bool = False
) -> pd.DataFrame:
    """Return the late-minus-early difference in token F and in errors per 1,000 true words.

    Differences are paired within each learner. Batch learners do not develop, and are excluded.

    Args:
        results: A finished run.
        count: Whether to count wrong "boundaries" (the default, if the run has them) or wrong
            "words".
        allow_empty: Return an empty table instead of raising if no learner has both stages.

    Example:
        between_stages(results).query("measure == 'false_boundaries'")
    """
    _check_corpus_run(results, "between_stages")
    count = resolve_count_mode(results, count)
    error_types = (*ERROR_KINDS, *get_custom_categories(results))
    error_columns = dict.fromkeys(
        [*UNDER_OVER_COLUMNS[count], *(get_error_column(name, count) for name in error_types)]
    )
    stages = convert_to_rates(results.stages[~results.stages["batch"]], error_columns)
    measures, rows = ["token_f", *error_columns], []
    early, late = (
        stages[stages["stage"] == stage].set_index(["condition", "replicate"])[measures]
        for stage in ("early", "late")
    )
    early, late = early.align(late, join="inner")
    changes, row_indices = (late - early).to_numpy(float), early.groupby("condition").indices
    early_means, late_means = (
        table.groupby("condition", sort=False).mean() for table in (early, late)
    )
    for name, *means in zip(
        early_means.index, early_means.to_numpy(), late_means.to_numpy(), strict=True
    ):
        for measure, values, *stage_means in zip(
            measures, changes[row_indices[name]].T, *means, strict=True
        ):
            difference = compute_paired_difference(values, measure)
            rows.append((name, *stage_means, measure, *difference))
    columns = ["condition", "early", "late", *_DIFFERENCE_COLUMNS]
    reason = (
        "between_stages requires an early and a late stage; got the stages "
        f"{stages['stage'].unique().tolist()}. Set analysis.early and analysis.late."
        if len(stages)
        else f"between_stages {_BATCH_ONLY_REASON}"
    )
    return require_rows(_add_holm_column(pd.DataFrame(rows, columns=columns)), allow_empty, reason)


def _check_corpus_run(results: RunTables, function_name: str) -> None:
    """Raise InputError unless `results` is a run on a corpus, as `function_name` requires."""
    check_results(results)
    if results.is_experiment:
        raise InputError(
            f"{function_name} requires a run that counts segmentation errors over time; got the "
            f"experiment '{results.manifest['name']}'. To compare its accuracy between "
            "conditions, use between_conditions."
        )


def _add_holm_column(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(p_holm=apply_holm_correction(table["p"].astype(float)))


def crossovers(
    results: RunTables, count: ErrorCountMode | None = None, *, allow_empty: bool = False
) -> pd.DataFrame:
    """Summarise when learners change from mostly under- to mostly over-segmentation.

    Args:
        results: A finished run that is not an experiment.
        count: Whether to count wrong "boundaries" (the default, if the run has them) or wrong
            "words".
        allow_empty: Return an empty table instead of raising if all learners are batch.

    Returns:
        One row per non-batch condition, with the `share` of learners that cross over and the
        `median`, `earliest` and `latest` utterance at which they do. `median_months`, the age in
        the transcripts at that utterance, is available only for the default `count`.

    Example:
        crossovers(results, count="words")[["condition", "median"]]
    """
    _check_corpus_run(results, "crossovers")
    learners = results.summary[~results.summary["batch"]]
    require_rows(learners, allow_empty, f"crossovers {_BATCH_ONLY_REASON}")
    if resolve_count_mode(results, count) != resolve_count_mode(results):
        learners = learners.assign(crossover=learners["crossover_by_words"], crossover_months=nan)
    by_condition = learners.groupby("condition", sort=False)
    return by_condition.agg(
        share=("crossover", lambda points: points.notna().mean()),
        median=("crossover", "median"),
        earliest=("crossover", "min"),
        latest=("crossover", "max"),
        median_months=("crossover_months", "median"),
    ).reset_index()


def commonest_forms(
    results: RunTables, conditions: str | Sequence[str] | None = None, *, allow_empty: bool = False
) -> pd.DataFrame:
    """Return error forms by condition and stage, most frequent first.

    Each form has its mean count per learner and an example. Only each learner's most frequent
    forms are stored, so the mean of a rare form is a lower bound.

    Args:
        results: A finished run.
        conditions: Names of the conditions to include. The default is all.
        allow_empty: Return an empty table instead of raising if they made no errors.
    """
    _check_corpus_run(results, "commonest_forms")
    keys = ["condition", "stage", "form", "kind", "category"]
    names = results.conditions["condition"].tolist()
    if conditions is not None:
        names = parse_names("conditions", conditions, names, "conditions of this run")
    # A large run has millions of these rows, so they are aggregated one batch at a time.
    aggregations = {"count": "sum", "example": "first"}
    batches = results.read_batches("error_forms", [*keys, *aggregations], condition=names)
    forms = pd.concat(batch.groupby(keys, sort=False).agg(aggregations) for batch in batches)
    forms = forms.groupby(keys, sort=False).agg(aggregations).reset_index()
    require_rows(forms, allow_empty, f"the learners of conditions={names} made no errors.")
    forms["count"] /= forms["condition"].map(results.conditions.set_index("condition")["learners"])
    forms["group"] = forms.groupby(["condition", "stage"], sort=False).ngroup()
    forms = forms.sort_values(["group", "count"], ascending=[True, False], kind="stable")
    return forms.drop(columns="group").reset_index(drop=True)
