"""The caregiver agent, and its built-in behaviours under the names that scenarios use."""

from collections.abc import Callable

lazy from firstwords.agents.caregivers.behaviours import (
    Behaviour,
    Corpus,
    Noncontingent,
    Responsive,
)
lazy from firstwords.agents.caregivers.experiment.laboratory import Laboratory

# A lambda defers the lazy import, so only the classes that are used are loaded.
BUILT_IN_BEHAVIOURS: dict[str, Callable[[], type[Behaviour]]] = {
    "corpus": lambda: Corpus,
    "responsive": lambda: Responsive,
    "noncontingent": lambda: Noncontingent,
    "laboratory": lambda: Laboratory,
}
