"""The report section that compares learners with French children's liaison errors."""

from collections.abc import Iterator

import pandas as pd

from firstwords.analysis.children.liaison_agreement import (
    compare_liaison_consonants,
    compute_chance_agreement,
    compute_liaison_agreement,
)
from firstwords.analysis.children.liaison_catalogue import load_liaison_errors
from firstwords.analysis.children.thresholds import MIN_OPPORTUNITIES
from firstwords.analysis.report.elements import (
    DataFile,
    Element,
    Section,
    Table,
    format_estimate,
    format_number,
    format_range,
)
from firstwords.analysis.report.excerpts import MAX_EXCERPT_ROW_COUNT
from firstwords.analysis.report.null_comparison import (
    MARGIN_HEADER,
    NULL_LEARNERS_TEXT,
    describe_null_comparison,
    format_margin_cells,
)
from firstwords.analysis.report.table_data import build_learner_data
from firstwords.analysis.results.tables import RunTables
from firstwords.analysis.statistics.formatting import MISSING_VALUE_TEXT, format_percent
from firstwords.analysis.statistics.labels import (
    build_condition_labels,
    format_mean_count,
    mark_null_label,
)

_TITLE = "Children's liaison errors"
_MAX_EXPANDED_ROWS = 24
_LIMITS_TEXT = (
    "The sample is small, and its children are not those who heard this input. It can show that a "
    "learner makes such errors, and a large difference in which consonant it chooses. It cannot "
    "show a small difference or that two learners are equivalent, nor how often or when children "
    "err. One child may contribute to several words, so the intervals are somewhat too narrow."
)


def build_liaison_section(results: RunTables) -> Section | None:
    """Build the section on liaison errors, or return None if no caregiver has liaison."""
    if "liaison" not in results.tables:
        return None
    scores = compute_liaison_agreement(results, allow_empty=True)
    if scores["reference"].all():
        text = (
            "No word of the children's liaison errors was heard after a consonant "
            f"{MIN_OPPORTUNITIES} times, so no comparison was made."
        )
        return Section(_TITLE, [text])
    labels, words = build_condition_labels(results), compare_liaison_consonants(results)
    scores["condition"] = [labels.get(name, name) for name in scores["condition"]]
    errors = load_liaison_errors()
    data = build_learner_data(
        results,
        "liaison",
        "liaison",
        ["rate", "stored"],
        ["word", "consonant", "children"],
        transform=lambda rows: rows.assign(rate=rows["made"] / rows["opportunities"]),
    )
    elements: list[Element] = [
        "French children say “le nours” for “l'ours”: they begin a word with a consonant that "
        "liaison or elision put before it. Transcribers of the Palasis corpus (CHILDES) marked "
        f"{sum(error.token_count for error in errors)} such errors, on "
        f"{len({error.word for error in errors})} words. For each word, a learner's choice is the "
        "consonant that it most often segments together with the word. Agreement is the share of "
        "the children's errors that have that consonant, and is 0 if the learner attaches none. "
        f"Chance is {format_number(compute_chance_agreement(), 2)}. A condition must also beat "
        "the rule that chooses the consonant most often heard before the word.",
        _LIMITS_TEXT,
        NULL_LEARNERS_TEXT,
        _build_agreement_table(scores, data),
        _build_conditional_table(scores, data),
        _build_word_table(words[words["condition"].isin(labels)], labels, data),
        Table(
            "The errors marked by the transcribers of the Palasis corpus, at ages 2;7 to 4;5.",
            ["word", "consonant", "tokens", "children"],
            errors,
            is_collapsed=True,
            name="liaison-errors",
            max_row_count=MAX_EXCERPT_ROW_COUNT,
        ),
    ]
    return Section(_TITLE, elements, [_describe_agreement(scores)])


def _build_agreement_table(scores: pd.DataFrame, data: DataFile) -> Table:
    return Table(
        "Agreement with the children's consonants, with intervals over words. “Stored” is the "
        "share of the children's errors that are entries of the final lexicon.",
        [
            *("condition", "words", "never made", "stored", "agreement"),
            *("input's commonest", "best possible", *MARGIN_HEADER),
        ],
        [
            [
                *(row.condition, row.words, row.never_made, format_percent(row.stored)),
                format_estimate(row.agreement, row.low, row.high, 2),
                *(format_number(value, 2) for value in (row.input_agreement, row.best_agreement)),
                *format_margin_cells(row),
            ]
            for row in scores.itertuples()
        ],
        is_collapsed=len(scores) > _MAX_EXPANDED_ROWS,
        name="liaison-agreement",
        data=data,
    )


def _build_conditional_table(scores: pd.DataFrame, data: DataFile) -> Table:
    return Table(
        "The same on only the words to which a learner attaches a consonant. The input's rule "
        "always chooses one, so part of its lead above can come from errors that are not made.",
        ["condition", "words with a consonant attached", "agreement", "input's commonest"],
        [
            [
                mark_null_label(row.condition) if row.reference else row.condition,
                format_percent(row.attached),
                format_number(row.agreement_if_attached, 2),
                format_number(row.input_agreement_if_attached, 2),
            ]
            for row in scores.itertuples()
        ],
        is_collapsed=len(scores) > _MAX_EXPANDED_ROWS,
        name="liaison-agreement-if-attached",
        data=data,
    )


def _build_word_table(words: pd.DataFrame, labels: dict[str, str], data: DataFile) -> Table:
    return Table(
        "The consonants attached to each word.",
        [
            *("condition", "word", "heard after a consonant", "segmented with it"),
            *("children", "input's commonest", "learners' commonest", "agreement"),
        ],
        [
            [
                labels[row.condition],
                *(row.word, format_mean_count(row.opportunities), format_percent(row.rate)),
                *(row.children, row.input, row.learners or MISSING_VALUE_TEXT),
                format_number(row.agreement, 2),
            ]
            for row in words.itertuples()
        ],
        is_collapsed=True,
        name="liaison-words",
        data=data,
    )


def _describe_agreement(scores: pd.DataFrame) -> str:
    cohorts, null_learners = scores[~scores["reference"]], scores[scores["reference"]]
    sample = f"{format_range(cohorts['words'], 0)} words"
    return (
        f"{describe_null_comparison(scores, 'the consonant of liaison errors', sample)} Agreement "
        f"with the children is {format_range(cohorts['agreement'], 2)}, against "
        f"{format_range(cohorts['input_agreement'], 2)} for the input's commonest consonant and "
        f"{format_range(null_learners['agreement'], 2)} for the null learners. So few words can "
        "show only a large difference."
    )


def describe_liaison_method(results: RunTables) -> Iterator[str]:
    """Yield the Methods sentences on liaison errors, if the run has any."""
    if "liaison" in results.tables:
        yield (
            "Obligatory liaison was applied by rule (after Carbajal, Bouchon, Dupoux & Peperkamp "
            "2018), and elided forms counted as words. For each word on which children in the "
            "Palasis corpus made a liaison error, and which was heard after a consonant at least "
            f"{MIN_OPPORTUNITIES} times, the consonant that a learner most often segmented with "
            "the word was compared with the children's. Each child counted once per word and "
            "consonant, and intervals were Student's, over words."
        )
