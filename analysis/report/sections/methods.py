"""The Methods section of a report, with enough detail to reproduce the run."""

from collections.abc import Iterable, Iterator

import pandas as pd

from firstwords.analysis.figures.selection import pool_children_if_needed
from firstwords.analysis.figures.sweep_outcomes import is_sampled_design
from firstwords.analysis.report.elements import (
    MAX_EFFECT_SIZE,
    Element,
    Heading,
    Section,
    format_alternative_counts,
    format_full_list,
)
from firstwords.analysis.report.learner_design import describe_learner_design
from firstwords.analysis.report.null_comparison import NULL_LEARNERS_TEXT
from firstwords.analysis.report.parameter_table import (
    build_parameter_table,
    format_parameter_values,
)
from firstwords.analysis.report.plugin_summaries import describe_strategy_stages
from firstwords.analysis.report.references import collect_references
from firstwords.analysis.report.sections.binding import describe_binding_method
from firstwords.analysis.report.sections.children import describe_catalogue_method
from firstwords.analysis.report.sections.liaison import describe_liaison_method
from firstwords.analysis.report.sections.speech import describe_speech
from firstwords.analysis.report.sections.stimuli import build_stimulus_tables, describe_experiment
from firstwords.analysis.report.sections.sweeps import describe_sensitivity_method
from firstwords.analysis.report.sections.vocabulary import describe_vocabulary_method
from firstwords.analysis.results.tables import RunTables
from firstwords.analysis.statistics.error_counts import resolve_count_mode
from firstwords.analysis.statistics.fixed_rules import list_fixed_rule_conditions
from firstwords.analysis.statistics.formatting import format_count, format_list
from firstwords.analysis.statistics.input_metadata import EnvironmentMetadata
from firstwords.analysis.statistics.intervals import MIN_BOOTSTRAP_SAMPLE_SIZE, RESAMPLE_COUNT
from firstwords.analysis.statistics.labels import format_condition_list, get_sampling_unit_label
from firstwords.analysis.statistics.sensitivity import get_design

_MAX_LISTED_STAGES = 4
_EFFECT_SIZE_TEXT = (
    f"Effect sizes beyond ±{MAX_EFFECT_SIZE} are given only as a bound, because they mainly "
    "reflect how little simulated learners vary."
)
_ADJUSTMENT_TEXT = (
    "The p values were adjusted within each table (Holm 1979), and the intervals were not."
)
_DESIGN_PHRASES = {
    "latin_hypercube": "a Latin hypercube",
    "sobol": "a Sobol sequence",
    "saltelli": "Saltelli's design for Sobol indices",
    "morris": "Morris's one-at-a-time trajectories",
}
_ERROR_COUNT_DESCRIPTIONS = {
    "boundaries": "Errors were counted as missed and false boundaries, each classified by the "
    "wrong word that it produced, using categories adapted from Lignos (2011).",
    "words": "Errors were counted as wrong words in the output, using categories adapted from "
    "Lignos (2011).",
}


def build_methods_section(results: RunTables) -> Section:
    """Build the section on the design, input, learners, measures and statistics, in prose."""
    paragraphs_by_title: dict[str, list[Element]] = {
        "Design": [_join_sentences(_describe_design(results))],
        "Input": [_join_sentences(describe_speech(results))],
        "Learners": [
            _join_sentences(_describe_strategies(results)),
            _join_sentences(describe_learner_design(results)),
            build_parameter_table(results),
        ],
    }
    if results.is_experiment:
        paragraphs_by_title["Stimuli and test"] = [
            _join_sentences(describe_experiment(results)),
            *build_stimulus_tables(results),
        ]
    else:
        paragraphs_by_title["Measures"] = [
            _join_sentences(_describe_scoring(results)),
            _join_sentences(_describe_child_measures(results)),
        ]
    statistics = _describe_statistics(pool_children_if_needed(results))
    paragraphs_by_title["Statistical analysis"] = [_join_sentences(statistics)]
    text = " ".join(
        item for items in paragraphs_by_title.values() for item in items if isinstance(item, str)
    )
    # A condition whose strategy changes has one reference per line.
    references = "\n".join(results.conditions["reference"].unique()).splitlines()
    paragraphs_by_title["References"] = [*collect_references(text, references)]
    elements: list[Element] = []
    for title, paragraphs in paragraphs_by_title.items():
        if any(paragraphs):
            elements += [Heading(title), *filter(None, paragraphs)]
    return Section("Methods", elements)


