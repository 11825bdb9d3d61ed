"""One learner's scores on each caregiver's utterances, counted by the same code as its totals."""

from collections.abc import Mapping
from copy import deepcopy
from typing import NamedTuple

import numpy as np

from firstwords.agents.core.arrays import Flags
from firstwords.agents.memory.snapshot import LexiconSnapshot
from firstwords.agents.speech.block import Block
from firstwords.agents.speech.utterance_store import UtteranceStore
from firstwords.analysis.categories import STAGES
from firstwords.analysis.scoring.accumulator import ScoreAccumulator
from firstwords.analysis.scoring.gold_standard import GoldStandard
from firstwords.analysis.scoring.recorder import Columns, ScorableLearner
from firstwords.analysis.scoring.scores import compute_scores

# A learner has one lexicon for all caregivers, so only its recall is defined for each of them.
_SHARED_LEXICON_COLUMNS = ("lexicon_size", "lexicon_precision", "lexicon_f", "stress_initial_rate")


class CaregiverBlock(NamedTuple):
    """The utterances of one caregiver in a block."""

    caregiver_name: str
    block: Block
    unit_mask: Flags | slice  # selects them from the whole block's cuts


def split_block(
    block: Block, caregiver_names: Mapping[int, str], utterance_store: UtteranceStore
) -> list[CaregiverBlock]:
    """Return the nonempty parts of `block`. `caregiver_names` is keyed by speaker id."""
    parts = []
    for speaker_id, name in caregiver_names.items():
        if (is_speaker := block.speaker_ids == speaker_id).all():
            return [CaregiverBlock(name, block, slice(None))]
        if is_speaker.any():
            part = utterance_store.build_block(block.utterance_ids[is_speaker], speaker_id)
            parts.append(
                CaregiverBlock(name, part, is_speaker.repeat(np.diff(block.batch.offsets)))
            )
    return parts


class CaregiverRecorder:
    """One learner's counts for each caregiver that it has heard."""

    def __init__(self, gold_standard: GoldStandard) -> None:
        self._gold_standard = gold_standard
        self._accumulators: dict[str, ScoreAccumulator] = {}  # by the caregiver's name

    def copy_counts(self, caregiver_name: str, accumulator: ScoreAccumulator) -> None:
        """Attribute all that `accumulator` has counted to the caregiver `caregiver_name`."""
        if not accumulator.counts_by_stage.any():
            return
        shared_objects = accumulator.timeline, self._gold_standard.gold_index
        memo = {id(shared_object): shared_object for shared_object in shared_objects}
        self._accumulators[caregiver_name] = deepcopy(accumulator, memo)

    def add_block(
        self, parts: list[CaregiverBlock], cuts: Flags, heard_count: int, learner: ScorableLearner
    ) -> None:
        """Count the `cuts` of the block of `parts`, which follows `heard_count` utterances.

        It must lie within one window, and the gold standard must be synchronized with the store.
        """
        gold_standard = self._gold_standard
        for part in parts:
            if part.caregiver_name not in self._accumulators:
                self._accumulators[part.caregiver_name] = gold_standard.create_accumulator(0)
        for accumulator in self._accumulators.values():
            accumulator.heard_count = heard_count
            accumulator.extend_forms(gold_standard.gold_index, gold_standard.added_forms)
        for name, block, unit_mask in parts:
            part_cuts = cuts[unit_mask]
            category_ids = gold_standard.assign_categories(block, part_cuts)
            self._accumulators[name].add_block(block, part_cuts, category_ids)
        end = heard_count + sum(len(part.block.utterance_ids) for part in parts)
        for accumulator in self._accumulators.values():
            accumulator.heard_count = end
            accumulator.close_windows(learner.window_snapshots)

    def build_tables(self, snapshot: LexiconSnapshot | None, curves: Columns) -> dict[str, Columns]:
        """Return the rows by table name. A window or stage without a caregiver's speech has none.

        `curves` holds the learner's rows of that table, which supply each window's age.
        """
        scoring = self._gold_standard.scoring
        windows, stages, summaries = {}, {}, {}
        for name, accumulator in sorted(self._accumulators.items()):
            scores = accumulator.compute_curves()
            row_indices = np.searchsorted(curves["window"], scores["window"])
            windows[name] = scores | {"age_months": curves["age_months"][row_indices]}
            stage_indices = np.flatnonzero(accumulator.counts_by_stage[:, 0])
            counts = accumulator.counts_by_stage[stage_indices]
            stages[name] = {
                "stage": [STAGES[index] for index in stage_indices],
                **compute_scores(counts, scoring.is_classified, scoring.category_names),
            }
            overall_scores = accumulator.compute_overall_scores(snapshot)
            summaries[name] = {key: np.array([value]) for key, value in overall_scores.items()}
        return {
            "by_caregiver": _concatenate_caregivers(windows),
            "by_caregiver_stages": _concatenate_caregivers(stages),
            "by_caregiver_summary": _concatenate_caregivers(summaries),
        }


def _concatenate_caregivers(tables: Mapping[str, Columns]) -> Columns:
    """Return the rows of `tables`, with their keys in a first column `caregiver`."""
    columns: dict[str, object] = {
        "caregiver": [name for name, table in tables.items() for _ in table["utterances"]]
    }
    for key, first_column in next(iter(tables.values()), {}).items():
        if key not in _SHARED_LEXICON_COLUMNS:
            values = np.concatenate([table[key] for table in tables.values()])
            columns[key] = values.tolist() if isinstance(first_column, list) else values
    return columns
