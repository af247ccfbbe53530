"""Fine-tune the network of the `deep` detector."""

from functools import partial
from pathlib import Path

import torch
from torch import nn
from torch.nn import functional

from training import teaching
from training.backbone import FROZEN_BLOCKS
from training.chance import Rng
from training.deep_network import CELL, ShadowNetwork, with_detail
from training.deep_samples import Sampler
from training.fitting import Phase, adam, average, fit, optimisers_for
from training.layers import as_batch, quickly

SIZE = 14 * CELL
BATCH = 4
REMOVABLE_WEIGHT = 0.4
COARSE_WEIGHT = 0.25
BACKBONE_RATE, RATE_PER_BLOCK = 6e-5, 0.85  # that of the last block, and its fall towards the first
REAL = {"sbu": 30, "ucf": 17, "srd": 15, "bath": 2.5, "pages": 0.7, "points": 7, "close up": 2}
SHADOWLESS = {"objects": 3, "shadowless": 1.5, "flat": 2.3, "overcast": 0.7, "surfaces": 4}
# A new decoder's errors would only harm the backbone, so at first that is held still.
DECODER = Phase("decoder", 150, 1.0, REAL | {"cast": 8}, decaying=0)
WHOLE = Phase(
    "whole", 2200, 1.0, REAL | SHADOWLESS | {"scenes": 7, "cast": 7, "linear": 1.5}, decaying=0.8
)
FAINT = {"taught": 11, "hazy": 7, "pale": 5}
TAUGHT = Phase(
    "taught",
    1500,
    0.55,
    WHOLE.shares | FAINT | {"sbu": 27, "ucf": 19, "srd free": 3, "shadowless": 3, "objects": 4},
    decaying=0.8,
)
BROAD = Phase(
    "broad",
    1900,
    0.5,
    TAUGHT.shares
    | {"broad": 9, "dappled": 4, "hazy scenes": 3, "cast": 4, "taught": 8, "hazy": 5}
    | {"sbu": 28, "ucf": 22, "bath": 4, "close up": 3, "flat": 4, "objects": 3, "srd free": 2},
    decaying=0.7,
)
PLAIN = Phase("plain", 160, 0.12, BROAD.shares | {"plain": 22, "flat": 12, "surfaces": 8})


def entropy(logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    losses = functional.binary_cross_entropy_with_logits(
        logits, labels[:, 0::2], labels[:, 1::2], reduction="none"
    )
    return losses[:, 0].mean() + REMOVABLE_WEIGHT * losses[:, 1].mean()


def loss_of(network: ShadowNetwork, images: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    with quickly():
        seen = network(images)
    coarse_loss = entropy(seen.coarse, functional.avg_pool2d(labels, 8))
    logits = with_detail(seen.logits, seen.slope, images)
    return entropy(logits, labels) + COARSE_WEIGHT * coarse_loss


def fit_network(sampler: Sampler, work: Path, seed: int) -> ShadowNetwork:
    torch.manual_seed(seed)
    network = ShadowNetwork().to(memory_format=torch.channels_last)
    tuned = network.backbone.blocks[FROZEN_BLOCKS:]
    decoder = nn.ModuleList(part for part in network.children() if part is not network.backbone)
    optimisers = optimisers_for(decoder, 1.5e-3, 8e-4) + [
        adam(block.parameters(), BACKBONE_RATE * RATE_PER_BLOCK**depth)
        for depth, block in enumerate(reversed(tuned))
    ]

    def batch_loss(rng: Rng, phase: Phase) -> torch.Tensor:
        draws = [sampler.draw(rng, phase.shares, SIZE) for _ in range(BATCH)]
        return loss_of(network, *map(as_batch, zip(*draws, strict=True)))

    def train(phase: Phase) -> Path:
        checkpoint = work / f"deep-{phase.name}.safetensors"
        tuned.requires_grad_(phase is not DECODER)
        fit(network, optimisers, batch_loss, phase, seed, checkpoint)
        return checkpoint

    def teach(phase: Phase, removable_trust: float) -> None:
        options = {"folder": work / phase.name, "removable_trust": removable_trust}
        sampler.learn_from(partial(teaching.taught_labels, network, **options))

    train(DECODER)
    whole = train(WHOLE)
    teach(TAUGHT, 0)
    taught = train(TAUGHT)
    # Each phase ends sure of different mistakes, and the mean of their weights beats both.
    average(network, [whole, taught])
    teach(BROAD, teaching.TRUST)
    broad = train(BROAD)
    average(network, [whole, taught, broad, broad])  # halfway back to where that phase began
    train(PLAIN)
    return network
