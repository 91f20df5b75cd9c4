"""Matplotlib charts as SVG, in one style, with the same bytes on every run."""

import io
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib
from matplotlib.figure import Figure

BLUE, ORANGE, GREY = "#2467a8", "#d9730d", "#9aa3ad"
_STYLE: Any = {
    "text.parse_math": False,  # a column may be named "$ to $"
    "svg.fonttype": "none",  # the browser has fonts for every script
    "svg.hashsalt": "depthforest",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


def svg(draw: Callable[..., None], *arguments: Any) -> bytes:
    """The picture that `draw(figure, *arguments)` makes."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure, buffer = Figure((8, 3.8), layout="constrained"), io.BytesIO()
        draw(figure, *arguments)
        figure.savefig(buffer, format="svg", dpi=150, metadata={"Date": None, "Creator": None})
    return buffer.getvalue()
