"""The figure that ranks the swept parameters by their effect."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from firstwords.agents.core.errors import InputError
from firstwords.analysis.children.pooling import has_several_children
from firstwords.analysis.figures.data import iter_table_data
from firstwords.analysis.figures.decorator import define_figure
from firstwords.analysis.figures.layout import Layout
from firstwords.analysis.figures.selection import NameSelection
from firstwords.analysis.figures.style import SeriesStyle, assign_series_styles, scale_line_width
from firstwords.analysis.results.arguments import parse_names
from firstwords.analysis.results.tables import RunTables
from firstwords.analysis.statistics.error_counts import is_error_column
from firstwords.analysis.statistics.sensitivity import (
    MIN_DEVIATION,
    analyse_sensitivity,
    get_design,
    rank_parameters,
)

_MAX_DEFAULT_COHORTS = 4
_SHARE_LABELS = {
    "first_order": "alone (first-order)",
    "total": "with interactions (total)",
    "chance": "among equal learners",
}
_MORRIS_LABELS = {"mu_star": "mean absolute effect (μ*)", "mu_star_chance": "μ* of chance alone"}
_COLOURS = ("#332288", "#88CCEE", "#DDDDDD")
_BAR_HEIGHT = 0.38


@define_figure
def sensitivity(
    layout: Layout,
    results: RunTables,
    measures: str | Sequence[str] | None = None,
    cohorts: NameSelection = None,
) -> None:
    """Plot each swept parameter's effect and its 95% interval, a panel per cohort and measure.

    Parameters are ranked by their greatest effect on the first measure. See `analyse_sensitivity`.

    Args:
        results: A finished run of a full grid, or with `design = "saltelli"` or `"morris"`.
        measures: Columns of `summary`. The default is token F, missed boundaries and false
            boundaries, or accuracy in an experiment. For several cohorts it is the first of those.
        cohorts: Names of cohorts. The default is the first four in which a parameter varies.

    Example:
        sensitivity(results, "token_f", width="column")
    """
    table = analyse_sensitivity(results, measures)
    names = table["cohort"].unique().tolist()
    if cohorts is not None:
        names = parse_names("cohorts", cohorts, names, "cohorts in which a parameter varies")
    elif len(names) > _MAX_DEFAULT_COHORTS:
        layout.add_notes(f"{_MAX_DEFAULT_COHORTS} of {len(names)} cohorts are shown.")
        names = names[:_MAX_DEFAULT_COHORTS]
    table = table[table["cohort"].isin(names)]
    if measures is None and len(names) > 1:
        table = table[table["measure"] == table["measure"].iloc[0]]
    if table["measure_sd"].max() < MIN_DEVIATION:
        raise InputError(
            f"a measure must vary among the learners of {names}; got "
            f"{table['measure'].unique().tolist()}, which no swept parameter changes."
        )
    conditions = results.conditions.query("cohort in @names")["condition"]
    layout.data_source = partial(
        iter_table_data, [(results, conditions)], "summary", table["measure"].unique().tolist()
    )

    is_morris, parameters = get_design(results) == "morris", rank_parameters(table)
    effect_labels = _MORRIS_LABELS if is_morris else _SHARE_LABELS
    if has_several_children(results) and not is_morris:
        effect_labels = effect_labels | {"chance": "among children"}
    row_labels = list(map(layout.labels.format_column, parameters))
    if len(set(row_labels)) < len(row_labels):  # keys that differ only in their prefix
        row_labels = [layout.labels.get_text(key) for key in parameters]
    defined = table[table["effect"].isin(effect_labels) & table["estimate"].notna()]
    row_labels += ["chance"] * bool((defined["effect"] == "chance").any())
    styles = dict(
        zip(
            effect_labels,
            assign_series_styles(effect_labels.values(), _COLOURS).values(),
            strict=True,
        )
    )
    panels = table.groupby(["cohort", "measure"], sort=False)
    axes = layout.create_row_panels(len(panels), row_labels, 0.26)
    for ax, ((cohort, measure), rows) in zip(axes, panels, strict=True):
        _plot_effects(ax, defined[defined.index.isin(rows.index)], parameters, styles)
        title = layout.labels.format_column(measure)
        ax.set_title(f"{layout.labels.get_text(cohort)}: {title}" if len(names) > 1 else title)
        if is_morris:
            unit = "per 1,000 words" if is_error_column(measure) else "in the score"
            ax.set(xlim=(0, None), xlabel=f"change over the range, {unit}")
        else:
            ax.set(xlim=(0, 1), xlabel="share of variance")
        if rows["measure_sd"].iloc[0] < MIN_DEVIATION:
            layout.add_notes(f"{ax.get_title()} does not vary.")
    layout.add_legend(
        Patch(label=style.label, **style.get_area_options())
        for effect, style in styles.items()
        if (defined["effect"] == effect).any()
    )


def _plot_effects(
    ax: Axes, rows: pd.DataFrame, parameters: list[str], styles: dict[str, SeriesStyle]
) -> None:
    """Plot a pair of bars in the row of each of `parameters`, and the bar of chance below them."""
    offsets = dict(zip(styles, (-_BAR_HEIGHT / 2, _BAR_HEIGHT / 2, 0), strict=False))
    for effect, bars in rows.groupby("effect"):
        indices = [
            parameters.index(key) if key in parameters else len(parameters)
            for key in bars["parameter"]
        ]
        y = np.array(indices) + offsets[effect]
        ax.barh(y, bars["estimate"], _BAR_HEIGHT, **styles[effect].get_area_options())
        # A white outline keeps the interval visible on a dark bar.
        for colour, width in ("white", 1.5), ("black", 0.7):
            ax.hlines(y, bars["low"], bars["high"], colour, lw=scale_line_width(width), zorder=3)
