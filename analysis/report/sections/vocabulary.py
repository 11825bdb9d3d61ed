"""The report section that compares learners' order of acquisition with children's."""

import math
from collections.abc import Iterator
from functools import partial
from pathlib import PurePath

import numpy as np
import pandas as pd

from firstwords.analysis import figures
from firstwords.analysis.children.thresholds import MIN_ITEM_COUNT
from firstwords.analysis.children.vocabulary import (
    CONTROLLED_MEASURE,
    describe_norms_measure,
    get_norms_max_ages,
    has_input_covariates,
    read_heard_words,
    vocabulary_fit,
)
from firstwords.analysis.report.elements import (
    DataFile,
    Element,
    FigureSpec,
    Section,
    Table,
    format_estimate,
    format_full_list,
    format_range,
)
from firstwords.analysis.report.null_comparison import (
    MARGIN_HEADER,
    NULL_LEARNERS_TEXT,
    describe_null_comparison,
    format_margin_cells,
)
from firstwords.analysis.report.table_data import build_learner_data
from firstwords.analysis.results.tables import RunTables
from firstwords.analysis.statistics.formatting import format_count
from firstwords.analysis.statistics.input_metadata import get_norms_files
from firstwords.analysis.statistics.labels import build_condition_labels

_DEFINITION = (
    "The input alone orders words: any learner acquires early those that are frequent, short, "
    "often at the edge of an utterance, or heard early. The controlled correlation holds all of "
    "these constant, so it alone tests the strategy. A learner that segments every word correctly "
    "scores 0 on it."
)
_NO_COVARIATES = (
    "This run was stored by an earlier release, without null learners or controls for word length "
    "and utterance position, so no conclusion is drawn from its order of acquisition. Run the "
    "scenario again to get the controlled test."
)
_WORD_COLUMNS = [
    *("word", "children_months", "frequency", "length", "earliest", "isolated_share"),
    *("final_share", "initial_share", "inverse_utterance_length"),
]
_MEASURE_HEADERS = {
    "learner": "time to acquire",
    "frequency": "rarity alone",
    "learner_beyond_frequency": "time, rarity partialled out",
    CONTROLLED_MEASURE: "controlled",
}


def build_vocabulary_section(results: RunTables) -> Section | None:
    """Build the section on age of acquisition, or return None if no correlation is defined."""
    fit = _compute_labelled_fit(results) if "vocabulary" in results.tables else None
    if fit is None or fit.loc[~fit["reference"], "mean"].isna().all():
        return None
    criterion = format_count(results.manifest["analysis"]["acquired_after"], "time")
    is_controlled = has_input_covariates(results)
    data = build_learner_data(
        results,
        "vocabulary",
        "vocabulary",
        ["is_acquired", "acquired"],
        _WORD_COLUMNS,
        transform=lambda rows: rows.assign(is_acquired=np.isfinite(rows["acquired"])),
    )
    elements: list[Element] = [
        f"A learner has acquired a word once it has segmented it correctly {criterion}. "
        f"{_DEFINITION if is_controlled else _NO_COVARIATES}",
        *([NULL_LEARNERS_TEXT] if is_controlled else []),
        FigureSpec(
            "vocabulary",
            "Each point is a word, plotted at its median time of acquisition over learners. "
            "Nothing is held constant in this figure.",
            partial(figures.vocabulary, results),
        ),
        _build_correlation_table(
            "Rank correlations with the age at which half of children "
            f"{describe_norms_measure(results)} a word: the mean over learners, and a 95% interval "
            "over words.",
            fit,
            data,
        ),
    ]
    ages = read_heard_words(results).drop_duplicates("word")["children_months"]
    if not (max_ages := get_norms_max_ages(results)):
        extrapolation_note = (
            " The norms file can no longer be read, so any ages that were extrapolated from it "
            "are not marked."
        )
    elif len(distinct_ages := sorted(set(max_ages.values()))) > 1:
        extrapolation_note = (
            f" The corpora's norms end at {format_full_list(f'{age:g}' for age in distinct_ages)} "
            "months, and any age beyond the end of its own norms is extrapolated."
        )
    elif extrapolated_count := int((ages > distinct_ages[0]).sum()):
        extrapolation_note = (
            f" The norms end at {distinct_ages[0]:g} months, so the later ages of "
            f"{extrapolated_count:,} of the {len(ages):,} words are extrapolated."
        )
        in_range_fit = _compute_labelled_fit(results, distinct_ages[0])
        caption = f"The same correlations without the extrapolated ages.{extrapolation_note}"
        elements.append(_build_correlation_table(caption, in_range_fit, data))
    else:
        extrapolation_note = ""
    finding = _describe_fit(fit) if is_controlled else _NO_COVARIATES
    return Section("Age of acquisition", elements, [finding + extrapolation_note])


