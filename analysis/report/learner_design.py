"""Sentences on learners that start with knowledge, have a fallback, or change on a schedule."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from firstwords.analysis.figures.schedules import format_schedule, get_schedules
from firstwords.analysis.report.elements import limit_sentences
from firstwords.analysis.results.tables import RunTables
from firstwords.analysis.statistics.formatting import format_count, format_list
from firstwords.analysis.statistics.labels import format_condition_list

MAX_LISTED_WORDS = 12
_MAX_LISTED_POINTS = 100


def describe_learner_design(results: RunTables) -> Iterator[str]:
    """Yield the Methods' sentences on pre-exposure, known words, fallbacks and schedules."""
    environments, rows = results.manifest["settings"], list(results.conditions.itertuples())
    parameters = {row.condition: json.loads(row.parameters) for row in rows}
    pre_exposures = {row.condition: environments[row.setting].get("pre_exposure") for row in rows}
    schedules_by_condition = get_schedules(results)
    schedule_clauses = [
        (
            name,
            f"{schedule.key} {'was interpolated between' if schedule.is_linear else 'was set to'} "
            f"these values, by {'age' if schedule.is_by_age else 'utterances of scored input'}: "
            + format_schedule(
                schedule, "age_months" if schedule.is_by_age else "heard", _MAX_LISTED_POINTS
            ),
        )
        for name, schedules in schedules_by_condition.items()
        for schedule in schedules
    ]
    for clauses in (
        [(name, _describe_pre_exposure(item)) for name, item in pre_exposures.items()],
        [(name, _describe_known_words(item)) for name, item in parameters.items()],
        [(name, _describe_fallback(item)) for name, item in parameters.items()],
        schedule_clauses,
    ):
        yield from _attribute_clauses(results, clauses)
    scheduled_keys = {item.key for group in schedules_by_condition.values() for item in group}
    if "strategy" in scheduled_keys or any(item.get("fallback") for item in parameters.values()):
        yield "A fallback or a scheduled strategy had its default for any parameter not given here."


def describe_stage_confounds(results: RunTables, conditions: Iterable[str]) -> Iterator[str]:
    """Yield sentences on what else than experience separates the stages of `conditions`."""
    names, schedules = list(conditions), get_schedules(results)
    changes = [
        (name, schedule.key)
        for name in names
        for schedule in schedules[name]
        if schedule.changes_during_input
    ]
    if changes:
        scheduled_names, keys = map(dict.fromkeys, zip(*changes, strict=True))
        scope = _format_scope(results, list(scheduled_names), len(names))
        yield (
            f"The stages differ in the scheduled {format_list(keys)}{scope}, so a change is not an "
            "effect of experience alone."
        )
    if informed_names := [name for name in list_informed_conditions(results) if name in names]:
        yield (
            "Learners have pre-exposure or known words"
            f"{_format_scope(results, informed_names, len(names))}, so their early stage is not "
            "the start of learning."
        )


def list_informed_conditions(results: RunTables) -> list[str]:
    """Return the conditions whose learners know something before the scored input."""
    environments = results.manifest["settings"]
    entries = results.manifest.get("conditions", ())
    # Pooling merges the conditions of one cohort, so the cohort identifies them in any results.
    informed_cohorts = {entry["cohort"] for entry in entries if entry.get("has_nested_known_words")}
    return [
        row.condition
        for row in results.conditions.itertuples()
        if _describe_pre_exposure(environments[row.setting].get("pre_exposure"))
        or _describe_known_words(json.loads(row.parameters))
        or row.cohort in informed_cohorts
    ]


def _format_scope(results: RunTables, names: list[str], total_count: int) -> str:
    """Return " in " and the conditions `names`, or "" if there are `total_count` of them."""
    if len(names) == total_count:
        return ""
    return f" in {format_condition_list(results, names, 3)}"


def _attribute_clauses(results: RunTables, clauses: list[tuple[str, str]]) -> list[str]:
    """Return a sentence per distinct clause, naming its conditions unless it applies to all."""
    names_by_clause = defaultdict(set)
    for name, clause in clauses:
        if clause:
            names_by_clause[clause].add(name)

    def attribute_clause(clause: str) -> str:
        if len(names := names_by_clause[clause]) == len(results.conditions):
            return f"In every condition, {clause}."
        return f"In {format_condition_list(results, names)}, {clause}."

    texts = limit_sentences(names_by_clause)
    return [attribute_clause(text) if text in names_by_clause else text for text in texts]


def _describe_pre_exposure(pre_exposure: dict[str, Any] | None) -> str:
    if not pre_exposure or not pre_exposure["utterances"]:
        return ""
    count, available_count = pre_exposure["utterances"], pre_exposure["available_utterances"]
    addressees = " addressed to the other children" * bool(pre_exposure["other_children"])
    order = pre_exposure["order"]
    order_text = "sampled with replacement" if order == "sampled" else f"in {order} order"
    repetition = f", reusing its {available_count:,} utterances" * (count > available_count)
    selection = "; ".join(
        f"{key} = {', '.join(value) if isinstance(value, list) else format(value, 'g')}"
        for key, value in pre_exposure.get("selection", {}).items()
    )
    addressees += f" ({selection})" * bool(selection)
    return (
        f"learners first heard an unscored pre-exposure of {format_count(count, 'utterance')} of "
        f"the corpus “{pre_exposure['label']}”{addressees}, {order_text}{repetition}"
    )


def _describe_known_words(parameters: dict[str, Any]) -> str:
    if not (words := parameters.get("known_words")):
        return ""
    text = (
        "the function words of their corpus"
        if isinstance(words, str)
        else f"{format_count(len(words), 'word')} ({format_list(words, MAX_LISTED_WORDS)})"
    )
    score = parameters.get("known_words_score")
    score_text = f", each with an initial score of {score:,}" if isinstance(score, int) else ""
    exception = "" if isinstance(words, str) else ", except any with a unit that the input lacked"
    return f"learners started with a lexicon of {text}{score_text}{exception}"


def _describe_fallback(parameters: dict[str, Any]) -> str:
    if not (fallback := parameters.get("fallback")):
        return ""
    return (
        f"a fallback strategy, {fallback}, learned from the same input and segmented the sequences "
        "that the main strategy left undecided"
    )
