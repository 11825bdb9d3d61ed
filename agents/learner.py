"""The learner agent."""

from typing import Any

import mesa
import numpy as np

from firstwords.agents.core.arrays import Flags
from firstwords.agents.memory.snapshot import LexiconSnapshot
from firstwords.agents.segmenter import Segmenter
from firstwords.agents.speech.utterance_batch import UtteranceBatch
from firstwords.agents.strategies.registry import STRATEGIES


class Learner(mesa.Agent):  # type: ignore[misc]
    """A Mesa agent that segments its caregivers' speech and learns from it.

    Args:
        model: The household. Constructing the learner adds it to this model.
        strategy: The name, class or instance of a strategy.
        name: The learner's key in `model.learners`. It defaults to the strategy's name.
        cohort: The key of the learner's random streams. It defaults to `name`.
        **parameters: The strategy's parameters.

    >>> import firstwords
    >>> household = firstwords.Household(corpus_size=1000, seed=1)
    >>> sibling = Learner(household, "tp", measure="backward")
    >>> household.step()
    >>> list(household.learners), bool(sibling.cuts.any())
    (['subtractive', 'tp'], True)
    """

    def __init__(
        self,
        model: mesa.Model,
        strategy: Any = "subtractive",
        name: str | None = None,
        *,
        cohort: str | None = None,
        **parameters: Any,
    ) -> None:
        self.strategy_name, strategy_instance = STRATEGIES.build_plugin(strategy, parameters)
        self.name: str = model.allocate_learner_name(name, self.strategy_name)
        self.listener: Segmenter = model.create_segmenter(
            self.strategy_name, strategy_instance, cohort or self.name
        )
        super().__init__(model)
        self.cuts: Flags = np.zeros(0, np.bool_)
        """For each unit of the last block, whether the learner placed a cut after it."""
        self.window_snapshots: list[LexiconSnapshot | None] = []
        """The lexicon at the end of each window that ended in the last block, if it is scored."""

    def step(self) -> None:
        """Segment the block that the caregivers have just spoken."""
        self.segment_batch(self.model.heard)

    def segment_batch(self, batch: UtteranceBatch) -> None:
        """Segment and learn from each utterance of `batch`, and store the result in `cuts`."""
        self.cuts = self.listener.segment_batch(batch)

    def segment_without_learning(self, batch: UtteranceBatch) -> Flags:
        """Return the cuts for `batch`, leaving the learner unchanged."""
        return self.listener.segment_without_learning(batch)

    @property
    def is_incremental(self) -> bool:
        """False for a batch strategy, which counts all of the speech before it segments."""
        return not self.listener.strategy.is_batch

    def get_lexicon_snapshot(self) -> LexiconSnapshot | None:
        """Return the current lexicon, or None if the strategy has none."""
        return (
            self.listener.memory.get_lexicon_snapshot()
            if self.listener.strategy.has_lexicon
            else None
        )
