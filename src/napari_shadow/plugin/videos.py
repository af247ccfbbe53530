"""A video as a layer, whose frames are decoded as they are shown."""

from bisect import bisect_left
from pathlib import Path
from threading import Lock
from typing import Any
from uuid import uuid4

import numpy as np

from napari_shadow.core.errors import ShadowError
from napari_shadow.io.video import DAMAGED, Video
from napari_shadow.plugin.photo_layers import LayerData
from napari_shadow.plugin.state import STATE, PhotoState

ARRAY_NAME = "napari-shadow-video-"


class _Frames:
    def __init__(self, path: Path) -> None:
        self._video, self._lock = Video(path), Lock()
        if (first := self._video.read(0)) is None:
            raise ShadowError(f"{path}: {DAMAGED}")
        length = max(self._video.stated_length, 1)
        if self._is_missing(length - 1):  # the stated length is often an estimate
            length = bisect_left(range(length), True, key=self._is_missing)
        self.shape = length, *first.shape

    def _is_missing(self, index: int) -> bool:
        return self._video.read(index, seek=True) is None

    def block(self, block_id: tuple[int, ...]) -> np.ndarray:
        with self._lock:
            pixels = self._video.read(block_id[0], seek=True)
        if pixels is None:
            raise ShadowError(f"{self._video.path}: Frame {block_id[0]} is damaged.")
        return pixels[None]


def video_layer_data(name: str, path: Path) -> LayerData:
    import dask.array

    frames = _Frames(path)
    data = dask.array.map_blocks(
        frames.block,
        name=f"{ARRAY_NAME}{uuid4().hex}",
        chunks=((1,) * frames.shape[0], *((side,) for side in frames.shape[1:])),
        meta=np.empty((0,) * 4, np.uint8),
    )
    style = {"rgb": True, "contrast_limits": (0, 255), "axis_labels": ("frame", "y", "x")}
    state = PhotoState(path=path.absolute())
    return data, {"name": name, "metadata": {STATE: state}, **style}, "image"


def shows_video(layer: Any) -> bool:
    """Whether it still holds the frames of the file that it was opened from."""
    return str(getattr(layer.data, "name", "")).startswith(ARRAY_NAME)
