"""Random training pairs for the remover: a photo, the same in full light, and masks."""

from functools import partial
from pathlib import Path

import cv2
import numpy as np

from training import camera, corpus, surfaces, synthetic
from training.chance import Rng, pick, pick_by_share, smooth_noise
from training.scenes import light

SIZE = 192
Pair = tuple[np.ndarray, np.ndarray, np.ndarray]  # shaded, lit and the matte or mask


def match_exposure(example: corpus.Example) -> np.ndarray:
    """The shadow-free photo, exposed as the shadowed one: the two shots of a pair drift."""
    lit = cv2.erode((~example.mask).astype(np.uint8), np.ones((21, 21), np.uint8)) > 0
    if lit.sum() < 500:
        return example.free
    ratio = np.median((example.image[lit][::7] + 1.0) / (example.free[lit][::7] + 1.0), axis=0)
    return np.clip(example.free * ratio + 0.5, 0, 255).astype(np.uint8)


def roughen(rng: Rng, mask: np.ndarray) -> np.ndarray:
    """A mask as a person or a detector gives it: too wide, too narrow or wobbly."""
    if rng.random() < 0.5:
        return mask
    inside = (mask > 0.5).astype(np.uint8)
    depth = cv2.distanceTransform(inside, cv2.DIST_L2, 3).clip(0, SIZE)
    depth -= cv2.distanceTransform(1 - inside, cv2.DIST_L2, 3).clip(0, SIZE)
    shift = rng.normal(0.3, 1.4) + rng.uniform(0, 1.1) * smooth_noise(rng, SIZE, 10)
    return np.clip(0.5 + depth - 0.5 * np.sign(depth) + shift, 0, 1).astype(np.float32)


def fill_gaps(rng: Rng, mask: np.ndarray) -> np.ndarray:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * int(rng.integers(1, 6)) + 1,) * 2)
    return cv2.morphologyEx(mask, cv2.MORPH_CLOSE, disc)


def vivid(rng: Rng, image: np.ndarray, free: np.ndarray) -> list[np.ndarray]:
    """As phones and editors leave a photo: deep blue shade, strong colour and sharpening."""
    blueness = rng.uniform(0, 0.35) * np.array([0.8, 0, -1])
    image = synthetic.deepened(image, free, rng.uniform(-0.15, 0.5) + blueness)
    mixing = camera.saturating(rng.uniform(1, 1.7)).astype(np.float32)
    amount, radius = rng.uniform(0, 0.9), rng.uniform(0.6, 1.6)
    sharp = (x + amount * (x - cv2.GaussianBlur(x, (0, 0), radius)) for x in (image, free))
    return [cv2.transform(x, mixing).clip(0, 1) for x in sharp]


