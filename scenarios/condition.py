"""The validated configuration of one cohort in one sweep cell."""

from contextlib import suppress
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Literal, cast

import numpy as np
from pydantic import ValidationError

from firstwords.agents.caregivers.behaviours import Behaviour, RespondingBehaviour
from firstwords.agents.caregivers.experiment.laboratory import Laboratory
from firstwords.agents.caregivers.settings import CaregiverSettings
from firstwords.agents.core.errors import InputError
from firstwords.agents.core.rng import create_seed_sequence
from firstwords.agents.plugins.base import Plugin
from firstwords.agents.plugins.registry import PluginSpec
from firstwords.agents.plugins.schedule import Schedule
from firstwords.agents.strategies.base import Strategy
from firstwords.scenarios.distributions import (
    Distribution,
    list_representative_samples,
    round_sample,
)
from firstwords.scenarios.schema import AnalysisSettings, PreExposureSettings

_MAX_SAMPLING_ATTEMPTS = 1000

type ConditionGroup = Literal["cohorts", "baseline", "null"]


@dataclass(frozen=True)
class CaregiverSpec:
    """The speech settings and the behaviour of one caregiver."""

    settings: CaregiverSettings
    behaviour_spec: PluginSpec
    parameters: dict[str, Any]  # the behaviour's explicitly set parameters
    corpus_name: str | None = None  # NAME, if the corpus is a [corpora.NAME] table
    norms: str | None = None  # the path of that table's vocabulary norms
    norms_measure: str | None = None  # that table's choice of comprehension or production

    def resolve_norms(self, analysis: AnalysisSettings) -> dict[str, str | None]:
        """Return the `norms` and `norms_measure` of this corpus, which default to `analysis`'s."""
        norms = self.norms or analysis.norms
        measure = self.norms_measure or analysis.norms_measure
        return {"norms": norms, "norms_measure": measure if norms else None}

    def build_behaviour(self) -> Behaviour:
        """Return a new instance of the behaviour."""
        behaviour_class: type[Behaviour] = self.behaviour_spec.load_class()
        return behaviour_class.model_validate(self.parameters)

    @property
    def uses_feedback(self) -> bool:
        """Whether the caregiver's speech depends on the learner's output."""
        return issubclass(self.behaviour_spec.load_class(), RespondingBehaviour)


