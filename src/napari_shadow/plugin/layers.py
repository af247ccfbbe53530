"""Reading photos from layers, and keeping one output layer of each role for each photo."""

from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
import PIL.Image
from napari.layers import Image, Labels
from napari.utils.colormaps import CyclicLabelColormap

from napari_shadow.core import colour
from napari_shadow.core.errors import ShadowError
from napari_shadow.core.masks import LIT, SHADOW
from napari_shadow.io.exif import ORIENTATION
from napari_shadow.io.photo_file import PhotoFile
from napari_shadow.plugin import edits
from napari_shadow.plugin.attachment import attach, place, set_aside
from napari_shadow.plugin.following import PLACEMENT
from napari_shadow.plugin.origins import KEY, Origin, identity, origin

LayerData = tuple[np.ndarray, dict[str, Any], str]
SETTINGS = "napari-shadow settings"
BAND_AXIS = "band"
COLOUR_BANDS, ALPHA_BAND = "colour bands", "alpha band"  # settings from its file, counted from 1
MASK = "shadows"
STROKES = "strokes"
RESULT = "shadow-free"
MATTE = "matte"
PATCHES = "patches"
MARKS = (STROKES, PATCHES)  # wholly painted by the user
FULL_MATTE = 100
LABEL_COLOURS: dict[str, dict[int | None, Any]] = {
    MASK: {None: "#00b4ff"},
    **{role: {SHADOW: "#2040ff", LIT: "#ffd21f", None: "red"} for role in MARKS},
    MATTE: {None: "white", **{n: (n / FULL_MATTE,) * 3 + (1.0,) for n in range(1, FULL_MATTE)}},
}


def find(viewer: Any, wanted: str | None) -> Any:
    return next((layer for layer in viewer.layers if identity(layer) == wanted), None)


def output(viewer: Any, source: Any, role: str, *, even_stale: bool = False) -> Any:
    found = outputs(viewer, source, even_stale=even_stale)
    return next((layer for layer in found if layer.metadata[KEY].role == role), None)


def outputs(viewer: Any, source: Any, *, even_stale: bool = False) -> list[Any]:
    wanted = identity(source)
    return [
        layer
        for layer in viewer.layers
        if (o := origin(layer)) and o.source == wanted and (even_stale or not o.stale)
    ]


def _labels_to_reuse(viewer: Any, source: Any, role: str, shape: tuple[int, ...]) -> Any:
    layer = output(viewer, source, role, even_stale=True)
    if layer is None:
        return None
    is_computed = layer.metadata[KEY].unedited is not None
    if layer.data.shape != shape or (is_computed and not edits.is_editable(layer)):
        _give_up(viewer, layer)
        return None
    return layer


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


def photo_layer_data(name: str, file: PhotoFile) -> LayerData:
    """Bands other than RGB and alpha go on a slider. No-data pixels become transparent."""
    light, colours = file.light_bands(), file.colour_bands()
    photo = file.photo(colours or tuple(light[:1]))
    stored = np.atleast_3d(file.pixels)
    alphas = [index for index, band in enumerate(file.bands) if band.is_alpha]
    alpha = stored[..., alphas[0]] if alphas else None
    if photo.valid is not None:
        opaque = photo.white if alpha is None else alpha
        alpha = np.where(photo.valid, opaque, 0).astype(stored.dtype)
    if list(colours or ()) == light and len(light) + len(alphas) == len(file.bands):
        pixels = stored[..., light] if alphas and file.no_data is None else photo.pixels
        pixels = colour.to_srgb(pixels) if file.encoding == "linear" else pixels
        if alpha is not None:
            pixels = np.dstack([np.broadcast_to(pixels, (*photo.shape, 3)), alpha])
        settings = {} if alpha is None else {ALPHA_BAND: "4"}
        is_rgb = pixels.shape[2] > 1
        style = {"rgb": is_rgb, "contrast_limits": (0, photo.white)}
        pixels = pixels if is_rgb else pixels[..., 0]
    else:
        planes = list(np.moveaxis(stored, 2, 0))
        if file.no_data is not None and stored.dtype.kind == "f":
            planes = [np.where(plane == file.no_data, np.nan, plane) for plane in planes]
        settings = {COLOUR_BANDS: ",".join(str(band + 1) for band in colours or ())}
        if alpha is not None:
            index = alphas[0] if alphas else len(planes)
            planes[index : index + 1], settings[ALPHA_BAND] = [alpha], str(index + 1)
        pixels, style = np.stack(planes), {"rgb": False, "axis_labels": (BAND_AXIS, "y", "x")}
    return pixels, {"name": name, "metadata": {SETTINGS: settings}, **style}, "image"


