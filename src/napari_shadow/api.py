"""The public functions: arrays in, arrays out."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from napari_shadow import jobs
from napari_shadow.core import methods
from napari_shadow.core.detection.result import Detection
from napari_shadow.core.errors import ShadowError
from napari_shadow.core.masks import as_strokes
from napari_shadow.core.methods import MethodSource
from napari_shadow.core.photo import as_photo
from napari_shadow.core.progress import Progress, finish
from napari_shadow.core.regions.segmentation import SegmentationSettings, full_size_labels
from napari_shadow.core.removal.lighting import Adjustment
from napari_shadow.core.training.examples import TrainingSettings, as_example, stroked_example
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

    Parameters
    ----------
    image : array
        H × W, or H × W × C for grey or RGB, with or without alpha. Any integer or float type.
    superpixels : int
        About how many superpixels to start from.
    bandwidth : float
        How far apart in colour, in CIELAB units, superpixels may be to merge. 0 keeps them all.
    encoding : {"srgb", "linear"}, optional
        What the values mean as light. By default it is told from the values.
    bands : tuple of 3 ints, optional
        Which channels are R, G and B, counted from 0.

    Returns
    -------
    labels : H × W array of int32
        Each pixel's region, numbered from 1. Pixels with no data are 0.

    Examples
    --------
    >>> labels = ns.segment(skimage.data.coffee()[::4, ::4], superpixels=100)
    >>> labels.shape, int(labels.min())
    ((100, 150), 1)
    """
    return full_size_labels(
        as_photo(image, encoding, bands), SegmentationSettings(superpixels, bandwidth)
    )


