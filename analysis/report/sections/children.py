"""Report sections that compare learners' errors with errors attested in children."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from firstwords.analysis import figures
from firstwords.analysis.children.attested_errors import (
    ALL_REPORTS,
    MIN_TARGETS,
    SOURCE_LABELLED_REPORTS,
    by_target,
    compute_child_likeness_by_source,
    errors_by_child,
    select_catalogue,
)
from firstwords.analysis.children.catalogue import MODEL_LABELLED, USER_CATALOGUE
from firstwords.analysis.children.families import MIN_FAMILIES, compute_family_interval
from firstwords.analysis.children.null_learners import find_null_conditions, include_null_learners
from firstwords.analysis.children.pooling import PooledResults
from firstwords.analysis.figures.selection import select_conditions
from firstwords.analysis.figures.sweep_outcomes import is_sampled_design
from firstwords.analysis.report.attested_findings import (
    describe_child_likeness,
    describe_errors_made,
)
from firstwords.analysis.report.elements import (
    DataFile,
    Element,
    FigureSpec,
    Section,
    Table,
    format_estimate,
    format_number,
)
from firstwords.analysis.report.excerpts import MAX_EXCERPT_ROW_COUNT
from firstwords.analysis.report.notes import should_describe_individually
from firstwords.analysis.report.null_comparison import (
    MARGIN_HEADER,
    NULL_LEARNERS_TEXT,
    format_margin_cells,
)
from firstwords.analysis.report.table_data import build_learner_data
from firstwords.analysis.results.tables import RunTables
from firstwords.analysis.statistics.bounds import get_difference_bounds
from firstwords.analysis.statistics.formatting import format_percent
from firstwords.analysis.statistics.labels import (
    build_condition_labels,
    format_mean_count,
    format_null_label,
    get_sampling_unit_label,
)

_TITLE = "Children's errors"
_MAX_EXPANDED_ROWS = 24
_FAMILY_TEXT = (
    "Targets that share their first or last part, such as a verb plus “it”, form a family and are "
    "not independent. Intervals are therefore over families, not targets or learners, and fewer "
    f"than {MIN_FAMILIES} families give no interval and no claim."
)
_LABEL_TEXT = (
    "A target is source-labelled if a source states how the child segmented it. Otherwise a "
    "language model inferred the segmentation, and the target is model-labelled."
)


def build_attested_errors_section(results: RunTables) -> Section | None:
    """Build the section on the built-in catalogue, or return None if the run has no use for it."""
    if "attested" in results.tables:
        names = set(results.catalogue["catalogue"]) - {USER_CATALOGUE}
        return _build_catalogue_section(results, names.pop(), _TITLE) if names else None
    if "liaison" in results.tables or not results.manifest["analysis"]["built_in_catalogue"]:
        return None
    return Section(
        _TITLE,
        [
            "The built-in catalogue is English and requires an orthographic or ARPAbet corpus, so "
            "no comparison was made. For French children's liaison errors, set [caregiver] "
            "liaison. To use your own catalogue, set [analysis] attested."
        ],
    )


def build_custom_catalogue_section(results: RunTables) -> Section | None:
    """Build the section on the user's catalogue, or return None if the run has none."""
    if "attested" in results.tables and USER_CATALOGUE in set(results.catalogue["catalogue"]):
        return _build_catalogue_section(results, USER_CATALOGUE, f"{_TITLE} in your catalogue")
    return None


