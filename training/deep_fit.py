"""Fine-tune the network of the `deep` detector on real and rendered shadows."""

from pathlib import Path

import cv2
import numpy as np
import torch
from torch.nn import functional

from training import corpus, synthetic
from training.deep_network import BLOCKS, CELL, FROZEN_BLOCKS, ShadowNetwork
from training.fitting import Phase, as_batch, fit
from training.synthetic import Rng, pick

SIZE = 16 * CELL
PHASES = (Phase(5000, 1.0, False), Phase(1600, 0.5, True))
BATCH = 6
# SRD leaves a scene's own shadows unmarked, so it counts for less once training is varied.
SHARES = {
    False: {"ucf": 0.22, "sbu": 0.35, "uiuc": 0.04, "srd": 0.23, "rendered": 0.16},
    True: {"ucf": 0.22, "sbu": 0.36, "uiuc": 0.03, "srd": 0.15, "rendered": 0.24},
}
Sample = tuple[np.ndarray, np.ndarray]


class Sampler:
    def __init__(self, data: Path, sets: list[str]) -> None:
        self.examples = {name: corpus.load(data, name, "fit") for name in sets}
        everything = [example for examples in self.examples.values() for example in examples]
        self.masks = [example.mask for example in everything]
        self.frees = [example.free for example in everything if example.free is not None]
        self.scenes = [example for example in everything if example.free is None]
        self.sources = [*sets, "rendered"]

    def draw(self, rng: Rng, phase: Phase) -> Sample:
        shares = np.array([SHARES[phase.varied][source] for source in self.sources])
        source = rng.choice(self.sources, p=shares / shares.sum())
        if source == "rendered":
            image, mask = self.render(rng, phase.varied)
        elif phase.varied and source != "srd" and rng.random() < 0.12:
            image, mask = self.from_afar(rng, self.examples[source])
        else:
            example = pick(rng, self.examples[source])
            image, mask = synthetic.crop(rng, [example.image, example.mask], SIZE, least=0.55)
        if phase.varied and rng.random() < 0.2:
            image = synthetic.tint_shadows(rng, image, mask)
        return synthetic.develop(rng, [image])[0], mask

    def from_afar(self, rng: Rng, examples: list[corpus.Example]) -> Sample:
        """Four photos as one, so that their shadows are small."""
        chosen = [pick(rng, examples) for _ in range(4)]
        crops = zip(
            *(synthetic.crop(rng, [e.image, e.mask], SIZE // 2, 0.8) for e in chosen), strict=True
        )
        image, mask = (np.vstack([np.hstack(four[:2]), np.hstack(four[2:])]) for four in crops)
        return image, mask

    def surface(self, rng: Rng, varied: bool) -> Sample:
        """Something to cast a shadow on, and the shadows that it has already."""
        unshaded = np.zeros((SIZE, SIZE), np.float32)
        if varied and rng.random() < 0.35:
            example = pick(rng, self.scenes)
            image, mask = synthetic.crop(rng, [example.image, example.mask], SIZE, least=0.4)
            return image, mask
        if not self.frees or rng.random() < 0.35:
            return synthetic.plain_surface(rng, SIZE), unshaded
        return synthetic.crop(rng, [pick(rng, self.frees)], SIZE)[0], unshaded

    def add_object(self, rng: Rng, image: np.ndarray, varied: bool) -> np.ndarray:
        texture = synthetic.crop(rng, [pick(rng, self.frees)], SIZE)[0]
        if not varied:
            return synthetic.paste_object(
                rng, image, texture, synthetic.outline(rng, SIZE, self.masks)
            )
        shape = (synthetic.ellipse if rng.random() < 0.3 else synthetic.polygon)(rng, SIZE)
        shape = cv2.GaussianBlur(shape, (0, 0), rng.uniform(0.3, 1.2))
        return synthetic.paste_object(rng, image, texture ** np.float32(rng.choice([1, 3])), shape)

    def render(self, rng: Rng, varied: bool) -> Sample:
        image, shaded = self.surface(rng, varied)
        matte = np.zeros_like(shaded)
        if self.frees and not shaded.any() and rng.random() < 0.4:
            image = self.add_object(rng, image, varied)
        if rng.random() < (0.8 if varied else 0.7):
            matte = synthetic.cast(rng, SIZE, self.masks, varied) * (1 - shaded)
            image = synthetic.shade(rng, image, matte, varied)
        return synthetic.compress(rng, image), (matte + shaded > 0.5).astype(np.float32)


def fit_network(
    data: Path, sets: list[str], phases: tuple[Phase, ...], seed: int, checkpoint: Path
) -> ShadowNetwork:
    torch.manual_seed(seed)
    network = ShadowNetwork().to(memory_format=torch.channels_last)
    sampler = Sampler(data, sets)

    def batch_loss(rng: Rng, phase: Phase) -> torch.Tensor:
        images, masks = map(
            as_batch, zip(*(sampler.draw(rng, phase) for _ in range(BATCH)), strict=True)
        )
        with torch.autocast("cpu", torch.bfloat16):
            fine, coarse, *_ = network(images)
        entropy = functional.binary_cross_entropy_with_logits
        fine_loss = entropy(fine, functional.avg_pool2d(masks, 2))
        return fine_loss + 0.3 * entropy(coarse, functional.avg_pool2d(masks, 8))

    decoder = [p for name, p in network.named_parameters() if not name.startswith(("blo", "emb"))]
    groups = [{"params": decoder, "lr": 1.5e-3}] + [
        {"params": network.blocks[index].parameters(), "lr": 7e-5 * 0.85 ** (BLOCKS - 1 - index)}
        for index in range(FROZEN_BLOCKS, BLOCKS)
    ]
    fit(network, groups, batch_loss, phases, seed, checkpoint)
    return network
