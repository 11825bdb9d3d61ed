"""The findings that open a report, on each error category, and the tables that support them."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import pandas as pd

from firstwords.analysis.report.elements import (
    Table,
    format_estimate,
    format_number,
    format_p_value,
)
from firstwords.analysis.report.learner_design import describe_stage_confounds
from firstwords.analysis.report.notes import MAX_DESCRIBED_COHORTS
from firstwords.analysis.report.table_data import build_category_data, build_error_form_data
from firstwords.analysis.results.tables import RunTables
from firstwords.analysis.statistics.category_changes import (
    PERIODS,
    SIGNIFICANCE_LEVEL,
    RankedForms,
    build_category_labels,
    compute_category_changes,
    load_category_forms,
    rank_category_forms,
    select_frequent_forms,
)
from firstwords.analysis.statistics.error_counts import has_function_word_lists, resolve_count_mode
from firstwords.analysis.statistics.fixed_rules import list_fixed_rule_conditions
from firstwords.analysis.statistics.formatting import format_count, format_list, format_percent
from firstwords.analysis.statistics.input_metadata import has_scheduled_shares
from firstwords.analysis.statistics.labels import (
    build_cohort_labels,
    build_condition_labels,
    format_condition_list,
    get_sampling_unit_label,
)

_MAX_DESCRIBED_UNSTAGED_CONDITIONS = 2
_FINDING_FORM_COUNT = 2
_TABLE_FORM_COUNT = 4
_MAX_EXPANDED_ROWS = 24
_STAGES, _WHOLE_INPUT = PERIODS[:2], PERIODS[2:]
_VERBS = {1: "rise", -1: "fall", 0: "go"}  # by the column `direction`


class CategoryReport:
    """The findings and tables on the error categories of `results`."""

    def __init__(self, results: RunTables) -> None:
        self._results = results
        self._category_labels = build_category_labels(results)
        self._condition_labels = build_condition_labels(results)
        self._cohorts = results.conditions.set_index("condition")["cohort"]
        self._forms = load_category_forms(results)
        self._rate_unit = f"wrong {resolve_count_mode(results)} per 1,000 words"
        self._baseline_name = results.baseline.conditions["cohort"].iloc[0]
        self._fixed_rules = set(list_fixed_rule_conditions(results))
        changes = compute_category_changes(results)
        has_stages = changes["early"].notna()
        self._staged, self._unstaged = changes[has_stages], changes[~has_stages]
        # In a random order, with no behaviour and with constant shares, the stages' speech differs
        # only by chance.
        is_speech_stationary = [
            not has_scheduled_shares(environment)
            and all(
                caregiver["order"] != "transcript" and caregiver["behaviour"] == "corpus"
                for caregiver in environment["caregivers"]
            )
            for environment in results.manifest["settings"]
        ]
        self._staged = self._staged.assign(
            needs_control=[not is_speech_stationary[index] for index in self._staged["setting"]]
        )

    @property
    def staged_conditions(self) -> list[str]:
        """The names of the conditions whose early and late stages are compared."""
        return list(self._staged["condition"].unique())

    def build_findings(self) -> list[str]:
        """Return the findings: changes between stages, then conditions that have no stages."""
        cohorts = self._staged["condition"].map(self._cohorts)
        is_single_sweep = cohorts.nunique() == 1 and len(self.staged_conditions) > 1
        if is_single_sweep or cohorts.nunique() > MAX_DESCRIBED_COHORTS:
            findings = self._summarize_changes()
        else:
            groups = self._staged.groupby(cohorts, sort=False)
            findings = [self._describe_changes(rows) for _, rows in groups]
        if self._unstaged["condition"].nunique() > _MAX_DESCRIBED_UNSTAGED_CONDITIONS:
            findings.append(self._describe_whole_input(self._unstaged))
        else:
            findings += [
                self._describe_whole_input(rows)
                for _, rows in self._unstaged.groupby("condition", sort=False)
            ]
        return findings + list(filter(None, [self._describe_limits()]))

    def build_tables(self) -> list[Table]:
        """Return the tables of changes, of conditions without stages, and of frequent forms."""
        change_rows = [
            [
                *self._get_row_labels(row),
                *(_format_rate(rate) for rate in (row.early, row.late)),
                format_estimate(
                    row.difference, row.low, row.high, _choose_decimals(row.difference), "+"
                ),
                format_p_value(row.p_holm),
                *(format_percent(share) for share in (row.early_share, row.late_share)),
                *(_format_rate(rate) for rate in (row.early_baseline, row.late_baseline)),
            ]
            for row in self._staged.itertuples()
        ]
        whole_input_rows = [
            [
                *self._get_row_labels(row),
                _format_rate(row.overall),
                format_percent(row.overall_share),
                _format_rate(row.overall_baseline),
            ]
            for row in self._unstaged.itertuples()
        ]
        category_data = build_category_data(self._results)
        tables = [
            (
                "error-categories",
                f"Each category in the early and late stages, in {self._rate_unit} and as a share "
                "of all errors. Mis-segmentations are a separate category here. The baseline is "
                f"{self._baseline_name}.",
                ["early", "late", "difference", "p (Holm)"]
                + [f"{name}, {stage}" for name in ("share", "baseline") for stage in _STAGES],
                change_rows,
                category_data,
            ),
            (
                "error-categories-overall",
                f"Each category over the whole input, in {self._rate_unit}, for conditions "
                "without a comparison of stages.",
                ["rate", "share", f"{self._baseline_name} baseline"],
                whole_input_rows,
                category_data,
            ),
            (
                "category-forms",
                f"The {_TABLE_FORM_COUNT} most frequent wrong words of each category. Counts are "
                "means, and are lower bounds because each learner stores only its "
                f"{self._results.manifest['analysis']['forms']} most frequent errors per stage. "
                "A rare category may therefore have none listed.",
                ["early", "late", "whole input"],
                self._build_form_rows(),
                build_error_form_data(self._results),
            ),
        ]
        return [
            Table(
                caption,
                ["condition", "category", *header],
                rows,
                len(rows) > _MAX_EXPANDED_ROWS or data is not category_data,
                name=name,
                data=data,
            )
            for name, caption, header, rows, data in tables
            if rows
        ]

    def _get_row_labels(self, row: Any) -> tuple[str, str]:
        return self._condition_labels[row.condition], self._category_labels[row.category]

    def _build_form_rows(self) -> list[list[str]]:
        texts = defaultdict(list)
        for row in select_frequent_forms(self._forms, _TABLE_FORM_COUNT).itertuples():
            count = format_number(row.count, int(row.count < 1))
            texts[row.condition, row.category, row.stage].append(f"{row.form} {count}")
        rows = [
            [label, category_label, *(", ".join(texts[name, category, key]) for key in PERIODS)]
            for name, label in self._condition_labels.items()
            for category, category_label in self._category_labels.items()
        ]
        return [row for row in rows if any(row[2:])]

    def _describe_changes(self, rows: pd.DataFrame) -> str:
        """Return the finding for the one cohort in `rows`, with medians if it has several cells.

        A category is then said to rise or fall only if it does so in every cell.
        """
        conditions = rows["condition"].unique().tolist()
        forms = rank_category_forms(self._forms, conditions)
        scope = self._condition_labels[conditions[0]]
        if len(conditions) > 1:
            scope = build_cohort_labels(self._results)[self._cohorts[conditions[0]]]
        scope += ", a fixed rule that does not learn" * self._fixed_rules.issuperset(conditions)
        scope += f", taking medians over its {len(conditions):,} conditions" * (len(conditions) > 1)
        prefix = f"From the early to the late stage in {scope}, "
        groups = rows.groupby("category", sort=False)
        occurs = (groups["early"].max() + groups["late"].max() > 0).to_numpy()
        rows = (
            groups.median(numeric_only=True)
            .assign(
                direction=groups["direction"].min().where(groups["direction"].nunique() == 1, 0),
                needs_control=groups["needs_control"].any(),
            )
            .reset_index()
        )
        if not occurs.any():
            return prefix + "there are no errors in either stage."
        clauses = [
            f"{self._format_subject(row.category, forms)} {_VERBS[row.direction]} from "
            + self._format_values(row, _STAGES, index == 0, row.needs_control)
            for index, row in enumerate(rows[occurs].itertuples())
        ]
        sentences = [prefix + clauses[0], *map(_capitalize, clauses[1:])]
        return " ".join(
            [f"{text}." for text in sentences]
            + self._describe_absence(rows.loc[~occurs, "category"], " in either stage")
        )

    def _summarize_changes(self) -> list[str]:
        """Return one finding per category, with medians over the conditions that have stages.

        Fixed rules are left out, unless there are no others.
        """
        is_fixed = self._staged["condition"].isin(self._fixed_rules)
        included = self._staged if is_fixed.all() else self._staged[~is_fixed]
        forms = rank_category_forms(self._forms, included["condition"].unique().tolist())
        findings: list[str] = []
        absent_categories = []
        for category, rows in included.groupby("category", sort=False):
            if not (rows["early"] + rows["late"]).any():
                absent_categories.append(category)
                continue
            values = self._format_values(
                rows.median(numeric_only=True), _STAGES, not findings, rows["needs_control"].any()
            )
            scope = format_count(len(rows), "condition")
            prefix = "" if findings else f"From the early to the late stage in {scope}, "
            subject = self._format_subject(category, forms)
            sentences = [_capitalize(f"{prefix}{subject} go from a median of {values}.")]
            if directions := [
                f"{_VERBS[direction]} in {'all ' * (count == len(rows) > 1)}"
                + format_count(count, "condition")
                for direction in (-1, 1)
                if (count := int((rows["direction"] == direction).sum()))
            ]:
                sentences.append(f"They {' and '.join(directions)}.")
            if rows["difference"].nunique() > 1:
                low, high = (
                    format_number(change, _choose_decimals(change), "+")
                    for change in rows["difference"].agg(["min", "max"])
                )
                sentences.append(f"The change ranges from {low} to {high}.")
            findings.append(" ".join(sentences))
        findings += self._describe_absence(absent_categories, " in either stage")
        if is_fixed.any():
            names = format_condition_list(self._results, self._staged.loc[is_fixed, "condition"])
            scope = "" if is_fixed.all() else ", and are left out of these medians"
            findings.append(f"Fixed rules do not learn{scope}: {names}.")
        return findings

    def _describe_whole_input(self, rows: pd.DataFrame) -> str:
        """Return the finding for the conditions in `rows`, with medians if there are several."""
        conditions = rows["condition"].unique().tolist()
        forms = rank_category_forms(self._forms, conditions)
        is_batch = self._results.conditions.set_index("condition").loc[conditions, "batch"].all()
        reason = "batch learning has no stages" if is_batch else "stages cannot be compared"
        scope = (
            self._condition_labels[conditions[0]]
            if len(conditions) == 1
            else f"{len(conditions)} conditions"
        )
        prefix = f"Over the whole input in {scope}, where {reason}, "
        groups = dict(list(rows.groupby("category", sort=False)))
        present = [category for category, group in groups.items() if group["overall"].any()]
        if not present:
            return prefix + "there are no errors."
        predicate = "occur at" if len(conditions) == 1 else "occur at a median of"
        clauses = [
            f"{self._format_subject(category, forms)} {'at' if index else predicate} "
            + self._format_values(
                groups[category].median(numeric_only=True), _WHOLE_INPUT, index == 0, False
            )
            for index, category in enumerate(present)
        ]
        absent = [category for category in groups if category not in present]
        sentence = f"{prefix}{format_list(clauses, len(clauses))}."
        return " ".join([sentence, *self._describe_absence(absent, "")])

    def _describe_absence(self, categories: Iterable[str], qualifier: str) -> list[str]:
        """Return a sentence that `categories` have no errors, or no sentence if there are none."""
        labels = [self._category_labels[category] for category in categories]
        if not labels:
            return []
        names = " or ".join(filter(None, [", ".join(labels[:-1]), labels[-1]]))
        return [f"There are no {names}{qualifier}."]

    def _describe_limits(self) -> str:
        """Return the sentences that qualify the other findings, or "" if none applies."""
        sentences, rows = [], self._staged
        if not has_function_word_lists(self._results):
            sentences.append("Errors are given by kind, as a corpus has no function-word list.")
        unit = get_sampling_unit_label(self._results)
        if rows["p"].notna().any():
            sentences.append(
                f"A change is called a rise or a fall only if an interval over {unit} excludes "
                f"zero and p < {SIGNIFICANCE_LEVEL} after adjustment for multiple comparisons."
            )
        elif rows["difference"].any():
            sentences.append(f"These changes have no interval over {unit}, and are not tested.")
        if rows["needs_control"].any():
            is_scheduled = any(map(has_scheduled_shares, self._results.manifest["settings"]))
            sentences.append(
                f"The {self._baseline_name} baseline does not learn, so its changes come from the "
                "speech. For errors that it never makes, the control is a run in shuffled order"
                f"{' with constant shares' * is_scheduled}."
            )
        sentences += describe_stage_confounds(self._results, self.staged_conditions)
        return " ".join(sentences)

    def _format_subject(self, category: str, forms: RankedForms) -> str:
        """Return the label of `category`, followed by its most frequent `forms` if it has any."""
        examples = [f"“{form}”" for form, _ in forms[category, "overall"][:_FINDING_FORM_COUNT]]
        return self._category_labels[category] + f" ({', '.join(examples)})" * bool(examples)

    def _format_values(
        self, row: Any, periods: tuple[str, ...], include_units: bool, include_baseline: bool
    ) -> str:
        """Format the rates, shares and any nonzero baseline rates of `row` in `periods`."""
        rates, shares, baseline_rates = (
            [getattr(row, period + suffix) for period in periods]
            for suffix in ("", "_share", "_baseline")
        )
        text = " to ".join(map(_format_rate, rates)) + f" {self._rate_unit}" * include_units
        # A period with no errors has an undefined share.
        details = [
            " to ".join("none" if pd.isna(share) else format_percent(share) for share in shares)
            + " of errors" * include_units
        ]
        if include_baseline and sum(baseline_rates) > 0:
            details.append(f"baseline rate {' to '.join(map(_format_rate, baseline_rates))}")
        return f"{text} ({'; '.join(details)})"


def _choose_decimals(rate: float) -> int:
    """Return the number of decimals for `rate`, so that a rare category does not round to zero."""
    return 3 if 0 < abs(rate) < 0.1 else 2 if 0 < abs(rate) < 1 else 1


def _format_rate(rate: float) -> str:
    return "0" if rate == 0 else format_number(rate, _choose_decimals(rate))


def _capitalize(text: str) -> str:
    """Uppercase the first character of `text`. Unlike `str.capitalize`, keep the rest unchanged."""
    return text[0].upper() + text[1:]
