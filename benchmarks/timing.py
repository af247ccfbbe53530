"""What the timing scripts share: photos at each size, clocks, and peak memory (on Linux)."""

import os
import re
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from benchmarks.speed import ROWS

SIZES = {
    "0.3 MP": (640, 480),
    "2 MP": (1632, 1224),
    "12 MP": (4000, 3000),
    "48 MP": (8000, 6000),
}
REPEATS = 5
LONG = 5.0  # seconds; a longer run is not repeated


def is_wanted(name: str) -> bool:
    """Whether `--rows` asks for it. That is in the environment, which fresh processes inherit."""
    return bool(re.search(os.environ.get(ROWS, ""), name))


def read(path: Path | None, size: str) -> np.ndarray:
    """The photo at `path`, or scikit-image's coffee, resized."""
    if path is None:
        import skimage.data

        original = skimage.data.coffee()
    else:
        original = cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)
    shrinks = SIZES[size][0] < original.shape[1]
    how = cv2.INTER_AREA if shrinks else cv2.INTER_CUBIC
    return cv2.resize(original, SIZES[size], interpolation=how)


def clock(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def median_seconds(action: Callable[[], object]) -> float:
    """After one run to warm up."""
    first = clock(action)
    return first if first > LONG else float(np.median([clock(action) for _ in range(REPEATS)]))


def reset_peak() -> None:
    Path("/proc/self/clear_refs").write_text("5")


def peak_megabytes() -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def in_fresh_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def brief(seconds: float) -> str:
    return (
        f"{seconds:.3f}"
        if seconds < 0.1
        else f"{seconds:.2f}"
        if seconds < 10
        else f"{seconds:.0f}"
    )