@dataclass(frozen=True)
class Condition:
    """One cohort in one sweep cell: `size` learners that differ only in their random streams."""

    cohort: str
    strategy_spec: PluginSpec
    parameters: dict[str, Any]  # the strategy parameters that all learners share
    distributions: dict[str, Distribution]  # the parameters that each learner samples
    size: int
    seed: int
    caregiver_specs: tuple[CaregiverSpec, ...]
    cell: dict[str, Any] = field(default_factory=dict)  # the swept keys that affect it
    child: str | None = None  # the child whose transcripts are the input, if household = "child"
    # The child's name without the study or ID that distinguishes it from a namesake in the corpus.
    unqualified_child: str = ""
    group: ConditionGroup = "cohorts"
    pre_exposure: PreExposureSettings | None = None
    # In a sensitivity design, the indices of the cells that give this condition.
    cell_indices: tuple[int, ...] = ()

    def __getstate__(self) -> dict[str, Any]:
        """Pickle only the fields. A cached strategy may be of a class that cannot be imported."""
        return {item.name: getattr(self, item.name) for item in fields(self)}

    @property
    def is_reference(self) -> bool:
        """Whether it is a baseline or a null learner, which a run adds without being asked."""
        return self.group != "cohorts"

    @property
    def caregiver_settings(self) -> CaregiverSettings:
        """The first caregiver's settings, which include the household-wide settings."""
        return self.caregiver_specs[0].settings

    @cached_property
    def laboratory(self) -> Laboratory | None:
        """The experiment, or None if the condition is not an experiment."""
        spec = self.caregiver_specs[0]
        is_experiment = spec.behaviour_spec.load_class() is Laboratory
        return cast(Laboratory, spec.build_behaviour()) if is_experiment else None

    @property
    def uses_feedback(self) -> bool:
        """Whether any caregiver uses feedback, so that each learner needs a separate household."""
        return any(spec.uses_feedback for spec in self.caregiver_specs)

    @property
    def has_corpus_exposure(self) -> bool:
        """Whether the learners hear the corpus; in an experiment, as pre-exposure."""
        return self.laboratory is None or self.laboratory.raised_on > 0

    def create_seed_sequence(self, replicate: int, *names: str) -> np.random.SeedSequence:
        """Return the seed sequence of the stream `names` in `replicate`.

        It is independent of `cell`, so that cells are compared on common random numbers.
        """
        return create_seed_sequence(self.seed, replicate, self.unqualified_child, *names)

    def build_strategy(self, replicate: int) -> Strategy:
        """Return the strategy of learner `replicate`, resampling out-of-range parameter values."""
        strategy_class: type[Strategy] = self.strategy_spec.load_class()
        rngs = {
            key: np.random.default_rng(
                self.create_seed_sequence(replicate, "draw", self.cohort, key)
            )
            for key in self.distributions
        }
        for _ in range(_MAX_SAMPLING_ATTEMPTS):
            sample = {key: self.distributions[key].sample_value(rng) for key, rng in rngs.items()}
            with suppress(ValidationError):
                return strategy_class.model_validate(
                    self.parameters | round_sample(strategy_class, sample)
                )
        raise InputError(
            f"cohort '{self.cohort}': {_MAX_SAMPLING_ATTEMPTS:,} consecutive samples of "
            f"{', '.join(self.distributions)} were outside the valid range."
        )

    def sample_parameters(self, replicate: int) -> dict[str, Any]:
        """Return the parameter values that learner `replicate` samples from `distributions`."""
        values = self.build_strategy(replicate).get_parameters() if self.distributions else {}
        return {key: format_table_value(values.get(key)) for key in self.distributions}

    @cached_property
    def representative_strategies(self) -> list[Strategy]:
        """Strategies that together have every trait that a learner's strategy can have."""
        strategy_class: type[Strategy] = self.strategy_spec.load_class()
        samples = list_representative_samples(strategy_class, self.distributions)
        return [strategy_class.model_validate(self.parameters | sample) for sample in samples]

    def list_rules(self) -> list[Strategy]:
        """Return the representative strategies, their scheduled variants and their components."""
        strategies = self.representative_strategies
        return [rule for strategy in strategies for rule in strategy.iter_all_variants()]

    def list_variation_sources(self) -> list[str]:
        """Return the sources of variation among the learners, which confidence intervals cover."""
        specs = self.caregiver_specs
        orders = {spec.settings.order for spec in specs}
        if self.pre_exposure and self.pre_exposure.utterances != 0:
            orders.add(self.pre_exposure.order or self.caregiver_settings.order)
        has_random_order = orders != {"transcript"}
        has_random_behaviour = any(
            variant.is_random
            for spec in specs
            for variant in spec.build_behaviour().list_variants()
        )
        speech_settings = [self.pre_exposure, *(spec.settings for spec in specs)]
        has_variants = any(
            item and item.variants and item.variant_rate != 0 for item in speech_settings
        )
        sources = {
            "order of speech": has_random_order and self.has_corpus_exposure,
            "pronunciation": has_variants,
            "stimuli": self.laboratory is not None,
            "caregiver's behaviour": has_random_behaviour and self.laboratory is None,
            "noise": any(rule.is_random for rule in self.list_rules()),
            "individual differences": bool(self.distributions),
        }
        return [name for name, is_present in sources.items() if is_present]


def format_table_value(value: Any) -> Any:
    """Return a parameter's `value` as result tables store it: a schedule or a plugin is text."""
    return str(value) if isinstance(value, Schedule | Plugin) else value
