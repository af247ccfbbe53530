"""Labels for unlabelled photos, from the network's own sure answers on easier views of each.

The network then has to give those answers on cropped, hazy and rescaled copies too.
"""

from pathlib import Path

import cv2
import numpy as np
import torch

from napari_shadow.core.networks import grid_shape
from napari_shadow.core.photo import resize
from training import deep_labels
from training.corpus import Example
from training.deep_network import CELL, ShadowNetwork, with_detail
from training.layers import as_batch, quickly

PLAIN_TOKENS, CLEAR_TOKENS = 196, 324
SURELY_LIT, SURELY_SHADE = (0.2, 0.08), (0.35, 0.65)  # trust rises from the first to the second
TRUST = 0.7
DEEPEST_BLACK = 0.06  # what the darkest pixels become once the haze is taken off


def cleared(image: np.ndarray) -> np.ndarray:
    darkest, brightest = np.quantile(image[::3, ::3].mean(axis=2), (0.005, 0.995))
    veil = max(darkest - DEEPEST_BLACK, 0)
    return np.clip((image - veil) * max(brightest, 0.85) / (brightest - veil), 0, 1, dtype="f4")


@torch.no_grad()
def chances(network: ShadowNetwork, image: np.ndarray, tokens: int) -> np.ndarray:
    """Of shade and of what to remove."""
    batch = as_batch([resize(image, grid_shape(image.shape[:2], tokens, CELL))])
    with quickly():
        seen = network(batch)
    answer = torch.sigmoid(with_detail(seen.logits, seen.slope, batch))[0].permute(1, 2, 0).numpy()
    return resize(answer.copy(), image.shape[:2])


def labels_from(found: np.ndarray, image: np.ndarray, removable_trust: float) -> np.ndarray:
    """The network misses more shade than it invents, so what is as dark as shade is left open."""
    lit, shade = (((found - a) / (b - a)).clip(0, 1) for a, b in (SURELY_LIT, SURELY_SHADE))
    logs = cv2.blur(deep_labels.log_brightness(image), (2, 2))
    if (sure := shade[..., 0] == 1).any():
        lit[..., 0] *= np.clip((logs - np.quantile(logs[sure], 0.7)) / 0.2, 0.1, 1)
    target, trust = found > SURELY_LIT[0], TRUST * (lit + shade)
    removable = removable_trust * shade.min(axis=2)
    return deep_labels.stack(
        target[..., 0], trust[..., 0], removable > 0, TRUST * lit[..., 0] + removable
    )


def taught_labels(
    network: ShadowNetwork, example: Example, folder: Path, removable_trust: float
) -> np.ndarray:
    """They are kept in `folder`, so that a resumed run learns from the same ones."""
    path = folder / f"{example.name}.png"
    if not path.exists():
        image = example.image / np.float32(255)
        plain = chances(network, image, PLAIN_TOKENS)
        clear = chances(network, cleared(image)[:, ::-1].copy(), CLEAR_TOKENS)[:, ::-1]
        labels = labels_from(0.35 * plain + 0.65 * clear, image, removable_trust)
        path.parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(path), deep_labels.as_bytes(labels))
    return cv2.imread(str(path), cv2.IMREAD_UNCHANGED)


def overruled(taught: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Labelled points win wherever they say anything much."""
    is_known = np.repeat(known[..., 1::2] > 255 * deep_labels.BRIGHT_TRUST + 1, 2, axis=2)
    return np.where(is_known, known, taught)