def pages_layer_data(name: str, pages: list[PhotoFile]) -> list[LayerData]:
    """One layer of a photo or a stack, or one for each page if they differ."""
    found = [photo_layer_data(name, page) for page in pages]
    if len(found) == 1:
        return found
    if len({(pixels.shape, pixels.dtype) for pixels, _, _ in found}) > 1:
        return [(x, y | {"name": f"{name} page {n}"}, z) for n, (x, y, z) in enumerate(found, 1)]
    style = max((style for _, style, _ in found), key=lambda x: x.get("contrast_limits", ()))
    if "axis_labels" in style:
        style["axis_labels"] = ("page", *style["axis_labels"])
    return [(np.stack([pixels for pixels, _, _ in found]), style, "image")]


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


def _give_up(viewer: Any, layer: Any) -> None:
    """For an output that cannot take its next contents."""
    if layer.metadata[KEY].stale:  # so it holds nothing of the user's
        viewer.layers.remove(layer.name)
    else:
        set_aside(layer)


def _renew(layer: Any, source: Any) -> Any:
    if layer.metadata[KEY].stale:
        layer.metadata[KEY].stale, layer.visible = False, True
    place(layer, source)
    return layer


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
    record = Origin(identity(layer), identity(source), role, orientation=stored_orientation(source))
    if kind is Labels and role not in MARKS:
        record.unedited = data.copy()
    attach(layer, source, record)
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
    layer = output(viewer, source, role, even_stale=True)
    if layer is not None and layer.rgb != (data.ndim == 3):
        _give_up(viewer, layer)  # napari cannot turn a grey layer into a colour one
        layer = None
    if layer is None:
        return add_output(viewer, source, role, Image, data, rgb=data.ndim == 3, **style)
    layer.data = data
    if layer.metadata[KEY].stale:
        for name, value in style.items():
            setattr(layer, name, value)
    return _renew(layer, source)


def show_labels(viewer: Any, source: Any, role: str, data: np.ndarray, **style: Any) -> Any:
    """Update the layer except where the user has painted."""
    layer = _labels_to_reuse(viewer, source, role, data.shape)
    if layer is None:
        return add_output(viewer, source, role, Labels, data.copy(), **style)
    edits.update(layer, data)
    return _renew(layer, source)


def show_mask(
    viewer: Any, source: Any, mask: np.ndarray, removal_zone: np.ndarray | None = None
) -> Any:
    layer = show_labels(viewer, source, MASK, mask.view(np.uint8), opacity=0.45)
    layer.metadata[KEY].removal_zone = removal_zone
    return layer


def take_brush(viewer: Any, source: Any, role: str, label: int) -> Any:
    """Make the photo's layer of marks ready to paint `label` on."""
    shape = finest(source).shape[:2]
    layer = _labels_to_reuse(viewer, source, role, shape)
    if layer is None:
        layer = add_output(viewer, source, role, Labels, np.zeros(shape, np.uint8), opacity=0.8)
        layer.brush_size = max(3, max(shape) // 60)
    stack_on_top(viewer, [layer])
    viewer.layers.selection.active = layer
    layer.selected_label, layer.mode = label, "paint"
    return layer
