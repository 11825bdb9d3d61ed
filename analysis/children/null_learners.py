"""The null learners beside a run's cohorts, and the test of whether a condition beats them.

A null learner follows a fixed rule and learns no words. A measure can favour such a rule by
accident, so a condition is child-like on a measure only as far as it beats all of them. It must
also beat chance, because the null learners can all fall below chance.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from firstwords.analysis.results.tables import RunTables
from firstwords.analysis.statistics.intervals import Difference

MARGIN_COLUMNS = ["closest_null", "margin", "margin_low", "margin_high", "beats_null"]
CHANCE = "chance"
_TOLERANCE = 1e-9  # a lower bound within this of 0 is rounding error


def include_null_learners(results: RunTables) -> RunTables:
    """Return a view of `results` whose tables end with the rows of its null learners.

    The view's `conditions` table has the further column `reference`, which marks those rows.
    """
    return results if isinstance(results, _CombinedResults) else _CombinedResults(results)


def find_null_conditions(results: RunTables) -> dict[str, list[str]]:
    """Return, for each condition of a cohort, the null learners that heard the same speech."""
    conditions = include_null_learners(results).conditions
    is_null, environments = conditions["reference"], results.manifest["settings"]
    names_by_environment = conditions[is_null].groupby("setting")["condition"].agg(list)
    return {
        name: names_by_environment.get(environments[index]["null_setting"], [])
        for name, index in conditions.loc[~is_null, ["condition", "setting"]].to_numpy()
    }


def _select_margin(differences: Mapping[str, Difference]) -> dict[str, Any]:
    """Return the MARGIN_COLUMNS of a condition, given its difference from each null learner.

    `beats_null` is true only if every lower bound is above 0. Requiring all of them needs no
    correction for multiple tests. `closest_null` has the smallest difference among those that are
    not beaten, or else among all, and the `margin` values are that difference and its interval.

    >>> margin = _select_margin({"a": Difference(3, 2, 4), "b": Difference(4, -1, 9)})
    >>> margin["closest_null"], margin["margin"], margin["beats_null"]
    ('b', 4, False)
    """
    if not differences:
        return dict(zip(MARGIN_COLUMNS, (None, math.nan, math.nan, math.nan, False), strict=True))

    name = min(
        differences,
        key=lambda key: (differences[key].low > _TOLERANCE, differences[key].difference),
    )
    difference, low, high, *_ = differences[name]
    return dict(zip(MARGIN_COLUMNS, (name, difference, low, high, low > _TOLERANCE), strict=True))


def compute_null_margins(
    null_conditions: Mapping[str, Sequence[str]],
    compute_difference: Callable[[str, str | None], Difference],
) -> pd.DataFrame:
    """Return `condition` and the MARGIN_COLUMNS for each key of `null_conditions`.

    `compute_difference(condition, null_condition)` returns the first's score minus the second's,
    or minus the chance level if `null_condition` is None. A condition with no null learners has
    missing margins.
    """
    rows = []
    for name, null_names in null_conditions.items():
        comparators = [*null_names, None] if null_names else []
        differences = {null or CHANCE: compute_difference(name, null) for null in comparators}
        rows.append({"condition": name} | _select_margin(differences))
    return pd.DataFrame(rows, columns=["condition", *MARGIN_COLUMNS])


class _CombinedResults(RunTables):
    def __init__(self, results: RunTables) -> None:
        self._results, self.folder, self.manifest = results, results.folder, results.manifest

    @property
    def tables(self) -> list[str]:
        return self._results.tables

    def read_batches(
        self, name: str, columns: list[str] | None = None, **equal: Any
    ) -> Iterator[pd.DataFrame]:
        for source, is_null in (self._results, False), (self._results.null_learners, True):
            if not is_null or name in source.tables:
                for rows in source.read_batches(name, columns, **equal):
                    yield rows.assign(reference=is_null) if name == "conditions" else rows
