"""Photo files as layers."""

from contextlib import suppress
from pathlib import Path
from typing import Any, TypedDict

import numpy as np

from napari_shadow.core import colour
from napari_shadow.io.exif import ORIENTATION
from napari_shadow.io.photo_file import PhotoFile
from napari_shadow.plugin.ground import ground_placement
from napari_shadow.plugin.state import STATE, PhotoState, state_of

LayerData = tuple[np.ndarray, dict[str, Any], str]
BAND_AXIS = "band"
COLOUR_BANDS, ALPHA_BAND = "colour bands", "alpha band"  # settings from its file, counted from 1
ENCODING, BLACK = "encoding", "black level"  # of the layer's values, if its file says


def stored_orientation(source: Any) -> int:
    """napari's own reader ignores EXIF, so masks of what it opened are turned as they are saved."""
    if source.source.reader_plugin != "napari" or not source.source.path:
        return 1
    import PIL.Image

    with (
        suppress(OSError, PIL.Image.DecompressionBombError),
        PIL.Image.open(source.source.path) as file,
    ):
        return file.getexif().get(ORIENTATION, 1)
    return 1


class StatedTone(TypedDict):
    """Keywords for whatever makes a photo of an array."""

    encoding: str | None
    black: float


def stated_tone(layer: Any) -> StatedTone:
    """What the layer's file said of its values, so that they are read as the commands read them."""
    settings = state_of(layer).settings
    return {"encoding": settings.get(ENCODING), "black": float(settings.get(BLACK, 0))}


def shows_as_picture(file: PhotoFile) -> bool:
    """Whether it holds only grey or RGB, in that order, and perhaps alpha."""
    light, alphas = file.light_bands(), sum(band.is_alpha for band in file.bands)
    return list(file.colour_bands() or ()) == light and len(light) + alphas == len(file.bands)


def _page_layer_data(name: str, file: PhotoFile) -> LayerData:
    """Bands other than RGB and alpha go on a slider. No-data pixels become transparent."""
    light, colours = file.light_bands(), file.colour_bands()
    photo = file.photo(colours or tuple(light[:1]))
    stored = np.atleast_3d(file.pixels)
    alphas = [index for index, band in enumerate(file.bands) if band.is_alpha]
    alpha = stored[..., alphas[0]] if alphas else None
    if photo.valid is not None:
        opaque = photo.white if alpha is None else alpha
        alpha = np.where(photo.valid, opaque, 0).astype(stored.dtype)
    if shows_as_picture(file):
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
    encoding, black = file.stated_tone((colours or light)[0])
    if shows_as_picture(file) and file.encoding == "linear":
        encoding = "srgb"
    settings |= {key: str(value) for key, value in ((ENCODING, encoding), (BLACK, black)) if value}
    return (
        pixels,
        {"name": name, "metadata": {STATE: PhotoState(settings=settings)}, **style},
        "image",
    )


def pages_layer_data(name: str, path: Path, pages: list[PhotoFile]) -> list[LayerData]:
    """One layer of a photo or a stack, or one for each page if they differ."""
    found = [_page_layer_data(name, page) for page in pages]
    for _, style, _ in found:
        state = style["metadata"][STATE]
        state.path, state.file = path.absolute(), pages[0] if len(pages) == 1 else None
    if len(found) == 1:
        style = found[0][1]
        if ground := ground_placement(pages[0].place, pages[0].pixels.shape):
            lead = len(style.get("axis_labels", "yx")) - 2
            style["scale"] = (1,) * lead + ground["scale"]
            style["units"] = ("pixel",) * lead + ground["units"]
        return found
    if len({(pixels.shape, pixels.dtype) for pixels, _, _ in found}) > 1:
        return [(x, y | {"name": f"{name} page {n}"}, z) for n, (x, y, z) in enumerate(found, 1)]
    style = max((style for _, style, _ in found), key=lambda x: x.get("contrast_limits", ()))
    if "axis_labels" in style:
        style["axis_labels"] = ("page", *style["axis_labels"])
    return [(np.stack([pixels for pixels, _, _ in found]), style, "image")]
