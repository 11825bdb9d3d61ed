"""The figure of the samplers' log posterior by iteration."""

from functools import partial

from firstwords.agents.core.errors import InputError
from firstwords.analysis.figures.data import iter_table_data
from firstwords.analysis.figures.decorator import define_figure
from firstwords.analysis.figures.layout import Layout
from firstwords.analysis.figures.selection import NameSelection, select_conditions
from firstwords.analysis.figures.style import assign_series_styles, scale_line_width
from firstwords.analysis.results.arguments import parse_names
from firstwords.analysis.results.tables import RunTables

_MAX_PANEL_COUNT = 12
_MAX_LEARNER_COUNT = 9  # in a panel
_SCALE_SHARE = 0.05  # of the first iterations, which do not set the vertical scale


@define_figure
def convergence(layout: Layout, results: RunTables, conditions: NameSelection = None) -> None:
    """Plot the log posterior of each chain by iteration, with a panel for each condition.

    Args:
        results: A finished run that has a batch sampler, such as `gibbs`.
        conditions: Names of conditions or cohorts. The default is the first 12 that are samplers.

    Example:
        convergence(results, conditions="gibbs")
    """
    if "log_posterior" not in results.tables:
        raise InputError(
            "convergence requires a run with a batch sampler, such as gibbs; got the run "
            f"'{results.manifest['name']}', which has none."
        )
    sampled = results.read("log_posterior", ["cohort", "condition"], replicate=0, iteration=1)
    if conditions is not None:
        valid_names = [*sampled["condition"].unique(), *sampled["cohort"].unique()]
        requested = parse_names("conditions", conditions, valid_names, "samplers of this run")
        sampled = sampled[sampled["condition"].isin(requested) | sampled["cohort"].isin(requested)]
    names = sampled["condition"].unique().tolist()
    shown_names = names[:_MAX_PANEL_COUNT] if conditions is None else names
    rows = results.read(
        "log_posterior", condition=shown_names, replicate=list(range(_MAX_LEARNER_COUNT))
    )
    selected = select_conditions(results, shown_names, layout.labels)
    labels = dict(selected[["condition", "label"]].to_numpy())
    layout.data_source = partial(
        iter_table_data,
        [(results, shown_names)],
        "log_posterior",
        ["log_posterior"],
        ["chain", "iteration"],
        lambda batch: batch[batch["replicate"] < _MAX_LEARNER_COUNT],
    )
    styles = assign_series_styles(map(str, range(_MAX_LEARNER_COUNT)))
    axes = layout.create_panels(len(shown_names), 2.1, 0.58)
    for ax, name in zip(axes, shown_names, strict=True):
        panel_rows = rows[rows["condition"] == name]
        for (replicate, _), chain in panel_rows.groupby(["replicate", "chain"]):
            style = styles[str(replicate)]
            ax.plot(
                *chain[["iteration", "log_posterior"]].to_numpy().T,
                color=style.colour,
                ls=style.linestyle,
                lw=scale_line_width(0.65),
                marker=style.marker * (len(chain) == 1),
            )
        is_late = panel_rows["iteration"] >= _SCALE_SHARE * panel_rows["iteration"].max()
        low, high = panel_rows.loc[is_late, "log_posterior"].agg(["min", "max"])
        if high > low:
            ax.set_ylim(low - (high - low) / 20, high + (high - low) / 20)
        x_label, y_label = map(layout.labels.format_column, ("iteration", "log_posterior"))
        ax.set(title=labels[name], xlabel=x_label, ylabel=y_label)
    sizes = results.conditions.set_index("condition").loc[shown_names, "learners"]
    layout.add_notes(
        f"The first {len(shown_names)} of {len(names)} conditions are shown."
        * (len(shown_names) < len(names)),
        f"The first {_MAX_LEARNER_COUNT} learners are shown."
        * bool(sizes.max() > _MAX_LEARNER_COUNT),
    )