def _build_catalogue_section(results: RunTables, catalogue: str, title: str) -> Section:
    reports = select_catalogue(results, catalogue)
    has_model_labels = MODEL_LABELLED in set(reports["labelled_by"])
    conditions = select_conditions(results)["condition"].tolist()
    null_conditions, labels = find_null_conditions(results), build_condition_labels(results)
    targets, data = _read_targets(results, catalogue), build_attested_data(results)
    targets["label"] = targets["condition"].map(labels)
    null_cohorts = targets.loc[targets["reference"], "cohort"]
    null_labels = {name: format_null_label(results, name) for name in null_cohorts.unique()}
    targets.loc[targets["reference"], "cohort"] = null_cohorts.map(null_labels)
    likeness = compute_child_likeness_by_source(results, catalogue)
    filename_prefix = "own-" * (catalogue == USER_CATALOGUE)
    matched_properties = (
        "length, frequency and utterance position"
        if results.manifest["analysis"]["match_position"]
        else "length and frequency"
    )
    elements: list[Element] = [
        "The catalogue lists errors that children are reported to have made. It is not a sample, "
        "so the absence of an error is uninformative. The rate at which learners make each error "
        "(a target) is ranked among the rates of 20 control sequences from the corpus, matched "
        f"for {matched_properties}. Child-likeness is the mean of those percentiles, and 0.5 is "
        "chance. A target that is never made ties with the controls that are never made.",
        " ".join([_FAMILY_TEXT, *[_LABEL_TEXT] * has_model_labels]),
        *[NULL_LEARNERS_TEXT] * any(null_conditions.values()),
    ]
    if (likeness.loc[likeness["condition"].isin(conditions), "targets"] >= MIN_TARGETS).any():
        caption = f"Child-likeness, for each kind of error with at least {MIN_TARGETS} targets."
        create_figure = partial(figures.child_likeness, results, catalogue=catalogue)
        elements.append(FigureSpec(f"{filename_prefix}child-likeness", caption, create_figure))
    if targets.loc[targets["condition"].isin(conditions), "rate"].notna().any():
        caption = "The rate of each attested error that is possible and whose words were heard."
        create_figure = partial(figures.attested_targets, results, catalogue=catalogue)
        elements.append(FigureSpec(f"{filename_prefix}attested", caption, create_figure))
    likeness["condition"] = [labels.get(name, name) for name in likeness["condition"]]
    unit = get_sampling_unit_label(results)
    elements += [
        *_build_likeness_tables(likeness, filename_prefix, data),
        _build_target_table(targets, null_conditions, unit, f"{filename_prefix}targets", data),
        *_build_per_child_elements(
            results.unpooled_results if isinstance(results, PooledResults) else results, catalogue
        ),
        _build_catalogue_table(reports),
    ]
    findings = [
        describe_errors_made(targets, not should_describe_individually(results, labels)),
        *describe_child_likeness(likeness, has_model_labels),
    ]
    if catalogue == USER_CATALOGUE:
        findings = [f"In your catalogue, {text[0].lower()}{text[1:]}" for text in findings]
    return Section(title, elements, findings)


def build_attested_data(results: RunTables) -> DataFile:
    """Return each learner's rate, percentile and probe on each attested error, by stage."""
    measures, keys = ["rate", "percentile", "probe"], ["stage", "target", "kind"]
    stages = ["early", "late", "all"]
    return build_learner_data(results, "attested", "attested", measures, keys, stage=stages)


def _read_targets(results: RunTables, catalogue: str) -> pd.DataFrame:
    """Return `by_target`, with `cohort` and the early and late rate and probe."""
    cohorts = include_null_learners(results).conditions[["condition", "cohort"]]
    targets = by_target(results, catalogue=catalogue, allow_empty=True).merge(cohorts)
    for stage in ("early", "late"):
        stage_rates = by_target(results, stage, allow_empty=True)[
            ["condition", "target", "rate", "probe"]
        ]
        targets = targets.merge(
            stage_rates, "left", ["condition", "target"], suffixes=("", f"_{stage}")
        )
    return targets


def _format_condition(name: str, is_null: bool) -> str:
    return f"{name} (null learner)".replace(") (", ", ") if is_null else name


