"""Reading photos from layers, and keeping one output layer of each role for each photo.

Layers are known by their unique id, which survives renaming, reordering and napari's proxies.
"""

from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import PIL.Image
from napari.layers import Image, Labels
from napari.utils.colormaps import CyclicLabelColormap

from napari_shadow.core.errors import ShadowError
from napari_shadow.core.masks import LIT, SHADOW
from napari_shadow.io.photo_file import ORIENTATION, PhotoFile

KEY = "napari-shadow"
SETTINGS = "napari-shadow settings"
BAND_AXIS = "band"
MASK = "shadows"
STROKES = "strokes"
RESULT = "shadow-free"
MATTE = "matte"
PATCHES = "patches"
FULL_MATTE = 100
LABEL_COLOURS: dict[str, dict[int | None, Any]] = {
    MASK: {None: "#00b4ff"},
    **{role: {SHADOW: "#2040ff", LIT: "#ffd21f", None: "red"} for role in (STROKES, PATCHES)},
    MATTE: {None: "white", **{n: (n / FULL_MATTE,) * 3 + (1.0,) for n in range(1, FULL_MATTE)}},
}
PLACEMENT = ("scale", "translate", "rotate", "shear", "units", "axis_labels")


@dataclass
class Origin:
    """Kept in an output layer's metadata."""

    layer: str  # a duplicate carries this too, but is the user's own
    source: str
    role: str
    unedited: np.ndarray | None = None  # where an editable layer differs from it, the user painted
    exact: np.ndarray | None = None  # the values that a Labels layer shows rounded
    orientation: int = 1  # the EXIF turn that the photo's layer still lacks


def identity(layer: Any) -> str:
    return str(layer.unique_id)


def find(viewer: Any, wanted: str | None) -> Any:
    return next((layer for layer in viewer.layers if identity(layer) == wanted), None)


def origin(layer: Any) -> Origin | None:
    found = layer.metadata.get(KEY)
    return found if found and found.layer == identity(layer) else None


def output(viewer: Any, source: Any, role: str) -> Any:
    return next((x for x in outputs(viewer, source) if x.metadata[KEY].role == role), None)


def _output_of_shape(viewer: Any, source: Any, role: str, shape: tuple[int, ...]) -> Any:
    layer = output(viewer, source, role)
    if layer is not None and layer.data.shape != shape:
        del layer.metadata[KEY]  # its edits fit the photo no more, so it is left to the user
        return None
    return layer


def outputs(viewer: Any, source: Any) -> list[Any]:
    wanted = identity(source)
    return [layer for layer in viewer.layers if (o := origin(layer)) and o.source == wanted]


def settings_of(photo: Any) -> dict[str, str]:
    """The widgets' settings for a photo, and under "layer" the id that its outputs know it by."""
    kept = photo.metadata.get(SETTINGS, {})
    if kept.get("layer") != identity(photo):
        kept = photo.metadata[SETTINGS] = kept | {"layer": identity(photo)}
    return kept


def is_photo(layer: Any) -> bool:
    found = origin(layer)
    return isinstance(layer, Image) and (found is None or found.role == RESULT)


def finest(layer: Any) -> Any:
    """A 2-D layer's data at full resolution. It may be lazy: read it off the GUI thread."""
    if layer.ndim != 2:
        raise ShadowError(f"The layer {layer.name} is a stack; choose a single RGB or grey photo.")
    return layer.data[0] if layer.multiscale else layer.data


def mask_values(layer: Any) -> np.ndarray:
    """A copy, since the user may paint while a job runs. On a Labels layer, any label is shadow."""
    values = np.array(finest(layer))
    return values != 0 if isinstance(layer, Labels) else values


def stored_orientation(source: Any) -> int:
    """napari's own reader ignores EXIF, so masks of what it opened are turned as they are saved."""
    if source.source.reader_plugin != "napari" or not source.source.path:
        return 1
    with (
        suppress(OSError, PIL.Image.DecompressionBombError),
        PIL.Image.open(source.source.path) as file,
    ):
        return file.getexif().get(ORIENTATION, 1)
    return 1


def photo_layer_data(name: str, file: PhotoFile) -> tuple[np.ndarray, dict[str, Any], str]:
    """Bands beyond RGB and alpha go first, on a slider. No-data pixels become transparent."""
    pixels = file.pixels
    if pixels.ndim == 3 and (pixels.shape[2] > 4 or (pixels.shape[2] != 3 and not file.has_alpha)):
        return (
            np.moveaxis(pixels, 2, 0),
            {"name": name, "rgb": False, "axis_labels": (BAND_AXIS, "y", "x")},
            "image",
        )
    photo = file.photo()
    if pixels.ndim == 3 and pixels.shape[2] == 2:
        pixels = pixels[..., [0, 0, 0, 1]]
    elif photo.valid is not None and file.no_data is not None:
        alpha = (photo.valid * photo.white).astype(pixels.dtype)
        pixels = np.dstack([np.broadcast_to(photo.pixels, (*photo.shape, 3)), alpha])
    return (
        pixels,
        {"name": name, "rgb": pixels.ndim == 3, "contrast_limits": (0, photo.white)},
        "image",
    )


