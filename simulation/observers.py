"""Observers of learners that hear a corpus: full scoring, and the tracking of error forms."""

from collections import defaultdict
from collections.abc import Container, Iterator
from functools import partial

from firstwords.agents.learner import Learner
from firstwords.agents.speech.block import Block
from firstwords.analysis.forms.matches import FormTracker, PatternMatches
from firstwords.analysis.forms.patterns import NamedPatterns
from firstwords.analysis.scoring.by_caregiver import CaregiverRecorder, split_block
from firstwords.analysis.scoring.by_word import WordRecorder
from firstwords.analysis.scoring.gold_standard import GoldStandard, update_matches
from firstwords.analysis.scoring.recorder import Columns, LearnerRecorder
lazy from firstwords.simulation.model import SegmentationModel


class ScoringObserver:
    """Scores every learner's cuts. Its checkpoints are the ends of stages, and held-out tests.

    Only the learners named in `detailed_learners` get the long table `binding_pairs`. Scores
    by caregiver are counted from the first block at which the household has had two caregivers.
    """

    def __init__(self, model: SegmentationModel, detailed_learners: Container[str] = ()) -> None:
        self._detailed_learners = detailed_learners
        self.gold_standard = GoldStandard(model.environment.scoring, model.utterance_store)
        self._timeline = model.environment.scoring.timeline
        model.saves_lexicons = True
        self._caregiver_names: dict[int, str] = {}  # by unique_id, including removed caregivers
        # These three are keyed by the learner's unique_id.
        self._recorders: dict[int, LearnerRecorder] = {}
        self._caregiver_recorders: dict[int, CaregiverRecorder] = defaultdict(
            partial(CaregiverRecorder, self.gold_standard)
        )
        self._word_recorders: dict[int, WordRecorder] = defaultdict(WordRecorder)

    def get_next_checkpoint(self, model: SegmentationModel) -> int:
        timeline, scoring = self._timeline, self.gold_standard.scoring
        # A lexicon is matched with the forms that exist when its window ends. Tracked forms and
        # scores by caregiver are counted for one window at a time.
        can_add_forms = scoring.spare_unit_capacity > 0 or scoring.has_variants
        if can_add_forms or scoring.tracked_patterns or len(model.caregivers) > 1:
            return timeline.get_next_checkpoint(model.spoken)
        test_counts = scoring.held_out.checkpoints if scoring.held_out else ()
        return min(count for count in (*timeline.stage_ends, *test_counts) if count > model.spoken)

    def observe_block(self, model: SegmentationModel, block: Block) -> None:
        self._register_caregivers(model)
        has_several_caregivers = len(self._caregiver_names) > 1
        counts_words = self.gold_standard.scoring.counts_words
        parts = (
            split_block(block, self._caregiver_names, model.utterance_store)
            if has_several_caregivers or counts_words
            else []
        )
        for learner in model.learners.values():
            self.get_recorder(learner).add_block(block, learner.cuts, learner)
            if has_several_caregivers:
                self._caregiver_recorders[learner.unique_id].add_block(
                    parts, learner.cuts, model.spoken, learner
                )
            for name, part, unit_mask in parts if counts_words else ():
                stage_index = self._timeline.get_stage_index(model.spoken)
                self._word_recorders[learner.unique_id].add_block(
                    name, stage_index, part, learner.cuts[unit_mask]
                )

    def _register_caregivers(self, model: SegmentationModel) -> None:
        """Record the caregivers' names. When a second joins, copy the totals to the first."""
        names = self._caregiver_names
        previous_names = list(names.values())
        names |= {caregiver.unique_id: caregiver.name for caregiver in model.caregivers}
        if len(previous_names) == 1 < len(names):
            for learner_id, recorder in self._recorders.items():
                self._caregiver_recorders[learner_id].copy_counts(
                    previous_names[0], recorder.accumulator
                )

    def get_recorder(self, learner: Learner) -> LearnerRecorder:
        """Return the scores of `learner`, which start at the first block that it heard."""
        if learner.unique_id not in self._recorders:
            recorder = LearnerRecorder(self.gold_standard, learner.model.spoken)
            self._recorders[learner.unique_id] = recorder
        return self._recorders[learner.unique_id]

    def iter_learner_tables(self, model: SegmentationModel) -> Iterator[dict[str, Columns]]:
        """Yield each learner's rows by table."""
        for learner in model.learners.values():
            has_details = learner.name in self._detailed_learners
            tables = self.get_recorder(learner).build_tables(learner, has_details)
            if caregiver_recorder := self._caregiver_recorders.get(learner.unique_id):
                snapshot = learner.get_lexicon_snapshot()
                tables |= caregiver_recorder.build_tables(snapshot, tables["curves"])
            if word_recorder := self._word_recorders.get(learner.unique_id):
                tables["by_word"] = word_recorder.build_table(model.utterance_store.spell_word)
            yield tables


class FormObserver:
    """Counts how often each learner produces `patterns`, by window.

    `matches` holds the opportunities for those patterns in the environment's speech.
    """

    def __init__(self, patterns: NamedPatterns, matches: PatternMatches) -> None:
        self.trackers: dict[str, FormTracker] = {}  # by the learner's name
        self._patterns, self._matches = patterns, matches

    def get_next_checkpoint(self, model: SegmentationModel) -> int:
        return model.environment.scoring.timeline.get_next_checkpoint(model.spoken)

    def observe_block(self, model: SegmentationModel, block: Block) -> None:
        timeline = model.environment.scoring.timeline
        window_index = timeline.get_window_index(model.spoken)
        self._matches = update_matches(self._matches, self._patterns, model.utterance_store)
        for name, learner in model.learners.items():
            if name not in self.trackers:
                self.trackers[name] = FormTracker(self._patterns, timeline)
            self.trackers[name].add_block(self._matches, block, learner.cuts, window_index)