def _compute_labelled_fit(results: RunTables, oldest: float = math.inf) -> pd.DataFrame:
    fit, labels = vocabulary_fit(results, oldest, allow_empty=True), build_condition_labels(results)
    return fit.assign(condition=[labels.get(name, name) for name in fit["condition"]])


def _format_correlation(row: pd.Series) -> str:
    return format_estimate(row["mean"], row["words_low"], row["words_high"], 2)


def _build_correlation_table(caption: str, fit: pd.DataFrame, data: DataFile) -> Table:
    """Tabulate `fit`. The controlled correlation and its margin are omitted if always missing."""
    is_controlled = fit.loc[fit["measure"] == CONTROLLED_MEASURE, "mean"].notna().any()
    measures = [name for name in _MEASURE_HEADERS if is_controlled or name != CONTROLLED_MEASURE]
    rows = []
    for condition, group in fit.groupby("condition", sort=False):
        rows_by_measure = dict(group.set_index("measure").iterrows())
        cells = [_format_correlation(rows_by_measure[name]) for name in measures]
        if is_controlled:
            cells += format_margin_cells(rows_by_measure[CONTROLLED_MEASURE])
        elif group["reference"].any():
            condition = f"{condition} (null learner)"
        rows.append([condition, f"{group['words'].iloc[0]:,}", *cells])
    header = ["condition", "words", *(_MEASURE_HEADERS[name] for name in measures)]
    header += MARGIN_HEADER if is_controlled else []
    return Table(caption, header, rows, name="vocabulary", data=data)


def _describe_fit(fit: pd.DataFrame) -> str:
    """Return the finding on which conditions beat the null learners on CONTROLLED_MEASURE."""
    rows = fit[fit["measure"] == CONTROLLED_MEASURE].dropna(subset="mean")
    if rows.empty:
        return (
            f"The order of acquisition was not tested, because the test needs {MIN_ITEM_COUNT} "
            f"words of the norms in the corpus, which has {fit['words'].max()}."
        )

    def format_extremes(group: pd.DataFrame) -> str:
        extremes = group.sort_values("mean").iloc[[0, -1]].apply(_format_correlation, axis=1)
        return " to ".join(dict.fromkeys(extremes))

    sample = f"{format_range(rows['words'], 0)} words"
    return (
        f"{describe_null_comparison(rows, 'the order in which words are acquired', sample)} With "
        "frequency, length, utterance position and the order of the input held constant, the "
        f"correlation with children's order is ρ = {format_extremes(rows[~rows['reference']])}, "
        f"against {format_extremes(rows[rows['reference']])} for the null learners."
    )


def describe_vocabulary_method(results: RunTables) -> Iterator[str]:
    """Yield the Methods sentences on vocabulary norms, if the run has any."""
    if "vocabulary" in results.tables:
        filenames = format_full_list(PurePath(path).name for path in get_norms_files(results))
        yield (
            f"Ages of acquisition were taken from {filenames}. Where a file gives proportions of "
            "children, a word's age of acquisition is the age at which a line fitted to their "
            "logits reaches 50%, or the youngest age surveyed if that is later; words that do not "
            "reach 50% by 60 months were excluded. Correlations are Spearman's, with intervals "
            "over words by Fisher's z, and words that were never acquired rank last."
        )
        if has_input_covariates(results):
            yield (
                "The controlled correlation partialled out each word's frequency, its length, the "
                "numbers and proportions of its tokens that were isolated, utterance-final and "
                "utterance-initial, the mean inverse length of its utterances, and the earliest "
                "time at which the learner's input allowed it to be acquired. Its interval, and "
                "those of its differences from the null learners, paired by word, were computed "
                "by a linear approximation to the jackknife over words."
            )
