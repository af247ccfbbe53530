"""One photo's comparison as labelled pictures, and those as one figure."""

from dataclasses import dataclass
from functools import cache, reduce
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from napari_shadow.comparison.cases import Case
from napari_shadow.comparison.contenders import PHOTO, TRUE_FREE, TRUE_MASK, Answer
from napari_shadow.core import metrics
from napari_shadow.core.masks import valid_in_all
from napari_shadow.core.photo import Photo, resize, resized_mask, shape_for_area, working_copy

# Okabe and Ito's colours, which colour-blind readers can tell apart.
ORANGE, BLUE, WHITE = (230, 159, 0), (0, 114, 178), (255, 255, 255)
AGAINST_TRUTH = {"shadow found": WHITE, "false positive": ORANGE, "false negative": BLUE}
AGAINST_OTHERS = {
    "all mark it": WHITE,
    "this one marks it, not all": ORANGE,
    "only others mark it": BLUE,
}
NO_DATA = (0, 158, 115)
LARGEST_ERROR = 40
PANEL_WIDTH = 560
GAP = 8

Legend = dict[str, tuple[int, int, int]]


@dataclass(frozen=True)
class Subfigure:
    title: str
    pixels: np.ndarray  # uint8 RGB
    remarks: tuple[str, ...] = ()  # its time and its error
    has_result: bool = True

    @property
    def label(self) -> str:
        return " · ".join([self.title, *(self.remarks if self.has_result else ["no result"])])


def _display(photo: Photo, shape: tuple[int, int]) -> np.ndarray:
    return cv2.convertScaleAbs(working_copy(photo, shape).rgb, alpha=255)


def _marked(backdrop: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """`codes` is 0 for nothing, then 1 to 3 for white, orange and blue."""
    codes = cv2.resize(
        codes.view(np.uint8), backdrop.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT
    )
    palette = np.zeros((1, 256, 3), np.uint8)
    palette[0, 1:4] = WHITE, ORANGE, BLUE
    colours = cv2.LUT(cv2.cvtColor(codes, cv2.COLOR_GRAY2RGB), palette)
    return cv2.copyTo(cv2.addWeighted(colours, 0.85, backdrop, 0.3, 0), codes, backdrop.copy())


def _heat(errors: np.ndarray) -> np.ndarray:
    levels = cv2.convertScaleAbs(errors, alpha=255 / LARGEST_ERROR)
    return np.ascontiguousarray(cv2.applyColorMap(levels, cv2.COLORMAP_INFERNO)[..., ::-1])


def _remarks(outcome: Answer) -> tuple[str, ...]:
    scores = next((sums.summary() for sums in outcome.errors.values()), {})
    figures = (
        ("{:.2f} s", outcome.seconds),
        ("BER {:.1f}", scores.get("ber")),
        ("error {:.1f}", scores.get("mae_shadow")),
        ("step {:.1f}", scores.get("step")),
    )
    return tuple(form.format(value) for form, value in figures if value is not None)


def make_panels(
    case: Case, outcomes: dict[str, Answer], most_pixels: int
) -> tuple[list[Subfigure], Legend]:
    shape = shape_for_area(case.photo.shape, most_pixels)
    photo = _display(case.photo, shape)
    backdrop = cv2.cvtColor(cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY) // 2, cv2.COLOR_GRAY2RGB)
    masks = [outcome.mask for outcome in outcomes.values() if outcome.mask is not None]
    free = (
        _display(case.free, shape)
        if case.free and any(o.relit for o in outcomes.values())
        else None
    )
    panels = [Subfigure(PHOTO, photo)]
    legend: Legend = {}

    def scored(pixels: np.ndarray, known: np.ndarray | None = None) -> np.ndarray:
        """What is left out of the figures must not look right or wrong."""
        if (valid := valid_in_all(case.valid, known)) is not None:
            pixels[~resized_mask(valid, shape)] = legend["no data"] = NO_DATA
        return pixels

    if masks and case.truth is not None:
        certain, possible, legend = case.truth, case.truth, dict(AGAINST_TRUTH)
        panels.append(Subfigure(TRUE_MASK, scored(_marked(backdrop, case.truth))))
    elif masks:
        certain, possible = reduce(np.logical_and, masks), reduce(np.logical_or, masks)
        legend = dict(AGAINST_OTHERS) if len(masks) > 1 else {"shadow found": WHITE}
    if free is not None:
        panels.append(Subfigure(TRUE_FREE, free))
        for error in (0, LARGEST_ERROR // 2, LARGEST_ERROR):
            red, green, blue = _heat(np.full((1, 1), error, np.float32))[0, 0].tolist()
            legend[f"CIELAB error {error}{'+' * (error == LARGEST_ERROR)}"] = red, green, blue
    for name, outcome in outcomes.items():
        if outcome.mask is not None:
            codes = (2 - certain.view(np.uint8)) * outcome.mask
            codes += 3 * (possible > outcome.mask).view(np.uint8)
            panels.append(
                Subfigure(name, scored(_marked(backdrop, codes), outcome.known), _remarks(outcome))
            )
        elif outcome.relit:
            relit = _display(outcome.relit, shape)
            panels.append(Subfigure(name, relit, _remarks(outcome)))
            if case.free and free is not None:
                errors = metrics.lab_error(*(x.astype(np.float32) / 255 for x in (relit, free)))
                known = valid_in_all(outcome.relit.valid, case.free.valid)
                panels.append(Subfigure(f"{name} error", scored(_heat(errors), known)))
        else:
            panels.append(Subfigure(name, backdrop, has_result=False))
    return panels, legend


def columns_for(count: int) -> int:
    return count if count <= 4 else 3 if count in (5, 6, 9) else 4


@cache
def _font() -> ImageFont.FreeTypeFont:
    import matplotlib

    return ImageFont.truetype(Path(matplotlib.get_data_path()) / "fonts/ttf/DejaVuSans.ttf", 22)


def compose(panels: list[Subfigure], legend: Legend) -> np.ndarray:
    """The panels in a grid on white, each under its label, with the legend below."""
    font, line = _font(), 32
    rows, width = panels[0].pixels.shape[:2]
    scale = min(PANEL_WIDTH / width, 1.5 * PANEL_WIDTH / rows)
    shape = max(1, round(rows * scale)), max(1, round(width * scale))
    cell_width, cell_height = max(shape[1], 360) + GAP, line + shape[0] + GAP
    columns = columns_for(len(panels))
    full_width, x, y = columns * cell_width - GAP, 0.0, -(-len(panels) // columns) * cell_height
    places = []
    for text in legend:
        length = line + font.getlength(text)
        x, y = (0, y + line) if x and x + length > full_width else (x, y)
        places.append((x, y))
        x += length + line
    figure = Image.new("RGB", (full_width, y + line if legend else y - GAP), WHITE)
    draw = ImageDraw.Draw(figure)
    for index, panel in enumerate(panels):
        left, top = index % columns * cell_width, index // columns * cell_height
        label = " ".join(panel.label.split())
        while font.getlength(label) > cell_width - GAP:  # shorten the name, and keep the figures
            name, dot, figures = label.partition(" · ")
            label = f"{name[:-2]}…{dot}{figures}" if len(name) > 2 else label[:-1]
        draw.text((left, top + 3), label, "black", font)
        figure.paste(Image.fromarray(resize(panel.pixels, shape)), (left, top + line))
    for (text, colour), (x, y) in zip(legend.items(), places, strict=True):
        draw.rectangle((x, y + 4, x + 22, y + 26), colour, "black")
        draw.text((x + line, y + 2), text, "black", font)
    return np.asarray(figure)
