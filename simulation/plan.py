"""The plan of a run: its conditions and environments, loaded and validated before simulation."""

from dataclasses import dataclass, replace

import numpy as np

from firstwords.agents.caregivers.shares import ShareSchedule
from firstwords.agents.core.errors import InputError
from firstwords.agents.core.validation import KeyPath
from firstwords.agents.plugins.schedule import resolve_count
from firstwords.agents.segmenter import Segmenter
from firstwords.agents.strategies.registry import find_strategy
from firstwords.scenarios.compatibility import validate_condition_compatibility
from firstwords.scenarios.condition import CaregiverSpec, Condition, ConditionGroup
from firstwords.scenarios.error_location import locate_errors
from firstwords.scenarios.expansion import expand_scenario
from firstwords.scenarios.loader import Scenario
from firstwords.scenarios.schema import AnalysisSettings
from firstwords.simulation.environment import (
    Environment,
    EnvironmentFactory,
    Speeches,
    resolve_utterance_count,
)
from firstwords.simulation.input_amount import (
    ConditionCorpora,
    equalize_utterance_counts,
    match_corpus_sizes,
)
from firstwords.simulation.learner_context import build_input_context
from firstwords.simulation.published_checks import validate_published_findings

NULL_STRATEGIES = ("random", "short_utterance", "final_syllable", "frequent_unit")


@dataclass(frozen=True)
class Plan:
    """All the input of a run, so that workers read no files. Reference conditions come last."""

    scenario: Scenario
    analysis: AnalysisSettings
    conditions: list[Condition]
    environments: list[Environment]
    environment_indices: list[int]  # for each condition, an index into `environments`
    # For each environment, the one whose null learners it is compared with, if there are any.
    null_environment_indices: list[int | None]

    @property
    def learner_count(self) -> int:
        """The number of learners in the scenario's cohorts."""
        return sum(condition.size for condition in self.conditions if not condition.is_reference)

    def get_environment(self, condition_index: int) -> Environment:
        """Return the environment of the condition at `condition_index`."""
        return self.environments[self.environment_indices[condition_index]]


def build_plan(scenario: Scenario) -> Plan:
    """Expand `scenario`, load its corpora and validate each strategy against its corpus."""
    analysis = scenario.settings.analysis.resolve_paths(scenario.base_directory)

    factories: dict[tuple[str | None, ...], EnvironmentFactory] = {}

    def get_factory(spec: CaregiverSpec) -> EnvironmentFactory:
        norms_settings = spec.resolve_norms(analysis)
        if (key := tuple(norms_settings.values())) not in factories:
            has_norms_override = spec.norms or spec.norms_measure
            table_path = ("corpora", str(spec.corpus_name)) if has_norms_override else ("analysis",)
            with locate_errors(scenario, [table_path], default_key="norms"):
                factories[key] = EnvironmentFactory(analysis.model_copy(update=norms_settings))
        return factories[key]

    condition_corpora: list[ConditionCorpora] = []
    for condition in expand_scenario(scenario):
        factory = get_factory(condition.caregiver_specs[0])
        condition_corpora += _load_households(scenario, factory, condition)
    validate_published_findings(scenario, [condition for condition, _ in condition_corpora])
    first_condition = condition_corpora[0][0]
    with locate_errors(scenario, _get_household_table_paths(first_condition), first_condition.cell):
        condition_corpora = match_corpus_sizes(condition_corpora)
    condition_corpora = equalize_utterance_counts(
        condition_corpora, is_split_by_seed=isinstance(analysis.held_out, float)
    )

    conditions: list[Condition] = []
    environments: list[Environment] = []
    environment_indices: list[int] = []
    first_conditions: list[Condition] = []  # of each environment
    index_by_key: dict[str, int] = {}
    cohort_indices: dict[str, int] = {}
    for condition, speeches in condition_corpora:
        key = repr(
            (condition.caregiver_specs, condition.seed, condition.child, condition.pre_exposure)
        )
        if key not in index_by_key:
            factory = get_factory(condition.caregiver_specs[0])
            index_by_key[key] = len(environments)
            environments.append(_build_environment(scenario, factory, condition, speeches))
            first_conditions.append(condition)
        cohort_index = cohort_indices.setdefault(condition.cohort, len(cohort_indices))
        try:
            validate_condition(condition, environments[index_by_key[key]])
        except InputError as error:
            raise scenario.source_map.create_error(("cohort", cohort_index), str(error)) from None
        conditions.append(condition)
        environment_indices.append(index_by_key[key])
    null_indices = _assign_null_environments(first_conditions, environments)
    for index, condition in enumerate(first_conditions):
        if condition.laboratory is None:
            # The baseline cuts after every syllable or, if the unit is the phone, never cuts.
            baseline = "syllable" if environments[index].speech.unit == "syllable" else "utterance"
            references = [_build_reference_condition(condition, baseline, "baseline")]
            for name in NULL_STRATEGIES if null_indices[index] == index else ():
                references.append(_build_reference_condition(condition, name, "null"))
            conditions += references
            environment_indices += [index] * len(references)
    return Plan(scenario, analysis, conditions, environments, environment_indices, null_indices)


