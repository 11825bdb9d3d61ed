"""The prospective test in plain Python, written from its definition and not from the product."""

import re
from collections import Counter, defaultdict
from fractions import Fraction
from itertools import pairwise
from statistics import mean
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata


class Token(NamedTuple):
    """One word of the learner's input, with the learner's cuts."""

    spelling: str
    unit_count: int
    is_cut_after: bool
    is_split: bool


class Transcript(NamedTuple):
    """The utterances of one recording: `heard` as lists of Token, the others as lists of str."""

    heard: list
    caregiver: list
    child: list


class Hearing(NamedTuple):
    transcript_index: int
    unit_count: int
    is_initial: bool
    is_final: bool
    utterance_length: int
    is_success: bool


def parse_tokens(line, count_units):
    """Parse a spelled segmentation, in which "-" is a missed boundary and "|" a false one."""
    return [
        Token(word, count_units(word), separator != "-", "|" in text)
        for text, separator in re.findall(r"([^ -]+)([ -]?)", line)
        for word in [text.replace("|", "")]
    ]


def split_periods(transcripts):
    """Return 6 consecutive lists of transcripts. Earlier lists take the remainder."""
    size, remainder = divmod(len(transcripts), 6)
    starts = [index * size + min(index, remainder) for index in range(7)]
    return [transcripts[start:end] for start, end in pairwise(starts)]


def count_ngrams(utterances, order):
    return Counter(
        tuple(words[start : start + order])
        for words in utterances
        for start in range(len(words) - order + 1)
    )


def collect_hearings(transcripts, order):
    """Return the hearings of each word (`order` 1) or pair (`order` 2) in `transcripts`."""
    hearings = defaultdict(list)
    for transcript_index, transcript in enumerate(transcripts):
        for tokens in transcript.heard:
            for start in range(len(tokens) - order + 1):
                item, first = tokens[start : start + order], tokens[start]
                is_cut_before = start == 0 or tokens[start - 1].is_cut_after
                is_exact = is_cut_before and first.is_cut_after and not first.is_split
                hearings[tuple(token.spelling for token in item)].append(
                    Hearing(
                        transcript_index,
                        sum(token.unit_count for token in item),
                        start == 0,
                        start + order == len(tokens),
                        len(tokens),
                        is_exact if order == 1 else not first.is_cut_after,
                    )
                )
    return hearings


def build_item_rows(past, next_period, order):
    """Return {item: [score, outcome, *covariates]} at the checkpoint that ends `past`."""
    child_past = [words for transcript in past for words in transcript.child]
    said_before = count_ngrams(child_past, order)
    said_next = count_ngrams([words for each in next_period for words in each.child], order)
    input_next = count_ngrams([words for each in next_period for words in each.caregiver], order)
    child_word_counts = Counter(word for words in child_past for word in words)
    input_word_counts = Counter(
        token.spelling for transcript in past for tokens in transcript.heard for token in tokens
    )
    rows = {}
    for item, hearings in collect_hearings(past, order).items():
        count = len(hearings)
        if count < 3 or item in said_before:
            continue
        # Fractions keep ties exact, which ranks depend on.
        rows[item] = [
            Fraction(sum(each.is_success for each in hearings), count),
            item in said_next,
            count,
            len({each.transcript_index for each in hearings}),
            max(each.transcript_index for each in hearings),
            Fraction(sum(each.unit_count for each in hearings), count),
            Fraction(sum(each.is_initial and each.is_final for each in hearings), count),
            Fraction(sum(each.is_final for each in hearings), count),
            Fraction(sum(each.is_initial for each in hearings), count),
            mean(Fraction(1, each.utterance_length) for each in hearings),
            input_next[item],
        ]
        if order == 2:
            left_count, right_count = (input_word_counts[word] for word in item)
            rows[item] += [left_count, right_count, *(child_word_counts[word] for word in item)]
            rows[item] += [
                count / total for total in (left_count, right_count, left_count * right_count)
            ]
    return rows


def compute_partial_spearman(rows):
    """Return the rank correlation of columns 0 and 1, given the other columns."""
    ranks = rankdata(np.array(rows, float), axis=0)
    ranks -= ranks.mean(axis=0)
    covariates = ranks[:, 2:]
    residuals = ranks[:, :2] - covariates @ np.linalg.lstsq(covariates, ranks[:, :2])[0]
    if np.linalg.norm(residuals, axis=0).min() < 1e-6:
        return 0.0
    return np.corrcoef(residuals.T)[0, 1]


def score_child(transcripts, order):
    """Return (item count, correlation) for `transcripts` in order of age; NaN if untestable."""
    periods = split_periods(transcripts) if len(transcripts) >= 6 else []
    past, item_count, weighted_sum = [], 0, 0.0
    for period, next_period in pairwise(periods):
        past = past + period
        rows = list(build_item_rows(past, next_period, order).values())
        if len(rows) >= 30 and len({row[1] for row in rows}) > 1:
            item_count += len(rows)
            weighted_sum += len(rows) * compute_partial_spearman(rows)
    return item_count, weighted_sum / item_count if item_count else float("nan")
