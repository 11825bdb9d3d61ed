"""The base class of strategies that can pass what they leave undecided to a second strategy."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, InstanceOf

from firstwords.agents.core.arrays import Flags
from firstwords.agents.core.errors import InputError
from firstwords.agents.memory.learner_state import LearnerState
from firstwords.agents.memory.lexicon import NO_CUTS
from firstwords.agents.memory.trace import FALLBACK_CUT, record_event, register_text
from firstwords.agents.speech.utterance_batch import UtteranceBatch
from firstwords.agents.strategies.base import LexicalStrategy, Strategy
lazy from firstwords.agents.strategies.registry import STRATEGIES

FALLBACK_DECISION = register_text("the fallback cuts here, in a sequence left undecided")


def _parse_fallback(value: Any) -> Strategy | None:
    if str(value).strip().lower() in ("none", "false", ""):
        return None
    try:
        fallback: Strategy = STRATEGIES.build_component(value)
    except InputError as error:
        raise ValueError(str(error).rstrip(".")) from None
    if any(variant.is_batch for variant in fallback.iter_all_variants()):
        raise ValueError(f"fallback must be incremental; got the batch strategy {fallback}")
    if any(variant.mishearing for variant in fallback.iter_all_variants()):
        raise ValueError("a fallback hears what its learner hears. Set mishearing on the cohort")
    if unused_names := fallback.model_fields_set & fallback.find_unused_parameters():
        raise ValueError(f"'{min(unused_names)}' has no effect on {fallback}. Remove it")
    return fallback


class FallbackStrategy(LexicalStrategy):
    """A strategy with a `fallback`, which segments and learns from every utterance on its own."""

    fallback: Annotated[InstanceOf[Strategy] | None, BeforeValidator(_parse_fallback)] = Field(
        None,
        exclude_if=lambda fallback: fallback is None,
        description="A second strategy, whose cuts are used in the sequences that this one leaves "
        'undecided; or "none".',
    )

    def configure_state(self, state: LearnerState) -> None:
        super().configure_state(state)
        if self.fallback:
            state.components.prepare_component(state, "fallback", self.fallback)

    def run_fallback(self, state: LearnerState, batch: UtteranceBatch) -> Flags:
        """Return the fallback's cuts for `batch`, or an empty array if there is no fallback."""
        if not self.fallback:
            return NO_CUTS
        cuts = state.components.run_component(state, "fallback", self.fallback, batch)
        if state.trace.is_enabled:
            for position in cuts.nonzero()[0].tolist():
                record_event(state.trace, FALLBACK_CUT, position, position + 1, 0.0)
        return cuts
