"""Compiled kernels that compare a learner's word tokens, word types and lexicon with the gold."""

from typing import Any, NamedTuple

import numpy as np

from firstwords.agents.core.arrays import Flags, Floats, Ids, Offsets
from firstwords.agents.core.jit import Fields, Records, compile_inline, get_item
from firstwords.agents.core.trie import (
    NO_NODE,
    Trie,
    add_child,
    find_child,
    prefetch_child,
    prefetch_slot,
)
from firstwords.agents.memory.snapshot import LexiconSnapshot
from firstwords.agents.speech.block import track_word
from firstwords.analysis.categories import (
    ERROR_CLASSES,
    MIS_FUNCTION_WORD,
    MIS_OTHER,
    OVER_FUNCTION_WORD,
    OVER_OTHER,
    STAGES,
    UNDER_CONTENT_COLLOCATION,
    UNDER_FUNCTION_COLLOCATION,
)
from firstwords.analysis.scoring.gold_index import NO_FORM, GoldIndex, add_form_node, get_first_key
from firstwords.analysis.scoring.scores import (
    FALSE_BOUNDARIES_OFFSET,
    INCORRECT_WORDS_OFFSET,
    MISSED_BOUNDARIES_OFFSET,
    ROW_LENGTH,
)

ERROR_CLASS_COUNT, STAGE_COUNT = len(ERROR_CLASSES), len(STAGES)

# A crossover state holds the cumulative excess of under- over over-segmentation errors, the number
# of both, and their values at the peak excess so far. There is one record per counting method.
CROSSOVER_FIELDS: Fields = [
    ("excess", np.int64),
    ("error_count", np.int64),
    ("peak_excess", np.int64),
    ("peak_error_count", np.int64),
    ("peak_utterance_count", np.int64),
]
CROSSOVER_BY_BOUNDARIES, CROSSOVER_BY_WORDS = range(2)

# The record of one incorrect word.
ERROR_FIELDS: Fields = [
    ("first_index", np.int32),
    ("last_index", np.int32),
    ("missed_count", np.int32),  # of gold boundaries inside the word
    ("has_content_word", np.bool_),
    # Its next look-up in the form trie: first below its root, and then the counter below its node.
    ("node", np.int32),
    ("key", np.int32),
]
_PREFETCH_DISTANCE = 8  # incorrect words


class FormWindows(NamedTuple):
    """One learner's window numbers, indexed by form id. They are 1-based, and 0 means never."""

    last_correct: Ids  # the last window with a gold token that was output
    last_missed: Ids  # the last window with a gold token that was not output
    last_incorrect: Ids  # the last window with an output that was not a gold token
    first_gold: Ids  # the first window with a gold token, as of the last `count_word_types`


class Tallies(NamedTuple):
    """The state that one learner's scoring carries from each block to the next."""

    form_trie: Trie
    form_windows: FormWindows
    crossover_states: Records
    # The numbers of distinct output sequences that are not forms: in this window, and overall.
    non_form_counts: Offsets
    type_counts: Floats  # by window: the correct, output and gold word types


class SegmentedBlock(NamedTuple):
    """A block with a learner's cuts. It lies within one stage, and has one part per window."""

    units: Ids
    offsets: Offsets
    unit_positions: Ids
    word_ids: Ids
    cuts: Flags
    # Per unit, the user-defined category (1-based, or 0) of an output word that ends there.
    # Empty if the user defines no categories.
    custom_category_ids: Ids
    # Scratch: per unit, its code in `GoldIndex.word_codes`. One more element is at index -1.
    word_codes: Ids
    errors: Records  # scratch: the `ERROR_FIELDS` of each incorrect word of one part
    part_offsets: Offsets  # the index of each part's first utterance, then the utterance count
    prior_utterance_count: int
    first_window_index: int
    stage_index: int


@compile_inline
def accumulate_block_counts(
    gold: GoldIndex, tallies: Tallies, block: SegmentedBlock, first_part: int, counts: Offsets
) -> int:
    """Score the parts of `block` from `first_part` on, and close the window of all but the last.

    `counts` has a zeroed row for each part, with the layout that scores.py describes. Return the
    number of parts, or the index of the first for which `tallies.form_trie` lacks capacity.
    """
    form_trie, part_count = tallies.form_trie, len(counts)
    block.word_codes[-1] = 1  # a boundary precedes the first unit
    for part in range(first_part, part_count):
        first_utterance, end_utterance = block.part_offsets[part], block.part_offsets[part + 1]
        start, end = block.offsets[first_utterance], block.offsets[end_utterance]
        # An incorrect word needs one node per unit after its first, and one counter node.
        if form_trie.node_count[0] + end - start > len(form_trie.nodes):
            return part
        window_number, row = block.first_window_index + part + 1, counts[part]
        gold_count, output_count, shared_end_count, error_count = _count_words(
            gold, tallies.form_windows, block, start, end, window_number
        )
        row[0], row[1], row[2] = end_utterance - first_utterance, end - start, gold_count
        row[3], row[4], row[5] = output_count, shared_end_count, output_count - error_count
        # Each stage is a loop of its own, so that the cache misses of different words overlap.
        errors = block.errors[:error_count]
        _scan_incorrect_words(gold, tallies, block, errors, window_number)
        _find_form_nodes(gold, form_trie, block, errors)
        _count_errors(gold, tallies, block, errors, first_utterance, window_number, row)
        _increment_error_counters(form_trie, block, errors)
        if part + 1 < part_count:
            close_window(tallies, window_number)
    return part_count


