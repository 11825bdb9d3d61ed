"""The default Matplotlib rcParams of figures, which yield to those that the user has set."""

from collections.abc import Mapping
from typing import Any

import matplotlib as mpl

type RcParams = dict[Any, Any]

_FOREGROUND_COLOUR = "0.15"
_FONT_SIZE = 8.0  # points
_FONT_SIZE_MULTIPLES = {
    **dict.fromkeys(("xtick.labelsize", "ytick.labelsize", "legend.fontsize"), 0.9),
    **{f"{axis}tick.major.{name}": 0.33 for axis in "xy" for name in ("size", "pad")},
}
# These describe the process and not the appearance of a figure.
_SESSION_KEY_PREFIXES = ("backend", "interactive", "webagg.", "savefig.directory")

# Based on seaborn's "ticks" style. The live chart shares these.
RC_PARAMS: RcParams = {
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": "medium",
    "axes.titley": 1.0,  # otherwise every draw measures the ticks to position the title
    "axes.formatter.useoffset": False,
    **dict.fromkeys(
        ("text.color", "axes.edgecolor", "axes.labelcolor", "xtick.color", "ytick.color"),
        _FOREGROUND_COLOUR,
    ),
    "legend.frameon": False,
    "lines.solid_capstyle": "round",
    "text.hinting": "no_hinting",  # faster, and gives the PNG the same spacing as the PDF
    "text.parse_math": False,  # "$" in a cohort name is a literal character
}

# The user's own Axes already have their text sizes and colours, which what we add must match.
USER_AXES_RC_PARAMS: RcParams = {
    "hatch.linewidth": 0.45,
    "legend.borderaxespad": 0.2,
    "legend.borderpad": 0.2,
    "legend.columnspacing": 1.2,
    "legend.handlelength": 2.6,
    "legend.handletextpad": 0.5,
    "legend.labelspacing": 0.35,
    "legend.fontsize": "small",
    "legend.frameon": False,
}

_PRINT_RC_PARAMS: RcParams = {
    **RC_PARAMS,
    **USER_AXES_RC_PARAMS,
    "font.size": _FONT_SIZE,
    "axes.linewidth": 0.7,
    "axes.labelpad": 3.0,
    "axes.titlepad": 4.0,
    "figure.labelsize": "medium",
    "figure.constrained_layout.wspace": 0.0,
    "figure.constrained_layout.hspace": 0.0,
    "lines.linewidth": 1.2,
    "lines.markersize": 4.0,
    "lines.dashed_pattern": [3.0, 1.2],
    "lines.dashdot_pattern": [4.5, 1.1, 1.0, 1.1],
    "lines.dotted_pattern": [1.0, 1.0],
    "pdf.fonttype": 42,  # TrueType; journals reject Type 3 fonts
    "ps.fonttype": 42,
    "savefig.dpi": 300,
    # The layout disables it for each text that has "$", so the user can still add mathematics.
    "text.parse_math": True,
}


def get_user_rc_params() -> RcParams:
    """Return the current rcParams that are not at Matplotlib's defaults.

    A float is compared by identity, so that `font.size = 10` counts although it is the default.
    """
    # `dict.items` avoids resolving the backend, which would import pyplot.
    defaults = dict(dict.items(mpl.rcParamsDefault))
    return {
        key: value
        for key, value in dict.items(mpl.rcParams)
        if value is not defaults.get(key)
        and not key.startswith(_SESSION_KEY_PREFIXES)
        and (isinstance(value, float) or value != defaults.get(key))
    }


def resolve_rc_params(defaults: Mapping[Any, Any] | None = None) -> RcParams:
    """Return `defaults` (by default, those for print), overridden by the user's rcParams."""
    user_params = get_user_rc_params()
    if defaults is None:
        font_size = user_params.get("font.size", _FONT_SIZE)
        defaults = _PRINT_RC_PARAMS | {
            key: scale * font_size for key, scale in _FONT_SIZE_MULTIPLES.items()
        }
    # "tight" would change the saved width, which is an explicit argument.
    return {**defaults, **user_params, "savefig.bbox": None}
