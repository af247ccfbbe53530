"""Telling the layers that were made from another when it moves, or gets other pixels.

This rests on the layers' own events, so it goes on when no widget is open.
"""

from collections.abc import Callable
from functools import cache
from typing import Any
from weakref import WeakKeyDictionary, ref

import numpy as np

from napari_shadow.plugin.origins import unwrapped

PLACEMENT = ("scale", "translate", "rotate", "shear", "units", "axis_labels")
SAMPLES = 2**15
Reaction = Callable[[Any, Any], None]  # given the follower and its source


@cache
def _sample_places() -> np.ndarray:
    return np.sort(np.random.default_rng(0).random(SAMPLES))


def _sample(data: Any) -> bytes | None:
    if type(data) is not np.ndarray or not data.size:
        return None  # reading a lazy or mapped array would stall the window
    return data.flat[(_sample_places() * data.size).astype(np.intp)].tobytes()


def _finest(layer: Any) -> Any:
    return layer.data[0] if layer.multiscale else layer.data


class Pixels:
    """What a layer showed at one moment. Writing into an array fires no event, hence the sample."""

    def __init__(self, layer: Any) -> None:
        self._data = _finest(layer)
        self._sample = _sample(self._data)

    def are_in(self, layer: Any) -> bool:
        data = _finest(layer)
        if _sample(data) != self._sample:
            return False
        if data is self._data:
            return True
        return self._sample is not None and np.array_equal(data, self._data, equal_nan=True)


class _Source:
    def __init__(self, layer: Any) -> None:
        self._layer, self._pixels = ref(layer), Pixels(layer)
        self.on_move: WeakKeyDictionary[Any, Reaction] = WeakKeyDictionary()
        self.on_change: WeakKeyDictionary[Any, Reaction] = WeakKeyDictionary()
        for name in (*PLACEMENT, "affine"):
            getattr(layer.events, name).connect(self._moved)
        layer.events.data.connect(self.check)

    def _tell(self, followers: WeakKeyDictionary[Any, Reaction]) -> None:
        for follower, react in list(followers.items()):
            react(follower, self._layer())

    def _moved(self, _: Any = None) -> None:
        self._tell(self.on_move)

    def check(self, _: Any = None) -> None:
        layer = self._layer()
        same, self._pixels = self._pixels.are_in(layer), Pixels(layer)
        if not same:
            self._tell(self.on_change)


_sources: WeakKeyDictionary[Any, _Source] = WeakKeyDictionary()


def follow(
    layer: Any, source: Any, *, moved: Reaction | None = None, changed: Reaction | None = None
) -> None:
    """The reactions must not hold a layer, or it would never be freed."""
    layer, source = unwrapped(layer), unwrapped(source)
    if source not in _sources:
        _sources[source] = _Source(source)
    if moved:
        _sources[source].on_move[layer] = moved
    if changed:
        _sources[source].on_change[layer] = changed


def notice_changes(viewer: Any) -> None:
    """Catch up with pixels that were written in place."""
    for layer in list(viewer.layers):
        if (source := _sources.get(unwrapped(layer))) is not None:
            source.check()
