"""Report sections that compare a run with published results."""

import json
from collections.abc import Iterable, Mapping
from functools import partial

import numpy as np
lazy from scipy.stats import chi2_contingency

from firstwords.analysis import figures
from firstwords.analysis.categories import ERROR_CATEGORIES
from firstwords.analysis.figures.schedules import get_schedules
from firstwords.analysis.figures.style import format_column_label
from firstwords.analysis.report.elements import (
    Element,
    FigureSpec,
    Section,
    Table,
    concatenate_columns,
    format_estimate,
    format_number,
    format_p_value,
)
from firstwords.analysis.report.excerpts import MAX_EXCERPT_ROW_COUNT
from firstwords.analysis.report.learner_design import list_informed_conditions
from firstwords.analysis.report.table_data import build_error_form_data, build_learner_data
from firstwords.analysis.results.tables import RunTables
from firstwords.analysis.statistics.comparisons import commonest_forms
from firstwords.analysis.statistics.labels import apply_condition_labels, format_mean_count
from firstwords.analysis.statistics.published import beside_published

# Lignos (2011), "Most frequent error tokens", in his spelling.
_LIGNOS_FORMS = {
    "early": "oh 209, a 184, thats-a 101, thank-you 45, some 39, all 31, any 31, it's-a 30, "
    "why-don't 28, don't-know 26, at-the 24, put-the 24, take-the 24, where's-the 24",
    "late": "a 441, oh 194, some 101, any 77, all 67, every 60, in 57, on 53, tee 41, be 40, "
    "more 39, huh 37, ta 28, an 27",
}
_LIGNOS_CATEGORY_COUNTS = {"early": (340, 350, 468, 107), "late": (675, 1050, 17, 21)}

# Gambell & Yang (2005), sections 3 and 4, keyed by the names that `describe` uses.
_GAMBELL_YANG_CORPUS_STATISTICS = {
    "words": 226_178,
    "syllables": 263_660,
    "distinct_syllable_pairs": 58_448,
    "monosyllable_after_monosyllable_share": 0.85,
}


def build_published_values_section(results: RunTables) -> Section | None:
    """Build the section on the scenario's published values, or return None if it has none."""
    rows = apply_condition_labels(results, beside_published(results, allow_empty=True)).dropna(
        subset="value"
    )
    if rows.empty:
        return None
    differences = rows["mean"] - rows["value"]
    table = Table(
        f"Values from {'; '.join(rows['source'].unique())}, compared with this run.",
        ["condition", "measure", "published", "this run", "difference", "the scenario's note"],
        [
            [
                row.condition,
                format_column_label(row.measure),
                format_number(row.value, 4).rstrip("0").ljust(5, "0"),
                format_estimate(row.mean, row.low, row.high, 4),
                format_number(difference, 3, "+"),
                row.note,
            ]
            for row, difference in zip(rows.itertuples(), differences, strict=True)
        ],
        name="published-values",
        data=build_learner_data(
            results, "published-values", "summary", rows["measure"].unique().tolist()
        ),
        max_row_count=MAX_EXCERPT_ROW_COUNT,
    )
    worst = rows.loc[differences.abs().idxmax()]
    finding = (
        f"This run matches {(differences.abs() <= 0.001).sum()} of the {len(rows)} published "
        f"values to within 0.001, and {(differences.abs() <= 0.025).sum()} to within 0.025. The "
        f"largest difference is in the {format_column_label(worst.measure)} of {worst.condition}: "
        f"{format_number(worst['mean'])}, compared with a published {format_number(worst.value)}."
    )
    return Section("Published values", [table], [finding])


def build_gambell_yang_section(results: RunTables) -> Section | None:
    """Build the section on corpus statistics, if the run replicates Gambell & Yang (2005)."""
    if results.manifest["analysis"]["replication"] != "gambell-yang-2005":
        return None
    corpus, convergence = results.manifest["settings"][0]["corpus"], results.tp_settling
    late_convergence = convergence[convergence["units"] > 100_000]
    rows = [
        [
            format_column_label(name),
            *(format_number(value, 2 * (published < 1)) for value in (published, corpus[name])),
        ]
        for name, published in _GAMBELL_YANG_CORPUS_STATISTICS.items()
    ]
    elements: list[Element] = [
        Table(
            "Statistics of their corpus and of this one.",
            ["statistic", "published", "this run"],
            rows,
            name="published-corpus",
        ),
        "Their extract of the Brown corpus is not available, so the counts differ. We count pairs "
        "within utterances; theirs may span utterance boundaries. Our last row is the proportion "
        "of non-utterance-final monosyllabic words that are followed by another monosyllabic word.",
    ]
    if len(convergence):
        caption = "Their Figure 1: the convergence of transitional probabilities."
        elements.append(FigureSpec("tp-settling", caption, partial(figures.tp_settling, results)))
    if len(late_convergence):
        elements.append(
            "They report a change of 10 to 30 per 1,000 syllables after the first 100,000. Here "
            f"the median is {late_convergence['change'].median():.0f} if a new pair counts as a "
            f"change from zero, and {late_convergence['change_of_known_pairs'].median():.0f} if it "
            "does not."
        )
    return Section("Gambell & Yang's corpus", elements)