@compile_inline
def _count_words(
    gold: GoldIndex,
    form_windows: FormWindows,
    block: SegmentedBlock,
    start: int,
    end: int,
    window_number: int,
) -> tuple[int, int, int, int]:
    """Return the numbers of gold words, output words, shared word ends and incorrect words.

    Fill `block.word_codes[start:end]` and the `last_index` of each of `block.errors`.
    """
    cuts, word_codes = block.cuts, block.word_codes
    gold_count = output_count = shared_end_count = error_count = 0
    is_aligned = 1
    for index in range(np.uint64(start), np.uint64(end)):
        word_codes[index] = word_code = get_item(gold.word_codes, block.word_ids[index] + 1)
        form_id = word_code >> 1
        is_boundary, is_cut = int(form_id != NO_FORM), int(cuts[index])
        is_correct, is_aligned = track_word(is_aligned, is_boundary, is_cut)
        get_item(block.errors, error_count).last_index = index
        error_count += is_cut - is_correct
        gold_count += is_boundary
        output_count += is_cut
        shared_end_count += is_boundary & is_cut
        form_windows.last_correct[np.uint32(form_id * is_correct)] = window_number
    return gold_count, output_count, shared_end_count, error_count


@compile_inline
def _count_errors(
    gold: GoldIndex,
    tallies: Tallies,
    block: SegmentedBlock,
    errors: Records,
    utterance_count: int,
    window_number: int,
    counts: Offsets,
) -> None:
    """Classify and count the `errors` of a part that follows `utterance_count` utterances.

    Set the `key` of each to that of its counter: a unit id beyond those of any speech.
    """
    form_trie, form_windows = tallies.form_trie, tallies.form_windows
    crossover_states, error_count = tallies.crossover_states, len(errors)
    new_in_window_count = new_overall_count = previous_class = previous_category_id = 0
    for error_index in range(error_count):
        error = errors[error_index]
        first_index, last_index = error.first_index, error.last_index
        missed_count, record = error.missed_count, get_item(form_trie.nodes, error.node)
        is_non_form = record.form_id == NO_FORM
        new_in_window_count += int(is_non_form & (record.last_incorrect_window != window_number))
        new_overall_count += int(is_non_form & (record.last_incorrect_window == 0))
        record.last_incorrect_window = window_number
        form_windows.last_incorrect[np.uint32(record.form_id)] = window_number

        # A false boundary lies between two incorrect words, and is counted with the second.
        false_count = int(not _is_boundary(block, first_index - 1))
        has_gold_edges = (false_count == 0) & _is_boundary(block, last_index)
        is_function_word = _is_function_word_homophone(gold, record.form_id, block, last_index)
        error_class = _classify_incorrect_word(
            is_function_word, missed_count > 0, has_gold_edges, error.has_content_word
        )
        category_id = (
            int(get_item(block.custom_category_ids, last_index))
            if len(block.custom_category_ids)
            else 0
        )
        counts[category_id * ROW_LENGTH + INCORRECT_WORDS_OFFSET + error_class] += 1
        counts[category_id * ROW_LENGTH + MISSED_BOUNDARIES_OFFSET + error_class] += missed_count
        # The false boundary takes the lowest nonzero category id of its two words.
        cut_category_id = min(category_id, previous_category_id) or max(
            category_id, previous_category_id
        )
        cut_class = _classify_false_boundary(previous_class, error_class)
        counts[cut_category_id * ROW_LENGTH + FALSE_BOUNDARIES_OFFSET + cut_class] += false_count
        slot = (category_id * STAGE_COUNT + block.stage_index) * ERROR_CLASS_COUNT + error_class
        error.key = gold.unit_type_count + slot
        prefetch_slot(form_trie, error.node, error.key)
        previous_class, previous_category_id = error_class, category_id

        boundary_state = crossover_states[CROSSOVER_BY_BOUNDARIES]
        word_state = crossover_states[CROSSOVER_BY_WORDS]
        is_boundary_peak = _update_excess(boundary_state, missed_count, false_count)
        is_word_peak = _update_excess(word_state, int(has_gold_edges), int(missed_count == 0))
        if is_boundary_peak | is_word_peak:
            while block.offsets[utterance_count] <= last_index:
                utterance_count += 1
            # The peak by boundaries is recorded only at the last error of an utterance.
            if is_boundary_peak and (
                error_index + 1 == error_count
                or errors[error_index + 1].last_index >= block.offsets[utterance_count]
            ):
                _record_peak(boundary_state, block.prior_utterance_count + utterance_count)
            if is_word_peak:
                _record_peak(word_state, block.prior_utterance_count + utterance_count)
    tallies.non_form_counts[0] += new_in_window_count
    tallies.non_form_counts[1] += new_overall_count


