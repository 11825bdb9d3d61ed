"""The equalization of the amount of input across conditions."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import replace
from functools import cache

from firstwords.agents.core.errors import InputError
from firstwords.agents.speech.phonology.languages import normalize_language_code
from firstwords.agents.speech.speech import Speech
from firstwords.scenarios.condition import CaregiverSpec, Condition
from firstwords.simulation.environment import Speeches, resolve_utterance_count

type ConditionCorpora = tuple[Condition, Speeches]

# The keys that choose a corpus or its size. Conditions that differ in one are not equalized.
_SELECTION_KEYS = (
    *("corpus", "corpus_size", "household", "match"),
    *("roles", "children", "min_age", "max_age"),
    *("text_column", "role_column", "child_column", "age_column", "age_unit"),
)


def match_corpus_sizes(condition_corpora: list[ConditionCorpora]) -> list[ConditionCorpora]:
    """Truncate the corpus of each condition that sets `match` to the size of the smallest.

    With "utterances", keep as many utterances as the smallest corpus has. With "words", keep as
    many complete utterances as fit in its word count.
    """
    matched_speeches = [
        speeches for condition, speeches in condition_corpora if condition.caregiver_settings.match
    ]
    if not matched_speeches:
        return condition_corpora
    if (caregiver_count := max(map(len, matched_speeches))) > 1:
        raise InputError(
            f"match applies to households of one caregiver; got {caregiver_count} caregivers. "
            "Set utterances instead."
        )
    corpora = {speech for (speech,) in matched_speeches}
    if len(corpora) == 1:
        raise InputError("match needs several corpora or children; got 1. Remove it.")
    min_word_count = min(len(speech.words) for speech in corpora)
    min_utterance_count = min(map(len, corpora))

    @cache
    def truncate_speech(speech: Speech, measure: str) -> Speech:
        if measure == "utterances":
            return speech.select_utterances(range(min_utterance_count)).drop_unused_types()
        utterance_count = int(speech.word_offsets.searchsorted(min_word_count, "right")) - 1
        return speech.select_utterances(range(max(utterance_count, 1))).drop_unused_types()

    return [
        (condition, (truncate_speech(speeches[0], measure),))
        if (measure := condition.caregiver_settings.match)
        else (condition, speeches)
        for condition, speeches in condition_corpora
    ]


def equalize_utterance_counts(
    condition_corpora: list[ConditionCorpora], *, is_split_by_seed: bool
) -> list[ConditionCorpora]:
    """Set `utterances` where a swept key, such as `share`, would change it as a side effect.

    Conditions that leave it unset and select the same speech get the largest count that all of
    them can supply. `is_split_by_seed` is whether the seed selects the speech that is held out.
    """
    counts_by_key: dict[Hashable, set[int]] = defaultdict(set)
    keys: list[Hashable] = []
    for condition, speeches in condition_corpora:
        if condition.laboratory is not None or condition.caregiver_settings.utterances:
            keys.append(None)
            continue
        selections = tuple(map(_describe_selection, condition.caregiver_specs))
        keys.append((selections, condition.child, condition.seed if is_split_by_seed else None))
        counts_by_key[keys[-1]].add(resolve_utterance_count(condition, speeches))
    return [
        (_set_utterance_count(condition, min(counts)), speeches)
        if len(counts := counts_by_key[key]) > 1
        else (condition, speeches)
        for (condition, speeches), key in zip(condition_corpora, keys, strict=True)
    ]


def _describe_selection(spec: CaregiverSpec) -> Hashable:
    """Return the values that select the speech of `spec`. A dialect only changes pronunciation."""
    language = normalize_language_code(spec.settings.language or "").partition("-")[0]
    return spec.corpus_name, language, *(getattr(spec.settings, key) for key in _SELECTION_KEYS)


def _set_utterance_count(condition: Condition, utterance_count: int) -> Condition:
    specs = tuple(
        replace(spec, settings=spec.settings.model_copy(update={"utterances": utterance_count}))
        for spec in condition.caregiver_specs
    )
    return replace(condition, caregiver_specs=specs)
