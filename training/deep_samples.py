"""Random training pictures for the detector, each with its labels."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import numpy as np

from training import camera, corpus, surfaces, synthetic, teaching
from training import deep_labels as labelling
from training import labels as model_labels
from training.chance import Rng, log_uniform, pick, pick_by_share
from training.scenes import light
from training.scenes.layers import Layers

LABELLERS: dict[str, Callable[[corpus.Example], np.ndarray]] = {
    "ucf": labelling.of_annotated,
    "sbu": labelling.of_annotated,
    "srd": labelling.of_pair,
    "bath": labelling.of_scribbles,
    "pages": labelling.of_page,
    "objects": labelling.of_objects,
    "flat": lambda example: labelling.of_print(example.image),
    "overcast": lambda example: labelling.of_surface(example.image),
}
FROM_ABOVE = ("aerial", "overcast", "points", "taught")
GROUNDS = {"srd free": 35, "textures": 20, "sbu": 13, "ucf": 12, "taught": 15, "overcast": 5}
POINT_WEIGHT = 3  # they cover little of a photo, and lie where it is hardest
Sample = tuple[np.ndarray, np.ndarray]


class Sampler:
    def __init__(self, data: Path, scenes: Path) -> None:
        names = *LABELLERS, "textures", "aerial", "field"
        self.examples = {name: corpus.load(data, name, "fit") for name in names}
        self.photos = {
            name: [[e.image, labelling.as_bytes(label(e))] for e in self.examples[name]]
            for name, label in LABELLERS.items()
        }
        points, shadowless = model_labels.points(), model_labels.names("shadowless")
        self.photos["points"] = [
            [e.image, labelling.as_bytes(labelling.of_points(e, points[e.name]))]
            for e in self.examples["aerial"] + self.examples["field"]
            if e.name in points
        ]
        self.photos["shadowless"] = [
            [e.image, labelling.as_bytes(labelling.of_surface(e.image))]
            for e in self.examples["objects"]
            if e.name in shadowless
        ]
        self.photos["srd free"] = [
            [e.free, labelling.as_bytes(labelling.of_free(e.free))] for e in self.examples["srd"]
        ]
        self.masks = [e.labels for name in ("ucf", "sbu", "srd") for e in self.examples[name]]
        self.scene_folder = scenes

    @cached_property
    def scenes(self) -> list[Layers]:
        return light.load_scenes(self.scene_folder)

    def learn_from(self, teach: Callable[[corpus.Example], np.ndarray]) -> None:
        """Add the source "taught": the unlabelled photos, with a teacher's labels."""
        points, self.photos["taught"] = model_labels.points(), []
        for example in self.examples["aerial"] + self.examples["field"]:
            labels = teach(example)
            if example.name in points:
                known = labelling.of_points(example, points[example.name])
                labels = teaching.overruled(labels, labelling.as_bytes(known))
            self.photos["taught"].append([example.image, labels])

    def draw(self, rng: Rng, shares: dict[str, float], size: int) -> Sample:
        source = pick_by_share(rng, shares)
        if source == "scenes":
            return self.rendered(rng, size)
        if source == "surfaces":
            return self.made_up(rng, size)
        if source == "linear":  # as measuring cameras store it, with no tone curve
            image, labels = self.draw(rng, {"scenes": 3, "points": 2, "sbu": 1, "ucf": 1}, size)
            image = image ** np.float32(rng.uniform(1.5, 2.2))
            return image * np.float32(rng.uniform(0.3, 1) / (image.max() + 1e-3)), labels
        if source == "cast":
            return self.cast(rng, size)
        if source == "hazy":
            return self.hazy(rng, size)
        if source == "broad":
            return self.broad(rng, size)
        if source == "plain":
            return self.plain(rng, size)
        if source == "dappled":
            return self.dappled(rng, size)
        if source == "hazy scenes":
            return self.rendered(rng, size, haze=1)
        if source == "pale":
            image, labels = self.pale(rng, size)
        elif source == "close up":
            image, labels = self.close_up(rng, size)
        elif source in ("ucf", "sbu") and rng.random() < 0.06:
            image, labels = self.from_afar(rng, source, size)
        else:
            image, labels = self.photo(rng, source, size)
        if source in ("ucf", "sbu", "srd", "bath") and rng.random() < 0.06:
            image, labels = self.with_object(rng, image, labels)
        if source in ("flat", "overcast", "objects", "shadowless") and rng.random() < 0.25:
            image, labels = self.with_shadow(rng, image, labels)
        if rng.random() < 0.1 and source not in ("points", "taught"):
            image = synthetic.tint_shadows(rng, image, labels[..., labelling.SHADE])
        if rng.random() < 0.7:
            image = camera.random_camera(rng, haze=0.08, punch=0.15, grey=0.02).develop(image)
        return camera.soften(rng, image) if rng.random() < 0.07 else image, labels

    def photo(self, rng: Rng, source: str, size: int, least: float = 0.5) -> Sample:
        upright = 0 if source in FROM_ABOVE else 0.9
        arrays = pick(rng, self.photos[source])
        image, labels = synthetic.crop(rng, arrays, size, least, most=1.05, upright=upright)
        labels[..., 1::2] *= POINT_WEIGHT if source == "points" else 1
        return image, labels

    def from_afar(self, rng: Rng, source: str, size: int) -> Sample:
        """Four photos as one, so that their shadows are small."""
        crops = zip(*(self.photo(rng, source, size // 2, 0.7) for _ in range(4)), strict=True)
        image, labels = (np.vstack([np.hstack(four[:2]), np.hstack(four[2:])]) for four in crops)
        return image, labels

    def close_up(self, rng: Rng, size: int) -> Sample:
        """As a tile of a large photo is: often nearly all shade."""
        for _ in range(4):
            arrays = pick(rng, self.photos[pick(rng, ("sbu", "ucf", "srd"))])
            image, labels = synthetic.crop(rng, arrays, size, 0.22, most=0.5)
            if labels[..., labelling.SHADE].mean() > 0.35:
                break
        return image, labels

    def cast(self, rng: Rng, size: int) -> Sample:
        """Broad and hair-thin shadows on real ground."""
        if rng.random() < 0.5:
            image = surfaces.patchwork(rng, size, self.examples["textures"], synthetic.block)
            labels = labelling.of_surface(image)
        else:
            image, labels = self.photo(rng, pick(rng, ("sbu", "ucf", "overcast")), size)
        matte = synthetic.twigs(rng, size) * (rng.random() < 0.4)
        if not matte.any() or rng.random() < 0.6:
            matte = np.maximum(matte, synthetic.cast(rng, size, self.masks))
        matte *= 1 - labels[..., labelling.SHADE]
        image = camera.random_camera(rng, haze=0.3).develop(synthetic.shade(rng, image, matte))
        return camera.record(rng, image), labelling.under_shadow(labels, matte)

    def ground(self, rng: Rng, size: int) -> Sample:
        """A real surface, mostly in the light."""
        source = pick_by_share(rng, GROUNDS)
        if source == "textures":
            image = surfaces.material(rng, size, self.examples["textures"])
            return surfaces.unevenly_lit(rng, image), labelling.of_surface(image)
        if source in ("sbu", "ucf"):  # the lower part, since no shadow falls on the sky
            arrays = [array[len(array) * 2 // 5 :] for array in pick(rng, self.photos[source])]
            image, labels = synthetic.crop(rng, arrays, size, 0.6, most=0.8, upright=1)
            return image, labels
        return self.photo(rng, source, size)

    def shaded(self, rng: Rng, ground: Sample, matte: np.ndarray) -> Sample:
        image, labels = ground
        matte = matte * (1 - labels[..., labelling.SHADE])
        image = synthetic.shade(rng, image, matte, deepest=2.2)
        image = camera.random_camera(rng, haze=0.2).develop(image)
        return camera.record(rng, image), labelling.under_shadow(labels, matte)

    def broad(self, rng: Rng, size: int) -> Sample:
        return self.shaded(rng, self.ground(rng, size), synthetic.skyline(rng, size))

    def plain(self, rng: Rng, size: int) -> Sample:
        """A sharp, simple shadow on ground with only a grain, as on concrete or in a render."""
        image, kind = surfaces.grainy(rng, size), rng.random()
        if kind < 0.4:
            matte = np.max([synthetic.disc(rng, size) for _ in range(pick(rng, (1, 1, 4)))], 0)
        else:
            matte = (synthetic.block if kind < 0.7 else synthetic.skyline)(rng, size)
        # It is the sky's blue, with the grain running on, that tells it from a printed shape.
        depth, blueness = log_uniform(rng, 0.35, 1.2), rng.uniform(0.1, 0.5)
        gain = np.exp(-depth * (1 + blueness * np.array([0.4, 0.15, -0.55], np.float32)))
        image = image * (1 - matte[..., None] * (1 - gain))
        labels = labelling.under_shadow(labelling.of_print(image), matte)
        return camera.soften(rng, image) if rng.random() < 0.4 else image, labels

    def dappled(self, rng: Rng, size: int) -> Sample:
        matte = synthetic.dapple(rng, size, rng.uniform(1, 2))
        if rng.random() < 0.35:
            matte = synthetic.skyline(rng, size) * (1 - synthetic.sun_flecks(rng, size))
        return self.shaded(rng, self.ground(rng, size), matte)

    def pale(self, rng: Rng, size: int) -> Sample:
        """A real shadow made fainter, as under a low sun, and at times bluer."""
        index = rng.integers(len(self.photos["srd"]))
        arrays = [*self.photos["srd"][index], self.examples["srd"][index].free]
        image, labels, free = synthetic.crop(rng, arrays, size, 0.5, most=1.05)
        blueness = rng.uniform(0, 0.25) * np.array([0.6, 0.2, -1])
        return synthetic.deepened(image, free, rng.uniform(-0.6, -0.2) + blueness), labels

    def hazy(self, rng: Rng, size: int) -> Sample:
        """Real ground from high above, where the air leaves shade little darker than light."""
        image, labels = self.photo(rng, "taught", size)
        if rng.random() < 0.45:
            matte = synthetic.dapple(rng, size) * (1 - labels[..., labelling.SHADE])
            image = synthetic.shade(rng, image, matte, deepest=1.5)
            labels = labelling.under_shadow(labels, matte)
        image = camera.random_camera(rng, haze=0.8, punch=0, grey=0).develop(image)
        return (camera.soften if rng.random() < 0.5 else camera.record)(rng, image), labels

    def with_object(self, rng: Rng, image: np.ndarray, labels: np.ndarray) -> Sample:
        paint, shape = surfaces.cut_out(rng, len(image), self.examples["objects"])
        return surfaces.cover(image, paint, shape), labelling.under_object(labels, shape)

    def with_shadow(self, rng: Rng, image: np.ndarray, labels: np.ndarray) -> Sample:
        matte = synthetic.cast(rng, len(image), self.masks)
        shaded = camera.record(rng, synthetic.shade(rng, image, matte))
        return shaded, labelling.under_shadow(labels, matte)

    def made_up(self, rng: Rng, size: int) -> Sample:
        if rng.random() < 0.35:
            image = surfaces.graphic(rng, size)
            labels, shadow_chance = labelling.of_print(image), 0.25
        else:
            image = surfaces.patchwork(rng, size, self.examples["textures"], synthetic.block)
            labels, shadow_chance = labelling.of_surface(image), 0.5
        if rng.random() < shadow_chance:
            image, labels = self.with_shadow(rng, surfaces.unevenly_lit(rng, image), labels)
        if rng.random() < 0.3:
            image, labels = self.with_object(rng, image, labels)
        return camera.record(rng, camera.random_camera(rng).develop(image)), labels

    def rendered(self, rng: Rng, size: int, haze: float = 0.45) -> Sample:
        view = light.random_view(rng, pick(rng, self.scenes), size, 0.45)
        overhead = np.zeros((size, size), np.float32)
        if (luck := rng.random()) < 0.05:
            overhead = light.cloud_shadow(rng, size)
        elif luck < 0.1:
            overhead = synthetic.cast(rng, size, self.masks)
        visible = view.visible * (1 - overhead)
        image = view.photograph(visible, view.exposure(rng, visible))
        image = camera.random_camera(rng, haze=haze).develop(image)
        finish = camera.soften if rng.random() < 0.55 else camera.record
        return finish(rng, image), labelling.of_view(view, overhead)
