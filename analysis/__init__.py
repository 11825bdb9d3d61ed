"""Scores, errors, statistics, figures and the report. Public names are imported on first use."""

from firstwords.analysis import figures
lazy from firstwords.analysis.children.attested_errors import (
    by_target,
    child_likeness,
    errors_by_child,
)
lazy from firstwords.analysis.children.binding import binding, binding_by_child, binding_differences
lazy from firstwords.analysis.children.liaison_agreement import (
    compare_liaison_consonants,
    compute_liaison_agreement,
)
lazy from firstwords.analysis.children.pooling import pool_children
lazy from firstwords.analysis.children.vocabulary import vocabulary_fit
lazy from firstwords.analysis.statistics.comparisons import (
    between_conditions,
    between_stages,
    commonest_forms,
    crossovers,
)
lazy from firstwords.analysis.statistics.intervals import summarise
lazy from firstwords.analysis.statistics.published import beside_published, fit_to_people
lazy from firstwords.analysis.statistics.sensitivity import analyse_sensitivity

__all__ = [
    "analyse_sensitivity",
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
    "errors_by_child",
    "figures",
    "fit_to_people",
    "pool_children",
    "summarise",
    "vocabulary_fit",
]