class Sampler:
    def __init__(self, data: Path, scenes: Path) -> None:
        names = "srd", "ucf", "sbu", "objects", "textures", "overcast", "flat", "aerial", "field"
        self.examples = {name: corpus.load(data, name, "fit") for name in names}
        self.pairs = [[e.image, match_exposure(e), e.labels] for e in self.examples["srd"]]
        self.masks = [e.labels for name in names[:3] for e in self.examples[name]]
        sunny = [e for name in ("ucf", "sbu") for e in self.examples[name] if e.mask.mean() < 0.12]
        self.backdrops = [
            [e.free for e in self.examples["srd"]],
            [e.image for e in sunny],
            [e.image for e in self.examples["objects"]],
            [e.image for name in ("overcast", "flat") for e in self.examples[name]],
        ]
        self.grounds = [[e.image for e in self.examples[name]] for name in ("aerial", "field")]
        self.scenes = light.load_scenes(scenes)

    def draw(self, rng: Rng, shares: dict[str, float]) -> tuple[np.ndarray, ...]:
        """The photo, the same without its shadows, their true mask and a rough one."""
        source = pick_by_share(rng, shares)
        is_vivid, source = source.startswith("vivid"), source.removeprefix("vivid ")
        real = {"pairs": self.real, "painted pairs": self.painted}
        made = {"cast": self.cast, "scenes": self.rendered}
        made |= {"flecks": self.flecked, "ground": self.on_ground}
        image, free, matte = (real | made)[source](rng)
        if is_vivid:
            image, free = vivid(rng, image, free)
        mask = matte if source in real else (matte > rng.uniform(0.4, 0.7)).astype(np.float32)
        given = roughen(rng, fill_gaps(rng, mask) if rng.random() < 0.25 else mask)
        if rng.random() < 0.15:  # what casts a shadow often touches it, and keeps its own colour
            paint, shape = surfaces.cut_out(rng, SIZE, self.examples["objects"])
            image, free = (surfaces.cover(picture, paint, shape) for picture in (image, free))
            mask, given = mask * (1 - shape), given * (1 - shape)
        if source in made or rng.random() < 0.65:
            haze = 0.3 if source == "scenes" else 0.06
            lens = camera.random_camera(rng, haze=haze, punch=0.5, grey=0.02)
            image, free = lens.develop(image), lens.develop(free)
        if source in made and rng.random() < 0.7:
            image = camera.record(rng, image, noise=1.5)
        return image, free, mask, given

    def real(self, rng: Rng) -> Pair:
        image, free, mask = synthetic.crop(rng, pick(rng, self.pairs), SIZE, least=0.45)
        if rng.random() < 0.35:  # the same shadow, shallower or deeper and in another hue
            blueness = rng.uniform(-0.05, 0.2) * np.array([0.7, 0, -1])
            change = rng.uniform(-0.45, 0.3) + blueness + rng.normal(0, 0.04, 3)
            image = synthetic.deepened(image, free, change)
        return image, free, mask

    def painted(self, rng: Rng) -> Pair:
        """A real shadow over other colours and materials than the few that the pairs show."""
        image, free, mask = self.real(rng)
        paint = cv2.pow(self.backdrop(rng) + np.float32(0.05), rng.uniform(0.4, 1))
        paint *= np.float32(rng.uniform(0.55, 1) / np.quantile((free * paint)[::6, ::6], 0.97))
        return (image * paint).clip(0, 1), (free * paint).clip(0, 1), mask

    def backdrop(self, rng: Rng) -> np.ndarray:
        if (luck := rng.random()) < 0.06:
            return surfaces.unevenly_lit(rng, surfaces.graphic(rng, SIZE))
        if luck < 0.35:
            shape = partial(synthetic.outline, masks=self.masks)
            return surfaces.patchwork(rng, SIZE, self.examples["textures"], shape)
        photos = self.backdrops[rng.choice(4, p=(0.35, 0.3, 0.25, 0.1))]
        return synthetic.crop(rng, [pick(rng, photos)], SIZE, least=0.3)[0]

    def cast(self, rng: Rng) -> Pair:
        free, matte = self.backdrop(rng), synthetic.cast(rng, SIZE, self.masks)
        return synthetic.shade(rng, free, matte), free, matte

    def flecked(self, rng: Rng) -> Pair:
        """A real or a made shadow, with the sun coming through it."""
        image, free, matte = (self.real if rng.random() < 0.5 else self.cast)(rng)
        sun = synthetic.sun_flecks(rng, SIZE)
        shaded, lit = (cv2.pow(x + np.float32(1e-4), camera.GAMMA) for x in (image, free))
        blocked = cv2.GaussianBlur(matte, (0, 0), 3)
        mixed = shaded + (lit - shaded) * (sun * np.minimum(4 * blocked, 1))[..., None]
        return cv2.pow(mixed, 1 / camera.GAMMA).clip(0, 1), free, matte * (1 - sun)

    def on_ground(self, rng: Rng) -> Pair:
        """Over many small surfaces, none of whose colours may spill onto the next."""
        photo = pick(rng, pick(rng, self.grounds))
        free = synthetic.crop(rng, [photo], SIZE, least=0.35, most=0.8, upright=0)[0]
        matte = synthetic.cast(rng, SIZE, self.masks)
        return synthetic.shade(rng, free, matte), free, matte

    def rendered(self, rng: Rng) -> Pair:
        view = light.random_view(rng, pick(rng, self.scenes), SIZE, 0.3)
        visible = view.visible
        if rng.random() < 0.15:
            visible = visible * (1 - light.cloud_shadow(rng, SIZE))
        surface = view.ground + view.built + view.foliage * (rng.random() < 0.4)
        matte = (1 - visible) * surface * view.sunlit
        exposure = view.exposure(rng, visible + matte)
        return view.photograph(visible, exposure), view.photograph(visible + matte, exposure), matte
