"""Check and time the GPU path: `python -m benchmarks.gpu [PHOTO]`. It does not need napari."""

import argparse
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np

import napari_shadow as ns
from benchmarks.search_speed import search
from benchmarks.tables import heading, row
from benchmarks.timing import SIZES, brief, median_seconds, read
from napari_shadow.core import backend
from napari_shadow.core.methods import DETECTORS, REMOVERS
from napari_shadow.core.networks import network_device


def photos(path: Path | None) -> None:
    """Results come back to the host, so each time includes waiting for the GPU."""
    heading("Size", "Action", "CPU seconds", "GPU seconds", "Pixels that agree, %")
    for size in SIZES:
        photo = read(path, size)
        mask = ns.detect(photo, device="cpu").mask
        actions = {
            **{f"`{name}`": partial(ns.detect, photo, name) for name in DETECTORS},
            **{f"`{name}`": partial(ns.remove, photo, mask, name) for name in REMOVERS},
            "Detect and remove": partial(ns.remove, photo),
        }
        for name, action in actions.items():
            runs = [partial(action, device=device) for device in ("cpu", "cuda")]
            here, there = (run() for run in runs)
            if isinstance(here, ns.Detection):
                agree = here.mask == there.mask
            else:
                agree = (np.abs(here.astype(np.int16) - there) <= 1).all(axis=2)
            times = (brief(median_seconds(run)) for run in runs)
            row(size, name, *times, f"{100 * agree.mean():.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", type=Path, nargs="?", help="by default, scikit-image's coffee")
    path, gpu = parser.parse_args().photo, backend.find_gpu()
    if gpu.name == "cpu":
        sys.exit(f"There is nothing to check: {gpu.reason}.")
    print(f"Arrays: {gpu}. Networks: {network_device()}.")
    tests = Path(__file__).parents[1] / "tests" / "core"
    status = subprocess.run([sys.executable, "-m", "pytest", "-q", "-m", "gpu", tests]).returncode
    photos(path)
    search(path, gpu, sys.modules["cupy"])
    sys.exit(status)


if __name__ == "__main__":
    main()
