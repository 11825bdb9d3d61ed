"""An agent-based simulator of infant word segmentation. Public names are imported on first use."""

from firstwords import analysis as analysis
from firstwords import simulation as simulation
lazy from firstwords.agents.caregivers.behaviours import Corpus, Noncontingent, Responsive
lazy from firstwords.agents.caregivers.experiment.laboratory import Laboratory
lazy from firstwords.agents.strategies.adaptor_grammar.strategy import AdaptorGrammar
lazy from firstwords.agents.strategies.algebraic import Algebraic
lazy from firstwords.agents.strategies.baselines import (
    EverySyllable,
    FinalSyllable,
    FrequentUnit,
    RandomCuts,
    ShortUtterance,
    WholeUtterance,
)
lazy from firstwords.agents.strategies.bayesian import Bayesian
lazy from firstwords.agents.strategies.developmental import Developmental
lazy from firstwords.agents.strategies.dibs import Dibs
lazy from firstwords.agents.strategies.dirichlet import Dirichlet
lazy from firstwords.agents.strategies.dmcmc import Dmcmc
lazy from firstwords.agents.strategies.dymulti import Dymulti
lazy from firstwords.agents.strategies.gibbs import Gibbs
lazy from firstwords.agents.strategies.integrated import Integrated
lazy from firstwords.agents.strategies.lexical_tp import LexicalTransitions
lazy from firstwords.agents.strategies.metrical import Metrical
lazy from firstwords.agents.strategies.parser import Parser
lazy from firstwords.agents.strategies.puddle import Puddle
lazy from firstwords.agents.strategies.stress_bias import StressBias
lazy from firstwords.agents.strategies.subtractive import Subtractive
lazy from firstwords.agents.strategies.swingley import Swingley
lazy from firstwords.agents.strategies.tp import TransitionalProbabilities
lazy from firstwords.agents.strategies.tp_usc import TransitionsUnderStress
lazy from firstwords.agents.strategies.tracx import Tracx
lazy from firstwords.agents.strategies.usc import UniqueStress
lazy from firstwords.analysis import (
    analyse_sensitivity,
    beside_published,
    between_conditions,
    between_stages,
    binding,
    binding_by_child,
    binding_differences,
    by_target,
    child_likeness,
    commonest_forms,
    compare_liaison_consonants,
    compute_liaison_agreement,
    crossovers,
    errors_by_child,
    figures,
    fit_to_people,
    pool_children,
    summarise,
    vocabulary_fit,
)
lazy from firstwords.simulation import (
    Caregiver,
    Household,
    InputError,
    Learner,
    Results,
    describe,
    estimate,
    explain,
    household,
    prepare,
    replay,
    run,
    score,
    scorecard,
    segment,
    simulate,
    trace,
)
lazy from firstwords.simulation.evaluation.battery import battery

__version__ = "0.2.0"

__all__ = [
    "AdaptorGrammar",
    "Algebraic",
    "Bayesian",
    "Caregiver",
    "Corpus",
    "Developmental",
    "Dibs",
    "Dirichlet",
    "Dmcmc",
    "Dymulti",
    "EverySyllable",
    "FinalSyllable",
    "FrequentUnit",
    "Gibbs",
    "Household",
    "InputError",
    "Integrated",
    "Laboratory",
    "Learner",
    "LexicalTransitions",
    "Metrical",
    "Noncontingent",
    "Parser",
    "Puddle",
    "RandomCuts",
    "Responsive",
    "Results",
    "ShortUtterance",
    "StressBias",
    "Subtractive",
    "Swingley",
    "Tracx",
    "TransitionalProbabilities",
    "TransitionsUnderStress",
    "UniqueStress",
    "WholeUtterance",
    "analyse_sensitivity",
    "battery",
    "beside_published",
    "between_conditions",
    "between_stages",
    "binding",
    "binding_by_child",
    "binding_differences",
    "by_target",
    "child_likeness",
    "commonest_forms",
    "compare_liaison_consonants",
    "compute_liaison_agreement",
    "crossovers",
    "describe",
    "errors_by_child",
    "estimate",
    "explain",
    "figures",
    "fit_to_people",
    "household",
    "pool_children",
    "prepare",
    "replay",
    "run",
    "score",
    "scorecard",
    "segment",
    "simulate",
    "summarise",
    "trace",
    "vocabulary_fit",
]
