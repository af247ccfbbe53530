"""The solids that scenes are built from. Lengths are in metres, and z points up."""

from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

from training.chance import Rng, log_uniform

Colour = np.ndarray | tuple[float, float, float]  # sRGB in 0..1
BOX_CORNERS = np.array([[x, y, z] for x in (-0.5, 0.5) for y in (-0.5, 0.5) for z in (0, 1)])
BOX_FACES = np.array(
    [[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [1, 5, 7, 3], [0, 2, 6, 4]]
)


class Kind(IntEnum):
    SKY = 0
    GROUND = 1
    BUILT = 2
    FOLIAGE = 3
    OBJECT = 4


@dataclass(frozen=True)
class Part:
    vertices: np.ndarray
    faces: np.ndarray
    colours: np.ndarray  # one for each face
    kind: Kind


def turned(points: np.ndarray, angle: float) -> np.ndarray:
    cosine, sine = np.cos(angle), np.sin(angle)
    return points @ np.array([[cosine, sine, 0], [-sine, cosine, 0], [0, 0, 1]])


def random_directions(rng: Rng, count: int) -> np.ndarray:
    vectors = rng.normal(size=(count, 3))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@dataclass
class Solids:
    rng: Rng
    parts: list[Part] = field(default_factory=list)

    def add(self, vertices: np.ndarray, faces: np.ndarray, colour: Colour, kind: Kind) -> None:
        self.parts.append(Part(vertices, faces, np.broadcast_to(colour, (len(faces), 3)), kind))

    def quads(self, corners: np.ndarray, colour: Colour, kind: Kind) -> None:
        """Flat faces, N x 4 x 3. They share no vertex, so their edges stay sharp."""
        first = 4 * np.arange(len(corners))[:, None, None]
        faces = (first + np.array([[0, 1, 2], [0, 2, 3]])).reshape(-1, 3)
        self.add(corners.reshape(-1, 3), faces, colour, kind)

    def box(self, base, size, angle: float, colour: Colour, kind: Kind = Kind.BUILT) -> None:
        self.quads((turned(BOX_CORNERS * size, angle) + base)[BOX_FACES], colour, kind)

    def roof(self, base, size, angle: float, colour: Colour, hip: float) -> None:
        corners = BOX_CORNERS.copy()
        corners[1::2] *= (1 - hip, 0.01, 1)
        self.quads((turned(corners * size, angle) + base)[BOX_FACES[:4]], colour, Kind.BUILT)

    def lathe(self, base, radii, heights, colour: Colour, kind: Kind, squash: float = 1) -> None:
        """A smooth solid of revolution."""
        around = 14 if len(radii) > 4 else 7
        angles = np.arange(around) * 2 * np.pi / around
        rings = [np.outer(radii, np.cos(angles)), squash * np.outer(radii, np.sin(angles))]
        vertices = np.dstack([*rings, np.outer(heights, np.ones(around))]).reshape(-1, 3)
        index = np.arange(len(vertices)).reshape(-1, around)
        after = np.roll(index, -1, axis=1)
        lower, upper = (index[:-1], after[:-1], after[1:]), (index[:-1], after[1:], index[1:])
        faces = np.concatenate([np.dstack(half).reshape(-1, 3) for half in (lower, upper)])
        self.add(turned(vertices, self.rng.uniform(0, np.pi)) + base, faces, colour, kind)

    def blob(self, base, radius: float, height: float, colour: Colour, kind: Kind) -> None:
        arc = np.linspace(0.02, np.pi - 0.02, 9)
        radii, heights = radius * np.sin(arc), height * (1 - np.cos(arc)) / 2
        self.lathe(base, radii, heights, colour, kind, self.rng.uniform(0.6, 1))

    def pole(self, base, radius: float, height: float, colour: Colour) -> None:
        radii, heights = np.array([radius, radius, 1e-4]), np.array([0, height, height * 1.001])
        self.lathe(base, radii, heights, colour, Kind.OBJECT)

    def leaves(self, centres: np.ndarray, size: float, colour: Colour) -> None:
        count = len(centres)
        spans = self.rng.normal(0, 0.55 * size, (count, 3, 3)) * (1, 1, 0.55)
        vertices = centres[:, None] + spans - spans.mean(axis=1, keepdims=True)
        shades = np.exp(self.rng.normal(0, 0.04, (count, 1)) + self.rng.normal(0, 0.02, (count, 3)))
        faces = np.arange(3 * count).reshape(-1, 3)
        self.add(vertices.reshape(-1, 3), faces, colour * shades, Kind.FOLIAGE)

    def tree(self, base, radius: float, height: float, colour: Colour, form: str, leaf: float):
        """Clumps of leaves on a dome or a cone. A bare tree has only a thin haze of twigs."""
        rng, clumps = self.rng, int(self.rng.integers(25, 80))
        if form == "conifer":
            level = rng.uniform(0, 1, (clumps, 1)) ** 1.4
            around = random_directions(rng, clumps) * (1.15, 1.15, 0)
            centres = radius * (1 - level) * around + (0.25 + 0.75 * level) * (0, 0, height)
            spread = 0.13 * radius * (1.3 - level)
        else:
            depth = min(radius, 0.4 * height)
            centres = random_directions(rng, clumps) * rng.uniform(0.55, 0.9, (clumps, 1))
            centres = centres * (radius, radius, depth) + (0, 0, height - depth)
            spread = radius * rng.uniform(0.06, 0.13, (clumps, 1)) * rng.uniform(0.9, 1.5)
        density = 3 if form == "bare" else log_uniform(rng, 22, 90)
        count = int(np.clip(density * (radius / leaf) ** 2, 30, 40_000))
        owners = rng.integers(clumps, size=count)
        self.leaves(
            base + centres[owners] + spread[owners] * rng.normal(size=(count, 3)), leaf, colour
        )
        self.pole(base, 0.045 * radius, 0.7 * height, (0.33, 0.28, 0.23))

    def figure(self, base, height: float, clothes: list[Colour]) -> None:
        """A person, as far as a shadow needs one."""
        stride = turned(np.array([0.07 * height, 0, 0]), self.rng.uniform(0, np.pi))
        up = np.array([0, 0, height])
        for side in (-1, 1):
            self.blob(base + side * stride, 0.06 * height, 0.58 * height, clothes[0], Kind.OBJECT)
            arm = base + 2.1 * side * stride + 0.42 * up
            self.blob(arm, 0.035 * height, 0.4 * height, clothes[1], Kind.OBJECT)
        self.blob(base + 0.43 * up, 0.14 * height, 0.45 * height, clothes[1], Kind.OBJECT)
        self.blob(base + 0.86 * up, 0.06 * height, 0.14 * height, clothes[2], Kind.OBJECT)
