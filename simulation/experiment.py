"""The test phase of an experiment: forced choices by a learner whose learning is suspended."""

import math
from collections.abc import Iterator

import numpy as np

from firstwords.agents.caregivers.experiment.items import (
    NON_WORD,
    PART_WORD,
    WORD,
    ItemTest,
    ShuffledStream,
)
from firstwords.agents.core.arrays import Floats
from firstwords.agents.learner import Learner
from firstwords.agents.speech.block import Block
from firstwords.analysis.scoring.forced_choice import (
    ChoiceResult,
    compute_choice_accuracy,
    compute_luce_probability,
    compute_non_word_recognition_rate,
    flag_extracted_spans,
    score_choice_against_part_words,
    score_choice_by_cuts,
    score_choice_by_luce,
)
from firstwords.analysis.scoring.recorder import Columns, convert_rows_to_columns
from firstwords.simulation.model import SegmentationModel


class ExperimentObserver:
    """Tests every learner on the same items, after the last block of the exposure."""

    def __init__(self, model: SegmentationModel) -> None:
        laboratory = model.condition.laboratory
        assert laboratory is not None
        self._item_test = laboratory.get_item_test(model.caregiver.context)
        self._prefers_luce = laboratory.choice == "luce"
        self._tables: dict[str, dict[str, Columns]] = {}  # by the learner's name

    def get_next_checkpoint(self, model: SegmentationModel) -> int:
        return model.total_utterance_count

    def observe_block(self, model: SegmentationModel, block: Block) -> None:
        if model.spoken + len(block.utterance_ids) == model.total_utterance_count:
            for name, learner in model.learners.items():
                self._tables[name] = _run_item_test(learner, self._item_test, self._prefers_luce)

    def iter_learner_tables(self, model: SegmentationModel) -> Iterator[dict[str, Columns]]:
        """Yield each learner's rows by table. `model` must have finished."""
        return (self._tables[name] for name in model.learners)


def _run_item_test(learner: Learner, test: ItemTest, prefers_luce: bool) -> dict[str, Columns]:
    """Return the rows of `learner` for the tables `summary`, `contrasts` and `items`.

    Choices follow Luce's rule if `prefers_luce` and the strategy rates familiarity. Otherwise they
    follow how often each item is segmented out of running speech.
    """
    familiarity = learner.listener.compute_familiarities(test.isolated_items)
    recognition = _compute_recognition_rates(learner, test)
    luce_scores = familiarity if prefers_luce else None
    if test.shuffled_stream:
        choices_by_cuts = _score_against_all_foils(learner, test.shuffled_stream)
    else:
        choices_by_cuts = {
            contrast: score_choice_by_cuts(recognition, *trials)
            for contrast, trials in test.contrasts.items()
        }
    choices = choices_by_cuts
    if luce_scores is not None:
        choices = {
            contrast: score_choice_by_luce(luce_scores, *trials)
            for contrast, trials in test.contrasts.items()
        }
    main_contrast = next(iter(choices))
    summary = {
        "word_recognition": choices_by_cuts[main_contrast].target_score,
        "foil_recognition": choices_by_cuts[main_contrast].foil_score,
        "accuracy": choices[main_contrast].accuracy,
    }
    if (WORD, NON_WORD) in choices:
        summary["accuracy_non_words"] = choices[WORD, NON_WORD].accuracy
    choice_rule = {"choice": "cuts" if luce_scores is None else "luce"}
    return {
        "summary": convert_rows_to_columns([summary | choice_rule]),
        "contrasts": convert_rows_to_columns(
            [
                {"contrast": " vs ".join(contrast)} | choice_rule | result._asdict()
                for contrast, result in choices.items()
            ]
        ),
        "items": {
            "kind": test.kinds,
            "item": test.names,
            "times_heard": test.exposure_counts,
            "familiarity": recognition * math.nan if familiarity is None else familiarity,
            "recognition": recognition,
            "chosen": _compute_choice_rates(test, luce_scores, recognition),
        },
    }


def _compute_recognition_rates(learner: Learner, test: ItemTest) -> Floats:
    """Return for each item the proportion of its occurrences that are segmented as one word."""
    item_ids = np.concatenate([spans.item_ids for spans in test.item_spans])
    is_extracted = [
        flag_extracted_spans(
            learner.segment_without_learning(spans.batch), spans.starts, spans.ends
        )
        for spans in test.item_spans
    ]
    return np.bincount(item_ids, np.concatenate(is_extracted)) / np.bincount(item_ids)


def _score_against_all_foils(
    learner: Learner, shuffled: ShuffledStream
) -> dict[tuple[str, str], ChoiceResult]:
    """Score words against every part-word of a stream, and every non-word of its shuffle."""
    part_word_result = score_choice_against_part_words(
        learner.segment_without_learning(shuffled.stream.batch),
        shuffled.stream.word_starts,
        shuffled.stream.units,
    )
    cuts = learner.segment_without_learning(shuffled.shuffled_batch)
    non_word_rate = compute_non_word_recognition_rate(
        cuts, shuffled.shuffled_batch.units, shuffled.tokens
    )
    non_word_result = ChoiceResult.build_from_recognition(
        part_word_result.target_score, non_word_rate
    )
    return {(WORD, PART_WORD): part_word_result, (WORD, NON_WORD): non_word_result}


def _compute_choice_rates(
    test: ItemTest, familiarity: Floats | None, recognition: Floats
) -> Floats:
    """Return for each item the proportion of its trials in which it is chosen, or NaN if none."""
    target_ids, foil_ids, _ = map(np.concatenate, zip(*test.contrasts.values(), strict=True))
    if familiarity is None:
        accuracies = compute_choice_accuracy(recognition[target_ids], recognition[foil_ids])
    else:
        accuracies = compute_luce_probability(familiarity[target_ids], familiarity[foil_ids])
    item_ids, item_count = np.append(target_ids, foil_ids), len(test.names)
    trial_counts = np.bincount(item_ids, minlength=item_count)
    choice_counts = np.bincount(item_ids, np.append(accuracies, 1 - accuracies), item_count)
    return choice_counts / np.where(trial_counts, trial_counts, math.nan)
