"""The look that all charts share, and their way into a page."""

import io
import re
import warnings
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, ParamSpec

import matplotlib as mpl
import numpy as np
from cycler import cycler
from markupsafe import Markup
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from ogive.kernels.arrays import Floats

P = ParamSpec("P")

BLUE, ORANGE, GREEN, RED, PURPLE, GREY, LIGHT = (
    "#1f5f99",
    "#d9730d",
    "#2b7a4b",
    "#b3261e",
    "#7a4fa3",
    "#5f6b76",
    "#d5dbe1",
)
COLOURS = (BLUE, ORANGE, GREEN, PURPLE, RED, "#0e8f9c", "#8a6d1d", GREY)
STYLE: Any = {
    "font.size": 9.5,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.prop_cycle": cycler(color=COLOURS),
    "legend.frameon": False,
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "ogive",
}
WIDTH = 8.4


def chart(draw: Callable[P, Figure]) -> Callable[P, Figure]:
    """Draw in the shared style, in which users' text is never read as a formula."""

    @wraps(draw)
    def styled(*arguments: P.args, **keywords: P.kwargs) -> Figure:
        with mpl.rc_context(STYLE):
            return draw(*arguments, **keywords)

    return styled


def canvas(
    height: float, columns: int = 1, rows: int = 1, left: float = 0.75, top: float = 0.35, **options: Any
) -> tuple[Figure, Any]:
    """A figure with its axes. Margins are in inches, and fixed because fitting them doubles the time."""
    figure = Figure((WIDTH, height))
    margins = {"left": left / WIDTH, "right": 0.985, "bottom": 0.55 / height, "top": 1 - top / height}
    return figure, figure.subplots(
        rows, columns, gridspec_kw={"wspace": 0.26, "hspace": 0.5} | margins | options.pop("grid", {}), **options
    )


def short(name: object, most: int = 22) -> str:
    """A label of a length that fits, without the characters that SVG forbids."""
    text = re.sub(r"[\x00-\x1f]", " ", str(name))
    return text if len(text) <= most else text[: most - 1] + "\N{HORIZONTAL ELLIPSIS}"


class Panels:
    """Many small unit squares in one axes, which draws a hundred times faster than an axes for each."""

    def __init__(self, titles: Sequence[str], marked: Sequence[bool], columns: int = 6) -> None:
        self.columns, rows = columns, -(-len(titles) // columns)
        self.figure = Figure((WIDTH, max(rows, 1) * WIDTH / columns * 0.82))
        self.axes = self.figure.add_axes(
            (0, 0, 1, 1), xlim=(-0.08, 1.16 * columns - 0.06), ylim=(1.1 - 1.34 * max(rows, 1) + 0.1, 1.24)
        )
        self.axes.set_axis_off()
        self._lines: list[tuple[Floats, str, float]] = []
        self._dots: list[Floats] = []
        for number, (title, mark) in enumerate(zip(titles, marked, strict=True)):
            self.line(number, np.array([0, 0, 1]), np.array([1, 0, 0]), "#aab3bc", 0.7)
            self.line(number, np.array([0, 1]), np.array([0.5, 0.5]), LIGHT, 0.4)
            self.label(number, 0, 1.05, title, RED if mark else "black")

    def _placed(self, number: int, x: Any, y: Any) -> Floats:
        row, column = divmod(number, self.columns)
        return np.column_stack([np.add(x, 1.16 * column), np.subtract(y, 1.34 * row)]).round(3)

    def line(self, number: int, x: Floats, y: Floats, colour: str = BLUE, width: float = 1.3) -> None:
        """Add a line to a panel."""
        self._lines.append((self._placed(number, x, y), colour, width))

    def dots(self, number: int, x: Floats, y: Floats) -> None:
        """Add points to a panel."""
        self._dots.append(self._placed(number, x, y))

    def label(self, number: int, x: float, y: float, text: str, colour: str, size: float = 8) -> None:
        """Add text to a panel."""
        left, bottom = self._placed(number, x, y)[0]
        self.axes.text(left, bottom, text, color=colour, size=size)

    def finished(self) -> Figure:
        """The figure."""
        if self._lines:
            lines, colours, widths = zip(*self._lines, strict=True)
            self.axes.add_collection(LineCollection(lines, colors=colours, linewidths=widths), autolim=False)
        if self._dots:
            self.axes.plot(*np.vstack(self._dots).T, "o", color=ORANGE, markersize=2.6)
        return self.figure


def svg(figure: Figure, description: str) -> Markup:
    """A figure as inline SVG. Matplotlib escapes its text."""
    out = io.StringIO()
    with mpl.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")  # The browser has the fonts.
        figure.savefig(out, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    text = out.getvalue()
    body = re.sub(r'<g id="[a-zA-Z_.\d]+">', "<g>", text[text.index(">", text.index("<svg")) + 1 :])
    width, height = figure.get_size_inches() * 72
    return Markup('<svg viewBox="0 0 {:.1f} {:.1f}" role="img" aria-label="{}">').format(
        width, height, description
    ) + Markup(body)
