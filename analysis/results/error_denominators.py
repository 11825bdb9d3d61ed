"""The columns that the `errors` table takes from the `stages` table."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def add_error_denominators(errors: pa.Table, stages: pa.Table) -> pa.Table:
    """Append to `errors` the totals of each row's stage, and its share of the wrong boundaries.

    `stages` has a row for every learner and stage of `errors`. If it has no counts of boundaries,
    only the totals of words are appended.
    """
    totals = stages.take(pc.index_in(_build_stage_keys(errors), _build_stage_keys(stages)))
    word_counts = _sum_columns(totals, "true_words")
    columns = {
        "true_words": word_counts,
        "total_count": _sum_columns(totals, "over", "under", "mis"),
    }
    if "missed_boundaries" in stages.column_names:
        counts, total_counts = (
            _sum_columns(table, "missed_boundaries", "false_boundaries")
            for table in (errors, totals)
        )
        columns |= {
            "wrong_boundaries": counts,
            "total_wrong_boundaries": total_counts,
            "boundaries_per_1000_words": 1000 * counts / word_counts,
            "boundary_share": counts / np.where(total_counts, total_counts, np.nan),
        }
    for name, column in columns.items():
        errors = errors.append_column(name, pa.array(column))
    return errors


def _build_stage_keys(rows: pa.Table) -> pa.ChunkedArray:
    parts = (rows[name].cast(pa.string()) for name in ("condition", "replicate", "stage"))
    return pc.binary_join_element_wise(*parts, " ")


def _sum_columns(rows: pa.Table, *names: str) -> np.ndarray:
    return np.asarray(np.sum([rows[name].to_numpy() for name in names], axis=0))
