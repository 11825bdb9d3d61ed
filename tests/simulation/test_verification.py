"""A run whose fingerprint differs is inspected only if its learners reproduce their stored rows."""

import json
import shutil

import pandas as pd
import pytest

import firstwords
from firstwords import InputError
from firstwords.simulation.execution.tasks import Worker
from firstwords.simulation.runs import fingerprint
from tests.helpers import REPOSITORY_ROOT, build_small_scenario, run_cli

NOISY_LABEL = "subtractive (memory_noise=5)"
CORPUS = "big dog\nbig\nthe big dog\nsee the kitty\nthe kitty\n" * 4
PLUGIN = "class Mine:\n def segment(self, u): return []\n"
COMMANDS = {
    "replay": lambda run, label, replicate: firstwords.replay(run, label, replicate, after=5),
    "explain": lambda run, label, replicate: firstwords.explain(run, "a dog", label, replicate),
    "household": firstwords.household,
    "trace": lambda run, label, replicate: firstwords.trace(run, "that's-a", label),
}


@pytest.fixture(params=["format-1", "format-2"])
def stored_run(request, tmp_path):
    return shutil.copytree(REPOSITORY_ROOT / "tests/stored" / request.param, tmp_path / "run")


@pytest.fixture
def simulated_households(monkeypatch):
    """The spec of every household that a Worker runs."""
    specs, run_household = [], Worker.run_household

    def record_household(self, environment_index, spec, *arguments, **options):
        specs.append(spec)
        return run_household(self, environment_index, spec, *arguments, **options)

    monkeypatch.setattr(Worker, "run_household", record_household)
    return specs


def run_scenario(scenario, directory, **options):
    return firstwords.run(scenario, directory, report=False, jobs=1, **options)


def increment_results_version(monkeypatch):
    monkeypatch.setattr(fingerprint, "RESULTS_VERSION", fingerprint.RESULTS_VERSION + 1)


def set_summary_value(directory, row_index, column, value):
    """Overwrite one value of the stored summary, and return the previous one."""
    summary = pd.read_parquet(directory / "summary.parquet")
    previous, summary.loc[row_index, column] = summary.loc[row_index, column], value
    summary.to_parquet(directory / "summary.parquet")
    return previous


def count_output_words(replay):
    return sum(len(line.split()) for line in replay.segmentation())


def test_every_learner_of_earlier_release_is_replayed(stored_run):
    results = firstwords.Results(stored_run)
    for row in results.summary.itertuples():
        for source in stored_run, results:
            replay = firstwords.replay(source, row.condition, row.replicate)
            assert count_output_words(replay) == row.output_words


@pytest.mark.parametrize("command", COMMANDS)
def test_tampered_row_is_rejected_with_column_and_both_values(stored_run, command):
    COMMANDS[command](stored_run, NOISY_LABEL, 1)
    expected = set_summary_value(stored_run, 3, "token_f", 0.5)
    with pytest.raises(InputError) as raised:
        COMMANDS[command](stored_run, NOISY_LABEL, 1)
    assert (
        f"replicate 1 of '{NOISY_LABEL}', summary column 'token_f' is 0.5 in the stored run and "
        f"{expected:.12g} when simulated now" in str(raised.value)
    )


def test_only_requested_learners_are_verified(stored_run):
    set_summary_value(stored_run, 3, "token_f", 0.5)
    firstwords.replay(stored_run, NOISY_LABEL, 0)
    firstwords.household(stored_run, NOISY_LABEL, 0)
    firstwords.trace(stored_run, "that's-a", "subtractive (memory_noise=0)")
    with pytest.raises(InputError, match="token_f"):
        firstwords.trace(stored_run, "that's-a")


def test_household_verifies_every_member(tmp_path):
    directory = shutil.copytree(REPOSITORY_ROOT / "tests/stored/format-1", tmp_path / "run")
    set_summary_value(directory, 4, "output_words", 1)
    with pytest.raises(InputError, match="of 'tp', summary column 'output_words' is 1 "):
        firstwords.household(directory, NOISY_LABEL)


