"""In-memory migration of a stored run to the current format. The stored files are never modified.

`RunTables` migrates a run when it opens it, so all other code sees only the current format. A step
may add manifest keys, columns and tables, but changes no stored value. The manifest keeps its
stored `format_version`, `scenario` and `identity`. What a step cannot convert, it records in the
manifest, and other code tests that instead of the format version:

- in `facts`, a key that exists only in memory, if it concerns the whole run (see `RunFacts`);
- in the entry concerned otherwise, such as `laboratory.choice`, or None for `norms.measured`.

To add a format, increment FORMAT_VERSION and append a step to MIGRATION_STEPS. A step describes
two fixed formats, so it uses literal values instead of the current code's defaults.
"""

from collections.abc import Callable
from copy import deepcopy
from functools import partial
from typing import Any, NamedTuple, TypedDict

import numpy as np
import pyarrow as pa

from firstwords.analysis.results.error_denominators import add_error_denominators

type Manifest = dict[str, Any]
# Converts one row group, which has all of its table's columns. Any further arguments are the whole
# stored tables that `TableConversion.joined_names` lists.
type RowConverter = Callable[..., pa.Table]


class RunFacts(TypedDict):
    """The manifest's `facts`: properties of a run's data that depend on its stored format."""

    has_boundary_counts: bool  # if False, errors and the crossover are by wrong words only
    has_fragment_spellings: bool  # if False, a fragment is its homophone: "knee" for "-ny"
    is_pooled_by_age: bool  # if False, pooled transcripts are ordered by child
    superseded_measures: list[str]  # columns of `summary` that this release defines differently
    has_prospective_binding: bool  # if False, `binding` is by the first uses of words


class TableConversion(NamedTuple):
    """The derivation of a table from the table `source_name` of the preceding format."""

    source_name: str
    convert_rows: RowConverter
    joined_names: tuple[str, ...] = ()


# Upgrades a manifest by one format, in place. Returns the conversion of each table that it adds or
# changes, by the table's name.
type MigrationStep = Callable[[Manifest], dict[str, TableConversion]]


class Migration:
    """A run's `manifest` in the current format, and the conversions that its tables require."""

    def __init__(self, stored_manifest: Manifest) -> None:
        """Apply every step from the format of `stored_manifest` onwards to a copy of it."""
        steps = [
            step
            for source_version, step in MIGRATION_STEPS.items()
            if source_version >= stored_manifest["format_version"]
        ]
        facts = RunFacts(
            has_boundary_counts=True,
            has_fragment_spellings=True,
            is_pooled_by_age=True,
            superseded_measures=[],
            has_prospective_binding=True,
        )
        self.manifest = deepcopy(stored_manifest) if steps else dict(stored_manifest)
        self.manifest["facts"] = facts
        self._conversions_by_step = [step(self.manifest) for step in steps]

    def resolve_table(self, name: str) -> tuple[str, list[TableConversion]]:
        """Return the stored table that supplies the table `name`, and its conversions in order."""
        steps: list[TableConversion] = []
        for conversions in reversed(self._conversions_by_step):
            if name in conversions:
                steps.insert(0, conversions[name])
                name = conversions[name].source_name
        return name, steps


def _migrate_1_to_2(manifest: Manifest) -> dict[str, TableConversion]:
    """Migrate a run of release 0.1.0."""
    facts: RunFacts = manifest["facts"]
    facts["has_boundary_counts"] = False
    facts["has_fragment_spellings"] = False
    facts["is_pooled_by_age"] = False
    # The crossover is by wrong words, and accuracy is by the segmentation rule for every strategy.
    facts["superseded_measures"] += ["crossover", "crossover_months"]
    facts["superseded_measures"] += ["accuracy", "accuracy_non_words"]

    manifest["from_python"] = False
    analysis, environments = manifest["analysis"], manifest["settings"]
    analysis |= {"track": None, "categories": {}, "word_lists": {}, "built_in_catalogue": True}
    analysis |= {"held_out": None, "held_out_tests": 10}
    for finding in manifest["published"]:
        finding |= dict.fromkeys(["contrast", "tells_apart", "flips", "versus"])
        finding |= {"people": None, "experiment": None, "n": 24}
    for environment in environments:
        _upgrade_format_1_environment(environment, analysis["norms"])

    stress_modes = [environment["caregiver"]["stress"] for environment in environments]
    # Format 1 does not distinguish a user's reports from the built-in ones.
    catalogue_columns = {
        "child": "",
        "catalogue": "combined" if analysis["attested"] else "built-in",
    }
    conversions = {
        "conditions": TableConversion(
            "conditions", partial(_upgrade_format_1_conditions, stress_modes)
        ),
        "catalogue": TableConversion("catalogue", partial(_add_text_columns, catalogue_columns)),
    }
    if environments[0]["laboratory"]:
        label_columns = ["cohort", "condition", "batch", *manifest["swept"], "replicate"]
        conversions["contrasts"] = TableConversion(
            "summary", partial(_build_format_1_contrasts, label_columns)
        )
    return conversions


