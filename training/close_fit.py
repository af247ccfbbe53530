"""Train the network for tiles, on large pictures that the finished detector has seen whole.

The sets have no large photos, so there are two stand-ins. Many photos side by side have shadows too
small for the whole view. One photo enlarged has a whole view that can be believed.
"""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from napari_shadow.core.backend import CPU
from napari_shadow.core.detection.close_up import CONTEXT_CELL, context_of
from napari_shadow.core.networks import run_network
from napari_shadow.core.photo import resize
from training import deep_labels, export, synthetic
from training.chance import Rng, pick, pick_by_share
from training.close_network import OUTPUTS, CloseNetwork
from training.deep_fit import entropy
from training.deep_labels import SHADE, SHADE_TRUST
from training.deep_network import CELL, with_detail
from training.deep_samples import Sample, Sampler
from training.fitting import Phase, fit, optimisers_for
from training.layers import as_batch, quickly

WHOLE_SIDE = 17 * CELL
PART_SIDE = 400  # of each photo in a large picture; its side grows with their number
CROP, BATCH = 7 * CELL, 8
PICTURES = {"from above": 50, "side by side": 20, "enlarged": 320}
CLOSE = Phase("close", 4500, 1.0, {"from above": 23, "side by side": 7, "enlarged": 70}, 0.7)
# Most of a photo is plainly lit or shaded, so at first crops are picked for their outlines. That
# teaches it to see shade everywhere, which crops that are picked blindly then undo.
EVEN = replace(CLOSE, name="even", steps=1200, rate=0.3, decaying=0.8)
FROM_ABOVE = {"taught": 70, "hazy": 8, "scenes": 22}
SIDE_BY_SIDE = {"sbu": 5, "ucf": 4, "srd": 1}
ENLARGED = {"sbu": 30, "ucf": 18, "srd": 12, "taught": 8, "close up": 3, "pages": 2, "cast": 4}
ENLARGED |= {"flat": 6, "shadowless": 8, "objects": 6, "surfaces": 5}
LEAST_TRUST = 0.5  # in the teacher's labels, or all that is dark would be learnt as shade


@dataclass(frozen=True)
class Picture:
    image: np.ndarray  # these two in bytes
    labels: np.ndarray
    context: np.ndarray

    @classmethod
    def seen_by(cls, network: np.ndarray, image: np.ndarray, labels: np.ndarray) -> Picture:
        whole = resize(image, (WHOLE_SIDE, WHOLE_SIDE))
        context = context_of(whole, run_network(network, CPU, image=whole), image.shape[:2])
        stored = (deep_labels.as_bytes(array) for array in (image, labels))
        return cls(*stored, context.astype(np.float16))

    def _outline_at(self, top: int, left: int) -> int:
        shade = self.labels[top : top + CROP : 2, left : left + CROP : 2, SHADE] > 127
        return sum(np.count_nonzero(np.diff(shade, axis=axis)) for axis in (0, 1))

    def crop(self, rng: Rng, tries: int) -> list[np.ndarray]:
        side = CROP // CONTEXT_CELL
        corners = rng.integers(len(self.context) - side + 1, size=(pick(rng, (1, tries)), 2))
        top, left = max(corners, key=lambda corner: self._outline_at(*corner * CONTEXT_CELL))
        turns, step = rng.integers(4) * (rng.random() < 0.3), pick(rng, (1, -1))
        parts = [self.context[top : top + side, left : left + side]]
        top, left = top * CONTEXT_CELL, left * CONTEXT_CELL
        for array in (self.image, self.labels):
            parts.append(array[top : top + CROP, left : left + CROP] / np.float32(255))
        return [np.rot90(part, turns)[:, ::step] for part in parts]


def side_by_side(rng: Rng, sampler: Sampler, shares: dict[str, float]) -> Sample:
    across, source = pick(rng, (2, 3, 3, 4, 4)), pick_by_share(rng, shares)
    parts = zip(*(sampler.draw(rng, {source: 1}, PART_SIDE) for _ in range(across**2)), strict=True)
    image, labels = (
        np.vstack([np.hstack(each[row::across]) for row in range(across)]) for each in parts
    )
    if source in ("taught", "hazy"):
        labels[..., SHADE_TRUST] = np.maximum(labels[..., SHADE_TRUST], LEAST_TRUST)
    return image, labels


def enlarged(rng: Rng, sampler: Sampler) -> Sample:
    side = pick(rng, (2, 2, 3)) * PART_SIDE
    image, labels = (resize(x, (side, side)) for x in sampler.draw(rng, ENLARGED, 2 * PART_SIDE))
    if (luck := rng.random()) < 0.58:
        if luck < 0.26:
            matte = synthetic.dapple(rng, side, rng.uniform(1.5, 4))
        elif luck < 0.32:
            crown = synthetic.penumbra(rng, synthetic.outline(rng, side, sampler.masks))
            matte = crown * (1 - synthetic.sun_flecks(rng, side))
        else:
            matte = synthetic.twigs(rng, side)
        matte *= 1 - labels[..., SHADE]
        image, labels = synthetic.shade(rng, image, matte), deep_labels.under_shadow(labels, matte)
    return image, labels


def make_pictures(whole: np.ndarray, sampler: Sampler, seed: int) -> dict[str, list[Picture]]:
    rng = np.random.default_rng(seed)
    makers = {
        "from above": partial(side_by_side, rng, sampler, FROM_ABOVE),
        "side by side": partial(side_by_side, rng, sampler, SIDE_BY_SIDE),
        "enlarged": partial(enlarged, rng, sampler),
    }
    return {
        kind: [Picture.seen_by(whole, *makers[kind]()) for _ in range(count)]
        for kind, count in PICTURES.items()
    }


def fit_close_network(pictures: dict[str, list[Picture]], work: Path, seed: int) -> np.ndarray:
    """The bytes of its graph."""
    areas = {kind: np.array([each.image.size for each in pictures[kind]]) for kind in pictures}
    torch.manual_seed(seed)
    network = CloseNetwork().to(memory_format=torch.channels_last)

    def draw(rng: Rng, kind: str, tries: int = 1) -> list[np.ndarray]:
        chances = areas[kind] / areas[kind].sum()
        return pictures[kind][rng.choice(len(chances), p=chances)].crop(rng, tries)

    def batch_loss(rng: Rng, phase: Phase) -> torch.Tensor:
        tries = 4 if phase is CLOSE else 1
        draws = [draw(rng, pick_by_share(rng, phase.shares), tries) for _ in range(BATCH)]
        context, images, labels = map(as_batch, zip(*draws, strict=True))
        with quickly():
            logits, slope = network.maps(images, context)
        return entropy(with_detail(logits, slope, images), labels)

    optimisers = optimisers_for(network, 3e-3, 3e-3)
    for phase in (CLOSE, EVEN):
        fit(network, optimisers, batch_loss, phase, seed, work / f"deep-{phase.name}.safetensors")
    context, image, _ = (as_batch([part]) for part in draw(np.random.default_rng(0), "enlarged"))
    return export.as_array(export.to_onnx(network, {"image": image, "context": context}, OUTPUTS))
