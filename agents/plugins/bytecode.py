"""Queries on the bytecode of a user's function."""

import dis
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from types import CodeType

INSERTION_METHODS = {"append", "appendleft", "extend", "extendleft", "insert", "add", "update"}
_GLOBAL_LOADS = {"LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS"}
_ATTRIBUTE_LOADS = {"LOAD_ATTR", "LOAD_SUPER_ATTR"}
_VARIABLE_LOADS = _GLOBAL_LOADS | _ATTRIBUTE_LOADS | {"LOAD_DEREF", "LOAD_FROM_DICT_OR_DEREF"}


def iter_names(code: CodeType) -> Iterator[str]:
    """Yield the global and attribute names in `code` and in the code nested in it."""
    for nested_code in _iter_code_objects(code):
        yield from nested_code.co_names


@lru_cache(maxsize=1024)
def list_global_names(code: CodeType) -> tuple[str, ...]:
    """Return the global names that `code` loads, or names in a string for `eval` or `globals`."""
    code_objects = list(_iter_code_objects(code))
    instructions = [item for nested in code_objects for item in dis.get_instructions(nested)]
    names = [item.argval for item in instructions if item.opname in _GLOBAL_LOADS]
    if {"eval", "exec", "globals"}.intersection(names):
        strings = (item.argval for item in instructions if isinstance(item.argval, str))
        names += re.findall(r"\w+", " ".join(strings))
    return tuple(dict.fromkeys(names))


@lru_cache(maxsize=1024)
def classify_variable_uses(code: CodeType) -> tuple[frozenset[str], frozenset[str]]:
    """Return the non-local names that `code` writes into, and those that it may read.

    `name[key] = x`, `name[key] += 1`, `name.append(x)` and `name[key].append(x)` are writes. A
    string constant counts as a name that may be read, because `getattr` takes one.
    """
    written_names: set[str] = set()
    read_names: set[str] = set()
    for nested_code in _iter_code_objects(code):
        read_names.update(item for item in nested_code.co_consts if isinstance(item, str))
        instructions = list(dis.get_instructions(nested_code))
        for index, instruction in enumerate(instructions):
            if instruction.opname in _VARIABLE_LOADS:
                is_write = _is_write_target(instructions[index + 1 :])
                (written_names if is_write else read_names).add(instruction.argval)
    return frozenset(written_names), frozenset(read_names)


def _iter_code_objects(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _iter_code_objects(constant)


def _is_write_target(instructions: list[dis.Instruction]) -> bool:
    """Return whether `instructions` only write to the value on top of the stack, or to its item."""
    depth = 0  # the number of stack entries above the value
    next_offset, is_in_setdefault = 0, False
    for item, following in pairwise(instructions):
        name = item.opname
        if item.offset < next_offset or name in ("EXTENDED_ARG", "NOP", "NOT_TAKEN"):
            continue
        if (name, depth) in (("STORE_ATTR", 0), ("STORE_SUBSCR", 1), ("STORE_SLICE", 2)):
            return True
        if name in ("COPY", "SWAP") and (item.arg or 0) > depth:  # as in an augmented assignment
            return name == "COPY" and following.opname == ("COPY" if depth else "LOAD_ATTR")
        effect = dis.stack_effect(item.opcode, item.arg, jump=True)
        if name == "LOAD_ATTR" and depth == 0:
            is_in_setdefault = item.argval == "setdefault"
            if effect and not is_in_setdefault:  # a method call
                return item.argval in INSERTION_METHODS
        elif name == "CALL" and is_in_setdefault and depth + effect == 0:
            is_in_setdefault = False
            if following.opname == "POP_TOP":
                return True
        elif item.jump_target is not None and item.jump_target > item.offset:
            next_offset = item.jump_target
        elif depth == 0:
            if not name.startswith(("LOAD_", "BUILD_")) or name == "LOAD_SPECIAL" or effect < 1:
                return False
        elif depth + effect == 0 and (name, item.argrepr) != ("BINARY_OP", "[]"):
            return False
        if (depth := depth + effect) < 0:
            return False
    return False
