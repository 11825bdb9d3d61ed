"""In-memory migration of runs that earlier releases stored."""

import json
import shutil

import pandas as pd
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from firstwords import simulation
from firstwords.agents.core.errors import InputError
from firstwords.analysis.children.vocabulary import describe_norms_measure, get_norms_max_ages
from firstwords.analysis.report.sections.registry import build_sections
from firstwords.analysis.results.files import FORMAT_VERSION, read_manifest
from firstwords.analysis.results.migration import MIGRATION_STEPS, Migration, TableConversion
from firstwords.analysis.results.tables import RunTables
from firstwords.analysis.statistics.comparisons import crossovers
from firstwords.analysis.statistics.published import beside_published
from firstwords.analysis.statistics.result_warnings import collect_result_warnings
from tests.helpers import REPOSITORY_ROOT

STORED_DIRECTORY = REPOSITORY_ROOT / "tests/stored"
CORPUS_RUN = STORED_DIRECTORY / "format-1"
EXPERIMENT_RUN = STORED_DIRECTORY / "experiment-format-1"


def read_files(directory):
    return {
        path.relative_to(directory).as_posix(): path.read_bytes() for path in directory.rglob("*.*")
    }


def open_with_manifest(directory, manifest):
    """Open the tables in `directory` in memory, with `manifest` as their stored manifest."""
    return RunTables((manifest, read_files(directory)))


