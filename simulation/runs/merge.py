"""The merge of a run's shards into tables that do not depend on how the work was divided."""

from collections.abc import Callable, Iterable, Iterator
from itertools import batched, chain
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from firstwords.agents.strategies.sampling.chains import MAX_RECORDED_ITERATIONS
from firstwords.analysis.categories import STAGES
from firstwords.analysis.results.error_denominators import add_error_denominators
from firstwords.analysis.results.files import LEARNER_TABLES
from firstwords.analysis.scoring.tp_convergence import compute_tp_convergence
from firstwords.scenarios.schema import MAX_LEARNER_COUNT
from firstwords.simulation.execution.shards import LearnerKey, Shard, read_shards
from firstwords.simulation.plan import Plan
from firstwords.simulation.runs.labels import (
    format_parameter_value,
    get_swept_values,
    list_swept_columns,
)
from firstwords.simulation.runs.manifest import build_condition_rows

# These bound the memory of writing and reading a table, whatever the size of the run. A batch is
# one row group, and holds all the rows of its learners.
_MAX_BATCH_LEARNERS = 500
_MAX_BATCH_ROWS = 50_000
_PAIR_ROWS_PER_LEARNER = 5_000  # the order of magnitude of `binding_pairs`
# Only learners that hear connected speech have these columns. These are the values of the others.
_COLUMN_DEFAULTS = {"hidden_boundary_share": 0.0, "best_token_f": 1.0}

type ShardByLearner = dict[LearnerKey, Shard]
type FileOpener = Callable[[str], BinaryIO]  # opens a path within the run for writing


def merge_shards(plan: Plan, shards: ShardByLearner, open_file: FileOpener) -> None:
    """Write every table of `plan` as Parquet, through `open_file`.

    The baseline and the null learners belong to no cohort, so they have their own subdirectories.
    """
    conditions, swept_keys = (
        pa.Table.from_pylist(build_condition_rows(plan)),
        list_swept_columns(plan),
    )
    for key in swept_keys:
        if key not in conditions.column_names:
            values = [get_swept_values(condition).get(key) for condition in plan.conditions]
            conditions = conditions.append_column(key, _build_column(values))
    for group, prefix in ("cohorts", ""), ("baseline", "baseline/"), ("null", "null/"):
        is_member = [condition.group == group for condition in plan.conditions]
        member_shards = {key: shards[key] for key in sorted(shards) if is_member[key[0]]}
        if not member_shards:
            continue
        _write_table(open_file, f"{prefix}conditions", [conditions.filter(is_member)])
        for table_name in LEARNER_TABLES:
            strategy_column = ["strategy"] if table_name == "summary" else []
            label_columns = ["cohort", "condition", *strategy_column, "batch", *swept_keys]
            labels = conditions.select(list(dict.fromkeys(label_columns)))
            batches: Iterable[pa.Table] = _iter_batches(plan, table_name, member_shards)
            if table_name == "errors":  # both tables have the same learners in each batch
                stage_batches = _iter_batches(plan, "stages", member_shards)
                batches = map(add_error_denominators, batches, stage_batches, strict=True)
            batches = (_prepend_labels(rows, labels) for rows in batches)
            if table_name == "summary":
                batches = [_append_drawn_columns(plan, member_shards, pa.concat_tables(batches))]
            _write_table(open_file, prefix + table_name, batches)
    _write_corpus_tables(plan, open_file)
    pa.default_memory_pool().release_unused()


