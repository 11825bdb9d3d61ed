"""Grids of coloured cells, as in a heat map."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.font_manager import FontProperties

from firstwords.analysis.figures.style import choose_contrasting_colour
from firstwords.analysis.figures.text import measure_height, measure_width

_MAX_ANNOTATED_CELLS = 400
_MAX_TEXT_SHARE = 0.85  # of a cell's width


def plot_cells(
    ax: Axes, values: np.ndarray, colour_map: str | None, limits: tuple[float, float]
) -> QuadMesh:
    """Draw `values[y, x]` as a cell centred on (x, y), coloured between `limits`."""
    y_edges, x_edges = (np.arange(size + 1) - 0.5 for size in values.shape)
    ax.spines[:].set_visible(False)
    return ax.pcolormesh(x_edges, y_edges, values, cmap=colour_map, vmin=limits[0], vmax=limits[1])


def annotate_cells(
    ax: Axes, mesh: QuadMesh, number_format: str, panel_size: tuple[float, float]
) -> None:
    """Write its value in each cell of `mesh`, if all fit in a panel of `panel_size` inches."""
    values, font = np.ma.asarray(mesh.get_array()).filled(np.nan), FontProperties(size="small")
    if values.size > _MAX_ANNOTATED_CELLS:
        return
    texts = {
        index: number_format.format(value)
        for index, value in np.ndenumerate(values)
        if not np.isnan(value)
    }
    width, height = np.divide(panel_size, values.shape[::-1])
    if measure_height("0", font) > height or any(
        measure_width(text, font) > _MAX_TEXT_SHARE * width for text in texts.values()
    ):
        return
    colours = mesh.to_rgba(values)
    options = {"ha": "center", "va": "center_baseline", "size": "small", "in_layout": False}
    for (y, x), text in texts.items():
        ax.text(x, y, text, options | {"color": choose_contrasting_colour(colours[y, x])})
