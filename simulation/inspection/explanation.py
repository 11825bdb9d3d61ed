"""The explanation of one segmentation, built from the trace that the strategy itself records."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple, cast

import numpy as np

from firstwords.agents.caregivers.context import CaregiverContext
from firstwords.agents.core.arrays import Flags
from firstwords.agents.core.errors import InputError
from firstwords.agents.learner import Learner
from firstwords.agents.memory import trace
from firstwords.agents.speech.block import Block
from firstwords.agents.speech.spelling.orthography import find_annotations, tokenize_text
from firstwords.agents.speech.text_input import find_guessed_words, is_pronounceable
from firstwords.agents.speech.utterance_store import UtteranceStore
from firstwords.analysis.forms.caregiver_corpus import CaregiverCorpus, sort_by_size
from firstwords.analysis.forms.coverage import get_matched_words
from firstwords.scenarios.overrides import Overrides
from firstwords.simulation.inspection.plan_lookup import RunSource, load_learner
from firstwords.simulation.inspection.replay import Replay, StopPoint
from firstwords.simulation.model import SegmentationModel

_TRACE_EVENTS_PER_UNIT = 100
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
OVERRIDE_REASON = "the strategy's own code overrides the built-in rule that it calls"


def format_score(score: float) -> str:
    """Return `score` with four significant digits, or all of its integer digits, for a reader.

    >>> [format_score(score) for score in (12_503.2, 0.25, 3.2e-9, -math.inf)]
    ['12,503', '0.25', '3.2×10⁻⁹', '-∞']
    """
    if 1000 <= abs(score) < 1e15:
        return f"{score:,.0f}"
    mantissa, _, exponent = f"{score:.4g}".replace("inf", "∞").partition("e")
    return f"{mantissa}×10{str(int(exponent)).translate(_SUPERSCRIPTS)}" if exponent else mantissa


class GapDecision(NamedTuple):
    """Whether a learner cut one gap inside an utterance, and why."""

    gap: str  # the units on both sides, as in "ba- | -na-"
    is_cut: bool
    reason: str
    score: float | None  # the strategy's statistic for the gap, if it has one


class LexiconChange(NamedTuple):
    """A word's lexicon score before and after an utterance."""

    word: str
    before: float
    after: float


@dataclass(frozen=True)
class Explanation:
    """The steps by which a learner segmented one utterance. `str` formats them as a table."""

    learner: str
    after: int  # the number of utterances heard before this one
    utterance: str
    stress: str  # the perceived units, with ' before each stressed one
    recalled: list[tuple[str, float]]  # (word, lexicon score)
    missed: list[tuple[str, float]]  # (word, lexicon score) where recall failed
    evidence: list[tuple[str, float]]  # (gap, the strategy's statistic for it)
    hypotheses: list[tuple[str, float]]  # (candidate segmentation, score)
    winner: str
    changes: list[LexiconChange]
    guessed_pronunciations: dict[str, str] = field(default_factory=dict)  # of unknown input words
    fallback: str = ""  # the fallback's segmentation of the whole utterance, if there is one
    decisions: list[GapDecision] = field(default_factory=list)  # none for a user's own rule
    evidence_description: str = ""  # defines the values of `evidence`
    hypothesis_description: str = ""  # defines the scores of `hypotheses`
    annotations: list[str] = field(default_factory=list)  # typed in [brackets], and so not said

    def __str__(self) -> str:
        def format_scores(items: list[tuple[str, float]]) -> list[str]:
            scores = (f"{text} ({format_score(value)})" for text, value in items)
            return [", ".join(scores)] if items else []

        sections = {
            "learner": [f"{self.learner}, after {self.after:,} utterances"],
            "utterance": [self.utterance],
            "guessed": [
                f"{word}: {phones}" for word, phones in self.guessed_pronunciations.items()
            ],
            "ignored": [f"{text} is an annotation, not speech" for text in self.annotations],
            "heard": [self.stress],
            "recalled": format_scores(self.recalled),
            "missed": format_scores(self.missed),
            "hypotheses": [f"{text}  ({format_score(score)})" for text, score in self.hypotheses]
            + _format_description(self.hypothesis_description),
            "fallback": [self.fallback] if self.fallback else [],
            "gaps": self._format_decisions() + _format_description(self.evidence_description),
            "winner": [self.winner],
            "lexicon": [
                f"{word}: {format_score(before)} -> {format_score(after)}"
                for word, before, after in self.changes
            ],
        }
        return "\n".join(
            f"{heading if index == 0 else '':<12}{line}"
            for heading, lines in sections.items()
            for index, line in enumerate(lines)
        )

    def _format_decisions(self) -> list[str]:
        labels = [
            item.gap + ("" if item.score is None else f" ({format_score(item.score)})")
            for item in self.decisions
        ]
        width = max(map(len, labels), default=0)
        return [
            f"{label:<{width}}  {'cut' if item.is_cut else 'no cut'}: {item.reason}"
            for label, item in zip(labels, self.decisions, strict=True)
        ]


