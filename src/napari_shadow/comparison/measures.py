"""The ways in which a result is scored. Each applies wherever a photo has the truth it needs."""

from dataclasses import dataclass

import numpy as np

from napari_shadow.comparison.cases import Case
from napari_shadow.core import metrics, unpaired
from napari_shadow.core.masks import valid_in_all
from napari_shadow.core.photo import Photo

Errors = dict[str, metrics.Sums]  # by the measure's name


@dataclass(frozen=True)
class Column:
    heading: str
    more_is_better: bool = False
    decimals: int = 2


@dataclass(frozen=True)
class Measure:
    title: str
    headline: str  # the figure that ranks methods and photos
    headline_name: str
    columns: dict[str, Column]
    protocol: dict[str, str]
    counts: str = "photos"
    per_photo: tuple[str, ...] = ()  # the figures whose mean over photos is shown as well


_RATES = {"ber": Column("BER %"), "shadow": Column("shadow %"), "lit": Column("lit %")}
_AT_STANDARD_SIZE = {"size": f"resized to a mean side of {unpaired.SIDE} pixels"}

# A method's first measure is its main one.
MEASURES = {
    "masks": Measure(
        "Detection",
        "ber",
        "BER",
        _RATES | {"iou": Column("IoU", True, 3), "f1": Column("F1", True, 3)},
        {
            "size": "each photo's own",
            "pooling": "pixels of all photos together; per-photo figures are means over photos",
        },
        per_photo=("ber", "iou", "f1"),
    ),
    "points": Measure(
        "Detection at points",
        "ber",
        "BER",
        _RATES,
        {"pooling": "the labelled points of all photos together"},
        counts="points",
    ),
    "images": Measure(
        "Removal",
        "mae_shadow",
        "shadow error",
        {
            "mae_shadow": Column("shadow"),
            "mae_lit": Column("lit"),
            "mae_all": Column("all"),
            "mae_band": Column("border"),
            "psnr": Column("PSNR", True),
            "ssim": Column("SSIM", True, 3),
        },
        {
            "size": "resized to 256 × 256",
            "pooling": "pixels of all photos together; PSNR and SSIM are means over photos",
            "error": "the mean of |ΔL*| + |Δa*| + |Δb*|, which removal papers call RMSE",
        },
    ),
    "seams": Measure(
        "Seams",
        "step",
        "step",
        {"step": Column("step"), "rim": Column("rim"), "photos_over_5": Column("step over 5, %")},
        _AT_STANDARD_SIZE
        | {
            "error": "the median CIELAB distance across the true mask's outline (step), "
            "and between the outline and its two sides (rim); means over photos"
        },
    ),
    "harm": Measure(
        "Harm",
        "changed",
        "harm",
        {"changed": Column("changed %"), "spoiled": Column("photos spoiled %")},
        _AT_STANDARD_SIZE
        | {
            "error": f"pixels clear of shadow that changed by over {unpaired.VISIBLE} CIELAB "
            f"units; a photo is spoiled if over {unpaired.SPOILED}% did"
        },
    ),
    "pages": Measure(
        "Removal, exposure matched",
        "psnr",
        "PSNR",
        {"psnr": Column("PSNR", True)},
        _AT_STANDARD_SIZE
        | {"error": "each channel is first scaled to the shadow-free photo's mean, as suits pages"},
    ),
}


def score_mask(case: Case, mask: np.ndarray, known: np.ndarray | None) -> Errors:
    """`known` is where the mask has data, if it is another tool's file."""
    errors: Errors = {}
    if case.truth is not None:
        errors["masks"] = metrics.mask_errors(mask, case.truth, valid_in_all(case.valid, known))
    if case.points:
        errors["points"] = metrics.point_errors(*case.at_points(mask, known))
    return _without_empty(errors)


def score_removal(case: Case, relit: Photo, *, native: bool) -> Errors:
    errors: Errors = {}
    truth, free, valid = case.truth, case.free, valid_in_all(case.valid, relit.valid)
    if truth is not None and free:
        errors["images"] = metrics.removal_errors(relit, free, truth, valid, native=native)
    if truth is not None:
        errors["seams"] = unpaired.seam_errors(relit, truth, valid)
    if truth is not None or case.is_shadowless:
        errors["harm"] = unpaired.harm_errors(relit, case.photo, truth, valid)
    if free:
        errors["pages"] = unpaired.page_errors(relit, free, valid_in_all(valid, free.valid))
    return _without_empty(errors)


def _without_empty(errors: Errors) -> Errors:
    return {name: sums for name, sums in errors.items() if sums.photos}
