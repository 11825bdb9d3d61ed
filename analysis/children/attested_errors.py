"""Rates of children's attested errors, compared with matched controls and across children."""

from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from firstwords.agents.core.errors import InputError
from firstwords.analysis.categories import STAGES
from firstwords.analysis.children.catalogue import MODEL_LABELLED
from firstwords.analysis.children.families import assign_families, compute_family_interval
from firstwords.analysis.children.null_learners import (
    MARGIN_COLUMNS,
    compute_null_margins,
    find_null_conditions,
    include_null_learners,
)
from firstwords.analysis.children.pooling import list_children, strip_child_from_conditions
from firstwords.analysis.children.thresholds import MIN_OPPORTUNITIES
from firstwords.analysis.results.arguments import check_name, describe_value, require_rows
from firstwords.analysis.results.tables import RunTables, check_results
from firstwords.analysis.statistics.bounds import Bounds, get_difference_bounds
from firstwords.analysis.statistics.input_metadata import EnvironmentMetadata
from firstwords.analysis.statistics.intervals import Difference

MIN_TARGETS = 5  # a mean over fewer targets is neither plotted nor reported as a finding
CHANCE_PERCENTILE = 0.5
_LEAD_OVER_CHANCE_BOUNDS = Bounds(-CHANCE_PERCENTILE, 1 - CHANCE_PERCENTILE)
ALL_REPORTS, SOURCE_LABELLED_REPORTS = "all", "source-labelled"
# A report needs the table for its section, and again for each width of its figure.
_LIKENESS_CACHE: WeakKeyDictionary[RunTables, dict[str | None, pd.DataFrame]] = WeakKeyDictionary()
_LIKENESS_COLUMNS = [
    *("condition", "kind", "targets", "child_likeness", "low", "high"),
    *("reference", "families", "never_made"),
]
_BY_CHILD_COLUMNS = [
    *("condition", "child", "target", "child_units", "kind", "opportunities", "rate"),
    *("percentile", "others_rate", "others_percentile", "family", "reference"),
]


def select_catalogue(results: RunTables, name: str | None = None) -> pd.DataFrame:
    """Return the rows of the `catalogue` table that belong to catalogue `name` (default: all).

    Raise InputError if the run has no such catalogue.
    """
    check_results(results)
    if "catalogue" not in results.tables:
        raise InputError(
            "these results have no catalogue of attested errors. The built-in catalogue requires "
            "an English corpus and analysis.built_in_catalogue = true, and analysis.attested "
            "adds your own. An experiment has none."
        )
    table = results.catalogue
    if name is None:
        return table
    names = table["catalogue"].unique().tolist()
    if not isinstance(name, str) or name not in names:
        raise InputError(
            f"catalogue must be one of this run's ({', '.join(names)}); got {describe_value(name)}."
        )
    return table[table["catalogue"] == name]


def by_target(
    results: RunTables,
    stage: str = "all",
    catalogue: str | None = None,
    *,
    allow_empty: bool = False,
) -> pd.DataFrame:
    """Return one row per condition and attested target, then the null learners' rows.

    `opportunities`, `rate`, `percentile` and `probe` are means over learners. `learners` is the
    proportion that made the error at least once. `status` is "ranked", or the reason why not.
    `family` groups the targets that share a first or last part. `reference` marks a null learner.

    Args:
        results: A finished run.
        stage: "early", "middle", "late" or "all".
        catalogue: "built-in" or "own", to keep only that catalogue's targets (default: both).
        allow_empty: Return an empty table instead of raising if `stage` has no rows.
    """
    targets = select_catalogue(results, catalogue).drop_duplicates(["setting", "target"])
    check_name("stage", stage, (*STAGES, "all"), "a stage")
    results = include_null_learners(results)
    measures = ["opportunities", "rate", "percentile", "probe"]
    keys = ["condition", "target", "kind"]
    batches = results.read_batches("attested", [*keys, *measures, "made"], stage=stage)
    rows = pd.concat(batches, ignore_index=True)
    rows["learners"] = (rows["made"] > 0).where(rows["rate"].notna()).astype(float)
    table = rows.groupby(keys, sort=False)[[*measures, "learners"]].mean().reset_index()

    table = table[table["target"].isin(targets["target"])].reset_index(drop=True)
    reason = f"stage must be one that this run has; got '{stage}'. Pass stage='all'."
    require_rows(table, allow_empty, reason)
    metadata = table[keys].merge(results.conditions[["condition", "setting", "reference"]], "left")
    metadata = metadata.merge(targets, on=["setting", "target"], how="left")
    statuses = {
        "ranked": table["percentile"].notna(),
        "cannot be pronounced": ~metadata["pronounced"].astype(bool),
        "cannot be made with this unit": ~metadata["possible"].astype(bool),
        "never heard": table["opportunities"] == 0,
        f"heard under {MIN_OPPORTUNITIES} times": table["opportunities"] < MIN_OPPORTUNITIES,
    }
    table["status"] = np.select(list(statuses.values()), list(statuses), "no controls")
    return table.assign(
        child_units=metadata["child_units"],
        family=table["target"].map(assign_families(targets)),
        reference=metadata["reference"],
    )