@compile_inline
def _scan_incorrect_words(
    gold: GoldIndex, tallies: Tallies, block: SegmentedBlock, errors: Records, window_number: int
) -> None:
    """Fill `errors`, given each `last_index`. Mark the gold words that end in them as missed."""
    for error in errors:
        first_index, missed_count, has_content_word = int(error.last_index), 0, False
        while True:
            word_code = get_item(block.word_codes, first_index)
            tallies.form_windows.last_missed[np.uint32(word_code >> 1)] = window_number
            has_content_word |= bool(word_code & 1)
            if block.cuts[first_index - 1]:  # index -1 wraps to the last unit, which is always cut
                break
            first_index -= 1
            missed_count += int(_is_boundary(block, first_index))
        error.first_index, error.missed_count = first_index, missed_count
        error.has_content_word, error.node = has_content_word, get_item(block.units, first_index)
        error.key = get_first_key(gold.is_packed, block.units, first_index, error.last_index + 1)
        prefetch_slot(tallies.form_trie, error.node, error.key)


@compile_inline
def _find_form_nodes(
    gold: GoldIndex, form_trie: Trie, block: SegmentedBlock, errors: Records
) -> None:
    """Set the `node` of each of `errors` to that of its units, adding it if necessary."""
    for index in range(len(errors)):
        _prefetch_later_error(form_trie, errors, index)
        error = errors[index]
        error.node = add_form_node(
            form_trie, gold.is_packed, block.units, error.first_index, error.last_index + 1
        )


@compile_inline
def _prefetch_later_error(form_trie: Trie, errors: Records, index: int) -> None:
    error = get_item(errors, min(index + _PREFETCH_DISTANCE, len(errors) - 1))
    prefetch_child(form_trie, error.node, error.key)


@compile_inline
def _is_function_word_homophone(
    gold: GoldIndex, form_id: int, block: SegmentedBlock, index: int
) -> bool:
    """Return whether `form_id` is a function word for a speaker of the gold word at `index`."""
    caregiver_mask = get_item(gold.function_form_masks, form_id)
    if caregiver_mask == 0:
        return False
    while not _is_boundary(block, index):
        index += 1
    return bool(caregiver_mask & get_item(gold.word_masks, block.word_ids[index]) != 0)


@compile_inline
def _classify_incorrect_word(
    is_function_word: bool,
    crosses_boundary: bool,
    has_gold_edges: bool,
    has_content_word: bool,
) -> int:
    """Return the index in ERROR_CLASSES of an incorrect word."""
    over_class = OVER_FUNCTION_WORD if is_function_word else OVER_OTHER
    under_class = UNDER_CONTENT_COLLOCATION if has_content_word else UNDER_FUNCTION_COLLOCATION
    crossing_class = under_class if has_gold_edges else MIS_OTHER
    return crossing_class if crosses_boundary else over_class


@compile_inline
def _classify_false_boundary(left_class: int, right_class: int) -> int:
    """Return the error class of a false boundary, given those of the two adjacent words."""
    has_function_word = (left_class == OVER_FUNCTION_WORD) | (right_class == OVER_FUNCTION_WORD)
    mis_class = MIS_FUNCTION_WORD if has_function_word else MIS_OTHER
    over_class = OVER_FUNCTION_WORD if has_function_word else OVER_OTHER
    return mis_class if (left_class == MIS_OTHER) | (right_class == MIS_OTHER) else over_class


@compile_inline
def _is_boundary(block: SegmentedBlock, index: int) -> bool:
    """Return whether a gold word ends at unit `index`."""
    return bool(block.word_codes[index] != 0)


@compile_inline
def _increment_error_counters(form_trie: Trie, block: SegmentedBlock, errors: Records) -> None:
    """Increment the counter of each of `errors` for its category, stage and error class.

    A counter is a child of the error's node. It keeps the example with the lowest corpus position.
    """
    for index in range(len(errors)):
        _prefetch_later_error(form_trie, errors, index)
        error = errors[index]
        counter = get_item(form_trie.nodes, add_child(form_trie, error.node, error.key))
        start = get_item(block.unit_positions, error.first_index)
        counter.start = start if counter.error_count == 0 else min(counter.start, start)
        counter.length = error.last_index + 1 - error.first_index
        counter.error_count += 1


