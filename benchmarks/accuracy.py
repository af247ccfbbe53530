"""The bundled methods on the test sets: `python -m benchmarks.accuracy DATA [PART...]`."""

from collections import defaultdict
from itertools import chain, groupby
from pathlib import Path

import cv2
import numpy as np

import napari_shadow as ns
from benchmarks.dapples import error_left
from benchmarks.tables import SETS, heading, row, run_parts
from napari_shadow.comparison.contenders import from_method
from napari_shadow.comparison.evaluation import evaluate
from napari_shadow.core import metrics, statistics
from napari_shadow.core.backend import CPU
from napari_shadow.core.colour import to_linear
from napari_shadow.core.photo import as_photo, coverage
from napari_shadow.core.progress import finish
from napari_shadow.core.removal.transfer import analyse_scenes
from napari_shadow.io.datasets import Entry, Examples, list_test_set

CALIBRATION_BINS = 10
STORAGE_STRIDE = 6


def entries(data: Path, name: str) -> list[Entry]:
    return list_test_set(data / name / "test")


def score(data: Path, name: str, method: str, model: str | None, **choices) -> dict:
    """As `napari-shadow evaluate` does. Removal on UIUC is scored at native size."""
    contender = from_method(method, ns.load_model(model) if model else None, "cpu", **choices)
    return finish(evaluate(entries(data, name), [contender], native=name == "uiuc")).summary()[
        method
    ]


def two(value: float) -> str:
    return f"{value:.2f}"


def detection_table(data: Path, runs: list[tuple[str, str | None, dict]]) -> None:
    heading("Method", "Model", "Options", *(f"{name}: BER (shadow, lit)" for name in SETS))
    for method, model, options in runs:
        scores = [score(data, name, method, model, options=options) for name in SETS]
        cells = ("{ber:.1f} ({shadow:.1f}, {lit:.1f})".format(**each) for each in scores)
        row(method, model or "default", options or "", *cells)


def lookop(data: Path) -> None:
    models = (None, "paper")
    detection_table(data, [(name, m, {}) for m in models for name in ("lookop", "lookop-mrf")])


def chromaticity(data: Path) -> None:
    by_hand = {"form": "paper", "weight": 0.7, "beta": 0.5}
    options = ({}, {"solver": "gibbs"}, {"form": "paper"}, by_hand)
    detection_table(data, [("chromaticity", None, choice) for choice in options])


