"""The learner's input type, kept in a separate module so that strategies import no gold data."""

from typing import NamedTuple

from firstwords.agents.core.arrays import Flags, Ids, Offsets


class UtteranceBatch(NamedTuple):
    """Unsegmented utterances: utterance `u` is `units[offsets[u]:offsets[u + 1]]`, never empty."""

    units: Ids
    stress: Flags
    offsets: Offsets