def build_lignos_section(results: RunTables) -> Section | None:
    """Build the section on error forms and categories, if the run replicates Lignos (2011)."""
    if (
        results.manifest["analysis"]["replication"] != "lignos-2011"
        or "error_forms" not in results.tables
    ):
        return None
    condition = _find_condition_closest_to_lignos(results)
    forms = commonest_forms(results, [condition], allow_empty=True)
    form_tables = []
    for stage, text in _LIGNOS_FORMS.items():
        published = [item.split() for item in text.split(", ")]
        simulated = forms[forms["stage"] == stage].head(len(published))
        form_tables += [
            published,
            [[row.form, format_mean_count(row.count)] for row in simulated.itertuples()],
        ]
    header = [
        text
        for stage in _LIGNOS_FORMS
        for source in ("published", "this run")
        for text in (f"{stage}, {source}", "count")
    ]

    stages = results.stages[results.stages["condition"] == condition]
    counts = stages.groupby("stage")[list(ERROR_CATEGORIES)].mean()
    counts = counts.reindex(list(_LIGNOS_CATEGORY_COUNTS))
    counts_by_source: dict[str, Mapping[str, Iterable[float]]] = {
        "published, as printed": _LIGNOS_CATEGORY_COUNTS,
        "published, headings shifted (our inference)": {
            stage: np.roll(row, -1) for stage, row in _LIGNOS_CATEGORY_COUNTS.items()
        },
        "this run, all errors": {stage: counts.loc[stage] for stage in _LIGNOS_CATEGORY_COUNTS},
    }
    rows = [
        [source, stage, *(format_number(count, 0) for count in row)]
        for source, counts_by_stage in counts_by_source.items()
        for stage, row in counts_by_stage.items()
    ]
    elements: list[Element] = [
        Table(
            f"The most frequent wrong words in Lignos (2011) and in {condition}.",
            header,
            concatenate_columns(*form_tables),
            name="lignos-forms",
            data=build_error_form_data(results),
        ),
        Table(
            "Wrong words by category, counted as in Lignos (2011).",
            ["source", "stage", *map(format_column_label, ERROR_CATEGORIES)],
            rows,
            name="lignos-categories",
            data=build_learner_data(
                results, "lignos-categories", "stages", list(ERROR_CATEGORIES), ["stage"]
            ),
        ),
        "Lignos coded only the most frequent errors, so his totals are lower. His column headings "
        "appear to be shifted by one: the late function words that he lists sum to more than his "
        "printed total of 675, and he lists no late collocation against a printed total of 1,050. "
        "Read as other, function word, function collocation and content collocation, the table "
        "agrees with his lists and his argument. That reading is our inference.",
    ]
    if (counts.sum() > 0).all() and (counts.sum(axis=1) > 0).all():
        test = chi2_contingency(counts)
        elements.append(
            f"For replication only: his chi-squared test over error tokens gives χ²({test.dof}) = "
            f"{test.statistic:,.0f} here (p: {format_p_value(test.pvalue)}; published: < 0.0001). "
            "Tokens are not independent, so this test often finds a significant difference between "
            "runs of the same condition. The by-learner tests below do not have this problem."
        )
    return Section("Lignos's errors", elements)


def _find_condition_closest_to_lignos(results: RunTables) -> str:
    """Return the name of the condition whose settings best match those of Lignos (2011).

    The stress constraint has the largest weight, because a learner that uses it comes closest to
    his published error lists. A learner with prior knowledge or a schedule is a last resort.
    """
    informed_names, schedules = list_informed_conditions(results), get_schedules(results)

    def score_similarity(row: tuple[str, str, int]) -> int:
        name, parameters, environment_index = row
        caregiver = results.manifest["settings"][environment_index]["caregiver"]
        match_count = (caregiver["stress"] == "reduced") + (caregiver["order"] == "transcript")
        is_plain = name not in informed_names and not schedules[name]
        return int(match_count + 3 * (json.loads(parameters).get("usc") is True) + 6 * is_plain)

    rows = results.conditions[["condition", "parameters", "setting"]].itertuples(index=False)
    return str(max(rows, key=score_similarity)[0])
