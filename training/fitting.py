"""The optimisation loop that both networks share."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file

CHECKPOINT_PERIOD = 100


@dataclass(frozen=True)
class Phase:
    steps: int
    rate: float  # of the peak learning rates
    varied: bool  # adds sharp, dappled, deep blue and distant shadows
    filled_masks: bool = False  # masks that cover sun flecks, as a detector's do


def as_batch(arrays: list[np.ndarray]) -> torch.Tensor:
    """Stack H x W (x C) arrays as N x C x H x W, channels last in memory."""
    return torch.from_numpy(np.stack([np.atleast_3d(a) for a in arrays])).permute(0, 3, 1, 2)


def fit(
    network: torch.nn.Module,
    groups: list[dict],
    batch_loss: Callable[[np.random.Generator, Phase], torch.Tensor],
    phases: tuple[Phase, ...],
    seed: int,
    checkpoint: Path,
) -> None:
    """AdamW. Each phase warms up, and decays over its last 60%. Resumes from `checkpoint`."""
    optimiser = torch.optim.AdamW(groups, weight_decay=0.03, betas=(0.9, 0.98), fused=True)
    peaks = [group["lr"] for group in optimiser.param_groups]
    first = restore(network, checkpoint) if checkpoint.exists() else 0
    network.train()
    losses, started = [], time.monotonic()
    schedule = [(phase, done) for phase in phases for done in range(phase.steps)]
    steps = len(schedule)
    for step, (phase, done) in enumerate(schedule[first:], first):
        warmth = (min(done, step - first) + 1) / 40
        rate = phase.rate * min(1, warmth, (phase.steps - done) / (0.6 * phase.steps))
        for group, peak in zip(optimiser.param_groups, peaks, strict=True):
            group["lr"] = peak * rate
        loss = batch_loss(np.random.default_rng([seed, step]), phase)
        optimiser.zero_grad()
        loss.backward()
        if math.isfinite(torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)):
            optimiser.step()
        losses.append(loss.item())
        if (step + 1) % CHECKPOINT_PERIOD == 0 or step + 1 == steps:
            state = {name: value.contiguous() for name, value in network.state_dict().items()}
            save_file(state | {"step": torch.tensor(step + 1)}, checkpoint.with_suffix(".part"))
            checkpoint.with_suffix(".part").replace(checkpoint)
            elapsed = time.monotonic() - started
            print(f"step {step + 1}: loss {np.mean(losses):.4f}, {elapsed:.0f} s", flush=True)
            losses.clear()
    network.eval()


def restore(network: torch.nn.Module, checkpoint: Path) -> int:
    """Load the weights, and return how many steps made them."""
    state = load_file(checkpoint)
    step = int(state.pop("step"))
    network.load_state_dict(state)
    return step


def conv(inputs: int, outputs: int, stride: int = 1, size: int = 3) -> torch.nn.Sequential:
    return torch.nn.Sequential(
        torch.nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False),
        torch.nn.BatchNorm2d(outputs),
        torch.nn.ReLU(inplace=True),
    )


def enlarge(features: torch.Tensor, factor: int) -> torch.Tensor:
    return torch.nn.functional.interpolate(features, scale_factor=factor, mode="bilinear")
