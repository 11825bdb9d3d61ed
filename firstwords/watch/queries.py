"""Queries of a learner's segmentations and lexicon. None changes the learner or its household."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from itertools import combinations, pairwise
from math import isnan
from typing import NamedTuple

import numpy as np

from firstwords.agents.core.arrays import Flags
from firstwords.agents.core.errors import InputError
from firstwords.agents.learner import Learner
from firstwords.agents.speech.speech import Speech
from firstwords.agents.speech.spelling.speller import Speller
from firstwords.agents.speech.text_input import transcribe_sentences
from firstwords.agents.speech.utterance_store import UtteranceStore
from firstwords.analysis.children.targets import Target, UnitIds
from firstwords.analysis.scoring.gold_standard import GoldStandard
from firstwords.simulation.inspection.explanation import (
    Explanation,
    ExplanationBuilder,
    add_input_notes,
    select_caregiver_context,
)

MAX_SENTENCE_LENGTH = 200  # characters


class OutputWord(NamedTuple):
    """The units between two consecutive cuts, in spelling, with their boundary errors."""

    parts: list[str]  # split at each missed boundary
    missed_boundary_category: str  # empty if no boundary was missed
    false_cut_category: str  # of the preceding cut; empty if that is a true boundary


class LexiconEntry(NamedTuple):
    """A lexicon entry, classified against the true vocabulary."""

    spelling: str
    score: float
    kind: str  # "word", "fragment" (a part of one word) or "chunk" (anything else)


class ProbeResult(NamedTuple):
    """A learner's segmentation of a test sentence."""

    words: list[OutputWord]
    explanation: Explanation
    unknown_words: list[str]  # the sentence's words that are not in the corpus


def annotate_utterance(
    utterance_store: UtteranceStore, gold_standard: GoldStandard, utterance_id: int, cuts: Flags
) -> list[OutputWord]:
    """Return the output words of one utterance, with the error categories that scoring counts.

    If the speech has no function words, error kinds replace the categories. A variant is shown,
    and classified, as its dictionary form.

    Args:
        utterance_store: The store that holds the utterance.
        gold_standard: The gold standard of `utterance_store`.
        utterance_id: The utterance's id in `utterance_store`.
        cuts: For each unit of the utterance, whether the learner cut after it.
    """
    block, cuts = utterance_store.build_block(np.array([utterance_id], np.int64)).project_cuts(cuts)
    boundaries, gold_index = block.boundaries, gold_standard.gold_index
    speller, local_id = utterance_store.locate_utterance(utterance_id)
    spelling = speller.spell_utterance(local_id, cuts | boundaries)
    spelled_parts = iter(re.split("[ |]", spelling))
    words, follows_function_word, follows_missegmented = [], False, False
    for start, end in pairwise([0, *(np.flatnonzero(cuts) + 1).tolist()]):
        missed_count = int(boundaries[start : end - 1].sum())
        starts_at_boundary = boundaries[start - 1]  # index -1 is the utterance's end, so true
        is_missegmented = bool(missed_count and not (starts_at_boundary and boundaries[end - 1]))
        form_id = gold_standard.find_form_id(tuple(block.batch.units[start:end].tolist()))
        word_id = block.word_ids[end - 1 + boundaries[end - 1 :].argmax()]
        function_mask = gold_index.function_form_masks[form_id] & gold_index.word_masks[word_id]
        is_function_word = not missed_count and bool(function_mask)
        has_content_word = (gold_index.word_codes[block.word_ids[start:end] + 1] & 1).any()
        if gold_standard.scoring.is_classified:
            collocation = "content_collocation" if has_content_word else "function_collocation"
            missed_category = "other" if is_missegmented else collocation
            cut_category = "function_word" if is_function_word or follows_function_word else "other"
        else:
            missed_category = "mis" if is_missegmented else "under"
            cut_category = "mis" if is_missegmented or follows_missegmented else "over"
        words.append(
            OutputWord(
                [next(spelled_parts) for _ in range(missed_count + 1)],
                missed_category if missed_count else "",
                "" if starts_at_boundary else cut_category,
            )
        )
        follows_function_word, follows_missegmented = is_function_word, is_missegmented
    return words


