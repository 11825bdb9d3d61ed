"""The gold words of a corpus, indexed for the counting kernels.

A *form* is a sequence of units, so homophones share one form. Form ids start at 1, and cover the
gold words, the function-word pronunciations, and all their prefixes.

In connected speech the units are phones. Its trie is *packed*: each node below a root adds three
phones, so that the trie is no deeper than one of syllables, and only some prefixes have a node.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from firstwords.agents.core.arrays import Ids, Offsets, compute_offsets
from firstwords.agents.core.jit import Fields, compile_inline, get_item
from firstwords.agents.core.trie import (
    NO_NODE,
    Trie,
    add_child,
    add_node,
    create_trie,
    find_node,
    reserve_nodes,
)
from firstwords.agents.speech.block import MAX_PHONE_TYPES, NO_WORD_END, Block
from firstwords.agents.speech.speech import Speech

NO_FORM = 0
ALL_CAREGIVERS = -1  # as a bit mask
_MASK_BIT_COUNT = 63
_PHONE_BIT_COUNT = MAX_PHONE_TYPES.bit_length()
_PACKED_KEY_FLAG = 1 << 3 * _PHONE_BIT_COUNT  # sets the keys of phones apart from those of counters

_NODE_FIELDS: Fields = [
    ("form_id", np.int32),
    ("last_incorrect_window", np.int32),  # in which the sequence was incorrectly output; 1-based
    # For counter nodes only: the number of errors, and the unit span of an example.
    ("error_count", np.int32),
    ("start", np.int32),
    ("length", np.int32),
]


class GoldIndex(NamedTuple):
    """The mapping from word ids to forms."""

    # Element `word_id + 1` is twice the word's form id, plus 1 for a content word. Element 0 is 0,
    # the code of a unit that ends no word.
    word_codes: Ids
    # Bit masks of caregivers: by form id, those for whom the form sounds like a function word, and
    # by word id, those who say the word.
    function_form_masks: Offsets
    word_masks: Offsets
    unit_type_count: int
    is_packed: bool

    @property
    def form_count(self) -> int:
        """The number of forms, including NO_FORM."""
        return len(self.function_form_masks)

    def get_form_ids(self, word_ids: Ids) -> Ids:
        """Return the form id of each of `word_ids`."""
        return np.right_shift(self.word_codes[word_ids + 1], 1)


def build_gold_index(
    speech: Speech, unit_type_count: int | None = None, speeches: Sequence[Speech] = ()
) -> tuple[GoldIndex, Trie]:
    """Return the index of the words of `speech`, and a trie of their forms.

    The trie accepts unit ids below `unit_type_count` (default: the inventory size of `speech`).
    If `speech` is the concatenation of `speeches`, each of those has its own function words.
    """
    unit_type_count = unit_type_count or len(speech.symbols)
    token_indices = np.full(len(speech.vocabulary), NO_NODE)
    token_indices[speech.words] = np.arange(len(speech.words))  # an arbitrary token per word
    word_ids = np.flatnonzero(token_indices != NO_NODE)
    starts = speech.word_starts[token_indices[word_ids]]
    ends = speech.word_starts[token_indices[word_ids] + 1]
    is_packed = bool(speech.realizations)
    trie, word_nodes = add_spans(
        create_trie(unit_type_count, _NODE_FIELDS), is_packed, speech.units, starts, ends
    )

    trie, function_nodes = _add_sequences(trie, is_packed, speech.function_sounds)
    form_ids = trie.nodes["form_id"]
    form_ids[: trie.node_count[0]] = np.arange(1, trie.node_count[0] + 1)
    function_form_ids = {
        _get_symbols(speech, units): form_id
        for units, form_id in zip(speech.function_sounds, form_ids[function_nodes], strict=True)
    }
    function_form_masks = np.zeros(trie.node_count[0] + 1, np.int64)
    word_masks = np.zeros(len(speech.vocabulary), np.int64)
    is_function_word = np.zeros(len(speech.vocabulary), np.bool_)
    token_offsets = compute_offsets(len(source.words) for source in speeches or [speech])
    for index, source in enumerate(speeches or [speech]):
        bit = 1 << index % _MASK_BIT_COUNT
        source_word_ids = speech.words[token_offsets[index] : token_offsets[index + 1]]
        word_masks[source_word_ids] |= bit
        if source.function_words is not None:
            is_function_word[source_word_ids[source.function_words[source.words]]] = True
        for units in source.function_sounds:
            function_form_masks[function_form_ids[_get_symbols(source, units)]] |= bit

    word_codes = np.zeros(len(speech.vocabulary) + 1, np.int32)
    word_codes[word_ids + 1] = 2 * form_ids[word_nodes] + ~is_function_word[word_ids]
    return GoldIndex(word_codes, function_form_masks, word_masks, unit_type_count, is_packed), trie


def _get_symbols(speech: Speech, units: tuple[int, ...]) -> tuple[str, ...]:
    return tuple(speech.symbols[unit] for unit in units)


def find_form_id(units: tuple[int, ...], gold: GoldIndex, trie: Trie) -> int:
    """Return the form id of `units` in `trie`, or NO_FORM."""
    is_in_inventory = max(units) < gold.unit_type_count
    keys = np.array(units, np.int32)
    if gold.is_packed:
        groups = range(1, len(keys), 3)
        keys = np.array([keys[0], *(_pack_phones(keys, i, len(keys)) for i in groups)], np.int32)
    node = find_node(trie, keys, 0, len(keys)) if is_in_inventory else NO_NODE
    return NO_FORM if node == NO_NODE else int(trie.nodes["form_id"][node])


def add_forms(
    trie: Trie, is_packed: bool, forms: list[tuple[int, ...]], first_form_id: int
) -> tuple[Trie, Ids]:
    """Add `forms` with consecutive ids from `first_form_id`. Return the trie and their nodes."""
    trie, nodes = _add_sequences(trie, is_packed, forms)
    trie.nodes["form_id"][nodes] = first_form_id + np.arange(len(forms))
    return trie, nodes


def index_spoken_words(
    gold: GoldIndex, trie: Trie, block: Block
) -> tuple[GoldIndex, Ids, Trie, Ids]:
    """Index each word token of `block`, a spoken block with variants, as a word of its own form.

    Return that index, the ids in it that replace `block.word_ids`, the trie, which may be
    reallocated, and the nodes of the forms that were new to `gold`.
    """
    end_indices = np.flatnonzero(block.boundaries)
    trie = reserve_nodes(trie, len(block.word_ids))
    token_ids = np.full(len(block.word_ids), NO_WORD_END, np.int32)
    token_index = gold._replace(
        word_codes=np.zeros(len(end_indices) + 1, np.int32),
        word_masks=np.empty(len(end_indices), np.int64),
    )
    new_nodes = np.empty(len(end_indices), np.int32)
    new_count = _index_tokens(
        gold,
        trie,
        block.batch.units,
        block.word_ids,
        end_indices,
        token_index,
        token_ids,
        new_nodes,
    )
    if new_count:
        masks = np.concatenate([gold.function_form_masks, np.zeros(new_count, np.int64)])
        token_index = token_index._replace(function_form_masks=masks)
    return token_index, token_ids, trie, new_nodes[:new_count]


@compile_inline
def _index_tokens(
    gold: GoldIndex,
    trie: Trie,
    phones: Ids,
    word_ids: Ids,
    end_indices: Offsets,
    token_index: GoldIndex,
    token_ids: Ids,
    new_nodes: Ids,
) -> int:
    """Fill `token_index`, `token_ids` and `new_nodes`, and return the number of new forms."""
    start = new_count = 0
    for token in range(len(end_indices)):
        last_index = end_indices[token]
        node = add_form_node(trie, True, phones, start, last_index + 1)
        record, word_id = get_item(trie.nodes, node), get_item(word_ids, last_index)
        if record.form_id == NO_FORM:
            record.form_id, new_nodes[new_count] = len(gold.function_form_masks) + new_count, node
            new_count += 1
        content_bit = get_item(gold.word_codes, word_id + 1) & 1
        token_index.word_codes[token + 1] = 2 * record.form_id + content_bit
        token_index.word_masks[token] = get_item(gold.word_masks, word_id)
        token_ids[np.uint32(last_index)] = token
        start = last_index + 1
    return new_count


def _add_sequences(
    trie: Trie, is_packed: bool, sequences: Collection[tuple[int, ...]]
) -> tuple[Trie, Ids]:
    """Add unit `sequences`. Return the trie, which may be reallocated, and their nodes."""
    offsets = compute_offsets(map(len, sequences))
    units = np.array([unit for sequence in sequences for unit in sequence], np.int32)
    return add_spans(trie, is_packed, units, offsets[:-1], offsets[1:])


def add_spans(
    trie: Trie, is_packed: bool, units: Ids, starts: Offsets, ends: Offsets
) -> tuple[Trie, Ids]:
    """Add each `units[start:end]`. Return the trie, which may be reallocated, and their nodes."""
    trie = reserve_nodes(trie, int((ends - starts).sum()))
    nodes = np.empty(len(starts), np.int32)
    _insert_spans(trie, is_packed, units, starts, ends, nodes)
    return trie, nodes


@compile_inline
def _insert_spans(
    trie: Trie, is_packed: bool, units: Ids, starts: Offsets, ends: Offsets, nodes: Ids
) -> None:
    for index in range(len(nodes)):
        nodes[index] = add_form_node(trie, is_packed, units, starts[index], ends[index])


@compile_inline
def add_form_node(trie: Trie, is_packed: bool, units: Ids, start: int, end: int) -> int:
    """Return the node of `units[start:end]`, creating at most one node per unit."""
    if not is_packed:
        return add_node(trie, units, start, end)
    node = int(get_item(units, start))
    for index in range(start + 1, end, 3):
        node = add_child(trie, node, _pack_phones(units, index, end))
    return node


@compile_inline
def get_first_key(is_packed: bool, units: Ids, start: int, end: int) -> int:
    """Return the first key below the root of `units[start:end]`; any key if it has one unit."""
    if is_packed:
        return _pack_phones(units, start + 1, end)
    return int(get_item(units, min(start + 1, end - 1)))


@compile_inline
def _pack_phones(phones: Ids, start: int, end: int) -> int:
    """Return the key of the first three of `phones[start:end]`, or of all if there are fewer."""
    key = _PACKED_KEY_FLAG
    for offset in range(3):
        phone = get_item(phones, min(start + offset, end - 1))
        key |= (int(phone) + 1) * (start + offset < end) << offset * _PHONE_BIT_COUNT
    return key