def flatten_json(value, path=()):
    """Return the scalars and empty containers in `value`, by their path of keys and indices."""
    if not (value and isinstance(value, dict | list)):
        return {path: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {
        leaf_path: leaf
        for key, item in items
        for leaf_path, leaf in flatten_json(item, (*path, key)).items()
    }


def list_manifest_sections(manifest):
    """Return the dicts of `manifest` whose keys depend only on the format."""
    environment = manifest["settings"][0]
    return [
        *(manifest, manifest["analysis"], environment, environment["caregiver"]),
        *(environment["caregivers"][0], environment["corpus"], environment["corpus"]["account"]),
    ]


def test_every_earlier_format_has_a_step():
    assert list(MIGRATION_STEPS) == list(range(1, FORMAT_VERSION))


@pytest.mark.parametrize(
    ("directory", "expected_shapes"),
    [
        (
            CORPUS_RUN,
            {
                "conditions": (3, 15),
                "summary": (5, 36),
                "curves": (10, 35),
                "stages": (15, 25),
                "errors": (75, 13),
                "error_forms": (45, 11),
                "attested": (820, 13),
                "catalogue": (47, 14),
            },
        ),
        (EXPERIMENT_RUN, {"conditions": (2, 14), "summary": (4, 9), "contrasts": (8, 9)}),
    ],
)
def test_migrated_table_shapes(directory, expected_shapes):
    results = RunTables(directory)
    assert {name: results.read(name).shape for name in results.tables} == expected_shapes


@pytest.mark.parametrize(
    "directory", sorted(STORED_DIRECTORY.iterdir()), ids=lambda path: path.name
)
def test_stored_values_are_unchanged(directory):
    results = RunTables(directory)
    for path in directory.rglob("*.parquet"):
        stored = pq.read_table(path).to_pandas()
        subdirectories = {"baseline": results.baseline, "null": results.null_learners}
        migrated = subdirectories.get(path.parent.name, results).read(path.stem)
        pd.testing.assert_frame_equal(migrated.iloc[:, : stored.shape[1]], stored, check_exact=True)
    stored_values = flatten_json(read_manifest(directory))
    migrated_values = flatten_json(results.manifest)
    assert {path: migrated_values[path] for path in stored_values} == stored_values


def test_report_and_export_leave_the_stored_files_unchanged(tmp_path):
    directory = shutil.copytree(EXPERIMENT_RUN, tmp_path / "run")
    results = simulation.Results(directory)
    page = results.report(tmp_path / "report", jobs=1).read_text("utf-8")
    assert "Under the segmentation rule" in page
    assert "Luce" not in page
    assert len(pd.read_csv(results.export(tmp_path / "csv") / "contrasts.csv")) == 8
    assert read_files(directory) == read_files(EXPERIMENT_RUN)


def test_migration_does_not_mutate_its_argument():
    manifest = read_manifest(EXPERIMENT_RUN)
    Migration(manifest)
    assert manifest == read_manifest(EXPERIMENT_RUN)


def test_migrated_experiment_has_the_keys_and_columns_of_a_new_one():
    migrated = RunTables(EXPERIMENT_RUN)
    current = simulation.simulate(migrated.manifest["scenario"], jobs=1)
    migrated_keys, current_keys = (
        [
            set(section)
            for section in (
                *list_manifest_sections(manifest),
                manifest["settings"][0]["laboratory"],
                manifest["published"][0],
            )
        ]
        for manifest in (migrated.manifest, current.manifest)
    )
    assert migrated_keys == current_keys
    for name in "conditions", "contrasts":
        assert list(migrated.read(name).dtypes.items()) == list(current.read(name).dtypes.items())


def test_facts_record_what_cannot_be_converted():
    assert RunTables(CORPUS_RUN).manifest["facts"] == {
        "has_boundary_counts": False,
        "has_fragment_spellings": False,
        "is_pooled_by_age": False,
        "superseded_measures": ["crossover", "crossover_months", "accuracy", "accuracy_non_words"],
        "has_prospective_binding": False,
    }
    assert RunTables(STORED_DIRECTORY / "format-2").manifest["facts"] == {
        "has_boundary_counts": True,
        "has_fragment_spellings": True,
        "is_pooled_by_age": True,
        "superseded_measures": [],
        "has_prospective_binding": False,
    }
    assert RunTables(EXPERIMENT_RUN).manifest["settings"][0]["laboratory"]["choice"] == "cuts"


def test_analysis_reads_facts_instead_of_the_format_version():
    results = RunTables(CORPUS_RUN)
    del results.manifest["format_version"]
    with pytest.raises(InputError, match="count='boundaries' requires"):
        crossovers(results, "boundaries")
    elements = [element for section in build_sections(results) for element in section.elements]
    text = " ".join(element for element in elements if isinstance(element, str))
    assert "This run stored only counts of wrong words" in text
    assert "written as a homophonous word, if one exists" in text


def test_read_selects_and_filters_added_columns():
    results = RunTables(CORPUS_RUN)
    assert results.read("conditions", ["stress"], cohort="tp").to_numpy().tolist() == [["reduced"]]
    assert results.read("conditions", ["cohort"], stress=["reduced", "none"]).shape == (3, 1)
    assert results.read("conditions", ["caution"], stress="none").shape == (0, 1)
    assert results.read("catalogue", ["child"], catalogue="built-in").shape == (47, 1)
    assert results.baseline.read("conditions", ["definitions"]).to_numpy().tolist() == [["{}"]]


def test_contrasts_are_derived_from_summary():
    results = RunTables(EXPERIMENT_RUN)
    columns = ["accuracy", "target_score", "foil_score"]
    part_words, non_words = (
        results.read("contrasts", columns, contrast=f"word vs {foil}", choice="cuts")
        for foil in ("part-word", "non-word")
    )
    expected = results.summary[["accuracy", "word_recognition", "foil_recognition"]]
    assert part_words.to_numpy().tolist() == expected.to_numpy().tolist()
    assert non_words["accuracy"].tolist() == results.summary["accuracy_non_words"].tolist()
    assert non_words.eval("0.5 + (target_score - foil_score) / 2").tolist() == pytest.approx(
        non_words["accuracy"].tolist()
    )
    assert beside_published(results)["finding"].tolist() == [0, 0, 1, 1]


def test_passage_experiment_has_one_contrast_across_row_groups(tmp_path):
    directory = shutil.copytree(EXPERIMENT_RUN, tmp_path / "run")
    summary = pq.read_table(directory / "summary.parquet").drop_columns("accuracy_non_words")
    pq.write_table(summary, directory / "summary.parquet", row_group_size=3)
    contrasts = RunTables(directory).contrasts
    assert contrasts["contrast"].tolist() == ["word vs foil"] * 4
    assert contrasts["accuracy"].tolist() == summary["accuracy"].to_pylist()


def test_steps_are_applied_in_order(monkeypatch):
    def migrate_to_next_format(manifest):
        manifest["facts"]["superseded_measures"].append("foil_score")
        conversion = TableConversion(
            "contrasts", lambda rows: rows.append_column("rule", pc.utf8_upper(rows["choice"]))
        )
        return {"contrasts": conversion}

    monkeypatch.setitem(MIGRATION_STEPS, FORMAT_VERSION, migrate_to_next_format)
    results = RunTables(EXPERIMENT_RUN)
    assert results.read("contrasts", ["rule"], cohort="tp")["rule"].tolist() == ["CUTS"] * 4
    assert results.manifest["facts"]["superseded_measures"][-1] == "foil_score"
    assert "contrasts" not in RunTables(CORPUS_RUN).tables


def test_catalogue_with_user_reports_is_named_combined():
    manifest = read_manifest(CORPUS_RUN)
    manifest["analysis"]["attested"] = "errors.csv"
    assert set(open_with_manifest(CORPUS_RUN, manifest).catalogue["catalogue"]) == {"combined"}


@pytest.mark.parametrize(
    ("drop_counts", "expected_percentages"),
    [
        ({"another speaker": 3600}, []),
        ({"unintelligible": 21}, []),
        ({"unintelligible": 22}, ["5%"]),
        ({"another speaker": 3600, "unintelligible": 400}, ["50%"]),
    ],
)
def test_dropped_utterance_warning_ignores_other_speakers(drop_counts, expected_percentages):
    manifest = read_manifest(CORPUS_RUN)  # 400 utterances were kept
    manifest["settings"][0]["corpus"]["account"]["dropped"] = drop_counts
    warnings = collect_result_warnings(open_with_manifest(CORPUS_RUN, manifest))
    assert [text for text in warnings if "dropped" in text] == [
        f"{percentage} of the caregivers' utterances in synthetic were dropped "
        f"(unintelligible: {drop_counts['unintelligible']})."
        for percentage in expected_percentages
    ]


def test_transcripts_are_described_as_pooled_by_child():
    manifest = read_manifest(CORPUS_RUN)
    environment = manifest["settings"][0]
    environment["caregiver"]["order"] = "transcript"
    environment["corpus"]["children"] = {"Ann": {"min_age": 30}, "Bo": {"min_age": 20}}
    warnings = collect_result_warnings(open_with_manifest(CORPUS_RUN, manifest))
    assert "Ann and Bo are pooled one child after another" in " ".join(warnings)


def test_unrecorded_norms_age_range_is_read_from_the_file_if_it_exists(tmp_path):
    manifest, norms_path = read_manifest(CORPUS_RUN), tmp_path / "norms.csv"
    manifest["analysis"]["norms"] = str(norms_path)
    results = open_with_manifest(CORPUS_RUN, manifest)
    assert results.manifest["settings"][0]["norms"]["measured"] is None
    assert describe_norms_measure(results) == "understand"
    assert get_norms_max_ages(results) is None
    norms_path.write_text("word,age_months\ndog,12\ncup,17\n")
    assert set(get_norms_max_ages(results).values()) == {17}


def test_migrated_manifest_is_json_serializable():
    manifest = RunTables(EXPERIMENT_RUN).manifest
    assert json.loads(json.dumps(manifest)) == manifest
