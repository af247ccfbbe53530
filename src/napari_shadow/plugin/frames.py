"""Stacks, split channels and many-band layers: widgets work on a 2-D layer of each frame."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any
from weakref import ref

import numpy as np
from napari.layers import Image, Labels

from napari_shadow.core.errors import ShadowError
from napari_shadow.core.photo import parse_bands
from napari_shadow.core.progress import finish
from napari_shadow.io.sources import array_source
from napari_shadow.io.streaming import MOST_BANDS
from napari_shadow.plugin import layers, origins, photo_layers, roles
from napari_shadow.plugin.attachment import SET_ASIDE, attach
from napari_shadow.plugin.following import follow
from napari_shadow.plugin.origins import unwrapped
from napari_shadow.plugin.state import state_of

if TYPE_CHECKING:
    from napari_shadow.engine.choices import Choices

KEY = "napari-shadow frame"
CHANNELS = ("red", "green", "blue")


@dataclass(frozen=True)
class Stack:
    data: Any  # lazy: frames x H x W x channels
    axes: tuple[int, ...]  # the layer's axes that are the frames, the rows and the columns
    bands: tuple[int, ...] | None
    alpha: int | None = None  # the band that goes with `bands` as their alpha

    @property
    def shown(self) -> Any:
        if not self.bands:
            return self.data
        return self.data[..., [*self.bands, *([] if self.alpha is None else [self.alpha])]]

    def index(self, viewer: Any, layer: Any) -> tuple[int, ...]:
        place = (
            np.take(layer.world_to_data(viewer.dims.point), self.axes[:-2])
            if self.axes[:-2]
            else ()
        )
        return tuple(
            int(np.clip(round(p), 0, n - 1)) for p, n in zip(place, self.data.shape, strict=False)
        )

    def pixels(self, index: tuple[int, ...]) -> np.ndarray:
        pixels = self.shown[index]
        return np.asarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)


@dataclass
class Frame:
    """Kept in the metadata of a frame's photo layer."""

    whole: str
    stack: Stack
    index: tuple[int, ...]


def _lazy(layer: Any) -> Any:
    import dask.array  # here, so that the widgets open sooner

    data = unwrapped(layer.data[0] if layer.multiscale else layer.data)
    return data if isinstance(data, dask.array.Array) else dask.array.from_array(data, name=False)


def _split_channels(viewer: Any, layer: Any) -> list[Any] | None:
    def is_channel(other: Any) -> bool:
        return layers.is_photo(other) and not other.rgb and other.colormap.name in CHANNELS

    if not is_channel(layer):
        return None
    everything = list(viewer.layers)
    place = everything.index(layer)
    # Of several split photos, the nearest layers belong together.
    start = place - CHANNELS.index(layer.colormap.name)
    alike = [x for x in everything if is_channel(x) and x.data.shape == layer.data.shape]
    alike.sort(key=lambda x: abs(everything.index(x) - start - CHANNELS.index(x.colormap.name)))
    found = [next((x for x in alike if x.colormap.name == name), None) for name in CHANNELS]
    return None if any(x is None for x in found) else found


def as_stack(layer: Any, channels: list[Any] | None, bands_text: str) -> Stack | None:
    """None for a plain photo."""
    axes, bands = list(range(layer.ndim)), parse_bands(bands_text)
    stated = state_of(layer).settings
    if channels:
        data = np.stack([_lazy(x) for x in channels], axis=-1)
    elif layer.ndim == 2 and not bands:
        return None
    elif layer.rgb or layer.ndim == 2:
        data = _lazy(layer) if layer.rgb else _lazy(layer)[..., None]
    else:
        data = _lazy(layer)
        has_band_axis = photo_layers.BAND_AXIS in layer.axis_labels
        bands_last = (
            not has_band_axis and data.shape[-1] <= MOST_BANDS and data.shape[-1] < data.shape[-3]
        )
        if not (bands or bands_last or has_band_axis):
            return Stack(data[..., None], tuple(axes), None)
        data = np.moveaxis(data, axes.pop(-1 if bands_last else -3), -1)
        if not bands and stated.get(photo_layers.COLOUR_BANDS, "").count(",") == 2:
            bands = parse_bands(stated[photo_layers.COLOUR_BANDS])
        if not bands and data.shape[-1] != 3:
            raise _other_bands_needed(data.shape[-1])
    count = data.shape[-1]
    if bands and not all(0 <= band < count for band in bands):
        raise _other_bands_needed(count)
    others = (band for band in range(count) if band not in (bands or ()))
    alpha = next(
        (band for band in others if str(band + 1) == stated.get(photo_layers.ALPHA_BAND)), None
    )
    return Stack(data, tuple(axes), bands, alpha)


