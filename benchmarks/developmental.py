"""Binding, ablations and leave-one-out cross-validation of the `developmental` strategy.

python -m benchmarks.developmental [--data DIRECTORY] [--jobs N] [PART ...]
"""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import firstwords
from benchmarks.children import print_binding_table
from benchmarks.measure import create_argument_parser, print_table
from firstwords.agents.strategies.developmental import Developmental
from firstwords.analysis.report.elements import format_number
from firstwords.scenarios.loader import load_scenario
from firstwords.simulation.evaluation.battery import battery

type Parameters = dict[str, Any]
type GridPoint = tuple[int, ...]  # for each weight, the number of steps from its initial value

LANGUAGES = ("english", "german", "japanese", "spanish")

# Each weight's initial value and step size. The initial values are those of `integrated`.
# `lean` is a cut's log-odds at 7 bits after 3,000 utterances. It reparameterizes `even_bits`,
# which cannot vary independently of `entropy` and `restraint`.
GRID = {
    "edges": (0.2, 0.1),
    "cohesion": (0.2, 0.05),
    "entropy": (1.0, 0.2),
    "lean": (0.0, 0.2),
    "restraint": (0.0, 0.1),
    "known": (2.3, 0.3),
    "frequency": (0.5, 0.05),
    "spelling": (0.3, 0.05),
}
BROWN_TARGET_F = 0.925  # a fit that includes English is penalized by late Brown's shortfall
BASE_SCORES = (5, 8, 11, 14, 17, 20)

ABLATIONS: list[Parameters] = [
    {},
    *({"practice": 0}, {"practice": 400}, {"store_chunks": True}, {"span": 4}),
    *({"seniority": False}, {"variety": 0}, {"edges": 0}, {"cohesion": 0}),
    {"restraint": 0, "even_bits": 7.57},  # the same odds after 3,000 utterances
    *({"entropy": 0, "restraint": 0}, {"familiarity": False}),
]


