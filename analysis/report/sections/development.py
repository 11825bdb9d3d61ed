"""Report sections on the kinds of segmentation error and their time course."""

from collections import defaultdict
from functools import partial

import pandas as pd

from firstwords.analysis import figures
from firstwords.analysis.figures.selection import select_conditions
from firstwords.analysis.figures.style import format_column_label
from firstwords.analysis.report.category_findings import CategoryReport
from firstwords.analysis.report.elements import (
    Element,
    FigureSpec,
    Section,
    Table,
    concatenate_columns,
    format_difference_cells,
    format_number,
    format_range,
)
from firstwords.analysis.report.notes import should_describe_individually
from firstwords.analysis.report.table_data import build_error_form_data, build_learner_data
from firstwords.analysis.results.tables import RunTables
from firstwords.analysis.statistics.comparisons import between_stages, commonest_forms, crossovers
from firstwords.analysis.statistics.error_counts import (
    UNDER_OVER_COLUMNS,
    ErrorCountMode,
    has_function_word_lists,
    resolve_count_mode,
)
from firstwords.analysis.statistics.fixed_rules import list_fixed_rule_conditions
from firstwords.analysis.statistics.formatting import format_count, format_percent
from firstwords.analysis.statistics.labels import (
    apply_condition_labels,
    build_condition_labels,
    format_condition_list,
    format_mean_count,
    get_sampling_unit_label,
)

_MAX_LISTED_FORMS = 12

_ERROR_KIND_DEFINITIONS = (
    "A wrong word is of one of three kinds: an under-segmentation (under) joins whole words into a "
    "chunk (that's-a), an over-segmentation (over) is a fragment of one word (a|way), and a "
    "mis-segmentation (mis) spans a true boundary and has an incorrect edge."
)
_CATEGORY_DEFINITIONS = (
    "An under-segmentation is a function collocation if it holds only function words (that's-a), "
    "and otherwise a content collocation (a-ball). A function-word over-segmentation yields a "
    "fragment that sounds like a function word (the a of a|way)."
)
_ERROR_DEFINITIONS = {
    "boundaries": "An error is a wrong boundary: either a missed true boundary or a false boundary "
    "inside a word. Its kind and category are those of the wrong word that it produces. "
    f"{_ERROR_KIND_DEFINITIONS}",
    "words": "This run stored only counts of wrong words, so each wrong word in a learner's output "
    "is one error. One false boundary then yields two errors and a long chunk only one, which "
    "favours a learner that posits few boundaries and makes the crossover earlier. "
    f"{_ERROR_KIND_DEFINITIONS}",
}
# By count mode, the labels of under-segmentation and of over-segmentation errors.
_UNDER_OVER_LABELS = {
    "boundaries": ("missed boundaries", "false boundaries"),
    "words": ("under-segmentations", "over-segmentations"),
}
# By the value of the fact `has_fragment_spellings`.
_FRAGMENT_SPELLING_NOTES = {
    True: "A word fragment that is homophonous with a function word is written as that word, and "
    "any other as part of a frequent word that contains it (-ny). Homophonous fragments are "
    "counted together, so the example may come from another word.",
    False: "A word fragment is written as a homophonous word, if one exists.",
}


def build_errors_over_time_section(results: RunTables) -> Section:
    """Build the section on each error category, by window and by stage."""
    count_mode, categories = resolve_count_mode(results), CategoryReport(results)
    elements: list[Element] = [
        _ERROR_DEFINITIONS[count_mode],
        *[_CATEGORY_DEFINITIONS] * has_function_word_lists(results),
        FigureSpec(
            "error-rates",
            f"Wrong {count_mode} per 1,000 true words, by window.",
            partial(figures.error_types, results),
            is_main=True,
        ),
        FigureSpec(
            "error-shares",
            "Each category as a proportion of all errors, by window. Proportions do not show "
            "whether the total declines.",
            partial(figures.error_shares, results),
        ),
    ]
    if select_conditions(results)["condition"].isin(categories.staged_conditions).any():
        elements.append(
            FigureSpec(
                "early-and-late",
                "Errors in the early and late stages. Black lines are intervals of the totals.",
                partial(figures.early_and_late, results),
            )
        )
    elements += categories.build_tables()
    return Section("Errors over time", elements, categories.build_findings())


def build_crossover_section(results: RunTables) -> Section | None:
    """Build the section on the crossover, or return None if no condition has both stages."""
    if (changes := between_stages(results, allow_empty=True)).empty:
        return None
    crossover_stats = crossovers(results, allow_empty=True)
    elements: list[Element] = [
        _build_stage_change_table(results, apply_condition_labels(results, changes)),
        _build_crossover_table(results, apply_condition_labels(results, crossover_stats)),
    ]
    findings = _describe_trajectories(results, changes, crossover_stats)
    return Section("Under- and over-segmentation", elements, findings)


def build_error_forms_section(results: RunTables) -> Section | None:
    """Build the section on the most frequent wrong words, or return None if none were stored."""
    if "error_forms" not in results.tables:
        return None
    forms = commonest_forms(results, allow_empty=True)
    forms = forms.groupby(["condition", "stage"], sort=False).head(_MAX_LISTED_FORMS)
    spelling_note = _FRAGMENT_SPELLING_NOTES[results.manifest["facts"]["has_fragment_spellings"]]
    elements: list[Element] = [
        f"Counts are means over learners, and are lower bounds because "
        f"each learner stores only its {results.manifest['analysis']['forms']} most frequent "
        f"errors. {spelling_note} In the examples, a "
        "hyphen marks a missed boundary and | a false boundary; the rest of the utterance is shown "
        "as spoken.",
    ]
    cells: dict[tuple[str, str], list[list[str]]] = defaultdict(list)
    for row in forms.itertuples():
        cells[row.condition, row.stage].append(
            [row.form, format_mean_count(row.count), row.example]
        )
    rows = [
        [label, *row]
        for name, label in build_condition_labels(results).items()
        for row in concatenate_columns(cells[name, "early"], cells[name, "late"])
    ]
    header = ["condition", "early", "count", "example", "late", "count", "example"]
    caption = f"The most frequent wrong words in each stage, up to {_MAX_LISTED_FORMS}."
    data = build_error_form_data(results)
    elements.append(Table(caption, header, rows, name="frequent-errors", data=data))
    return Section("Most frequent errors", elements)