def _format_description(description: str) -> list[str]:
    return [f"In brackets: {description}."] if description else []


def explain(
    source: RunSource,
    utterance: str | None = None,
    condition: str | None = None,
    replicate: int = 0,
    *,
    after: StopPoint = None,
    set: Overrides = None,
) -> Explanation:
    """Replay a learner, and explain its segmentation of one more utterance.

    Args:
        source: A scenario, a run's directory or its `Results`. A run is rejected if the learner
            does not reproduce its stored results.
        utterance: In spelling or, in an experiment, in the notation of test items (default: the
            caregiver's next utterance).
        condition: The name of a condition or a cohort (default: the first).
        replicate: The learner's index in that condition, from 0.
        after: A number of utterances, or an age such as "31 months" (default: the end).
        set: Overrides of the scenario's keys.

    >>> explain("demo", "look at the dog", after=0).winner
    'look-at-the dog'
    """
    if utterance is None and after is None:
        raise InputError(
            "explain needs an utterance or `after`; got neither. With `after` alone, it explains "
            "the caregiver's next utterance."
        )
    plan, condition_index = load_learner(source, set, condition, replicate)
    replay = Replay(plan, condition_index, replicate, _TracedLearner)
    replay.listen(after)
    model, heard_count = replay.model, replay.utterance_count
    if utterance is None and not model.running:
        raise InputError(
            f"after must be less than the {heard_count:,} utterances that the caregiver says, or "
            f"there is no next utterance to explain; got {after!r}."
        )
    learner = cast(_TracedLearner, replay.learner)
    learner.is_traced = True
    if utterance is None:
        replay.listen(heard_count + 1)
        return learner.explanation
    if laboratory := replay.condition.laboratory:
        utterance_ids = laboratory.pronounce_text(model.caregiver.context, utterance)
        model.process_block(model.utterance_store.build_block(utterance_ids))
        return learner.explanation
    context = select_caregiver_context(model, utterance)
    model.process_block(model.utterance_store.build_block(context.pronounce_sentences([utterance])))
    return add_input_notes(learner.explanation, context, utterance)


def add_input_notes(
    explanation: Explanation, context: CaregiverContext, sentence: str
) -> Explanation:
    """Return `explanation` with what `context` guessed or ignored in the typed `sentence`."""
    guessed_words = find_guessed_words(context.speech, [sentence], context.settings.speech_settings)
    return replace(
        explanation, guessed_pronunciations=guessed_words, annotations=find_annotations(sentence)
    )


