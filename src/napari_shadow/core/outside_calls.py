"""Calling a detector or a remover that is not ours, and checking what it returns."""

from collections import defaultdict
from dataclasses import dataclass
from threading import RLock
from typing import Any

import numpy as np

from napari_shadow.core.errors import ShadowError
from napari_shadow.core.outside import Outside, describe
from napari_shadow.core.photo import Photo, working_copy
from napari_shadow.core.progress import Progress, Work
from napari_shadow.core.removal.lighting import Repaint
from napari_shadow.core.upsampling import GuidedField

ROUNDING = 1e-4  # how far a value may stray beyond 0..1
UNCHANGED = 1e-6  # well below one level of a 16-bit photo
# Photos are worked on in threads, and a researcher's code need not be ready for that.
_turns: dict[str, Any] = defaultdict(RLock)


@dataclass(frozen=True)
class GivenProbability:
    values: np.ndarray
    threshold: float = 0.5

    def probability(self, strokes: np.ndarray | None) -> GuidedField:
        """The values as they are. Strokes then change only the pixels that they cover."""
        return GuidedField(np.zeros((1, 1), np.float32), self.values)


def run_detector(method: Outside, photo: Photo, _model: None) -> Work[GivenProbability]:
    yield Progress(f"Running {method.name}", 0)
    return GivenProbability(_call(method, photo.shape, working_copy(photo, photo.shape).rgb))


def run_remover(method: Outside, photo: Photo, mask: np.ndarray, _model: None) -> Work[Repaint]:
    """Its changes count wherever they lie, since a penumbra reaches beyond the mask."""
    yield Progress(f"Running {method.name}", 0)
    before = working_copy(photo, photo.shape).rgb
    after = _call(method, before.shape, before.copy(), mask.copy())
    changed = (np.abs(after - before) > UNCHANGED).any(axis=2)
    return Repaint(photo, changed, np.where(changed[..., None], photo.encode(after), photo.pixels))


def _call(method: Outside, shape: tuple[int, ...], *arguments: np.ndarray) -> np.ndarray:
    function = method.load()
    try:
        with _turns[method.name]:
            returned = function(*arguments)
        values = np.asarray(returned)
    except (Exception, SystemExit) as error:
        raise ShadowError(f"{method.title} failed: {describe(error)}.") from error
    if values.dtype.kind not in "buif":
        fault = f"{type(returned).__name__}, not an array of numbers"
    elif values.shape != shape:
        fault = f"an array of shape {values.shape}, not {shape}"
    elif not np.isfinite(values).all():
        fault = "NaN or infinite values"
    elif values.min() < -ROUNDING or values.max() > 1 + ROUNDING:
        fault = f"values from {values.min():.4g} to {values.max():.4g}, not within 0 to 1"
    else:
        return values.astype(np.float32, order="C").clip(0, 1)
    raise ShadowError(f"{method.title} returned {fault}.")
