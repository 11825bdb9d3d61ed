"""PARSER: Perruchet & Vinter (1998), "PARSER: A model for word segmentation".

At each step the learner reads a percept of one to three chunks, and stores the percept as a chunk.
A chunk that is not read again loses weight through decay and interference.

Implementations differ, and the following is our interpretation. Interference applies once for each
unit that a chunk shares with the percept. A single unit can always be read. The model defines no
segmentation, so we cut after each chunk read. The lexicon consists of the chunks whose weight
reaches the threshold for reading.
"""

from typing import NamedTuple

import numpy as np
from pydantic import Field

from firstwords.agents.core.arrays import Flags, Floats, Offsets
from firstwords.agents.core.jit import Fields, Records, compile_inline
from firstwords.agents.core.rng import draw_uniform
from firstwords.agents.core.trie import NO_NODE, find_child, find_node
from firstwords.agents.memory.learner_state import LearnerState
from firstwords.agents.memory.lexicon import Lexicon, get_or_create_entry, set_entry_score
from firstwords.agents.memory.trace import (
    WORD_RECALLED,
    is_tracing,
    record_cut,
    record_event,
    record_joins,
    register_text,
)
from firstwords.agents.speech.utterance_batch import UtteranceBatch
from firstwords.agents.strategies.base import WordStoringStrategy
from firstwords.agents.strategies.kernel import EMPTY_BATCH, apply_to_each_utterance

_MAX_PERCEPT_CHUNKS = 3
_SHAPING_THRESHOLD = 1.0
_INITIAL_WEIGHT = 1.0
_GAIN = 0.5
_TOLERANCE = 1e-9

# Updating every chunk at every step would be slow, so losses are applied lazily. A chunk stores its
# weight when last read, with the step count and its units' read count at that time.
_CHUNK_FIELDS: Fields = [("weight", float), ("step", np.int64), ("read_count", np.int64)]

_INSIDE_CHUNK = register_text("inside the longest chunk with a weight of at least 1")
_AFTER_CHUNK = register_text("the longest chunk with a weight of at least 1 ends here")
_AFTER_UNIT = register_text(
    "no chunk with a weight of at least 1 starts at the left unit and continues"
)


class Parser(WordStoringStrategy):
    """The learner perceives one to three chunks at a time and stores them together as a new chunk,
    which is lost through decay and interference unless it recurs.

    It also takes `known_words` and `mishearing`.

    Args:
        decay: The weight that every chunk loses at each step.
        interference: The weight that a chunk loses per unit shared with the current percept.

    Example:
        >>> Parser(decay=0.0001, interference=0.00001).has_lexicon
        True
    """

    source = "Perruchet & Vinter (1998)"
    reference = (
        "Perruchet, P., & Vinter, A. (1998). PARSER: A model for word segmentation. Journal of "
        "Memory and Language, 39, 246–263."
    )

    decay: float = Field(
        0.05, ge=0, le=1, description="The weight that every chunk loses at each step."
    )
    interference: float = Field(
        0.005,
        ge=0,
        le=1,
        description="The weight that a chunk loses for each unit that it shares with the current "
        "percept.",
    )

    @property
    def uses_rng(self) -> bool:
        return True

    def get_warning(self, stress: str) -> str:
        if self.decay < type(self).model_fields["decay"].default:
            return ""
        return (
            "At this rate of decay a new chunk is lost within 20 steps unless it recurs. That "
            "suits a language of a few words; natural speech needs a much lower rate."
        )

    def segment_batch(self, state: LearnerState, batch: UtteranceBatch, cuts: Flags) -> None:
        chunks = self._prepare_chunk_table(state, batch)
        _segment_utterance(batch, cuts, chunks, state.is_learning)
        if state.is_learning:
            _update_lexicon(chunks)

    def configure_state(self, state: LearnerState) -> None:
        """Apply the losses that are pending at the previous rates, if the rates have changed."""
        rates = state.get_or_create("rates", lambda: [self.decay, self.interference])
        if rates != [self.decay, self.interference]:
            chunks = self._prepare_chunk_table(state, EMPTY_BATCH)
            _apply_pending_losses(
                chunks._replace(decay=float(rates[0]), interference=float(rates[1]))
            )
            rates[:] = self.decay, self.interference

    def add_words(self, state: LearnerState, words: UtteranceBatch, scores: Floats) -> None:
        chunks = self._prepare_chunk_table(state, words)
        _add_weights(chunks, words, scores)
        _update_lexicon(chunks)

    def compute_item_familiarity(self, state: LearnerState, item: UtteranceBatch) -> float:
        """Return the weight of `item` as a chunk, as in Frank et al. (2010)."""
        return _compute_span_weight(
            self._prepare_chunk_table(state, item), item, 0, len(item.units)
        )

    def _prepare_chunk_table(self, state: LearnerState, batch: UtteranceBatch) -> ChunkTable:
        lexicon = state.reserve_lexicon(batch)
        return ChunkTable(
            lexicon,
            state.reserve_table("chunks", _CHUNK_FIELDS, len(lexicon.entries.nodes)),
            state.get_or_create(
                "unit_read_counts", lambda: np.zeros(state.unit_capacity, np.int64)
            ),
            state.get_or_create("steps", lambda: np.zeros(1, np.int64)),
            float(self.decay),
            float(self.interference),
        )


