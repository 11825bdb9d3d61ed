"""Collection of one learner's measurements into rows of the result tables."""

import math
from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np

from firstwords.agents.core.arrays import Flags, Offsets
from firstwords.agents.memory.snapshot import LexiconSnapshot
from firstwords.agents.speech.block import Block
from firstwords.agents.speech.utterance_batch import UtteranceBatch
from firstwords.analysis.categories import ERROR_CLASSES, ERROR_KINDS, STAGES, UNCLASSIFIED
from firstwords.analysis.children.controls import (
    CONTROL_COUNT,
    UTTERANCE_POSITION_COUNT,
    compute_control_percentile,
)
from firstwords.analysis.children.thresholds import MIN_OPPORTUNITIES
from firstwords.analysis.forms.matches import FormTracker
from firstwords.analysis.scoring.counting import CROSSOVER_BY_BOUNDARIES, CROSSOVER_BY_WORDS
from firstwords.analysis.scoring.gold_standard import GoldStandard
from firstwords.analysis.scoring.held_out import SUMMARY_MEASURES
from firstwords.analysis.scoring.liaison import LiaisonRecorder
from firstwords.analysis.scoring.occurrences import count_occurrences
from firstwords.analysis.scoring.prospective import ProspectiveAccumulator
from firstwords.analysis.scoring.scores import (
    CLASS_TO_KIND_MATRIX,
    compute_ratio,
    compute_scores,
    extract_error_counts,
)
from firstwords.analysis.scoring.word_statistics import AcquisitionTracker

type Columns = Mapping[str, Any]  # lists or arrays of equal length, by column name


class ScorableLearner(Protocol):
    """The interface that scoring requires of a learner, in addition to its cuts."""

    window_snapshots: list[LexiconSnapshot | None]
    """The lexicon at the end of each window that ended in the last block."""

    @property
    def is_incremental(self) -> bool: ...

    def segment_without_learning(self, batch: UtteranceBatch) -> Flags: ...

    def get_lexicon_snapshot(self) -> LexiconSnapshot | None: ...


