"""Keeping a GPU busy: batches drawn by other processes, and steps that are replayed."""

import os
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch.utils.data import DataLoader

from training.chance import Rng
from training.layers import DEVICE, ON_GPU

Draw = Callable[[Rng], Iterable[Iterable[np.ndarray]]]  # the samples of one batch
REHEARSALS = 2  # the first steps compile, and make the optimisers' state


@dataclass(frozen=True)
class Batches:
    """Each step has its own seed, so it does not matter which process draws it, or when."""

    draw: Draw
    seed: list[int]

    def __getitem__(self, step: int) -> list[np.ndarray]:
        samples = self.draw(np.random.default_rng([*self.seed, step]))
        return [np.stack([_compact(a) for a in arrays]) for arrays in zip(*samples, strict=True)]


def _compact(array: np.ndarray) -> np.ndarray:
    """Large floats travel between processes as bytes."""
    is_large = array.itemsize > 2
    return np.atleast_3d(cv2.convertScaleAbs(array.clip(0), alpha=255) if is_large else array)


def batches(draw: Draw, seed: list[int], steps: range) -> Iterable[list[torch.Tensor]]:
    """N x C x H x W on the device, channels last in memory."""
    cv2.setNumThreads(0)  # its threads do not survive a fork
    workers = min(os.cpu_count() - 1, 12) * ON_GPU
    options = {"num_workers": workers, "pin_memory": ON_GPU, "worker_init_fn": _give_way}
    for batch in DataLoader(Batches(draw, seed), None, sampler=steps, **options):
        parts = (part.to(DEVICE, non_blocking=True).permute(0, 3, 1, 2) for part in batch)
        yield [part.float() if part.is_floating_point() else part / 255 for part in parts]


def _give_way(_: int) -> None:
    os.nice(10)


class Replayed:
    """A step that is recorded once for each shape of batch, and then replayed on the GPU.

    Launching its thousands of small kernels one by one takes longer than running them.
    """

    def __init__(self, step: Callable[..., torch.Tensor]) -> None:
        self.step, self.counts, self.records = step, Counter(), {}

    def __call__(self, *batch: torch.Tensor) -> torch.Tensor:
        shape = batch[0].shape
        self.counts[shape] += 1
        if self.counts[shape] <= REHEARSALS:
            return self.step(*batch)
        if shape not in self.records:
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph, capture_error_mode="thread_local"):
                self.records[shape] = graph, batch, self.step(*batch)
        graph, inputs, loss = self.records[shape]
        for recorded, part in zip(inputs, batch, strict=True):
            recorded.copy_(part)
        graph.replay()
        return loss.clone()
