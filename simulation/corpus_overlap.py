"""Detection of the utterances that two corpora share, in any pronunciation, order or layout.

Equal wording is no proof that an utterance is a copy, because speakers repeat common utterances.
The evidence is equal metadata, a shared passage, or more equal wordings than chance predicts.
"""

from collections import Counter, defaultdict
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firstwords.agents.core.arrays import Flags, Floats, Ids, Offsets
from firstwords.agents.core.jit import compile_inline
from firstwords.agents.speech.speech import Speech
from firstwords.simulation.wording import Wordings, hash_passages, hash_wordings, hash_words

_PASSAGE_LENGTH = 8  # a sequence of this many utterances does not recur by chance
_PASSAGE_WORD_COUNT = 32  # nor does a sequence of this many words, whatever its line breaks
_MIN_TYPE_COUNT = 100  # with fewer word types, equal word frequencies are no evidence of a copy
_MAX_COPY_DISPERSION = 0.25  # chi-squared per word type; independent samples give at least 1
_MIN_COPY_BIGRAM_SHARE = 0.9
_DISTINCTIVE_WORD_COUNT = 5  # an utterance of this length rarely recurs by chance
_MAX_STRATUM = 10  # in words; longer utterances share one estimate of the chance of a match
_COMMON_COUNT = 3  # a match with a wording of this frequency is no evidence of a copy
_LOCATED_SHARE = 0.98  # of the distinctive copies; the rest may be matches by chance
_AGE_TOLERANCE = 0.05  # months; exports convert days to months with different factors

# The states of a hidden Markov model over a corpus: the proportion of utterances that are copies.
_COPY_RATES = np.array([0, 0.15, 0.45, 0.85])
# The log odds against a change of state, within a transcript and between two transcripts.
_INNER_SWITCH_COST, _BOUNDARY_SWITCH_COST = 12.0, 4.0


class _UtteranceKey(NamedTuple):
    speaker: str
    wording: int
    word_count: int


def flag_overlap(speech: Speech, other: Speech) -> Flags:
    """Flag the utterances of `speech` that are in `other`, or in a transcript that `other` copies.

    If `other` is read from all the files of `speech`, metadata identifies each shared utterance, so
    the rest of its transcript, such as another speaker's utterances, is not flagged.
    """
    wordings, other_wordings = hash_wordings([speech, other])
    files, other_files = _get_file_hashes(speech), _get_file_hashes(other)
    is_identifiable = ~np.isnan(speech.age) & (np.array(speech.children) != "")[speech.child]
    is_shared = _flag_equal_metadata(
        speech, wordings, other, other_wordings, is_identifiable | bool(files & other_files)
    )
    length = min(_PASSAGE_LENGTH, len(speech), len(other))
    is_shared |= _flag_passages(
        np.isin(hash_passages(wordings, length), hash_passages(other_wordings, length)), length
    )
    if files <= other_files and bool(files) == bool(other_files):
        return is_shared
    words, other_words = hash_words([speech, other])
    if _is_rearranged_copy(speech, words, other, other_words):
        return np.ones(len(speech), np.bool_)
    passages, other_passages = (
        hash_passages(row, _PASSAGE_WORD_COUNT) for row in (words, other_words)
    )
    is_shared |= _flag_word_passages(speech, np.isin(passages, other_passages))
    is_shared |= _flag_matching_recordings(speech, wordings, other, other_wordings)
    return _flag_copies(speech, wordings, other, other_wordings, is_shared)


