"""Identification of target children across the transcripts of a corpus."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations
from math import isnan
from pathlib import PurePath

from firstwords.agents.speech.readers.participants import compute_name_key, get_directory_name
from firstwords.agents.speech.readers.transcript import UtteranceMetadata

_MAX_BIRTH_DATE_ERROR_DAYS = 45  # an age may omit its days


def resolve_child_names(
    metadata_by_group: Sequence[UtteranceMetadata], warnings: list[str] | None = None
) -> list[str]:
    """Return a canonical child name for each item of `metadata_by_group`.

    Names are case-insensitive. Children with the same name are qualified by study ("Brown/Adam",
    "Hall/Adam") or by ID ("Adam (7)", "Adam (8)"). Append to `warnings` if studies are merged.
    """
    metadata_by_group = _merge_studies(metadata_by_group, [] if warnings is None else warnings)
    child_names = _fill_missing_names(metadata_by_group)
    spellings: dict[str, str] = {}
    studies: dict[str, dict[str, str]] = defaultdict(dict)
    ids: dict[tuple[str, str], set[str]] = defaultdict(set)
    identities = [
        (name, metadata.study_name, metadata.child_id)
        for name, metadata in zip(child_names, metadata_by_group, strict=True)
    ]
    for child, study, child_id in sorted(set(identities)):
        spellings.setdefault(compute_name_key(child), child)
        if study:
            studies[compute_name_key(child)].setdefault(compute_name_key(study), study)
        if child_id:
            ids[compute_name_key(child), compute_name_key(study)].add(child_id)

    def qualify_name(child: str, study: str, child_id: str) -> str:
        name, study_names = spellings[compute_name_key(child)], studies[compute_name_key(child)]
        if name and study and len(study_names) > 1:
            name = f"{study_names[compute_name_key(study)]}/{name}"
        has_namesake = len(ids[compute_name_key(child), compute_name_key(study)]) > 1
        return f"{name} ({child_id})" if child_id and has_namesake else name

    names = {identity: qualify_name(*identity) for identity in set(identities)}
    return [names[identity] for identity in identities]


def _merge_studies(
    metadata_by_group: Sequence[UtteranceMetadata], warnings: list[str]
) -> list[UtteranceMetadata]:
    """Give one study name to each directory that contains one child under several study names."""
    studies_by_directory: dict[str, dict[str, list[UtteranceMetadata]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for metadata in metadata_by_group:
        if metadata.directory:
            study_key = compute_name_key(metadata.study_name)
            studies_by_directory[metadata.directory][study_key].append(metadata)
    merged_names: dict[str, str] = {}
    for directory, groups_by_study in studies_by_directory.items():
        studies = list(groups_by_study.values())
        if len(studies) < 2 or not _is_one_child(studies, get_directory_name(directory)):
            continue
        studies.sort(key=len, reverse=True)
        study_names = [groups[0].study_name for groups in studies if groups[0].study_name]
        merged_names[directory] = study_names[0]
        if len(study_names) > 1:
            warnings.append(
                f"The transcripts in {get_directory_name(directory)} name several corpora in @ID "
                f"({', '.join(study_names[:5])}), and are counted as one child's. If they are "
                "different children's, put each child's in a directory of its own."
            )
    return [
        metadata._replace(study_name=merged_names[metadata.directory])
        if metadata.directory in merged_names
        else metadata
        for metadata in metadata_by_group
    ]


def _is_one_child(studies: list[list[UtteranceMetadata]], directory_name: str) -> bool:
    """Return whether the names, sexes, birth dates and ages of `studies` are consistent."""
    groups = [metadata for study in studies for metadata in study]
    name_keys = {compute_name_key(metadata.child_name) for metadata in groups} - {""}
    if len(name_keys) > 1 or len({metadata.child_sex for metadata in groups} - {""}) > 1:
        return False
    birth_dates = [{metadata.birth_ordinal for metadata in study} - {0} for study in studies]
    if any(
        min(abs(first - second) for first in first_dates for second in second_dates)
        > _MAX_BIRTH_DATE_ERROR_DAYS
        for first_dates, second_dates in combinations(filter(None, birth_dates), 2)
    ):
        return False
    # Two studies are unlikely to have recorded the same child on the same day.
    ages = [
        {metadata.age for metadata in study if not isnan(metadata.age.value)} for study in studies
    ]
    return compute_name_key(directory_name) in name_keys or all(
        first.isdisjoint(second) for first, second in combinations(ages, 2)
    )


def _fill_missing_names(metadata_by_group: Sequence[UtteranceMetadata]) -> list[str]:
    """Return each child's name, inferring any that is missing.

    Use the only name with the same ID or directory, or else the ID or directory name itself.
    """
    names_by_scope: dict[tuple[str, str, str], dict[str, str]] = defaultdict(dict)
    for metadata in metadata_by_group:
        if metadata.child_name:
            scope = metadata.study_name, metadata.child_id, metadata.directory
            names_by_scope[scope][compute_name_key(metadata.child_name)] = metadata.child_name
    known_children = {(scope[0], key) for scope, names in names_by_scope.items() for key in names}

    def infer_name(metadata: UtteranceMetadata) -> str:
        scope_names = list(
            names_by_scope[metadata.study_name, metadata.child_id, metadata.directory].values()
        )
        if len(scope_names) == 1 and (metadata.child_id or metadata.directory):
            return scope_names[0]
        if metadata.child_id:
            return f"child {metadata.child_id}"
        parent_name = get_directory_name(str(PurePath(metadata.directory).parent))
        if (metadata.study_name, compute_name_key(parent_name)) in known_children:
            return parent_name  # one child's transcripts are divided into subdirectories
        return get_directory_name(metadata.directory)

    return [metadata.child_name or infer_name(metadata) for metadata in metadata_by_group]
