"""Which swept parameters matter: a run's learners, arranged by its design and decomposed."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from firstwords.agents.core.arrays import Floats
from firstwords.agents.core.errors import InputError
from firstwords.analysis.children.pooling import has_several_children, pool_children
from firstwords.analysis.results.arguments import parse_names, require_rows
from firstwords.analysis.results.tables import RunTables, check_results
from firstwords.analysis.statistics.error_counts import (
    UNDER_OVER_COLUMNS,
    convert_to_rates,
    resolve_count_mode,
)
from firstwords.analysis.statistics.morris import screen_parameters
from firstwords.analysis.statistics.variance_decomposition import (
    Estimates,
    decompose_grid,
    decompose_saltelli_sample,
)

MIN_DEVIATION = 1e-12  # a measure with a smaller `measure_sd` is constant
_COLUMNS = (
    *("cohort", "measure", "effect", "parameter", "second_parameter"),
    *("estimate", "low", "high", "measure_sd"),
)


def analyse_sensitivity(
    results: RunTables, measures: str | Sequence[str] | None = None, *, allow_empty: bool = False
) -> pd.DataFrame:
    """Return how much each swept parameter matters to each measure, in each cohort.

    Each row has an `effect`, its `estimate`, and a 95% interval from `low` to `high`. For a full
    grid or `design = "saltelli"`, an estimate is a share of the variance among all learners, whose
    square root is `measure_sd`:

    - `first_order`: due to `parameter` alone;
    - `total`: due to `parameter`, alone or in any interaction;
    - `interaction`: due to `parameter` and `second_parameter` together, beyond each alone;
    - `higher_order`: due to interactions of three or more parameters, in a grid;
    - `chance`: among learners with the same parameters. It needs two learners per condition.

    For `design = "morris"`, the effects are `mu_star`, `mu` and `sigma`, in the measure's units
    per whole range, and `mu_star_chance`, the `mu_star` that chance alone would give. `chance` is
    as above.

    Args:
        results: A finished run with a sweep. If children have their own households, each child is
            a replicate, so that `chance` is the variance among children.
        measures: Columns of `summary`. Errors are rates per 1,000 words. The default is token F,
            missed boundaries and false boundaries, or accuracy in an experiment.
        allow_empty: Return no rows instead of raising InputError if no cohort can be analysed.

    Example:
        analyse_sensitivity(results, "token_f").query("effect == 'total'")
    """
    check_results(results)
    results = pool_children(results) if has_several_children(results) else results
    labels = ["replicate", *results.manifest["swept"]]
    outcomes = [name for name in results.summary.select_dtypes("number") if name not in labels]
    if measures is None:
        measures = list_default_measures(results)
    measures = parse_names("measures", measures, outcomes, "measures of summary")
    if not has_sensitivity_design(results):
        raise InputError(_describe_unsuitable_design(results))
    learners = convert_to_rates(results.summary, measures)

    rows: list[tuple[Any, ...]] = []
    for cohort, conditions in results.conditions.groupby("cohort", sort=False):
        keys = [key for key in results.manifest["swept"] if conditions[key].nunique() > 1]
        is_random = bool(conditions["varies"].any())
        # In a sample it would be a remainder with the sampling errors of all other shares.
        has_higher_order = get_design(results) == "grid" and len(keys) > 2
        for measure in measures if keys else ():
            values = _build_replicate_matrix(learners, conditions, measure)
            if np.isnan(values).all():
                continue
            names, cells, estimates = _analyse_cohort(results, conditions, keys, values, is_random)
            for term, *numbers in zip(*estimates, strict=True):
                parameters = [names[index] for index in term.parameter_indices]
                is_reported = has_higher_order or term.effect != "higher_order"
                if is_reported and set(parameters) <= set(keys):
                    pair = [*parameters, None, None][:2]
                    rows.append((cohort, measure, term.effect, *pair, *numbers, cells.std()))
    reason = f"no cohort has both a swept key that varies and a value of {measures}."
    return require_rows(pd.DataFrame(rows, columns=_COLUMNS), allow_empty, reason)


def rank_parameters(effects: pd.DataFrame) -> list[str]:
    """Return the parameters in `effects`, a result of `analyse_sensitivity`, strongest first.

    The order is by the greatest total effect or `mu_star` on the first measure in any cohort.
    """
    rows = effects[effects["effect"].isin(["total", "mu_star"])]
    strengths = rows["estimate"].where(rows["measure"] == rows["measure"].iloc[0])
    strongest = strengths.groupby(rows["parameter"], sort=False).max()
    return list(strongest.sort_values(ascending=False, kind="stable").index)


def get_design(results: RunTables) -> str:
    """Return the `design` of the run's sweep."""
    return str(_get_sweep_option(results, "design") or "grid").lower()


