"""The Methods' description of an experiment's stimuli and test procedure."""

from collections.abc import Iterable, Iterator
from typing import Any

from firstwords.analysis.report.elements import Table, format_full_list
from firstwords.analysis.report.excerpts import MAX_EXCERPT_ROW_COUNT
from firstwords.analysis.results.tables import RunTables

type PhaseConfig = dict[str, Any]  # a laboratory or one of its phases
type TableRow = dict[str, str]

_MAX_STREAM_CHARACTERS = 20_000
_STRESS_LABELS = {"none": "none", "initial": "first syllable", "final": "last syllable"}
_ORDER_DESCRIPTIONS = {
    "no_repeats": "no word was immediately repeated",
    "spread": "no word was immediately repeated, and none occurred in a sentence more often than "
    "the sentence length divided by the vocabulary size, rounded up, unless the last few words "
    "left no alternative",
    "free": "immediate repetitions were allowed",
}
_FOIL_DESCRIPTIONS = {
    "all": "The foils were part-words of the same length as a word, spanning one word boundary in "
    "a new stream, and non-words composed of the same syllables in random order.",
    "ring": "The foils were constructed by concatenating the words cyclically and shifting every "
    "boundary back by one syllable.",
}
_CHOICE_RULE_DESCRIPTIONS = {
    "luce": "Under the Luce choice rule, a learner heard each item in isolation with learning "
    "disabled, and chose the target with probability target ÷ (target + foil), computed from the "
    "strategy's familiarity scores, or 0.5 if both scores were 0.",
    "cuts": "Under the segmentation rule, a learner heard continuous speech with learning "
    "disabled, and recognised an item at the rate at which it segmented that item as a "
    "single word. It chose the item that it recognised, and guessed if it recognised both or "
    "neither, so accuracy is 0.5 plus half the difference in recognition. The test speech was a "
    "new, continuous stream of the language, or otherwise a repetition of the last phase. An item "
    "absent from this speech was embedded among the same syllables in random order or, in "
    "passages, replaced the first item of the same length.",
}


def describe_experiment(results: RunTables) -> Iterator[str]:
    """Yield the Methods' sentences on familiarization, foils and choice rules, with repeats."""
    laboratories = _get_laboratories(results)
    for phase in (phase for laboratory in laboratories for phase in _get_phases(laboratory)):
        if phase["passages"]:
            yield "Each replicate heard the passages below in a random order."
        elif phase["stream"]:
            yield "Every replicate heard the fixed stream below."
        else:
            order = _ORDER_DESCRIPTIONS[phase["order"]]
            yield (
                "Each replicate heard a newly generated stream of the words below, each at its "
                f"exact relative frequency, in a random order in which {order}."
            )
        if _has_slot(phase):
            yield "WORD and FOIL were each one novel, stressed syllable."
    if any(laboratory["before"] for laboratory in laboratories):
        yield "The phases were presented in numerical order."
    yield (
        "In the stimuli, | separates syllables, ' marks stress, and braces enclose pseudowords "
        "among real words. Syllables had no duration and no phonetic similarity to one another."
    )
    for laboratory in laboratories:
        if not laboratory["passages"] and not laboratory["items"]:
            yield _FOIL_DESCRIPTIONS[laboratory["foils"]]
    yield (
        "Each target was paired with every foil of the same length, or with all foils if none had "
        "that length."
    )
    contrasts = results.contrasts.merge(
        results.conditions[["condition", "strategy"]], on="condition"
    )
    for choice_rule, group in contrasts.groupby("choice", sort=False):
        yield _CHOICE_RULE_DESCRIPTIONS[choice_rule]
        if contrasts["choice"].nunique() > 1:
            yield f"That rule was used for {format_full_list(group['strategy'].unique())}."