def flag_duplicates(speech: Speech, max_share: float) -> Flags:
    """Flag the utterances of `speech` that have a copy in another of its transcripts.

    The search stops once more than `max_share` of the utterances are flagged.
    """
    transcript_ids = _compute_transcript_ids(speech)
    if not transcript_ids.any() or len(speech) < _PASSAGE_LENGTH:
        return np.zeros(len(speech), np.bool_)
    (wordings,), (words,) = hash_wordings([speech]), hash_words([speech])
    word_counts = np.diff(speech.word_offsets)
    token_transcript_ids = np.repeat(transcript_ids, word_counts)
    is_duplicate = _flag_passages(
        _flag_recurring(hash_passages(wordings, _PASSAGE_LENGTH), transcript_ids), _PASSAGE_LENGTH
    ) | _flag_word_passages(
        speech, _flag_recurring(hash_passages(words, _PASSAGE_WORD_COUNT), token_transcript_ids)
    )

    # Copies in another order. Transcripts are compared with the rest in descending order of their
    # smoothed share of recurring distinctive utterances, until one has no copy.
    is_recurring = _flag_recurring(wordings, transcript_ids)
    is_distinctive = word_counts >= _DISTINCTIVE_WORD_COUNT
    recurring_shares = np.bincount(transcript_ids, is_distinctive & is_recurring) / (
        np.bincount(transcript_ids, is_distinctive) + _PASSAGE_LENGTH
    )
    for transcript_id in np.argsort(-recurring_shares, kind="stable"):
        if is_duplicate.mean() > max_share:
            break
        is_selected = transcript_ids == transcript_id
        if is_duplicate[is_selected].all():
            continue
        selected = speech.select_utterances(np.flatnonzero(is_selected))
        rest = speech.select_utterances(np.flatnonzero(~is_selected))
        is_selected_token = token_transcript_ids == transcript_id
        if _is_rearranged_copy(selected, words[is_selected_token], rest, words[~is_selected_token]):
            return np.ones(len(speech), np.bool_)
        selected_wordings, rest_wordings = wordings[is_selected], wordings[~is_selected]
        states = _infer_copy_states(selected, selected_wordings, rest, rest_wordings)
        if not states.any():
            break
        is_copy = (states > 0) & is_recurring[is_selected]
        is_duplicate[is_selected] |= is_copy
        copied_wordings = selected_wordings[is_copy]
        is_duplicate[~is_selected] = _subtract_wordings(
            rest_wordings,
            copied_wordings,
            np.isin(rest_wordings, copied_wordings),
            is_duplicate[~is_selected],
        )
    return is_duplicate


def _flag_recurring(hashes: Wordings, transcript_ids: NDArray[np.intp]) -> Flags:
    """Flag the `hashes` that occur in several transcripts. Surplus `transcript_ids` are ignored."""
    transcript_ids = transcript_ids[: len(hashes)]
    _, first_indices, hash_ids = np.unique(hashes, return_index=True, return_inverse=True)
    is_repetition = transcript_ids != transcript_ids[first_indices][hash_ids]
    return np.bincount(hash_ids, is_repetition)[hash_ids] > 0


def _get_file_hashes(speech: Speech) -> set[str]:
    return set(speech.diagnostics.get("sources", {}).values())


def _compute_transcript_ids(speech: Speech) -> NDArray[np.intp]:
    """Return a transcript id for each utterance, unique across children and counted from 0."""
    keys = speech.transcript.astype(np.int64) * len(speech.children) + speech.child
    return np.searchsorted(np.unique(keys), keys)


def _flag_passages(is_passage_start: Flags, length: int) -> Flags:
    """Flag each utterance in a passage of `length` utterances whose start is flagged."""
    return np.convolve(is_passage_start, np.ones(length, np.int32)) > 0


def _flag_word_passages(speech: Speech, is_passage_start: Flags) -> Flags:
    """Flag the utterances with over half of their words in passages whose first word is flagged."""
    if not is_passage_start.any():
        return np.zeros(len(speech), np.bool_)
    is_covered = _flag_passages(is_passage_start, _PASSAGE_WORD_COUNT)
    covered_counts = np.add.reduceat(is_covered, speech.word_offsets[:-1], dtype=np.int64)
    return covered_counts > np.diff(speech.word_offsets) / 2