def has_sensitivity_design(results: RunTables) -> bool:
    """Return whether the run has a sweep that `analyse_sensitivity` accepts."""
    if get_design(results) != "grid":
        return "sample" in results.manifest
    is_full_grid = len(_get_sweep_option(results, "in_turn") or ()) < 2
    return is_full_grid and bool(set(results.manifest["swept"]) - {"child"})


def list_default_measures(results: RunTables) -> list[str]:
    """Return the measures of `summary` that a sweep is judged by unless others are chosen."""
    if results.is_experiment:
        return ["accuracy"]
    return ["token_f", *UNDER_OVER_COLUMNS[resolve_count_mode(results)]]


def _get_sweep_option(results: RunTables, name: str) -> Any:
    return results.manifest["scenario"]["sweep"].get(name)


def _describe_unsuitable_design(results: RunTables) -> str:
    if (design := get_design(results)) != "grid":
        actual = f'design = "{design}", a space-filling sample'
    else:
        actual = "a grid with in_turn" if _get_sweep_option(results, "in_turn") else "no sweep"
    return (
        'sensitivity analysis requires a full grid, design = "saltelli" (for Sobol indices) or '
        f'design = "morris" in [sweep]; got {actual}.'
    )


def _build_replicate_matrix(
    learners: pd.DataFrame, conditions: pd.DataFrame, measure: str
) -> Floats:
    """Return `measure` with a row for each of `conditions` and a column per replicate.

    The replicates are those that every random condition has. A deterministic condition repeats its
    one learner. Raise InputError if only some of the values are undefined.
    """
    is_random = conditions["varies"].astype(bool).to_numpy()
    replicate_count = min(conditions["learners"][is_random], default=1)
    table = learners[learners["replicate"] < replicate_count].pivot(
        index="condition", columns="replicate", values=measure
    )
    values = np.array(table.reindex(conditions["condition"], columns=range(replicate_count)), float)
    values[~is_random] = values[~is_random, :1]
    if 0 < (missing_count := np.isnan(values).sum()) < values.size:
        raise InputError(
            f"a measure must be defined for every learner of a cohort; got '{measure}', which is "
            f"undefined in {missing_count / values.size:.0%} of the learners of "
            f"'{conditions['cohort'].iloc[0]}'."
        )
    return values


def _analyse_cohort(
    results: RunTables, conditions: pd.DataFrame, keys: list[str], values: Floats, is_random: bool
) -> tuple[list[str], Floats, Estimates]:
    """Return the parameters' names, `values` arranged by cell, and the estimates of one cohort."""
    if get_design(results) == "grid":
        cells = values[_build_grid_indices(conditions, keys)]
        return keys, cells, decompose_grid(cells, is_random)
    sample = results.manifest["sample"]
    row_by_cell = {
        cell_index: row_index
        for row_index, cell_indices in enumerate(map(json.loads, conditions["cells"]))
        for cell_index in cell_indices
    }
    cells = values[[row_by_cell[cell_index] for cell_index in range(len(row_by_cell))]]
    fractions = np.array(sample["fractions"], float)
    if get_design(results) == "saltelli":
        estimates = decompose_saltelli_sample(cells, fractions, is_random)
    else:
        estimates = screen_parameters(cells, fractions, is_random)
    return sample["keys"], cells, estimates


def _build_grid_indices(conditions: pd.DataFrame, keys: list[str]) -> np.ndarray:
    """Return the row of `conditions` for each cell of the grid over `keys`.

    A condition that a key does not apply to fills every level of that key.
    """
    codes = np.column_stack([conditions[key].factorize()[0] for key in keys])
    row_indices = np.full(codes.max(axis=0) + 1, -1)
    for row_index, row_codes in enumerate(codes.tolist()):
        row_indices[tuple(code if code >= 0 else slice(None) for code in row_codes)] = row_index
    if len(np.unique(row_indices)) != len(conditions) or row_indices.min() < 0:
        raise InputError(
            f"the conditions of '{conditions['cohort'].iloc[0]}' must form a full grid over "
            f"{keys}; got {len(conditions):,} conditions for {row_indices.size:,} cells."
        )
    return row_indices
