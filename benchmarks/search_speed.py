"""The kernel search at the paper's 12,000 regions, against its equations 3 to 7 as printed."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np

import napari_shadow as ns
from benchmarks import stock
from benchmarks.tables import heading, row
from benchmarks.timing import brief, clock, peak_megabytes, read, reset_peak
from napari_shadow.core import backend
from napari_shadow.core.backend import CPU, Device
from napari_shadow.core.learning.search import Judge, balanced_error, search_kernel
from napari_shadow.core.progress import finish
from napari_shadow.core.regions.features import select
from napari_shadow.core.training import lookop as training
from napari_shadow.core.training.examples import TrainingSettings, as_example

REGIONS = 12_000
STEPS = 500
TIMED_STEPS = 5


def regions_of(path: Path | None, count: int) -> tuple[dict, np.ndarray]:
    """From random crops of the photo, model-labelled by `deep`."""
    photo, rng = read(path, "2 MP"), np.random.default_rng(0)
    mask, codebook = ns.detect(photo, device="cpu").mask, ns.load_model("paper").lookop.textons
    photos = []
    while sum(len(each.shares) for each in photos) < count:
        rows, turn = rng.integers(360, len(photo)), rng.integers(4)
        top, left = (rng.integers(side - rows) for side in mask.shape)
        window = np.s_[top : top + rows, left : left + rows]
        crop = cv2.convertScaleAbs(np.rot90(photo[window], turn), alpha=rng.uniform(0.7, 1.3))
        example = as_example(crop, np.rot90(mask[window], turn))
        photos += finish(training.label_photos([example], codebook, TrainingSettings("paper"), CPU))
    table = training.tabulate(photos, "paper")
    return select(table.parts, slice(count)), table.positive[:count]


def paper_step(xp: Any, judge: Judge, kernel: tuple) -> np.ndarray:
    """It is given the distances, as the product's steps are."""
    matrix = xp.zeros(judge.distances[0].shape)
    for base, distances in zip(kernel, judge.distances, strict=True):
        matrix += base.weight * xp.exp(distances / -base.sigma)
    matrix[xp.diag_indices(len(matrix))] += 1e-6  # regions that repeat would make C singular
    targets = xp.asarray(np.where(judge.positive, 1.0, -1.0))
    scores = backend.to_host(stock.paper_left_out(xp, matrix, targets, judge.ridge))
    balanced_error(scores, judge.positive)
    return scores


def search(path: Path | None, device: Device = CPU, xp: Any = np) -> None:
    """Peak memory is the host's."""
    parts, positive = regions_of(path, REGIONS)
    rng = np.random.default_rng(0)
    heading(f"Kernel search, {REGIONS:,} regions", "Seconds", "Peak MB", "Times faster")

    def make_judge(exact: bool) -> Judge:
        given = parts, training.PAPER_METRICS, positive, None, training.RIDGES["paper"], device
        return Judge(*given, exact=exact)

    searches = {}
    for exact in (False,) if xp is np else (False, True):
        reset_peak()
        seconds = clock(lambda e=exact: finish(search_kernel(make_judge(e), STEPS, rng)))
        searches[f"{STEPS} {'exact' if exact else 'fast'} steps"] = seconds, peak_megabytes()
    reset_peak()
    judge, trials, scores = make_judge(True), [], []
    points = rng.uniform(0.2, 2, (TIMED_STEPS, 2, len(training.PAPER_METRICS)))
    ours = np.median([clock(lambda p=p: trials.append(judge.trial(*p))) for p in points])
    our_peak = peak_megabytes()
    theirs = np.median(
        [clock(lambda t=t: scores.append(paper_step(xp, judge, t.kernel))) for t in trials]
    )
    row("One step by equations 3 to 7", brief(theirs), round(peak_megabytes()), 1)
    row("One exact step", brief(ours), round(our_peak), theirs / ours)
    for name, (seconds, peak) in searches.items():
        row(name, brief(seconds), round(peak), round(STEPS * theirs / seconds))
    gap = np.abs(judge.left_out(trials[-1].kernel) - scores[-1]).max()
    print(f"\nSingle steps are medians of {TIMED_STEPS}. Their scores differ by up to {gap:.0e}.")