def _compute_batch_size(plan: Plan, table_name: str) -> int:
    """Return the number of learners per batch of `table_name`."""
    row_count = 1
    for environment in plan.environments:
        window_count = len(environment.scoring.timeline.window_ends)
        row_counts = {
            "curves": window_count,
            "tracked": window_count * len(plan.analysis.track or ()),
            "held_out": min(window_count, plan.analysis.held_out_tests),
            "log_posterior": MAX_RECORDED_ITERATIONS,
            "binding_pairs": _PAIR_ROWS_PER_LEARNER,
            "by_caregiver": window_count * len(environment.speeches),
            "by_word": len(STAGES) * sum(len(speech.vocabulary) for speech in environment.speeches),
        }
        row_count = max(row_count, row_counts.get(table_name, 1))
    return max(1, min(_MAX_BATCH_LEARNERS, _MAX_BATCH_ROWS // row_count))


def _iter_batches(plan: Plan, table_name: str, shards: ShardByLearner) -> Iterator[pa.Table]:
    """Yield the rows of the learners in `shards`, in batches, sorted by condition and replicate."""
    if table_name == "binding_pairs":  # only replicate 0 has it
        shards = {key: shard for key, shard in shards.items() if key[1] == 0}
    schemas = [reader.schema for reader in read_shards(dict.fromkeys(shards.values()), table_name)]
    if not schemas:
        return
    empty_table = pa.unify_schemas(schemas, promote_options="permissive").empty_table()
    for learner_keys in batched(shards, _compute_batch_size(plan, table_name), strict=False):
        batch_ids = _compute_learner_ids(*np.array(learner_keys).T)
        tables = [empty_table]
        for reader in read_shards(dict.fromkeys(shards[key] for key in learner_keys), table_name):
            table = reader.read_all()
            ids = _compute_learner_ids(table["condition"].to_numpy(), table["replicate"].to_numpy())
            tables.append(table.filter(np.isin(ids, batch_ids)))
        rows = pa.concat_tables(tables, promote_options="permissive")
        for name, default in _COLUMN_DEFAULTS.items():
            if (index := rows.schema.get_field_index(name)) >= 0:
                rows = rows.set_column(index, name, rows[name].fill_null(default))
        if len(rows):
            yield rows.sort_by([("condition", "ascending"), ("replicate", "ascending")])


def _compute_learner_ids(condition_indices: Any, replicates: Any) -> Any:
    return condition_indices * MAX_LEARNER_COUNT + replicates


def _prepend_labels(rows: pa.Table, labels: pa.Table) -> pa.Table:
    """Replace the condition index of each row by that condition's row of `labels`."""
    row_labels, measures = labels.take(rows["condition"]), rows.drop_columns("condition")
    return pa.table(
        [*row_labels.columns, *measures.columns], row_labels.column_names + measures.column_names
    )


def _append_drawn_columns(
    plan: Plan, learner_keys: Iterable[LearnerKey], summary: pa.Table
) -> pa.Table:
    """Append a column `drawn.KEY` for each parameter that any cohort draws from a distribution."""
    draws = [
        plan.conditions[condition_index].sample_parameters(replicate)
        for condition_index, replicate in learner_keys
    ]
    for key in dict.fromkeys(chain.from_iterable(draws)):
        column = _build_column([draw.get(key) for draw in draws])
        summary = summary.append_column(f"drawn.{key}", column)
    return summary


def _build_column(values: list[Any]) -> pa.Array:
    """Return a numeric or boolean array if all non-null `values` are so, or else a string array."""
    value_types = {type(value) for value in values if value is not None}
    if value_types <= {int, float} or value_types == {bool}:
        return pa.array(values)
    return pa.array([None if value is None else format_parameter_value(value) for value in values])


def _write_table(open_file: FileOpener, name: str, batches: Iterable[pa.Table]) -> None:
    """Write `batches` to `name`.parquet. Create no file if there are none."""
    iterator = iter(batches)
    if (first_batch := next(iterator, None)) is not None:
        with pq.ParquetWriter(open_file(f"{name}.parquet"), first_batch.schema) as writer:
            for batch in chain([first_batch], iterator):
                writer.write_table(batch, row_group_size=max(len(batch), 1))


def _write_corpus_tables(plan: Plan, open_file: FileOpener) -> None:
    """Write `catalogue` and `tp_settling`, which describe the speech and not the learners."""
    catalogue_rows = [
        {
            "setting": environment_index,
            **attested_error._asdict(),
            "target": target.name,
            "kind": attested_error.kind,
            "pronounced": bool(target.words),
            "possible": bool(target.cut_pattern),
        }
        for environment_index, environment in enumerate(plan.environments)
        for target in environment.scoring.targets.targets
        for attested_error in target.attested_errors
    ]
    if catalogue_rows:
        _write_table(open_file, "catalogue", [pa.Table.from_pylist(catalogue_rows)])
    if plan.analysis.replication == "gambell-yang-2005":
        convergence = compute_tp_convergence(plan.environments[0].speech.batch)
        _write_table(open_file, "tp_settling", [pa.table(convergence)])