def holds(layer: Any, data: Any) -> bool:
    """Whether `layer` still exists, and still shows `data`."""
    return layer is not None and layer.ndim == 2 and finest(layer) is data


def to_world(layer: Any, axes: tuple[int, ...] = (0, 1)) -> np.ndarray:
    """The layer's whole transform on some of its axes, as an affine matrix."""
    start = np.array(layer.data_to_world(np.zeros(layer.ndim)))
    linear = np.transpose([layer.data_to_world(step) - start for step in np.eye(layer.ndim)])
    affine = np.eye(len(axes) + 1)
    affine[:-1, :-1], affine[:-1, -1] = linear[np.ix_(axes, axes)], start[list(axes)]
    return affine


def placement_of(source: Any) -> dict[str, Any]:
    placement = {name: getattr(source, name) for name in PLACEMENT}
    return placement | {"affine": np.array(source.affine.affine_matrix)}


def place(layer: Any, source: Any) -> None:
    for name in PLACEMENT:
        if not np.array_equal(getattr(layer, name), getattr(source, name)):
            setattr(layer, name, getattr(source, name))
    if not np.array_equal(layer.affine.affine_matrix, source.affine.affine_matrix):
        layer.affine = np.array(source.affine.affine_matrix)


def label_colours(role: str) -> dict[str, Any]:
    if role not in LABEL_COLOURS:
        return {}
    # Not a DirectLabelColormap, for which napari compiles code for a second on the GUI thread.
    colours = LABEL_COLOURS[role]
    table = ["transparent", *(colours.get(label, colours[None]) for label in range(1, 256))]
    return {"colormap": CyclicLabelColormap(colors=table)}


@cache
def prepare_labels() -> None:
    """napari imports Numba and pandas for its first Labels layer. Call this from a worker."""
    Labels(np.zeros((1, 1), np.uint8), **label_colours(MASK))


def add_output(viewer: Any, source: Any, role: str, kind: type, data: Any, **style: Any) -> Any:
    # Placed at birth: napari warns about a layer whose units differ from the others'.
    if kind is Labels:
        style |= label_colours(role)
    layer = kind(data, name=f"{source.name} {role}", **placement_of(source), **style)
    settings_of(source)
    layer.metadata[KEY] = Origin(
        identity(layer), identity(source), role, orientation=stored_orientation(source)
    )
    return viewer.add_layer(layer)


def stack_on_top(viewer: Any, wanted: list[Any]) -> None:
    """Show these layers above the others, the last on top. Any that is None is skipped."""
    wanted = [layer for layer in wanted if layer is not None]
    for layer in wanted:
        if not layer.visible:
            layer.visible = True
    if [identity(layer) for layer in viewer.layers][-len(wanted) :] == list(map(identity, wanted)):
        return
    active = viewer.layers.selection.active
    for layer in wanted:
        index = [identity(other) for other in viewer.layers].index(identity(layer))
        viewer.layers.move(index, len(viewer.layers))
    viewer.layers.selection.active = active  # so that painting can go on


def show_image(viewer: Any, source: Any, role: str, data: np.ndarray, **style: Any) -> Any:
    layer = output(viewer, source, role)
    if layer is None:
        return add_output(viewer, source, role, Image, data, rgb=data.ndim == 3, **style)
    layer.data = data
    place(layer, source)
    return layer


def show_labels(viewer: Any, source: Any, role: str, data: np.ndarray, **style: Any) -> Any:
    """Update the layer except where the user has painted."""
    layer = _output_of_shape(viewer, source, role, data.shape)
    if layer is None:
        layer = add_output(viewer, source, role, Labels, data.copy(), **style)
        layer.metadata[KEY].unedited = data.copy()
        return layer
    # In place: assigning `data` would leave an undo history that corrupts the new contents.
    unedited = layer.metadata[KEY].unedited
    untouched = layer.data == unedited
    where = untouched.all() or untouched  # a plain copy is several times faster
    for values in (layer.data, unedited):
        np.copyto(values, data, where=where, casting="unsafe")
    place(layer, source)
    layer.refresh()
    return layer


def show_mask(viewer: Any, source: Any, mask: np.ndarray) -> Any:
    return show_labels(viewer, source, MASK, mask.view(np.uint8), opacity=0.45)


def is_edited(layer: Any) -> bool:
    return not np.array_equal(layer.data, layer.metadata[KEY].unedited)


def take_brush(viewer: Any, source: Any, role: str, label: int) -> Any:
    """Make the photo's layer of marks ready to paint `label` on."""
    shape = finest(source).shape[:2]
    layer = _output_of_shape(viewer, source, role, shape)
    if layer is None:
        layer = add_output(viewer, source, role, Labels, np.zeros(shape, np.uint8), opacity=0.8)
        layer.brush_size = max(3, max(shape) // 60)
    stack_on_top(viewer, [layer])
    viewer.layers.selection.active = layer
    layer.selected_label, layer.mode = label, "paint"
    return layer


def discard_edits(layer: Any) -> None:
    """As one step that undo takes back."""
    unedited = layer.metadata[KEY].unedited
    edited = np.nonzero(layer.data != unedited)
    layer.data_setitem(edited, unedited[edited])
