"""Functions from a run's Results to a Matplotlib figure. Each is imported on first use."""

lazy from firstwords.analysis.figures.age_of_acquisition import vocabulary
lazy from firstwords.analysis.figures.binding import binding_points
lazy from firstwords.analysis.figures.caregivers import by_caregiver
lazy from firstwords.analysis.figures.children import attested_targets, child_likeness
lazy from firstwords.analysis.figures.data import get_figure_data
lazy from firstwords.analysis.figures.error_stages import early_and_late
lazy from firstwords.analysis.figures.errors import error_shares, error_types, tracked_forms
lazy from firstwords.analysis.figures.heat_maps import heat_map
lazy from firstwords.analysis.figures.laboratory import against_people, choices
lazy from firstwords.analysis.figures.learning import (
    held_out_curves,
    hits_and_false_alarms,
    learning_curves,
    lexicon,
    tp_settling,
)
lazy from firstwords.analysis.figures.log_posterior import convergence
lazy from firstwords.analysis.figures.parameter_effects import sensitivity
lazy from firstwords.analysis.figures.sweeps import sweep

__all__ = [
    "against_people",
    "attested_targets",
    "binding_points",
    "by_caregiver",
    "child_likeness",
    "choices",
    "convergence",
    "early_and_late",
    "error_shares",
    "error_types",
    "get_figure_data",
    "heat_map",
    "held_out_curves",
    "hits_and_false_alarms",
    "learning_curves",
    "lexicon",
    "sensitivity",
    "sweep",
    "tp_settling",
    "tracked_forms",
    "vocabulary",
]
