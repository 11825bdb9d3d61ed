"""The error types that figures distinguish: their styles, their counts, and their baselines."""

from collections.abc import Sequence
from typing import Literal

import pandas as pd

from firstwords.agents.core.errors import InputError
from firstwords.analysis.categories import CUSTOM_CATEGORY_PREFIX, ERROR_CATEGORIES, ERROR_KINDS
from firstwords.analysis.figures.data import melt_learner_rows
from firstwords.analysis.figures.labels import Labels
from firstwords.analysis.figures.layout import Layout
from firstwords.analysis.figures.selection import select_baselines
from firstwords.analysis.figures.style import SeriesStyle, assign_series_styles
from firstwords.analysis.results.tables import RunTables
from firstwords.analysis.statistics.error_counts import (
    ErrorCountMode,
    get_custom_categories,
    get_error_column,
    has_function_word_lists,
)

type ErrorGrouping = Literal["category", "kind", "own"]
type Source = tuple[RunTables, pd.DataFrame]  # with rows of its `conditions` and their `label`

# The Okabe-Ito palette: cool colours for under-segmentation, warm for over-segmentation.
_COLLOCATION_STYLES = {
    "function_collocation": SeriesStyle("under: function collocation", "#0072B2"),
    "content_collocation": SeriesStyle("under: content collocation", "#56B4E9"),
}
CATEGORY_STYLES = {
    "boundaries": _COLLOCATION_STYLES
    | {
        "function_word": SeriesStyle("over or mis: function word", "#D55E00"),
        "other": SeriesStyle("over or mis: other", "#E69F00"),
    },
    "words": _COLLOCATION_STYLES
    | {
        "function_word": SeriesStyle("over: function word", "#D55E00"),
        "other_piece": SeriesStyle("over: other", "#E69F00"),
        "mis": SeriesStyle("mis: other", "#009E73"),
    },
}
KIND_STYLES = {
    "under": SeriesStyle("under (chunks)", "#0072B2"),
    "over": SeriesStyle("over (splits)", "#D55E00"),
    "mis": SeriesStyle("mis (wrong edge)", "#009E73"),
}
_CUSTOM_COLOURS = ("#009E73", "#CC79A7", "#000000", "#882255", "#999933", "#999999", "#332288")
_MAX_PLOTTED_BASELINES = 4


def select_error_styles(
    results: RunTables, by: str, count: ErrorCountMode, labels: Labels
) -> dict[str, SeriesStyle]:
    """Return the error types to plot for the grouping `by`, each with its style.

    Raise InputError if `by` is invalid or the run does not support it.
    """
    defaults = _select_error_types(results, by, count)
    styles = assign_series_styles(defaults, [style.colour for style in defaults.values()])
    for name, default in defaults.items():
        label = labels.get_text(name.removeprefix(CUSTOM_CATEGORY_PREFIX), default.label)
        styles[name] = styles[name]._replace(label=labels.get_text(name, label))
    return styles


def _select_error_types(
    results: RunTables, by: str, count: ErrorCountMode
) -> dict[str, SeriesStyle]:
    """Return the error types for the grouping `by`, each with its default label and colour."""
    if by not in ("category", "kind", "own"):
        raise InputError(f"by must be 'category', 'kind' or 'own'; got '{by}'.")
    is_classified = has_function_word_lists(results)
    custom_styles = {
        column: SeriesStyle(name, _CUSTOM_COLOURS[index % len(_CUSTOM_COLOURS)])
        for index, (column, name) in enumerate(get_custom_categories(results).items())
    }
    if by == "own":
        if not custom_styles:
            raise InputError(
                "by='own' requires user-defined categories, but this run has none. "
                "Set [analysis] categories in the scenario."
            )
        return custom_styles
    if by == "kind" or not (is_classified or custom_styles):
        return KIND_STYLES
    if not custom_styles:
        return CATEGORY_STYLES[count]
    # User-defined categories match errors of any kind, so "other" cannot be split by kind.
    built_in_styles = CATEGORY_STYLES[count] if is_classified else {}
    built_in_styles = {
        name: style for name, style in built_in_styles.items() if name in ERROR_CATEGORIES[:-1]
    }
    remainder_style = SeriesStyle(
        "over or mis: other" if is_classified else "all other errors", "#E69F00"
    )
    return built_in_styles | {"rest": remainder_style} | custom_styles


