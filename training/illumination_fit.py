"""Train the networks of the `illumination` remover."""

from functools import partial
from itertools import permutations
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from napari_shadow.core.photo import resize
from training.chance import Rng
from training.fitting import Phase, fit, optimisers_for
from training.illumination_network import IlluminationNetwork, restore_light
from training.illumination_samples import SIZE, Sampler
from training.layers import DEVICE, placed, quickly

REAL = {"pairs": 36, "vivid pairs": 8, "painted pairs": 9}
MADE = {"cast": 13, "vivid cast": 6, "scenes": 11, "flecks": 5, "vivid flecks": 5, "ground": 7}
LIGHT = Phase("light", 40_000, 32, 1.0, REAL | MADE, decaying=0.7)
CONTRAST_WEIGHT = 1.5
HALFWAY = 80  # the edge network also learns to improve on its own answer at this smaller size
TO_XYZ = torch.tensor([[0.434, 0.376, 0.190], [0.213, 0.715, 0.072], [0.018, 0.109, 0.873]]).to(
    DEVICE
)
TO_LAB = torch.tensor([[0.0, 116, 0], [500, -500, 0], [0, 200, -200]]).to(DEVICE)
QUARTER = SIZE // 4
RESAMPLING = {
    (before, after): torch.tensor(resize(np.eye(before, dtype="f4"), (after, before))).to(DEVICE)
    for before, after in permutations((QUARTER, HALFWAY, SIZE), 2)
}


def mix(matrix: torch.Tensor, image: torch.Tensor) -> torch.Tensor:
    return sum(matrix[:, c, None, None] * image[:, c : c + 1] for c in range(3))


def to_lab(image: torch.Tensor) -> torch.Tensor:
    linear = torch.exp(2.4 * torch.log((image.clamp(min=-0.05) + 0.055) / 1.055))
    return mix(TO_LAB, torch.exp(torch.log(mix(TO_XYZ, linear) + 0.004) / 3))


def colour_error(image, free, mask, logits, field, trim=0.0) -> torch.Tensor:
    result = restore_light(image, logits, field, trim)
    # Highlights that the camera clipped in the lit photo say only "at least this bright".
    result = torch.where(free > 0.99, result.clamp(max=1), result)
    return (to_lab(result) - to_lab(free)) * (0.5 + mask)


def contrast_error(error: torch.Tensor, free: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    """Pixel errors alone are least for a flat, foggy result, since the true texture is unknown."""
    truth = to_lab(free)[:, :1]
    result = truth + error[:, :1] / (0.5 + mask)

    def roughness(lightness: torch.Tensor) -> torch.Tensor:
        blocks = lightness.reshape(-1, SIZE // 8, 8, SIZE // 8, 8)
        return (blocks - blocks.mean((2, 4), True)).abs().mean((2, 4))

    return (roughness(result) - roughness(truth)).abs().mean()


def resized(planes: torch.Tensor, side: int) -> torch.Tensor:
    """As two matrix products, whose gradients are far quicker than an interpolation's."""
    matrix = RESAMPLING[planes.shape[2], side]
    with quickly(False):
        return matrix @ planes @ matrix.T


def loss_of(network: IlluminationNetwork, *batch: torch.Tensor) -> torch.Tensor:
    image, free, mask, given = batch = [part.contiguous() for part in batch]
    with quickly():
        first, coarse = network.light.passes(image, given)
        logits, field = coarse
        half = len(image) // 2
        small = [resized(x[:half], HALFWAY) for x in (image, logits, field.detach())]
        halfway = small[1] + network.edges(*small)[0]
        logits = torch.cat([resized(halfway, SIZE), resized(logits[half:], SIZE)])
        field = resized(field, SIZE)
        change, trim = network.edges(image, logits, field)
        logits = logits + change
    error = colour_error(image, free, mask, logits, field, trim)
    # Averaging first hides the noise between the two shots, and leaves casts and halos.
    blotches = resized(error, QUARTER)
    steps = sum(blotches.diff(dim=axis).abs().mean() for axis in (2, 3))
    loss = error.abs().mean() + blotches.abs().mean() + 0.5 * steps
    loss += CONTRAST_WEIGHT * contrast_error(error, free, mask)
    small_image, small_free, small_mask = (resized(x, QUARTER) for x in batch[:3])
    for guess in (first, coarse):
        loss += 0.25 * colour_error(small_image, small_free, small_mask, *guess).abs().mean()
    # Matte and attenuation trade off, so pin the matte: 1 deep in the shadow and 0 far from it.
    near = resized(functional.avg_pool2d(small_mask, 5, 1, 2, False, False), SIZE)
    sure = 0.03 + ((near > 0.97) | (near < 0.01)).float()
    return loss + 2 * functional.binary_cross_entropy_with_logits(logits, mask, sure)


def fit_network(data: Path, work: Path, seed: int) -> IlluminationNetwork:
    torch.manual_seed(seed)
    network, sampler = placed(IlluminationNetwork()), Sampler(data, work / "scenes")

    def draw(rng: Rng) -> list[tuple[np.ndarray, ...]]:
        return [sampler.draw(rng, LIGHT.shares) for _ in range(LIGHT.batch)]

    loss = partial(torch.compile(loss_of, dynamic=False), network)
    optimisers = optimisers_for(network, 2e-3, 2e-3)
    fit(network, optimisers, draw, loss, LIGHT, seed, work / "illumination.safetensors")
    return network
