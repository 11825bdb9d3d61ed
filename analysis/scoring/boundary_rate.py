"""Detection of cut rates so close to 0 or 1 that the scores say little about the strategy."""

BASELINE_STRATEGIES = ("syllable", "utterance")  # by design, these cut every gap and no gap
_EXTREME_RATE_MARGIN = 0.05  # as a proportion of the gaps
_MIN_GAP_COUNT = 10


def describe_extreme_cut_rate(min_rate: float, max_rate: float) -> str | None:
    """Return a phrase such as "cuts at every gap" if all cut rates are extreme, otherwise None.

    `min_rate` and `max_rate` bound the proportion of utterance-internal gaps that are cut.
    """
    if max_rate <= _EXTREME_RATE_MARGIN:
        return f"{'almost ' * (max_rate > 0)}never cuts inside an utterance"
    if min_rate >= 1 - _EXTREME_RATE_MARGIN:
        return f"cuts at {'almost ' * (min_rate < 1)}every gap"
    return None


def format_cut_rate_warning(
    strategy_name: str, utterance_count: int, unit_count: int, output_word_count: int
) -> str | None:
    """Return a warning if `strategy_name` cut almost no gap or almost every gap, otherwise None.

    >>> format_cut_rate_warning("mine", utterance_count=10, unit_count=40, output_word_count=10)
    'mine never cuts inside an utterance: it cut 0 of 30 gaps.'
    """
    gap_count, cut_count = unit_count - utterance_count, output_word_count - utterance_count
    if strategy_name.lower() in BASELINE_STRATEGIES or gap_count < _MIN_GAP_COUNT:
        return None
    phrase = describe_extreme_cut_rate(cut_count / gap_count, cut_count / gap_count)
    return phrase and f"{strategy_name} {phrase}: it cut {cut_count:,} of {gap_count:,} gaps."
