"""Each function of the API at each size, beside the two baselines."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

import napari_shadow as ns
from benchmarks.tables import heading, row
from benchmarks.timing import (
    SIZES,
    brief,
    in_fresh_process,
    is_wanted,
    median_seconds,
    peak_megabytes,
    read,
)
from napari_shadow.core.methods import DETECTORS, REMOVERS

SLIC, STOCK = "Baseline: one SLIC call", "Baseline: `lookop-mrf` on stock calls"
TRAINING_PHOTOS = 5


def one_slic_call(photo: np.ndarray) -> None:
    from skimage.segmentation import slic

    slic(photo, n_segments=600)


def on_stock_calls(photo: np.ndarray) -> np.ndarray:
    from benchmarks import stock

    return stock.detect(photo, ns.load_model("paper").lookop)


def actions(photo: np.ndarray, mask: np.ndarray) -> dict[str, Callable[[], object]]:
    detect, remove = (partial(f, photo, device="cpu") for f in (ns.detect, ns.remove))
    train = partial(ns.train, [photo] * TRAINING_PHOTOS, [mask] * TRAINING_PHOTOS, device="cpu")
    return {
        **{f"`{name}`": partial(detect, name) for name in DETECTORS},
        "`lookop-mrf`, paper form": partial(detect, "lookop-mrf", "paper"),
        **{
            f"`{name}`": partial(remove, mask if m.needs_mask else None, name)
            for name, m in REMOVERS.items()
        },
        "`segment`": partial(ns.segment, photo),
        f"Adapt `deep` to {TRAINING_PHOTOS} photos": partial(train, "deep"),
        f"Train `lookop-mrf` on {TRAINING_PHOTOS} photos": partial(train, "lookop-mrf"),
        SLIC: partial(one_slic_call, photo),
        STOCK: partial(on_stock_calls, photo),
    }


def measure(name: str, photo: np.ndarray, mask: np.ndarray) -> tuple[float, float]:
    return median_seconds(actions(photo, mask)[name]), peak_megabytes()


def api(path: Path | None) -> None:
    photos = {size: read(path, size) for size in SIZES}
    given = [(photo, ns.detect(photo).mask) for photo in photos.values()]
    heading("API: seconds, peak MB", *SIZES)
    times = {}
    for name in actions(*given[0]):
        if name != SLIC and not is_wanted(name):
            continue
        runs = [in_fresh_process(measure, name, *each) for each in given]
        row(name, *(f"{brief(seconds)}, {peak:.0f}" for seconds, peak in runs))
        times[name] = np.array(runs)[:, 0]
    heading("Time, in SLIC calls", *SIZES)
    for name in DETECTORS | REMOVERS:
        if f"`{name}`" in times:
            row(f"`{name}`", *(f"{ratio:.2f}" for ratio in times[f"`{name}`"] / times[SLIC]))
    if STOCK not in times:
        return
    heading("Times faster than stock calls", *SIZES)
    for name in filter(is_wanted, ("`lookop-mrf`", "`lookop-mrf`, paper form")):
        row(name, *(f"{ratio:.0f}" for ratio in times[STOCK] / times[name]))
    photo = given[0][0]
    agreement = np.mean(on_stock_calls(photo) == ns.detect(photo, "lookop-mrf", "paper").mask)
    print(f"\nAt 0.3 MP, the stock calls' mask agrees with the paper form's on {agreement:.0%}.")
