"""The public functions: arrays in, arrays out."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from napari_shadow import jobs
from napari_shadow.core import methods
from napari_shadow.core.detection.result import Detection
from napari_shadow.core.errors import ShadowError
from napari_shadow.core.masks import as_strokes
from napari_shadow.core.photo import as_photo
from napari_shadow.core.progress import Progress, finish
from napari_shadow.core.regions.segmentation import SegmentationSettings, full_size_labels
from napari_shadow.core.removal.lighting import Adjustment
from napari_shadow.core.training.examples import TrainingSettings, as_example
from napari_shadow.engine.arrays import compute
from napari_shadow.engine.choices import Choices
from napari_shadow.engine.marks import Marks
from napari_shadow.io.files import naming
from napari_shadow.io.models import Model, ModelSource, load_model, resolve
from napari_shadow.io.sources import array_mask, array_source

__all__ = [
    "Detection",
    "Model",
    "ShadowError",
    "detect",
    "load_model",
    "remove",
    "segment",
    "train",
]


def segment(
    image: Any,
    superpixels: int = SegmentationSettings.superpixels,
    bandwidth: float = SegmentationSettings.bandwidth,
    *,
    encoding: str | None = None,
    bands: tuple[int, int, int] | None = None,
) -> np.ndarray:
    """Split a photo into LooKOP's regions: SLIC superpixels, merged by mean shift.

    Returns int32 labels at the photo's size, numbered from 1. Transparent pixels are 0.
    `bandwidth` is in CIELAB units; 0 keeps every superpixel.
    """
    return full_size_labels(
        as_photo(image, encoding, bands), SegmentationSettings(superpixels, bandwidth)
    )


def detect(
    image: Any,
    method: str | None = None,
    model: ModelSource = None,
    strokes: Any = None,
    device: str = "auto",
    *,
    sensitivity: float = 0.5,
    encoding: str | None = None,
    bands: tuple[int, int, int] | None = None,
    reduction: int | None = None,
    **options: Any,
) -> Detection:
    """Find the shadows in a grey or RGB(A) array of shape H x W (x C).

    `method` defaults to the one that `model` was trained for, or else to the best. `model` is a
    Model, a file's path, or "paper". `strokes` is H x W: 0 unmarked, 1 shadow, 2 lit.
    `sensitivity` lies between 0 and 1, and more marks more. `options` go to the method.
    `bands` says which channels are R, G and B, counted from 0. `encoding` is "srgb" or "linear",
    and by default is told from the values. A large picture is reduced at most `reduction` times.
    """
    source = array_source(image, encoding, bands)
    marks = Marks(strokes=None if strokes is None else as_strokes(strokes, source.shape))
    choices = Choices(
        detector=method,
        model=resolve(model),
        device=device,
        sensitivity=sensitivity,
        options=options,
        reduction=reduction,
    )
    found = finish(compute(source, choices, marks)).detection
    assert found
    return found


def remove(
    image: Any,
    mask: Any = None,
    method: str | None = None,
    model: ModelSource = None,
    device: str = "auto",
    *,
    detector: str | None = None,
    strength: float = 1.0,
    balance: float = 0.0,
    tint: float = 0.0,
    encoding: str | None = None,
    bands: tuple[int, int, int] | None = None,
    reduction: int | None = None,
) -> np.ndarray:
    """Relight the shadows under `mask`, or those that `detector` finds there to remove.

    A float or 16-bit `mask` with levels between its ends is a soft matte, and is used as it is.
    The result has the input's shape and type. `strength` runs from 0 (no change) to 1.5.
    `balance` makes the restored light cooler (-1) or warmer (1), and `tint` greener (-1) or more
    magenta (1). With `bands`, the other bands are relit too, each with its own gain.
    """
    source = array_source(image, encoding, bands)
    choices = Choices(
        detector=detector,
        remover=method or methods.DEFAULT_REMOVER,
        model=resolve(model),
        device=device,
        adjustment=Adjustment(strength, balance, tint),
        reduction=reduction,
    )
    marks = Marks(None if mask is None else array_mask(mask, source.shape))
    relit = finish(compute(source, choices, marks)).relit
    assert relit
    return relit.pixels


def train(
    images: Iterable[Any],
    masks: Iterable[Any],
    method: str = "lookop-mrf",
    device: str = "auto",
    *,
    base: ModelSource = None,
    free: Iterable[Any] | None = None,
    form: str = TrainingSettings.form,
    steps: int = TrainingSettings.steps,
    regions: int = TrainingSettings.regions,
    seed: int = TrainingSettings.seed,
    exact: bool | None = None,
    progress: Callable[[Progress], object] | None = None,
) -> Model:
    """Fit a detector to photos and their masks.

    `deep` adapts the network of `base`, or the bundled one. LooKOP starts afresh, and for it
    `free` holds each photo without its shadow, or None, and also trains `relight`. `form` is
    "extended" or "paper". The kernel search takes `steps` steps on `regions` regions. It
    scores kernels `exact`ly, or far faster on a low-rank fit; by default exactly up to 3,000
    regions.
    """
    settings = TrainingSettings(form, steps, regions, seed, exact)
    columns = [list(column) for column in (images, masks, free) if column is not None]
    if len({len(column) for column in columns}) > 1:
        counts = " and ".join(str(len(column)) for column in columns)
        raise ShadowError(f"Give one mask (and one `free` entry) for each photo, not {counts}.")
    examples = []
    for index, row in enumerate(zip(*columns, strict=True)):
        with naming(f"Photo {index}"):
            examples.append(as_example(*row))
    return finish(jobs.train(examples, method, settings, device, resolve(base)), progress)
