"""Train the networks of the `illumination` remover."""

from functools import cache
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from napari_shadow.core.photo import resize
from training.chance import Rng
from training.fitting import Phase, fit, optimisers_for
from training.illumination_network import EdgeNetwork, IlluminationNetwork, restore_light
from training.illumination_samples import SIZE, Sampler
from training.layers import as_batch, quickly

PHASES = (
    Phase("light", 2000, 1.0, {"pairs": 50, "cast": 35, "scenes": 15}, decaying=0),
    Phase(
        "vivid",
        12_500,
        1.0,
        {"pairs": 44, "cast": 22, "scenes": 13, "vivid pairs": 11, "vivid cast": 10},
        decaying=0.75,
    ),
    Phase(
        "flecked",
        3000,
        0.3,
        {"pairs": 40, "cast": 10, "scenes": 10, "vivid pairs": 8, "vivid cast": 4}
        | {"flecks": 9, "vivid flecks": 9, "ground": 10},
        decaying=0.8,
    ),
    Phase(
        "painted",
        4600,
        0.6,
        {"pairs": 42, "vivid pairs": 7, "painted pairs": 9, "cast": 10, "vivid cast": 4}
        | {"scenes": 10, "flecks": 6, "vivid flecks": 5, "ground": 7},
        decaying=0.85,
    ),
)
BATCH = 8
CONTRAST_WEIGHT = 1.5
HALFWAY = 80  # the edge network also learns to improve on its own answer at this smaller size
TO_XYZ = torch.tensor([[0.434, 0.376, 0.190], [0.213, 0.715, 0.072], [0.018, 0.109, 0.873]])
TO_LAB = torch.tensor([[0.0, 116, 0], [500, -500, 0], [0, 200, -200]])


def mix(matrix: torch.Tensor, image: torch.Tensor) -> torch.Tensor:
    return sum(matrix[:, c, None, None] * image[:, c : c + 1] for c in range(3))


def to_lab(image: torch.Tensor) -> torch.Tensor:
    linear = torch.exp(2.4 * torch.log((image.clamp(min=-0.05) + 0.055) / 1.055))
    return mix(TO_LAB, torch.exp(torch.log(mix(TO_XYZ, linear) + 0.004) / 3))


@torch.compile(dynamic=False)
def colour_error(image, free, mask, logits, field, trim=0.0) -> torch.Tensor:
    result = restore_light(image, logits, field, trim)
    # Highlights that the camera clipped in the lit photo say only "at least this bright".
    result = torch.where(free > 0.99, result.clamp(max=1), result)
    return (to_lab(result) - to_lab(free)) * (0.5 + mask)


@torch.compile(dynamic=False)
def contrast_error(error: torch.Tensor, free: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    """Pixel errors alone are least for a flat, foggy result, since the true texture is unknown."""
    truth = to_lab(free)[:, :1]
    result = truth + error[:, :1] / (0.5 + mask)

    def roughness(lightness: torch.Tensor) -> torch.Tensor:
        blocks = lightness.reshape(-1, SIZE // 8, 8, SIZE // 8, 8)
        return (blocks - blocks.mean((2, 4), True)).abs().mean((2, 4))

    return (roughness(result) - roughness(truth)).abs().mean()


@cache
def resampling(before: int, after: int) -> torch.Tensor:
    return torch.from_numpy(resize(np.eye(before, dtype=np.float32), (after, before)))


def resized(planes: torch.Tensor, side: int) -> torch.Tensor:
    """As two matrix products, whose gradients are far quicker than an interpolation's."""
    matrix = resampling(planes.shape[2], side)
    with torch.autocast("cpu", enabled=False):
        return matrix @ planes @ matrix.T


def follow_edges(
    edges: EdgeNetwork, image: torch.Tensor, logits: torch.Tensor, field: torch.Tensor
):
    """The logits, the field and the trim at the size of `image`."""
    logits, field = (resized(planes, image.shape[2]) for planes in (logits, field))
    change, trim = edges(image, logits, field)
    return logits + change, field, trim


def loss_of(network: IlluminationNetwork, halfway: bool, *batch: torch.Tensor) -> torch.Tensor:
    image, free, mask, given = batch
    with quickly():
        first, coarse = network.light.passes(image, given)
        logits, field = coarse
        if halfway:
            logits, *_ = follow_edges(
                network.edges, resized(image, HALFWAY), logits, field.detach()
            )
        logits, field, trim = follow_edges(network.edges, image, logits, field)
    error = colour_error(image, free, mask, logits, field, trim)
    # Averaging first hides the noise between the two shots, and leaves casts and halos.
    blotches = resized(error, SIZE // 4)
    steps = sum(blotches.diff(dim=axis).abs().mean() for axis in (2, 3))
    loss = error.abs().mean() + blotches.abs().mean() + 0.5 * steps
    loss += CONTRAST_WEIGHT * contrast_error(error, free, mask)
    small_image, small_free, small_mask = (resized(x, SIZE // 4) for x in batch[:3])
    for guess in (first, coarse):
        loss += 0.25 * colour_error(small_image, small_free, small_mask, *guess).abs().mean()
    # Matte and attenuation trade off, so pin the matte: 1 deep in the shadow and 0 far from it.
    near = resized(functional.avg_pool2d(small_mask, 5, 1, 2, False, False), SIZE)
    sure = 0.03 + ((near > 0.97) | (near < 0.01)).float()
    return loss + 2 * functional.binary_cross_entropy_with_logits(logits, mask, sure)


def fit_network(data: Path, work: Path, seed: int) -> IlluminationNetwork:
    torch.manual_seed(seed)
    network = IlluminationNetwork().to(memory_format=torch.channels_last)
    sampler = Sampler(data, work / "scenes")

    def batch_loss(rng: Rng, phase: Phase) -> torch.Tensor:
        draws = zip(*(sampler.draw(rng, phase.shares) for _ in range(BATCH)), strict=True)
        return loss_of(network, bool(rng.integers(2)), *(as_batch(d).contiguous() for d in draws))

    optimisers = optimisers_for(network, 2e-3, 2e-3)
    for phase in PHASES:
        checkpoint = work / f"illumination-{phase.name}.safetensors"
        fit(network, optimisers, batch_loss, phase, seed, checkpoint)
    return network
