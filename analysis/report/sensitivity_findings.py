"""What a report says of `analyse_sensitivity`: the ranking, the interactions and the method."""

import math
from collections.abc import Callable, Iterator

import pandas as pd

from firstwords.analysis.children.pooling import has_several_children
from firstwords.analysis.figures.style import format_column_label
from firstwords.analysis.report.elements import Table, format_estimate, format_number
from firstwords.analysis.report.table_data import build_learner_data
from firstwords.analysis.results.tables import RunTables
from firstwords.analysis.statistics.formatting import format_list
from firstwords.analysis.statistics.sensitivity import (
    MIN_DEVIATION,
    get_design,
    rank_parameters,
)

type KeyFormatter = Callable[[str], str]

MIN_NAMED_SHARE = 0.01  # a smaller share of variance is not named in a finding
_MAX_NAMED_TERMS = 5
_EFFECT_LABELS = {
    "first_order": "first-order",
    "higher_order": "higher-order interactions",
    "mu_star": "μ*",
    "mu": "μ",
    "sigma": "σ",
    "mu_star_chance": "μ* of chance",
}


def describe_ranking(
    results: RunTables, effects: pd.DataFrame, cohort_label: str, format_key: KeyFormatter
) -> str:
    """Return the finding on which parameters matter. `effects` has one cohort and one measure."""
    measure = format_column_label(effects["measure"].iloc[0])
    if (deviation := effects["measure_sd"].iloc[0]) < MIN_DEVIATION:
        return f"No swept parameter changes the {measure} of {cohort_label}."
    subject = f"the {measure} of {cohort_label} (standard deviation {format_number(deviation)})"
    ranked = effects.query("effect in ('total', 'mu_star')")
    ranked = ranked.sort_values("estimate", ascending=False, kind="stable")
    ranked = ranked.assign(label=ranked["parameter"].map(format_key))
    is_morris = ranked["effect"].iloc[0] == "mu_star"
    named, text = (
        _describe_screening(effects, ranked, subject)
        if is_morris
        else _describe_shares(ranked, subject)
    )
    sentences = [text] if len(named) else []
    if others := ranked["label"].drop(named.index).tolist():
        start = "The effect" if len(named) else f"On {subject}, the effect"
        end = (
            "was not distinguished from chance"
            if is_morris
            else f"is estimated at under {MIN_NAMED_SHARE:.0%}"
        )
        sentences.append(f"{start} of {format_list(others, _MAX_NAMED_TERMS, 'or')} {end}.")
    sentences += [*_describe_interactions(effects, format_key), _describe_chance(results, effects)]
    return " ".join(sentences)


def _describe_shares(ranked: pd.DataFrame, subject: str) -> tuple[pd.DataFrame, str]:
    """Return the rows of `ranked` with a total effect worth naming, and a sentence on them."""
    named = ranked[ranked["estimate"] >= MIN_NAMED_SHARE]
    clauses = [f"{row.label} ({_format_share(row)})" for row in named.itertuples()]
    text = f"The variance in {subject} is due to {format_list(clauses, _MAX_NAMED_TERMS)}."
    return named, text + " Each share includes its interactions." * (len(named) > 1)


def _describe_screening(
    effects: pd.DataFrame, ranked: pd.DataFrame, subject: str
) -> tuple[pd.DataFrame, str]:
    """Return the rows of `ranked` whose `mu_star` exceeds chance, and a sentence on them."""
    estimates = effects.dropna(subset="parameter").pivot(
        index="parameter", columns="effect", values="estimate"
    )
    named = ranked[ranked["low"] > ranked["parameter"].map(estimates["mu_star_chance"]).fillna(0)]
    clauses = [
        f"{format_estimate(row.estimate, row.low, row.high)} for {row.label} (mean signed change "
        f"{format_number(estimates.at[row.parameter, 'mu'], sign='+')})"
        for row in named.itertuples()
    ]
    return named, (
        f"Over a parameter's range, the mean absolute change in {subject} is "
        f"{format_list(clauses, _MAX_NAMED_TERMS)}."
    )


def find_interactions(effects: pd.DataFrame) -> pd.DataFrame:
    """Return the pairs in `effects` that are not negligible or doubtful, strongest first.

    Many pairs are tested, so an interval must exclude 0 even when it is widened by half.
    """
    rows = effects[(effects["effect"] == "interaction") & (effects["estimate"] >= MIN_NAMED_SHARE)]
    return rows[~(rows["low"] <= rows["estimate"] / 3)].sort_values(
        "estimate", ascending=False, kind="stable"
    )


