"""One household's gold standard, which grows as caregivers add utterances to the corpus."""

from functools import cached_property

import numpy as np

from firstwords.agents.core.arrays import Flags, Ids, append_rows
from firstwords.agents.speech.block import Block
from firstwords.agents.speech.utterance_store import UtteranceStore
from firstwords.analysis.children.controls import (
    CONTROL_COUNT,
    UTTERANCE_POSITION_COUNT,
    TrackedNgrams,
    iterate_variants,
)
from firstwords.analysis.children.targets import UnitIds
from firstwords.analysis.forms.matches import PatternMatches, find_matches
from firstwords.analysis.forms.patterns import NamedPatterns
from firstwords.analysis.scoring.accumulator import NO_CATEGORY_IDS, ScoreAccumulator
from firstwords.analysis.scoring.gold_index import ALL_CAREGIVERS, NO_FORM
from firstwords.analysis.scoring.settings import ScoringSettings, spell_error


def update_matches(
    matches: PatternMatches, patterns: NamedPatterns, utterance_store: UtteranceStore
) -> PatternMatches:
    """Return `matches` extended to the utterances of `utterance_store` that it does not cover."""
    while (covered_count := len(matches.offsets) - 1) < len(utterance_store):
        speech = utterance_store.locate_utterance(covered_count)[0].speech
        matches = matches.concatenate_matches(find_matches(patterns, speech))
    return matches