def child_likeness(
    results: RunTables,
    stage: str = "all",
    source_kind: str | None = None,
    model_labelled: bool = True,
    catalogue: str | None = None,
    *,
    allow_empty: bool = False,
) -> pd.DataFrame:
    """Return the mean percentile of the targets by condition and error kind. Chance is 0.5.

    `low` and `high` bound a 95% interval over the `families` of the ranked `targets`, and are NaN
    with fewer than five families. `never_made` counts the ranked targets that no learner of the
    condition makes. `reference` marks the null learners. `margin`, from `margin_low` to
    `margin_high`, is the lead over `closest_null`, paired by target. `beats_null` is true if the
    condition's lead over chance and over every null learner has an interval above 0.

    Args:
        results: A finished run.
        stage: "early", "middle", "late" or "all".
        source_kind: Keep only the targets with a report from this kind of source (default: all).
        model_labelled: If False, keep only the targets whose source states the segmentation.
        catalogue: "built-in" or "own", to keep only that catalogue's targets (default: both).
        allow_empty: Return an empty table instead of raising if no target is ranked.
    """
    reports = select_catalogue(results, catalogue)
    if not isinstance(model_labelled, bool | np.bool_):
        raise InputError(
            f"model_labelled must be True or False; got {describe_value(model_labelled)}."
        )
    if source_kind is not None:
        source_kinds = reports["source_kind"].dropna().unique().tolist()
        check_name("source_kind", source_kind, source_kinds, "a kind of source in the catalogue")
        reports = reports[reports["source_kind"] == source_kind]
    if not model_labelled:
        reports = reports[reports["labelled_by"] != MODEL_LABELLED]
        reason = (
            "model_labelled=False leaves no reports, because all those selected are model-labelled."
        )
        require_rows(reports, allow_empty, reason)
    targets = by_target(results, stage, catalogue, allow_empty=allow_empty)
    statuses = targets.loc[targets["target"].isin(reports["target"]), "status"].unique()
    reason = (
        f"child_likeness requires a ranked target in stage '{stage}'; got only the statuses "
        f"{statuses.tolist()}. by_target gives the status of each target."
    )
    table = _compute_likeness(targets, reports, find_null_conditions(results))
    return require_rows(table, allow_empty, reason)


def compute_child_likeness_by_source(results: RunTables, catalogue: str | None) -> pd.DataFrame:
    """Return `child_likeness` for subsets of the reports in `catalogue`, named in `reports`.

    The subsets are ALL_REPORTS; SOURCE_LABELLED_REPORTS, if some reports are model-labelled; and
    each kind of source, if there are several. Only the first two have margins over null learners.
    """
    tables = _LIKENESS_CACHE.setdefault(results, {})
    if catalogue not in tables:
        tables[catalogue] = _compute_likeness_of_subsets(results, catalogue)
    return tables[catalogue].copy()


def _compute_likeness_of_subsets(results: RunTables, catalogue: str | None) -> pd.DataFrame:
    reports, null_conditions = select_catalogue(results, catalogue), find_null_conditions(results)
    subsets = [(ALL_REPORTS, reports, null_conditions)]
    if (is_model_labelled := reports["labelled_by"] == MODEL_LABELLED).any():
        subsets.append((SOURCE_LABELLED_REPORTS, reports[~is_model_labelled], null_conditions))
    if reports["source_kind"].nunique() > 1:
        groups = reports.groupby("source_kind", sort=False)
        subsets += [(f"source: {source_kind}", rows, {}) for source_kind, rows in groups]
    targets = by_target(results, catalogue=catalogue, allow_empty=True)
    tables = [
        _compute_likeness(targets, rows, comparators).assign(reports=name)
        for name, rows, comparators in subsets
    ]
    return pd.concat([table for table in tables if len(table)] or tables[:1], ignore_index=True)


