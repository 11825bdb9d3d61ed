"""The report section on the convergence of batch samplers."""

from functools import partial

import pandas as pd

from firstwords.analysis import figures
from firstwords.analysis.report.elements import (
    FigureSpec,
    Section,
    Table,
    format_number,
    format_range,
)
from firstwords.analysis.report.table_data import build_learner_data
from firstwords.analysis.results.tables import RunTables
from firstwords.analysis.statistics.labels import build_condition_labels

# Annealing ends before the last tenth of the iterations, which is compared in two halves.
_FINAL_SHARE = 0.1


def build_convergence_section(results: RunTables) -> Section | None:
    """Build the section on the samplers' log posterior, or return None if the run has none."""
    if "log_posterior" not in results.tables:
        return None
    columns = ["condition", "replicate", "chain", "iteration", "log_posterior"]
    chains = pd.concat(map(_summarize_chains, results.read_batches("log_posterior", columns)))
    labels = build_condition_labels(results)
    rows = [
        [
            labels[str(name)],
            f"{len(group):,}",
            format_range(group["iterations"], 0),
            format_range(group["final"], 0),
            format_number(group["change"].mean(), 0, "+"),
        ]
        for name, group in chains.groupby("condition", sort=False)
    ]
    explanation = (
        "A chain that has converged fluctuates around a constant log posterior, and independent "
        "chains on the same input reach the same level. If the last iterations still rise, or the "
        "chains end far apart, the samples are not yet from the posterior, and the scores can "
        "depend on the number of iterations. Under annealing, the level rises at each fall in "
        "temperature. Levels cannot be compared between models, or between inputs."
    )
    figure_caption = (
        "The log posterior (in nats, up to a constant) of each chain, with a colour for each "
        "learner. The first 5% of iterations can fall outside the vertical scale."
    )
    table_caption = (
        "The log posterior of the chains of all learners. The late change is its mean over the "
        "last 5% of iterations, minus its mean over the 5% before them."
    )
    header = ["condition", "chains", "iterations", "final log posterior", "late change"]
    figure = FigureSpec("convergence", figure_caption, partial(figures.convergence, results))
    data = build_learner_data(
        results, "convergence", "log_posterior", ["log_posterior"], ["chain", "iteration"]
    )
    table = Table(table_caption, header, rows, name="convergence", data=data)
    return Section("Convergence", [explanation, figure, table])


def _summarize_chains(rows: pd.DataFrame) -> pd.DataFrame:
    """Return each chain's number of iterations, final log posterior and late change."""
    keys, values = ["condition", "replicate", "chain"], rows["log_posterior"]
    iteration_counts = rows.groupby(keys)["iteration"].transform("max")
    remaining_shares = (iteration_counts - rows["iteration"]) / iteration_counts
    is_last_half = remaining_shares < _FINAL_SHARE / 2
    chains = rows.assign(
        later=values.where(is_last_half),
        earlier=values.where(~is_last_half & (remaining_shares < _FINAL_SHARE)),
    ).groupby(keys, sort=False)
    return pd.DataFrame(
        {
            "iterations": chains["iteration"].max(),
            "final": chains["log_posterior"].last(),
            "change": chains["later"].mean() - chains["earlier"].mean(),
        }
    ).reset_index()
