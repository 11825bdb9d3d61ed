"""Estimation of ages of acquisition from a file of vocabulary norms."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from firstwords.agents.core.errors import InputError
from firstwords.analysis.children.csv_reader import CsvTable

type NormsMeasure = Literal["understands", "produces"]

_MAX_ACQUISITION_AGE = 60  # months; a curve that reaches 0.5 later counts as unmeasured
_MIN_PLAUSIBLE_AGE = 6  # months; almost no word is known earlier
_MAX_INFANT_FORM_AGE = 18  # months; the end of most Words & Gestures forms
_DEFAULT_CHILD_COUNT = 50  # the assumed sample size of a proportion that has no n_children

# By the value of the key `norms_measure`.
_MEASURES_BY_NAME: dict[str, NormsMeasure] = {
    "comprehension": "understands",
    "production": "produces",
}
# What a cell of the column `measure` must start with.
_MEASURE_LABEL_PREFIXES: dict[NormsMeasure, tuple[str, ...]] = {
    "understands": ("underst", "comp", "recept"),
    "produces": ("prod", "express", "say"),
}
# In order of precedence. Wordbank's uni_lemma is an English gloss, whatever the language.
_WORD_COLUMNS = ("word", "words", "item_definition", "definition", "item", "uni_lemma")
_CHILD_COUNT_COLUMNS = ("n_children", "n")
_AGE_COLUMNS = ("age_months", "age_(months)", "age", "aoa")
# The columns that hold a proportion of children or one child's answer, with any measure they name.
_PROPORTION_COLUMNS: dict[str, NormsMeasure | None] = {
    "prop": None,
    "proportion": None,
    "comprehension": "understands",
    "understands": "understands",
    "production": "produces",
    "produces": "produces",
}
# The Words & Sentences form, which asks only what a child says.
_PRODUCTION_FORM_REGEX = re.compile(r"ws|w ?& ?s|words (&|and) sentences|cdi:? ?(ws|-?iii)")
# R prefixes a numeric column name with X. The decimal point of a normalized name is "_".
_MONTH_COLUMN_REGEX = re.compile(
    r"(?:x|age_?)?(\d{1,3}(?:_[05]0*|(?:_\d+)?e\+?0?[01])?)(?:_?mo?(?:nth)?s?)?"
)
_BOOLEAN_VALUES = {"true": "1", "false": "0"}
_TOTAL_ROW_REGEX = re.compile(r"(grand |sub)?totals?|sum|average|gesamt|summe")


class Norms(NamedTuple):
    """The ages of acquisition in one file. All ages are in months."""

    acquisition_ages: dict[str, float]  # by word; phrases are excluded
    measure: NormsMeasure
    age_range: tuple[float, float]  # the minimum and maximum age in the file


class _Observation(NamedTuple):
    age: float
    proportion: float | None = None  # None if `age` is itself the age of acquisition
    child_count: float = 1


type _ItemKey = tuple[str, str]  # the item, and its form if that states an age of acquisition
type _Observations = dict[_ItemKey, list[_Observation]]


def load_norms(path: str, measure_name: str | None = None) -> Norms:
    """Read norms in any of Wordbank's layouts, or with one age per word.

    From proportions and answers, the age of acquisition is where a logistic curve reaches 0.5.

    Args:
        path: A table with each word's age of acquisition, one row per word; or the proportion of
            children who know it, in one row or column per age; or each child's answer.
        measure_name: "comprehension" or "production". The default is comprehension if the file
            has it. For data that names no measure, see `_infer_measure`.
    """
    table = CsvTable(Path(path), any_of=_WORD_COLUMNS)
    word_column = next(name for name in _WORD_COLUMNS if name in table.header)
    observations_by_measure: dict[NormsMeasure | None, _Observations] = defaultdict(
        lambda: defaultdict(list)
    )
    languages, records = set(), list(table.iterate_records())
    production_forms = _find_production_only_forms([row for _, row in records])
    has_labels = any(row.get("measure") for _, row in records)
    for line_number, row in records:
        if row.get("item_kind", row.get("type", "") if "data_id" in row else "") not in (
            "",
            "word",
        ):
            continue
        form = row.get("form", "")
        default_measure: NormsMeasure | None = "produces" if form in production_forms else None
        for item in _split_items(row[word_column], is_list=word_column == "words"):
            languages.add(row.get("language", "").lower().strip(" ."))
            row_measure = _parse_measure(table, line_number, row) if has_labels else default_measure
            for measure, observation in _parse_observations(table, line_number, row, row_measure):
                if measure == "understands" and form in production_forms and not has_labels:
                    continue
                if not any(value is not None and math.isnan(value) for value in observation):
                    # Proportions are pooled over forms, whereas each form states its own age.
                    key = item, form if observation.proportion is None else ""
                    observations_by_measure[measure][key].append(observation)
    _validate_languages(path, languages - {""}, word_column)
    if unlabelled := observations_by_measure.pop(None, None):
        inferred = _infer_measure(unlabelled, table.header, measure_name)
        for key, observations in unlabelled.items():
            observations_by_measure[inferred][key] += observations
    _drop_unmeasured_comprehension(observations_by_measure)
    available = {name for name, items in observations_by_measure.items() if name and items}
    measure = _select_measure(path, measure_name, available)
    observations_by_item = observations_by_measure[measure]
    _check_stated_ages(path, list(observations_by_item.values()))
    ages_by_word: dict[str, list[float]] = defaultdict(list)
    for (item, _), observations in observations_by_item.items():
        if not math.isnan(age := _estimate_acquisition_age(observations)):
            ages_by_word[_extract_word(item)].append(age)
    if not ages_by_word:
        raise InputError(f"{path} gives no age of acquisition for any single word.")
    observed_ages = [
        observation.age
        for observations in observations_by_item.values()
        for observation in observations
    ]
    mean_ages = {word: float(np.mean(ages)) for word, ages in sorted(ages_by_word.items())}
    return Norms(mean_ages, measure, (min(observed_ages), max(observed_ages)))


def _split_items(cell: str, is_list: bool) -> list[str]:
    """Return the single-word items of `cell`, which are separated by commas if `is_list`."""
    text = " ".join(cell.lower().split()).rstrip(".:")
    items = re.split(r",(?![^(\[]*[)\]])", text) if is_list else [text]
    return [
        item.strip()
        for item in items
        if _extract_word(item) and not _TOTAL_ROW_REGEX.fullmatch(item)
    ]


def _validate_languages(path: str, languages: set[str], word_column: str) -> None:
    """Raise InputError if there are several `languages`, or only glosses of the words."""
    if len(languages) > 1:
        raise InputError(f"{path} mixes {', '.join(sorted(languages))}. Keep one language's rows.")
    for language in languages:
        if word_column == "uni_lemma" and not re.search(r"english|^eng?\b", language):
            raise InputError(
                f"{path} has only the column 'uni_lemma', which holds English glosses, but its "
                f"language is '{language}'. Add the words in a column called 'word'."
            )


def _find_production_only_forms(rows: list[dict[str, str]]) -> set[str]:
    """Return each `form` (questionnaire) that does not ask what a child understands.

    It is a Words & Sentences form, or its answers include "produces" but not "understands".
    """
    answers = {(row.get("form", ""), row.get("value", "").lower()) for row in rows}
    form_types = {
        (row.get("form", ""), row.get("form_type") or row.get("form", "")) for row in rows
    }
    return {
        form
        for form, answer in answers
        if answer == "produces" and (form, "understands") not in answers
    } | {form for form, form_type in form_types if _PRODUCTION_FORM_REGEX.match(form_type.lower())}


def _infer_measure(items: _Observations, header: list[str], name: str | None) -> NormsMeasure:
    """Return the measure of `items`, which their file does not name.

    Wordbank's item export and the result of wordbankr's `fit_aoa` omit it. They are production if
    their ages are those of a Words & Sentences form, and otherwise follow `name`, the value of
    `norms_measure`. Other data is comprehension.
    """
    observations = list(chain(*items.values()))
    if observations[0].proportion is None and not {"item_id", "aoa"} <= set(header):
        return "understands"
    ages = [observation.age for observation in observations]
    # Words & Gestures forms cover 8 to at most 20 months, and the Oxford CDI 12 to 25.
    if (min(ages) >= 15 and max(ages) > 20) or (min(ages) >= 12 and max(ages) >= 30):
        return "produces"
    return _MEASURES_BY_NAME[name or "comprehension"]


def _drop_unmeasured_comprehension(
    observations_by_measure: dict[NormsMeasure | None, _Observations],
) -> None:
    """Remove the proportions of comprehension that Wordbank fills in for production-only forms.

    They are copies of the proportions of production, or zeros. A child understands each word that
    it produces, so comprehension was not measured at an age at which it is the lower.
    """
    comprehension = observations_by_measure["understands"]
    production = observations_by_measure["produces"]
    understood, produced = map(_compute_mean_proportions, (comprehension, production))
    differences, totals = defaultdict[float, float](float), defaultdict[float, float](float)
    for (key, age), proportion in understood.items():
        differences[age] += proportion - produced.get((key, age), 0)
        totals[age] += proportion
    unmeasured_ages = {
        age
        for age, total in totals.items()
        if understood == produced
        or differences[age] < -1e-9
        or (total == 0 and age > _MAX_INFANT_FORM_AGE)
    }
    for key, observations in list(comprehension.items()):
        observations[:] = [entry for entry in observations if entry.age not in unmeasured_ages]
        if not observations:
            del comprehension[key]


def _compute_mean_proportions(items: _Observations) -> dict[tuple[_ItemKey, float], float]:
    """Return the mean proportion of each item at each age."""
    proportions = defaultdict(list)
    for key, observations in items.items():
        for age, proportion, _ in observations:
            if proportion is not None:
                proportions[key, age].append(proportion)
    return {key: sum(values) / len(values) for key, values in proportions.items()}


def _select_measure(
    path: str, measure_name: str | None, available: set[NormsMeasure]
) -> NormsMeasure:
    """Return the measure to use. Raise InputError if `measure_name` is not among `available`."""
    if measure_name is None:
        return "understands" if "understands" in available else "produces"
    measure = _MEASURES_BY_NAME[measure_name]
    if available and measure not in available:
        raise InputError(
            f'norms_measure = "{measure_name}" needs {measure_name} data, and {path} has none. '
            f"Remove the key, or mark those rows with '{measure}' in a column called 'measure'."
        )
    return measure


def _check_stated_ages(path: str, observations_by_item: list[list[_Observation]]) -> None:
    """Raise InputError if the ages without proportions are implausible as ages of acquisition."""
    age_sets = [
        {observation.age for observation in observations}
        for observations in observations_by_item
        if observations[0].proportion is None
    ]
    if (ambiguous_count := sum(len(ages) > 1 for ages in age_sets)) > len(age_sets) / 2:
        raise InputError(
            f"{path} has several ages for {ambiguous_count:,} of {len(age_sets):,} words. Give one "
            "age per word, or put the proportion of children who know it, from 0 to 1, in a column "
            "called 'prop'."
        )
    early_count = sum(max(ages) < _MIN_PLAUSIBLE_AGE for ages in age_sets)
    if early_count > len(age_sets) / 4:
        raise InputError(
            f"{path} has an age below {_MIN_PLAUSIBLE_AGE} months for {early_count:,} of "
            f"{len(age_sets):,} words. If its ages are in years, multiply them by 12."
        )


def _extract_word(item: str) -> str:
    """Return the word in an `item` such as "chicken (food)", "pan [bread]", "soda/pop" or "¡ay!".

    Return "" for a phrase.
    """
    word = re.sub(
        r"\((?:[^()]|\(.*?\))*\)|\[.*?\]|\{.*?\}|【.*?】|\*|/.*", "", item.replace("’", "'")
    ).strip(" ¡!¿?.,…")
    return "" if " " in word else word


def _parse_measure(table: CsvTable, line_number: int, row: dict[str, str]) -> NormsMeasure:
    """Return the measure that the column `measure` of `row` names, or raise InputError."""
    label = row.get("measure", "")
    for measure, prefixes in _MEASURE_LABEL_PREFIXES.items():
        if label.lower().startswith(prefixes):
            return measure
    raise table.create_error(
        line_number, f"column 'measure' must be 'understands' or 'produces'; got '{label[:30]}'."
    )


def _parse_observations(
    table: CsvTable, line_number: int, row: dict[str, str], row_measure: NormsMeasure | None
) -> Iterator[tuple[NormsMeasure | None, _Observation]]:
    """Yield each observation in `row`, with any known measure. `row_measure` is the row's."""

    def parse_cell(column: str, maximum: float) -> float:
        return _parse_number(table, line_number, column, row[column], maximum)

    age_column = next((column for column in _AGE_COLUMNS if column in row), None)
    if age_column is None:
        ages_by_column = {
            column: float(match[1].replace("_", "."))
            for column in row
            if (match := _MONTH_COLUMN_REGEX.fullmatch(column))
        }
        if not ages_by_column:
            raise table.create_error(
                table.header_line_number,
                "the age column is missing. Add a column 'age_months', or one column per age.",
            )
        for column in (column for column in row if column not in ages_by_column):
            if re.search(r"\d", column) and re.fullmatch(r"0?[.,]\d+", row[column]):
                raise table.create_error(
                    table.header_line_number,
                    f"the column '{column}' holds proportions, but its name is not an age. Rename "
                    "it to one age in months, such as 16.",
                )
        for column, age in ages_by_column.items():
            observation = _Observation(age, parse_cell(column, 1), _DEFAULT_CHILD_COUNT)
            yield row_measure, observation
        return
    age = parse_cell(age_column, 240)
    if columns := [column for column in _PROPORTION_COLUMNS if column in row]:
        count_column = next((column for column in _CHILD_COUNT_COLUMNS if column in row), None)
        for column in columns:
            default_count = 1 if row[column].lower() in _BOOLEAN_VALUES else _DEFAULT_CHILD_COUNT
            child_count = parse_cell(count_column, 1e9) if count_column else default_count
            measure = _PROPORTION_COLUMNS[column] or row_measure
            yield measure, _Observation(age, parse_cell(column, 1), child_count)
    elif "value" in row:
        answer = row["value"].lower()
        if answer not in ("", "understands", "produces"):
            raise table.create_error(
                line_number,
                f"value must be 'understands', 'produces' or empty; got '{answer[:30]}'. If it is "
                "a proportion, rename the column to 'prop'.",
            )
        yield "understands", _Observation(age, float(answer != ""))
        yield "produces", _Observation(age, float(answer == "produces"))
    else:
        yield row_measure, _Observation(age)