def _build_stage_change_table(results: RunTables, changes: pd.DataFrame) -> Table:
    measures = changes["measure"].unique().tolist()
    rows = []
    for row in changes.itertuples():
        decimals, label = 3 if row.measure == "token_f" else 1, format_column_label(row.measure)
        means = format_number(row.early, decimals), format_number(row.late, decimals)
        rows.append([row.condition, label, *means, *format_difference_cells(row, decimals)])
    return Table(
        "Each learner's late stage minus its early stage. Errors are per 1,000 true words.",
        ["condition", "measure", "early", "late", "difference", "effect size", "p (Holm)"],
        rows,
        is_collapsed=len(rows) > 24,
        name="stage-changes",
        data=build_learner_data(results, "stages", "stages", measures, ["stage"]),
    )


def _build_crossover_table(results: RunTables, crossover_stats: pd.DataFrame) -> Table:
    count_mode, sampling_unit = resolve_count_mode(results), get_sampling_unit_label(results)
    has_ages = crossover_stats["median_months"].notna().any()
    header = [
        "condition",
        f"{sampling_unit} with a crossover",
        "median",
        "earliest",
        "latest",
        "age at recording",
    ]
    rows = [
        [
            row.condition,
            format_percent(row.share),
            *(format_number(position, 0) for position in (row.median, row.earliest, row.latest)),
            format_number(row.median_months, 1),
        ][: 5 + has_ages]
        for row in crossover_stats.itertuples()
    ]
    under_label, over_label = _UNDER_OVER_LABELS[count_mode]
    caption = f"The crossover: the utterance from which {over_label} outnumber {under_label}."
    if has_ages:
        caption += (
            " The last column is the child's age in months when that utterance was recorded. It "
            "is not a predicted age, because transcripts sample a small part of a child's input."
        )
    data = build_learner_data(
        results,
        "crossover",
        "summary",
        ["has_crossover", "crossover", "crossover_months"],
        transform=lambda rows: rows.assign(has_crossover=rows["crossover"].notna()),
    )
    return Table(caption, header[: 5 + has_ages], rows, len(rows) > 16, name="crossover", data=data)


def _describe_trajectories(
    results: RunTables, changes: pd.DataFrame, crossover_stats: pd.DataFrame
) -> list[str]:
    """Return the findings on the shift from under-segmentation to over-segmentation.

    A fixed rule has no trajectory, so it is left to the tables.
    """
    count_mode, sampling_unit = resolve_count_mode(results), get_sampling_unit_label(results)
    stage_means = apply_condition_labels(results, changes).set_index(["condition", "measure"])
    names = crossover_stats["condition"]
    is_learning = names.isin(changes["condition"]) & ~names.isin(
        list_fixed_rule_conditions(results)
    )
    learning_stats = crossover_stats[is_learning]
    if should_describe_individually(results, learning_stats["condition"]):
        return [
            _describe_trajectory(stage_means, row, count_mode, sampling_unit)
            for row in apply_condition_labels(results, learning_stats).itertuples()
        ]
    with_crossover = learning_stats[learning_stats["share"] > 0.5]
    majority = "most learners" if sampling_unit == "learners" else "most children's learners"
    scope = f"the {format_count(len(learning_stats), 'condition')} with incremental learning"
    if with_crossover.empty:
        return [
            f"Measured by wrong {count_mode}, in none of {scope} do {majority} shift from "
            "under-segmentation to over-segmentation."
        ]
    names_text = f": {format_condition_list(results, with_crossover['condition'], 5)}"
    if len(with_crossover) > 2 and results.conditions["cohort"].nunique() == 1:
        names_text = ""  # it would repeat the count
    return [
        f"Measured by wrong {count_mode}, {majority} shift from under-segmentation to "
        f"over-segmentation in {len(with_crossover):,} of {scope}{names_text}. Their median "
        f"crossover is at utterance {format_range(with_crossover['median'], 0)}."
    ]


def _describe_trajectory(
    stage_means: pd.DataFrame, crossover: pd.Series, count_mode: ErrorCountMode, sampling_unit: str
) -> str:
    """Return the finding for one condition, whose row of `crossovers` is `crossover`."""
    under_label, over_label = _UNDER_OVER_LABELS[count_mode]
    measures = UNDER_OVER_COLUMNS[count_mode]
    under_change, over_change = (
        f"{format_number(row.early, 0)} to {format_number(row.late, 0)}"
        for row in (stage_means.loc[crossover.condition, measure] for measure in measures)
    )
    text = (
        f"Between the early and late stages in {crossover.condition}, {under_label} go from "
        f"{under_change} per 1,000 words, and {over_label} from {over_change}. "
    )
    if crossover.share == 0:
        return text + f"There is no crossover from {under_label} to {over_label}."
    subset = f" for {format_percent(crossover.share)} of {sampling_unit}," * (crossover.share != 1)
    approximation = "about " * bool(crossover.earliest < crossover.latest)
    return text + (
        f"{over_label.capitalize()} become the more frequent error{subset} at "
        f"{approximation}utterance {crossover.median:,.0f}."
    )