@compile_inline
def _update_excess(state: Any, under_count: int, over_count: int) -> bool:
    """Add errors to a crossover `state`, and return whether its excess now exceeds its peak."""
    state.excess += under_count - over_count
    state.error_count += under_count + over_count
    return bool(state.excess > state.peak_excess)


@compile_inline
def _record_peak(state: Any, utterance_count: int) -> None:
    state.peak_excess = state.excess
    state.peak_error_count = state.error_count
    state.peak_utterance_count = utterance_count


@compile_inline
def close_window(tallies: Tallies, window_number: int) -> None:
    """Write the word type counts of the window that has just ended."""
    correct_count, output_count, gold_count = count_word_types(
        tallies.form_windows, window_number, window_number
    )
    tallies.type_counts[window_number - 1, 0] = correct_count
    tallies.type_counts[window_number - 1, 1] = output_count + tallies.non_form_counts[0]
    tallies.type_counts[window_number - 1, 2] = gold_count
    tallies.non_form_counts[0] = 0


@compile_inline
def count_word_types(
    form_windows: FormWindows, first_window_number: int, window_number: int
) -> tuple[int, int, int]:
    """Return the numbers of correct, output and gold forms from window `first_window_number` on.

    A form is correct if it is both output and gold. `window_number` is the present window's.
    """
    last_correct, last_missed, last_incorrect, first_gold = form_windows
    correct_count = output_count = gold_count = 0
    for index in range(len(last_correct) - 1):  # form id `index + 1` skips NO_FORM
        has_hit = last_correct[index + 1] >= first_window_number
        is_output = has_hit | (last_incorrect[index + 1] >= first_window_number)
        is_gold = has_hit | (last_missed[index + 1] >= first_window_number)
        first_gold[index + 1] += window_number * (is_gold & (first_gold[index + 1] == 0))
        correct_count += int(is_output & is_gold)
        output_count += int(is_output)
        gold_count += int(is_gold)
    return correct_count, output_count, gold_count


@compile_inline
def count_lexicon_types(
    gold: GoldIndex,
    form_trie: Trie,
    first_gold_windows: Ids,
    window_number: int,
    snapshot: LexiconSnapshot,
    entry_nodes: Ids,
    entry_form_ids: Ids,
    matched_entry_count: int,
    is_stored: Flags,
) -> tuple[int, int, int]:
    """Return the numbers of gold types in the lexicon, of lexicon types, and of gold types.

    The gold types are those up to window `window_number`. Entries that differ only in stress count
    once if they are a form. `entry_nodes` and `entry_form_ids` are valid for the first
    `matched_entry_count` entries, and are filled for the rest. `is_stored` is a zeroed scratch
    array with one element per form.
    """
    for entry in range(matched_entry_count, len(snapshot.is_known)):
        entry_nodes[entry] = _find_entry_node(gold, form_trie, snapshot, entry_nodes, entry)
        entry_form_ids[entry] = (
            NO_FORM
            if entry_nodes[entry] == NO_NODE
            else form_trie.nodes[entry_nodes[entry]].form_id
        )
    lexicon_size = correct_count = gold_count = 0
    for entry in range(len(snapshot.is_known)):
        lexicon_size += int(snapshot.is_known[entry] & (entry_form_ids[entry] == NO_FORM))
        is_stored[np.uint32(entry_form_ids[entry] * snapshot.is_known[entry])] = True
    for index in range(len(is_stored) - 1):  # form id `index + 1` skips NO_FORM
        first_window = first_gold_windows[index + 1]
        is_gold = (first_window > 0) & (first_window <= window_number)
        correct_count += int(is_gold & is_stored[index + 1])
        lexicon_size += int(is_stored[index + 1])
        gold_count += int(is_gold)
    return correct_count, lexicon_size, gold_count


@compile_inline
def _find_entry_node(
    gold: GoldIndex, form_trie: Trie, snapshot: LexiconSnapshot, entry_nodes: Ids, entry: int
) -> int:
    """Return the node in `form_trie` of lexicon `entry`, or NO_NODE if it is not a form.

    `entry_nodes` must already hold the node of the entry's parent.
    """
    record = get_item(snapshot.entries.nodes, entry)
    unit, node = record.unit // snapshot.stress_variant_count, NO_NODE
    if unit < gold.unit_type_count and record.parent == NO_NODE:
        node = unit
    elif unit < gold.unit_type_count and entry_nodes[record.parent] != NO_NODE:
        node = find_child(form_trie, entry_nodes[record.parent], unit)
    return (
        node if node != NO_NODE and get_item(form_trie.nodes, node).form_id != NO_FORM else NO_NODE
    )
