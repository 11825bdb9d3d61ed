"""The sections of a report, in order. To add one, write its builder and list it here."""

from collections.abc import Callable, Iterator, Sequence

from firstwords.analysis.figures.selection import pool_children_if_needed
from firstwords.analysis.figures.sweep_outcomes import is_sampled_design
from firstwords.analysis.report.elements import Section, assign_unique_table_names
from firstwords.analysis.report.sections import (
    accuracy,
    binding,
    caregivers,
    children,
    convergence,
    development,
    forms,
    laboratory,
    liaison,
    methods,
    replication,
    sampled_design,
    speech,
    sweeps,
    vocabulary,
)
from firstwords.analysis.results.tables import RunTables

# Each builder takes RunTables and returns a Section, or None if it does not apply to the run.
# Findings follow the order of the sections: error categories, attested errors, then the rest.
CORPUS_SECTION_BUILDERS = (
    development.build_errors_over_time_section,
    development.build_error_forms_section,
    replication.build_lignos_section,
    children.build_attested_errors_section,
    children.build_custom_catalogue_section,
    liaison.build_liaison_section,
    replication.build_published_values_section,
    replication.build_gambell_yang_section,
    development.build_crossover_section,
    forms.build_custom_categories_section,
    forms.build_tracked_forms_section,
    accuracy.build_accuracy_section,
    caregivers.build_caregiver_section,
    accuracy.build_held_out_section,
    sweeps.build_parameter_effects_section,
    binding.build_binding_section,
    vocabulary.build_vocabulary_section,
    convergence.build_convergence_section,
    speech.build_speech_section,
    methods.build_methods_section,
)
# By the value of `analysis.replication`, the sections that are moved to the start. Gambell & Yang's
# published values are accuracy scores, and comparing them is the purpose of their replication.
LEADING_SECTION_BUILDERS = {
    "gambell-yang-2005": (
        replication.build_published_values_section,
        replication.build_gambell_yang_section,
    ),
}
# These receive results pooled over children, if there are too many to display individually.
POOLED_SECTION_BUILDERS = (
    development.build_errors_over_time_section,
    development.build_crossover_section,
    forms.build_custom_categories_section,
    forms.build_tracked_forms_section,
    accuracy.build_accuracy_section,
    accuracy.build_held_out_section,
    children.build_attested_errors_section,
    children.build_custom_catalogue_section,
    development.build_error_forms_section,
    sampled_design.build_cell_summary_section,
)
# A single cell of a sampled design means nothing to a reader, so the ranking of the parameters and
# a summary over the cells replace the sections that compare cells in every run.
_BUILDERS_REPLACED_IF_SAMPLED = (
    development.build_errors_over_time_section,
    development.build_error_forms_section,
    development.build_crossover_section,
    children.build_attested_errors_section,
    accuracy.build_accuracy_section,
    sweeps.build_parameter_effects_section,
)
SAMPLED_DESIGN_SECTION_BUILDERS = (
    sweeps.build_parameter_effects_section,
    sampled_design.build_cell_summary_section,
    *(item for item in CORPUS_SECTION_BUILDERS if item not in _BUILDERS_REPLACED_IF_SAMPLED),
)
EXPERIMENT_SECTION_BUILDERS = (
    sweeps.build_experiment_ranking_section,
    laboratory.build_human_comparison_section,
    laboratory.build_choices_section,
    convergence.build_convergence_section,
    speech.build_speech_section,
    methods.build_methods_section,
)


def build_sections(results: RunTables) -> Iterator[Section]:
    """Return the sections that apply to `results`, building each when it is requested."""
    builders: Sequence[Callable[[RunTables], Section | None]] = CORPUS_SECTION_BUILDERS
    if results.is_experiment:
        builders = EXPERIMENT_SECTION_BUILDERS
    elif is_sampled_design(results):
        builders = SAMPLED_DESIGN_SECTION_BUILDERS
    leading_builders = LEADING_SECTION_BUILDERS.get(results.manifest["analysis"]["replication"], ())
    displayed_results = pool_children_if_needed(results)
    sections = (
        builder(displayed_results if builder in POOLED_SECTION_BUILDERS else results)
        for builder in sorted(builders, key=lambda builder: builder not in leading_builders)
    )
    return assign_unique_table_names(filter(None, sections))