def test_crossover_is_compared_only_since_format_2(stored_run):
    set_summary_value(stored_run, 0, "crossover", 123)
    if firstwords.Results(stored_run).manifest["versions"]["firstwords"] == "0.1.0":
        firstwords.replay(stored_run)
    else:
        with pytest.raises(InputError, match="'crossover' is 123"):
            firstwords.replay(stored_run)


def test_trace_verifies_in_the_same_pass(tmp_path, simulated_households):
    directory = shutil.copytree(REPOSITORY_ROOT / "tests/stored/format-2", tmp_path / "run")
    rates, tracked = firstwords.trace(directory, "that's-a"), firstwords.Results(directory).tracked
    columns = ["condition", "replicate", "heard", "opportunities", "made"]
    assert rates[columns].to_numpy().tolist() == tracked[columns].to_numpy().tolist()
    assert len(simulated_households) == 5  # a responsive caregiver has one learner


def test_equal_fingerprint_skips_verification(tmp_path, simulated_households):
    run_scenario(build_small_scenario(), tmp_path)
    simulated_households.clear()
    firstwords.replay(tmp_path, replicate=7, set={"size": 8})
    firstwords.household(tmp_path)
    assert not simulated_households


def test_learner_without_stored_row_is_rejected(stored_run):
    with pytest.raises(InputError, match=r"no stored results for replicate 2 of 'subtractive \("):
        firstwords.replay(stored_run, NOISY_LABEL, 2, set={"size": 3})
    with pytest.raises(InputError, match="no stored results for replicate 2"):
        firstwords.trace(stored_run, "that's-a", NOISY_LABEL, set={"size": 3})


def test_override_is_accepted_only_if_results_are_reproduced(stored_run):
    row = firstwords.Results(stored_run).summary.iloc[2]
    replay = firstwords.replay(stored_run, set={"memory_noise": 5})  # this removes the sweep
    assert count_output_words(replay) == row.output_words
    for overrides in {"memory_noise": 500}, {"seed": 2}:
        with pytest.raises(InputError, match=r"cannot be reproduced \(it was made by firstwords 0"):
            firstwords.replay(stored_run, set=overrides)


def test_condition_is_matched_by_position_if_its_label_changed(stored_run):
    for name in "summary", "conditions":
        table = pd.read_parquet(stored_run / f"{name}.parquet")
        table["condition"] = table["condition"].str.replace("memory_noise", "noise")
        table.to_parquet(stored_run / f"{name}.parquet")
    for label in NOISY_LABEL, "subtractive (noise=5)":
        assert firstwords.replay(stored_run, label).learner.name == NOISY_LABEL
        assert NOISY_LABEL in firstwords.household(stored_run, label).learners
        assert set(firstwords.trace(stored_run, "that's-a", label)["condition"]) == {NOISY_LABEL}
    set_summary_value(stored_run, 2, "token_f", 0.5)
    with pytest.raises(InputError, match="token_f"):
        firstwords.replay(stored_run, NOISY_LABEL)


def test_moved_corpus_is_accepted_and_changed_corpus_is_rejected(tmp_path, monkeypatch):
    (corpus := tmp_path / "corpus.txt").write_text(CORPUS)
    scenario = {"caregiver": {"corpus": str(corpus)}, "cohort": [{"strategy": "subtractive"}]}
    run_scenario(scenario, tmp_path / "run")
    increment_results_version(monkeypatch)
    moved = corpus.rename(tmp_path / "moved.txt")
    overrides = {"caregiver.corpus": str(moved)}
    assert firstwords.replay(tmp_path / "run", set=overrides).utterance_count == 20
    moved.write_text(CORPUS + "a dog\n")
    with pytest.raises(InputError, match=r"speech.*'utterances' is 20 in the stored run and 21 "):
        firstwords.replay(tmp_path / "run", set=overrides)


def test_changed_plugin_is_rejected_only_if_its_results_change(tmp_path):
    (plugin := tmp_path / "mine.py").write_text(PLUGIN)
    run_scenario(build_small_scenario({"strategy": f"{plugin}:Mine"}), tmp_path / "run")
    plugin.write_text(PLUGIN + "UNUSED = 1\n")
    firstwords.replay(tmp_path / "run")
    plugin.write_text(PLUGIN.replace("[]", "range(len(u))"))
    with pytest.raises(InputError, match=r"what differs: strategy code.*'output_words' is 1500 "):
        firstwords.replay(tmp_path / "run")


