"""The dominant stress pattern of a learner's lexicon, and segmentation by that pattern."""

from firstwords.agents.core.arrays import Flags, Offsets
from firstwords.agents.core.jit import compile_inline
from firstwords.agents.memory.lexicon import Lexicon, count_stressed_edges
from firstwords.agents.memory.trace import Trace, record_decisions, record_joins, register_text
from firstwords.agents.speech.utterance_batch import UtteranceBatch

PATTERN_UNDECIDED, PATTERN_INITIAL, PATTERN_FINAL = range(3)

_NO_PATTERN = register_text("no stress pattern has been learned")
_BEFORE_STRESS = register_text("the right syllable is stressed, so it begins a word")
_BEFORE_NO_STRESS = register_text("the right syllable is unstressed, and only stress begins a word")
_AFTER_STRESS = register_text("the left syllable is stressed, so it ends a word")
_AFTER_NO_STRESS = register_text("the left syllable is unstressed, and only stress ends a word")


@compile_inline
def update_stress_pattern(lexicon: Lexicon, pattern: Offsets) -> None:
    """Set `pattern[0]` to the majority pattern of `lexicon`: stress-initial or stress-final.

    A pattern reinforces itself once it guides the cuts, so it must lead by more than two standard
    deviations. Otherwise the first utterance would fix it permanently.

    Scanning the lexicon is slow, so the update runs after each of the first 16 utterances, and then
    8 times per doubling of the utterance count.
    """
    utterance_count, interval = lexicon.clock[0], 1
    while 16 * interval <= utterance_count:
        interval *= 2
    if utterance_count % interval == 0:
        initial_count, final_count = count_stressed_edges(lexicon)
        is_significant = (initial_count - final_count) ** 2 > 4 * (initial_count + final_count)
        pattern[0] = (
            (PATTERN_INITIAL if initial_count > final_count else PATTERN_FINAL)
            if is_significant
            else PATTERN_UNDECIDED
        )


@compile_inline
def cut_by_stress_pattern(
    pattern: int, batch: UtteranceBatch, start: int, end: int, cuts: Flags, trace: Trace
) -> None:
    """Cut before (PATTERN_INITIAL) or after (PATTERN_FINAL) each stress in `units[start:end]`."""
    if pattern != PATTERN_UNDECIDED:
        for position in range(start, end - 1):
            cuts[position] |= batch.stress[position + 1 if pattern == PATTERN_INITIAL else position]
    if pattern == PATTERN_INITIAL:
        record_decisions(trace, start, end, cuts, _BEFORE_STRESS, _BEFORE_NO_STRESS, 0.0)
    elif pattern == PATTERN_FINAL:
        record_decisions(trace, start, end, cuts, _AFTER_STRESS, _AFTER_NO_STRESS, 0.0)
    else:
        record_joins(trace, start, end, _NO_PATTERN)
