"""Fail if a bundled network has got worse on real photos: `python -m benchmarks.floors DATA`.

It takes a sample of each test set. The limits leave room for other processors' rounding.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import napari_shadow as ns
from benchmarks.accuracy import entries, score
from benchmarks.tables import data_parser, heading, row
from napari_shadow.core import metrics, unpaired
from napari_shadow.core.photo import as_photo
from napari_shadow.io.datasets import Examples, list_dataset

STRIDE = 6
BER_LIMITS = {"ucf": 7.0, "uiuc": 3.1, "sbu": 3.5, "srd": 3.3}


def figures(data: Path) -> Iterator[tuple[str, float, float]]:
    """Each figure's name, its value, and the most that it may be."""
    sets = {name: Examples(list_dataset(data / name / "test")[::STRIDE]) for name in BER_LIMITS}
    for name, examples in sets.items():
        errors = (metrics.mask_errors(ns.detect(e.photo.pixels).mask, e.mask) for e in examples)
        yield f"BER on {name}", sum(errors, metrics.MaskErrors()).summary()["ber"], BER_LIMITS[name]
    yield "BER on aerial points", score(data, "aerial", "deep", None)["points"]["ber"], 1.7
    flat = [entry.read_photo().pixels for entry in entries(data, "flat")]
    yield "% marked on flat", 100 * np.mean([ns.detect(photo).fraction for photo in flat]), 1.0

    total = metrics.RemovalErrors()
    for example in sets["srd"]:
        clean = as_photo(ns.remove(example.photo.pixels))
        total += metrics.removal_errors(clean, example.free, example.mask, native=False)
    yield "Shadow error on srd, automatic", total.summary()["mae_shadow"], 9.3
    seams = unpaired.SeamErrors()
    for example in sets["sbu"]:
        clean = as_photo(ns.remove(example.photo.pixels, example.mask))
        seams += unpaired.seam_errors(clean, example.mask)
    yield "Step at edges on sbu", seams.summary()["step"], 5.2


if __name__ == "__main__":
    results = list(figures(data_parser(__doc__).parse_args().data))
    heading("Figure", "Value", "Limit")
    for name, value, limit in results:
        row(name, f"{value:.2f}", limit)
    sys.exit(any(not value <= limit for _, value, limit in results))
