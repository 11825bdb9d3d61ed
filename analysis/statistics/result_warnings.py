"""Warnings about properties of a run that affect the interpretation of its results."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from firstwords.agents.core.errors import format_suggestion
from firstwords.analysis.results.tables import RunTables
from firstwords.analysis.scoring.boundary_rate import BASELINE_STRATEGIES, describe_extreme_cut_rate
from firstwords.analysis.statistics.input_metadata import (
    EnvironmentMetadata,
    describe_pooling,
    find_stress_differences,
    get_corpus_environments,
    get_input_utterance_count,
    get_stress_by_condition,
)
from firstwords.analysis.statistics.labels import format_stress_label, group_conditions_by_text

_MAX_NUMERIC_VARIANTS = 4  # of one warning; a sweep can have hundreds


def collect_result_warnings(results: RunTables) -> list[str]:
    """Return the distinct warnings about a run, with those about learners first.

    Args:
        results: A finished run.

    Example:
        for warning in collect_result_warnings(Results("runs/demo")):
            print(warning)
    """
    messages = [
        *_iter_cut_rate_warnings(results),
        *_iter_strategy_warnings(results),
        *_iter_stress_warnings(results),
        *_iter_published_warnings(results),
    ]
    for environment in get_corpus_environments(results):
        messages += _iter_speech_warnings(results, environment)
    environments = get_corpus_environments(results)
    if len({bool(environment["caregiver"].get("liaison")) for environment in environments}) > 1:
        messages.append(
            "With liaison, an elided form such as l' is a true word of its own, so conditions "
            "with and without it are scored against different words."
        )
    laboratories = (environment["laboratory"] for environment in results.manifest["settings"])
    if results.is_experiment and not any(map(_has_exact_stream, laboratories)):
        messages.append(
            "The stimuli are generated. They are not the originals of any published study."
        )
    return _merge_numeric_variants(messages)


def _merge_numeric_variants(messages: list[str]) -> list[str]:
    """Return the distinct `messages`, and only the first of many that differ only in numbers."""
    variants = defaultdict(list)
    for message in dict.fromkeys(messages):
        variants[re.sub(r"\d[\d,.]*", "", message)].append(message)
    merged = []
    for first, *others in variants.values():
        if len(others) < _MAX_NUMERIC_VARIANTS:
            merged += [first, *others]
        else:
            merged.append(
                f"{first} The same holds, with other numbers, in {len(others):,} more cases."
            )
    return merged


def _has_exact_stream(laboratory: dict[str, Any]) -> bool:
    return bool(laboratory["stream"] or laboratory["stream_file"])


def _iter_published_warnings(results: RunTables) -> Iterator[str]:
    """Yield a warning for each `[[published]]` measure that is not a column of its table."""
    for finding in results.manifest["published"]:
        name = "contrasts" if finding["contrast"] and "contrasts" in results.tables else "summary"
        measure, columns = finding["measure"], list(getattr(results, name))
        if measure not in columns:
            yield (
                f"The [[published]] findings with measure = '{measure}' are left out, because "
                f"the table {name} has no such column. {format_suggestion(measure, columns)}"
            )


def _iter_cut_rate_warnings(results: RunTables) -> Iterator[str]:
    """Yield warnings about non-baseline learners that cut at almost no gap or almost every gap."""
    if results.is_experiment:
        return
    learners = results.summary[~results.summary["strategy"].isin(BASELINE_STRATEGIES)]
    means = learners.groupby("condition", sort=False)[["hit_rate", "false_alarm_rate"]].mean()
    descriptions = (
        (name, describe_extreme_cut_rate(min(rates), max(rates)))
        for name, *rates in means.dropna().itertuples()
    )
    for description, names in group_conditions_by_text(results, descriptions):
        yield f"The learner {description} in {names}, so its scores are close to a baseline's."


def _iter_strategy_warnings(results: RunTables) -> Iterator[str]:
    """Yield the warnings that strategies stored in the `caution` column of `conditions`."""
    table = results.conditions
    for warning, names in group_conditions_by_text(
        results, zip(table["condition"], table["caution"], strict=True)
    ):
        yield f"{names}: {warning}"


def _iter_stress_warnings(results: RunTables) -> Iterator[str]:
    stress_modes = get_stress_by_condition(results)
    if find_stress_differences(results):
        labels = ((name, format_stress_label(mode)) for name, mode in stress_modes.items())
        groups = (
            f"{label} for {names}" for label, names in group_conditions_by_text(results, labels)
        )
        yield (
            f"The cohorts differ in their input as well as their strategy: {'; '.join(groups)}. "
            "Set caregiver.stress to use the same stress for all cohorts."
        )
    if "dictionary" in stress_modes.values():
        yield (
            "Dictionary stress marks nearly every monosyllable as stressed, which reveals word "
            "boundaries to any learner that uses stress."
        )


def _iter_speech_warnings(results: RunTables, environment: EnvironmentMetadata) -> Iterator[str]:
    corpus, label = environment["corpus"], environment["label"]
    caregivers = environment["caregivers"]
    if any(is_synthetic := [caregiver["label"] == "synthetic" for caregiver in caregivers]):
        subject = "The speech" if all(is_synthetic) else "Some of the speech"
        yield (
            f"{subject} is synthetic: generated from sentence frames, not recorded from a "
            "caregiver."
        )
    yield from corpus["account"]["cautions"]
    if pooling_description := describe_pooling(results, environment):
        yield pooling_description
    utterance_count = get_input_utterance_count(environment)
    uses_corpus_only = all(
        caregiver["behaviour"] in ("corpus", "laboratory") for caregiver in caregivers
    )
    if (
        uses_corpus_only
        and utterance_count > corpus["utterances"]
        and environment["caregiver"]["order"] != "sampled"
    ):
        yield (
            f"Learners heard {utterance_count:,} utterances, but {label} has "
            f"{corpus['utterances']:,}, so the rest are repeats."
        )
    if not results.is_experiment and not environment["classified"]:
        yield f"There is no function-word list for {label}, so errors are classified by kind only."
    elif not results.is_experiment and (labels := environment["unclassified"]):
        yield (
            f"There is no function-word list for {' + '.join(labels)}, so the errors in that "
            "speech are in the category unclassified."
        )