def _assign_null_environments(
    conditions: list[Condition], environments: list[Environment]
) -> list[int | None]:
    """Return `Plan.null_environment_indices`, given one of the `conditions` of each environment.

    Null learners ignore stress, so environments that differ only in stress share them.
    """
    index_by_key: dict[str, int] = {}
    indices: list[int | None] = []
    for index, (condition, environment) in enumerate(zip(conditions, environments, strict=True)):
        caregivers = [
            replace(spec, settings=spec.settings.model_copy(update={"stress": "none"}))
            for spec in condition.caregiver_specs
        ]
        key = repr((caregivers, condition.seed, condition.child, condition.pre_exposure))
        is_compared = environment.scoring.is_compared_with_children
        indices.append(index_by_key.setdefault(key, index) if is_compared else None)
    return indices


def _load_households(
    scenario: Scenario, factory: EnvironmentFactory, condition: Condition
) -> list[ConditionCorpora]:
    """Return `condition` with its caregivers' speech: once, or once for each child."""
    for index, spec in enumerate(condition.caregiver_specs):
        table_paths = _get_table_paths(condition, index)
        with locate_errors(scenario, table_paths, condition.cell, default_key="corpus"):
            factory.load_corpus(spec)
    table_paths = _get_household_table_paths(condition)
    with locate_errors(scenario, table_paths, condition.cell):
        for speeches in factory.load_unsplit_speeches(condition).values():
            ShareSchedule(
                [spec.settings.share for spec in condition.caregiver_specs],
                list(map(len, speeches)),
            )
    with locate_errors(scenario, [("analysis",)], default_key="held_out"):
        speeches_by_child = factory.load_speeches_by_child(condition)
    return [
        (
            replace(condition, child=child, unqualified_child=speeches[0].diagnostics["child"])
            if child
            else condition,
            speeches,
        )
        for child, speeches in speeches_by_child.items()
    ]


def _get_table_paths(condition: Condition, caregiver_index: int) -> list[KeyPath]:
    """Return the tables that hold the settings of one caregiver of `condition`."""
    corpus_name = condition.caregiver_specs[caregiver_index].corpus_name
    corpus_paths: list[KeyPath] = [("corpora", corpus_name)] if corpus_name else []
    return [*corpus_paths, ("caregiver", caregiver_index)]


def _get_household_table_paths(condition: Condition) -> list[KeyPath]:
    return [("caregiver", index) for index in range(len(condition.caregiver_specs))]


def _build_environment(
    scenario: Scenario, factory: EnvironmentFactory, condition: Condition, speeches: Speeches
) -> Environment:
    table_paths = (
        [("laboratory",)] if condition.laboratory else _get_household_table_paths(condition)
    )
    with locate_errors(scenario, table_paths, condition.cell):
        for spec, speech in zip(condition.caregiver_specs, speeches, strict=True):
            spec.build_behaviour().validate_speech(speech, spec.settings)
            spec.build_behaviour().build_steps(resolve_count)
        utterance_count = resolve_utterance_count(condition, speeches)
        factory.concatenate_speeches(speeches)  # raises if the corpora are incompatible
    with locate_errors(scenario, [("pre_exposure",)], condition.cell):
        pre_exposure = factory.load_pre_exposure(condition, speeches)
    with locate_errors(scenario, _get_analysis_table_paths(condition.caregiver_specs[0])):
        return factory.build_environment(condition, speeches, utterance_count, pre_exposure)


def _get_analysis_table_paths(spec: CaregiverSpec) -> list[KeyPath]:
    """Return the tables that hold the analysis settings of the corpus of `spec`."""
    corpus_paths: list[KeyPath] = [("corpora", spec.corpus_name)] if spec.corpus_name else []
    return [("analysis",), *corpus_paths]


def validate_condition(condition: Condition, environment: Environment) -> None:
    """Raise InputError if the strategy of `condition` cannot learn in `environment`."""
    speech, ages = environment.speech, environment.scoring.timeline.ages
    validate_condition_compatibility(condition, speech)
    # A strategy can also reject its known words, its schedules and the unit inventory.
    unit_type_count = len(speech.symbols) if condition.has_corpus_exposure else 0
    context = build_input_context(condition, environment.speeches, {}, ages)
    strategy = condition.representative_strategies[0]
    for rule in strategy, *strategy.get_components().values():
        Segmenter(rule, unit_type_count, np.random.SeedSequence(0), context=context)


def _build_reference_condition(
    condition: Condition, strategy_name: str, group: ConditionGroup
) -> Condition:
    """Return one learner of `strategy_name`, which hears the caregivers of `condition`."""
    strategy_spec = find_strategy(strategy_name)
    cell = {
        key: value
        for key, value in condition.cell.items()
        if key.startswith(("caregiver.", "pre_exposure."))
    }
    if group == "null":
        cell = {key: value for key, value in cell.items() if not key.endswith(".stress")}
        cell |= {"seed": condition.seed} if "seed" in condition.cell else {}
    return replace(
        condition,
        cohort=strategy_spec.name,
        strategy_spec=strategy_spec,
        parameters={},
        distributions={},
        size=1,
        cell=cell,
        cell_indices=(),
        group=group,
    )
