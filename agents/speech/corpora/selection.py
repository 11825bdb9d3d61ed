"""Filtering and ordering of utterances by speaker, child, age and language.

The drop reasons, such as "another speaker", are manifest keys and must not change.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import compress
from math import inf, isnan
from typing import NamedTuple

import numpy as np

from firstwords.agents.core.arrays import Flags, Floats, Ids, Offsets
from firstwords.agents.core.errors import InputError, format_suggestion
from firstwords.agents.speech.corpora.age_units import AGE_TOLERANCE_MONTHS, resolve_ages
from firstwords.agents.speech.corpora.child_names import resolve_child_names
from firstwords.agents.speech.corpora.raw_corpus import IdMap, RawCorpus
from firstwords.agents.speech.phonology.languages import (
    ENGLISH,
    is_same_language,
    normalize_language_code,
)
from firstwords.agents.speech.readers.participants import (
    CAREGIVER_ROLES,
    TARGET_CHILD,
    compute_name_key,
    find_known_role,
)
from firstwords.agents.speech.readers.transcript import MIXED_LANGUAGE
from firstwords.agents.speech.settings import SpeechSettings
from firstwords.agents.speech.spelling.orthography import UNINTELLIGIBLE_CODES


class Selection(NamedTuple):
    """The drop counts and per-group attributes that result from filtering a corpus."""

    dropped_counts: Counter[str]  # dropped utterances, by the first reason that applies
    excluded_role_counts: Counter[str]  # utterances that fail only the role filter, by role
    language: str | None  # None if undeclared
    warnings: list[str]

    child_names: list[str]  # these three fields are indexed by group ID
    ages: Floats
    transcript_ids: Ids


def filter_utterances(
    corpus: RawCorpus, settings: SpeechSettings
) -> tuple[Selection, Offsets, Offsets]:
    """Apply the filters in `settings` to `corpus`.

    Return the selection, the indices of the input utterances, and the indices of the target
    children's utterances that are not input. Both index arrays are in order of age.
    """
    metadata_by_group = [group.metadata for group in corpus.groups]
    roles = [metadata.role for metadata in metadata_by_group]
    warnings: list[str] = []
    children = resolve_child_names(metadata_by_group, warnings)
    ages = resolve_ages(corpus, settings.age_unit, warnings)
    group_sizes = np.bincount(corpus.group_ids, minlength=len(metadata_by_group))
    file_name = corpus.files[0].name

    has_selected_role = _filter_by_role(file_name, roles, settings)
    group_masks = _filter_by_child(file_name, children, settings)
    group_masks |= _filter_by_age(file_name, ages, settings)
    language = _resolve_language(
        corpus, group_sizes * _intersect_masks([has_selected_role, *group_masks.values()]), settings
    )
    group_masks["another language"] = _build_mask(
        not group.language or is_same_language(group.language, language or ENGLISH)
        for group in corpus.groups
    )
    excluded_counts = group_sizes * (
        _intersect_masks(list(group_masks.values())) & ~has_selected_role
    )
    excluded_role_counts: Counter[str] = Counter()
    for role, count in zip(roles, excluded_counts.tolist(), strict=True):
        excluded_role_counts[role] += count

    utterance_masks = {reason: mask[corpus.group_ids] for reason, mask in group_masks.items()}
    # Drop the whole utterance: removing only the code would make unrelated words adjacent.
    is_unintelligible = _build_mask(word in UNINTELLIGIBLE_CODES for word in corpus.word_types)
    utterance_masks["unintelligible"] = ~corpus.tokens.flag_utterances_containing(is_unintelligible)
    utterance_masks["no words"] = np.diff(corpus.tokens.offsets) > 0
    is_kept = np.ones(len(corpus.group_ids), np.bool_)
    dropped_counts: Counter[str] = Counter()
    role_mask = has_selected_role[corpus.group_ids]
    for reason, mask in {"another speaker": role_mask, **utterance_masks}.items():
        dropped_counts[reason] = int(np.count_nonzero(is_kept & ~mask))
        is_kept &= mask

    is_orthographic = _build_mask(
        corpus.files[group.file_index].is_orthographic for group in corpus.groups
    )
    is_child_speech = (
        _build_mask(role == TARGET_CHILD for role in roles) & ~has_selected_role & is_orthographic
    )
    transcript_ids = _assign_transcript_ids(corpus, children, ages)

    def sort_utterances(mask: Flags) -> Offsets:
        indices = np.flatnonzero(mask)
        sort_keys = corpus.sequence_numbers[indices], transcript_ids[corpus.group_ids[indices]]
        return indices[np.lexsort(sort_keys)]

    child_indices = sort_utterances(
        _intersect_masks([is_child_speech[corpus.group_ids], *utterance_masks.values()])
    )
    selection = Selection(
        dropped_counts, +excluded_role_counts, language, warnings, children, ages, transcript_ids
    )
    return selection, sort_utterances(is_kept), child_indices


def _build_mask(values: Iterable[bool]) -> Flags:
    return np.fromiter(values, np.bool_)


def _intersect_masks(masks: list[Flags]) -> Flags:
    return np.asarray(np.all(masks, axis=0))


def _assign_transcript_ids(corpus: RawCorpus, children: Sequence[str], ages: Floats) -> Ids:
    """Return a transcript ID per group, ordered by age (unknown last), child, then file order."""
    recording_ids: IdMap[tuple[int, str]] = IdMap()
    keys = [
        (inf if isnan(age) else age, child, recording_ids[file_index, metadata.recording_id])
        for (file_index, metadata, _), child, age in zip(
            corpus.groups, children, ages.tolist(), strict=True
        )
    ]
    ids_by_key = {key: index for index, key in enumerate(sorted(set(keys)))}
    return np.array([ids_by_key[key] for key in keys], np.int32)


def _resolve_language(
    corpus: RawCorpus, group_sizes: Offsets, settings: SpeechSettings
) -> str | None:
    """Return `settings.language`, or else the most frequent language, weighted by `group_sizes`."""
    if settings.language:
        return normalize_language_code(settings.language)
    counts: Counter[str] = Counter()
    for group, size in zip(corpus.groups, group_sizes.tolist(), strict=True):
        if group.language != MIXED_LANGUAGE:
            counts[group.language] += size
    undeclared_count = counts.pop("", 0)
    # In a file that declares no language, a few inline language codes do not set its language.
    groups = list(compress(corpus.groups, group_sizes))
    undeclared_files = {group.file_index for group in groups if not group.language}
    has_only_inline_codes = all(
        group.file_index in undeclared_files for group in groups if group.language
    )
    if not +counts or (has_only_inline_codes and undeclared_count >= counts.total()):
        return None
    return counts.most_common(1)[0][0]


def _match_names(
    setting_name: str,
    requested_names: Sequence[str],
    names: Sequence[str],
    allowed_names: Sequence[str] = (),
) -> Flags:
    """Return whether each of `names` is in `requested_names`, ignoring case.

    Raise InputError for a requested name that is in neither `names` nor `allowed_names`.
    """
    present_names = set(names) - {""}
    keys = set(map(compute_name_key, [*present_names, *allowed_names]))
    for name in requested_names:
        if compute_name_key(name) not in keys:
            hint = format_suggestion(name, sorted(present_names))
            raise InputError(f"{setting_name}: the corpus has no '{name}'. {hint}")
    selected_names = {
        name
        for name in present_names
        if compute_name_key(name) in set(map(compute_name_key, requested_names))
    }
    return _build_mask(name in selected_names for name in names)


def _require_metadata(
    is_present: object, file_name: str, setting_name: str, description: str, column_setting: str
) -> None:
    if not is_present:
        raise InputError(
            f"{setting_name} cannot apply: {file_name} contains no {description}. Remove the "
            f"setting; or, if a table has them under another header, set {column_setting}."
        )


def _filter_by_role(file_name: str, roles: Sequence[str], settings: SpeechSettings) -> Flags:
    if "all" in map(compute_name_key, settings.roles or ()):
        return np.ones(len(roles), np.bool_)
    if settings.roles:
        _require_metadata(any(roles), file_name, "roles", "speakers' roles", "role_column")
    keys = set(map(compute_name_key, roles))
    requested_names = [
        role if compute_name_key(role) in keys else find_known_role(role) or role
        for role in settings.roles or CAREGIVER_ROLES
    ]
    is_selected = _match_names("roles", requested_names, roles, CAREGIVER_ROLES)
    if not settings.roles:  # unlabelled speech is attributed to a caregiver
        is_selected |= _build_mask(not role for role in roles)
    if roles and not is_selected.any():
        present_roles = sorted(set(roles) - {""})
        raise InputError(
            f"{file_name} has no speaker with the role of "
            f"{' or '.join(settings.roles or ['a caregiver'])}. "
            f"Set roles to 'all' or to some of: {', '.join(present_roles[:30])}."
        )
    return is_selected


def _filter_by_child(
    file_name: str, children: Sequence[str], settings: SpeechSettings
) -> dict[str, Flags]:
    if not settings.children:
        return {}
    _require_metadata(any(children), file_name, "children", "children's names", "child_column")
    return {"another child": _match_names("children", settings.children, children)}


def _filter_by_age(file_name: str, ages: Floats, settings: SpeechSettings) -> dict[str, Flags]:
    if settings.min_age is None and settings.max_age is None:
        return {}
    has_age = ~np.isnan(ages)
    _require_metadata(
        has_age.any(), file_name, "An age filter (min_age, max_age)", "ages", "age_column"
    )
    min_age = (settings.min_age or 0) - AGE_TOLERANCE_MONTHS
    max_age = inf if settings.max_age is None else settings.max_age + AGE_TOLERANCE_MONTHS
    return {"age unknown": has_age, "outside the ages": (min_age <= ages) & (ages <= max_age)}