def detect(
    image: Any,
    method: MethodSource | None = None,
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
    """Find the shadows in a photo.

    Parameters
    ----------
    image : array
        H × W, or H × W × C for grey or RGB, with or without alpha. Any integer or float type.
    method : str or function, optional
        "deep", "lookop-mrf", "lookop", "chromaticity", or another package's detector. A function
        takes H × W × 3 sRGB from 0 to 1, and returns H × W probabilities. The default is the
        method that `model` was trained for, or else "deep".
    model : Model, str or path, optional
        A trained model, its file, or "paper" for the papers' methods as published.
    strokes : H × W array of ints, optional
        Corrections: 0 is unmarked, 1 is shadow and 2 is lit.
    device : {"auto", "cpu", "cuda"}
        Where the work runs. "auto" takes a GPU only if there is one and it would help.
    sensitivity : float
        Between 0 and 1. More marks more.
    encoding : {"srgb", "linear"}, optional
        What the values mean as light. By default it is told from the values.
    bands : tuple of 3 ints, optional
        Which channels are R, G and B, counted from 0.
    reduction : int, optional
        The most that a large picture is reduced for its analysis, from 1 to 8. The default is 4.
    **options : any
        For "chromaticity": `angle`, `patches`, `weight`, `beta`, `form`, `solver` and `seed`.

    Returns
    -------
    found : Detection
        The mask and the probability, at the photo's own size.

    Examples
    --------
    >>> image = skimage.data.coffee()
    >>> ns.detect(image).mask.shape
    (400, 600)

    A function of your own can be the method.

    >>> grey = np.array([[40, 200, 210]], np.uint8)
    >>> ns.detect(grey, method=lambda rgb: 1 - rgb.mean(axis=2)).mask
    array([[ True, False, False]])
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
    method: MethodSource | None = None,
    model: ModelSource = None,
    device: str = "auto",
    *,
    detector: MethodSource | None = None,
    strength: float = 1.0,
    balance: float = 0.0,
    tint: float = 0.0,
    encoding: str | None = None,
    bands: tuple[int, int, int] | None = None,
    reduction: int | None = None,
) -> np.ndarray:
    """Restore the light in a photo's shadows.

    Parameters
    ----------
    image : array
        H × W, or H × W × C for grey or RGB, with or without alpha. Any integer or float type.
    mask : H × W array, optional
        The shadows to remove. It may be rough. A float or 16-bit mask with levels between its ends
        is a soft matte, and is used as it is. By default `detector` finds what to remove.
    method : str or function, optional
        "illumination" (the default), "relight", "page", or another package's remover. A function
        takes H × W × 3 sRGB from 0 to 1 and a boolean mask, and returns such an image.
    model : Model, str or path, optional
        A trained model, its file, or "paper" for the papers' methods as published.
    device : {"auto", "cpu", "cuda"}
        Where the work runs. "auto" takes a GPU only if there is one and it would help.
    detector : str or function, optional
        Finds the shadows if there is no `mask`. It takes what `method` of `detect` takes.
    strength : float
        How much light is restored: 0 changes nothing, 1 removes the shadow, and 1.5 is the most.
    balance : float
        Makes the restored light cooler (-1) or warmer (1).
    tint : float
        Makes the restored light greener (-1) or more magenta (1).
    encoding : {"srgb", "linear"}, optional
        What the values mean as light. By default it is told from the values.
    bands : tuple of 3 ints, optional
        Which channels are R, G and B, counted from 0. The others are relit too.
    reduction : int, optional
        The most that a large picture is reduced for its analysis, from 1 to 8. The default is 4.

    Returns
    -------
    clean : array
        A new array of the shape and type of `image`. Alpha and pixels with no data are unchanged.

    Examples
    --------
    >>> image = skimage.data.gravel()[:200, :200]
    >>> mask = np.zeros(image.shape, bool)
    >>> mask[60:140, 60:140] = True
    >>> shaded = np.where(mask, image // 2, image)
    >>> clean = ns.remove(shaded, mask)
    >>> bool(clean[mask].mean() > 1.5 * shaded[mask].mean())
    True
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
    masks: Iterable[Any] | None = None,
    method: str = "lookop-mrf",
    device: str = "auto",
    *,
    strokes: Iterable[Any] | None = None,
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

    Parameters
    ----------
    images : iterable of arrays
        The photos, as `detect` takes them. They may differ in size.
    masks : iterable of arrays, optional
        One mask of the shadows for each photo. NaN marks pixels that have no label.
    method : {"lookop-mrf", "lookop", "deep"}
        LooKOP starts afresh. "deep" adapts the last stage of a trained network.
    device : {"auto", "cpu", "cuda"}
        Where the work runs. "auto" takes a GPU only if there is one and it would help.
    strokes : iterable of arrays, optional
        In place of `masks`: the dabs that correct each photo's mask, as `detect` takes them.
    base : Model, str or path, optional
        The model that "deep" adapts. The default is the bundled one.
    free : iterable of arrays, optional
        For LooKOP, each photo without its shadow, or None. These also train the remover "relight".
    form : {"extended", "paper"}
        For LooKOP, our more accurate form, or the published one.
    steps : int
        For LooKOP, how many steps the kernel search takes.
    regions : int
        For LooKOP, how many regions the kernel search works on.
    seed : int
        The same seed gives the same model.
    exact : bool, optional
        For LooKOP, whether kernels are scored exactly, or far faster on a low-rank fit. By default
        they are scored exactly up to 3,000 regions.
    progress : function, optional
        Called now and then with an object that has a `stage` (text) and a `fraction` (0 to 1).

    Returns
    -------
    model : Model
        To pass to `detect` and `remove`, or to save.

    Examples
    --------
    >>> image = skimage.data.coffee()[::4, ::4]
    >>> mask = image.max(axis=2) < 80
    >>> model = ns.train([image], [mask], method="deep")
    >>> model.method, model.photos
    ('deep', 1)
    """
    settings = TrainingSettings(form, steps, regions, seed, exact)
    if (masks is None) == (strokes is None):
        raise ShadowError("Give either masks or strokes.")
    columns = [list(column) for column in (images, masks, strokes, free) if column is not None]
    if len({len(column) for column in columns}) > 1:
        counts = " and ".join(str(len(column)) for column in columns)
        raise ShadowError(f"Give one mask (and one `free` entry) for each photo, not {counts}.")
    examples = []
    for index, row in enumerate(zip(*columns, strict=True)):
        with naming(f"Photo {index}"):
            examples.append((as_example if strokes is None else stroked_example)(*row))
    return finish(jobs.train(examples, method, settings, device, resolve(base)), progress)
