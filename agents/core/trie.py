"""A trie keyed by unit sequences (words, pairs, error forms), for compiled code.

Node `u` is the one-unit sequence `u`, so the commonest look-up is a plain index. A longer
sequence is a child of the node of its prefix, found through an open-addressing hash table.
"""

from typing import NamedTuple

import numpy as np

from firstwords.agents.core.arrays import Ids, Offsets
from firstwords.agents.core.jit import Fields, Records, compile_inline, create_records, get_item
from firstwords.agents.core.jit.prefetch import prefetch_row

NO_NODE = -1

# `child_mask` has a bit set for each child's unit, so most misses never reach the hash table.
_LINK_FIELDS: Fields = [("parent", np.int32), ("unit", np.int32), ("child_mask", np.int64)]


class Trie(NamedTuple):
    nodes: Records
    slots: Ids
    node_count: Offsets  # shape (1,), so that compiled code can update it


def create_trie(unit_type_count: int, fields: Fields) -> Trie:
    """Return a trie over `unit_type_count` unit types, whose nodes have zeroed `fields`."""
    nodes = create_records(unit_type_count, _LINK_FIELDS + fields)
    nodes["parent"] = NO_NODE
    nodes["unit"] = np.arange(unit_type_count)
    return Trie(nodes, np.full(1, NO_NODE, np.int32), np.array([unit_type_count], np.int64))


def reserve_nodes(trie: Trie, extra_node_count: int) -> Trie:
    """Return `trie`, or a larger copy if it lacks capacity for `extra_node_count` more nodes."""
    node_count = int(trie.node_count[0])
    if node_count + extra_node_count <= len(trie.nodes):
        return trie
    capacity = 1 << (3 * (node_count + extra_node_count) // 2).bit_length()
    nodes = np.zeros(capacity, trie.nodes.dtype)
    nodes[:node_count].view(np.uint8)[:] = trie.nodes[:node_count].view(np.uint8)
    resized = Trie(nodes, np.full(2 * capacity, NO_NODE, np.int32), trie.node_count.copy())
    _rebuild_slots(resized)
    return resized


def get_node_units(trie: Trie, node: int) -> tuple[int, ...]:
    """Return the unit sequence of `node`."""
    units = []
    while node != NO_NODE:
        units.append(int(trie.nodes[node].unit))
        node = trie.nodes[node].parent
    return tuple(reversed(units))


@compile_inline
def find_child(trie: Trie, parent: int, unit: int) -> int:
    """Return the node of `parent`'s sequence followed by `unit`, or NO_NODE."""
    if not get_item(trie.nodes, parent).child_mask & _get_unit_bit(unit):
        return NO_NODE
    return int(get_item(trie.slots, _find_slot(trie, parent, unit)))


@compile_inline
def add_child(trie: Trie, parent: int, unit: int) -> int:
    """Return the child of `parent` for `unit`, creating it if necessary."""
    slot = _find_slot(trie, parent, unit)
    if get_item(trie.slots, slot) == NO_NODE:
        node = trie.node_count[0]
        trie.node_count[0] += 1
        get_item(trie.nodes, node).parent = parent
        get_item(trie.nodes, node).unit = unit
        get_item(trie.nodes, parent).child_mask |= _get_unit_bit(unit)
        trie.slots[slot] = node
    return int(get_item(trie.slots, slot))


@compile_inline
def find_node(trie: Trie, units: Ids, start: int, end: int) -> int:
    """Return the node of `units[start:end]`, or NO_NODE."""
    node = int(get_item(units, start))
    for index in range(start + 1, end):
        node = find_child(trie, node, get_item(units, index))
        if node == NO_NODE:
            break
    return node


@compile_inline
def add_node(trie: Trie, units: Ids, start: int, end: int) -> int:
    """Return the node of `units[start:end]`, creating at most one node per unit."""
    node = int(get_item(units, start))
    for index in range(start + 1, end):
        node = add_child(trie, node, get_item(units, index))
    return node


@compile_inline
def prefetch_slot(trie: Trie, parent: int, unit: int) -> None:
    """Start to load the slot at which the search for this child begins."""
    prefetch_row(trie.slots, _hash_child(trie, parent, unit))


@compile_inline
def prefetch_child(trie: Trie, parent: int, unit: int) -> None:
    """Start to load the node in that slot. Call `prefetch_slot` well before this."""
    prefetch_row(trie.nodes, get_item(trie.slots, _hash_child(trie, parent, unit)))


@compile_inline
def _hash_child(trie: Trie, parent: int, unit: int) -> int:
    return ((int(parent) * 2654435761 + int(unit) * 1597334677) >> 17) & (len(trie.slots) - 1)


@compile_inline
def _get_unit_bit(unit: int) -> int:
    return 1 << min(int(unit) & 63, 62)


@compile_inline
def _find_slot(trie: Trie, parent: int, unit: int) -> int:
    """Return the slot of this child, or the empty slot where it would be inserted."""
    mask, slot = len(trie.slots) - 1, _hash_child(trie, parent, unit)
    while get_item(trie.slots, slot) != NO_NODE:
        node = get_item(trie.nodes, get_item(trie.slots, slot))
        if node.parent == parent and node.unit == unit:
            break
        slot = (slot + 1) & mask
    return slot


@compile_inline
def _rebuild_slots(trie: Trie) -> None:
    for node in range(trie.node_count[0]):
        if get_item(trie.nodes, node).parent != NO_NODE:
            trie.slots[
                _find_slot(trie, get_item(trie.nodes, node).parent, get_item(trie.nodes, node).unit)
            ] = node
