"""Small runs of every kind, which the tests of figures share."""

import atexit
import tempfile
from functools import cache
from pathlib import Path

from firstwords import simulation
from firstwords.analysis import figures, pool_children
from tests.analysis.test_binding import WORDS, generate_recordings, write_chat_corpus
from tests.helpers import REPOSITORY_ROOT, build_small_scenario

FIGURE_NAMES = [name for name in figures.__all__ if name != "get_figure_data"]
NOISY = {"strategy": "subtractive", "size": 2, "memory_noise": 5}
LONG_NAME = "a learner with a long name that costs $5 or $6"
SMALL = {"corpus_size": 300}


def build_scenario(kind, directory):
    (directory / "es.txt").write_text("la casa\nmira el perro\nel gato come\nmira la casa\n" * 20)
    (directory / "one.txt").write_text("ball\ndog\n" * 20)
    (directory / "norms.csv").write_text(
        "word,age_months\n" + "".join(f"{word},{12 + i % 9}\n" for i, word in enumerate(WORDS))
    )
    match kind:
        case "experiment":
            return {
                "laboratory": {"vocabulary_size": 4, "word_lengths": [3], "tokens": 60},
                "cohort": [NOISY],
                "sweep": {"laboratory.tokens": [40, 60], "beam": [1, 2]},
                "published": [{"source": "A", "value": 0.7, "where": {"laboratory.tokens": 40}}],
            }
        case "one learner":
            analysis = {"replication": "gambell-yang-2005"}
            return build_small_scenario({"strategy": "subtractive"}, analysis=analysis)
        case "one window":
            analysis = {"window": 300, "track": ["a|way", "is-that", "zebra-yak"], "held_out": 0.1}
            sweep = {"beam": [1, 2], "usc": [True, False]}
            return build_small_scenario(NOISY, caregiver=SMALL, analysis=analysis, sweep=sweep)
        case "batch":
            analysis = {"built_in_catalogue": False, "track": ["zebra-yak"]}
            return build_small_scenario(
                {"strategy": "swingley"}, caregiver=SMALL, analysis=analysis
            )
        case "sampler":
            cohort = {"strategy": "gibbs", "iterations": 3, "chains": 2}
            return build_small_scenario(cohort, caregiver=SMALL)
        case "no function words":
            caregiver = {"corpus": str(directory / "es.txt"), "language": "es"}
            cohort = NOISY | {"memory_noise": {"distribution": "uniform", "low": 1, "high": 9}}
            return {"caregiver": caregiver, "cohort": [cohort]}
        case "no stages":
            return build_small_scenario(NOISY, caregiver={"corpus_size": 2})
        case "two caregivers":
            caregivers = [
                SMALL | {"name": "mother"},
                SMALL | {"name": "$father$", "corpus_seed": 2},
            ]
            return {"caregiver": caregivers, "cohort": [NOISY], "analysis": {"early": 1, "late": 1}}
        case "awkward":  # 16 conditions with long names, and schedules
            schedule = {"at": [0, 200], "values": [100, 5]}
            cohorts = [
                NOISY | {"name": LONG_NAME, "memory_noise": schedule},
                NOISY | {"name": "another_long_name_without_any_spaces_in_it", "usc": True},
            ]
            analysis = {"window": 100, "track": ["a|way", "that's-a", "is-that"], "held_out": 0.1}
            sweep = {"beam": [1, 2], "mishearing": [0, 0.001, 0.01, 0.1]}
            return build_small_scenario(
                *cohorts, caregiver={"corpus_size": 600}, analysis=analysis, sweep=sweep
            )
        case "no errors":
            return {
                "caregiver": {"corpus": str(directory / "one.txt")},
                "cohort": [{"strategy": "tp"}],
                "analysis": {"categories": {"chunks": ["*-it"]}},
            }
    (corpus := directory / "corpus").mkdir()
    recordings = {name: generate_recordings(seed) for seed, name in enumerate(["Al", "Bo", "Cy"])}
    return {
        "caregiver": write_chat_corpus(corpus, **recordings) | {"household": "child"},
        "cohort": [NOISY],
        "sweep": {"memory_noise": range(1, 7)},
        "analysis": {"norms": str(directory / "norms.csv"), "track": ["red-ball"], "window": 50},
    }


@cache
def _create_input_directory(kind):
    directory = tempfile.TemporaryDirectory()
    atexit.register(directory.cleanup)
    return directory


@cache
def load_run(kind):
    if "format" in kind:
        return simulation.Results(REPOSITORY_ROOT / "tests" / "stored" / kind)
    if kind == "pooled":
        return pool_children(load_run("children"))
    directory = Path(_create_input_directory(kind).name)
    return simulation.simulate(build_scenario(kind, directory), jobs=1)


# For each public figure, the most demanding kind of run that gives it.
DEMANDING_RUNS = dict.fromkeys(FIGURE_NAMES, "awkward") | {
    "against_people": "experiment",
    "choices": "experiment",
    "binding_points": "children",
    "vocabulary": "children",
    "by_caregiver": "two caregivers",
    "convergence": "sampler",
    "tp_settling": "one learner",
}