def _join_sentences(sentences: Iterable[str]) -> str:
    return " ".join(dict.fromkeys(sentences))


def _describe_design(results: RunTables) -> Iterator[str]:
    """Yield sentences on the software, the cohorts, the sweep and the sample sizes."""
    versions, conditions = results.manifest["versions"], results.conditions
    seeds = list(dict.fromkeys(environment["seed"] for environment in results.manifest["settings"]))
    yield (
        f"Simulations were run in firstwords {versions['firstwords']}, which is built on Mesa "
        f"{versions['mesa']}, with the random seed{'s' * (len(seeds) > 1)} "
        f"{format_parameter_values(seeds)}."
    )
    groups = list(conditions.groupby("cohort", sort=False))
    sizes = {name: format_alternative_counts(rows["learners"]) for name, rows in groups}
    has_equal_sizes = len(set(sizes.values())) == 1
    cohorts = format_full_list(
        _format_cohort(name, rows, "" if has_equal_sizes else sizes[name]) for name, rows in groups
    )
    size = sizes[groups[0][0]]
    size_text = f", with {size} learner{'s' * (size != '1')} per condition" * has_equal_sizes
    yield f"We simulated {format_count(len(groups), 'cohort')}{size_text}: {cohorts}."
    if keys := results.manifest["swept"]:
        factors = format_full_list(
            f"{key} ({_describe_swept_values(results, key)})" for key in keys
        )
        condition_count = format_count(len(conditions), "condition")
        if is_sampled_design(results):
            design = get_design(results)
            yield (
                f"We sampled {factors} by {_DESIGN_PHRASES.get(design, f'the {design} design')}, "
                f"which gave {condition_count}."
            )
        else:
            yield f"We varied {factors}, which gave {condition_count}."
    if (conditions["varies"] == "").any():
        yield "A condition with no source of randomness was simulated with a single learner."


def _describe_swept_values(results: RunTables, key: str) -> str:
    """Return the range and scale from which `key` was sampled, or else the values that it took."""
    axis = results.manifest["scenario"]["sweep"].get(key)
    if not (is_sampled_design(results) and isinstance(axis, dict)):
        return format_parameter_values(results.conditions[key].dropna().tolist())
    axis = {name.lower(): value for name, value in axis.items()}
    low, high = (format_parameter_values([axis[name]]) for name in ("from", "to"))
    is_log = str(axis.get("scale")).strip().lower() == "log"
    return f"from {low} to {high}, on a {'logarithmic' if is_log else 'linear'} scale"


def _format_cohort(name: str, conditions: pd.DataFrame, size: str) -> str:
    """Format a cohort's `name`, with any `size` and any strategies that the name does not give."""
    strategies = format_list(conditions["strategy"].unique(), 8, "or")
    details = [strategies] * (name != strategies) + [f"n = {size} per condition"] * bool(size)
    label = name if name == strategies else f"“{name}”"
    return label + f" ({', '.join(details)})" * bool(details)


def _describe_strategies(results: RunTables) -> Iterator[str]:
    """Yield sentences on what each strategy does, on its source, and on which ones do not learn."""
    strategies = results.conditions.drop_duplicates(["strategy", "description"])
    summaries = list(zip(strategies["strategy"], strategies["description"], strict=True))
    for entry in results.manifest.get("conditions", ()):
        summaries += entry.get("fallbacks", {}).items()
    for name, summary in dict.fromkeys(summaries):
        if summary:
            yield from describe_strategy_stages(name, summary)
    names_by_source = strategies[strategies["source"] != ""].groupby("source", sort=False)[
        "strategy"
    ]
    clauses = [
        f"{source} for {format_full_list(names.unique())}" for source, names in names_by_source
    ]
    if clauses:
        yield f"The implementation followed {format_full_list(clauses)}."
    if fixed_rules := list_fixed_rule_conditions(results):
        yield (
            f"In {format_condition_list(results, fixed_rules)}, segmentation followed a fixed "
            "rule, which does not depend on earlier input."
        )


