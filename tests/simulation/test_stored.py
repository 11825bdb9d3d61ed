"""Runs stored by earlier releases stay readable. tests/stored is never regenerated."""

import json
import shutil

import pytest

from firstwords import analysis, simulation
from firstwords.agents.core.errors import InputError
from tests.helpers import REPOSITORY_ROOT


@pytest.fixture
def format_1_directory(tmp_path):
    return shutil.copytree(REPOSITORY_ROOT / "tests/stored/format-1", tmp_path / "run")


def test_format_1_tables_report_and_export_are_complete(format_1_directory):
    results = simulation.Results(format_1_directory)
    shapes = {name: results.read(name).shape for name in results.tables}
    assert shapes == {
        "conditions": (3, 15),
        "summary": (5, 36),
        "curves": (10, 35),
        "stages": (15, 25),
        "errors": (75, 13),
        "error_forms": (45, 11),
        "attested": (820, 13),
        "catalogue": (47, 14),
    }
    assert results.summary["token_f"].round(6).tolist() == [
        0.171502,
        0.185408,
        0.100946,
        0.10845,
        0.273902,
    ]
    assert results.errors["count"].sum() == 2060
    assert results.baseline.summary["hit_rate"].tolist() == [1]
    assert "subtractive (memory_noise=5)" in results.report().read_text("utf-8")
    assert len(list(results.export().iterdir())) == len(shapes)


def test_format_2_tables_report_and_export_are_complete(tmp_path):
    results = simulation.Results(
        shutil.copytree(REPOSITORY_ROOT / "tests/stored/format-2", tmp_path / "run")
    )
    shapes = {name: results.read(name).shape for name in results.tables}
    assert shapes == {
        "conditions": (3, 15),
        "summary": (5, 51),
        "curves": (10, 46),
        "stages": (15, 36),
        "errors": (135, 19),
        "error_forms": (45, 11),
        "attested": (820, 13),
        "tracked": (10, 12),
        "held_out": (10, 23),
        "catalogue": (94, 14),
    }
    token_f = results.summary["token_f"].round(6).tolist()
    assert token_f == [0.220896, 0.322222, 0.161826, 0.209889, 0.670837]
    assert results.errors[["missed_boundaries", "false_boundaries"]].sum().tolist() == [2154, 21]
    assert "subtractive (memory_noise=5, reduced stress)" in results.report().read_text("utf-8")
    assert len(list(results.export().iterdir())) == len(shapes)


def test_format_2_binding_is_complete_and_marked_as_superseded(tmp_path):
    directory = shutil.copytree(
        REPOSITORY_ROOT / "tests/stored/children-format-2", tmp_path / "run"
    )
    results = simulation.Results(directory)
    assert {"binding_cue", "binding_pairs", "vocabulary"} < set(results.tables)
    row = analysis.binding(results).iloc[0]
    assert (round(row["binding"], 6), row["superseded"], row["beats_null"]) == (
        0.126246,
        True,
        False,
    )
    report = results.report().read_text("utf-8")
    assert "superseded definition" in report
    assert "partial correlation is" not in report
    assert "child-like on this measure" not in report


def test_format_3_tables_report_and_export_are_complete(tmp_path):
    directory = shutil.copytree(REPOSITORY_ROOT / "tests/stored/format-3", tmp_path / "run")
    results = simulation.Results(directory)
    assert analysis.binding(results)["reference"].tolist() == [False] + [True] * 4
    assert "frequent_unit" in results.report().read_text("utf-8")
    assert (results.export() / "null_binding.csv").exists()


def test_newer_format_is_rejected(format_1_directory):
    manifest = json.loads((format_1_directory / "manifest.json").read_text())
    (format_1_directory / "manifest.json").write_text(json.dumps(manifest | {"format_version": 99}))
    with pytest.raises(InputError, match="newer firstwords"):
        simulation.Results(format_1_directory)
