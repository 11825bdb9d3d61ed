"""The battery: the bundled experiments that have published findings, run for one cohort."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from firstwords.agents.core.errors import InputError
from firstwords.analysis.statistics.formatting import format_count, format_list
from firstwords.analysis.statistics.published import (
    beside_published,
    compare_with_chance,
    compute_chance_range,
    compute_share_reproduced,
)
from firstwords.scenarios.expansion import expand_scenario
from firstwords.scenarios.loader import load_scenario
from firstwords.scenarios.source_map import strip_error_location
from firstwords.simulation.runs.runner import simulate

DEFAULT_EXPERIMENTS = (
    *("frank-2010", "saffran-newport-aslin-1996", "endress-triplets", "endress-pauses"),
    *("perruchet-desaulty-2008", "giroux-rey-2009"),
    *("saffran-1996", "aslin-1998", "french-2011", "johnson-tyler-2010", "mersad-nazzi-2012"),
    *("thiessen-saffran-2003", "jusczyk-1999", "bortfeld-2005"),
)
DEFAULT_COHORT_SIZE = 30

_COMMON_COLUMNS = ["experiment", "source", "note", "condition"]
_MEAN_COLUMNS = [*_COMMON_COLUMNS, "value", "mean", "low", "high"]
_FINDING_COLUMNS = [
    *_COMMON_COLUMNS,
    *("people", "kind", "expected", "ours", "mean", "low", "high", "reproduced"),
    *("sample", "versus_sample"),
]
_DESIGN_KEY_PREFIXES = ("laboratory.", "caregiver.", "in_turn")


class BatteryResult(NamedTuple):
    """The tables that `battery` returns, which its docstring describes."""

    means: pd.DataFrame
    findings: pd.DataFrame
    skipped: pd.DataFrame

    @property
    def infant_findings(self) -> pd.DataFrame:
        """The rows of `findings` whose participants were infants."""
        return self.findings[self.findings["people"] == "infants"]

    @property
    def infant_score(self) -> float:
        """The share of infant findings reproduced. Infants' failures carry half of the weight."""
        return compute_share_reproduced(self.infant_findings)

    @property
    def infant_chance_range(self) -> tuple[float, float]:
        """The central 95% range of a coin's `infant_score` on the same findings."""
        return compute_chance_range(self.infant_findings)

    def __str__(self) -> str:
        """Return the RMSE, the infant score with its chance range, and the skipped experiments."""
        lines = []
        if len(self.means):
            mean_count = format_count(len(self.means), "published mean")
            lines.append(f"Adults: the RMSE is {self.rmse():.3f} over {mean_count}.")
        if len(self.infant_findings):
            share, (low, high) = self.infant_score, self.infant_chance_range
            lines.append(
                f"Infants: the share reproduced is {share:.2f} over "
                f"{format_count(len(self.infant_findings), 'finding')}, which is "
                f"{compare_with_chance(share, (low, high))} the range that a coin would score "
                f"({low:.2f} to {high:.2f})."
            )
        if len(self.skipped):
            names = self.skipped["experiment"].tolist()
            lines.append(f"Skipped: {format_list(names, len(names))}.")
        return "\n".join(lines) or "No published mean or infant finding was evaluated."

    def rmse(self, experiment: str | None = None) -> float:
        """Return the RMSE against adults' means in `experiment` (default: all), or NaN if none."""
        rows = self.means[self.means["experiment"] == experiment] if experiment else self.means
        return float(((rows["value"] - rows["mean"]).astype(float) ** 2).mean() ** 0.5)


def battery(
    cohort: str | Mapping[str, Any],
    *,
    corpus: str | Path | None = None,
    experiments: Sequence[str] = DEFAULT_EXPERIMENTS,
    jobs: int | None = None,
) -> BatteryResult:
    """Run the bundled experiments in memory for one cohort, without fitting any parameter.

    Args:
        cohort: A strategy's name, or a `[[cohort]]` table as a dict: any `strategy`, with its
            parameters. `size` defaults to 30. `stress` is ignored, since each experiment sets it.
        corpus: The English pre-exposure corpus (default: the named corpus `brown`).
        experiments: The names of the bundled scenarios to run (default: the whole battery).
        jobs: The maximum number of cores to use (default: all).

    Returns:
        Three tables, each with the scenario's name in `experiment`.

        `means` has a row for each published mean of adults: its `value`, and the learners' `mean`
        with its interval from `low` to `high`.

        `findings` has a row for each qualitative finding: the `people` ("infants" or "adults"),
        its `kind` ("success", "failure" or "sign"), the participants' result (`expected`), the
        learners' result (`ours`), and whether it was `reproduced`. `sample` and `versus_sample`
        name the conditions and contrast on which it was evaluated.

        `skipped` gives the `reason` for each experiment that could not be run: for example, the
        strategy needs stress or accepts fewer syllable types, or the corpus is unavailable.

        `rmse()` and `infant_score` summarize them, and `str()` gives both as text. An
        `infant_score` within `infant_chance_range` is consistent with chance.

    Raises:
        InputError: If `cohort` is invalid.

    Example:
        >>> result = battery({"strategy": "tp", "size": 5}, experiments=["aslin-1998"])
        >>> result.findings["reproduced"].tolist(), len(result.skipped)
        ([True], 0)
    """
    cohort_config = {
        "size": DEFAULT_COHORT_SIZE,
        **({"strategy": cohort} if isinstance(cohort, str) else cohort),
    }
    conditions = expand_scenario(load_scenario({"cohort": [cohort_config]}, name="the cohort"))
    if "stress" not in conditions[0].parameters:  # a user's strategy may have such a parameter
        cohort_config.pop("stress", None)
    records, skipped = [], []
    for name in experiments:
        scenario = _build_scenario(name, cohort_config, corpus)
        try:
            comparison = beside_published(simulate(scenario, jobs=jobs))
        except InputError as error:
            skipped.append((name, strip_error_location(error)))
        else:
            records += comparison.assign(experiment=name).to_dict("records")
    rows = pd.DataFrame(records, columns=[*dict.fromkeys(_MEAN_COLUMNS + _FINDING_COLUMNS)])
    findings = rows.dropna(subset="reproduced")[_FINDING_COLUMNS].astype({"reproduced": bool})
    return BatteryResult(
        rows.dropna(subset="value")[_MEAN_COLUMNS].reset_index(drop=True),
        findings.reset_index(drop=True),
        pd.DataFrame(skipped, columns=["experiment", "reason"]),
    )


def _build_scenario(
    name: str, cohort_config: dict[str, Any], corpus: str | Path | None
) -> dict[str, Any]:
    """Return the bundled scenario `name` for `cohort_config`, without its cohorts' sweep keys."""
    raw_config = load_scenario(name).raw_config
    sweep = {
        key: values
        for key, values in raw_config["sweep"].items()
        if key.startswith(_DESIGN_KEY_PREFIXES)
    }
    (caregiver,) = raw_config["caregiver"]
    if corpus is not None and "corpus" in caregiver:
        caregiver = caregiver | {"corpus": str(corpus)}
    return raw_config | {"cohort": [cohort_config], "sweep": sweep, "caregiver": caregiver}
