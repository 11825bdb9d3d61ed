"""Conversion of a user strategy's exception to an InputError that names the utterance."""

from collections.abc import Iterator
from contextlib import contextmanager

from firstwords.agents.core.errors import InputError, StrategyError
from firstwords.agents.speech.block import Block
from firstwords.agents.speech.utterance_store import UtteranceStore


@contextmanager
def annotate_strategy_errors(
    strategy_name: str, block: Block, utterance_store: UtteranceStore
) -> Iterator[None]:
    """Re-raise a StrategyError as an InputError that quotes the failing utterance of `block`."""
    try:
        yield
    except StrategyError as error:
        utterance_id = int(block.utterance_ids[error.utterance_index])
        corpus = utterance_store.corpus
        is_in_corpus = utterance_id < len(corpus)
        location = f"utterance {utterance_id + 1:,} of {corpus.label}, " if is_in_corpus else ""
        raise InputError(
            f"the strategy '{strategy_name}' failed on {location}"
            f'"{utterance_store.spell_utterance(utterance_id):.200}": {error}.'
        ) from error.__cause__
