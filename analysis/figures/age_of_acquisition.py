"""The figure that compares learners' order of acquisition with vocabulary norms."""

from functools import partial

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.ticker import LogLocator, NullLocator

from firstwords.agents.core.errors import InputError
from firstwords.analysis.children.null_learners import find_null_conditions, include_null_learners
from firstwords.analysis.children.vocabulary import (
    describe_norms_measure,
    get_norms_max_ages,
    read_heard_words,
)
from firstwords.analysis.figures.data import iter_table_data
from firstwords.analysis.figures.decorator import define_figure
from firstwords.analysis.figures.labels import Labels
from firstwords.analysis.figures.layout import Layout
from firstwords.analysis.figures.selection import (
    NameSelection,
    describe_omitted_conditions,
    select_conditions,
)
from firstwords.analysis.figures.style import (
    GREY,
    SeriesStyle,
    assign_series_styles,
    scale_line_width,
    scale_marker_area,
)
from firstwords.analysis.figures.ticks import create_number_formatter
from firstwords.analysis.results.tables import RunTables

_EXTRAPOLATED_LABEL = "extrapolated: older than any child in the norms"
_NULL_STYLE = SeriesStyle("acquired by a null learner", GREY, "s")
_MAX_DEFAULT_PANELS = 20


@define_figure
def vocabulary(layout: Layout, results: RunTables, conditions: NameSelection = None) -> None:
    """Plot each word's age of acquisition in children against the learners' median time.

    The null learners of the selected conditions follow them, in grey.

    Args:
        results: A finished run that has vocabulary norms.
        conditions: Names of conditions or cohorts. The default is up to 16 conditions, and
            fewer if they and their null learners would need more than 20 panels.
    """
    if "vocabulary" not in results.tables:
        raise InputError(
            "vocabulary requires an unpooled run with [analysis] norms, of which the corpus has "
            f">= 1 word; got the run '{results.manifest['name']}'."
        )
    words = read_heard_words(include_null_learners(results))
    selected = _select_panels(results, conditions, set(words["condition"].unique()), layout.labels)
    words = words[words["condition"].isin(selected["condition"])].fillna({"acquired": float("inf")})
    medians = (
        words.groupby(["condition", "word"])[["acquired", "children_months"]].median().reset_index()
    )
    sources = [
        (source, selected.loc[selected["reference"] == is_null, "condition"])
        for source, is_null in ((results, False), (results.null_learners, True))
    ]
    keys = ["word", "frequency", "children_months"]
    layout.data_source = partial(
        iter_table_data, sources, "vocabulary", ["acquired"], keys, _select_heard_words
    )
    axes = layout.create_panels(len(selected), sharex=True, sharey=True)
    utterance_counts = [
        environment["timeline"]["stage_ends"][-1] for environment in results.manifest["settings"]
    ]
    is_unacquired = medians["acquired"] == float("inf")
    medians.loc[is_unacquired, "acquired"] = 2 * max(utterance_counts)
    is_null = medians["condition"].isin(selected.loc[selected["reference"], "condition"])
    series = [
        (assign_series_styles(["acquired"])["acquired"], medians[~is_unacquired & ~is_null]),
        (SeriesStyle("never acquired", GREY, "|"), medians[is_unacquired]),
    ]
    if is_null.any():
        series.insert(1, (_NULL_STYLE, medians[~is_unacquired & is_null]))
    handles: list[Artist] = [
        style._replace(linestyle="").create_legend_handle(True) for style, _ in series
    ]
    max_ages = get_norms_max_ages(results)
    axes[0].set_xscale("log")
    for ax, name, label in zip(axes, selected["condition"], selected["label"], strict=True):
        for style, rows in series:
            points = rows[rows["condition"] == name]
            ax.scatter(
                points["acquired"],
                points["children_months"],
                scale_marker_area(0.65),
                color=style.colour,
                marker=style.marker,
                alpha=0.55,
                lw=scale_line_width(0.6),
            )
        if max_ages and (max_age := medians["children_months"].max()) > max_ages[name]:
            band = ax.axhspan(
                max_ages[name],
                max_age + 1,
                color="#E8E8E8",
                zorder=0,
                lw=0,
                label=_EXTRAPOLATED_LABEL,
            )
            handles[len(series) :] = [band]  # one legend entry for all panels
        y_label = f"age when half of children {describe_norms_measure(results)} it (months)"
        ax.set(
            title=label,
            xlabel=layout.labels.get_text("acquired", "utterances to acquire"),
            ylabel=layout.labels.get_text("children_months", y_label),
        )
        ax.xaxis.set_major_formatter(create_number_formatter())
        ax.xaxis.set_major_locator(LogLocator(numticks=12))
        ax.xaxis.set_minor_locator(NullLocator())
    layout.add_legend(handles)
    shown_count = int((~selected["reference"]).sum())
    layout.add_notes(describe_omitted_conditions(conditions, shown_count, len(results.conditions)))


def _select_heard_words(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the `rows` whose word occurs. One that is never acquired has an infinite time."""
    return rows[rows["frequency"] > 0].fillna({"acquired": float("inf")})


def _select_panels(
    results: RunTables, conditions: NameSelection, normed_names: set[str], labels: Labels
) -> pd.DataFrame:
    """Return `condition`, `label` and `reference` for each panel, from among `normed_names`."""
    all_conditions = results.conditions["condition"]
    selected = select_conditions(results, conditions, labels)
    if conditions is None and not selected["condition"].isin(normed_names).any():
        selected = select_conditions(
            results, all_conditions[all_conditions.isin(normed_names)], labels
        )
    null_conditions = find_null_conditions(results)
    cohorts = dict(include_null_learners(results).conditions[["condition", "cohort"]].to_numpy())
    panels: dict[str, tuple[str, str, bool]] = {}
    for name, label in selected[["condition", "label"]].to_numpy():
        if name in normed_names:
            new_panels = {
                null: (null, labels.format_condition(null, cohorts[null]), True)
                for null in null_conditions[name]
            }
            new_panels[name] = name, label, False
            if conditions is None and len(panels | new_panels) > _MAX_DEFAULT_PANELS:
                break
            panels |= new_panels
    if not panels:
        raise InputError(
            f"conditions must name a condition that heard a word of the norms; got {conditions!r}."
        )
    table = pd.DataFrame(panels.values(), columns=["condition", "label", "reference"])
    return table.sort_values("reference", kind="stable")
