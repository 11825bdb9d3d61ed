"""The division of a learner's input into windows and stages."""

import re
from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from numbers import Integral
from typing import Literal

import numpy as np

from firstwords.agents.core.arrays import Floats
from firstwords.agents.core.errors import InputError

type Duration = int | str  # an utterance count, or months, as in "3 months"

MAX_WINDOWS = 10_000
_AGE_REQUIREMENT = (
    "speech that is heard once, in order of age: one caregiver who adds nothing to a corpus with "
    'ages, and order = "transcript".'
)
_SUFFICIENT_UTTERANCE_COUNT = 100  # a window or stage in months of this size is never extended
_DEFAULT_WINDOW_SIZES = [digit * 10**power for power in range(8) for digit in (1, 2, 5)]


@dataclass(frozen=True)
class Timeline:
    """Window and stage ends, as utterance counts. A stage may be empty; a window may not."""

    window_ends: list[int]
    stage_ends: list[int]  # early, middle, late
    ages: Floats | None = None  # months per utterance, if the input is in order of age
    uses_months: bool = False

    @property
    def utterance_count(self) -> int:
        return self.stage_ends[-1]

    def get_window_index(self, heard_count: int) -> int:
        """Return the window of the utterance that follows the first `heard_count`."""
        return bisect_right(self.window_ends, heard_count)

    def get_stage_index(self, heard_count: int) -> int:
        """Return the stage of the utterance that follows the first `heard_count`."""
        return bisect_right(self.stage_ends, heard_count)

    def get_next_checkpoint(self, heard_count: int) -> int:
        """Return the first window end or stage end after `heard_count` utterances."""
        return min(
            self.window_ends[self.get_window_index(heard_count)],
            self.stage_ends[self.get_stage_index(heard_count)],
        )

    def is_window_end(self, heard_count: int) -> bool:
        """Return whether a window ends after exactly `heard_count` utterances."""
        return self.window_ends[self.get_window_index(heard_count) - 1] == heard_count

    def split_span(self, heard_count: int, utterance_count: int) -> list[int]:
        """Return where the `utterance_count` utterances after `heard_count` change window.

        The offsets are relative to `heard_count`, and include 0 and `utterance_count`.
        """
        ends = self.window_ends
        first, last = (
            bisect_right(ends, heard_count),
            bisect_left(ends, heard_count + utterance_count),
        )
        return [0, *(end - heard_count for end in ends[first:last]), utterance_count]

    def resolve_utterance_count(self, count_or_age: Duration) -> int:
        """Convert an utterance count, or an age such as "31 months", to an utterance count.

        Raise InputError if `count_or_age` is neither, or is an age and the timeline has no ages.
        """
        if isinstance(count_or_age, Integral):
            return int(count_or_age)
        text = str(count_or_age).strip().lower()
        if not (match := re.fullmatch(r"(\d+)|(\d+\.?\d*) *months?", text)):
            raise InputError(
                'expected a number of utterances or an age such as "31 months"; '
                f"got {count_or_age!r}."
            )
        if match[1]:
            return int(match[1])
        if self.ages is None:
            raise InputError(f"an age in months ({count_or_age!r}) requires {_AGE_REQUIREMENT}")
        return int(np.searchsorted(self.ages, float(match[2]), "right"))

    def compute_mean_age(self, start: int, end: int) -> float:
        """Return the mean age in months over utterances `[start:end]`, or NaN if there is none."""
        return (
            float("nan")
            if self.ages is None or start == end
            else float(self.ages[start:end].mean())
        )


