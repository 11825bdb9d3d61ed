"""Display labels of conditions, cohorts and counts, for figures, tables and findings."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator

import pandas as pd
from pandas.api.types import is_bool

from firstwords.analysis.results.keys import abbreviate_key
from firstwords.analysis.results.tables import RunTables
from firstwords.analysis.statistics.formatting import MISSING_VALUE_TEXT, format_list
from firstwords.analysis.statistics.input_metadata import find_stress_differences

_MAX_NAMED_CELLS = 2  # of one cohort; any more are described together
_STRESS_LABELS = {"content": "content-word stress", "none": "no stress"}


def format_stress_label(stress_mode: str) -> str:
    """Return the display label of `stress_mode`, a value of the `stress` key."""
    return _STRESS_LABELS.get(stress_mode, f"{stress_mode} stress")


def _append_stress_label(name: str, stress_mode: str) -> str:
    return f"{name} ({format_stress_label(stress_mode)})".replace(") (", ", ")


def build_condition_labels(results: RunTables) -> dict[str, str]:
    """Return each condition's label: its name, plus its stress mode if cohorts differ in stress."""
    stress_modes = find_stress_differences(results)
    return {
        name: _append_stress_label(name, stress_modes[name]) if name in stress_modes else name
        for name in results.conditions["condition"]
    }


def build_cohort_labels(results: RunTables) -> dict[str, str]:
    """Return each cohort's label: its name, plus its stress mode if cohorts differ in stress.

    The stress mode is added only if all of the cohort's conditions share it.
    """
    stress_modes, table = find_stress_differences(results), results.conditions
    labels = {}
    for cohort, names in table.groupby("cohort", sort=False)["condition"]:
        mode, *other_modes = {stress_modes.get(name) for name in names}
        labels[cohort] = _append_stress_label(cohort, mode) if mode and not other_modes else cohort
    return labels


def list_distinct_baselines(results: RunTables, conditions: pd.DataFrame) -> pd.DataFrame:
    """Return the baseline conditions for the environments of `conditions`.

    Baselines that differ only in stress or pre-exposure are equivalent, so only the first is
    returned.
    """
    table = results.baseline.conditions
    table = table[table["setting"].isin(conditions["setting"])]
    keys = [
        key
        for key in results.manifest["swept"]
        if key.rpartition(".")[2] != "stress" and not key.startswith("pre_exposure.")
    ]
    seeds = [results.manifest["settings"][index]["seed"] for index in table["setting"]]
    return table.assign(seed=seeds).drop_duplicates(["cohort", "seed", *keys])


def format_null_label(results: RunTables, strategy_name: str) -> str:
    """Return the name of a null learner, with the prefix "null" if a cohort has that name."""
    return "null " * (strategy_name in set(results.conditions["cohort"])) + strategy_name


def mark_null_label(label: str) -> str:
    """Return a null learner's `label`, with the suffix "(null)" unless it has the prefix."""
    return label if label.startswith("null ") else f"{label} (null)"


def format_mean_count(count: float) -> str:
    """Format a mean of counts. Below 10 it has two significant digits, so that 0 means never."""
    if math.isnan(count):
        return MISSING_VALUE_TEXT
    return f"{count:,.0f}" if count >= 10 else "<0.01" if 0 < count < 0.01 else f"{count:.2g}"


def get_sampling_unit_label(results: RunTables) -> str:
    """Return the unit over which intervals are computed: "children" or "learners"."""
    return "children" if results.manifest.get("pooled") else "learners"


def apply_condition_labels(results: RunTables, table: pd.DataFrame) -> pd.DataFrame:
    """Return `table` with the names in its `condition` column replaced by labels."""
    return table.assign(condition=table["condition"].map(build_condition_labels(results)))


def group_conditions_by_text(
    results: RunTables, condition_texts: Iterable[tuple[str, str | None]], max_names: int = 8
) -> Iterator[tuple[str, str]]:
    """Yield (text, condition list) for each distinct non-empty text in `condition_texts`.

    `condition_texts` holds (condition, text) pairs. The formatted list has at most `max_names`
    entries, and its length does not depend on the number of cells.
    """
    names_by_text = defaultdict(list)
    for name, text in condition_texts:
        if text:
            names_by_text[text].append(name)
    for text, names in names_by_text.items():
        yield text, format_condition_list(results, names, max_names)


def format_condition_list(results: RunTables, names: Iterable[str], max_names: int = 8) -> str:
    """Format the conditions `names` as a list of at most `max_names` entries, cohort by cohort."""
    table, entries = results.conditions, []
    table = table.assign(is_named=table["condition"].isin(set(names)))
    for cohort, cells in table.groupby("cohort", sort=False):
        if (named_count := cells["is_named"].sum()) == len(cells):
            entries.append(cohort)
        elif named_count <= _MAX_NAMED_CELLS:
            entries += cells.loc[cells["is_named"], "condition"].tolist()
        elif level := _find_defining_level(cells, results.manifest["swept"]):
            entries.append(f"{cohort} ({level})")
        else:
            entries.append(f"{named_count:,} of the {len(cells):,} conditions of {cohort}")
    return format_list(entries, max_names)


def _find_defining_level(cells: pd.DataFrame, keys: list[str]) -> str | None:
    """Return "key=value" if it holds for exactly those `cells` whose `is_named` is true."""
    for key in keys:
        value = cells.loc[cells["is_named"], key].iloc[0]
        if cells[key].isin([value]).equals(cells["is_named"]) and not pd.isna(value):
            text = f"{value:g}" if isinstance(value, float) else str(value)
            return f"{abbreviate_key(key)}={text.lower() if is_bool(value) else text}"
    return None
