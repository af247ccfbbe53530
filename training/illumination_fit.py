"""Train the network of the `illumination` remover on photo pairs and rendered shadows."""

from pathlib import Path

import cv2
import numpy as np
import torch
from torch.nn import functional

from training import corpus, synthetic
from training.fitting import Phase, as_batch, enlarge, fit
from training.illumination_network import IlluminationNetwork
from training.synthetic import GAMMA, Rng, pick

SIZE = 192
PHASES = (Phase(20_000, 1.0, False), Phase(9000, 0.4, True), Phase(6000, 0.3, True, True))
BATCH = 8
REAL_SHARE = 0.62
TO_XYZ = torch.tensor([[0.434, 0.376, 0.190], [0.213, 0.715, 0.072], [0.018, 0.109, 0.873]])
TO_LAB = torch.tensor([[0.0, 116, 0], [500, -500, 0], [0, 200, -200]])


def match_exposure(example: corpus.Example) -> np.ndarray:
    """The shadow-free photo, exposed as the shadowed one: the two shots of a pair drift."""
    lit = cv2.erode((~example.mask).astype(np.uint8), np.ones((21, 21), np.uint8)) > 0
    if lit.sum() < 500:
        return example.free
    ratio = np.median((example.image[lit][::7] + 1.0) / (example.free[lit][::7] + 1.0), axis=0)
    return np.clip(example.free * ratio + 0.5, 0, 255).astype(np.uint8)


def roughen(rng: Rng, mask: np.ndarray) -> np.ndarray:
    """A mask as a person or a detector gives it: too wide, too narrow or wobbly."""
    if rng.random() < 0.45:
        return mask
    inside = (mask > 0.5).astype(np.uint8)
    depth = cv2.distanceTransform(inside, cv2.DIST_L2, 3).clip(0, SIZE)
    depth -= cv2.distanceTransform(1 - inside, cv2.DIST_L2, 3).clip(0, SIZE)
    shift = rng.normal(0.4, 1.7) + rng.uniform(0, 1.3) * synthetic.smooth_noise(rng, SIZE, 10)
    return np.clip(0.5 + depth - 0.5 * np.sign(depth) + shift, 0, 1).astype(np.float32)


def fill_gaps(rng: Rng, mask: np.ndarray) -> np.ndarray:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * int(rng.integers(1, 7)) + 1,) * 2)
    return cv2.morphologyEx(mask, cv2.MORPH_CLOSE, disc)


class Sampler:
    def __init__(self, data: Path) -> None:
        examples = [e for name in corpus.SETS for e in corpus.load(data, name, "fit")]
        self.pairs = [[e.image, match_exposure(e), e.mask] for e in examples if e.free is not None]
        self.masks = [e.mask for e in examples]
        self.scenes = [e.image for e in examples if e.free is None and e.mask.mean() < 0.15]

    def draw(self, rng: Rng, phase: Phase) -> tuple[np.ndarray, ...]:
        image, free, mask = (
            self.real(rng) if rng.random() < REAL_SHARE else self.render(rng, phase.varied)
        )
        image, free = synthetic.develop(rng, [image, free], grey_chance=0.02)
        given = fill_gaps(rng, mask) if phase.filled_masks and rng.random() < 0.35 else mask
        return image, free, mask, roughen(rng, given)

    def real(self, rng: Rng) -> list[np.ndarray]:
        image, free, mask = synthetic.crop(rng, pick(rng, self.pairs), SIZE, least=0.5)
        if rng.random() < 0.4:  # the same shadow, shallower or deeper and in another hue
            ratio = cv2.GaussianBlur(np.log((image + 0.02) / (free + 0.02)), (0, 0), 0.7)
            change = (rng.uniform(-0.45, 0.2) + rng.normal(0, 0.06, 3)).astype(np.float32)
            image = np.clip(image * np.exp(ratio * change), 0, 1)
        return [image, free, mask]

    def render(self, rng: Rng, varied: bool) -> list[np.ndarray]:
        kind = rng.random()
        if kind < 0.2:
            free = synthetic.plain_surface(rng, SIZE)
        else:
            photo = pick(rng, self.scenes) if kind < 0.6 else pick(rng, self.pairs)[1]
            free = synthetic.crop(rng, [photo], SIZE, least=0.35)[0]
        if rng.random() < 0.35:
            texture = synthetic.crop(rng, [pick(rng, self.pairs)[1]], SIZE)[0]
            shape = synthetic.outline(rng, SIZE, self.masks)
            free = synthetic.paste_object(rng, free, texture, shape)
        matte = synthetic.cast(rng, SIZE, self.masks, varied)
        mask = (matte > rng.uniform(0.45, 0.7)).astype(np.float32)
        return [synthetic.compress(rng, synthetic.shade(rng, free, matte, varied)), free, mask]


def restore_light(image: torch.Tensor, matte: torch.Tensor, gain: torch.Tensor) -> torch.Tensor:
    light = 1 - matte * (1 - torch.exp(-gain.clamp(-0.5, 6)))
    return image * torch.exp(torch.log(light) * (-1 / GAMMA))


def to_lab(image: torch.Tensor) -> torch.Tensor:
    linear = torch.exp(2.4 * torch.log((image.permute(0, 2, 3, 1) + 0.055) / 1.055))
    return (torch.exp(torch.log(linear @ TO_XYZ.T + 0.004) / 3) @ TO_LAB.T).permute(0, 3, 1, 2)


def fit_network(
    data: Path, phases: tuple[Phase, ...], seed: int, checkpoint: Path
) -> IlluminationNetwork:
    torch.manual_seed(seed)
    network = IlluminationNetwork().to(memory_format=torch.channels_last)
    sampler = Sampler(data)

    def batch_loss(rng: Rng, phase: Phase) -> torch.Tensor:
        draws = zip(*(sampler.draw(rng, phase) for _ in range(BATCH)), strict=True)
        image, free, mask, given = map(as_batch, draws)
        with torch.autocast("cpu", torch.bfloat16):
            logit, gain = network(image, given)
        result = restore_light(image, torch.sigmoid(logit), enlarge(gain, 2))
        # Highlights that the camera clipped in the lit photo say only "at least this bright".
        difference = to_lab(torch.where(free > 0.99, result.clamp(max=1), result)) - to_lab(free)
        weight = 0.5 + mask
        error = (difference.abs() * weight).mean()
        # Averaging first hides the noise between the two shots, and leaves casts and halos.
        error += functional.avg_pool2d(difference * weight, 4).abs().mean()
        # Matte and gain trade off, so pin the matte: 1 deep in the shadow and 0 far from it.
        near = enlarge(
            functional.avg_pool2d(functional.avg_pool2d(mask, 4), 5, 1, 2, False, False), 4
        )
        sure = 0.02 + ((near > 0.97) | (near < 0.01)).float()
        pinning = functional.binary_cross_entropy_with_logits(logit, mask, sure)
        return error + 2 * pinning

    fit(
        network,
        [{"params": network.parameters(), "lr": 2e-3}],
        batch_loss,
        phases,
        seed,
        checkpoint,
    )
    return network
