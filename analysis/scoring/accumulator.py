"""Running counts of one learner's correct and incorrect words."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from firstwords.agents.core.arrays import Flags, Floats, Ids, Offsets
from firstwords.agents.core.jit import create_records
from firstwords.agents.core.trie import NO_NODE, Trie, reserve_nodes
from firstwords.agents.memory.snapshot import LexiconSnapshot
from firstwords.agents.speech.block import Block, UnitPhones
from firstwords.analysis.scoring import counting
from firstwords.analysis.scoring.counting import (
    CROSSOVER_BY_BOUNDARIES,
    ERROR_CLASS_COUNT,
    STAGE_COUNT,
    FormWindows,
    SegmentedBlock,
    Tallies,
)
from firstwords.analysis.scoring.gold_index import GoldIndex, add_forms, index_spoken_words
from firstwords.analysis.scoring.phone_lexicon import match_entries_by_phone
from firstwords.analysis.scoring.scores import (
    ROW_LENGTH,
    UNIT_COUNT_INDEX,
    Scores,
    compute_limit_scores,
    compute_ratio,
    compute_retrieval_scores,
    compute_scores,
)
from firstwords.analysis.scoring.timeline import Timeline

# A row of word type counts holds: correct, output and gold types; correct lexicon types, lexicon
# size and gold types so far; multi-unit lexicon types, and those of them that are stress-initial.
_TYPE_ROW_LENGTH, _LEXICON_COLUMNS = 8, slice(3, None)
NO_CATEGORY_IDS: Ids = np.zeros(0, np.int32)
_NO_UNIT_PHONES = UnitPhones(np.zeros(0, np.int64), np.zeros(0, np.int32))


class ErrorForm(NamedTuple):
    """An incorrectly output unit sequence, with its frequency in one stage and error class."""

    stage_index: int
    error_class: int
    custom_category_id: int  # 1-based; 0 if the error is in no user-defined category
    error_count: int
    start: int  # the unit position of an example
    length: int


class ScoreAccumulator:
    """One learner's counts by window and by stage, and the scores computed from them.

    Args:
        gold: The index of the gold words.
        form_trie: The trie of `gold`'s forms. It is copied, not modified.
        timeline: The window and stage ends.
        is_classified: Whether a function-word list exists, so that errors have categories.
        heard_count: The position on `timeline`, in utterances, at which the learner starts.
        custom_categories: The names of the user-defined error categories.
    """

    def __init__(
        self,
        gold: GoldIndex,
        form_trie: Trie,
        timeline: Timeline,
        is_classified: bool,
        heard_count: int = 0,
        custom_categories: Sequence[str] = (),
    ) -> None:
        row_length = ROW_LENGTH * (1 + len(custom_categories))
        window_count = len(timeline.window_ends)
        self.timeline = timeline
        self.heard_count = heard_count
        self.counts_by_stage = np.zeros((STAGE_COUNT, row_length), np.int64)
        self._gold = gold
        self._is_classified = is_classified
        self._custom_categories = custom_categories
        # Reserving more nodes than the trie's capacity forces a private copy.
        self._form_trie = reserve_nodes(form_trie, len(form_trie.nodes) + 1)
        self._form_windows = FormWindows(
            *np.zeros((len(FormWindows._fields), gold.form_count), np.int32)
        )
        self._crossover_states = create_records(2, counting.CROSSOVER_FIELDS)
        self._counts_by_window = np.zeros((window_count, row_length), np.int64)
        self._type_counts_by_window = np.zeros((window_count, _TYPE_ROW_LENGTH))
        self._non_form_counts = np.zeros(2, np.int64)  # see `Tallies`
        self._entry_matches = np.zeros((2, 0), np.int32)  # node and form id per lexicon entry
        self._matched_entry_count = self._lexicon_generation = 0
        # These three are for connected speech.
        self._unit_phones, self._limit_counts = _NO_UNIT_PHONES, np.zeros(3, np.int64)
        self._has_spoken_forms = False  # if so, it numbers the forms after the corpus's by itself

    def extend_forms(self, gold: GoldIndex, added_forms: list[tuple[int, ...]]) -> None:
        """Switch to `gold`, which may have gained words that the corpus lacks.

        `added_forms` lists all forms added to the corpus's, including those of earlier calls.
        """
        if self._has_spoken_forms:
            self._gold = gold._replace(function_form_masks=self._gold.function_form_masks)
            return
        old_form_count, self._gold = self._gold.form_count, gold
        if gold.form_count > old_form_count:
            self._form_trie, nodes = add_forms(
                self._form_trie,
                gold.is_packed,
                added_forms[old_form_count - gold.form_count :],
                old_form_count,
            )
            self._add_form_counts(nodes)

    def _add_spoken_forms(self, block: Block) -> tuple[GoldIndex, Ids]:
        """Add the forms of `block`, which has variants. Return an index and ids of its tokens."""
        token_index, token_ids, self._form_trie, nodes = index_spoken_words(
            self._gold, self._form_trie, block
        )
        self._gold = self._gold._replace(function_form_masks=token_index.function_form_masks)
        self._has_spoken_forms = True
        if len(nodes):
            self._add_form_counts(nodes)
        return token_index, token_ids

    def _add_form_counts(self, nodes: Ids) -> None:
        """Extend the counts by form to the new forms at `nodes` of the trie."""
        old_form_count, zeros = len(self._form_windows[0]), np.zeros(len(nodes), np.int32)
        self._form_windows = FormWindows._make(
            np.concatenate([row, zeros]) for row in self._form_windows
        )
        self._matched_entry_count = 0
        # The learner may have output these sequences before they became forms.
        window_numbers = self._form_trie.nodes["last_incorrect_window"][nodes]
        self._form_windows.last_incorrect[old_form_count:] = window_numbers
        is_in_window = window_numbers == self.timeline.get_window_index(self.heard_count) + 1
        self._non_form_counts -= np.count_nonzero([is_in_window, window_numbers], axis=1)

    def _get_tallies(self) -> Tallies:
        return Tallies(
            self._form_trie,
            self._form_windows,
            self._crossover_states,
            self._non_form_counts,
            self._type_counts_by_window,
        )

    def add_block(
        self, block: Block, cuts: Flags, custom_category_ids: Ids = NO_CATEGORY_IDS
    ) -> None:
        """Count the `cuts` of the next `block`, which must lie within one stage.

        It may span several windows, unless it has variants. See `SegmentedBlock` for
        `custom_category_ids`, which has one id per unit of `block.spoken_block`.
        """
        phones, (block, cuts) = block.phones, block.align_cuts(cuts)
        gold, word_ids, timeline = self._gold, block.word_ids, self.timeline
        if phones and phones.has_variants:
            gold, word_ids = self._add_spoken_forms(block)
        window_index = timeline.get_window_index(self.heard_count)
        stage_index = timeline.get_stage_index(self.heard_count)
        part_offsets = np.array(timeline.split_span(self.heard_count, len(block.utterance_ids)))
        unit_spans = list(pairwise(block.batch.offsets[part_offsets].tolist()))
        segmented = SegmentedBlock(
            block.batch.units,
            block.batch.offsets,
            block.unit_positions,
            word_ids,
            cuts,
            custom_category_ids,
            np.empty(len(cuts) + 1, np.int32),
            create_records(max(end - start for start, end in unit_spans), counting.ERROR_FIELDS),
            part_offsets,
            self.heard_count,
            window_index,
            stage_index,
        )
        counts, part = np.zeros((len(unit_spans), self.counts_by_stage.shape[1]), np.int64), 0
        while part < len(unit_spans):
            start, end = unit_spans[part]
            self._form_trie = reserve_nodes(self._form_trie, end - start)
            part = counting.accumulate_block_counts(
                gold, self._get_tallies(), segmented, part, counts
            )
        if phones:  # a gap between phones counts only if it can be cut or is a gold boundary
            is_gap = block.batch.stress | block.boundaries
            counts[:, UNIT_COUNT_INDEX] = [np.count_nonzero(is_gap[a:b]) for a, b in unit_spans]
            self._limit_counts += phones.limit_counts
            self._unit_phones = phones.unit_phones
        self._counts_by_window[window_index : window_index + len(counts)] += counts
        self.counts_by_stage[stage_index] += counts.sum(axis=0)
        self.heard_count += len(block.utterance_ids)

    def close_windows(self, snapshots: Sequence[LexiconSnapshot | None]) -> None:
        """Finish the windows that ended in the last block, given the lexicon at the end of each."""
        end_index = self.timeline.get_window_index(self.heard_count)
        if snapshots and self.timeline.is_window_end(self.heard_count):
            counting.close_window(self._get_tallies(), end_index)
        for index, snapshot in enumerate(snapshots, end_index - len(snapshots)):
            lexicon_counts = self._count_lexicon_types(snapshot, index + 1)
            self._type_counts_by_window[index, _LEXICON_COLUMNS] = lexicon_counts

    def compute_curves(self, first_window_index: int = 0) -> Scores:
        """Return the scores of each finished window from `first_window_index` on."""
        finished_indices = np.flatnonzero(
            self._counts_by_window[: self.timeline.get_window_index(self.heard_count), 0]
        )
        window_indices = finished_indices[finished_indices >= first_window_index]
        ends = np.take(self.timeline.window_ends, window_indices)
        counts = self._counts_by_window[window_indices]
        spans = zip((ends - counts[:, 0]).tolist(), ends.tolist(), strict=True)
        return {
            "window": window_indices,
            "heard": ends,
            "age_months": np.array([self.timeline.compute_mean_age(*span) for span in spans]),
            **self._compute_scores(counts, self._type_counts_by_window[window_indices]),
        }

    def compute_overall_scores(self, snapshot: LexiconSnapshot | None = None) -> dict[str, float]:
        """Return the scores over all blocks so far. Lexicon scores are NaN without a `snapshot`."""
        window_number = self.timeline.get_window_index(self.heard_count) + 1
        correct_count, output_form_count, gold_count = counting.count_word_types(
            self._form_windows, 1, window_number
        )
        type_counts = (
            *(correct_count, output_form_count + self._non_form_counts[1], gold_count),
            *self._count_lexicon_types(snapshot, window_number),
        )
        counts = self.counts_by_stage.sum(axis=0, keepdims=True)
        scores = self._compute_scores(counts, np.array([type_counts], float))
        if self._gold.is_packed:
            scores |= compute_limit_scores(counts, self._limit_counts)
        return {name: column.item() for name, column in scores.items()}

    def find_crossover(self, method: int = CROSSOVER_BY_BOUNDARIES) -> float:
        """Return the utterance count at which under-segmentation most exceeded over-segmentation.

        `method` is CROSSOVER_BY_BOUNDARIES or CROSSOVER_BY_WORDS. Return NaN unless the rise to
        that peak and the fall after it each exceed three standard deviations of a random walk
        over the same number of errors.
        """
        excess, error_count, peak_excess, peak_error_count, peak_utterance_count = (
            self._crossover_states[method].tolist()
        )
        has_risen = peak_excess**2 > 9 * peak_error_count
        has_fallen = (peak_excess - excess) ** 2 > 9 * (error_count - peak_error_count)
        return float(peak_utterance_count) if has_risen and has_fallen else math.nan

    def find_most_frequent_errors(self, limit: int) -> list[ErrorForm]:
        """Return the `limit` most frequent errors of each stage. Ties go by corpus position."""
        nodes, unit_type_count = self._form_trie.nodes, self._gold.unit_type_count
        counter_nodes = np.flatnonzero(nodes["error_count"][: self._form_trie.node_count[0]] > 0)
        slots = nodes["unit"][counter_nodes] - unit_type_count
        stage_indices = slots // ERROR_CLASS_COUNT % STAGE_COUNT
        error_counts, error_forms = nodes["error_count"][counter_nodes], []
        for stage_index in range(STAGE_COUNT):
            indices = np.flatnonzero(stage_indices == stage_index)
            if 0 < limit < len(indices):
                min_count = np.partition(error_counts[indices], -limit)[-limit]
                indices = indices[error_counts[indices] >= min_count]
            rows = nodes.take(counter_nodes[indices])
            order = np.lexsort((rows["length"], rows["start"], -rows["error_count"]))[:limit]
            top_rows = rows.take(order)[["unit", "error_count", "start", "length"]].tolist()
            for unit, *count_and_span in top_rows:
                category_and_stage, error_class = divmod(unit - unit_type_count, ERROR_CLASS_COUNT)
                category_id = category_and_stage // STAGE_COUNT
                error_forms.append(
                    ErrorForm(stage_index, error_class, category_id, *count_and_span)
                )
        return error_forms

    def _count_lexicon_types(
        self, snapshot: LexiconSnapshot | None, window_number: int
    ) -> tuple[float, ...]:
        """Return the `_LEXICON_COLUMNS` of `snapshot`, as of window `window_number` (1-based)."""
        if snapshot is None:
            return (math.nan,) * 5
        if self._entry_matches.shape[1] < len(snapshot.is_known):
            self._entry_matches = np.hstack(
                [self._entry_matches, np.full((2, len(snapshot.is_known)), NO_NODE, np.int32)]
            )
        entry_nodes, entry_form_ids = self._entry_matches
        if snapshot.generation != self._lexicon_generation:
            self._lexicon_generation, self._matched_entry_count = snapshot.generation, 0
            entry_nodes[:] = NO_NODE
        if self._gold.is_packed:
            self._form_trie = match_entries_by_phone(
                self._gold,
                self._form_trie,
                snapshot,
                self._unit_phones,
                entry_nodes,
                entry_form_ids,
                has_new_forms=self._matched_entry_count == 0,
            )
            self._matched_entry_count = len(snapshot.is_known)
        lexicon_counts = counting.count_lexicon_types(
            self._gold,
            self._form_trie,
            self._form_windows.first_gold,
            window_number,
            snapshot,
            entry_nodes,
            entry_form_ids,
            self._matched_entry_count,
            np.zeros(self._gold.form_count, np.bool_),
        )
        self._matched_entry_count = len(snapshot.is_known)
        return *lexicon_counts, snapshot.multi_unit_word_count, snapshot.stress_initial_count

    def _compute_scores(self, counts: Offsets, type_counts: Floats) -> Scores:
        """Return all scores, given a row of `counts` and of `type_counts` for each span."""
        (
            correct_count,
            output_count,
            gold_count,
            lexicon_correct_count,
            lexicon_size,
            cumulative_gold_count,
            multi_unit_count,
            stress_initial_count,
        ) = type_counts.T
        return {
            **compute_scores(counts, self._is_classified, self._custom_categories),
            **compute_retrieval_scores("type", correct_count, output_count, gold_count),
            "lexicon_size": lexicon_size,
            **compute_retrieval_scores(
                "lexicon", lexicon_correct_count, lexicon_size, cumulative_gold_count
            ),
            "stress_initial_rate": compute_ratio(stress_initial_count, multi_unit_count),
        }
