"""Parsing of children's ages and dates, and of the age unit in a column name or comment key."""

import re
import unicodedata
from calendar import monthrange
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from functools import lru_cache
from itertools import pairwise
from math import isnan, nan
from typing import NamedTuple

from firstwords.agents.speech.readers.files import Document
from firstwords.agents.speech.settings import AgeUnit

DAYS_PER_MONTH = 365.25 / 12  # as in childes-db
MONTHS_PER_UNIT: dict[AgeUnit, float] = {
    "months": 1,
    "days": 1 / DAYS_PER_MONTH,
    "weeks": 7 / DAYS_PER_MONTH,
    "years": 12,
}

_MAX_CHILD_AGE_MONTHS = 16 * 12  # higher ages are the speakers'
_UNIT_ALIASES: dict[AgeUnit, str] = {
    "months": "m mo mos mon mth mths month months",
    "days": "d day days",
    "weeks": "w wk wks week weeks",
    "years": "y yr yrs year years",
}
_UNITS_BY_ALIAS = {
    alias: unit for unit, aliases in _UNIT_ALIASES.items() for alias in aliases.split()
}
_MISSING_AGE_VALUES = frozenset(("", "na", "n/a", "#n/a", "nan", "null", "none", "_", "-"))
_NUMERIC_AGE = re.compile(r"p?(\d{1,5}(?:[.,]\d*)?(?:e[+-]?\d\d?)?) ?([a-z]*)")
_CHAT_AGE = re.compile(r"(\d{1,3}); ?(\d{0,2})(?:[.;](\d{0,2}))?")
_COMPOUND_AGE = re.compile(
    r"p?(?=\d)(?:(\d\d?) ?y[a-z]*,? ?)?(?:(\d\d?) ?m[a-z]*,? ?)?(?:(\d\d?) ?d[a-z]*)?"
)
_AGE_NAME = re.compile(r"(?P<owner>.*?)age(?:in)?(?P<unit>[a-z]*)")
_CHILD_PREFIXES = ("", "child", "childs", "chi", "targetchild", "infant", "baby")
_MONTH_NAMES = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_CHAT_DATE = re.compile(rf"(\d\d?)[- ]({'|'.join(_MONTH_NAMES)})[a-z]*[- ](\d{{4}})")


class Age(NamedTuple):
    """An age as a file states it. `unit` is None for a bare number, and `value` NaN if missing."""

    value: float = nan
    unit: AgeUnit | None = None


UNKNOWN_AGE = Age()


def parse_age(
    text: str, document: Document, line_number: int, default_unit: AgeUnit | None = None
) -> Age:
    """Parse `text` such as 28.2, 28,2, 39 weeks, 2y4m or 2;04.06. A number has `default_unit`.

    Raise InputError, citing `document` and `line_number`, for any other value that is not missing.
    """
    age = unicodedata.normalize("NFKC", text).strip().lower()
    if age in _MISSING_AGE_VALUES:
        return UNKNOWN_AGE
    if (match := _NUMERIC_AGE.fullmatch(age)) and (not match[2] or match[2] in _UNITS_BY_ALIAS):
        return Age(float(match[1].replace(",", ".")), _UNITS_BY_ALIAS.get(match[2], default_unit))
    if match := _CHAT_AGE.fullmatch(age) or _COMPOUND_AGE.fullmatch(age):
        years, months, days = (int(group or 0) for group in match.groups())
        return Age(12 * years + months + days / 30, "months")
    raise document.create_error(
        line_number,
        f"a child's age must be a number or in years;months.days; got '{text[:30]}'. "
        "Write it as 28.2, as 39 weeks or as 2;04.06.",
    )


def select_age_units(records: Iterable[Mapping[AgeUnit, str]]) -> list[AgeUnit]:
    """Return the units, largest first, whose values in each of `records` sum to the age.

    A unit continues the next larger one if it is always a remainder of it. Otherwise the two are
    redundant, and months are preferred, or else the smaller unit.

    >>> select_age_units([{"years": "1", "months": "10"}])
    ['years', 'months']
    >>> select_age_units([{"years": "1", "months": "22"}])
    ['months']
    """
    records = list(records)
    units = sorted(
        {unit for record in records for unit in record}, key=lambda unit: -MONTHS_PER_UNIT[unit]
    )
    selected_units = units[:1]
    for major, minor in pairwise(units):
        limit = round(MONTHS_PER_UNIT[major] / MONTHS_PER_UNIT[minor], 2)
        if all(
            _is_remainder(record.get(major, ""), record.get(minor, ""), limit) for record in records
        ):
            selected_units.append(minor)
        elif "months" in selected_units:
            break
        else:
            selected_units = [minor]
    return selected_units


