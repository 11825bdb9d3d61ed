"""The metadata of a condition's schedules and prior knowledge, and the warnings about them."""

from collections.abc import Iterator, Sequence
from typing import Any

from firstwords.agents.caregivers.shares import ShareSchedule
from firstwords.agents.memory.input_context import KnownWords
from firstwords.agents.plugins.schedule import Schedule, format_value, get_months
from firstwords.agents.strategies.base import Strategy, WordStoringStrategy
from firstwords.agents.strategies.fallback import FallbackStrategy
from firstwords.scenarios.condition import Condition
from firstwords.simulation.environment import Environment
from firstwords.simulation.learner_context import find_unheard_words, resolve_time
from firstwords.simulation.pre_exposure import resolve_speech_settings

_MAX_LISTED_WORD_COUNT = 10
_MIN_OVERLAP_SHARE = 0.01
_SELECTION_KEYS = {"children", "roles", "min_age", "max_age", "corpus_seed", "corpus_size"}


def describe_learner(condition: Condition, environment: Environment) -> dict[str, Any]:
    """Return the entry of `condition` in the manifest's "conditions"."""
    rules = condition.list_rules()
    fallbacks = [rule.fallback for rule in rules if isinstance(rule, FallbackStrategy)]
    return {
        "changes": list_changes(condition, environment),
        "cohort": condition.cohort,
        "has_nested_known_words": "known_words" not in condition.parameters
        and bool(_list_known_words(rules)),
        "fallbacks": {
            item.component_spec.name: item.get_summary()
            for item in fallbacks
            if item and item.component_spec
        },
    }


def list_changes(condition: Condition, environment: Environment) -> list[dict[str, Any]]:
    """Return a row for each point of each schedule of `condition`, for figures to mark."""
    ages, changes = environment.scoring.timeline.ages, []
    for key, schedule in iter_condition_schedules(condition):
        for time, value in zip(schedule.at, schedule.values, strict=True):
            count = resolve_time(ages, True, time)
            age = None if ages is None else float(ages[min(max(count, 0), len(ages) - 1)])
            if isinstance(time, str):
                count, age = max(count, 0), get_months(time)
            change = {"key": key, "heard": count, "age_months": age, "label": format_value(value)}
            change |= {"interpolation": schedule.interpolation, "by_age": isinstance(time, str)}
            changes += [] if change in changes else [change]
    return changes


def describe_pre_exposure(condition: Condition, environment: Environment) -> dict[str, Any] | None:
    """Return what was heard under `[pre_exposure]`, or None if nothing was."""
    if not (condition.pre_exposure and (pre_exposure := environment.pre_exposure)):
        return None
    return {
        "utterances": pre_exposure.utterance_count,
        "label": pre_exposure.speech.label,
        "available_utterances": len(pre_exposure.speech),
        "order": pre_exposure.order,
        "other_children": resolve_speech_settings(condition)[1],
        "overlap_share": pre_exposure.overlap_share,
        "selection": resolve_speech_settings(condition)[0].model_dump(
            include=_SELECTION_KEYS, exclude_none=True
        ),
        "checksum": pre_exposure.speech.checksum,
    }


def list_development_warnings(
    condition: Condition, rules: Sequence[Strategy], environment: Environment
) -> list[str]:
    """Return warnings about settings of `condition` that are unlikely to do what was meant."""
    if condition.is_reference:
        return []
    warnings = []
    for words in _list_known_words(rules):
        if unheard := find_unheard_words(condition, environment.speeches, words):
            listed = ", ".join(unheard[:_MAX_LISTED_WORD_COUNT])
            listed += ", …" * (len(unheard) > _MAX_LISTED_WORD_COUNT)
            warnings.append(
                f"The corpus lacks {len(unheard):,} of the known words: {listed}. A word is left "
                "out of the lexicon if the input lacks one of its units."
            )
    if environment.pre_exposure and environment.pre_exposure.overlap_share >= _MIN_OVERLAP_SHARE:
        warnings.append(
            f"The pre-exposure is drawn from speech that includes "
            f"{environment.pre_exposure.overlap_share:.0%} of the scored corpus, so the scores "
            "are not those of new speech."
        )
    if laboratory := condition.laboratory:
        lengths = [len(word.syllables) for word in laboratory.parse_pseudowords()]
        max_length = max(lengths or laboratory.word_lengths or (0,))
        limits = {rule.max_word_syllables for rule in rules}
        warnings += [
            f"The strategy cannot represent a word of over {limit} syllables, and the stimuli "
            f"have words of {max_length}."
            for limit in limits
            if limit and limit < max_length
        ]
    timeline, specs = environment.scoring.timeline, condition.caregiver_specs
    shares = ShareSchedule(
        [spec.settings.share for spec in specs], list(map(len, environment.speeches))
    )
    if not any(key.endswith(".share") for key in condition.cell):  # else it is a swept control
        pairs = zip(specs, shares.compute_mean_shares(timeline.utterance_count), strict=True)
        warnings += [
            f"“{spec.settings.name}” has a share of 0, and never speaks."
            for spec, share in pairs
            if not share
        ]
    for key, schedule in () if condition.laboratory else iter_condition_schedules(condition):
        count = resolve_time(timeline.ages, True, schedule.at[-1])
        if count >= timeline.utterance_count + (schedule.interpolation == "linear"):
            warnings.append(
                f"The input ends before {key} reaches {format_value(schedule.values[-1])}, at "
                f"{format_value(schedule.at[-1])}."
            )
    return warnings


def _list_known_words(rules: Sequence[Strategy]) -> list[KnownWords]:
    word_lists = (rule.known_words for rule in rules if isinstance(rule, WordStoringStrategy))
    return list(dict.fromkeys(filter(None, word_lists)))


def iter_condition_schedules(condition: Condition) -> Iterator[tuple[str, Schedule]]:
    """Yield each schedule of the strategy and the caregivers of `condition`, with its key."""
    yield from condition.representative_strategies[0].iter_schedules()
    for spec in condition.caregiver_specs:
        prefix = f"{spec.settings.name} " if spec.settings.name else "caregiver "
        if isinstance(spec.settings.share, Schedule):
            yield f"{prefix}share", spec.settings.share
        if spec.behaviour_spec.name != "laboratory":
            yield from (
                (prefix + key, item) for key, item in spec.build_behaviour().iter_schedules()
            )
