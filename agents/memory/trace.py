"""The event log that a kernel writes, so that `explain` needs no second implementation of it."""

import zlib
from typing import NamedTuple

import numpy as np

from firstwords.agents.core.arrays import Flags, Offsets
from firstwords.agents.core.jit import Records, compile_inline, create_records

WORD_RECALLED = 0  # a known word was retrieved; the value is its score
WORD_MISSED = 1  # a known word was not retrieved
WORD_PROPOSED = 2  # the next word of a hypothesis
HYPOTHESIS_SCORED = 3  # ends the hypothesis of the words just proposed; the value is its score
BOUNDARY_EVIDENCE = 4  # the value is the strategy's evidence for a boundary at the span's end
FALLBACK_CUT = 5  # the fallback proposes a cut at the span's end
# In the remaining events, `start` is the id of a text from `register_text`.
GAP_CUT = 6  # the text is the reason for a cut before unit `end`, and may format the {value}
GAP_JOINED = 7  # likewise, for no cut. A later decision about a gap replaces an earlier one
EVIDENCE_DESCRIBED = 8  # the text defines the values of the preceding BOUNDARY_EVIDENCE events
HYPOTHESES_DESCRIBED = 9  # the text defines the values of the preceding HYPOTHESIS_SCORED events

_TEXTS_BY_ID: dict[int, str] = {}


def register_text(text: str) -> int:
    """Return the id of `text`. It depends only on `text`, since cached machine code embeds it."""
    text_id = zlib.crc32(text.encode()) >> 1
    _TEXTS_BY_ID[text_id] = text
    return text_id


def get_text(text_id: int) -> str:
    """Return the text for which `register_text` returned `text_id`."""
    return _TEXTS_BY_ID[text_id]


_BEFORE_MATCH = register_text("a known word is matched after this gap")
_INSIDE_MATCH = register_text("inside a matched known word")
_AFTER_MATCH = register_text("a matched known word ends here")
_HYPOTHESIS_BOUNDARY = register_text("a word of the chosen hypothesis ends here")
_INSIDE_HYPOTHESIS_WORD = register_text("inside a word of the chosen hypothesis")


class Trace(NamedTuple):
    """An event log. Its methods are for Python code; compiled code calls the module's functions."""

    events: Records
    event_count: Offsets  # shape (1,), so that compiled code can update it

    @property
    def is_enabled(self) -> bool:
        return len(self.events) > 0

    def describe_scores(self, *, evidence: str = "", hypotheses: str = "") -> None:
        """Record the definitions of the gap `evidence` and the scores of `hypotheses` so far."""
        if self.is_enabled:
            for event, text in (EVIDENCE_DESCRIBED, evidence), (HYPOTHESES_DESCRIBED, hypotheses):
                if text:
                    record_event(self, event, register_text(text), 0, 0.0)

    def record_criterion(
        self, cuts: Flags, cut_reason: str = "", join_reason: str = "", value: float = 0.0
    ) -> None:
        """Record the decisions of a rule that has one criterion for all of an utterance's `cuts`.

        Args:
            cuts: One flag per unit.
            cut_reason: The reason for each cut, or "" to record none.
            join_reason: The reason for each other gap, or "" to record none.
            value: Replaces "{value}" in the reasons.
        """
        if self.is_enabled:
            for gap, is_cut in enumerate(cuts[:-1].tolist(), 1):
                if reason := cut_reason if is_cut else join_reason:
                    event = GAP_CUT if is_cut else GAP_JOINED
                    record_event(self, event, register_text(reason), gap, float(value))


def create_trace(capacity: int = 0) -> Trace:
    """Return a trace that holds up to `capacity` events. A `capacity` of 0 disables tracing."""
    fields = [("event", np.int32), ("start", np.int32), ("end", np.int32), ("value", np.float64)]
    return Trace(create_records(capacity, fields), np.zeros(1, np.int64))


@compile_inline
def is_tracing(trace: Trace) -> bool:
    return len(trace.events) > 0


@compile_inline
def record_event(trace: Trace, event: int, start: int, end: int, value: float) -> None:
    if is_tracing(trace) and trace.event_count[0] < len(trace.events):
        row = trace.events[trace.event_count[0]]
        row.event, row.start, row.end, row.value = event, start, end, value
        trace.event_count[0] += 1


@compile_inline
def record_cut(trace: Trace, gap: int, reason_id: int) -> None:
    """Record a cut before unit `gap`, with the text `reason_id`."""
    record_event(trace, GAP_CUT, reason_id, gap, 0.0)


@compile_inline
def record_joins(trace: Trace, start: int, end: int, reason_id: int) -> None:
    """Record that no gap inside `units[start:end]` is cut, with the text `reason_id`."""
    if is_tracing(trace):
        for gap in range(start + 1, end):
            record_event(trace, GAP_JOINED, reason_id, gap, 0.0)


@compile_inline
def record_decisions(
    trace: Trace, start: int, end: int, cuts: Flags, cut_id: int, join_id: int, value: float
) -> None:
    """Record each gap inside `units[start:end]` with the text `cut_id` if cut, else `join_id`."""
    if is_tracing(trace):
        for gap in range(start + 1, end):
            event, reason_id = (GAP_CUT, cut_id) if cuts[gap - 1] else (GAP_JOINED, join_id)
            record_event(trace, event, reason_id, gap, value)


@compile_inline
def record_match(trace: Trace, start: int, end: int) -> None:
    """Record that the known word `units[start:end]` is cut from the rest of its utterance."""
    if is_tracing(trace):
        record_cut(trace, start, _BEFORE_MATCH)
        record_joins(trace, start, end, _INSIDE_MATCH)
        record_cut(trace, end, _AFTER_MATCH)


@compile_inline
def record_hypothesis_word(trace: Trace, start: int, end: int) -> None:
    """Record `units[start:end]` as the next word of the hypothesis that the strategy chose."""
    record_event(trace, WORD_PROPOSED, start, end, 0.0)
    record_joins(trace, start, end, _INSIDE_HYPOTHESIS_WORD)
    record_cut(trace, end, _HYPOTHESIS_BOUNDARY)


@compile_inline
def record_final_cuts(trace: Trace, start: int, end: int, cuts: Flags, score: float) -> None:
    """Record the `cuts` of the utterance from `start` to `end` as one hypothesis with `score`."""
    for word_end in range(start + 1, end + 1):
        if cuts[word_end - 1]:
            record_hypothesis_word(trace, start, word_end)
            start = word_end
    record_event(trace, HYPOTHESIS_SCORED, 0, 0, score)
