"""Transitional probabilities trained on the learner's own words: Lignos (2011), closing slides.

The slides give the idea but no algorithm, so this interpretation is ours. Subtraction labels each
gap as within a word or between words. The learner counts those labels in bands of forward
probability, and cuts a gap if most gaps in its band were between words.
"""

import math

import numpy as np

from firstwords.agents.core.arrays import Flags
from firstwords.agents.core.jit import Records, compile_inline, create_records
from firstwords.agents.memory.learner_state import LearnerState
from firstwords.agents.memory.lexicon import Lexicon, advance_clock
from firstwords.agents.memory.trace import (
    GAP_CUT,
    GAP_JOINED,
    is_tracing,
    record_event,
    register_text,
)
from firstwords.agents.speech.utterance_batch import UtteranceBatch
from firstwords.agents.strategies.common.transitions import (
    MEASURE_DESCRIPTIONS,
    TransitionTable,
    compute_gap_strengths,
    count_transitions,
    prepare_transition_table,
)
from firstwords.agents.strategies.kernel import apply_to_each_utterance
from firstwords.agents.strategies.subtractive import (
    Beam,
    KernelParameters,
    Subtractive,
    segment_utterance,
)

_BAND_COUNT = 12  # one per halving of the probability; the last includes all lower values
_BAND_MAJORITY = register_text(
    "subtraction has cut {value}% of the gaps with a similar score, and the majority decides"
)


class LexicalTransitions(Subtractive):
    """The learner estimates from its own subtractive segmentations which transitional probabilities
    are typical of word boundaries, and places a boundary at each gap with such a probability.

    It takes the same arguments as `Subtractive`.

    Example:
        >>> LexicalTransitions(beam=1).has_lexicon
        True
    """

    def segment_batch(self, state: LearnerState, batch: UtteranceBatch, cuts: Flags) -> None:
        fields = [("within", np.int64), ("between", np.int64)]
        bands = state.get_or_create("bands", lambda: create_records(_BAND_COUNT, fields))
        _segment_utterance(
            batch,
            cuts,
            *self.build_kernel_arguments(state, batch),
            prepare_transition_table(state, batch),
            bands,
        )
        self.describe_hypotheses(state)
        state.trace.describe_scores(evidence=MEASURE_DESCRIPTIONS["forward"])


@apply_to_each_utterance
def _segment_utterance(
    batch: UtteranceBatch,
    start: int,
    end: int,
    cuts: Flags,
    parameters: KernelParameters,
    lexicon: Lexicon,
    beam: Beam,
    table: TransitionTable,
    bands: Records,
) -> None:
    segment_utterance(parameters, lexicon, beam, batch, start, end, cuts)
    compute_gap_strengths(table, batch, start, end)
    for gap in range(start + 1, end):
        band, is_cut = bands[_get_band_index(table.gap_strengths[gap])], cuts[gap - 1]
        if band.between != band.within:  # on a tie, keep the subtractive decision
            cuts[gap - 1] = band.between > band.within
        if is_tracing(table.trace) and band.between != band.within:
            event = GAP_CUT if cuts[gap - 1] else GAP_JOINED
            percentage = 100 * band.between / (band.between + band.within)
            record_event(table.trace, event, _BAND_MAJORITY, gap, percentage)
        if parameters.is_learning:
            band.between += is_cut
            band.within += not is_cut
    if parameters.is_learning:
        count_transitions(table, batch, start, end)
        advance_clock(lexicon)


@compile_inline
def _get_band_index(probability: float) -> int:
    return int(-math.log2(max(probability, 0.5 ** (_BAND_COUNT - 1))))
