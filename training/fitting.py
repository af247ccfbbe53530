"""The optimisation loop that both networks share."""

import math
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import nn

from training.chance import Rng
from training.layers import QUICK_FLOAT

CHECKPOINT_PERIOD = 50
WARM_UP = 30
NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)


@dataclass(frozen=True)
class Phase:
    """It warms up, holds its rate, and decays to nothing."""

    name: str
    steps: int
    rate: float  # of the peak learning rates
    shares: dict[str, float]  # of the sources of pictures
    decaying: float = 0.6  # the share of its steps

    def rate_at(self, step: int) -> float:
        left = (self.steps - step) / max(self.decaying * self.steps, 1)
        return self.rate * min(1, (step + 1) / WARM_UP, left)


class Muon(torch.optim.Optimizer):
    """Momentum made orthogonal (Jordan et al.). PyTorch's own takes no convolutions."""

    def __init__(self, weights: list[nn.Parameter], lr: float, weight_decay: float) -> None:
        super().__init__(weights, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:
        (group,) = self.param_groups
        for weight in group["params"]:
            gradient = weight.grad.flatten(1)
            momentum = self.state[weight].setdefault("momentum", torch.zeros_like(gradient))
            update = orthogonal(gradient.lerp(momentum.lerp_(gradient, 0.07), 0.93))
            weight.mul_(1 - group["lr"] * group["weight_decay"])
            # At this scale, a step is as large as AdamW's at the same rate.
            weight.sub_(
                update.reshape(weight.shape), alpha=0.2 * group["lr"] * max(update.shape) ** 0.5
            )


def orthogonal(matrix: torch.Tensor) -> torch.Tensor:
    if len(matrix) > matrix.shape[1]:
        return orthogonal(matrix.T).T
    a, b, c = NEWTON_SCHULZ
    matrix = (matrix / (matrix.norm() + 1e-9)).to(QUICK_FLOAT)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix


def adam(weights: Iterable[nn.Parameter], rate: float) -> torch.optim.Optimizer:
    return torch.optim.AdamW(weights, rate, (0.9, 0.98), weight_decay=0.01, fused=True)


def optimisers_for(
    network: nn.Module, rate: float, other_rate: float
) -> list[torch.optim.Optimizer]:
    """Muon for the hidden layers' weights, at `rate`, and AdamW for all else."""
    layers = (m for m in network.modules() if isinstance(m, nn.Conv2d | nn.Linear))
    hidden = [m.weight for m in layers if len(m.weight) >= 16]
    others = [p for p in network.parameters() if not any(p is h for h in hidden)]
    return [Muon(hidden, rate, 0.03), adam(others, other_rate)]


def fit(
    network: nn.Module,
    optimisers: list[torch.optim.Optimizer],
    batch_loss: Callable[[Rng, Phase], torch.Tensor],
    phase: Phase,
    seed: int,
    checkpoint: Path,
) -> None:
    """Resumes from `checkpoint`, and then takes the very steps that an unbroken run takes."""
    first = restore(network, checkpoint, optimisers) if checkpoint.exists() else 0
    network.train()
    losses, started = [], time.monotonic()
    for step in range(first, phase.steps):
        network.zero_grad()
        rng = np.random.default_rng([seed, *phase.name.encode(), step])
        torch.manual_seed(rng.spawn(1)[0].integers(2**32))
        loss = batch_loss(rng, phase)
        loss.backward()
        if math.isfinite(nn.utils.clip_grad_norm_(network.parameters(), 1.0)):
            for optimiser in optimisers:
                optimiser.param_groups[0]["lr"] = optimiser.defaults["lr"] * phase.rate_at(step)
                optimiser.step()
        losses.append(loss.item())
        if (step + 1) % CHECKPOINT_PERIOD == 0 or step + 1 == phase.steps:
            save(network, optimisers, step + 1, checkpoint)
            elapsed = time.monotonic() - started
            print(
                f"{phase.name} {step + 1}: loss {np.mean(losses):.4f}, {elapsed:.0f} s", flush=True
            )
            losses.clear()
    network.eval()


def save(
    network: nn.Module, optimisers: list[torch.optim.Optimizer], step: int, path: Path
) -> None:
    state = {f"network/{name}": value for name, value in network.state_dict().items()}
    for number, optimiser in enumerate(optimisers):
        for index, values in optimiser.state_dict()["state"].items():
            state |= {f"{number}/{index}/{name}": value for name, value in values.items()}
    state = {name: value.contiguous() for name, value in state.items()}
    save_file(state | {"step/": torch.tensor(step)}, path.with_suffix(".part"))
    path.with_suffix(".part").replace(path)


def restore(network: nn.Module, path: Path, optimisers: list[torch.optim.Optimizer] = ()) -> int:
    """Load the weights and the optimisers' state, and return how many steps made them."""
    state = load_file(path)

    def under(prefix: str) -> dict[str, torch.Tensor]:
        return {k.removeprefix(prefix): v for k, v in state.items() if k.startswith(prefix)}

    network.load_state_dict(under("network/"))
    for number, optimiser in enumerate(optimisers):
        for index, weight in enumerate(optimiser.param_groups[0]["params"]):
            # The fused optimiser walks memory, so its state needs the weight's own layout.
            optimiser.state[weight] = {
                name: torch.empty_like(weight).copy_(value)
                if value.shape == weight.shape
                else value
                for name, value in under(f"{number}/{index}/").items()
            }
    return int(state["step/"])


def average(network: nn.Module, checkpoints: list[Path]) -> None:
    """Give `network` the mean of the checkpoints' weights."""
    total: dict[str, torch.Tensor] = {}
    for path in checkpoints:
        restore(network, path)
        total = {name: total.get(name, 0) + value for name, value in network.state_dict().items()}
    network.load_state_dict({name: value / len(checkpoints) for name, value in total.items()})
