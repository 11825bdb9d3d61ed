"""The sentences and table cells that compare conditions with the null learners."""

import pandas as pd

from firstwords.analysis.report.elements import format_estimate
from firstwords.analysis.statistics.formatting import MISSING_VALUE_TEXT, format_list

NULL_LEARNERS_TEXT = (
    "Four null learners, which learn no words, hear the same speech: random cuts each gap with "
    "probability 0.5; short_utterance leaves an utterance of up to 3 units whole and cuts the rest "
    "everywhere; final_syllable cuts everywhere but before the last unit; and frequent_unit cuts "
    "after any unit that it has heard 50 times. A condition is called child-like on a measure only "
    "if its lead over each of them, and over chance, has a 95% interval above 0. The intervals are "
    "not corrected for the number of conditions or measures."
)
MARGIN_HEADER = ["lead over the closest null learner or chance", "beats all"]
_MAX_LISTED_CONDITIONS = 6
_MAX_LISTED_CHARACTERS = 160  # of the names in one list; a cell of a sweep has a long name


def format_margin_cells(row: pd.Series) -> list[str]:
    """Format the cells under MARGIN_HEADER, for a `row` with the columns of a null margin."""
    if row.reference:
        return ["null learner", ""]
    if pd.isna(row.margin):
        return [MISSING_VALUE_TEXT, MISSING_VALUE_TEXT]
    return [f"{_format_margin(row)} over {row.closest_null}", "yes" if row.beats_null else "no"]


def describe_null_comparison(table: pd.DataFrame, measure: str, sample: str) -> str:
    """Return the finding on which conditions in `table` beat all of their null learners.

    Args:
        table: Rows with `condition`, `reference` and the columns of a null margin.
        measure: What was measured, to follow "On", such as "binding".
        sample: What the intervals are over, such as "15 children".
    """
    rows = table[~table["reference"]]
    if rows["closest_null"].isna().all():
        return (
            f"On {measure}, this run has no null learners to compare with, so it does not show "
            "that any condition is child-like."
        )
    if rows["margin_low"].isna().all():
        return (
            f"On {measure}, no interval can be computed over {sample}, so no condition is shown to "
            "beat the null learners."
        )
    rows = rows.sort_values("margin", ascending=False, kind="stable")
    winners, others = rows[rows["beats_null"]], rows[~rows["beats_null"]]
    if winners.empty:
        best = next(others.itertuples())
        subject = f"{best.condition} does not beat" if len(rows) == 1 else "no condition beats"
        nearest = "it" if len(rows) == 1 else f"{best.condition} comes nearest, and"
        return (
            f"On {measure}, {subject} chance and every null learner: {nearest} differs from "
            f"{best.closest_null} by {_format_margin(best)} (interval over {sample})."
        )
    leads = (
        f"{row.condition} ({_format_margin(row)} over {row.closest_null})"
        for row in winners.itertuples()
    )
    verbs = (
        "beats chance and every null learner, and so is"
        if len(winners) == 1
        else "beat chance and every null learner, and so are"
    )
    text = (
        f"On {measure}, {format_list(leads, _choose_list_length(winners))} {verbs} child-like on "
        f"this measure (intervals over {sample})"
    )
    if others.empty:
        return f"{text}."
    names = format_list(others["condition"], _choose_list_length(others))
    return f"{text}; {names} {'does' if len(others) == 1 else 'do'} not."


def _choose_list_length(rows: pd.DataFrame) -> int:
    """Return the number of entries in a list of the conditions of `rows`, which is at least 2."""
    fitting_count = (rows["condition"].str.len().cumsum() <= _MAX_LISTED_CHARACTERS).sum()
    return min(max(int(fitting_count) + 1, 2), _MAX_LISTED_CONDITIONS)


def _format_margin(row: pd.Series) -> str:
    return format_estimate(row.margin, row.margin_low, row.margin_high, sign="+")
