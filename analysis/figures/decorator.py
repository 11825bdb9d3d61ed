"""The decorator that gives every figure function its `width`, `labels` and `ax`."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from numbers import Real
from typing import Any, Concatenate, Literal, Protocol

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from firstwords.agents.core.errors import InputError
from firstwords.analysis.figures.data import register_data_source
from firstwords.analysis.figures.labels import Labels
from firstwords.analysis.figures.layout import Layout
from firstwords.analysis.figures.rc_params import USER_AXES_RC_PARAMS, resolve_rc_params
from firstwords.analysis.results.arguments import describe_value
from firstwords.analysis.results.tables import check_results

type Width = Literal["column", "page"] | float

NAMED_WIDTHS = {"column": 3.35, "page": 7.0}  # inches
_MIN_WIDTH, _MAX_WIDTH = 2, 50
_OPTIONS_DOCSTRING = """
Keyword Args:
    width: "column" (3.35 inches), "page" (7 inches, the default), or a number of inches.
    labels: Text to display in place of the names of conditions, cohorts, categories, measures
        and keys, or of a whole title or axis label. Example: {"tp": "TP", "token_f": "F"}.
    ax: The Axes to draw in, or a list with one for each panel, in place of a new figure.
"""


class FigureFunction(Protocol):
    """A public figure function."""

    def __call__(
        self,
        *args: Any,
        width: Width | None = None,
        labels: Mapping[str, str] | None = None,
        ax: Axes | Sequence[Axes] | None = None,
        **kwargs: Any,
    ) -> Figure:
        """Return the figure. `help` lists the function's own arguments."""


def define_figure(plot: Callable[Concatenate[Layout, ...], None]) -> FigureFunction:
    """Turn `plot(layout, source, ...)` into `plot(source, ..., *, width, labels, ax) -> Figure`.

    `plot` runs under the rcParams for print. It creates its panels with `layout`, and sets
    `layout.data_source`. A `source` whose parameter is named `results` must be a run.

    A report may render the figure in another process, so the figure must be picklable: its artists
    must not reference a lambda or a local function.
    """
    own_parameters = list(inspect.signature(plot).parameters.values())[1:]
    source_name = own_parameters[0].name

    def create_figure(
        *args: Any,
        width: Width | None = None,
        labels: Mapping[str, str] | None = None,
        ax: Axes | Sequence[Axes] | None = None,
        **kwargs: Any,
    ) -> Figure:
        source = signature.bind(*args, **kwargs).arguments[source_name]
        if source_name == "results":
            check_results(source)
        if ax is not None and width is not None:
            raise InputError(f"width must be omitted if ax is given; got {describe_value(width)}.")
        with mpl.rc_context(resolve_rc_params(None if ax is None else USER_AXES_RC_PARAMS)):
            layout = Layout(_parse_width(width), Labels(labels), _parse_axes(ax))
            plot(layout, *args, **kwargs)
            figure = layout.finish()
        layout.labels.check_names(source)
        if layout.data_source:
            register_data_source(layout.axes, layout.data_source)
        return figure

    options = list(inspect.signature(create_figure).parameters.values())[1:-1]
    signature = inspect.Signature([*own_parameters, *options], return_annotation=Figure)
    wraps(plot)(create_figure)
    description, separator, example = (inspect.getdoc(plot) or "").partition("\nExample:")
    create_figure.__doc__ = f"{description.rstrip()}\n{_OPTIONS_DOCSTRING}{separator}{example}"
    vars(create_figure)["__signature__"] = signature
    return create_figure


def _parse_width(width: object) -> float:
    if width is None:
        return NAMED_WIDTHS["page"]
    if isinstance(width, str) and width in NAMED_WIDTHS:
        return NAMED_WIDTHS[width]
    if isinstance(width, Real) and _MIN_WIDTH <= float(width) <= _MAX_WIDTH:
        return float(width)
    raise InputError(
        f"width must be 'column', 'page' or a number of inches from {_MIN_WIDTH} to {_MAX_WIDTH}; "
        f"got {describe_value(width)}."
    )


def _parse_axes(ax: object) -> list[Axes]:
    if ax is None:
        return []
    axes = list(np.array(ax, object).flat)
    if not axes or not all(isinstance(item, Axes) for item in axes):
        raise InputError(
            f"ax must be a Matplotlib Axes or a list of them; got {describe_value(ax)}."
        )
    return axes