class ChunkTable(NamedTuple):
    lexicon: Lexicon
    rows: Records  # indexed by lexicon entry
    unit_read_counts: Offsets  # indexed by unit id
    step_count: Offsets  # shape (1,)
    decay: float
    interference: float


@apply_to_each_utterance
def _segment_utterance(
    batch: UtteranceBatch, start: int, end: int, cuts: Flags, chunks: ChunkTable, is_learning: bool
) -> None:
    while start < end:
        position = start
        for _ in range(1 + int(draw_uniform(chunks.lexicon.rng) * _MAX_PERCEPT_CHUNKS)):
            if position < end:
                position = _read_chunk(chunks, batch, position, end)
                cuts[position - 1] = True
        if is_learning:
            _learn_percept(chunks, batch, start, position, cuts)
        start = position


@compile_inline
def _read_chunk(chunks: ChunkTable, batch: UtteranceBatch, start: int, limit: int) -> int:
    """Return the end of the longest chunk at `start` that reaches the threshold, or `start + 1`."""
    entry, read_count, longest_end = int(batch.units[start]), 0, start + 1
    for end in range(start + 1, limit + 1):
        read_count += chunks.unit_read_counts[batch.units[end - 1]]
        weight = _compute_entry_weight(chunks, entry, read_count)
        if weight >= _SHAPING_THRESHOLD - _TOLERANCE:
            record_event(chunks.lexicon.trace, WORD_RECALLED, start, end, weight)
            longest_end = end
        entry = (
            find_child(chunks.lexicon.entries, entry, batch.units[end]) if end < limit else NO_NODE
        )
        if entry == NO_NODE:
            break
    if is_tracing(chunks.lexicon.trace):
        reason_id = _AFTER_CHUNK if longest_end > start + 1 else _AFTER_UNIT
        record_joins(chunks.lexicon.trace, start, longest_end, _INSIDE_CHUNK)
        record_cut(chunks.lexicon.trace, longest_end, reason_id)
    return longest_end


@compile_inline
def _learn_percept(
    chunks: ChunkTable, batch: UtteranceBatch, start: int, end: int, cuts: Flags
) -> None:
    """Apply one step for the percept `units[start:end]`.

    All chunks decay, the percept and its components gain weight, and other chunks undergo
    interference.
    """
    is_new = _compute_span_weight(chunks, batch, start, end) == 0
    chunks.step_count[0] += 1
    _add_weight(chunks, batch, start, end, _INITIAL_WEIGHT if is_new else _GAIN)
    chunk_start = start
    for chunk_end in range(start + 1, end + 1):
        if cuts[chunk_end - 1] and chunk_end - chunk_start < end - start:
            _add_weight(chunks, batch, chunk_start, chunk_end, _GAIN)
            chunk_start = chunk_end

    for position in range(start, end):
        chunks.unit_read_counts[batch.units[position]] += 1
    _cancel_interference(chunks, batch, start, end)
    chunk_start = start
    for chunk_end in range(start + 1, end + 1):
        if cuts[chunk_end - 1]:
            _cancel_interference(chunks, batch, chunk_start, chunk_end)
            chunk_start = chunk_end


