"""One figure for a paper: a row for each photo, and a column for each method."""

import io
import math
import textwrap
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from napari_shadow.comparison.panels import Legend, Subfigure
from napari_shadow.core.errors import look_up
from napari_shadow.core.photo import resize, shape_for_area

if TYPE_CHECKING:  # the widget opens sooner if Matplotlib loads only when it is needed
    from matplotlib.figure import Figure

FORMATS = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}  # so that runs agree
PANEL_PIXELS = 300_000
DPI = 300
# In inches. The width is that of a two-column page, unless the panels would be too small.
PAGE_WIDTH, NARROWEST, WIDEST, GAP = 7.0, 1.0, 2.4, 0.03
TALLEST = 1.5  # of a panel's width
TITLE_POINTS, NAME_POINTS = 8, 6
LETTER_WIDTH = 0.68 / 72  # in inches, for each point of the font's size
STYLE = {
    "font.size": TITLE_POINTS,
    "text.parse_math": False,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "svg.fonttype": "none",  # text stays text, which a drawing program can edit
    "svg.hashsalt": "napari-shadow",
}


@dataclass(frozen=True)
class Row:
    name: str
    panels: list[Subfigure]
    legend: Legend

    def reduced(self) -> Row:
        """Small enough that many can be kept."""
        shape = shape_for_area(self.panels[0].pixels.shape[:2], PANEL_PIXELS)
        small = [replace(p, pixels=resize(p.pixels, shape).copy()) for p in self.panels]
        return replace(self, panels=small)


def spread_evenly[T](photos: list[T], count: int) -> list[T]:
    """So that a figure shows neither the best cases nor the worst."""
    places = np.linspace(0, len(photos) - 1, min(count, len(photos)))
    return [photos[round(place)] for place in places]


def check_format(file_format: str) -> None:
    look_up(FORMATS, file_format, "figure format")


def _columns(rows: list[Row]) -> list[str]:
    """A photo with no shadow-free twin lacks some, so the fullest row sets the order."""
    fullest_first = sorted(rows, key=lambda row: -len(row.panels))
    return list(dict.fromkeys(panel.title for row in fullest_first for panel in row.panels))


def _wrapped(text: str, inches: float, points: int = TITLE_POINTS) -> str:
    letters = max(int(inches / (LETTER_WIDTH * points)), 8)
    return textwrap.fill("".join(c if c.isprintable() else " " for c in text), letters)


def _draw(rows: list[Row]) -> Figure:
    from matplotlib.figure import Figure
    from matplotlib.patches import Patch

    titles = _columns(rows)
    width = float(np.clip(PAGE_WIDTH / len(titles) - GAP, NARROWEST, WIDEST))
    shapes = [row.panels[0].pixels.shape for row in rows]
    heights = [width * min(shape[0] / shape[1], TALLEST) for shape in shapes]
    size = len(titles) * (width + GAP) - GAP, sum(heights) + GAP * (len(rows) - 1)
    figure = Figure(figsize=size)
    top = size[1]

    def write(x: float, y: float, text: str, **style: str | int) -> None:
        figure.text(x / size[0], y / size[1], text, **style)  # type: ignore[arg-type]

    for index, title in enumerate(titles):
        middle = index * (width + GAP) + width / 2
        write(middle, top + GAP, _wrapped(title, width), ha="center", va="bottom")
    for row, height in zip(rows, heights, strict=True):
        name = _wrapped(row.name, height, NAME_POINTS)
        write(
            -GAP,
            top - height / 2,
            name,
            ha="right",
            va="center",
            rotation=90,
            ma="center",
            size=NAME_POINTS,
        )
        for panel in row.panels:
            left = titles.index(panel.title) * (width + GAP)
            if panel.has_result:
                box = np.divide((left, top - height, width, height), size * 2)
                axes = figure.add_axes(tuple(box))
                axes.imshow(panel.pixels)
                axes.set_axis_off()
            else:
                write(left + width / 2, top - height / 2, "no result", ha="center", va="center")
        top -= height + GAP
    legend = {text: colour for row in rows for text, colour in row.legend.items()}
    if legend:
        keys = [Patch(fc=np.divide(c, 255), ec="black", lw=0.5, label=t) for t, c in legend.items()]
        longest = LETTER_WIDTH * TITLE_POINTS * (max(map(len, legend)) + 2)
        lines = math.ceil(len(keys) / max(1, size[0] // longest))
        across = math.ceil(len(keys) / lines)
        keys = [key for column in range(across) for key in keys[column::across]]  # to read by line
        figure.legend(
            handles=keys, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=across, frameon=False
        )
    return figure


def render(rows: list[Row], file_format: str) -> bytes:
    """Titles hold only names, since times and errors belong in a table."""
    import matplotlib.style

    check_format(file_format)
    # A user's own settings might pass the names through LaTeX.
    with matplotlib.style.context(["default", STYLE]):
        _draw([row.reduced() for row in rows]).savefig(
            buffer := io.BytesIO(),
            format=file_format,
            dpi=DPI,
            bbox_inches="tight",
            pad_inches=GAP,
            metadata=FORMATS[file_format],
        )
    return buffer.getvalue()