def _other_bands_needed(count: int) -> ShadowError:
    if count < 3:
        return ShadowError("This layer has no three bands to take as R, G and B.")
    return ShadowError(f"This layer has {count} bands; give R, G and B under Expert settings.")


def _placement(layer: Any, axes: tuple[int, ...]) -> dict[str, Any]:
    units = tuple(layer.units[axis] for axis in axes)
    return {"affine": layers.to_world(layer, axes), "units": units}


def _keep_on(layer: Any, whole: Any, axes: tuple[int, ...]) -> None:
    """Move `layer` whenever `whole` moves on these axes."""
    ndim = whole.ndim

    def move(layer: Any, whole: Any) -> None:
        if whole.ndim == ndim:
            for name, value in _placement(whole, axes).items():
                setattr(layer, name, value)

    follow(layer, whole, moved=move)


def _read_again(parts: list[Any], bands_text: str, photo: Any, _changed: Any) -> None:
    """Give a frame's photo its new pixels. `parts` are weak: the stack, then any channels."""
    if (frame := photo.metadata.get(KEY)) is None:
        return
    whole, *channels = found = [part() for part in parts]
    stack = None
    if all(layer is not None for layer in found):
        with suppress(ShadowError, ValueError):  # its bands or channels no longer make a photo
            stack = as_stack(whole, channels, bands_text)
    if (
        stack
        and (stack.axes, stack.data.shape[-1]) == (frame.stack.axes, frame.stack.data.shape[-1])
        and all(place < size for place, size in zip(frame.index, stack.data.shape, strict=False))
    ):
        frame.stack, photo.data = stack, stack.pixels(frame.index)
    else:
        del photo.metadata[KEY]  # it goes on as a photo in its own right
        photo.name, photo.visible = f"{photo.name} {SET_ASIDE}", False


def whole_of(viewer: Any, layer: Any) -> Any:
    frame = layer.metadata.get(KEY)
    whole = layers.find(viewer, frame.whole) if frame else None
    return layer if whole is None else whole


def stated_tone(viewer: Any, photo: Any) -> photo_layers.StatedTone:
    return photo_layers.stated_tone(whole_of(viewer, photo))


def existing_photo(viewer: Any, chosen: Any) -> Any:
    for layer in reversed(list(viewer.layers)):
        frame = layer.metadata.get(KEY)
        if (
            frame
            and frame.whole == origins.identity(chosen)
            and frame.index == frame.stack.index(viewer, chosen)
        ):
            return layer
    return chosen if chosen.ndim == 2 else None


def photo_for(viewer: Any, chosen: Any, bands_text: str) -> Any:
    """The layer itself if it is a plain photo; else its current frame's, made if need be."""
    existing = existing_photo(viewer, chosen)
    frame = None if existing is None else existing.metadata.get(KEY)
    if frame and parse_bands(bands_text) in (None, frame.stack.bands):
        return existing
    channels = _split_channels(viewer, chosen)
    if (stack := as_stack(chosen, channels, bands_text)) is None:
        return chosen
    index = stack.index(viewer, chosen)
    pixels = stack.pixels(index)
    name = " ".join([chosen.name, *(["frame", *map(str, index)] if index else ["RGB"])])
    photo = Image(
        pixels,
        name=name,
        rgb=pixels.ndim == 3,
        contrast_limits=chosen.contrast_limits,
        **_placement(chosen, stack.axes[-2:]),
    )
    _link(
        photo,
        [chosen, *(channels or ())],
        Frame(origins.identity(chosen), stack, index),
        bands_text,
    )
    return viewer.add_layer(photo)


