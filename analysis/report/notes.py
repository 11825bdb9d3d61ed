"""Notes on how to interpret a report's numbers and figures."""

from collections.abc import Iterable, Iterator

from firstwords.analysis.children.pooling import list_children, strip_child_from_conditions
from firstwords.analysis.figures.selection import pool_children_if_needed, select_conditions
from firstwords.analysis.figures.style import find_unrenderable_names
from firstwords.analysis.figures.sweep_outcomes import is_sampled_design
from firstwords.analysis.report.elements import format_full_list
from firstwords.analysis.results.tables import RunTables
from firstwords.analysis.statistics.labels import format_condition_list

MAX_DESCRIBED_COHORTS = 4


def build_font_warning(results: RunTables) -> str | None:
    """Return a warning that lists the names that no installed font covers, or None."""
    if not (names := find_unrenderable_names(results)):
        return None
    return (
        f"No font known to Matplotlib can render {format_full_list(names)}, so figures show boxes "
        "instead. Install a font for that script, such as Noto Sans, delete the fontlist file in "
        "Matplotlib's cache directory, and generate the report again."
    )


def generate_notes(results: RunTables) -> Iterator[str]:
    """Yield notes on intervals, single-learner and batch conditions, and omitted conditions."""
    conditions, displayed_results = results.conditions, pool_children_if_needed(results)
    is_pooled = displayed_results is not results
    if is_pooled:
        yield (
            f"The {len(list_children(results))} children are pooled, except where one is named. "
            "Each child contributes one value, the mean of its learners, and brackets and bands "
            "are 95% intervals over children unless stated otherwise. A curve continues while at "
            "least a third of the children have that much input, so its end is based on fewer "
            "children."
        )
        conditions = conditions.assign(condition=strip_child_from_conditions(conditions))
        conditions = conditions.drop_duplicates("condition")
    elif conditions["learners"].max() > 1:
        sources = dict.fromkeys(
            source for varies in conditions["varies"] for source in varies.split(", ") if source
        )
        yield (
            "Brackets and bands are 95% intervals, over learners unless stated otherwise. They "
            f"reflect variation in {format_full_list(sources)}, but not among children or corpora."
        )
    is_deterministic, names = conditions["varies"] == "", conditions["condition"]
    qualifier = " for each child" if is_pooled else ", with no interval"
    if is_deterministic.any():
        yield (
            f"Deterministic conditions were run once{qualifier}: "
            f"{format_condition_list(displayed_results, names[is_deterministic], 5)}."
        )
    if (is_unreplicated := ~is_deterministic & (conditions["learners"] == 1)).any():
        yield (
            f"These conditions are stochastic but have only one learner{qualifier}: "
            f"{format_condition_list(displayed_results, names[is_unreplicated], 5)}."
        )
    if conditions["batch"].any():
        batch_cohorts = conditions.loc[conditions["batch"], "cohort"].unique()
        yield (
            "Batch learners collect statistics over the whole corpus before segmenting it, so "
            "they have no developmental trajectory and are excluded from comparisons of stages: "
            f"{format_full_list(batch_cohorts)}."
        )
    if not results.is_experiment and not is_sampled_design(results):
        plotted_count = len(select_conditions(displayed_results))
        if plotted_count < len(conditions):
            yield (
                f"Figures that compare conditions show {plotted_count} of the "
                f"{len(conditions):,}. Each table links to a file with all of them."
            )


def should_describe_individually(results: RunTables, condition_names: Iterable[str]) -> bool:
    """Return whether each of `condition_names` gets a finding, rather than one summary for all.

    A few cohorts are described one by one. The cells of a sweep are always summarised.
    """
    table = results.conditions
    cohorts = table.loc[table["condition"].isin(set(condition_names)), "cohort"]
    return bool(cohorts.is_unique and len(cohorts) <= MAX_DESCRIBED_COHORTS)
