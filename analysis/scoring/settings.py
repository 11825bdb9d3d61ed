"""The scoring configuration and gold data shared by all learners of one corpus."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from firstwords.agents.core.arrays import Flags, Ids, compute_offsets
from firstwords.agents.core.single_entry_cache import get_or_compute
from firstwords.agents.core.trie import Trie
from firstwords.agents.speech.block import PackedUtterances, pack_utterances
from firstwords.agents.speech.concatenation import concatenate_speech
from firstwords.agents.speech.connected.store import ConnectedUtteranceStore
from firstwords.agents.speech.speech import Speech
from firstwords.agents.speech.spelling.speller import Speller
from firstwords.agents.speech.utterance_store import UtteranceStore
from firstwords.analysis.categories import UNCLASSIFIED
from firstwords.analysis.children.controls import TrackedNgrams, match_controls
from firstwords.analysis.children.liaison_catalogue import LiaisonTargets
from firstwords.analysis.children.normed_words import NormedWords
from firstwords.analysis.children.periods import build_child_record
from firstwords.analysis.children.targets import TargetSet
from firstwords.analysis.forms.caregiver_corpus import get_base_language
from firstwords.analysis.forms.matches import PatternMatches, find_matches
from firstwords.analysis.forms.patterns import NamedPatterns
from firstwords.analysis.scoring.gold_index import GoldIndex, build_gold_index, find_form_id
from firstwords.analysis.scoring.held_out import HeldOutTestSet
from firstwords.analysis.scoring.occurrences import Occurrences
from firstwords.analysis.scoring.prospective import ItemIndex
from firstwords.analysis.scoring.timeline import Timeline
from firstwords.analysis.scoring.word_statistics import (
    NormedWordIndex,
    build_normed_word_index,
    compute_word_statistics,
)

_MAX_CACHED_SPELLINGS = 100_000


@dataclass(frozen=True)
class ScoringSettings:
    """The inputs of scoring. Fields are sent to workers, which compute each property once."""

    speech: Speech
    timeline: Timeline
    targets: TargetSet = field(default_factory=lambda: TargetSet([]))
    normed_words: NormedWords = field(default_factory=dict)
    max_error_forms: int = 0
    acquisition_threshold: int = 1
    match_position: bool = True
    spare_unit_capacity: int = 0  # for unit types that caregivers may introduce later
    child: str | None = None  # the child whose speech the learners are compared with
    speeches: tuple[Speech, ...] = ()  # one per caregiver, including the child's speech
    tracked_patterns: NamedPatterns = field(default_factory=dict)
    category_patterns: NamedPatterns = field(default_factory=dict)  # user-defined categories
    held_out: HeldOutTestSet | None = None
    counts_words: bool = False  # whether to build the table `by_word`
    liaison_targets: LiaisonTargets | None = None

    @property
    def is_classified(self) -> bool:
        """Whether any corpus has a function-word list, which the built-in categories require."""
        return any(speech.function_words is not None for speech in self._sources)

    @property
    def has_variants(self) -> bool:
        """Whether the corpus or the held-out test set has pronunciation variants."""
        return self.speech.has_variants or bool(self.held_out and self.held_out.speech.has_variants)

    @cached_property
    def category_names(self) -> list[str]:
        """The categories that take errors from the built-in ones, in order of precedence."""
        is_partly_classified = self.unclassified_utterance_mask is not None
        return [*self.category_patterns, *[UNCLASSIFIED] * is_partly_classified]

    @cached_property
    def unclassified_utterance_mask(self) -> Flags | None:
        """Per utterance, whether its corpus has no function-word list; None if all are alike."""
        flags = [speech.function_words is None for speech in self._sources]
        return np.repeat(flags, list(map(len, self._sources))) if len(set(flags)) > 1 else None

    @property
    def token_caregiver_indices(self) -> Ids:
        """Per word token of `speech`, the index of its corpus in `speeches`."""
        token_counts = [len(speech.words) for speech in self._sources]
        return np.arange(len(token_counts), dtype=np.int32).repeat(token_counts)

    @property
    def is_compared_with_children(self) -> bool:
        """Whether there are attested errors, vocabulary norms or a child's own speech."""
        has_errors = self.targets.targets or self.liaison_targets
        return bool(has_errors or self.normed_words or self.child is not None)

    @property
    def reserved_symbols(self) -> tuple[str, ...]:
        """The gold unit types of the probes and the held-out test set that the corpus lacks."""
        if self.held_out is None:
            return self.targets.extra_symbols
        return self.held_out.speech.symbols[len(self.speech.gold_view.symbols) :]

    def create_utterance_store(self, seed_sequence: np.random.SeedSequence) -> UtteranceStore:
        """Create a household's store of the corpus. `seed_sequence` seeds its variants."""
        if not self.speech.realizations:
            return UtteranceStore(
                self.speech,
                self.reserved_symbols,
                self.spare_unit_capacity,
                self._packed_utterances,
            )
        if self.has_variants:
            return self._create_connected_store(seed_sequence)
        return self._shared_store.copy(seed_sequence)

    def _create_connected_store(
        self, seed_sequence: np.random.SeedSequence
    ) -> ConnectedUtteranceStore:
        test_speeches = self.targets.probes, self.held_out.speech if self.held_out else None
        return ConnectedUtteranceStore(
            self.speech,
            seed_sequence,
            self.reserved_symbols,
            self.spare_unit_capacity,
            self._packed_utterances,
            [speech for speech in test_speeches if speech is not None],
        )

    @cached_property
    def _shared_store(self) -> ConnectedUtteranceStore:
        """The store of speech without variants, which is the same in every household."""
        return self._create_connected_store(np.random.SeedSequence(0))

    @cached_property
    def gold_index_and_trie(self) -> tuple[GoldIndex, Trie]:
        extra_unit_count = len(self.reserved_symbols) + self.spare_unit_capacity
        speech = self.speech.gold_view
        return build_gold_index(speech, len(speech.symbols) + extra_unit_count, self._sources)

    @cached_property
    def matched_controls(self) -> tuple[Occurrences, TrackedNgrams]:
        targets, (gold, form_trie) = self.targets.targets, self.gold_index_and_trie
        return get_or_compute(
            "controls",
            (targets, self.speech, gold.unit_type_count, self.match_position),
            lambda: match_controls(
                targets,
                self.speech.gold_view,
                self.token_caregiver_indices,
                gold,
                form_trie,
                self.match_position,
            ),
        )

    @cached_property
    def tracked_matches(self) -> PatternMatches:
        return find_matches(self.tracked_patterns, self.speech, self.token_caregiver_indices)

    @cached_property
    def category_matches(self) -> PatternMatches:
        return find_matches(self.category_patterns, self.speech, self.token_caregiver_indices)

    @cached_property
    def held_out_copy(self) -> HeldOutTestSet | None:
        """A copy of `held_out`, so that its cached properties are freed with this object."""
        return self.held_out and replace(self.held_out)

    @cached_property
    def item_indices(self) -> tuple[ItemIndex, ItemIndex]:
        """The occurrences of word pairs and of single words, for the prospective test."""
        assert self.child is not None
        record = build_child_record(self.child, self.speeches)
        speech = self.speech.gold_view
        return ItemIndex(record, speech, 2), ItemIndex(record, speech, 1)

    @cached_property
    def normed_word_index(self) -> NormedWordIndex:
        return build_normed_word_index(self.normed_words, self.speech, self._sources)

    @cached_property
    def normed_word_columns(self) -> dict[str, Any]:
        """The columns of the table `vocabulary` that are the same for all learners."""
        words = self.normed_words
        return {
            "word": list(words),
            **compute_word_statistics(self.speech, self.normed_word_index, len(words)),
            "length": [word.unit_count for word in words.values()],
            "children_months": [word.acquisition_age for word in words.values()],
        }

    def find_form_id(self, units: tuple[int, ...]) -> int:
        """Return the corpus's form id of `units`, cached because households add the same words."""
        if (form_id := self._form_id_cache.get(units)) is None:
            form_id = self._form_id_cache[units] = find_form_id(units, *self.gold_index_and_trie)
        return form_id

    def spell_error_span(self, start: int, length: int) -> tuple[str, str]:
        """Return `spell_error` of a corpus span, cached because learners share many errors."""
        if (start, length) not in self._spelling_cache:
            if len(self._spelling_cache) > _MAX_CACHED_SPELLINGS:
                self._spelling_cache.clear()
            self._spelling_cache[start, length] = spell_error(*self._locate_unit(start), length)
        return self._spelling_cache[start, length]

    @cached_property
    def _form_id_cache(self) -> dict[tuple[int, ...], int]:
        return {}

    @cached_property
    def _packed_utterances(self) -> PackedUtterances:
        return pack_utterances(self.speech.gold_view)

    @property
    def _sources(self) -> tuple[Speech, ...]:
        return tuple(speech.gold_view for speech in self.speeches or (self.speech,))

    def _locate_unit(self, position: int) -> tuple[Speller, int]:
        """Return the speller of the language at `position` of `speech`, and the position in it."""
        sources = self._sources
        offsets = compute_offsets(len(source.units) for source in sources)
        index = int(offsets.searchsorted(position, "right")) - 1
        language = get_base_language(sources[index])
        skipped_count = sum(
            len(source.units) for source in sources[:index] if get_base_language(source) != language
        )
        return self._spellers[language], position - skipped_count

    @cached_property
    def _spellers(self) -> dict[str, Speller]:
        """One speller per language, so that no fragment is spelt as a word of another."""
        groups: dict[str, list[Speech]] = {}
        for source in self._sources:
            groups.setdefault(get_base_language(source), []).append(source)
        return get_or_compute(
            "spellers",
            self.speech,
            lambda: {
                language: Speller(
                    concatenate_speech(group) if len(groups) > 1 else self.speech.gold_view
                )
                for language, group in groups.items()
            },
        )

    @cached_property
    def _spelling_cache(self) -> dict[tuple[int, int], tuple[str, str]]:
        return get_or_compute("spelled errors", self.speech, dict)


def spell_error(speller: Speller, start: int, length: int) -> tuple[str, str]:
    """Return the spelling of the `length` units at position `start`, and of their utterance.

    The utterance is segmented with that span as one word, and at the gold boundaries elsewhere.
    """
    speech = speller.speech
    utterance_id = int(speech.offsets.searchsorted(start, "right")) - 1
    utterance_start, utterance_end = speech.offsets[utterance_id : utterance_id + 2]
    cuts = speech.ends[utterance_start:utterance_end].copy()
    offset = start - utterance_start
    cuts[offset : offset + length] = False
    cuts[[offset - 1, offset + length - 1]] = True
    return speller.spell_span(start, start + length), speller.spell_utterance(utterance_id, cuts)
