"""The kinds of layer that are made for a photo. Each name ends the layer's own, and is saved."""

from typing import Any

from napari.utils.colormaps import CyclicLabelColormap

from napari_shadow.core.masks import LIT, SHADOW

MASK = "shadows"
PROBABILITY = "probability"
STROKES = "strokes"
RESULT = "shadow-free"
ALL_BANDS = "all bands"
SHADE_MAP = "time in shade"
BEFORE = "before"
MATTE = "matte"
PICKS = "picks"
PATCHES = "patches"
MARKS = (STROKES, PATCHES)  # wholly painted by the user
# A large picture has these in their place, which hold only the part on screen.
PREVIEWS = {role: f"{role} (preview)" for role in (MASK, STROKES, RESULT)}
FULL_MATTE = 100
BRUSHES_ACROSS = 60
LABEL_COLOURS: dict[str, dict[int | None, Any]] = {
    MASK: {None: "#00b4ff"},
    **{role: {SHADOW: "#2040ff", LIT: "#ffd21f", None: "red"} for role in MARKS},
    MATTE: {None: "white", **{n: (n / FULL_MATTE,) * 3 + (1.0,) for n in range(1, FULL_MATTE)}},
}


def brush_size(shape: tuple[int, ...]) -> int:
    return max(3, max(shape) // BRUSHES_ACROSS)


def label_colours(role: str) -> dict[str, Any]:
    if role not in LABEL_COLOURS:
        return {}
    # Not a DirectLabelColormap, for which napari compiles code for a second on the GUI thread.
    colours = LABEL_COLOURS[role]
    table = ["transparent", *(colours.get(label, colours[None]) for label in range(1, 256))]
    return {"colormap": CyclicLabelColormap(colors=table)}