class Study:
    """The analyses, on the corpora in `data_directory`. Each public method prints its tables."""

    def __init__(self, data_directory: Path, job_count: int | None) -> None:
        self._data_directory, self._job_count = data_directory, job_count
        self._token_f_cache: dict[tuple[str, str], float] = {}

    def cross_validate_languages(self) -> None:
        """Refit all eight weights with each language held out in turn."""
        rows, held_out_scores = [], []
        for language in LANGUAGES:
            fitted = self._fit_weights([other for other in LANGUAGES if other != language])
            held_out_scores.append(self._compute_token_f(language, [fitted])[0])
            scores = self._compute_token_f(language, [{}])[0], held_out_scores[-1]
            brown_score = self._compute_token_f("brown", [fitted])[0]
            rows.append(
                [language, *map(format_number, (*scores, brown_score)), _format_parameters(fitted)]
            )
        means = self._compute_mean_token_f(LANGUAGES, [{}])[0], np.mean(held_out_scores)
        header = ["language", "token F", "held out", "Brown, late", "fitted parameters"]
        print_table(header, [*rows, ["mean", *map(format_number, means), "", ""]])

    def evaluate_binding(self) -> None:
        """Score the defaults and `practice = 0` on the 15 children, beside the null learners."""
        cases = {"developmental": {}, "practice = 0": {"practice": 0}}
        results = self._simulate_cases(
            cases, ["chat/Brown.zip", "chat/Manchester.zip"], household="child"
        )
        print_binding_table(results)

    def cross_validate_adults(self) -> None:
        """Refit `base_score` with each of Frank et al.'s experiments held out in turn."""
        config = load_scenario("frank-2010").raw_config
        sweep = {
            key: values for key, values in config["sweep"].items() if not key.startswith("cohort.")
        }
        scenario = config | {
            "cohort": [{"strategy": Developmental, "size": 30}],
            "sweep": {"base_score": list(BASE_SCORES)} | sweep,
        }
        fit = firstwords.fit_to_people(firstwords.simulate(scenario, jobs=self._job_count))
        columns = ["base_score", "r", "rmse", *(name for name in fit if "left_out" in name)]
        print_table(columns, (map(format_number, row) for row in fit[columns].to_numpy()))

    def evaluate_ablations(self) -> None:
        """Score each ablation without refitting, so removing a cue also shifts the rate of cuts."""
        columns = (
            self._compute_token_f("brown", ABLATIONS),
            self._compute_mean_token_f(LANGUAGES, ABLATIONS),
        )
        print_table(
            ["", "Brown, late", "four languages", "Frank", "iambs, young", "older"],
            (
                [
                    _format_parameters(case),
                    *map(format_number, scores),
                    *self._run_experiments(case),
                ]
                for case, *scores in zip(ABLATIONS, *columns, strict=True)
            ),
        )

    def _fit_weights(self, languages: Sequence[str]) -> Parameters:
        """Hill-climb on `GRID` to a local maximum of mean token F over `languages`.

        A neighbour is a step in one weight, or the sum of all the steps that improve the objective.
        """

        def compute_objective(points: Sequence[GridPoint]) -> np.ndarray:
            cases = list(map(_convert_to_parameters, points))
            brown_scores = (
                self._compute_token_f("brown", cases) if "english" in languages else BROWN_TARGET_F
            )
            return self._compute_mean_token_f(languages, cases) + np.minimum(
                brown_scores - BROWN_TARGET_F, 0
            )

        current_point = np.zeros(len(GRID), int)
        steps = np.concatenate([np.eye(len(GRID), dtype=int), -np.eye(len(GRID), dtype=int)])
        while True:
            points = [current_point, *filter(_is_feasible, current_point + steps)]
            values = compute_objective(points)
            points.append(
                current_point + (np.array(points) - current_point)[values > values[0]].sum(axis=0)
            )
            if (best_index := compute_objective(points).argmax()) == 0:
                return _convert_to_parameters(current_point)
            current_point = points[best_index]

    def _compute_mean_token_f(
        self, languages: Sequence[str], cases: Sequence[Parameters]
    ) -> np.ndarray:
        return np.mean([self._compute_token_f(language, cases) for language in languages], axis=0)

    def _compute_token_f(self, corpus: str, cases: Sequence[Parameters]) -> np.ndarray:
        """Return each case's token F on a whole language, or on the late stage of "brown"."""
        if uncached_cases := [
            case for case in cases if (corpus, _format_parameters(case)) not in self._token_f_cache
        ]:
            is_brown = corpus == "brown"
            results = self._simulate_cases(
                {str(index): case for index, case in enumerate(uncached_cases)},
                ["brown-2011.txt" if is_brown else f"languages/{corpus}.txt"],
            )
            rows = results.stages.query("stage == 'late'") if is_brown else results.summary
            for cohort, token_f in zip(rows["cohort"], rows["token_f"], strict=True):
                self._token_f_cache[corpus, _format_parameters(uncached_cases[int(cohort)])] = (
                    token_f
                )
        return np.array([self._token_f_cache[corpus, _format_parameters(case)] for case in cases])

    def _run_experiments(self, case: Parameters) -> list[str]:
        """Return the RMSE on Frank et al., and the preferences for iambs in Thiessen & Saffran."""
        result = battery(
            {"strategy": Developmental(**case), "size": 12},
            corpus=self._data_directory / "brown-2011.txt",
            experiments=["frank-2010", "thiessen-saffran-2003"],
            jobs=self._job_count,
        )
        iamb_preferences = result.findings.query("kind == 'sign'")["mean"]
        return [
            format_number(result.rmse()),
            *(format_number(mean, 2) for mean in iamb_preferences),
        ]

    def _simulate_cases(
        self,
        cases: Mapping[str, Parameters],
        corpus_paths: Iterable[str],
        **caregiver_settings: str,
    ) -> Any:
        """Simulate one cohort per item of `cases`, named by its key."""
        corpora = [str(self._data_directory / path) for path in corpus_paths]
        scenario = {
            "caregiver": {"corpus": corpora, "stress": "none"} | caregiver_settings,
            "cohort": [
                {"name": name, "strategy": Developmental(**case)} for name, case in cases.items()
            ],
            "analysis": {"forms": 0, "window": 1_000_000},
        }
        return firstwords.simulate(scenario, jobs=self._job_count)


def _compute_weights(point: GridPoint) -> Parameters:
    axes = zip(GRID.items(), map(int, point), strict=True)
    return {name: round(start + step * step_count, 2) for (name, (start, step)), step_count in axes}


def _is_feasible(point: GridPoint) -> bool:
    weights = _compute_weights(point)
    return weights["entropy"] > 0 and all(weights[name] >= 0 for name in weights.keys() - {"lean"})


def _convert_to_parameters(point: GridPoint) -> Parameters:
    weights = _compute_weights(point)
    lean = weights.pop("lean") + 8 * weights["restraint"]  # ln(3,000) is about 8
    return weights | {"even_bits": round(max(7 - lean / weights["entropy"], 0), 2)}


def _format_parameters(case: Parameters) -> str:
    return ", ".join(f"`{key} = {str(value).lower()}`" for key, value in case.items()) or "defaults"


def main() -> None:
    parts = {
        "languages": Study.cross_validate_languages,
        "children": Study.evaluate_binding,
        "adults": Study.cross_validate_adults,
        "ablations": Study.evaluate_ablations,
    }
    parser = create_argument_parser(__doc__)
    parser.add_argument("parts", nargs="*", choices=parts, help="the parts to run (default: all)")
    parser.add_argument("--jobs", type=int, help="the number of cores to use (default: all)")
    arguments = parser.parse_args()
    study = Study(arguments.data, arguments.jobs)
    for name in arguments.parts or parts:
        parts[name](study)


if __name__ == "__main__":
    main()