def select_caregiver_context(model: SegmentationModel, sentence: str) -> CaregiverContext:
    """Return the context of the caregiver in whose pronunciation to read the typed `sentence`.

    Of those who can pronounce it, that is the one whose corpus has the most of its words. Ties go
    to the largest corpus.
    """
    contexts = [caregiver.context for caregiver in model.caregivers]
    if len(contexts) == 1:
        return contexts[0]
    corpora = [
        CaregiverCorpus(context.speech, context.settings.speech_settings) for context in contexts
    ]

    def rank_corpus(index: int) -> tuple[bool, int]:
        corpus = corpora[index]
        matched_words = get_matched_words(corpus.look_up_words(tokenize_text(sentence)))
        return is_pronounceable(corpus.speech, corpus.settings, sentence), len(matched_words)

    return contexts[max(sort_by_size(corpora), key=rank_corpus)]


class _TracedLearner(Learner):
    """A learner that builds an `explanation` of each step while `is_traced` is true."""

    is_traced = False

    def step(self) -> None:
        if self.is_traced:
            self.listener.apply_schedules()
            builder = ExplanationBuilder(self, self.model.last_block, self.model.utterance_store)
            self.cuts, self.explanation = builder.cuts, builder.build_explanation()
        else:
            super().step()


class ExplanationBuilder:
    """The traced segmentation of a one-utterance `block`, which the constructor runs."""

    def __init__(self, learner: Learner, block: Block, utterance_store: UtteranceStore) -> None:
        segmenter, state = learner.listener, learner.listener.memory
        self._learner, self._block, self._store = learner, block, utterance_store
        # While learning is suspended, there is no input noise and the lexicon cannot change.
        get_lexicon = state.words if state.is_learning else dict
        self._batch = segmenter.apply_input_noise(block.batch) if state.is_learning else block.batch
        self._lexicon_before, previous_trace = get_lexicon(), state.trace
        state.trace = recording = trace.create_trace(_TRACE_EVENTS_PER_UNIT * len(block.word_ids))
        try:
            self.cuts = segmenter.apply_strategy(self._batch)
        finally:
            state.trace = previous_trace
        self._events = recording.events[: recording.event_count[0]].tolist()
        self._lexicon_after = get_lexicon()
        # The letters of each unit in its own word, alternating with " " or, inside a word, "|".
        self._spelling_parts = re.split(
            "([ |])", self._format_segmentation(np.ones_like(self.cuts))
        )

    def build_explanation(self) -> Explanation:
        """Return the trace, with units converted to spelling."""
        model, hypotheses = self._learner.model, list(self._iter_hypotheses())
        scores_by_gap = {
            gap: value for event, _, gap, value in self._events if event == trace.BOUNDARY_EVIDENCE
        }
        winner = self._format_segmentation(self.cuts)
        return Explanation(
            f"{self._learner.name}, replicate {model.replicate}"
            + " (a batch learner, which has counted all its input)"
            * (not self._learner.is_incremental),
            model.spoken,
            self._format_segmentation(None),
            self._format_perceived_units(),
            self._collect_traced_words(trace.WORD_RECALLED),
            self._collect_traced_words(trace.WORD_MISSED),
            [(self._spell_gap(gap), score) for gap, score in scores_by_gap.items()],
            hypotheses,
            winner,
            self._compute_lexicon_changes(),
            fallback=self._format_fallback_segmentation(),
            decisions=list(self._iter_decisions(scores_by_gap)),
            evidence_description=self._describe_evidence() if scores_by_gap else "",
            hypothesis_description=self._describe_hypotheses(hypotheses, winner),
        )

    def _format_segmentation(self, cuts: Flags | None) -> str:
        return self._store.spell_utterance(int(self._block.utterance_ids[0]), cuts)

    def _format_perceived_units(self) -> str:
        symbols, units = self._store.symbols, zip(*self._batch[:2], strict=True)
        return " ".join("'" * bool(is_stressed) + symbols[unit] for unit, is_stressed in units)

    def _collect_traced_words(self, event_type: int) -> list[tuple[str, float]]:
        words = (
            (self._spell_span(start, end), score)
            for event, start, end, score in self._events
            if event == event_type
        )
        return list(dict.fromkeys(words))

    def _iter_decisions(self, scores_by_gap: dict[int, float]) -> Iterator[GapDecision]:
        """Yield the last recorded decision about each gap inside the utterance."""
        last_events = {
            gap: (event, text_id, value)
            for event, text_id, gap, value in self._events
            if event in (trace.GAP_CUT, trace.GAP_JOINED)
        }
        for gap, is_cut in enumerate(self.cuts[:-1].tolist(), 1):
            if gap in last_events:
                event, text_id, value = last_events[gap]
                reason = trace.get_text(text_id).format(value=format_score(value))
                if is_cut != (event == trace.GAP_CUT):
                    reason = OVERRIDE_REASON
                yield GapDecision(self._spell_gap(gap), is_cut, reason, scores_by_gap.get(gap))

    def _describe_evidence(self) -> str:
        description = ""
        for event, text_id, _, _ in self._events:
            if event == trace.EVIDENCE_DESCRIBED:
                description = trace.get_text(text_id)
            elif event == trace.FALLBACK_CUT and description:
                description = f"for the fallback, {description.removeprefix('for the fallback, ')}"
        return description

    def _describe_hypotheses(self, hypotheses: list[tuple[str, float]], winner: str) -> str:
        text_ids = [row[1] for row in self._events if row[0] == trace.HYPOTHESES_DESCRIBED]
        if not (hypotheses and text_ids):
            return ""
        best_score = max(score for _, score in hypotheses)
        is_final = any(
            text == winner and math.isclose(score, best_score) for text, score in hypotheses
        )
        suffix = "" if is_final else ". The decisions at the gaps then revise the best hypothesis"
        return trace.get_text(text_ids[-1]) + suffix

    def _format_fallback_segmentation(self) -> str:
        cuts = np.zeros_like(self.cuts)
        cuts[[end - 1 for event, _, end, _ in self._events if event == trace.FALLBACK_CUT]] = True
        return self._format_segmentation(cuts) if cuts.any() else ""

    def _iter_hypotheses(self) -> Iterator[tuple[str, float]]:
        proposed_cuts = np.zeros_like(self.cuts)
        for event, _, end, score in self._events:
            if event == trace.WORD_PROPOSED:
                proposed_cuts[end - 1] = True
            elif event == trace.HYPOTHESIS_SCORED:
                yield self._format_segmentation(proposed_cuts), score
                proposed_cuts[:] = False

    def _compute_lexicon_changes(self) -> list[LexiconChange]:
        """Return the rewards and penalties in utterance order, without changes by decay alone."""
        units, changes = tuple(self._batch.units.tolist()), []
        half_life = getattr(self._learner.listener.strategy, "forgetting", 0)
        decay_factor = 0.5 ** (1 / half_life) if half_life else 1
        for word in self._lexicon_before.keys() | self._lexicon_after.keys():
            before, after = self._lexicon_before.get(word, 0), self._lexicon_after.get(word, 0)
            if abs(before * decay_factor - after) > 1e-6:
                for start in range(len(units)):
                    if units[start : start + len(word)] == word:
                        changes.append((start, start + len(word), before, after))
                        break
        return [
            LexiconChange(self._spell_span(start, end), before, after)
            for start, end, before, after in sorted(changes)
        ]

    def _spell_gap(self, gap: int) -> str:
        return f"{self._spell_span(gap - 1, gap)} | {self._spell_span(gap, gap + 1)}"

    def _spell_span(self, start: int, end: int) -> str:
        """Spell the units `start:end` with the utterance's own letters, as in "-na-a"."""
        units = self._batch.units[start:end]
        if (units != self._block.batch.units[start:end]).any():  # input noise replaced a unit
            return self._store.spell_units(units.tolist())
        if len(self._spelling_parts) != 2 * len(self.cuts) - 1:  # a variant has other units
            return self._store.spell_block_span(self._block, start, end)
        before, *inner, after = [" ", *self._spelling_parts, " "][2 * start : 2 * end + 1]
        letters = "".join(inner).replace("|", "").replace(" ", "-")
        return "-" * (before == "|") + letters + "-" * (after == "|")