def list_error_columns(results: RunTables, count: ErrorCountMode) -> list[str]:
    """Return the columns of `results` from which every error type is counted."""
    names = (*ERROR_KINDS, *ERROR_CATEGORIES, *get_custom_categories(results))
    return [get_error_column(name, count) for name in names]


def normalize_error_counts(
    table: pd.DataFrame, error_types: Sequence[str], measure: str, count: ErrorCountMode
) -> pd.DataFrame:
    """Return `table` with a column for each of `error_types`.

    The values are shares of all errors if `measure` is "share", or else rates per 1,000 true words.
    """
    counts, total = _count_errors(table, error_types, count)
    denominator = total if measure == "share" else table["true_words"] / 1000
    return table.assign(**{name: values / denominator for name, values in counts.items()})


def melt_error_counts(
    source: RunTables,
    table: pd.DataFrame,
    error_types: Sequence[str],
    measure: str,
    count: ErrorCountMode,
    keys: Sequence[str],
    is_reference: bool,
) -> pd.DataFrame:
    """Return `normalize_error_counts` of `table`, rows of `source`, in long format with `keys`."""
    counts, total = _count_errors(table, error_types, count)
    # The prefix marks a column as a count of errors, which "rest" and "other_piece" would not be.
    columns = {CUSTOM_CATEGORY_PREFIX + name: values for name, values in counts.items()}
    rows = table.assign(**columns, error_total=total)
    error_total = "error_total" if measure == "share" else None
    data = melt_learner_rows(source, rows, list(columns), keys, is_reference, error_total)
    names = [get_error_column(name, count) for name in error_types]
    return data.assign(measure=data["measure"].cat.rename_categories(names))


def _count_errors(
    table: pd.DataFrame, error_types: Sequence[str], count: ErrorCountMode
) -> tuple[dict[str, pd.Series], pd.Series]:
    """Return the counts of each of `error_types` in `table`, and those of all errors."""
    counts = {
        name: table[get_error_column(name, count)] for name in (*ERROR_KINDS, *ERROR_CATEGORIES)
    }
    # When wrong words are counted, every "mis" error has the category "other".
    counts["other_piece"] = counts["other"] - counts["mis"]
    counts |= {
        name: table[get_error_column(name, count)]
        for name in error_types
        if name.startswith(CUSTOM_CATEGORY_PREFIX)
    }
    total = sum(counts[kind] for kind in ERROR_KINDS)
    counts["rest"] = total - sum(counts[name] for name in error_types if name != "rest")
    return {name: counts[name] for name in error_types}, total


def add_baseline_source(layout: Layout, results: RunTables, selected: pd.DataFrame) -> list[Source]:
    """Return `selected`, then its baselines unless it already includes their strategies."""
    baselines = select_baselines(results, selected, layout.labels)
    if set(baselines["strategy"]) <= set(selected["strategy"]):
        return [(results, selected)]
    if len(baselines) > _MAX_PLOTTED_BASELINES:
        layout.add_notes(
            f"{_MAX_PLOTTED_BASELINES} of {len(baselines)} baselines are shown; to plot another, "
            "pass a condition that hears its speech."
        )
    return [(results, selected), (results.baseline, baselines.head(_MAX_PLOTTED_BASELINES))]


def format_error_label(measure: str, count: ErrorCountMode) -> str:
    """Return the axis label of `measure`, which is "rate" or "share"."""
    return (
        f"share of wrong {count}" if measure == "share" else f"wrong {count} per 1,000 true words"
    )
