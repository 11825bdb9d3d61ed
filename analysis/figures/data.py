"""The long-format data behind a figure, which is read only when it is requested."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from weakref import WeakKeyDictionary

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase

from firstwords.agents.core.errors import InputError
from firstwords.analysis.results.arguments import describe_value
from firstwords.analysis.results.tables import RunTables
from firstwords.analysis.statistics.long_format import melt_measures

type DataSource = Callable[[], Iterable[pd.DataFrame]]

# Not an attribute of the figure, whose pickle would then include the run's tables.
_SOURCES: WeakKeyDictionary[Axes, DataSource] = WeakKeyDictionary()


def get_figure_data(figure: FigureBase | Axes) -> pd.DataFrame:
    """Return the data behind a figure, with a row for each learner, plotted point and measure.

    The columns are `cohort`, `condition`, `reference` (true for a baseline or null learner), the
    swept keys, `replicate`, those that identify the point, `learner` (a unique id), `measure`,
    `value`, and its `numerator` and `denominator` if it is a ratio of counts.

    Args:
        figure: A figure that a function of `figures` returned, or an Axes in which one drew.

    Example:
        get_figure_data(error_types(results)).to_csv("errors.csv", index=False)
    """
    table = pd.concat(iter_figure_data(figure), ignore_index=True)
    return table.astype(dict.fromkeys(table.select_dtypes("category"), "str"))


def iter_figure_data(figure: FigureBase | Axes) -> Iterator[pd.DataFrame]:
    """Return the rows of `get_figure_data` in batches of a few hundred learners."""
    axes = figure.findobj(Axes) if isinstance(figure, FigureBase) else [figure]
    sources = {_SOURCES[ax] for ax in axes if isinstance(ax, Axes) and ax in _SOURCES}
    if not sources:
        raise InputError(
            "figure must be one that a function of figures drew in this process, and not a copy; "
            f"got {describe_value(figure)}."
        )
    if len(sources) > 1:
        raise InputError(
            f"figure must hold one plot of firstwords; got {len(sources)}. Pass one of its Axes."
        )
    return iter(sources.pop()())


def register_data_source(axes: Iterable[Axes], source: DataSource) -> None:
    """Make `source`, which must not refer to `axes`, supply their data."""
    _SOURCES.update(dict.fromkeys(axes, source))


def melt_learner_rows(
    results: RunTables,
    rows: pd.DataFrame,
    measures: Sequence[str],
    keys: Sequence[str] = (),
    is_reference: bool = False,
    error_total: str | None = None,
) -> pd.DataFrame:
    """Return `melt_measures` of `rows`, with the design columns of their conditions in `results`.

    `is_reference` says that `results` holds baselines or null learners. Their `learner` ids have a
    prefix, because a cohort can have the same name.
    """
    design = results.conditions.reindex(columns=["cohort", "condition", *results.manifest["swept"]])
    if results.manifest.get("pooled"):  # each replicate is a child
        keys = ["child", *keys]
    return melt_with_design(design, rows, measures, keys, is_reference, error_total)


def melt_with_design(
    design: pd.DataFrame,
    rows: pd.DataFrame,
    measures: Sequence[str],
    keys: Sequence[str] = (),
    is_reference: bool = False,
    error_total: str | None = None,
) -> pd.DataFrame:
    """Return `melt_learner_rows`, given the `cohort`, `condition` and swept keys in `design`."""
    design_keys = ["cohort", "condition", "reference", *design.columns[2:]]
    rows = rows.drop(columns=design.columns.drop("condition"), errors="ignore").merge(design)
    rows["reference"] = is_reference
    table = melt_measures(rows, measures, [*design_keys, *keys], error_total)
    if is_reference:
        table["learner"] = table["learner"].cat.rename_categories("reference {}".format)
    return table[[*design_keys, *table.columns.drop(design_keys)]]


def iter_table_data(
    sources: Iterable[tuple[RunTables, Iterable[str]]],
    table_name: str,
    measures: Sequence[str],
    keys: Sequence[str] = (),
    select_rows: Callable[[pd.DataFrame], pd.DataFrame] | None = None,
) -> Iterator[pd.DataFrame]:
    """Yield `melt_learner_rows` of a table, or of `select_rows` of each batch of it.

    `sources` pairs a run with the names of its conditions to read. All but the first are baselines
    or null learners.
    """
    for index, (source, names) in enumerate(sources):
        if table_name in source.tables:
            for rows in source.read_batches(table_name, condition=list(names)):
                selected = select_rows(rows) if select_rows else rows
                selected = selected.assign(**{key: None for key in keys if key not in selected})
                yield melt_learner_rows(source, selected, measures, keys, index > 0)
