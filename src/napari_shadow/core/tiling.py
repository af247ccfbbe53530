"""Working through a full-size photo one window at a time."""

from collections.abc import Callable

import cv2
import numpy as np

from napari_shadow.core import backend
from napari_shadow.core.backend import CPU, Array, Device
from napari_shadow.core.photo import Photo, Window
from napari_shadow.core.threads import map_in_threads
from napari_shadow.core.windows import size_of, split, within

CPU_TILE = 320  # small enough to stay in cache, and for many tiles to hold no shadow's edge
GPU_TILE = 4096  # each of its steps is one launch, so only memory limits it


def tiles(shape: tuple[int, int], device: Device = CPU) -> list[Window]:
    return split(shape, CPU_TILE if device.name == "cpu" else GPU_TILE)


def for_each_tile(photo: Photo, task: Callable[[Window], None]) -> None:
    if photo.device.name == "cpu":
        map_in_threads(task, tiles(photo.shape))
        return
    for window in tiles(photo.shape, photo.device):
        task(window)


def assemble(photo: Photo, compute: Callable[[Window], Array]) -> np.ndarray:
    """A float32 image of the photo's size, on the host."""
    result = np.empty(photo.shape, np.float32)

    def fill(window: Window) -> None:
        result[window] = backend.to_host(compute(window))

    for_each_tile(photo, fill)
    return result


def enlarge_onto(photo: Photo, small: Array, window: Window) -> Array:
    """A working-size field at the photo's own size, in one of its windows."""
    if photo.field_extent is None:
        return enlarge(small, photo.shape, window)
    return enlarge(small, size_of(photo.field_extent), within(window, photo.field_extent))


def enlarge(
    small: Array, shape: tuple[int, int], window: Window, *, nearest: bool = False
) -> Array:
    """One window of a (C x) h x w image of floats, as it would be after resizing to `shape`."""
    rows, columns = window
    if small.shape[-2:] == shape:
        return small[..., rows, columns]
    y, x = small.shape[-2] / shape[0], small.shape[-1] / shape[1]
    if not backend.on_host(small):
        return _sample(_sample(small, columns, x, -1, nearest), rows, y, -2, nearest)
    inverse = [[x, 0, (columns.start + 0.5) * x - 0.5], [0, y, (rows.start + 0.5) * y - 0.5]]
    size = rows.stop - rows.start, columns.stop - columns.start
    result = np.empty((*small.shape[:-2], *size), small.dtype)
    for plane in np.ndindex(small.shape[:-2]):
        cv2.warpAffine(
            small[plane],
            np.array(inverse),
            size[::-1],
            result[plane],
            cv2.WARP_INVERSE_MAP | (cv2.INTER_NEAREST if nearest else cv2.INTER_LINEAR),
            cv2.BORDER_REPLICATE,
        )
    return result


def _sample(small: Array, span: slice, scale: float, axis: int, nearest: bool) -> Array:
    xp, last = backend.namespace(small), small.shape[axis] - 1
    places = np.clip((np.arange(span.start, span.stop) + 0.5) * scale - 0.5, 0, last)
    fractions, starts = np.modf(np.rint(places) if nearest else places)
    low, high = (
        xp.take(small, backend.on_device_of(np.minimum(i, last).astype(np.int64), small), axis=axis)
        for i in (starts, starts + 1)
    )
    weights = fractions.astype(np.float32).reshape((-1, 1) if axis == -2 else -1)
    return low + (high - low) * backend.on_device_of(weights, small)