def _build_per_child_elements(results: RunTables, catalogue: str) -> list[Element]:
    """Compare each named child's errors between that child's learners and all other learners."""
    errors = errors_by_child(results, catalogue, allow_empty=True)
    elements: list[Element] = []
    if (
        catalogue == USER_CATALOGUE
        and errors.empty
        and select_catalogue(results, USER_CATALOGUE)["child"].any()
    ):
        elements.append(
            "The catalogue names children, but none has a household in this run. Set "
            'household = "child", and use the same names as the transcripts.'
        )
    if errors.empty:
        return elements
    errors["condition"] = [
        _format_condition(row.condition, row.reference) for row in errors.itertuples()
    ]
    reports = select_catalogue(results, catalogue)
    source_labelled = set(reports.loc[reports["labelled_by"] != MODEL_LABELLED, "target"])
    ranked = errors.dropna(subset=["percentile", "others_percentile"])
    summary_rows = [
        [*key, *_format_child_cells(rows, source_labelled)]
        for key, rows in ranked.groupby(["child", "condition"], sort=False)
    ]
    detail_rows = [
        [
            *(row.child, row.child_units, row.condition, format_mean_count(row.opportunities)),
            *map(format_percent, (row.rate, row.others_rate)),
            *(format_number(value, 2) for value in (row.percentile, row.others_percentile)),
        ]
        for row in errors.sort_values(["child", "target"], kind="stable").itertuples()
    ]
    return [
        "Some reports name a child in this run. If the input caused that child's errors, learners "
        "exposed to it should rank those errors higher than do learners exposed to other "
        "children's input.",
        Table(
            "The mean percentile of each child's errors. The interval is over their families.",
            [
                *("child", "condition", "errors", "families", "never made", "same child's input"),
                *("other input", "difference", "source-labelled errors", "their percentile"),
            ],
            sorted(summary_rows, key=lambda row: str(row[0])),
            is_collapsed=len(summary_rows) > _MAX_EXPANDED_ROWS,
            name="errors-by-child",
            data=build_attested_data(results),
        ),
        Table(
            "The individual errors of each child.",
            [
                *("child", "segmentation", "condition", "opportunities"),
                *("rate", "rate, other input", "percentile", "percentile, other input"),
            ],
            detail_rows,
            is_collapsed=True,
            name="targets-by-child",
            data=build_attested_data(results),
        ),
    ]


def _format_child_cells(errors: pd.DataFrame, source_labelled: set[str]) -> list[int | str]:
    """Summarise one child's ranked `errors` in one condition."""
    family_ids, families = pd.factorize(errors["kind"] + errors["family"])
    differences = (errors["percentile"] - errors["others_percentile"]).to_numpy()
    percentiles = errors.loc[errors["target"].isin(source_labelled), "percentile"]
    return [
        *(len(errors), len(families), int((errors["rate"] == 0).sum())),
        *(format_number(errors[name].mean(), 2) for name in ("percentile", "others_percentile")),
        format_estimate(
            *compute_family_interval(differences, family_ids, get_difference_bounds("percentile"))[
                :3
            ],
            2,
            "+",
        ),
        *(len(percentiles), format_number(percentiles.mean(), 2)),
    ]