def _is_rearranged_copy(
    speech: Speech, words: Wordings, other: Speech, other_words: Wordings
) -> bool:
    """Return whether `speech` and `other` are one text, apart from line breaks and line order.

    Their word frequencies must be closer than those of independent samples, and one must have
    nearly all the utterance-internal bigrams of the other.
    """
    types = np.union1d(words, other_words)
    counts, other_counts = (_count_occurrences(types, row) for row in (words, other_words))
    dispersion = np.mean((counts - other_counts) ** 2 / (counts + other_counts))
    if len(types) < _MIN_TYPE_COUNT or dispersion > _MAX_COPY_DISPERSION:
        return False
    bigrams, other_bigrams = (
        set(np.delete(hash_passages(row, 2), source.word_offsets[1:-1] - 1).tolist())
        for source, row in ((speech, words), (other, other_words))
    )
    bigram_count = min(len(bigrams), len(other_bigrams))
    return len(bigrams & other_bigrams) > _MIN_COPY_BIGRAM_SHARE * bigram_count


def _flag_equal_metadata(
    speech: Speech, wordings: Wordings, other: Speech, other_wordings: Wordings, is_eligible: Flags
) -> Flags:
    """Flag each eligible utterance whose speaker and wording `other` has in the same recording.

    Two transcripts are the same recording if they have the same child and age, and share over half
    of the distinct utterances of the shorter, counted in words and among their common speakers.
    """
    is_shared = np.zeros(len(speech), np.bool_)
    if not is_eligible.any() or set(speech.children).isdisjoint(other.children):
        return is_shared
    other_groups = _group_utterances(other, other_wordings)
    for child_and_age, transcripts in _group_utterances(speech, wordings).items():
        for transcript, other_transcript in product(
            transcripts, other_groups.get(child_and_age, ())
        ):
            shared_keys = transcript.keys() & other_transcript.keys()
            speakers = {key.speaker for key in transcript} & {
                key.speaker for key in other_transcript
            }
            total_count = min(
                sum(key.word_count for key in keys if key.speaker in speakers)
                for keys in (transcript, other_transcript)
            )
            if sum(key.word_count for key in shared_keys) > total_count / 2:
                is_shared[[index for key in shared_keys for index in transcript[key]]] = True
    return is_shared & is_eligible


def _group_utterances(
    speech: Speech, wordings: Wordings
) -> dict[tuple[str, float], list[dict[_UtteranceKey, list[int]]]]:
    """Return the transcripts of each child and age, as utterance indices by key."""
    ages, word_counts = np.nan_to_num(speech.age, nan=-1), np.diff(speech.word_offsets)
    columns = speech.child, ages, speech.transcript, speech.speaker, wordings, word_counts
    transcripts: dict[tuple[int, float, int], dict[_UtteranceKey, list[int]]] = defaultdict(dict)
    for index, row in enumerate(zip(*(column.tolist() for column in columns), strict=True)):
        child_id, age, transcript_id, speaker_id, wording, word_count = row
        key = _UtteranceKey(speech.speakers[speaker_id], wording, word_count)
        transcripts[child_id, age, transcript_id].setdefault(key, []).append(index)
    groups = defaultdict(list)
    for (child_id, age, _), transcript in transcripts.items():
        groups[speech.children[child_id], age].append(transcript)
    return groups


def _flag_matching_recordings(
    speech: Speech, wordings: Wordings, other: Speech, other_wordings: Wordings
) -> Flags:
    """Flag the recordings of `speech` that `other` has at the same age, with similar content.

    The children's names must be equal or unknown, and over half of the words of the shorter
    recording must be in shared utterances.
    """
    is_shared = np.zeros(len(speech), np.bool_)
    word_counts, other_word_counts = np.diff(speech.word_offsets), np.diff(other.word_offsets)
    other_recordings = _group_recordings(other)
    other_ages = np.array([age for _, age, _ in other_recordings])
    for child, age, indices in _group_recordings(speech):
        for match_index in np.flatnonzero(np.abs(other_ages - age) <= _AGE_TOLERANCE):
            other_child, _, other_indices = other_recordings[match_index]
            if child and other_child and child != other_child:
                continue
            _, shared_indices, _ = np.intersect1d(
                wordings[indices], other_wordings[other_indices], return_indices=True
            )
            shared_count = word_counts[indices][shared_indices].sum()
            total_count = min(word_counts[indices].sum(), other_word_counts[other_indices].sum())
            if shared_count >= _DISTINCTIVE_WORD_COUNT and shared_count > total_count / 2:
                is_shared[indices] = True
    return is_shared


