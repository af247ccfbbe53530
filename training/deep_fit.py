"""Fine-tune the network of the `deep` detector."""

from functools import partial
from pathlib import Path

import torch
from torch.nn import functional

from training import teaching
from training.chance import Rng
from training.deep_network import CELL, ShadowNetwork, detailed_logits
from training.deep_samples import Sampler
from training.fitting import Phase, fit, optimisers_for
from training.layers import as_batch

SIZE = 14 * CELL
BATCH = 6
REMOVABLE_WEIGHT = 0.5
COARSE_WEIGHT = 0.25
LABELLED = Phase(
    "labelled",
    1500,
    1.0,
    {
        "sbu": 24,
        "ucf": 14,
        "srd": 8,
        "bath": 4,
        "pages": 1.5,
        "objects": 7,
        "flat": 3,
        "overcast": 1.5,
        "surfaces": 12,
        "scenes": 25,
    },
)
POINTED = Phase(
    "pointed",
    1600,
    0.8,
    LABELLED.shares | {"points": 14, "shadowless": 4, "scenes": 17, "surfaces": 10, "objects": 8},
)
TAUGHT = Phase(
    "taught",
    2900,
    0.7,
    POINTED.shares
    | {
        "taught": 12,
        "points": 7,
        "close up": 5,
        "cast": 6,
        "linear": 5,
        "scenes": 9,
        "surfaces": 7,
        "sbu": 26,
    },
    decaying=0.8,
)
# The quick phases train the decoder, but carry the backbone far from what it knew of the world. So
# the last one pulls it most of the way back, and goes on gently, mostly with real photos.
KEPT_DRIFT = 0.2
GENTLE = Phase(
    "gentle",
    1400,
    0.22,
    {
        "sbu": 33,
        "ucf": 21,
        "srd": 9,
        "bath": 4,
        "pages": 1,
        "objects": 5,
        "shadowless": 2,
        "flat": 3,
        "overcast": 1,
        "surfaces": 6,
        "scenes": 5,
        "points": 7,
        "taught": 4,
        "cast": 4,
        "linear": 2,
        "close up": 2,
    },
    decaying=0.7,
)


def entropy(logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    losses = functional.binary_cross_entropy_with_logits(
        logits, labels[:, 0::2], labels[:, 1::2], reduction="none"
    )
    return losses[:, 0].mean() + REMOVABLE_WEIGHT * losses[:, 1].mean()


def loss_of(network: ShadowNetwork, images: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    with torch.autocast("cpu", torch.bfloat16):
        seen = network(images)
    coarse_loss = entropy(seen.coarse, functional.avg_pool2d(labels, 8))
    return entropy(detailed_logits(seen, images), labels) + COARSE_WEIGHT * coarse_loss


def fit_network(sampler: Sampler, work: Path, seed: int) -> ShadowNetwork:
    torch.manual_seed(seed)
    network = ShadowNetwork().to(memory_format=torch.channels_last)
    optimisers = optimisers_for(network, 2e-3, 8e-4)

    def batch_loss(rng: Rng, phase: Phase) -> torch.Tensor:
        draws = [sampler.draw(rng, phase.shares, SIZE) for _ in range(BATCH)]
        return loss_of(network, *map(as_batch, zip(*draws, strict=True)))

    for phase in (LABELLED, POINTED, TAUGHT, GENTLE):
        if phase is TAUGHT:
            sampler.learn_from(partial(teaching.taught_labels, network.eval(), work=work))
        if phase is GENTLE:
            for block in network.backbone.blocks:
                for layer in block.layers:
                    layer.pull_back(KEPT_DRIFT)
        fit(network, optimisers, batch_loss, phase, seed, work / f"deep-{phase.name}.safetensors")
    return network
