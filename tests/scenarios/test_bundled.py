"""End-to-end runs of the bundled scenarios, with two learners per cohort."""

import shutil

import pytest

import firstwords
from firstwords.scenarios.bundled import find_bundled_scenarios


@pytest.mark.parametrize("name", find_bundled_scenarios())
def test_bundled_scenario_runs_and_writes_report(name, data, named_brown, tmp_path):
    for path in [*data.glob("*/*.zip"), *data.glob("languages/*.txt")]:
        (tmp_path / path.name).symlink_to(path)
    scenario = shutil.copy(find_bundled_scenarios()[name], tmp_path)
    overrides = {"size": 2} | ({"sweep.points": 4} if name == "sensitivity" else {})
    results = firstwords.run(scenario, tmp_path / "run", set=overrides)
    assert results.manifest["name"] == name
    assert results.summary["accuracy" if results.is_experiment else "token_f"].between(0, 1).any()
    assert "Methods" in (tmp_path / "run/report.html").read_text("utf-8")