def _group_recordings(speech: Speech) -> list[tuple[str, float, list[int]]]:
    """Return (child, age, utterance indices) for each transcript that has an age."""
    indices = np.flatnonzero(~np.isnan(speech.age))
    columns = (column[indices].tolist() for column in (speech.child, speech.age, speech.transcript))
    groups = defaultdict(list)
    for index, child_id, age, transcript_id in zip(indices.tolist(), *columns, strict=True):
        groups[child_id, age, transcript_id].append(index)
    return [
        (speech.children[child_id].rpartition("/")[2].casefold(), age, group)
        for (child_id, age, _), group in groups.items()
    ]


def _flag_copies(
    speech: Speech, wordings: Wordings, other: Speech, other_wordings: Wordings, is_shared: Flags
) -> Flags:
    """Return `is_shared`, extended by the copies that an excess of equal wordings reveals.

    Each corpus is compared with the other, because either may be a small sample of the other.
    """
    states = _infer_copy_states(speech, wordings, other, other_wordings)
    other_states = _infer_copy_states(other, other_wordings, speech, wordings)
    is_match = np.isin(wordings, other_wordings)
    is_complete_copy = _flag_complete_copies(states)
    is_shared = is_shared | is_complete_copy
    has_source = (states > 0) & is_match
    copied_wordings = other_wordings[other_states > 0]
    has_copy = np.isin(wordings, copied_wordings)

    # Two distinctive copies identify a recording. A transcript with no age may be a whole corpus.
    is_distinctive = np.diff(speech.word_offsets) >= _DISTINCTIVE_WORD_COUNT
    is_distinctive &= _count_occurrences(wordings, wordings) == 1
    transcript_ids = _compute_transcript_ids(speech)
    evidence_counts = np.bincount(transcript_ids, (has_source | has_copy) & is_distinctive)
    is_shared |= (evidence_counts >= 2)[transcript_ids] & ~np.isnan(speech.age)
    is_shared = _subtract_wordings(wordings, other_wordings, has_source, is_shared)

    # If nearly all distinctive copies are already flagged, so are the copies of common wordings.
    is_flagged = is_shared[has_copy & is_distinctive]
    if is_flagged.sum() > _LOCATED_SHARE * len(is_flagged):
        has_copy &= is_distinctive
    is_shared = _subtract_wordings(wordings, copied_wordings, has_copy, is_shared)

    # Short utterances carry no evidence. In a corpus that is mostly a copy, they are copies too if
    # they match at the rate of a complete copy.
    is_rest_copied = is_match[~is_shared].sum() >= _COPY_RATES[-1] * (~is_shared).sum()
    return is_shared | bool(is_rest_copied and is_complete_copy.mean() > 0.5)


def _flag_complete_copies(states: Ids) -> Flags:
    """Flag the ranges that are copied completely, apart from differences of transcription.

    A range of nonzero `states` is included as a whole if over half of it is in the last state.
    """
    is_complete, is_copy = states == len(_COPY_RATES) - 1, states > 0
    range_ids = np.cumsum(np.diff(is_copy, prepend=is_copy[0]))
    is_complete |= (np.bincount(range_ids, is_complete) > np.bincount(range_ids) / 2)[range_ids]
    return np.asarray(is_complete)


def _subtract_wordings(
    wordings: Wordings, sources: Wordings, is_eligible: Flags, is_shared: Flags
) -> Flags:
    """Return `is_shared`, with eligible utterances added until each of `sources` has its copy.

    Further utterances with the same wording are repetitions, so they stay in the corpus.
    """
    is_shared = is_shared.copy()
    remaining_counts = Counter(sources.tolist()) - Counter(wordings[is_shared].tolist())
    indices = np.flatnonzero(is_eligible & ~is_shared)
    for index, wording in zip(indices.tolist(), wordings[indices].tolist(), strict=True):
        is_shared[index] = remaining_counts[wording] > 0
        remaining_counts[wording] -= 1
    return is_shared


