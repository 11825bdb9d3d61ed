"""Formats a scorecard as terminal text and as a Markdown page.

`scores` is always a scorecard's table of scores, with a row per strategy, measure, data set and
stage.
"""

import math
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import quote

import pandas as pd

from firstwords.analysis.report.elements import format_estimate, format_number
from firstwords.analysis.statistics.formatting import MISSING_VALUE_TEXT, format_list
from firstwords.analysis.statistics.scorecard import (
    BINDING,
    CHILD_LIKENESS,
    LIKENESS_MEASURES,
    OVERALL_STAGE,
    RMSE,
    SHARE_REPRODUCED,
    SOURCE_LABELLED_LIKENESS,
    TOKEN_F,
    WORD_LEARNING,
    format_strategy_labels,
    get_stress_by_strategy,
)

_STRESS_LABEL, _NULL_LABEL = "stress heard", "null learner"
_MEASURES_BY_SECTION = {
    "Accuracy": (TOKEN_F,),
    "Children's speech": (BINDING, WORD_LEARNING),
    "Attested errors": LIKENESS_MEASURES,
    "Experiments": (RMSE, SHARE_REPRODUCED),
}
_MEASURE_DEFINITIONS = {
    TOKEN_F: "**Token F** is the accuracy of the word tokens found in one pass through a corpus. "
    "Intervals are over stochastic learners.",
    BINDING: "**Binding** asks whether the word pairs that a learner has left uncut so far are "
    "those that its child says next, for the first time. It is a partial Spearman correlation, "
    "given the input's frequency, length and position statistics, so 0 is chance. The measure is "
    "this project's own. Intervals are over children (up to {n}).",
    WORD_LEARNING: "**Word learning** is the same test for single words: whether those that a "
    "learner has segmented exactly are those that its child says next.",
    CHILD_LIKENESS: "**Child-likeness** is the mean percentile of children's attested "
    "under-segmentations among matched controls, so 0.5 is chance. Intervals are over families of "
    "related targets, such as a verb plus *it*. **Never made** counts the targets that the "
    "strategy never produces, of those that can be ranked.",
    SOURCE_LABELLED_LIKENESS: "**Source-labelled child-likeness** uses only the targets whose "
    "source states the segmentation. The other targets are model-labelled.",
    RMSE: "**RMSE** is the root mean square error against adults' mean accuracies in the bundled "
    "experiments ({n} means in total). Lower is better.",
    SHARE_REPRODUCED: "**Share reproduced** is computed over {n} infant findings in the bundled "
    "experiments. Null results carry half of the weight, so a learner that never shows a "
    "preference scores 0.5. The **coin's range** contains 95% of the scores of random answers to "
    "the same findings. Scores within it do not rank the strategies. A fixed rule can score above "
    "it, so such a score does not show that a strategy learns as infants do.",
}
_STAGES_DEFINITION = (
    "Token F in the early and the late stage: the first and the last 10,000 utterances, or a fifth "
    "of the corpus if that is less."
)


def build_text_table(scores: pd.DataFrame) -> pd.DataFrame:
    """Return `scores` as formatted cells, with a row per score and a column per strategy."""
    columns = {
        strategy: {_STRESS_LABEL: stress or MISSING_VALUE_TEXT}
        for strategy, stress in get_stress_by_strategy(scores).items()
    }
    has_null_learners = scores["reference"].any()
    for row in scores.itertuples():
        if has_null_learners:
            columns[row.strategy][_NULL_LABEL] = "yes" if row.reference else "no"
        columns[row.strategy] |= _format_cells(row)
    return pd.DataFrame(columns).fillna(MISSING_VALUE_TEXT)


def format_scorecard_text(scores: pd.DataFrame, width: int = 100) -> str:
    """Format `scores` and their legend as text, splitting the table to fit `width` characters."""
    if scores.empty:
        return "Nothing could be measured."
    table = build_text_table(scores)
    row_labels = _pad_cells(["", *table.index])
    subtables = [row_labels]
    for strategy in table:
        column = _pad_cells([strategy, *table[strategy]])
        if subtables[-1] is not row_labels and len(subtables[-1][0] + column[0]) > width:
            subtables.append(row_labels)
        subtables[-1] = [line + cell for line, cell in zip(subtables[-1], column, strict=True)]
    paragraphs = ["\n".join(map(str.rstrip, lines)) for lines in subtables]
    legend = (
        textwrap.fill(line, width, subsequent_indent="  ") for line in _generate_legend(scores)
    )
    return "\n\n".join([*paragraphs, *filter(None, ["\n".join(legend)])])


