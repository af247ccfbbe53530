"""Labels for unlabelled photos, from the network's own sure answers on several views of each.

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
from training.deep_network import CELL, ShadowNetwork, detailed_logits
from training.layers import as_batch

SURELY_LIT, SURELY_SHADE = (0.3, 0.12), (0.5, 0.75)  # trust rises from the first to the second
TRUST = 0.6


@torch.no_grad()
def chances(network: ShadowNetwork, image: np.ndarray, views: tuple[int, ...]) -> np.ndarray:
    """Of shade and of what to remove. `views` count tokens, and every other one is mirrored."""
    answers = []
    for number, tokens in enumerate(views):
        step = -1 if number % 2 else 1
        shape = grid_shape(image.shape[:2], tokens, CELL)
        batch = as_batch([resize(image / np.float32(255), shape)[:, ::step]])
        with torch.autocast("cpu", torch.bfloat16):
            seen = network(batch)
        answer = torch.sigmoid(detailed_logits(seen, batch))[0].permute(1, 2, 0).numpy()
        answers.append(resize(answer[:, ::step].copy(), image.shape[:2]))
    return np.mean(answers, axis=0)


def taught_labels(
    network: ShadowNetwork, example: Example, views: tuple[int, ...], work: Path
) -> np.ndarray:
    """They are kept in `work`, so that a resumed run learns from the same ones."""
    path = work / "taught" / f"{example.name}.png"
    if not path.exists():
        found = chances(network, example.image, views)
        lit, shade = (((found - a) / (b - a)).clip(0, 1) for a, b in (SURELY_LIT, SURELY_SHADE))
        target, trust = found > np.mean([SURELY_LIT[0], SURELY_SHADE[0]]), TRUST * (lit + shade)
        labels = deep_labels.stack(target[..., 0], trust[..., 0], target[..., 1], trust[..., 1])
        path.parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(path), deep_labels.as_bytes(labels))
    return cv2.imread(str(path), cv2.IMREAD_UNCHANGED)


def overruled(taught: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Real labels win wherever they say anything much."""
    is_known = np.repeat(known[..., 1::2] > 255 * deep_labels.BRIGHT_TRUST + 1, 2, axis=2)
    return np.where(is_known, known, taught)
