"""The findings on attested errors: which ones the learners make, and whether that is child-like."""

from collections.abc import Iterator

import pandas as pd

from firstwords.analysis.children.attested_errors import (
    ALL_REPORTS,
    MIN_TARGETS,
    SOURCE_LABELLED_REPORTS,
)
from firstwords.analysis.children.families import MIN_FAMILIES
from firstwords.analysis.children.thresholds import MIN_OPPORTUNITIES
from firstwords.analysis.report.elements import format_estimate, format_number, format_range
from firstwords.analysis.report.null_comparison import describe_null_comparison
from firstwords.analysis.statistics.formatting import format_count, format_list, format_percent

_MAX_SCORED_CONDITIONS = 2
_EXAMPLE_COUNT = 2


def describe_errors_made(targets: pd.DataFrame, is_summary: bool = False) -> str:
    """Return the finding on which attested errors each condition makes, and when.

    `targets` has rows of `by_target`, with the further columns `label`, `cohort`, `rate_early` and
    `rate_late`. The `cohort` of a null learner is its display name. If `is_summary`, the conditions
    are described together.
    """
    ranked = targets[targets["status"] == "ranked"]
    cohort_rows = ranked[~ranked["reference"]]
    if cohort_rows.empty:
        return (
            "No error attested in children can be ranked in this run. That requires "
            f"{MIN_OPPORTUNITIES} opportunities to make it, and matched controls."
        )
    total = format_count(ranked["target"].nunique(), "error")
    sentences = [f"The input gives enough opportunities to assess {total} attested in children."]
    if is_summary:
        sentences.append(_summarize_conditions(cohort_rows))
    else:
        groups = cohort_rows.groupby("label", sort=False)
        sentences += [_describe_condition(*group) for group in groups]
    null_texts = [
        f"{cohort} makes {_format_made_counts(rows)} "
        f"(mean rate {format_percent(rows['rate'].mean())})"
        for cohort, rows in ranked[ranked["reference"]].groupby("cohort", sort=False)
    ]
    if null_texts:
        sentences.append(f"Of the null learners, {format_list(null_texts, len(null_texts))}.")
    return " ".join(sentences)


def _format_made_counts(ranked: pd.DataFrame) -> str:
    """Format the range, over conditions, of the number of targets that are ever made."""
    return format_range((ranked["rate"] > 0).groupby(ranked["condition"]).sum(), 0)


def _summarize_conditions(ranked: pd.DataFrame) -> str:
    rates = ranked.groupby("child_units")[["rate", "rate_early", "rate_late"]].mean().reset_index()
    return (
        f"Across {format_count(ranked['condition'].nunique(), 'condition')}, learners make "
        f"{_format_made_counts(ranked)} of them{_format_rates(rates)}."
    )


def _describe_condition(label: str, ranked: pd.DataFrame) -> str:
    made = ranked[ranked["rate"] > 0]
    if made.empty:
        return f"In {label}, learners make none of {len(ranked)}."
    never_count = len(ranked) - len(made)
    text = f"In {label}, learners make {len(made)} "
    text += f"and never make {never_count}" if never_count else f"of {len(ranked)}"
    return f"{text}{_format_rates(ranked)}."


def _format_rates(ranked: pd.DataFrame) -> str:
    """Format the clauses on the mean rate by stage and on the highest rates, if any is above 0."""
    text, stage_columns = "", ["rate_early", "rate_late"]
    if (made := ranked[ranked["rate"] > 0]).empty:
        return text
    if len(paired := ranked.dropna(subset=stage_columns)):
        early, late = map(format_percent, paired[stage_columns].mean())
        text += f"; the mean rate is {early} early and {late} late"
    examples = [
        f"“{row.child_units}” ({_format_stage_rates(row)})"
        for row in made.nlargest(_EXAMPLE_COUNT, "rate").itertuples()
    ]
    subject = "rate is" if len(examples) == 1 else "rates are"
    return f"{text}; the highest {subject} for {format_list(examples)}"