def _parse_number(
    table: CsvTable, line_number: int, column: str, cell: str, maximum: float
) -> float:
    """Return the number in `cell`, or NaN if it is empty. Raise InputError outside [0, maximum]."""
    text = _BOOLEAN_VALUES.get(cell.lower(), cell)
    if column in _CHILD_COUNT_COLUMNS:  # an integer, so a separator groups thousands
        text = re.sub(r"[,. '’](?=\d{3}\b)", "", text)
    try:
        value = float(text.rstrip("% ").replace(",", ".") or "nan") / (100 if "%" in text else 1)
    except ValueError:
        value = -1
    if value < 0 or value > maximum:
        expected = "a proportion" if maximum == 1 else "a number"
        raise table.create_error(
            line_number,
            f"column '{column}' must be {expected} from 0 to {maximum:,.0f}; got '{cell[:30]}'.",
        )
    return value


def _estimate_acquisition_age(observations: list[_Observation]) -> float:
    """Return one item's age of acquisition in months, or NaN if it cannot be estimated."""
    if observations[0].proportion is None:
        return float(np.mean([observation.age for observation in observations]))
    ages, proportions, child_counts = np.array(observations).T
    distinct_ages, age_indices = np.unique(ages, return_inverse=True)
    yes_counts, no_counts = (
        np.bincount(age_indices, child_counts * rates) for rates in (proportions, 1 - proportions)
    )
    return _fit_logistic_midpoint(distinct_ages, yes_counts + 0.5, no_counts + 0.5)


def _fit_logistic_midpoint(
    ages: np.ndarray, yes_counts: np.ndarray, no_counts: np.ndarray
) -> float:
    """Return the age at which a weighted linear fit of the empirical logits crosses 0.

    Return NaN if the fit does not increase with age, or crosses at _MAX_ACQUISITION_AGE or later.
    """
    if len(ages) < 2:
        return math.nan
    weights = np.sqrt(yes_counts * no_counts / (yes_counts + no_counts))
    slope, intercept = np.polyfit(ages, np.log(yes_counts / no_counts), 1, w=weights)
    if slope <= 1e-9 or -intercept >= _MAX_ACQUISITION_AGE * slope:
        return math.nan
    return float(max(-intercept / slope, ages.min()))  # extrapolation could give a negative age
