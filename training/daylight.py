"""Telling night and dusk from day, by a linear layer on what the network sees of a whole photo.

The sets have almost no photos of the night, so it is made from those without shadows.
"""

import cv2
import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from torch import nn

from training import camera, synthetic
from training.chance import Rng, log_uniform, pick, smooth_noise
from training.deep_network import CELL, Seen, ShadowNetwork
from training.deep_samples import Sampler
from training.layers import as_batch, quickly
from training.scenes import light

SIZE = 12 * CELL
PICTURES = 240  # of each kind
DAY_SHARES = {
    "sbu": 3,
    "ucf": 3,
    "srd": 1,
    "objects": 2,
    "points": 2,
    "surfaces": 3,
    "flat": 1,
    "bath": 1,
    "linear": 1,
}
LAMPS = ((1, 0.72, 0.38), (1, 0.9, 0.7), (0.85, 0.95, 1))
TOKEN_WEIGHT = 0.07  # against the few plain statistics, which carry over better to real nights


def summary(image: torch.Tensor, seen: Seen) -> torch.Tensor:
    """N x C x 1 x 1."""
    logs, chances = torch.log(image + 0.02), torch.sigmoid(seen.logits)
    grey = image.mean(1, True)
    powers = torch.cat([grey, grey * grey, grey**4], 1).mean((2, 3), True)
    plain = [logs.mean((2, 3), True), torch.log(powers + 1e-4), 8 * (chances**4).mean((2, 3), True)]
    tokens = torch.cat([seen.tokens[:, 0], seen.tokens[:, 1:].mean(1)], 1).float()
    return torch.cat([*plain, TOKEN_WEIGHT * tokens[..., None, None]], 1)


def sunless(rng: Rng, sampler: Sampler) -> np.ndarray:
    if rng.random() < 0.3:
        view = light.random_view(rng, pick(rng, sampler.scenes), SIZE, 0.5)
        image = view.photograph(0 * view.visible, 2)
    else:
        overcast = [
            e for e in sampler.examples["ucf"] + sampler.examples["sbu"] if e.mask.mean() < 0.03
        ]
        photos = pick(
            rng, [overcast, overcast, sampler.examples["objects"], sampler.examples["overcast"]]
        )
        image = synthetic.crop(rng, [pick(rng, photos).image], SIZE)[0]
    tint = np.exp(rng.uniform(0, 0.35) * np.array([-0.8, -0.2, 1]))
    lighting = tint * np.ones((SIZE, SIZE, 1))
    has_lamps = rng.random() < 0.55
    if has_lamps:
        pools = np.exp(rng.uniform(0.3, 0.9) * smooth_noise(rng, SIZE, int(rng.integers(3, 9))))
        lighting = 0.4 * lighting + pools[..., None] * pick(rng, LAMPS)
    image = (image * lighting).astype(np.float32)
    image *= log_uniform(rng, 0.025, 0.2) / (image.mean() + 1e-3)
    glow = np.zeros_like(image)
    for _ in range(rng.integers(25) * has_lamps):
        cv2.circle(
            glow, rng.integers(SIZE, size=2).tolist(), int(rng.integers(1, 4)), pick(rng, LAMPS), -1
        )
    image += cv2.GaussianBlur(glow, (0, 0), 1) + 2 * cv2.GaussianBlur(glow, (0, 0), 6)
    return camera.record(rng, image, noise=4)


def by_day(rng: Rng, sampler: Sampler) -> np.ndarray:
    """A photo with a shadow in it has direct light, however dark it came out."""
    image, labels = sampler.draw(rng, DAY_SHARES, SIZE)
    is_dimmed = labels[..., 2].mean() > 0.05 and rng.random() < 0.5
    return camera.record(rng, image * log_uniform(rng, 0.2, 0.7)) if is_dimmed else image


@torch.no_grad()
def fit_daylight(network: ShadowNetwork, sampler: Sampler, seed: int) -> nn.Conv2d:
    rng, rows = np.random.default_rng(seed), []
    for draw in (sunless, by_day):
        for _ in range(PICTURES // 8):
            images = as_batch([draw(rng, sampler) for _ in range(8)])
            with quickly():
                seen = network(images)
            rows.append(summary(images, seen).flatten(1))
    fitted = LogisticRegression(max_iter=2000).fit(torch.cat(rows), np.repeat([0, 1], PICTURES))
    layer = nn.Conv2d(fitted.coef_.size, 1, 1)
    layer.weight.data = torch.tensor(fitted.coef_[..., None, None]).float()
    layer.bias.data = torch.tensor(fitted.intercept_).float()
    return layer
