"""Conversion of a corpus's ages to months, with inference of the unit of bare numbers."""

import re
from collections import defaultdict
from math import isnan
from statistics import median

import numpy as np

from firstwords.agents.core.arrays import Floats
from firstwords.agents.core.errors import InputError
from firstwords.agents.speech.corpora.raw_corpus import RawCorpus
from firstwords.agents.speech.readers.ages import DAYS_PER_MONTH, MONTHS_PER_UNIT
from firstwords.agents.speech.readers.participants import TARGET_CHILD
from firstwords.agents.speech.settings import AgeUnit
from firstwords.agents.speech.spelling.orthography import UNINTELLIGIBLE_CODES

# About a quarter of a day: above the differences between tools' month lengths, and below the 0.014
# months between childesr's 1;06.30 and 1;07.00.
AGE_TOLERANCE_MONTHS = 0.009

_MAX_AGE_MONTHS = 300
_CHILDESR_DAYS_PER_MONTH = 365.2425 / 12
_MAX_MEDIAN_AGE_MONTHS = 72  # bare numbers with a higher median may be days or weeks
_MIN_SPEAKING_AGE_MONTHS = 6  # bare numbers with a lower median may be years
_MIN_SPEAKING_AGE_YEARS = 2  # from this age, a child's tokens are mostly words
_MIN_BABBLE_SHARE = 0.75  # of the tokens of a child who does not speak yet
# A hum, or open syllables with at most one consonant: mm, ah, agoo, baba. "no" is a word.
_BABBLE = re.compile(r"[hm]+|[aeiouh]+|[aeiou]*+([bcdgkmpw])\1*+[aeiouh]++(?:\1++[aeiouh]++)*+")


def resolve_ages(corpus: RawCorpus, age_unit: AgeUnit | None, warnings: list[str]) -> Floats:
    """Return each group's age in months, or NaN. `age_unit` is the unit of bare numbers.

    Raise InputError if `age_unit` applies to no age, if it is None and a file's unit is ambiguous,
    or if an age is out of range. Append to `warnings` if a unit is doubtful.
    """
    ages = [group.metadata.age for group in corpus.groups]
    known_ids = [group_id for group_id, age in enumerate(ages) if not isnan(age.value)]
    if age_unit and not any(ages[group_id].unit in (None, age_unit) for group_id in known_ids):
        raise InputError(
            f"age_unit = '{age_unit}' cannot apply: {corpus.files[0].name} contains no age "
            "without a unit. Remove the setting; or, if a table has the ages under another "
            "header, set age_column."
        )
    unitless_ids_by_file: dict[int, list[int]] = defaultdict(list)
    for group_id in known_ids:
        if not ages[group_id].unit:
            unitless_ids_by_file[corpus.groups[group_id].file_index].append(group_id)
    units_by_file = {
        file_index: age_unit or _infer_unit(corpus, group_ids, warnings)
        for file_index, group_ids in unitless_ids_by_file.items()
    }
    months = np.full(len(ages), np.nan)
    for group_id in known_ids:
        value = ages[group_id].value
        unit = ages[group_id].unit or units_by_file[corpus.groups[group_id].file_index]
        if value * MONTHS_PER_UNIT[unit] > _MAX_AGE_MONTHS:
            raise _create_error(
                corpus,
                group_id,
                f"a child's age must be 0 to {_MAX_AGE_MONTHS} months; got {value:g} {unit}. "
                "Correct it; or set age_unit, if it is a number of days or weeks.",
            )
        months[group_id] = _convert_to_months(value, unit)
    return months


def _convert_to_months(value: float, unit: AgeUnit) -> float:
    """Convert `value` from `unit`, rounding to a whole month if the difference is an artefact.

    childesr writes 1;06.00 as 18.00037, and the second birthday is day 730 or 731.
    """
    months = value * MONTHS_PER_UNIT[unit]
    is_whole_days = unit == "days" and value.is_integer()
    tolerance = 0.51 / DAYS_PER_MONTH if is_whole_days else AGE_TOLERANCE_MONTHS
    return round(months) if abs(months - round(months)) <= tolerance else months


def _infer_unit(corpus: RawCorpus, group_ids: list[int], warnings: list[str]) -> AgeUnit:
    """Return the unit of the bare numbers in `group_ids`, which belong to one file."""
    values = {corpus.groups[group_id].metadata.age.value for group_id in group_ids}
    if _has_childes_db_days(values):
        return "days"
    if _has_childes_db_days({value * _CHILDESR_DAYS_PER_MONTH for value in values}):
        return "months"
    problem = f"the ages, from {min(values):g} to {max(values):g}, have no unit"
    if median(values) > _MAX_MEDIAN_AGE_MONTHS:
        raise _create_error(
            corpus,
            group_ids[0],
            f"{problem} and may be in days or weeks. Set age_unit to 'days', 'weeks' or 'months'.",
        )
    if median(values) < _MIN_SPEAKING_AGE_MONTHS:
        if _has_speaking_child(corpus, group_ids):
            raise _create_error(
                corpus,
                group_ids[0],
                f"{problem} and may be in years, since the child speaks. "
                "Set age_unit to 'years' or 'months'.",
            )
        warnings.append(
            f"Ages under {_MIN_SPEAKING_AGE_MONTHS} with no unit were read as months. If they are "
            "in years, set age_unit = 'years'."
        )
    return "months"


def _has_childes_db_days(values: set[float]) -> bool:
    """Return whether `values` are whole months of 30.4375 days plus whole days, not all integers.

    childes-db computes its ages in this way, and childesr divides them by its own month length.
    """

    def is_integer(value: float) -> bool:
        return abs(value - round(value)) < 1e-4

    return not all(map(is_integer, values)) and all(
        is_integer((value + 1e-5) % DAYS_PER_MONTH) for value in values
    )


def _has_speaking_child(corpus: RawCorpus, group_ids: list[int]) -> bool:
    """Return whether the child has tokens in `group_ids` that fit ages in years.

    They do not if they are babble at `_MIN_SPEAKING_AGE_YEARS` or more.
    """
    older_group_ids = [
        group_id
        for group_id in group_ids
        if corpus.groups[group_id].metadata.age.value >= _MIN_SPEAKING_AGE_YEARS
    ]
    if tokens := _list_child_tokens(corpus, older_group_ids):
        babble_count = sum(_BABBLE.fullmatch(token) is not None for token in tokens)
        return babble_count < _MIN_BABBLE_SHARE * len(tokens)
    return bool(_list_child_tokens(corpus, group_ids))


def _list_child_tokens(corpus: RawCorpus, group_ids: list[int]) -> list[str]:
    """Return the target child's intelligible word tokens in `group_ids`."""
    child_group_ids = [
        group_id for group_id in group_ids if corpus.groups[group_id].metadata.role == TARGET_CHILD
    ]
    indices = np.flatnonzero(np.isin(corpus.group_ids, child_group_ids))
    tokens = map(corpus.word_types.__getitem__, corpus.tokens.select_utterances(indices).ids)
    return [token for token in tokens if token not in UNINTELLIGIBLE_CODES]


def _create_error(corpus: RawCorpus, group_id: int, message: str) -> InputError:
    """Return an InputError that cites the first line of the group `group_id`."""
    file_name = corpus.files[corpus.groups[group_id].file_index].name
    line_number = corpus.line_numbers[np.argmax(corpus.group_ids == group_id)]
    return InputError(f"{file_name}, line {line_number}: {message}")