class GoldStandard:
    """The gold data of `scoring`, extended to the utterances added to `utterance_store`."""

    def __init__(self, scoring: ScoringSettings, utterance_store: UtteranceStore) -> None:
        self.scoring, self.gold_index = scoring, scoring.gold_index_and_trie[0]
        self.occurrences = scoring.matched_controls[0]
        self.tracked_matches = scoring.tracked_matches if scoring.tracked_patterns else None
        self.category_matches = scoring.category_matches if scoring.category_patterns else None
        self.normed_word_index = scoring.normed_word_index
        self.added_forms: list[UnitIds] = []
        self.utterance_store = utterance_store
        self._synced_utterance_count = len(scoring.speech)
        self._added_word_count = 0
        self._is_unclassified = scoring.unclassified_utterance_mask
        self._corpus_form_count = self.gold_index.form_count
        self._added_form_ids: dict[UnitIds, int] = {}

    @cached_property
    def probe_block(self) -> Block | None:
        """The probes of the attested errors, as this household's learners hear them."""
        if (probes := self.scoring.targets.probes) is None:
            return None
        build_block = self.utterance_store.get_test_block_builder(probes)
        return build_block(np.arange(len(probes), dtype=np.int64))

    @cached_property
    def held_out_blocks(self) -> list[Block]:
        """The held-out test set, as this household's learners hear it."""
        if (test_set := self.scoring.held_out) is None:
            return []
        return test_set.build_blocks(self.utterance_store.get_test_block_builder(test_set.speech))

    def create_accumulator(self, heard_count: int) -> ScoreAccumulator:
        """Create the accumulator of a learner that starts after `heard_count` utterances."""
        scoring = self.scoring
        return ScoreAccumulator(
            *scoring.gold_index_and_trie,
            scoring.timeline,
            scoring.is_classified,
            heard_count,
            scoring.category_names,
        )

    def sync_with_store(self) -> None:
        """Index the utterances added to the utterance store since the last call."""
        if len(self.utterance_store) > self._synced_utterance_count:
            self._add_words()
            self._extend_unclassified_mask()
            self._add_occurrences()
            scoring, utterance_store = self.scoring, self.utterance_store
            self.tracked_matches = self.tracked_matches and update_matches(
                self.tracked_matches, scoring.tracked_patterns, utterance_store
            )
            self.category_matches = self.category_matches and update_matches(
                self.category_matches, scoring.category_patterns, utterance_store
            )

    def assign_categories(self, block: Block, cuts: Flags) -> Ids:
        """Return `SegmentedBlock.custom_category_ids`, for `scoring.category_names`."""
        if not self.scoring.category_names:
            return NO_CATEGORY_IDS
        category_ids = (
            self.category_matches.assign_categories(block, cuts)
            if self.category_matches
            else np.zeros(len(block.spoken_block.word_ids), np.int32)
        )
        if self._is_unclassified is not None:
            unit_counts = np.diff(block.spoken_block.batch.offsets)
            is_unclassified = self._is_unclassified[block.utterance_ids].repeat(unit_counts)
            category_ids[is_unclassified & (category_ids == 0)] = len(self.scoring.category_names)
        return category_ids

    def find_form_id(self, units: UnitIds) -> int:
        """Return the form id of `units` in the corpus or the added speech, or NO_FORM."""
        return self._added_form_ids.get(units) or self.scoring.find_form_id(units)

    def spell_error_span(self, start: int, length: int) -> tuple[str, str]:
        """Return `spell_error` of the `length` units at position `start` of the utterance store."""
        start, end = self.utterance_store.project_span(start, start + length)
        if start < len(self.scoring.speech.gold_view.units):
            return self.scoring.spell_error_span(start, end - start)
        return spell_error(*self.utterance_store.locate_unit(start), end - start)

    def _extend_unclassified_mask(self) -> None:
        utterance_id = self._synced_utterance_count
        while self._is_unclassified is not None and utterance_id < len(self.utterance_store):
            speech = self.utterance_store.locate_utterance(utterance_id)[0].speech
            flags = np.full(len(speech), speech.function_words is None)
            self._is_unclassified = append_rows(self._is_unclassified, utterance_id, flags)
            utterance_id += len(speech)

    def _add_words(self) -> None:
        words = self.utterance_store.added_words[self._added_word_count :]
        word_codes = [
            2 * self._add_form(word.units) + (not word.is_function_word) for word in words
        ]
        form_count = self._corpus_form_count + len(self.added_forms)
        word_count = len(self.scoring.speech.vocabulary) + self._added_word_count
        gold = self.gold_index
        self.gold_index = gold._replace(
            word_codes=append_rows(gold.word_codes, 1 + word_count, np.array(word_codes, np.int32)),
            function_form_masks=np.pad(gold.function_form_masks, (0, form_count - gold.form_count)),
            word_masks=append_rows(
                gold.word_masks, word_count, np.full(len(words), ALL_CAREGIVERS)
            ),
        )
        if self.scoring.normed_words:
            self.normed_word_index = self.normed_word_index.add_words(
                (word.word for word in words), word_count
            )
        self._added_word_count += len(words)

    def _add_form(self, units: UnitIds) -> int:
        """Return the form id of `units`, adding it and its prefixes as forms if necessary."""
        if (form_id := self.find_form_id(units)) == NO_FORM:
            self._add_form(units[:-1])
            form_id = self._added_form_ids[units] = self._corpus_form_count + len(self.added_forms)
            self.added_forms.append(units)
        return form_id

    def _add_occurrences(self) -> None:
        """Append the occurrences of the attested targets and their controls in new utterances."""
        first_id, ngrams = self._synced_utterance_count, self._collect_tracked_ngrams()
        block = self.utterance_store.build_gold_block(
            np.arange(first_id, len(self.utterance_store), dtype=np.int64)
        )
        boundary_indices, offsets = np.flatnonzero(block.boundaries), block.batch.offsets
        form_ids = self.gold_index.get_form_ids(block.word_ids[boundary_indices])
        token_offsets = boundary_indices.searchsorted(offsets)
        max_length, match_position = max(map(len, ngrams), default=0), self.scoring.match_position
        rows: list[tuple[int, int, int]] = []
        row_counts = np.zeros(len(block.utterance_ids), np.int32)
        starts = np.flatnonzero(np.isin(form_ids, [ngram[0] for ngram in ngrams]))
        for start, index in zip(
            starts.tolist(), (token_offsets.searchsorted(starts, "right") - 1).tolist(), strict=True
        ):
            token_start, token_end = token_offsets[index : index + 2].tolist()
            for end in range(start + 1, min(start + max_length, token_end) + 1):
                if items := ngrams.get(tuple(form_ids[start:end].tolist())):
                    position = ((start == token_start) + 2 * (end == token_end)) * match_position
                    last_index = boundary_indices[end - 1] - offsets[index]
                    rows += [(item + position, last_index, pattern) for item, pattern in items]
                    row_counts[index] += len(items)
        occurrences, row_count = self.occurrences, int(self.occurrences.offsets[first_id])
        self.occurrences = occurrences._replace(
            offsets=append_rows(occurrences.offsets, first_id + 1, row_count + row_counts.cumsum()),
            rows=append_rows(occurrences.rows, row_count, np.array(rows, np.int32).reshape(-1, 3)),
        )
        self._synced_utterance_count = len(self.utterance_store)

    def _collect_tracked_ngrams(self) -> TrackedNgrams:
        """Return the n-grams of the controls and of the targets, which the corpus may lack."""
        ngrams = dict(self.scoring.matched_controls[1])
        for pattern_index, target_index, variant in iterate_variants(self.scoring.targets.targets):
            ngram = tuple(map(self.find_form_id, variant.words))
            item_id = UTTERANCE_POSITION_COUNT * (1 + CONTROL_COUNT) * target_index
            if item_id not in dict(items := ngrams.get(ngram, [])):
                ngrams[ngram] = [*items, (item_id, pattern_index)]
        return ngrams