def deep(data: Path) -> None:
    heading("Set", "BER", "Shadow", "Lit", "IoU", "Area error", "By probability", "ECE", "Free")
    for name in SETS:
        total, gaps, marked = metrics.MaskErrors(), [], []
        surplus = np.zeros(CALIBRATION_BINS)
        for example in Examples(entries(data, name)):
            found = ns.detect(example.photo.pixels, "deep")
            total += metrics.mask_errors(found.mask, example.mask)
            gaps.append(100 * abs(found.expected_fraction - example.mask.mean()))
            bins = np.minimum(found.probability * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(
                int
            )
            excess = found.probability - example.mask
            surplus += np.bincount(bins.ravel(), excess.ravel(), CALIBRATION_BINS)
            if example.free:
                marked.append(100 * ns.detect(example.free.pixels, "deep").fraction)
        summary, calibration = (
            total.summary(),
            100 * np.abs(surplus).sum() / (total.shadow + total.lit),
        )
        figures = [summary[key] for key in ("ber", "shadow", "lit", "iou", "fraction_error")]
        row(
            name,
            *map(two, [*figures, np.mean(gaps), calibration]),
            two(np.mean(marked)) if marked else "",
        )


def unfamiliar(data: Path) -> None:
    work = evaluate(entries(data, "aerial"), [from_method("deep", device="cpu")])
    errors = finish(work).records["deep"].errors("points")
    sources = groupby(errors, lambda name: name.split("_")[0])  # a photo's name starts with it
    heading("Aerial points", "BER", "Shadow", "Lit")
    for source, names in chain([("all", errors)], sources):
        scores = statistics.pooled([errors[name] for name in names])
        row(source, *(scores[key] for key in ("ber", "shadow", "lit")))
    flat = [entry.read_photo().pixels for entry in entries(data, "flat")]
    heading("Flat pictures", "Marked, %", "Spoiled by removal")
    marked = 100 * np.mean([ns.detect(photo).fraction for photo in flat])
    spoiled = score(data, "flat", "illumination", None)["harm"]["spoiled"]
    row(len(flat), two(marked), round(spoiled * len(flat) / 100))


def storage(data: Path) -> None:
    """Noise hides the 8-bit levels, which would otherwise give the encoding away."""
    rng, counts = np.random.default_rng(0), defaultdict(lambda: np.zeros(2))
    for entry in chain(*(entries(data, name)[::STORAGE_STRIDE] for name in (*SETS, "aerial"))):
        photo = entry.read_photo().pixels
        exact = to_linear(photo / np.float32(255))
        grain = rng.uniform(-0.5, 0.5, photo.shape).astype(np.float32)
        noisy = to_linear((photo + grain).clip(0, 255) / 255)
        hot = photo.astype(np.uint16) * 16
        hot[3, 3] = 65535
        mask = ns.detect(photo).mask
        for name, stored in (
            ("12 bits with a hot pixel", hot),
            ("Linear floats", exact),
            ("Dim reflectance, times 10,000", np.rint(3000 * exact).astype(np.uint16)),
            ("Linear floats with noise", noisy),
            ("Dim reflectance with noise", 0.3 * noisy),
        ):
            other = ns.detect(stored).mask
            counts[name] += (mask & other).sum(), (mask | other).sum()
    heading("Stored as", "IoU with the 8-bit photo's mask")
    for name, (both, either) in counts.items():
        row(name, two(both / either))


def seams(data: Path) -> None:
    heading("Masks, on sbu", "Step", "Rim", "Photos spoiled, %")
    for label, detector in (("true", None), ("automatic", "deep")):
        scores = score(data, "sbu", "illumination", None, detector=detector)
        row(label, scores["seams"]["step"], scores["seams"]["rim"], scores["harm"]["spoiled"])


def dapples(data: Path) -> None:
    frees = [example.free.pixels for example in Examples(entries(data, "srd")[::10])]
    heading("Photos of 5 MP", "Error left of fine dapples, automatic, %")
    row(len(frees), error_left(frees, ns.remove))


def pages(data: Path) -> None:
    heading("Method, on pages", "PSNR", "Worst")
    for method in ("page", "illumination"):
        scores = score(data, "pages", method, None, detector="deep")["pages"]
        row(method, scores["psnr"], scores["worst"])


def removal_table(data: Path, runs: list[tuple[str, str, str | None, str | None]]) -> None:
    keys = ("mae_shadow", "mae_lit", "mae_all", "mae_band", "psnr")
    heading("Set", "Method", "Model", "Masks", "Shadow", "Lit", "All", "Border", "PSNR")
    for name, method, model, detector in runs:
        scores = score(data, name, method, model, detector=detector)
        row(name, method, model or "default", detector or "true", *(two(scores[k]) for k in keys))


def relight(data: Path) -> None:
    runs = [("uiuc", "relight", m, d) for m in (None, "paper") for d in (None, "lookop-mrf")]
    removal_table(data, [*runs, ("srd", "relight", None, None), ("srd", "relight", "paper", None)])
    heading("Form, on uiuc", "Error in region cores", "On region borders")
    for form in ("extended", "paper"):
        cores, borders = [], []
        for example in Examples([entry for entry in entries(data, "uiuc") if entry.free]):
            clean = ns.remove(example.photo.pixels, example.mask, "relight", form)
            error = metrics.lab_error(clean / 255, example.free.pixels / 255)
            core = analyse_scenes(example.photo, example.mask, "paper", CPU)[0].core
            core = coverage(core, example.mask.shape) > 0.5
            cores.append(error[example.mask & core])
            borders.append(error[example.mask & ~core])
        row(form, np.concatenate(cores).mean(), np.concatenate(borders).mean())


def illumination(data: Path) -> None:
    removal_table(
        data, [(s, "illumination", None, d) for s in ("srd", "uiuc") for d in (None, "deep")]
    )
    heading("Set", "Mask", "Shadow", "Border")
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))
    for name in ("srd", "uiuc"):
        for label, change in (("3 px too wide", cv2.dilate), ("3 px too narrow", cv2.erode)):
            total = metrics.RemovalErrors()
            for example in Examples([entry for entry in entries(data, name) if entry.free]):
                clean = ns.remove(example.photo.pixels, change(example.mask.view(np.uint8), disc))
                total += metrics.removal_errors(
                    as_photo(clean), example.free, example.mask, native=name == "uiuc"
                )
            row(name, label, *(two(total.summary()[key]) for key in ("mae_shadow", "mae_band")))


if __name__ == "__main__":
    run_parts(
        __doc__,
        deep,
        unfamiliar,
        storage,
        illumination,
        seams,
        dapples,
        pages,
        lookop,
        relight,
        chromaticity,
    )