def _describe_scoring(results: RunTables) -> Iterator[str]:
    """Yield sentences that define the scores, errors, stages, windows and crossover."""
    environments = results.manifest["settings"]
    yield (
        "Each utterance was scored as it was first segmented, and scores were pooled over "
        "utterances. Boundary scores include only utterance-internal positions, and a token is "
        "correct if both of its edges are correct and it contains no true boundary. F is the "
        "harmonic mean of precision and recall."
    )
    yield _ERROR_COUNT_DESCRIPTIONS[resolve_count_mode(results)]
    if len(stages := dict.fromkeys(map(_format_stages, environments))) <= _MAX_LISTED_STAGES:
        yield f"The early and late stages were {'; '.join(stages)}."
    else:
        ends = [environment["timeline"]["stage_ends"] for environment in environments]
        yield (
            "Depending on the input, the early stage was its first "
            f"{format_alternative_counts(end for end, _, _ in ends)} utterances, and the late "
            f"stage its last {format_alternative_counts(end - start for _, start, end in ends)}."
        )
    window_counts = format_alternative_counts(
        entry["timeline"]["windows"] for entry in environments
    )
    yield f"Learning curves divided the input into {window_counts} windows."
    baseline_name = results.baseline.conditions["cohort"].iloc[0]
    yield f"Scores were compared with a baseline that treats each {baseline_name} as a word."
    if is_sampled_design(results):
        return
    yield (
        "The crossover is the utterance at which the cumulative count of under-segmentation errors "
        "most exceeds that of over-segmentation errors, provided that this excess and its "
        "subsequent decline are each greater than three times the square root of the number of "
        "errors that produced them."
    )


def _format_stages(environment: EnvironmentMetadata) -> str:
    early_end, late_start, late_end = environment["timeline"]["stage_ends"]
    text = f"the first {early_end:,} and the last {late_end - late_start:,} utterances"
    if months := environment["timeline"]["stage_months"]:
        text += " (recorded at {:.1f}–{:.1f} and {:.1f}–{:.1f} months)".format(*months)
    return text + (f" for {environment['child']}" if environment["child"] else "")


def _describe_child_measures(results: RunTables) -> Iterator[str]:
    """Yield sentences on each comparison with children that the run makes."""
    yield from describe_catalogue_method(results)
    yield from describe_liaison_method(results)
    yield from describe_binding_method(results)
    yield from describe_vocabulary_method(results)
    if results.null_learners.tables:
        yield NULL_LEARNERS_TEXT


def _describe_statistics(results: RunTables) -> Iterator[str]:
    """Yield sentences on the unit of analysis, intervals and hypothesis tests."""
    yield from describe_sensitivity_method(results)
    if is_sampled_design(results) and not results.is_experiment:
        yield (
            "Each sampled condition was represented by the mean of its learners, and the "
            "conditions were summarised by their quartiles and range. Those describe the sampled "
            "ranges of the parameters, and are not confidence intervals."
        )
        return
    if results.conditions["learners"].max() == 1:
        return
    is_pooled = get_sampling_unit_label(results) == "children"
    yield (
        f"The {'child' if is_pooled else 'learner'} was the unit of analysis. Intervals are 95% "
        f"percentile bootstrap intervals ({RESAMPLE_COUNT:,} resamples), expanded for sample size "
        "(Hesterberg 2015), or Student's t intervals for fewer than "
        f"{MIN_BOOTSTRAP_SAMPLE_SIZE} values."
    )
    yield (
        "Intervals were restricted to each measure's possible range. Where a mean lay within "
        "three standard deviations of a limit, its interval was extended to include the "
        "logit-scale t interval (quasi-Poisson score interval for counts), or the exact binomial "
        "(Poisson) interval if all values equalled the limit."
    )
    if is_pooled:
        yield (
            "Differences were tested by two-sided t tests, paired by child, and effect sizes are "
            f"Cohen's dz. {_EFFECT_SIZE_TEXT} {_ADJUSTMENT_TEXT}"
        )
    elif not results.is_experiment:
        yield (
            "Differences were tested by two-sided t tests: paired where learners shared their "
            "random numbers or a random input order, one-sample against a deterministic learner, "
            "and otherwise Welch's, with the corresponding interval. Effect sizes are Cohen's dz, "
            f"or d with Welch's test. {_EFFECT_SIZE_TEXT} {_ADJUSTMENT_TEXT}"
        )