@compile_inline
def _add_weight(
    chunks: ChunkTable, batch: UtteranceBatch, start: int, end: int, gain: float
) -> None:
    entry = get_or_create_entry(chunks.lexicon, batch, start, end)
    read_count = _sum_read_counts(chunks, batch, start, end)
    chunk = chunks.rows[entry]
    chunk.weight = _compute_entry_weight(chunks, entry, read_count) + gain
    chunk.step, chunk.read_count = chunks.step_count[0], read_count


@compile_inline
def _add_weights(chunks: ChunkTable, words: UtteranceBatch, gains: Floats) -> None:
    for index in range(len(gains)):
        _add_weight(chunks, words, words.offsets[index], words.offsets[index + 1], gains[index])


@compile_inline
def _cancel_interference(chunks: ChunkTable, batch: UtteranceBatch, start: int, end: int) -> None:
    """Exempt the chunk `units[start:end]`, which was just read, from this step's interference."""
    entry = find_node(chunks.lexicon.entries, batch.units, start, end)
    chunks.rows[entry].read_count = _sum_read_counts(chunks, batch, start, end)


@compile_inline
def _compute_span_weight(chunks: ChunkTable, batch: UtteranceBatch, start: int, end: int) -> float:
    """Return the current weight of `units[start:end]`, or 0 if it is not a chunk."""
    entry = find_node(chunks.lexicon.entries, batch.units, start, end)
    if entry == NO_NODE:
        return 0.0
    return _compute_entry_weight(chunks, entry, _sum_read_counts(chunks, batch, start, end))


@compile_inline
def _sum_read_counts(chunks: ChunkTable, batch: UtteranceBatch, start: int, end: int) -> int:
    """Return the sum of the read counts of `units[start:end]`."""
    total = 0
    for position in range(start, end):
        total += chunks.unit_read_counts[batch.units[position]]
    return total


@compile_inline
def _compute_entry_weight(chunks: ChunkTable, entry: int, read_count: int) -> float:
    """Return the current weight of `entry`, given its units' `read_count`; 0 if it is forgotten."""
    chunk = chunks.rows[entry]
    loss = chunks.decay * (chunks.step_count[0] - chunk.step)
    loss += chunks.interference * (read_count - chunk.read_count)
    return float(chunk.weight - loss) if chunk.weight - loss > _TOLERANCE else 0.0


@compile_inline
def _update_lexicon(chunks: ChunkTable) -> None:
    """Set each chunk's lexicon score to its weight, or to 0 if that is below the threshold."""
    for entry in range(chunks.lexicon.entries.node_count[0]):
        if chunks.rows[entry].weight > 0:
            weight = _compute_entry_weight(chunks, entry, _sum_entry_read_counts(chunks, entry))
            set_entry_score(
                chunks.lexicon, entry, weight if weight >= _SHAPING_THRESHOLD - _TOLERANCE else 0.0
            )
            if weight == 0:
                chunks.rows[entry].weight = 0.0


@compile_inline
def _apply_pending_losses(chunks: ChunkTable) -> None:
    """Store each chunk's current weight, so that later losses are counted from now."""
    for entry in range(chunks.lexicon.entries.node_count[0]):
        chunk, read_count = chunks.rows[entry], _sum_entry_read_counts(chunks, entry)
        chunk.weight = _compute_entry_weight(chunks, entry, read_count)
        chunk.step, chunk.read_count = chunks.step_count[0], read_count


@compile_inline
def _sum_entry_read_counts(chunks: ChunkTable, entry: int) -> int:
    """Return the sum of the read counts of the units of `entry`."""
    nodes, total = chunks.lexicon.entries.nodes, 0
    while entry != NO_NODE:
        total += chunks.unit_read_counts[nodes[entry].unit]
        entry = nodes[entry].parent
    return total
