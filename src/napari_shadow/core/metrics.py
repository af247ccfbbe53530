"""Errors of masks and of relit photos. Sums add, so a set's figures pool its pixels."""

from dataclasses import astuple, dataclass
from typing import Self

import cv2
import numpy as np

from napari_shadow.core import colour
from napari_shadow.core.masks import valid_in_all
from napari_shadow.core.photo import Photo, spread

PAPER_SIZE = (256, 256)  # removal papers resize to this before scoring
BAND_RADIUS = 5
LEVELS = 200  # of a precision-recall curve
STRIP_ROWS = 64
Scores = dict[str, float | None]


def ratio(part: float, whole: float, scale: float = 1) -> float | None:
    return scale * part / whole if whole else None


@dataclass(frozen=True)
class Sums:
    photos: int = 0

    def __add__(self, other: Self) -> Self:
        return type(self)(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    def summary(self) -> Scores:
        raise NotImplementedError


@dataclass(frozen=True)
class MaskErrors(Sums):
    shadow: int = 0
    missed: int = 0
    lit: int = 0
    overmarked: int = 0
    fraction_error: float = 0.0

    def summary(self) -> Scores:
        """Rates in %; None where there is no pixel to measure one on."""
        shadow, lit = ratio(self.missed, self.shadow, 100), ratio(self.overmarked, self.lit, 100)
        hits = self.shadow - self.missed
        return {
            "n": self.photos,
            "ber": None if shadow is None or lit is None else (shadow + lit) / 2,
            "shadow": shadow,
            "lit": lit,
            "iou": ratio(hits, self.shadow + self.overmarked),
            "f1": ratio(2 * hits, hits + self.shadow + self.overmarked),
            "fraction_error": ratio(self.fraction_error, self.photos, 100),
        }


def mask_errors(
    found: np.ndarray, truth: np.ndarray, valid: np.ndarray | None = None
) -> MaskErrors:
    if valid is not None:
        found, truth = found[valid], truth[valid]
    shadow, marked, both = (int(np.count_nonzero(m)) for m in (truth, found, truth & found))
    gap = abs(marked - shadow) / max(truth.size, 1)
    photos = int(truth.size > 0)
    return MaskErrors(photos, shadow, shadow - both, truth.size - shadow, marked - both, gap)


@dataclass(frozen=True)
class PointErrors(MaskErrors):
    """The same counts, of labelled points."""

    def summary(self) -> Scores:
        rates = super().summary()
        return {"n": self.shadow + self.lit} | {key: rates[key] for key in ("ber", "shadow", "lit")}


def point_errors(found: np.ndarray, truth: np.ndarray) -> PointErrors:
    return PointErrors(*astuple(mask_errors(found, truth)))


def level_counts(
    probability: np.ndarray, truth: np.ndarray, valid: np.ndarray | None
) -> np.ndarray:
    """LEVELS x 2: how many lit and shadow pixels have each level of probability."""
    counts = np.zeros(2 * LEVELS, np.int64)
    for start in range(0, len(truth), STRIP_ROWS):
        rows = slice(start, start + STRIP_ROWS)
        codes = 2 * (probability[rows] * LEVELS).clip(0, LEVELS - 1).astype(np.intp) + truth[rows]
        counts += np.bincount(
            codes.ravel() if valid is None else codes[valid[rows]], None, 2 * LEVELS
        )
    return counts.reshape(-1, 2)


def precision_recall(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From the strictest threshold to the loosest."""
    wrong, right = np.cumsum(counts[::-1], axis=0)[counts[::-1].any(axis=1)].T
    return right / (right + wrong), right / max(counts[:, 1].sum(), 1)


@dataclass(frozen=True)
class RemovalErrors(Sums):
    """Sums of |ΔL*| + |Δa*| + |Δb*|, which removal papers call RMSE."""

    shadow: int = 0
    shadow_error: float = 0.0
    lit: int = 0
    lit_error: float = 0.0
    band: int = 0
    band_error: float = 0.0
    psnr: float = 0.0
    ssim: float = 0.0

    def summary(self) -> Scores:
        return {
            "n": self.photos,
            "mae_shadow": ratio(self.shadow_error, self.shadow),
            "mae_lit": ratio(self.lit_error, self.lit),
            "mae_all": ratio(self.shadow_error + self.lit_error, self.shadow + self.lit),
            "mae_band": ratio(self.band_error, self.band),
            "psnr": ratio(self.psnr, self.photos),
            "ssim": ratio(self.ssim, self.photos),
        }


def srgb_of(photo: Photo) -> np.ndarray:
    return photo.decode(photo.pixels) * np.ones(3, np.float32)


def peak_snr(first: np.ndarray, second: np.ndarray) -> float:
    return float(-10 * np.log10(np.mean((first - second) ** 2, dtype=float) + 1e-10))


def lab_error(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.abs(colour.to_exact_lab(first) - colour.to_exact_lab(second)).sum(axis=2)


def structural_similarity(
    first: np.ndarray, second: np.ndarray, valid: np.ndarray | None = None
) -> float:
    """Wang et al. (2004) with their 11 x 11 Gaussian window, averaged over the channels."""

    def mean(values: np.ndarray) -> np.ndarray:
        return cv2.GaussianBlur(values, (11, 11), 1.5, borderType=cv2.BORDER_REFLECT)

    a, b = mean(first), mean(second)
    covariance = mean(first * second) - a * b
    variances = mean(first * first + second * second) - a * a - b * b
    luminance = (2 * a * b + 0.01**2) / (a * a + b * b + 0.01**2)
    index = luminance * (2 * covariance + 0.03**2) / (variances + 0.03**2)
    valid = np.ones(index.shape[:2], bool) if valid is None else valid
    inner = index[5:-5, 5:-5][valid[5:-5, 5:-5]]  # where the window lies within the photo
    return float((inner if inner.size else index[valid]).mean(dtype=float))


def removal_errors(
    result: Photo, free: Photo, mask: np.ndarray, known: np.ndarray | None = None, *, native: bool
) -> RemovalErrors:
    """The band is the pixels within BAND_RADIUS of the mask's edge, at the size scored.

    `known` is where the mask is a label. Pixels that either photo lacks are left out too.
    """
    shape = free.shape if native else PAPER_SIZE

    def scored(values: np.ndarray) -> np.ndarray:
        return cv2.resize(values, shape[::-1], interpolation=cv2.INTER_AREA)

    ours, truth, valid = scored(srgb_of(result)), scored(srgb_of(free)), np.ones(shape, bool)
    if (known := valid_in_all(known, result.valid, free.valid)) is not None:
        mask = spread(mask, known)  # so that the edge of the data is not taken for a shadow's
        valid = scored((~known).astype(np.float32)) == 0
        ours[~valid] = truth[~valid]  # SSIM's window reaches there
    if not valid.any():
        return RemovalErrors()
    shadow = scored(mask.astype(float)) > 0.5
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * BAND_RADIUS + 1,) * 2)
    band = cv2.morphologyEx(shadow.view(np.uint8), cv2.MORPH_GRADIENT, disc) > 0
    error = lab_error(ours, truth)

    def total(where: np.ndarray) -> tuple[int, float]:
        return int((where & valid).sum()), float(error[where & valid].sum(dtype=float))

    psnr, ssim = peak_snr(ours[valid], truth[valid]), structural_similarity(ours, truth, valid)
    return RemovalErrors(1, *total(shadow), *total(~shadow), *total(band), psnr, ssim)