def _is_remainder(major_text: str, minor_text: str, limit: float) -> bool:
    """Return whether `major_text` is an integer and `minor_text` < `limit`, or one is missing."""
    if not _MISSING_AGE_VALUES.isdisjoint([major_text.lower(), minor_text.lower()]):
        return True
    major, minor = (_NUMERIC_AGE.fullmatch(text.lower()) for text in (major_text, minor_text))
    return bool(
        major
        and minor
        and float(major[1].replace(",", ".")).is_integer()
        and float(minor[1].replace(",", ".")) < limit
    )


def has_child_ages(texts: Iterable[str], unit: AgeUnit) -> bool:
    """Return whether the numbers that start `texts`, in `unit`, are low enough for a child."""
    matches = (re.match(r"\d{1,9}", text) for text in texts)
    max_age = max((int(match[0]) for match in matches if match), default=0)
    return max_age * MONTHS_PER_UNIT[unit] <= _MAX_CHILD_AGE_MONTHS


def sum_ages(parts: Sequence[Age]) -> Age:
    """Return the sum of `parts`, largest unit first. It is unknown if the first part is missing.

    As in CHAT, a day that follows months is a thirtieth of a month.
    """
    if len(parts) < 2 or isnan(parts[0].value):
        return parts[0] if parts else UNKNOWN_AGE
    factors = MONTHS_PER_UNIT.copy()
    if any(unit == "months" for _, unit in parts):
        factors["days"] = 1 / 30
    return Age(sum(value * factors[unit] for value, unit in parts if unit), "months")


@lru_cache(maxsize=1 << 10)
def find_age_unit(name: str) -> AgeUnit | None:
    """Return the unit in the column name or comment key `name`, or None if it has none.

    >>> find_age_unit("Age (weeks)"), find_age_unit("agedays"), find_age_unit("age")
    ('weeks', 'days', None)
    """
    words = re.findall(r"[a-z]+", name.lower())
    if match := _AGE_NAME.fullmatch("".join(words)):
        words.append(match["unit"])
    units = {_UNITS_BY_ALIAS[word] for word in words if word in _UNITS_BY_ALIAS}
    return units.pop() if len(units) == 1 else None


def is_child_age_name(name: str) -> bool:
    """Return whether `name` denotes the child's age, as "age_days" and "Child age" do."""
    match = _AGE_NAME.fullmatch(re.sub(r"[^a-z]", "", name.lower()))
    return bool(
        match and match["owner"] in _CHILD_PREFIXES and match["unit"] in ("", *_UNITS_BY_ALIAS)
    )


def parse_date(text: str) -> date | None:
    """Return the date in `text`, written as 28-JUN-2001 or 2001-06-28; None if it is invalid."""
    try:
        if match := _CHAT_DATE.match(text.strip().lower()):
            return date(int(match[3]), _MONTH_NAMES.index(match[2]) + 1, int(match[1]))
        return date.fromisoformat(text.strip())
    except ValueError:
        return None


def compute_age(birth_date: date, recording_date: date) -> Age:
    """Return the age on `recording_date` in calendar months and days, as CHAT would state it.

    >>> compute_age(date(2001, 6, 28), date(2003, 1, 12))
    Age(value=18.5, unit='months')
    """

    def add_months(month_count: int) -> date:
        year, month_index = divmod(12 * birth_date.year + birth_date.month - 1 + month_count, 12)
        day = min(birth_date.day, monthrange(year, month_index + 1)[1])
        return date(year, month_index + 1, day)

    months = 12 * (recording_date.year - birth_date.year) + recording_date.month - birth_date.month
    months -= add_months(months) > recording_date
    return Age(months + (recording_date - add_months(months)).days / 30, "months")
