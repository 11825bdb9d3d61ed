"""Running scenarios and inspecting learners. Each public name is imported on first use."""

lazy from firstwords.agents.caregivers.caregiver import Caregiver
lazy from firstwords.agents.core.errors import InputError
lazy from firstwords.agents.learner import Learner
lazy from firstwords.simulation.evaluation.battery import battery
lazy from firstwords.simulation.evaluation.scorecard import scorecard
lazy from firstwords.simulation.household_model import Household, household
lazy from firstwords.simulation.inspection.corpus_commands import describe, prepare, score
lazy from firstwords.simulation.inspection.explanation import explain
lazy from firstwords.simulation.inspection.replay import replay
lazy from firstwords.simulation.inspection.segmentation import segment
lazy from firstwords.simulation.inspection.tracing import trace
lazy from firstwords.simulation.runs.results import Results
lazy from firstwords.simulation.runs.runner import estimate, run, simulate

__all__ = [
    "Caregiver",
    "Household",
    "InputError",
    "Learner",
    "Results",
    "battery",
    "describe",
    "estimate",
    "explain",
    "household",
    "prepare",
    "replay",
    "run",
    "score",
    "scorecard",
    "segment",
    "simulate",
    "trace",
]