def test_run_in_memory_is_verified(monkeypatch):
    results = firstwords.simulate(build_small_scenario(), jobs=1)
    increment_results_version(monkeypatch)
    firstwords.replay(results, replicate=3)
    with pytest.raises(InputError, match="the run cannot be reproduced"):
        firstwords.replay(results, set={"beam": 1})


def test_experiment_is_verified(tmp_path, monkeypatch):
    run_scenario({"laboratory": {}, "cohort": [{"strategy": "tp", "size": 2}]}, tmp_path)
    increment_results_version(monkeypatch)
    firstwords.explain(tmp_path, replicate=1, after=0)
    set_summary_value(tmp_path, 1, "choice", "cuts")
    with pytest.raises(InputError, match="'choice' is cuts in the stored run and luce when"):
        firstwords.explain(tmp_path, replicate=1, after=0)


def test_each_child_is_compared_with_its_stored_row(tmp_path, monkeypatch):
    rows = ["big dog,Ann"] * 5 + ["see the kitty,Ben"] * 7
    (corpus := tmp_path / "corpus.csv").write_text("\n".join(["gloss,target_child_name", *rows]))
    caregiver = {"corpus": str(corpus), "household": "child"}
    run_scenario({"caregiver": caregiver, "cohort": [{"strategy": "tp"}]}, tmp_path / "run")
    increment_results_version(monkeypatch)
    assert set(firstwords.trace(tmp_path / "run", "big-dog")["child"]) == {"Ann", "Ben"}
    set_summary_value(tmp_path / "run", 0, "utterances", 7)
    only_ben = {"caregiver.children": "Ben"}
    assert firstwords.replay(tmp_path / "run", set=only_ben).utterance_count == 7
    with pytest.raises(InputError, match=r"'tp \(Ann\)', summary column 'utterances' is 7 "):
        firstwords.household(tmp_path / "run", "tp (Ann)")


def test_unfinished_run_is_verified_against_its_shards(tmp_path, monkeypatch):
    def interrupt_run(completed, total):
        if completed:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_scenario(build_small_scenario(), tmp_path, progress=interrupt_run)
    assert not json.loads((tmp_path / "manifest.json").read_text())["complete"]
    firstwords.replay(tmp_path, replicate=3)  # the fingerprint is equal
    increment_results_version(monkeypatch)
    (corrupt_shard := tmp_path / "parts/0-3.zip").write_bytes(b"truncated")
    firstwords.replay(tmp_path, replicate=0)
    with pytest.raises(InputError, match="summary column"):
        firstwords.replay(tmp_path, replicate=0, set={"seed": 2})
    with pytest.raises(InputError, match="no stored results for replicate 3"):
        firstwords.replay(tmp_path, replicate=3)
    assert corrupt_shard.exists()
    shutil.rmtree(tmp_path / "parts")
    with pytest.raises(InputError, match="no stored results for replicate 0"):
        firstwords.replay(tmp_path)


def test_command_line_prints_rejection_as_one_line(tmp_path):
    directory = shutil.copytree(REPOSITORY_ROOT / "tests/stored/format-2", tmp_path / "run")
    process = run_cli("replay", directory, "--set", "seed=2")
    assert (process.returncode, process.stdout, len(process.stderr.splitlines())) == (1, "", 1)
    assert "when simulated now" in process.stderr


def test_moved_corpus_names_the_override(tmp_path):
    (corpus_path := tmp_path / "corpus.txt").write_text(CORPUS)
    scenario = {"caregiver": {"corpus": str(corpus_path)}, "cohort": [{"strategy": "tp"}]}
    results = firstwords.simulate(scenario)
    moved_path = corpus_path.rename(tmp_path / "moved.txt")
    with pytest.raises(InputError, match=r"does not exist\. If it has moved.*caregiver\.corpus="):
        firstwords.replay(results)
    assert firstwords.replay(results, set={"caregiver.corpus": str(moved_path)}).segmentation()
