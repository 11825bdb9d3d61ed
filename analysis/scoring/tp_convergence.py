"""Convergence of transitional probabilities, as in Figure 1 of Gambell & Yang (2005)."""

import numpy as np

from firstwords.agents.speech.utterance_batch import UtteranceBatch


def compute_tp_convergence(batch: UtteranceBatch, interval: int = 1000) -> dict[str, list[float]]:
    """Return the summed absolute change of all forward probabilities per `interval` units.

    Pairs are counted within the utterances of `batch`. The paper does not state whether a pair's
    first occurrence is a change from zero: the column `change` includes it, and
    `change_of_known_pairs` excludes it.
    """
    has_successor = np.ones(len(batch.units), np.bool_)
    has_successor[batch.offsets[1:] - 1] = False
    indices = np.flatnonzero(has_successor)
    keys = batch.units[indices].astype(np.int64) << 32 | batch.units[indices + 1]
    pair_keys, pair_ids = np.unique(keys, return_inverse=True)
    counts, previous_tps = np.zeros(len(pair_keys)), np.zeros(len(pair_keys))
    table: dict[str, list[float]] = {"units": [], "change": [], "change_of_known_pairs": []}
    for unit_count in range(interval, len(batch.units) + 1, interval):
        start, end = indices.searchsorted([unit_count - interval, unit_count])
        counts += np.bincount(pair_ids[start:end], minlength=len(pair_keys))
        tps = counts / np.maximum(np.bincount(pair_keys >> 32, counts), 1)[pair_keys >> 32]
        change = np.abs(tps - previous_tps)
        row = unit_count, change.sum(), change[previous_tps > 0].sum()
        for name, value in zip(table, row, strict=True):
            table[name].append(float(value))
        previous_tps = tps
    return table