def _build_likeness_tables(
    likeness: pd.DataFrame, name_prefix: str, data: DataFile
) -> Iterator[Table]:
    """Yield the tables of child-likeness: one per label subset, then one by kind of source."""
    header = ["targets", "families", "never made", "child-likeness"]

    def format_cells(row: pd.Series) -> list[int | str]:
        estimate = format_estimate(row.child_likeness, row.low, row.high, 2)
        return [row.targets, row.families, row.never_made, estimate]

    likeness = likeness.sort_values("kind", ascending=False, kind="stable")
    label_subsets = [ALL_REPORTS, SOURCE_LABELLED_REPORTS]
    for subset in label_subsets:
        rows = [
            [row.condition, row.kind, *format_cells(row), *format_margin_cells(row)]
            for row in likeness[likeness["reports"] == subset].itertuples()
        ]
        yield Table(
            f"Child-likeness on {subset} targets, with intervals over families.",
            ["condition", "kind", *header, *MARGIN_HEADER],
            rows,
            is_collapsed=len(rows) > _MAX_EXPANDED_ROWS,
            name=f"{name_prefix}child-likeness-{subset}",
            data=data,
        )
    by_source = likeness[~likeness["reports"].isin(label_subsets)]
    yield Table(
        "Child-likeness by kind of source.",
        ["condition", "kind", "reports", *header],
        [
            [
                *(_format_condition(row.condition, row.reference), row.kind),
                *(row.reports.replace("_", " "), *format_cells(row)),
            ]
            for row in by_source.itertuples()
        ],
        is_collapsed=True,
        name=f"{name_prefix}child-likeness-by-source",
        data=data,
    )


def _build_target_table(
    targets: pd.DataFrame,
    null_conditions: dict[str, list[str]],
    sampling_unit: str,
    name: str,
    data: DataFile,
) -> Table:
    """Tabulate each condition's `targets`, with the highest percentile among its null learners."""
    pairs = pd.Series(null_conditions, dtype=object).explode().dropna()
    null_percentiles = (
        pd.DataFrame({"cell": pairs.index, "condition": pairs.to_numpy()}, dtype=str)
        .merge(targets[["condition", "target", "percentile"]])
        .groupby(["cell", "target"])["percentile"]
        .max()
        .to_dict()
    )
    return Table(
        f"Each attested error: its rate by stage, the proportion of {sampling_unit} for which it "
        "occurred at least once, and the proportion of probes that elicit it after each stage.",
        [
            *("condition", "child's segmentation", "kind", "family", "opportunities"),
            *("early", "late", sampling_unit, "percentile", "highest null learner"),
            *("early probe", "late probe", "note"),
        ],
        [
            [
                *(row.label, row.child_units, row.kind, row.family),
                format_mean_count(row.opportunities),
                *map(format_percent, (row.rate_early, row.rate_late, row.learners)),
                format_number(row.percentile, 2),
                format_number(null_percentiles.get((row.condition, row.target)), 2),
                *map(format_percent, (row.probe_early, row.probe_late)),
                "" if row.status == "ranked" else row.status,
            ]
            for row in targets[~targets["reference"]].itertuples()
        ],
        is_collapsed=True,
        name=name,
        data=data,
    )


def _build_catalogue_table(reports: pd.DataFrame) -> Table:
    columns = ["target", "child_units", "child", "age_months", "source", "labelled_by"]
    return Table(
        "The catalogue. A report from the paper that proposed a model is not an independent test "
        "of that model.",
        ["adult form", "child's segmentation", "child", "age (months)", "source", "labelled by"],
        reports[columns].drop_duplicates().to_numpy().tolist(),
        is_collapsed=True,
        name="catalogue",
        max_row_count=MAX_EXCERPT_ROW_COUNT,
    )


def describe_catalogue_method(results: RunTables) -> Iterator[str]:
    """Yield the Methods sentences on attested errors, if the run has any."""
    analysis = results.manifest["analysis"]
    if "attested" in results.tables:
        position = ", utterance position" * analysis["match_position"]
        yield (
            "Each error attested in children was ranked, by how often a learner made it, among 20 "
            f"control sequences from the corpus matched for length{position} and frequency; "
            "child-likeness is the mean percentile."
        )
        if is_sampled_design(results) and USER_CATALOGUE not in set(results.catalogue["catalogue"]):
            return  # the report then has no interval or probe
        yield (
            "Errors that share their first or last part form a family. Intervals used the "
            "delete-one-family jackknife with Satterthwaite degrees of freedom, and required "
            f"{MIN_FAMILIES} families. With learning disabled, learners were probed with each "
            f"target in the carrier sentence “{analysis['carrier'].replace('{}', '…')}”."
        )