class LearnerRecorder:
    """All measurements of one learner, which starts at utterance `heard_count` of the timeline."""

    def __init__(self, gold_standard: GoldStandard, heard_count: int = 0) -> None:
        self.gold_standard, self.scoring = gold_standard, gold_standard.scoring
        self.accumulator = gold_standard.create_accumulator(heard_count)
        target_count = len(self.scoring.targets.targets)
        item_count = target_count * (1 + CONTROL_COUNT) * UTTERANCE_POSITION_COUNT
        # These three have one row per stage, and a last row for all stages.
        self._opportunity_counts = np.zeros((len(STAGES) + 1, item_count), np.int64)
        self._produced_counts = np.zeros_like(self._opportunity_counts)
        self._probe_results = np.full((len(STAGES) + 1, target_count), math.nan)
        self._prospective_accumulator = (
            None if self.scoring.child is None else ProspectiveAccumulator(self.scoring.speech)
        )
        self._form_tracker = FormTracker(self.scoring.tracked_patterns, self.scoring.timeline)
        self._acquisition_tracker = AcquisitionTracker(
            len(self.scoring.normed_words), self.scoring.acquisition_threshold
        )
        self._liaison_recorder = self.scoring.liaison_targets and LiaisonRecorder(
            self.scoring.liaison_targets, gold_standard.utterance_store
        )
        self._held_out_rows: list[dict[str, float]] = []

    def add_block(self, block: Block, cuts: Flags, learner: ScorableLearner) -> None:
        """Count the `cuts` of `block`. Query `learner` if a checkpoint ends it."""
        timeline, targets = self.scoring.timeline, self.scoring.targets
        gold_standard, accumulator = self.gold_standard, self.accumulator
        window_index = timeline.get_window_index(accumulator.heard_count)
        stage_index = timeline.get_stage_index(accumulator.heard_count)

        gold_standard.sync_with_store()
        if self._liaison_recorder:
            self._liaison_recorder.add_block(block, cuts)
        accumulator.extend_forms(gold_standard.gold_index, gold_standard.added_forms)
        self._acquisition_tracker.add_block(
            block, cuts, gold_standard.normed_word_index, accumulator.heard_count
        )
        accumulator.add_block(block, cuts, gold_standard.assign_categories(block, cuts))
        if gold_standard.tracked_matches:
            self._form_tracker.add_block(gold_standard.tracked_matches, block, cuts, window_index)
        count_occurrences(
            gold_standard.occurrences,
            block,
            cuts,
            self._opportunity_counts[stage_index],
            self._produced_counts[stage_index],
        )
        if self._prospective_accumulator:
            self._prospective_accumulator.add_block(block, cuts)

        heard_count, segment = accumulator.heard_count, learner.segment_without_learning
        accumulator.close_windows(learner.window_snapshots)
        if heard_count == timeline.stage_ends[stage_index] and (
            probes := gold_standard.probe_block
        ):
            self._probe_results[stage_index] = targets.score_probes(probes, segment(probes.batch))
        if (test_set := self.scoring.held_out_copy) and heard_count in test_set.checkpoints:
            age = timeline.compute_mean_age(heard_count - 1, heard_count)
            scores = test_set.evaluate_learner(segment, gold_standard.held_out_blocks)
            self._held_out_rows.append({"heard": heard_count, "age_months": age} | scores)

    def build_tables(
        self, learner: ScorableLearner, include_pair_details: bool = True
    ) -> dict[str, Columns]:
        """Return the rows of `learner` by table name.

        `include_pair_details` adds the table `binding_pairs`, if the learner has a child.
        """
        stage_indices = np.flatnonzero(self.accumulator.counts_by_stage[:, 0])
        stage_names = [STAGES[index] for index in stage_indices]
        counts = self.accumulator.counts_by_stage[stage_indices]
        stage_scores = compute_scores(
            counts, self.scoring.is_classified, self.scoring.category_names
        )
        tables: dict[str, Columns] = {
            "summary": convert_rows_to_columns([self._build_summary_row(learner)]),
            "curves": self.accumulator.compute_curves(),
            "stages": {"stage": stage_names, **stage_scores},
            "errors": self._build_errors_table(stage_names, counts, stage_scores["true_words"]),
            "error_forms": self._build_error_forms_table(),
            "attested": self._build_attested_table(stage_indices.tolist()),
            "vocabulary": self._build_vocabulary_table(),
            "held_out": convert_rows_to_columns(self._held_out_rows),
        }
        if self._liaison_recorder:
            tables["liaison"] = self._liaison_recorder.build_table(learner.get_lexicon_snapshot())
        if self.scoring.tracked_patterns:
            tables["tracked"] = self._form_tracker.build_table()
        if self._prospective_accumulator:
            pairs, words = self.scoring.item_indices
            tables["binding"] = self._prospective_accumulator.build_binding_table(pairs, words)
            if include_pair_details:
                tables["binding_pairs"] = self._prospective_accumulator.build_pair_table(pairs)
        return tables

    def _build_summary_row(self, learner: ScorableLearner) -> dict[str, float]:
        # A batch learner has seen the whole corpus before its first cut, so it has no crossover.
        crossover, crossover_by_words = (
            self.accumulator.find_crossover(method) if learner.is_incremental else math.nan
            for method in (CROSSOVER_BY_BOUNDARIES, CROSSOVER_BY_WORDS)
        )
        crossover_months = (
            self.scoring.timeline.compute_mean_age(int(crossover) - 1, int(crossover))
            if crossover > 0
            else math.nan
        )
        return self.accumulator.compute_overall_scores(learner.get_lexicon_snapshot()) | {
            "crossover": crossover,
            "crossover_months": crossover_months,
            "crossover_by_words": crossover_by_words,
            **{
                f"held_out_{name}": last_row[name]
                for last_row in self._held_out_rows[-1:]
                for name in SUMMARY_MEASURES
            },
        }

    def _build_errors_table(
        self, stage_names: list[str], counts: Offsets, gold_word_counts: Offsets
    ) -> Columns:
        is_classified, custom_names = self.scoring.is_classified, self.scoring.category_names
        classes = [
            *(ERROR_CLASSES if is_classified else ((kind, UNCLASSIFIED) for kind in ERROR_KINDS))
        ]
        classes += [(kind, name) for name in custom_names for kind in ERROR_KINDS]
        incorrect_counts, missed_counts, false_counts = (
            np.hstack(
                [
                    errors[:, 0] if is_classified else errors[:, 0] @ CLASS_TO_KIND_MATRIX,
                    (errors[:, 1:] @ CLASS_TO_KIND_MATRIX).reshape(
                        len(stage_names), len(custom_names) * len(ERROR_KINDS)
                    ),
                ]
            )
            for errors in extract_error_counts(counts)
        )
        return {
            "stage": [stage for stage in stage_names for _ in classes],
            "kind": [kind for kind, _ in classes] * len(stage_names),
            "category": [category for _, category in classes] * len(stage_names),
            "count": incorrect_counts.ravel(),
            "per_1000_words": (1000 * incorrect_counts / gold_word_counts[:, None]).ravel(),
            "share": compute_ratio(
                incorrect_counts, incorrect_counts.sum(axis=1, keepdims=True)
            ).ravel(),
            "missed_boundaries": missed_counts.ravel(),
            "false_boundaries": false_counts.ravel(),
        }

    def _build_error_forms_table(self) -> Columns:
        forms = self.accumulator.find_most_frequent_errors(self.scoring.max_error_forms)
        spellings = [self.gold_standard.spell_error_span(form.start, form.length) for form in forms]
        classes = [ERROR_CLASSES[form.error_class] for form in forms]
        built_in_names = [
            name if self.scoring.is_classified else UNCLASSIFIED for _, name in classes
        ]
        custom_names = [None, *self.scoring.category_names]
        return {
            "stage": [STAGES[form.stage_index] for form in forms],
            "kind": [kind for kind, _ in classes],
            "category": [
                custom_names[form.custom_category_id] or name
                for form, name in zip(forms, built_in_names, strict=True)
            ],
            "form": [form for form, _ in spellings],
            "count": [form.error_count for form in forms],
            "example": [example for _, example in spellings],
        }

    def _build_attested_table(self, stage_indices: list[int]) -> Columns:
        targets, row_indices = self.scoring.targets.targets, [*stage_indices, len(STAGES)]
        for counts in self._opportunity_counts, self._produced_counts:
            counts[-1] = counts[:-1].sum(axis=0)
        shape = len(row_indices), len(targets), 1 + CONTROL_COUNT, UTTERANCE_POSITION_COUNT
        item_opportunities = self._opportunity_counts[row_indices].reshape(shape)
        item_productions = self._produced_counts[row_indices].reshape(shape)
        is_possible = np.array([bool(target.cut_pattern) for target in targets], np.bool_)
        opportunities = item_opportunities[:, :, 0].sum(axis=-1)
        productions = item_productions[:, :, 0].sum(axis=-1) * is_possible
        rates = productions / np.where((opportunities > 0) & is_possible, opportunities, math.nan)
        is_ranked = (opportunities >= MIN_OPPORTUNITIES) & is_possible
        percentiles = np.where(
            is_ranked, compute_control_percentile(item_opportunities, item_productions), math.nan
        )
        return {
            "stage": [(*STAGES, "all")[index] for index in row_indices for _ in targets],
            "target": [target.name for target in targets] * len(row_indices),
            "kind": [target.attested_errors[0].kind for target in targets] * len(row_indices),
            "opportunities": opportunities.ravel(),
            "made": productions.ravel(),
            "rate": rates.ravel(),
            "percentile": percentiles.ravel(),
            "probe": self._probe_results[row_indices].ravel(),
        }

    def _build_vocabulary_table(self) -> Columns:
        columns = self.scoring.normed_word_columns
        # The first four columns are those of format 2, in the same order.
        return {
            **{name: columns[name] for name in ("word", "frequency", "children_months")},
            "acquired": self._acquisition_tracker.acquisition_times,
            **columns,
            "earliest": self._acquisition_tracker.exposure_times,
        }


def convert_rows_to_columns(rows: list[dict[str, Any]]) -> Columns:
    """Transpose `rows`, which must all have the keys of the first."""
    return {name: [row[name] for row in rows] for name in (rows[0] if rows else ())}
