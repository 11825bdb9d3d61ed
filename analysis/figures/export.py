"""The class of our figures, and their rendering to PNG and PDF. Does not need pandas."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure
from matplotlib.text import Text

from firstwords.analysis.figures.fonts import is_default_font, is_in_font_subset, load_subset_font
from firstwords.analysis.figures.rc_params import resolve_rc_params

_PNG_DPI = 190


class StyledFigure(Figure):
    """A figure that is drawn and saved with the rcParams under which it was created.

    Those that the user has set at the time of drawing take precedence. It displays in a notebook
    without pyplot holding a reference to it.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.rc_params = resolve_rc_params()

    def draw(self, renderer: RendererBase) -> None:
        """Draw the figure with its rcParams."""
        with mpl.rc_context(resolve_rc_params(self.rc_params)):
            super().draw(renderer)

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        """Save the figure with its rcParams. The arguments are those of `Figure.savefig`."""
        with mpl.rc_context(resolve_rc_params(self.rc_params)):
            super().savefig(*args, **kwargs)

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=130)
        return image.getvalue()


@contextmanager
def ignore_missing_glyphs() -> Iterator[None]:
    """Suppress Matplotlib's warning for each character that no font covers."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # see `find_unrenderable_names`
        warnings.filterwarnings("ignore", "Matplotlib currently does not support")
        yield


def render_png(figure: Figure) -> bytes:
    """Return the PNG bytes of `figure`. Its layout is computed once and stays frozen."""
    png = io.BytesIO()
    with _use_rc_params(figure), ignore_missing_glyphs():
        figure.set_dpi(_PNG_DPI)
        _freeze_layout(figure)
        figure.savefig(png, format="png", dpi=_PNG_DPI, pil_kwargs={"compress_level": 2})
    return png.getvalue()


def render_png_and_pdf(figure: Figure) -> tuple[bytes, bytes]:
    """Return `render_png` of `figure`, and its PDF bytes."""
    png, pdf = render_png(figure), io.BytesIO()
    with _use_rc_params(figure), ignore_missing_glyphs():
        figure.savefig(pdf, format="pdf", dpi=300, metadata={"CreationDate": None})
    return png, pdf.getvalue()


def _use_rc_params(figure: Figure) -> Any:
    return mpl.rc_context(resolve_rc_params(getattr(figure, "rc_params", None)))


def _freeze_layout(figure: Figure) -> None:
    """Compute the layout once and disable the layout engine, which would rerun on every draw.

    Text in the default font that the subset font covers is switched to that font.
    """
    for text in figure.findobj(Text):
        if is_in_font_subset(text.get_text()) and is_default_font(text.get_fontproperties()):
            # Tick labels are still empty here, so empty text retains its fonts as fallbacks.
            text.set_fontfamily(
                [load_subset_font(), *([] if text.get_text() else text.get_fontfamily())]
            )
    axis_objects = [axis for ax in figure.axes for axis in (ax.xaxis, ax.yaxis)]
    for axis in axis_objects:
        if not axis.get_label_text():
            axis.set_label_coords(0.5, 0.5)
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    figure.set_layout_engine(None)