def errors_by_child(
    results: RunTables, catalogue: str | None = None, *, allow_empty: bool = False
) -> pd.DataFrame:
    """Return one row per condition and error that the catalogue attributes to a child of the run.

    `opportunities`, `rate` and `percentile` are those of the learners who hear that child's
    caregivers. `others_rate` and `others_percentile` are the means over the other children.
    `reference` marks the null learners.

    Args:
        results: A finished run with `household = "child"`.
        catalogue: "built-in" or "own" (default: both).
        allow_empty: Return an empty table instead of raising if no error is attributed.

    Example:
        errors_by_child(results).query("child == 'Adam'")
    """
    reports, environments = select_catalogue(results, catalogue), results.manifest["settings"]
    if results.manifest.get("pooled"):
        raise InputError("errors_by_child is by child. Pass the results without pool_children.")
    attributions = {
        (environments[row.setting]["child"], row.target)
        for row in reports.itertuples()
        if _matches_child(row.child, environments[row.setting])
    }
    if not attributions:
        reason = (
            'errors_by_child requires household = "child", and a catalogue whose child column '
            f"names one of the run's children; got the children {list_children(results)}."
        )
        return require_rows(pd.DataFrame(columns=_BY_CHILD_COLUMNS), allow_empty, reason)
    conditions = include_null_learners(results).conditions
    rows = by_target(results, catalogue=catalogue).merge(conditions[["condition", "child"]])
    rows["condition"] = strip_child_from_conditions(rows)
    is_attributed = pd.MultiIndex.from_frame(rows[["child", "target"]]).isin(attributions)
    other_means = (
        rows[~is_attributed].groupby(["condition", "target"])[["rate", "percentile"]].mean()
    )
    table = rows[is_attributed].merge(other_means.add_prefix("others_").reset_index(), how="left")
    return table[_BY_CHILD_COLUMNS]


def _compute_likeness(
    targets: pd.DataFrame, reports: pd.DataFrame, null_conditions: dict[str, list[str]]
) -> pd.DataFrame:
    """Return the table of `child_likeness` for the rows of `by_target` that `reports` attest."""
    ranked = targets[targets["target"].isin(reports["target"]) & (targets["status"] == "ranked")]
    tables = [
        _compute_kind_likeness(rows, null_conditions)
        for _, rows in ranked.groupby("kind", sort=False)
    ]
    if not tables:
        return pd.DataFrame(columns=[*_LIKENESS_COLUMNS, *MARGIN_COLUMNS]).astype(
            {"reference": bool, "beats_null": bool}
        )
    table = pd.concat(tables)
    order = pd.Index(ranked["condition"].unique()).get_indexer(table["condition"])
    return table.iloc[np.argsort(order, kind="stable")].reset_index(drop=True)


def _compute_kind_likeness(
    ranked: pd.DataFrame, null_conditions: dict[str, list[str]]
) -> pd.DataFrame:
    """Return a row of `child_likeness` per condition, given the `ranked` targets of one kind."""
    grid = ranked.pivot(index="condition", columns="target", values="percentile")
    percentiles = dict(zip(grid.index, grid.to_numpy(), strict=True))
    families = ranked.drop_duplicates("target").set_index("target")["family"]
    family_ids, _ = pd.factorize(families[grid.columns])

    def compute_difference(name: str, null_name: str | None) -> Difference:
        if null_name is None:
            lead, bounds = percentiles[name] - CHANCE_PERCENTILE, _LEAD_OVER_CHANCE_BOUNDS
        else:
            lead = percentiles[name] - percentiles.get(null_name, np.nan)
            bounds = get_difference_bounds("percentile")
        return compute_family_interval(lead, family_ids, bounds)

    table = (
        ranked.assign(never_made=ranked["rate"] == 0)
        .groupby(["condition", "kind", "reference"], sort=False)
        .agg(
            targets=("target", "size"),
            families=("family", "nunique"),
            never_made=("never_made", "sum"),
        )
        .reset_index()
    )
    names = table["condition"].tolist()
    table[["child_likeness", "low", "high"]] = [
        compute_family_interval(percentiles[name], family_ids, "percentile")[:3] for name in names
    ]
    comparators = {name: null_conditions.get(name, []) for name in names}
    margins = compute_null_margins(comparators, compute_difference)
    return table[_LIKENESS_COLUMNS].merge(margins)


def _matches_child(reported_child: str, environment: EnvironmentMetadata) -> bool:
    """Return whether `reported_child` names the child of `environment`.

    Names recur across studies, so a study prefix, as in "Brown/Adam", must occur in the run's
    prefix for that child or, if it has none, in the corpus label or a source file name.
    """
    study, _, name = reported_child.casefold().rpartition("/")
    run_study, _, run_name = (environment["child"] or "").casefold().rpartition("/")
    if not name or name != run_name:
        return False
    file_names = environment["corpus"]["account"]["sources"]
    return study in (run_study or " ".join([environment["label"], *file_names]).casefold())