def format_scorecard_markdown(
    scores: pd.DataFrame, image_filename: str, notes: Sequence[str]
) -> str:
    """Format `scores` as a Markdown page with a figure, and a table and definitions per test.

    The page links to `image_filename`, and ends with a list of `notes`.
    """
    paragraphs = [
        "# Scorecard",
        "`firstwords scorecard` generated this page, and the accompanying CSV file contains every "
        "value. Each strategy uses its default parameters, except any that follow its name. A "
        "batch strategy collects statistics over the whole corpus before segmenting it.",
        f"![Each strategy on each measure]({quote(image_filename)})",
        "\n".join(f"- {_escape_markdown(line)}" for line in _generate_legend(scores)),
    ]
    for title, measures in _MEASURES_BY_SECTION.items():
        if len(section_scores := scores[scores["measure"].isin(measures)]):
            paragraphs += [f"## {title}", *_generate_section_paragraphs(section_scores)]
    if notes:
        paragraphs += ["## Notes", "\n".join(f"- {_escape_markdown(note)}" for note in notes)]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def generate_footnotes(scores: pd.DataFrame) -> Iterator[str]:
    """Yield each reason for a missing or partial score, with the strategies and data it affects.

    Notes that differ only in their numbers are represented by the first of them.
    """
    annotated = scores[scores["note"] != ""]
    templates = annotated["note"].map(lambda note: re.sub(r"\b\d[\d,]*\b", "", note))
    for _, rows in annotated.groupby(templates, sort=False):
        note, first_dataset = rows[["note", "data"]].iloc[0]
        note += f" (These numbers are for {first_dataset}.)" * (rows["note"].nunique() > 1)
        datasets_by_strategy = rows.groupby("strategy", sort=False)["data"].agg(
            lambda names: format_list(names.unique(), 99)
        )
        for datasets, group in datasets_by_strategy.groupby(datasets_by_strategy, sort=False):
            yield f"{format_list(group.index, 99)} on {datasets}: {note}"


def _generate_section_paragraphs(scores: pd.DataFrame) -> Iterator[str]:
    """Yield the definitions and the table of one test's `scores`, then any table of stages."""
    for measure, size in scores.groupby("measure", sort=False)["n"].max().items():
        yield _MEASURE_DEFINITIONS[measure].format(n=size)
    labels, is_overall = format_strategy_labels(scores), scores["stage"] == OVERALL_STAGE
    cells = {
        labels[strategy]: {_STRESS_LABEL: stress} if stress else {}
        for strategy, stress in get_stress_by_strategy(scores).items()
    }
    for row in scores[is_overall].itertuples():
        cells[labels[row.strategy]] |= _format_cells(row)
    yield _format_markdown_table(cells)
    stage_cells: dict[str, dict[str, str]] = defaultdict(dict)
    stage_scores = scores[~is_overall].dropna(subset="value")
    for (strategy, data), rows in stage_scores.groupby(["strategy", "data"], sort=False):
        stage_cells[labels[strategy]][data] = " → ".join(map(format_number, rows["value"]))
    if stage_cells:
        yield from (_STAGES_DEFINITION, _format_markdown_table(stage_cells))


def _format_markdown_table(cells: dict[str, dict[str, str]]) -> str:
    """Format `cells`, which are keyed by strategy label and then by column."""
    table = pd.DataFrame([{"strategy": label} | row for label, row in cells.items()])
    # The stress column is second, even if the first strategy has no value in it.
    table = table[sorted(table, key=lambda column: column not in ("strategy", _STRESS_LABEL))]
    lines = [table.columns, ["---"] * table.shape[1], *table.fillna(MISSING_VALUE_TEXT).to_numpy()]
    return "\n".join(f"| {' | '.join(map(_escape_markdown, line))} |" for line in lines)


def _pad_cells(cells: list[str]) -> list[str]:
    return [cell.ljust(max(map(len, cells)) + 2) for cell in cells]