def find_top_entries(learner: Learner, max_per_kind: int) -> list[LexiconEntry]:
    """Return up to `max_per_kind` lexicon entries of each kind, in descending order of score.

    The limit is per kind because words would otherwise fill the list.
    """
    utterance_store = learner.model.utterance_store
    speller, corpus_kinds = _index_vocabulary(
        utterance_store.speeches[0], utterance_store.gold_symbols
    )
    added_kinds = _classify_spans(word.units for word in utterance_store.added_words)
    entries, kind_counts = [], Counter[str]()
    for entry, score in sorted(learner.listener.memory.words().items(), key=lambda item: -item[1]):
        units = utterance_store.convert_to_gold_units(entry)
        kinds = corpus_kinds.get(units), added_kinds.get(units)
        kind = "word" if "word" in kinds else "fragment" if any(kinds) else "chunk"
        if kind_counts[kind] < max_per_kind:
            kind_counts[kind] += 1
            entries.append(LexiconEntry(speller.spell_units(units), score, kind))
    return entries


def probe_attested_errors(learner: Learner) -> list[tuple[Target, bool]]:
    """Return each attested error that can be probed, and whether `learner` produces it."""
    target_set = learner.model.environment.scoring.targets
    if (probes := learner.model.get_recorder(learner).gold_standard.probe_block) is None:
        return []
    outcomes = target_set.score_probes(probes, learner.segment_without_learning(probes.batch))
    return [
        (target, bool(outcome))
        for target, outcome in zip(target_set.targets, outcomes, strict=True)
        if not isnan(outcome)
    ]


def probe_sentence(learner: Learner, sentence: str) -> ProbeResult:
    """Segment `sentence`, which is in spelling, with `learner`, and explain the result.

    Raise InputError if `sentence` is too long, has no words or cannot be pronounced.
    """
    if len(sentence) > MAX_SENTENCE_LENGTH:
        raise InputError(
            f"sentence must have at most {MAX_SENTENCE_LENGTH} characters; got {len(sentence):,}."
        )
    model = learner.model
    context = select_caregiver_context(model, sentence)
    # Use a temporary store, because the household's store determines its gold standard.
    probe_store = model.utterance_store.copy()
    speech = transcribe_sentences(context.speech, [sentence], context.settings.speech_settings)
    utterance_ids = probe_store.add_speech(speech)
    gold_standard = GoldStandard(model.environment.scoring, probe_store)
    gold_standard.sync_with_store()
    with learner.listener.memory.suspend_learning():
        builder = ExplanationBuilder(learner, probe_store.build_block(utterance_ids), probe_store)
    _, corpus_kinds = _index_vocabulary(probe_store.speeches[0], model.utterance_store.gold_symbols)
    added = probe_store.speeches[-1]
    unknown_words = dict.fromkeys(
        added.vocabulary[word_id]
        for word_id, (start, end) in zip(added.words, pairwise(added.word_starts), strict=True)
        if corpus_kinds.get(tuple(added.units[start:end].tolist())) != "word"
    )
    return ProbeResult(
        annotate_utterance(probe_store, gold_standard, int(utterance_ids[0]), builder.cuts),
        add_input_notes(builder.build_explanation(), context, sentence),
        [word.spelling or word.pronunciation for word in unknown_words],
    )


@lru_cache(maxsize=3)
def _index_vocabulary(
    corpus: Speech, symbols: tuple[str, ...]
) -> tuple[Speller, dict[UnitIds, str]]:
    """Return a speller for the unit inventory `symbols`, and the span kinds of `corpus`'s words."""
    first_token_indices, offsets = np.unique(corpus.words, return_index=True)[1], corpus.word_starts
    words = (
        tuple(corpus.units[offsets[index] : offsets[index + 1]].tolist())
        for index in first_token_indices
    )
    return Speller(replace(corpus, symbols=symbols)), _classify_spans(words)


def _classify_spans(words: Iterable[UnitIds]) -> dict[UnitIds, str]:
    """Map each of `words` to "word", and every other span within one to "fragment"."""
    word_kinds = dict.fromkeys(words, "word")
    spans = (
        word[start:end]
        for word in word_kinds
        for start, end in combinations(range(len(word) + 1), 2)
    )
    return dict.fromkeys(spans, "fragment") | word_kinds
