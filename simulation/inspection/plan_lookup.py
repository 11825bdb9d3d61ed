"""The plan of a scenario or a stored run, and the selection of one learner from it."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from firstwords.agents.core.errors import InputError, format_suggestion
from firstwords.analysis.results.files import MANIFEST_FILENAME, read_manifest
from firstwords.scenarios.loader import ScenarioSource, load_scenario
from firstwords.scenarios.overrides import Overrides
from firstwords.simulation.plan import Plan, build_plan
from firstwords.simulation.runs.fingerprint import (
    compute_fingerprint,
    describe_fingerprint_changes,
    is_comparable_fingerprint,
)
from firstwords.simulation.runs.labels import build_condition_labels
lazy from firstwords.analysis.results.migration import Migration
lazy from firstwords.simulation.execution.tasks import HouseholdSpec
lazy from firstwords.simulation.inspection.verification import RunVerifier
lazy from firstwords.simulation.runs.results import Results

type RunSource = ScenarioSource | Results


def open_source(source: RunSource, overrides: Overrides) -> tuple[Plan, RunVerifier | None]:
    """Return the plan of `source`, and the verifier that its learners must pass before use.

    The verifier is None for a scenario, and for a run whose fingerprint equals the plan's.
    """
    if isinstance(source, Mapping) or (
        isinstance(source, str | Path)
        and not (Path(source).expanduser() / MANIFEST_FILENAME).exists()
    ):
        return build_plan(load_scenario(source, overrides)), None
    run: Results | Path
    if isinstance(source, str | Path):
        run, run_name = Path(source).expanduser(), str(source)
        manifest, raw_config = Migration(read_manifest(run)).manifest, None
    else:
        run, run_name = source, str(source.folder or "the run")
        manifest, raw_config = source.manifest, source.raw_config
    if raw_config is None and manifest["from_python"]:
        raise InputError(
            f"{run_name} was run with classes or objects made in Python, which its directory does "
            "not store. Pass its scenario, or the Results that the run returned, instead."
        )
    config, base_directory = raw_config or manifest["scenario"], Path(manifest["scenario_folder"])
    try:
        plan = build_plan(load_scenario(config, overrides, base_directory, run_name))
    except InputError as error:
        if not (match := re.match(r".* does not exist\.", str(error))):
            raise
        hint = "If it has moved, give its new path, as in --set caregiver.corpus=PATH."
        raise InputError(f"{match[0]} {hint}") from None
    if (cause := _describe_mismatch(plan, manifest)) is None:
        return plan, None
    if isinstance(run, Path) and manifest["complete"]:
        run = Results(run)
    return plan, RunVerifier(plan, run, run_name, cause)


def load_learner(
    source: RunSource, overrides: Overrides, name: str | None, replicate: int
) -> tuple[Plan, int]:
    """Return the plan of `source` and the index of the condition `name`.

    Raise InputError if `source` is a run, and that `replicate` does not reproduce its results.
    """
    plan, verifier = open_source(source, overrides)
    if verifier is None:
        return plan, find_condition_index(plan, name, replicate)
    condition_index = find_condition_index(plan, verifier.translate_label(name), replicate)
    verifier.verify_household(HouseholdSpec(replicate, (condition_index,)))
    return plan, condition_index


def find_condition_index(plan: Plan, name: str | None, replicate: int) -> int:
    """Return the index of the condition labelled `name`, or of the only one in the cohort `name`.

    If `name` is None, return 0. Raise InputError if the condition has no such `replicate`.
    """
    index_by_label = {
        label: index
        for index, label in enumerate(build_condition_labels(plan))
        if not plan.conditions[index].is_reference
    }
    cohort_labels = [
        label for label, index in index_by_label.items() if plan.conditions[index].cohort == name
    ]
    if name is None:
        index = 0
    elif name in index_by_label:
        index = index_by_label[name]
    elif len(cohort_labels) == 1:
        index = index_by_label[cohort_labels[0]]
    elif cohort_labels:
        raise InputError(
            f"condition must name one condition; got the cohort '{name}', which has "
            f"{len(cohort_labels):,}: {'; '.join(cohort_labels[:12])}."
        )
    else:
        raise InputError(
            f"there is no condition '{name}'. {format_suggestion(name, index_by_label)}"
        )
    condition = plan.conditions[index]
    if not 0 <= replicate < condition.size:
        raise InputError(
            f"replicate must be from 0 to {condition.size - 1} for '{condition.cohort}'; got "
            f"{replicate}."
        )
    return index


def _describe_mismatch(plan: Plan, manifest: dict[str, Any]) -> str | None:
    """Return why `plan` may not reproduce the run of `manifest`, or None if it must."""
    if not is_comparable_fingerprint(manifest["identity"]):
        stored_checksums = [environment["checksum"] for environment in manifest["settings"]]
        checksums = [environment.speech.checksum for environment in plan.environments]
        causes = "speech" if checksums != stored_checksums else "settings or your code"
        release = manifest["versions"]["firstwords"]
        return f"it was made by firstwords {release}, and its {causes} may have changed since"
    changes = describe_fingerprint_changes(compute_fingerprint(plan), manifest["identity"])
    return f"what differs: {changes}" if changes else None