def _link(photo: Any, parts: list[Any], frame: Frame, bands_text: str) -> None:
    """`parts` are the stack, and then any channels."""
    photo.metadata[KEY] = frame
    state_of(photo)
    _keep_on(photo, parts[0], frame.stack.axes[-2:])
    read_again = partial(_read_again, [ref(unwrapped(part)) for part in parts], bands_text)
    for part in parts:
        follow(photo, part, changed=read_again)


def relink(photo: Any, whole: Any, index: tuple[int, ...], bands: tuple[int, ...] | None) -> None:
    """Make a saved photo a frame of `whole` again, if that still has such a frame."""
    bands_text = ",".join(str(band + 1) for band in bands or ())
    with suppress(ShadowError, IndexError):
        stack = as_stack(whole, None, bands_text)
        if stack and stack.data[index].shape[:-1] == photo.data.shape[:2]:
            _link(photo, [whole], Frame(origins.identity(whole), stack, index), bands_text)


def with_all_bands(photo: Any) -> Stack:
    """The photo alone, as a stack of no frames. If it came from many bands, it has them all."""
    frame = photo.metadata.get(KEY)
    if frame is None or frame.stack.bands is None:
        return Stack(layers.finest(photo), (0, 1), None)
    return replace(frame.stack, data=frame.stack.data[frame.index], axes=(0, 1))


def show_all_bands(viewer: Any, photo: Any, relit: np.ndarray) -> None:
    if (frame := photo.metadata.get(KEY)) is None:
        return
    bands = np.moveaxis(relit, 2, 0)
    whole = whole_of(viewer, photo)
    axes = (whole.ndim - 3, *frame.stack.axes[-2:])
    bands_lead = len(frame.stack.axes) < whole.ndim == frame.stack.axes[-1] + 1 and whole != photo
    placement = _placement(whole, axes) if bands_lead else {}
    layer = Image(bands, name=f"{photo.name} all bands", rgb=False, visible=False, **placement)
    replace_output(viewer, photo, roles.ALL_BANDS, layer)
    if bands_lead:
        _keep_on(layer, whole, axes)


def replace_output(viewer: Any, source: Any, role: str, layer: Any) -> None:
    if (old := layers.output(viewer, source, role, even_stale=True)) is not None:
        viewer.layers.remove(old.name)
    record = origins.Origin(origins.identity(layer), origins.identity(source), role)
    attach(layer, source, record)
    active = viewer.layers.selection.active
    viewer.add_layer(layer)
    viewer.layers.selection.active = active  # it may be a brush in the user's hand


def show_all(viewer: Any, photo: Any, choices: Choices) -> None:
    """A lazy layer of each frame's mask, or of its result if `choices` has a remover."""
    from napari_shadow.engine.arrays import compute

    choices.check()
    role, tone = roles.RESULT if choices.remover else roles.MASK, stated_tone(viewer, photo)
    frame = photo.metadata.get(KEY)
    if frame is None or not frame.index:
        raise ShadowError("This photo is not a frame of a stack.")
    stack, whole, is_mask = frame.stack, whole_of(viewer, photo), role == roles.MASK
    lead = len(frame.index)
    data = stack.shown.rechunk((1,) * lead + (-1,) * 3)

    def block(pixels: np.ndarray) -> np.ndarray:
        done = finish(compute(array_source(pixels[(0,) * lead], **tone), choices))
        if done.relit:
            return done.relit.pixels[(None,) * lead]
        assert done.detection
        return done.detection.mask.view(np.uint8)[(None,) * lead]

    style = {"name": f"{whole.name} {role}, all frames", **_placement(whole, stack.axes)}
    if is_mask:
        masks = data.map_blocks(
            block, drop_axis=lead + 2, dtype=np.uint8, meta=np.empty((0,) * (lead + 2), np.uint8)
        )
        layer = Labels(masks, opacity=0.45, **roles.label_colours(role), **style)
    else:
        results = data.map_blocks(block, meta=np.empty((0,) * data.ndim, data.dtype))
        is_grey = data.shape[-1] == 1
        layer = Image(
            results[..., 0] if is_grey else results,
            rgb=not is_grey,
            contrast_limits=whole.contrast_limits,
            **style,
        )
    replace_output(viewer, whole, f"{role}, all frames", layer)
    _keep_on(layer, whole, stack.axes)
