"""The user's own labels for the names that a figure displays."""

import re
from collections.abc import Iterator, Mapping

from firstwords.agents.core.errors import InputError
from firstwords.analysis.categories import ERROR_CATEGORIES, ERROR_KINDS
from firstwords.analysis.figures.style import format_column_label
from firstwords.analysis.results.arguments import check_name, describe_value
from firstwords.analysis.results.keys import abbreviate_key
from firstwords.analysis.results.tables import RunTables
from firstwords.analysis.statistics.input_metadata import list_caregiver_names


class Labels:
    """A mapping from names to display text, which records the names that a figure looks up."""

    def __init__(self, texts: Mapping[str, str] | None = None) -> None:
        """Raise InputError unless `texts` is None or maps strings to strings."""
        texts = {} if texts is None else texts
        if not isinstance(texts, Mapping) or not all(
            isinstance(item, str) for pair in texts.items() for item in pair
        ):
            raise InputError(
                "labels must be a mapping from names to text, such as {'tp': 'TP'}; got "
                f"{describe_value(texts)}."
            )
        self._texts = dict(texts)
        self._requested_names: dict[str, None] = {}  # an ordered set
        self._applied_texts: set[str] = set()

    def get_text(self, name: str, default: str | None = None) -> str:
        """Return the user's text for `name`, or else `default`, which defaults to `name`."""
        self._requested_names[name] = None
        if name not in self._texts:
            return name if default is None else default
        self._applied_texts.add(self._texts[name])
        return self._texts[name]

    def format_column(self, column: str, default: str | None = None) -> str:
        """Return the label of `column`, a measure or a dotted key, which may be abbreviated."""
        default = format_column_label(column) if default is None else default
        return self.get_text(column, self.get_text(abbreviate_key(column), default))

    def format_condition(self, name: str, cohort: str, default: str | None = None) -> str:
        """Return the label of the condition `name`, whose standard label is `default`.

        Unless the condition has a label of its own, its `cohort`, and the keys and values of its
        sweep cell, are replaced by theirs.
        """
        label = name if default is None or cohort in self._texts else default
        if self._texts and name.startswith(cohort):
            label = self.get_text(cohort) + self.replace_names(label.removeprefix(cohort))
        return self.get_text(name, label)

    def replace_names(self, text: str) -> str:
        """Return `text`, a list of names or a sweep cell, with each name replaced by its label."""
        texts = {abbreviate_key(name): label for name, label in self._texts.items()} | self._texts
        if not (names := sorted(filter(None, texts), key=len, reverse=True)):
            return text
        pattern = rf"(?<![^ (=])({'|'.join(map(re.escape, names))})(?![^ ,)=])"
        return re.sub(pattern, lambda match: texts[match[0]], text)

    def replace_text(self, text: str) -> str:
        """Return the label for a whole title, axis label or entry, unless `text` is already one."""
        if not text or text in self._applied_texts:
            return text
        name = text.replace("\n", " ")
        self._requested_names[name] = None
        return self._texts.get(name, text)

    def check_names(self, source: object) -> None:
        """Raise InputError for a name that was not looked up and is not in the run `source`.

        One mapping therefore serves every figure of a run.
        """
        if unused_names := [name for name in self._texts if name not in self._requested_names]:
            run_names = _iter_run_names(source) if isinstance(source, RunTables) else ()
            known_names = dict.fromkeys([*self._requested_names, *run_names])
            description = "a condition, cohort, category, measure or key, or a text of the figure"
            for name in unused_names:
                check_name("each key of labels", name, known_names, description)


def _iter_run_names(results: RunTables) -> Iterator[str]:
    """Yield every name of `results` that some figure can display."""
    yield from (*ERROR_KINDS, *ERROR_CATEGORIES, "other_piece", "rest", "early", "late")
    yield from list_caregiver_names(results)
    for key in "track", "categories":
        yield from results.manifest["analysis"][key] or ()
    for source in results, results.baseline, results.null_learners:
        if "conditions" in source.tables:
            for key in source.conditions.columns.intersection(
                ["condition", "cohort", *results.manifest["swept"]]
            ):
                yield from (value for value in source.conditions[key] if isinstance(value, str))
    for table_name in results.tables:
        if table_name not in ("conditions", "catalogue", "tp_settling"):
            columns = next(results.read_batches(table_name, condition=[])).columns
            yield from (*columns, *map(abbreviate_key, columns))
    if "contrasts" in results.tables:
        yield from results.contrasts["contrast"].unique()
