"""The per-learner rows behind a report's tables, in long format."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import pandas as pd

from firstwords.analysis.children.pooling import PooledResults
from firstwords.analysis.figures.data import melt_learner_rows
from firstwords.analysis.report.elements import DataFile
from firstwords.analysis.results.export import NULL_LEARNER_TABLES
from firstwords.analysis.results.tables import RunTables
from firstwords.analysis.statistics.category_changes import count_category_errors
from firstwords.analysis.statistics.error_counts import resolve_count_mode

type RowTransform = Callable[[pd.DataFrame], pd.DataFrame]

_STAGE_KEYS = ["condition", "replicate", "stage"]


def build_learner_data(
    results: RunTables,
    name: str,
    table_name: str,
    measures: Sequence[str],
    keys: Sequence[str] = (),
    *,
    transform: RowTransform = lambda rows: rows,
    **equal: Any,
) -> DataFile:
    """Return the `measures` of each learner in a stored table, for the cohorts and their controls.

    Args:
        results: A finished run. If it is pooled, the rows are still those of single learners.
        name: The stem of the file.
        table_name: The stored table.
        measures: Its numeric columns. Any that it lacks are omitted.
        keys: Its columns that distinguish one learner's rows, and any covariates.
        transform: A function that is first applied to each batch of rows.
        **equal: Row filters, as in `RunTables.read`.
    """

    def melt_table(source: RunTables, is_reference: bool) -> Iterator[pd.DataFrame]:
        for batch in source.read_batches(table_name, **equal):
            rows = transform(batch)
            if stored_measures := [measure for measure in measures if measure in rows]:
                yield melt_learner_rows(source, rows, stored_measures, keys, is_reference)

    return _combine_sources(results, name, table_name, melt_table)


def build_category_data(results: RunTables) -> DataFile:
    """Return each learner's errors by stage and category, as `compute_category_changes` has them.

    The column `stage_errors` is the denominator of a category's share of the errors.
    """

    def melt_categories(source: RunTables, is_reference: bool) -> Iterator[pd.DataFrame]:
        counts = count_category_errors(source)
        categories = counts.columns.drop("true_words").tolist()
        rows = counts.assign(stage_errors=counts[categories].sum(axis=1)).reset_index()
        table = melt_learner_rows(source, rows, categories, ["stage", "stage_errors"], is_reference)
        table.insert(table.columns.get_loc("stage") + 1, "category", table["measure"])
        yield table.assign(measure=f"wrong_{resolve_count_mode(source)}")

    return _combine_sources(results, "error-categories", "errors", melt_categories)


def build_error_form_data(results: RunTables) -> DataFile:
    """Return each learner's stored wrong words, as rates per 1,000 true words of their stage."""

    def melt_forms(source: RunTables, is_reference: bool) -> Iterator[pd.DataFrame]:
        word_counts = source.stages.set_index(_STAGE_KEYS)["true_words"]
        keys = ["kind", "category", "form"]
        for batch in source.read_batches("error_forms", [*_STAGE_KEYS, *keys, "count"]):
            rows = batch.join(word_counts, on=_STAGE_KEYS)
            table = melt_learner_rows(
                source, rows, ["count"], ["stage", *keys, "true_words"], is_reference
            )
            table["numerator"], table["denominator"] = table["value"], table.pop("true_words")
            rates = 1000 * table["numerator"] / table["denominator"]
            yield table.assign(measure="wrong_words", value=rates)

    return _combine_sources(results, "error-forms", "error_forms", melt_forms)


def _combine_sources(
    results: RunTables,
    name: str,
    table_name: str,
    read_rows: Callable[[RunTables, bool], Iterable[pd.DataFrame]],
) -> DataFile:
    """Return the rows that `read_rows` gives for the cohorts, the baseline and the null learners.

    Its second argument is true for the last two. A source that lacks `table_name` is omitted.
    """
    cohorts = results.unpooled_results if isinstance(results, PooledResults) else results

    def read_batches() -> Iterator[pd.DataFrame]:
        null_learners = [cohorts.null_learners] * (table_name in NULL_LEARNER_TABLES)
        for source in cohorts, cohorts.baseline, *null_learners:
            if table_name in source.tables:
                yield from read_rows(source, source is not cohorts)

    return DataFile(name, read_batches)
