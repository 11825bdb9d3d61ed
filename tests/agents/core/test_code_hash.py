"""A plugin's code hash follows the user's logic, and nothing in firstwords."""

import sys

import pytest

import firstwords
from firstwords.agents.core.hashing import compute_hash
from firstwords.agents.strategies.registry import find_strategy

SOURCE = "class Mine:\n\n    def segment(self, utterance):\n        return [1]"


def compute_file_hash(directory, source):
    (directory / "mine.py").write_text(source)
    return find_strategy("mine.py:Mine", directory).code_hash


def define_class(source):
    """Return the class `Mine` of `source`, defined as in a notebook."""
    namespace = {"__name__": "notebook"}
    exec(source, namespace)
    return namespace["Mine"]


def test_file_hash_depends_only_on_file_logic(tmp_path):
    assert compute_file_hash(tmp_path, SOURCE) == compute_hash(SOURCE)
    assert compute_file_hash(tmp_path, f'"""Text."""\n{SOURCE}  # comment') == compute_hash(SOURCE)
    assert compute_file_hash(tmp_path, SOURCE.replace("1", "2")) != compute_hash(SOURCE)


@pytest.mark.parametrize(
    "source",
    [
        "class Mine(Subtractive): pass",
        "class Mine:\n def segment(self, utterance): return Subtractive",
        "class Mine:\n delegate = Subtractive()",
    ],
    ids=["base", "global", "instance"],
)
def test_moving_firstwords_class_keeps_object_hash(monkeypatch, source):
    user_class = define_class(f"from firstwords import Subtractive\n{source}")
    expected = find_strategy(user_class).code_hash
    moved_class = firstwords.Subtractive
    monkeypatch.setitem(sys.modules, "firstwords.moved", sys.modules[moved_class.__module__])
    monkeypatch.setattr(moved_class, "__module__", "firstwords.moved")
    assert find_strategy(user_class).code_hash == expected


def test_object_hash_distinguishes_built_in_base_classes():
    user_classes = [
        define_class(f"import firstwords\nclass Mine(firstwords.{base}): pass")
        for base in ("Subtractive", "Puddle")
    ]
    assert len({find_strategy(user_class).code_hash for user_class in user_classes}) == 2


def test_adapter_class_has_hash_of_wrapped_class():
    spec = find_strategy(define_class(SOURCE))
    assert find_strategy(spec.load_class()).code_hash == spec.code_hash


def test_resolving_lazy_import_keeps_object_hash():
    user_class = define_class(f"lazy from math import floor\n{SOURCE.replace('1', 'floor(1)')}")
    expected = find_strategy(user_class).code_hash
    assert user_class().segment(None) == [1]
    assert find_strategy(user_class).code_hash == expected


def test_subclass_hash_covers_its_defaults_but_not_inherited_fields(monkeypatch):
    def compute_subclass_hash(default):
        header = "import firstwords\nclass Mine(firstwords.Puddle):"
        return find_strategy(define_class(f"{header}\n forgetting: float = {default}")).code_hash

    expected = compute_subclass_hash(1)
    assert compute_subclass_hash(2) != expected
    monkeypatch.setattr(firstwords.Puddle.model_fields["mishearing"], "description", "Reworded.")
    monkeypatch.setitem(firstwords.Puddle.model_config, "title", "Reworded")
    assert compute_subclass_hash(1) == expected


def test_loading_annotated_class_keeps_object_hash():
    user_class = define_class(SOURCE.replace("\n\n", "\n    offset: int = 1\n"))
    expected = find_strategy(user_class).code_hash
    assert user_class.__annotations__ == {"offset": int}
    find_strategy(user_class).load_class()
    assert find_strategy(user_class).code_hash == expected