def _upgrade_format_1_environment(environment: dict[str, Any], norms_path: str | None) -> None:
    """Add the keys of format 2 to `environment`, an entry of the manifest's `settings`."""
    settings = environment["caregiver"]
    settings |= dict.fromkeys(["stress_mark", "repeat", "match", "name", "share"])
    settings["behaviour"] = "corpus"
    environment["caregivers"] = [
        {
            "name": "caregiver",
            "share": 1.0,
            "label": environment["label"],
            "order": settings["order"],
            "settings": deepcopy(settings),
            "behaviour": "corpus",
            "description": "",
            "parameters": {},
            "definitions": {},
        }
    ]
    environment["held_out"] = None
    # Format 1 reads only comprehension norms, and does not store their age range.
    environment["norms"] = (
        {"file": norms_path, "measure": "understands", "measured": None} if norms_path else None
    )
    diagnostics = environment["corpus"]["account"]
    diagnostics |= {"guessed_words": {}, "guessed_tokens": 0}
    diagnostics["cautions"] = _build_format_1_corpus_warnings(diagnostics, environment["label"])
    if laboratory := environment["laboratory"]:
        laboratory |= dict.fromkeys(["stream", "stream_file", "items", "contrasts", "group"])
        laboratory |= {"order": "no_repeats", "apart": [], "before": [], "groups": {}}
        laboratory |= {"foils": "all", "choice": "cuts"}


def _build_format_1_corpus_warnings(diagnostics: dict[str, Any], label: str) -> list[str]:
    """Return a warning if >= 5% of the caregivers' utterances in corpus `label` were unusable."""
    # Utterances dropped for these reasons were filtered out deliberately, or contain no speech.
    intentional_reasons = "another speaker", "another child", "outside the ages", "no words"
    unusable_counts = {
        reason: count
        for reason, count in diagnostics["dropped"].items()
        if count and reason not in intentional_reasons
    }
    unusable_count = sum(unusable_counts.values())
    if (share := unusable_count / (diagnostics["kept"] + unusable_count)) < 0.05:
        return []
    percentage = ">99%" if share >= 0.995 else f"{share:.0%}"
    reasons = "; ".join(f"{reason}: {count:,}" for reason, count in unusable_counts.items())
    return [f"{percentage} of the caregivers' utterances in {label} were dropped ({reasons})."]


def _upgrade_format_1_conditions(stress_modes: list[str], rows: pa.Table) -> pa.Table:
    """Add the columns of format 2 to `rows`. `stress_modes` has one value per environment."""
    if "stress" not in rows.column_names:
        rows = rows.append_column("stress", pa.array(stress_modes).take(rows["setting"]))
    defaults = {"description": "", "reference": "", "definitions": "{}", "caution": ""}
    return _add_text_columns(defaults, rows)


def _build_format_1_contrasts(label_columns: list[str], summary: pa.Table) -> pa.Table:
    """Return one row per learner and contrast, from the accuracy columns of `summary`."""

    def get_scores(column: str) -> np.ndarray:
        return np.asarray(summary[column], float)

    target_scores = get_scores("word_recognition")
    contrast_names = ["word vs foil"]
    accuracies, foil_scores = [get_scores("accuracy")], [get_scores("foil_recognition")]
    if "accuracy_non_words" in summary.column_names:
        contrast_names = ["word vs part-word", "word vs non-word"]
        accuracies.append(get_scores("accuracy_non_words"))
        # This score is not stored, but accuracy = 0.5 + (target_score - foil_score) / 2.
        foil_scores.append(np.clip(target_scores + 1 - 2 * accuracies[-1], 0, 1))
    indices = row_indices, contrast_indices = np.nonzero(~np.isnan(np.column_stack(accuracies)))
    labels = summary.select(list(dict.fromkeys(label_columns))).take(row_indices)
    return pa.table(
        dict(zip(labels.column_names, labels.columns, strict=True))
        | {
            "contrast": pa.array(contrast_names).take(contrast_indices),
            "choice": pa.repeat("cuts", len(labels)),
            "accuracy": np.column_stack(accuracies)[indices],
            "target_score": target_scores[row_indices],
            "foil_score": np.column_stack(foil_scores)[indices],
        }
    )


def _add_text_columns(defaults: dict[str, str], rows: pa.Table) -> pa.Table:
    """Append a constant column for each key of `defaults` that `rows` lacks."""
    for name, value in defaults.items():
        if name not in rows.column_names:
            rows = rows.append_column(name, pa.repeat(value, len(rows)))
    return rows


def _migrate_2_to_3(manifest: Manifest) -> dict[str, TableConversion]:
    """Migrate a run of release 0.2.0, which has no null learners."""
    manifest["facts"]["has_prospective_binding"] = False
    manifest["analysis"] |= {"norms_measure": None, "by_word": False}
    manifest["conditions"] = [{"changes": [], "fallbacks": {}} for _ in manifest["sizes"]]
    speech_keys: dict[str, bool | None] = dict.fromkeys(
        ("age_unit", "vowels", "variants", "variant_rate")
    )
    speech_keys |= dict.fromkeys(("resyllabify", "liaison"), False)
    for environment in manifest["settings"]:
        environment["null_setting"] = environment["pre_exposure"] = None
        environment["unclassified"] = [] if environment["classified"] else [environment["label"]]
        environment["caregiver"] |= speech_keys
        for caregiver in environment["caregivers"]:
            caregiver["settings"] |= speech_keys
    return {
        "errors": TableConversion("errors", add_error_denominators, ("stages",)),
        "binding": TableConversion("binding", _add_word_learning_columns),
        "vocabulary": TableConversion("vocabulary", _add_vocabulary_covariates),
    }


def _add_vocabulary_covariates(rows: pa.Table) -> pa.Table:
    shares = "isolated_share", "final_share", "initial_share"
    for name in (*shares, "inverse_utterance_length", "length", "earliest"):
        rows = rows.append_column(name, pa.repeat(np.nan, len(rows)))
    return rows


def _add_word_learning_columns(rows: pa.Table) -> pa.Table:
    rows = rows.append_column("words", pa.repeat(0, len(rows)))
    return rows.append_column("word_learning", pa.repeat(np.nan, len(rows)))


# Each step by the format version that it migrates from, in ascending order.
MIGRATION_STEPS: dict[int, MigrationStep] = {1: _migrate_1_to_2, 2: _migrate_2_to_3}