def _format_stage_rates(row: pd.Series) -> str:
    if pd.isna(row.rate_early) or pd.isna(row.rate_late):
        return f"{format_percent(row.rate)} overall"
    overall, early, late = map(format_percent, (row.rate, row.rate_early, row.rate_late))
    return f"{overall} overall, {early} early, {late} late"


def describe_child_likeness(likeness: pd.DataFrame, has_model_labels: bool) -> Iterator[str]:
    """Yield a finding for each error kind that has MIN_TARGETS ranked targets in some condition.

    `likeness` is the table of `compute_child_likeness_by_source`, with conditions as labels.
    `has_model_labels` says whether any report of the catalogue is model-labelled.
    """
    for kind, rows in likeness.groupby("kind", sort=False):
        overall = rows[(rows["reports"] == ALL_REPORTS) & (rows["targets"] >= MIN_TARGETS)]
        if overall["reference"].all():
            continue
        comparison = describe_null_comparison(
            overall,
            f"attested {kind}-segmentations, ranked among matched controls",
            f"{_format_family_count(overall)} of errors",
        )
        described = _select_described_conditions(overall)
        sentences = [
            comparison,
            f"Child-likeness, where 0.5 is chance, is {_format_scores(overall, described)}.",
        ]
        if omitted_count := int((~overall["reference"]).sum()) - len(described):
            sentences.append(
                f"The tables of child-likeness give {format_count(omitted_count, 'other')}."
            )
        source_labelled = rows[rows["reports"] == SOURCE_LABELLED_REPORTS]
        if not source_labelled["reference"].all():
            sentences += _describe_source_labelled(overall, source_labelled, described)
        elif has_model_labels:
            sentences.append("All of these errors are model-labelled.")
        yield " ".join(sentences)


def _select_described_conditions(likeness: pd.DataFrame) -> list[str]:
    """Return the conditions whose scores are quoted: the child-like ones, then the highest."""
    rows = likeness[~likeness["reference"]]
    rows = rows.sort_values(["beats_null", "child_likeness"], ascending=False, kind="stable")
    return list(rows["condition"][:_MAX_SCORED_CONDITIONS])


def _describe_source_labelled(
    overall: pd.DataFrame, source_labelled: pd.DataFrame, described: list[str]
) -> Iterator[str]:
    """Yield the scores without model-labelled reports, and whether each claim holds there."""
    if scores := _format_scores(source_labelled, described):
        yield f"On the source-labelled errors alone, it is {scores}."
    winners = overall.loc[overall["beats_null"], "condition"]
    is_confirmed = winners.isin(source_labelled.loc[source_labelled["beats_null"], "condition"])
    if is_confirmed.any():
        yield f"The claim also holds on those errors for {format_list(winners[is_confirmed], 3)}."
    if not is_confirmed.all():
        has_intervals = source_labelled["low"].notna().any()
        yield (
            f"For {format_list(winners[~is_confirmed], 3)}, the claim holds on all errors but not "
            f"on the source-labelled ones ({_format_family_count(source_labelled)}"
            f"{'' if has_intervals else ', too few for an interval'})."
        )


def _format_scores(likeness: pd.DataFrame, conditions: list[str]) -> str:
    """Format the child-likeness of those `conditions` that have one, and the null learners'."""
    rows = pd.DataFrame({"condition": conditions}).merge(likeness)
    text = format_list(
        f"{format_estimate(row.child_likeness, row.low, row.high, 2)} in {row.condition}, "
        f"with {row.never_made} of {row.targets} never made"
        for row in rows.itertuples()
    )
    null_scores = likeness.loc[likeness["reference"], "child_likeness"]
    if not text or null_scores.empty:
        return text
    return f"{text}. The highest null learner scores {format_number(null_scores.max(), 2)}"


def _format_family_count(likeness: pd.DataFrame) -> str:
    counts = likeness["families"]
    if (counts >= MIN_FAMILIES).any():  # the other conditions have no interval
        counts = counts[counts >= MIN_FAMILIES]
    return f"{format_range(counts, 0)} {'family' if counts.max() == 1 else 'families'}"