def build_stimulus_tables(results: RunTables) -> list[Table]:
    """Build the tables of languages, streams, passages and test items. Some may have no rows."""
    languages, streams, passages, items = [], [], [], []
    for laboratory in _get_laboratories(results):
        group_cells = {"group": laboratory["group"] or ""}
        for index, phase in enumerate(_get_phases(laboratory), 1):
            key_cells = group_cells | {"phase": str(index) if laboratory["before"] else ""}
            if phase["passages"]:
                passages += [key_cells | row for row in _iter_passage_rows(phase)]
            elif phase["stream"]:
                streams.append(key_cells | _build_stream_row(phase))
            else:
                languages.append(key_cells | _build_language_row(phase))
        for kind, spellings in (laboratory["items"] or {}).items():
            items.append(group_cells | {"kind": kind, "items": ", ".join(spellings)})
    return [
        _build_compact_table("languages", "The artificial languages.", languages),
        _build_compact_table("streams", "The fixed streams. A / marks a pause.", streams),
        _build_compact_table("passages", "The passages.", passages),
        _build_compact_table("test-items", "The test items.", items),
    ]


def _get_laboratories(results: RunTables) -> list[PhaseConfig]:
    return [environment["laboratory"] for environment in results.manifest["settings"]]


def _get_phases(laboratory: PhaseConfig) -> list[PhaseConfig]:
    return [*laboratory["before"], laboratory]


def _has_slot(phase: PhaseConfig) -> bool:
    return any("{}" in passage for passage in phase["passages"] or ())


def _build_compact_table(name: str, caption: str, rows: list[TableRow]) -> Table:
    """Build a table from `rows`, omitting empty columns and duplicate rows."""
    header = [column for column in (rows[0] if rows else ()) if any(row[column] for row in rows)]
    unique_rows = dict.fromkeys(tuple(row[column] for column in header) for row in rows)
    return Table(caption, header, list(unique_rows), name=name, max_row_count=MAX_EXCERPT_ROW_COUNT)


def _build_language_row(phase: PhaseConfig) -> TableRow:
    lengths = format_full_list(map(str, phase["word_lengths"]))
    rotation = " in rotation" * (len(phase["word_lengths"]) > 1)
    generated = f"{phase['vocabulary_size']} words of {lengths} syllables{rotation}, none shared"
    order = phase["order"]
    return {
        "words": ", ".join(phase["words"] or [generated]),
        "relative frequencies": " : ".join(map(str, phase["frequencies"] or ["equal"])),
        "stress": _format_stress(phase, phase["words"] or ()),
        "word tokens": f"{phase['tokens']:,}",
        "words between pauses": str(phase["sentence_length"] or "no pauses"),
        "order": "" if order == "no_repeats" else order,
        "never adjacent": "; ".join(map(", ".join, phase["apart"])),
    }


def _build_stream_row(phase: PhaseConfig) -> TableRow:
    text = " / ".join(phase["stream"])
    truncation_note = " … (manifest.json has the rest)" * (len(text) > _MAX_STREAM_CHARACTERS)
    return {
        "stream": text[:_MAX_STREAM_CHARACTERS] + truncation_note,
        "stress": _format_stress(phase, [text]),
        "presentations": str(phase["repeats"] or 1),
    }


def _format_stress(phase: PhaseConfig, texts: Iterable[str]) -> str:
    """Format the stress pattern of `phase`, noting any explicit stress marks in `texts`."""
    pattern = _STRESS_LABELS[phase["stress"]]
    if not any(mark in text for text in texts for mark in "'‘’ˈ"):
        return pattern
    return "as marked" if pattern == "none" else f"{pattern}, and as marked"


def _iter_passage_rows(phase: PhaseConfig) -> Iterator[TableRow]:
    slot_fillers = (f"{phase['familiar_name']} WORD", f"{phase['unfamiliar_name']} FOIL")
    for passage in phase["passages"]:
        with_word, with_foil = (passage.replace("{}", filler) for filler in slot_fillers)
        yield {
            "passage": with_word,
            "with the foil": with_foil if with_word != with_foil else "",
            "presentations": str(phase["repeats"] or 2),
        }