def build_timeline(
    utterance_count: int,
    window: Duration | None = None,
    early: Duration | None = None,
    late: Duration | None = None,
    ages: Floats | None = None,
    default_to_months: bool = False,
) -> Timeline:
    """Divide `utterance_count` utterances into windows and stages.

    A remainder of less than half a window joins the window before it. A window or a stage in months
    is extended if it has under half of its expected utterances, and under 100.

    Args:
        utterance_count: The length of the learner's input.
        window: The length of each window (default: a round number that gives at most 50).
        early: The length of the early stage (default: a fifth, at most 10,000 utterances).
        late: The length of the late stage, with the same default.
        ages: The age in months at each utterance, in non-decreasing order.
        default_to_months: Whether the default lengths are in months, if `ages` spans 3 or more.
    """
    if ages is None:
        for key, duration in ("window", window), ("early", early), ("late", late):
            if isinstance(duration, str):
                raise InputError(
                    f'{key} = "{duration}" is in months, which requires {_AGE_REQUIREMENT}'
                )
    default_window: Duration = next(
        size for size in _DEFAULT_WINDOW_SIZES if utterance_count <= 50 * size
    )
    default_stage: Duration = min(10_000, utterance_count // 5)
    if default_to_months and ages is not None and ages[-1] - ages[0] >= 3:
        default_window, default_stage = "1 months", f"{(ages[-1] - ages[0]) / 5:g} months"
    window, early, late = window or default_window, early or default_stage, late or default_stage

    early_end = (
        early if isinstance(early, int) else _find_age_index(ages, 0, _parse_months(early), "left")
    )
    late_start = (
        utterance_count - late
        if isinstance(late, int)
        else _find_age_index(ages, -1, -_parse_months(late), "right")
    )
    if early_end > late_start:
        raise InputError(
            f"the early stage ({early}) and the late stage ({late}) overlap, because a learner "
            f"hears only {utterance_count:,} utterances. Reduce early or late."
        )
    min_early_size, min_late_size = (_compute_min_stage_size(ages, span) for span in (early, late))
    late_start = min(max(late_start, min_early_size), utterance_count - min_late_size)
    early_end = min(max(early_end, min_early_size), late_start)
    if isinstance(window, int):
        if utterance_count > window * MAX_WINDOWS:
            raise InputError(
                f"window must give at most {MAX_WINDOWS:,} windows over {utterance_count:,} "
                f"utterances; got {window}. Increase window."
            )
        boundaries, min_window_size = list(range(window, utterance_count, window)), window / 2
    else:
        assert ages is not None
        boundaries = (np.flatnonzero(np.diff(ages // _parse_months(window))) + 1).tolist()
        mean_window_size = utterance_count / (len(boundaries) + 1)
        min_window_size = min(_SUFFICIENT_UTTERANCE_COUNT, mean_window_size / 2)
    return Timeline(
        _merge_short_windows(boundaries, utterance_count, min_window_size),
        [early_end, late_start, utterance_count],
        ages,
        isinstance(window, str),
    )


def _merge_short_windows(boundaries: list[int], utterance_count: int, min_size: float) -> list[int]:
    """Return window ends, omitting the `boundaries` that leave a window below `min_size`."""
    ends = [0]
    for boundary in boundaries:
        if min(boundary - ends[-1], utterance_count - boundary) >= min_size:
            ends.append(boundary)
    return [*ends[1:], utterance_count]


def _compute_min_stage_size(ages: Floats | None, duration: Duration) -> int:
    """Return the minimum utterance count of a stage, which is 0 unless `duration` is in months."""
    if isinstance(duration, int) or ages is None:
        return 0
    months = _parse_months(duration)
    expected_size = len(ages) * months / max(ages[-1] - ages[0], months)
    return int(min(_SUFFICIENT_UTTERANCE_COUNT, expected_size / 2))


def _parse_months(duration: str) -> float:
    return float(duration.split()[0])


def _find_age_index(
    ages: Floats | None, origin_index: int, offset_months: float, side: Literal["left", "right"]
) -> int:
    """Return the insertion index in `ages` of the age `ages[origin_index] + offset_months`."""
    assert ages is not None
    return int(np.searchsorted(ages, ages[origin_index] + offset_months, side))