def _describe_interactions(effects: pd.DataFrame, format_key: KeyFormatter) -> Iterator[str]:
    def format_pair(row: pd.Series) -> str:
        names = map(format_key, (row.parameter, row.second_parameter))
        return f"{' × '.join(names)} ({_format_share(row)})"

    pairs = effects[effects["effect"] == "interaction"]
    if len(named := find_interactions(effects)):
        clauses = map(format_pair, named.itertuples())
        noun = "interactions are" if len(named) > 1 else "interaction is"
        yield f"The clear {noun} {format_list(clauses, _MAX_NAMED_TERMS)}."
    elif pairs["estimate"].max() >= MIN_NAMED_SHARE:
        largest = format_pair(pairs.loc[pairs["estimate"].idxmax()])
        yield f"No interaction of two parameters is clearly above zero; the largest is {largest}."
    elif len(pairs):
        yield f"No interaction of two parameters reaches {MIN_NAMED_SHARE:.0%}."


def _describe_chance(results: RunTables, effects: pd.DataFrame) -> str:
    row = effects[effects["effect"] == "chance"].iloc[0]
    if math.isnan(row.estimate):
        return "With one learner per condition, these effects include chance."
    if has_several_children(results):
        return f"Differences among children account for {_format_share(row)}."
    if row.estimate == 0:
        return "Learners with equal parameters do not differ."
    return f"Chance among learners with equal parameters accounts for {_format_share(row)}."


def _format_share(row: pd.Series) -> str:
    """Format the `estimate` of `row` as a percentage, with its interval if it has one."""
    decimals = 0 if row.estimate >= 0.095 else 1 if row.estimate >= 0.00095 else 2
    text = format_estimate(100 * row.estimate, 100 * row.low, 100 * row.high, decimals)
    return "% ".join(text.split(" ", 1)) if " " in text else f"{text}%"


def build_effects_table(
    results: RunTables, effects: pd.DataFrame, format_key: KeyFormatter
) -> Table:
    """Build the table of `effects`, with a column per measure and only the clear interactions."""
    measures, ranking = effects["measure"].unique().tolist(), rank_parameters(effects)
    keys = ["cohort", "parameter", "second_parameter", "effect"]
    effects = effects.fillna({"parameter": "", "second_parameter": ""})
    clear_pairs = set(find_interactions(effects)[keys].itertuples(index=False, name=None))
    rows = []
    for cohort, cohort_rows in effects.groupby("cohort", sort=False):
        # Single parameters come first, in order of rank.
        ranks = cohort_rows["parameter"].map({key: rank for rank, key in enumerate(ranking)})
        order = ranks.where(cohort_rows["second_parameter"] == "").sort_values(kind="stable").index
        for term, group in cohort_rows.loc[order].groupby(keys, sort=False):
            _, *parameters, effect = term
            if effect == "interaction" and term not in clear_pairs:
                continue
            cells = {
                row.measure: format_estimate(row.estimate, row.low, row.high)
                for row in group.itertuples()
            }
            label = " × ".join(map(format_key, filter(None, parameters)))
            effect_label = _EFFECT_LABELS.get(effect, effect)
            rows.append([cohort, label, effect_label, *(cells.get(name, "") for name in measures)])
    caption = (
        "Elementary effects over each parameter's range (errors are per 1,000 words), and chance "
        "as a share of variance."
        if get_design(results) == "morris"
        else "Shares of the total variance, with 95% intervals."
    )
    caption += " Chance is the variance among children." * has_several_children(results)
    header = ["cohort", "parameter", "effect", *map(format_column_label, measures)]
    start = int(effects["cohort"].nunique() == 1)
    return Table(
        caption,
        header[start:],
        [row[start:] for row in rows],
        name="sensitivity",
        data=build_learner_data(results, "sensitivity", "summary", measures),
    )


def describe_method(results: RunTables) -> str:
    """Return the Methods sentences on the sensitivity analysis."""
    design, sample = get_design(results), results.manifest.get("sample", {})
    units = "children" if has_several_children(results) else "learners"
    if design == "morris":
        return (
            f"Parameters were screened by their elementary effects (Morris 1991) along "
            f"{sample['points']:,} trajectories on {sample['levels']} levels, drawn with SALib "
            "(Herman & Usher 2017). Their intervals are over trajectories. The control for each "
            f"effect was the same statistic for the difference between two halves of the {units}."
        )
    if design == "grid":
        text = "The variance of each measure was decomposed over the grid, with equal cell weights."
        omitted_units = units
    else:
        text = (
            f"Sobol indices were estimated from {sample['points']:,} base points of Saltelli's "
            "design (Saltelli 2002), drawn with SALib (Herman & Usher 2017)."
        )
        omitted_units = f"base points and, if a condition had three or more, over {units}"
    return (
        f"{text} Where a condition had several {units}, partial variances used only products of "
        f"the scores of different {units}, so that chance does not inflate them. Their intervals "
        f"are from a jackknife over {omitted_units}."
    )
