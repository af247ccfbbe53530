"""Each command at each size, from disk to disk, in a fresh process."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from uuid import uuid4

import cv2
import numpy as np

import napari_shadow as ns
from benchmarks.tables import heading, row
from benchmarks.timing import LONG, SIZES, brief, is_wanted, read
from napari_shadow.core.methods import DETECTORS, REMOVERS

REPEATS = 3
# Through a small parent, since a child's peak starts at the size of the process that forked it.
PROBE = (
    "import resource, subprocess, sys;"
    "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def command(*words: object, **environment: str) -> tuple[float, float]:
    """Seconds and peak MB."""
    line = [sys.executable, "-S", "-c", PROBE, sys.executable, "-m", "napari_shadow", *words]
    started = time.perf_counter()
    kilobytes = int(subprocess.check_output(list(map(str, line)), env=os.environ | environment))
    return time.perf_counter() - started, kilobytes / 1024


def write_dataset(photo: np.ndarray, folder: Path) -> Path:
    for name in ("images", "masks"):
        (folder / name).mkdir(parents=True)
    cv2.imwrite(str(folder / "images" / "photo.jpg"), photo[..., ::-1])
    cv2.imwrite(str(folder / "masks" / "photo.png"), ns.detect(photo).mask * np.uint8(255))
    return folder


def run_on(dataset: Path, verb: str, *options: str, **environment: str) -> tuple[float, float]:
    source = dataset / "images" if verb in ("detect", "remove") else dataset
    output = [] if verb == "evaluate" else ["-o", dataset.parent / uuid4().hex]
    return command(verb, source, *output, *options, "--device", "cpu", **environment)


def median_run(dataset: Path, *words: str) -> np.ndarray:
    first = run_on(dataset, *words)
    others = [run_on(dataset, *words) for _ in range(REPEATS - 1) if first[0] <= LONG]
    return np.median([first, *others], axis=0)


def commands(path: Path | None) -> None:
    lines = [
        *(f"detect --method {name}" for name in DETECTORS),
        *(f"remove --method {name}" for name in REMOVERS),
        "train --method deep",
        "train --method lookop-mrf",
        "evaluate",
        "compare",
    ]
    heading("Command: seconds, peak MB", *SIZES)
    with tempfile.TemporaryDirectory() as folder:
        datasets = [write_dataset(read(path, size), Path(folder, size)) for size in SIZES]
        for line in filter(is_wanted, lines):
            runs = (median_run(each, *line.split()) for each in datasets)
            row(f"`{line}`", *(f"{brief(seconds)}, {peak:.0f}" for seconds, peak in runs))
        heading("Start-up", "Seconds")
        for word in ("--help", "info"):
            row(f"`{word}`", brief(np.median([command(word)[0] for _ in range(REPEATS)])))
        for name in ("deep", "lookop-mrf"):
            caches = dict.fromkeys(("NUMBA_CACHE_DIR", "PYTHONPYCACHEPREFIX"), f"{folder}/{name}")
            seconds, _ = run_on(datasets[0], "detect", "--method", name, **caches)
            row(f"The first `{name}`, with no bytecode and no compiled loops", brief(seconds))