def _format_cells(row: Any) -> dict[str, str]:
    """Return the score in `row` by label, then its never-made count or its coin's range."""
    label = f"{row.measure}, {row.data}" + f", {row.stage}" * (row.stage != OVERALL_STAGE)
    cells, is_missing = {label: _format_score(row)}, math.isnan(row.value)
    if row.measure in LIKENESS_MEASURES:
        label = row.measure.replace(CHILD_LIKENESS, "targets never made")
        cells[label] = MISSING_VALUE_TEXT if is_missing else f"{row.never_made:.0f} of {row.n}"
    elif row.measure == SHARE_REPRODUCED:
        chance_range = f"{row.chance_low:.2f} to {row.chance_high:.2f}"
        cells[f"coin's range, {row.data}"] = MISSING_VALUE_TEXT if is_missing else chance_range
    return cells


def _format_score(row: Any) -> str:
    """Format the value of `row` with its interval and footnote markers."""
    if math.isnan(row.value):
        return MISSING_VALUE_TEXT
    decimals = 2 if row.measure in (*LIKENESS_MEASURES, SHARE_REPRODUCED) else 3
    markers = "*" * bool(row.fitted) + "†" * bool(row.note) + " ▲" * bool(row.beats_null)
    return format_estimate(row.value, row.low, row.high, decimals) + markers


def _generate_legend(scores: pd.DataFrame) -> Iterator[str]:
    """Yield an explanation of each marker and stress setting that the table displays."""
    measured = scores.dropna(subset="value")
    if (measured["high"] > measured["low"]).any():
        yield "Square brackets give a 95% interval."
    if measured["reference"].any():
        yield from _describe_null_comparison(measured)
    if (measured["fitted"] & ~measured["fitted_to_superseded"]).any():
        yield "* The strategy declares that it was fitted to some or all of these data."
    if len(names := measured.loc[measured["fitted_to_superseded"], "strategy"].unique()):
        yield (
            f"* On binding and word learning: {format_list(names, 99)} "
            f"{'was' if len(names) == 1 else 'were'} fitted to the superseded binding on these "
            "same children, not to this measure."
        )
    if (measured["note"] != "").any():
        yield "† The score is not comparable with the others; a note gives the reason."
    if (measured["stress"] == "dictionary").any():
        yield "Dictionary stress reveals word boundaries, as it marks nearly every monosyllable."
    if measured["measure"].isin([RMSE, SHARE_REPRODUCED]).any():
        yield "Each experiment sets its own stress, for its stimuli and for any pre-exposure."


def _describe_null_comparison(measured: pd.DataFrame) -> Iterator[str]:
    """Yield what the null learners are, and what the mark for beating them requires."""
    yield (
        "The null learners learn no words: random cuts each gap with probability 0.5; "
        "short_utterance leaves an utterance of up to 3 units whole and cuts the rest everywhere; "
        "final_syllable cuts everywhere but before the last unit; and frequent_unit cuts after any "
        "unit that it has heard 50 times."
    )
    sentences = ["▲ marks a score that beats chance and every null learner."]
    if measured["measure"].isin([BINDING, WORD_LEARNING, *LIKENESS_MEASURES]).any():
        sentences.append("Its lead over each must have a paired 95% interval above 0.")
    if (measured["measure"] == SHARE_REPRODUCED).any():
        sentences.append(
            "On the infants, it must exceed the coin's range, and each null learner's score on the "
            "same findings."
        )
    sentences.append(
        "The marks are not corrected for the number of strategies or measures."
        if measured["beats_null"].any()
        else "No score here has the mark."
    )
    if (measured["beats_null"] & (measured["stress"] != "none")).any():
        sentences.append(
            "The null learners ignore stress, so a fixed rule that uses stress can beat them "
            "without learning any words."
        )
    yield " ".join(sentences)


def _escape_markdown(text: str) -> str:
    """Escape Markdown and HTML syntax in `text`, so that users' names are displayed literally.

    Word-internal underscores and the brackets of an interval need no escaping.
    """
    special_characters = r"[\\`*|<&]|\](?=[(\[:])|(?<!\w)_|_(?!\w)"
    return re.sub(special_characters, r"\\\g<0>", " ".join(text.split()))