def _count_occurrences(wordings: Wordings, population: Wordings) -> Offsets:
    """Return how often each of `wordings` occurs in `population`."""
    distinct, counts = np.unique(population, return_counts=True)
    indices = np.searchsorted(distinct, wordings).clip(max=len(distinct) - 1)
    return np.where(distinct[indices] == wordings, counts[indices], 0)


def _infer_copy_states(
    speech: Speech, wordings: Wordings, source: Speech, source_wordings: Wordings
) -> Ids:
    """Return, for each utterance of `speech`, the index of its likeliest rate in _COPY_RATES."""
    source_counts = _count_occurrences(wordings, source_wordings)
    ratios = _estimate_likelihood_ratios(source, source_wordings)[
        source_counts.clip(max=_COMMON_COUNT), _compute_strata(speech)
    ]
    # Only as many tokens of a wording can be copies as `source` has.
    ratios *= (source_counts / _count_occurrences(wordings, wordings)).clip(max=1)
    ratios = ratios.clip(min=source_counts > 0)
    log_ratios = np.log(1 - _COPY_RATES + np.outer(ratios, _COPY_RATES))
    is_boundary = np.diff(_compute_transcript_ids(speech), prepend=-1, append=-1) != 0
    switch_costs = np.where(is_boundary, _BOUNDARY_SWITCH_COST, _INNER_SWITCH_COST)
    scores = np.zeros((len(speech) + 1, len(_COPY_RATES)))
    scores[0, 1:] = -np.inf
    states = np.zeros(len(speech), np.int32)
    _decode_states(log_ratios, switch_costs, scores, states)
    return states


def _compute_strata(speech: Speech) -> Offsets:
    return np.minimum(np.diff(speech.word_offsets), _MAX_STRATUM)


def _estimate_likelihood_ratios(speech: Speech, wordings: Wordings) -> Floats:
    """Return how much likelier a copy is than a new utterance to occur `k` times in `speech`.

    The result is indexed by `k` and word count. By Good-Turing estimation, a new utterance occurs
    `k` times as often as one of `speech` occurs `k + 1` times. That frequency is raised by two
    standard errors, and smoothed towards a prior that halves with each word.
    """
    counts, strata = _count_occurrences(wordings, wordings), _compute_strata(speech)
    size, prior_weight = _MAX_STRATUM + 1, 4
    prior_counts = prior_weight * 0.5 ** (np.arange(size) - 1.0)
    ratios = np.ones((_COMMON_COUNT + 1, size))
    for count in range(1, _COMMON_COUNT):
        copy_counts = np.bincount(strata[counts == count], minlength=size)
        chance_counts = np.bincount(strata[counts == count + 1], minlength=size)
        upper_counts = chance_counts + 2 * np.sqrt((count + 1) * chance_counts)
        ratios[count] = (copy_counts + prior_weight) / (upper_counts + prior_counts)
    return ratios


@compile_inline
def _decode_states(log_ratios: Floats, switch_costs: Floats, scores: Floats, states: Ids) -> None:
    """Write to `states` the Viterbi path that starts and ends in state 0.

    Args:
        log_ratios: The log likelihood ratio of each utterance in each state, against state 0.
        switch_costs: The cost of a change of state before each utterance, and after the last.
        scores: Working memory with a row per entry of `switch_costs`. Row 0 is the initial scores.
        states: The output, with one entry per utterance.
    """
    utterance_count, state_count = log_ratios.shape
    for index in range(utterance_count):
        best_score = scores[index, 0]
        for state in range(1, state_count):
            best_score = max(best_score, scores[index, state])
        for state in range(state_count):
            entry_score = max(scores[index, state], best_score - switch_costs[index])
            scores[index + 1, state] = entry_score + log_ratios[index, state]
    state = 0
    for index in range(utterance_count, 0, -1):
        best_score = scores[index, state]
        for candidate in range(state_count):
            if scores[index, candidate] - switch_costs[index] > best_score:
                best_score, state = scores[index, candidate] - switch_costs[index], candidate
        states[index - 1] = state
