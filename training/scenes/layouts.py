"""What stands where, and where the camera and the light are."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np

from training.chance import Rng, log_uniform, pick
from training.scenes import ground
from training.scenes.ground import SIDE, varied
from training.scenes.shapes import Kind, Solids, turned

GREENS = ((0.33, 0.45, 0.2), (0.42, 0.52, 0.24), (0.25, 0.36, 0.2), (0.4, 0.46, 0.31))
ODD_LEAVES = ((0.36, 0.24, 0.24), (0.62, 0.5, 0.2), (0.5, 0.45, 0.4), (0.2, 0.28, 0.2))
ROOFS = (
    (0.22, 0.22, 0.24),
    (0.33, 0.3, 0.3),
    (0.6, 0.35, 0.27),
    (0.5, 0.5, 0.52),
    (0.8, 0.8, 0.78),
)
SOLAR_PANEL = (0.13, 0.16, 0.27)
SUN_RADIUS = 0.005  # radians


@dataclass(frozen=True)
class Library:
    textures: list[np.ndarray]
    terrain: list[np.ndarray]  # real ground under an overcast sky
    pages: list[np.ndarray]


@dataclass(frozen=True)
class Layout:
    solids: Solids
    ground: np.ndarray  # it covers a square of side `extent` around the origin, and repeats
    extent: float
    eye: np.ndarray  # the camera looks from here at the origin
    half_width: float  # of the view, at the origin
    light_radius: float = SUN_RADIUS


def leaf_colour(rng: Rng) -> np.ndarray:
    return varied(rng, pick(rng, ODD_LEAVES if rng.random() < 0.15 else GREENS))


def paint_colour(rng: Rng) -> np.ndarray:
    """Often dark, since dark things are what a detector must learn to leave."""
    return varied(
        rng, np.full(3, pick(rng, (0.12, 0.2, 0.35, 0.55, 0.8))), 0.2, pick(rng, (0.04, 0.3))
    )


def spot(rng: Rng, extent: float) -> np.ndarray:
    return np.array([*rng.uniform(-extent / 2, extent / 2, 2), 0])


def viewpoint(rng: Rng, distance: float, least_tilt: float, most_tilt: float) -> np.ndarray:
    tilt = np.radians(rng.uniform(least_tilt, most_tilt))
    return turned(distance * np.array([np.sin(tilt), 0, np.cos(tilt)]), rng.uniform(0, 2 * np.pi))


def from_above(rng: Rng, solids: Solids, paint: np.ndarray, extent: float) -> Layout:
    eye = viewpoint(rng, extent * rng.uniform(2, 6), 1, pick(rng, (8, 8, 8, 40)))
    return Layout(solids, paint, extent, eye, 0.36 * extent, SUN_RADIUS * pick(rng, (1, 1, 1, 4)))


def open_land(rng: Rng, library: Library) -> np.ndarray:
    if rng.random() < 0.3:
        terrain = ground.tiled(rng, pick(rng, library.terrain), 0.6, 1.3)
        return terrain * (rng.uniform(0.35, 0.55) / terrain.mean())
    return ground.countryside(rng, library.textures)


def add_building(rng: Rng, solids: Solids, base: np.ndarray, lot: float) -> None:
    roof, wall = varied(rng, pick(rng, ROOFS), 0.2), varied(rng, (0.7, 0.67, 0.62), 0.2)
    is_flat = rng.random() < 0.4
    for wing in range(rng.integers(1, 4)):
        size = np.array([*(lot * rng.uniform((0.45, 0.3), (0.85, 0.5))), log_uniform(rng, 3, 11)])
        place, angle = base + spot(rng, 0.4 * lot) * bool(wing), rng.integers(2) * np.pi / 2
        top = place + np.array([0, 0, size[2]])
        solids.box(place, size, angle, wall)
        if not is_flat:
            pitch = size[1] * rng.uniform(0.15, 0.55)
            solids.roof(top, (*1.08 * size[:2], pitch), angle, roof, pick(rng, (0, 0.4)))
            solids.box(top + spot(rng, 0.2 * lot), (0.7, 0.7, pitch + 0.6), 0, wall)
            continue
        solids.box(top, (*1.02 * size[:2], 0.2), angle, varied(rng, roof))
        for _ in range(rng.integers(5)):
            solids.box(top + spot(rng, 0.7 * size[1]), rng.uniform(0.6, 2, 3), 0, paint_colour(rng))
        for row in range(rng.integers(2, 5) if rng.random() < 0.35 else 0):
            shift = turned(np.array([0, (row - 1.5) * 0.2 * size[1], 0.2]), angle)
            solids.box(top + shift, (0.6 * size[0], 0.17 * size[1], 0.05), angle, SOLAR_PANEL)


def add_car(rng: Rng, solids: Solids, base: np.ndarray, angle: float) -> None:
    colour = paint_colour(rng)
    solids.box(base, (4.3, 1.8, 0.9), angle, colour, Kind.OBJECT)
    solids.box(base, (2.7, 1.55, 1.35), angle, (0.12, 0.14, 0.17), Kind.OBJECT)
    solids.box(base, (1.6, 1.5, 1.42), angle, colour, Kind.OBJECT)


def town(rng: Rng, library: Library) -> Layout:
    solids, extent = Solids(rng), log_uniform(rng, 50, 260)
    paint = ground.countryside(rng, library.textures)
    lot = min(log_uniform(rng, 14, 40), extent / 3.2)
    ground.add_parcels(rng, paint, library.textures, 1.2 * lot / extent)
    lots = np.arange(-extent / 2 + lot / 2, extent / 2, lot)
    streets = [lots[rng.integers(3) :: rng.integers(3, 8)] for _ in range(2)]
    asphalt = ground.cover(rng, library.textures, pick(rng, ground.PAVED))
    for axis, places in enumerate(streets):
        for place in places:
            middle, half = int((place / extent + 0.5) * SIDE), int(4.5 * SIDE / extent)
            ground.add_road(rng, paint if axis else paint.swapaxes(0, 1), asphalt, middle, half)
            for along in rng.uniform(-extent / 2, extent / 2, rng.integers(1 + extent // 9)):
                position = [place + pick(rng, (-3, 3)), along][:: -1 if axis else 1]
                add_car(rng, solids, np.array([*position, 0]), 0 if axis else np.pi / 2)
    built, wooded = rng.uniform(0.4, 0.95), rng.uniform(0.2, 2)
    for x, y in product(*(np.setdiff1d(lots, places) for places in streets)):
        base = np.array([x, y, 0])
        if rng.random() < built:
            add_building(rng, solids, base, lot)
        if rng.random() < 0.4:
            edge, hedge = base + np.array([0, lot / 2, 0]), rng.uniform(0.1, 1)
            solids.box(edge, (lot, hedge, rng.uniform(1, 2.2)), 0, leaf_colour(rng))
        for _ in range(rng.poisson(wooded)):
            radius, form = log_uniform(rng, 1.2, 7), pick(rng, ("round",) * 4 + ("conifer", "bare"))
            shape = radius, radius * rng.uniform(1.6, 3.5), leaf_colour(rng), form
            solids.tree(base + spot(rng, 1.2 * lot), *shape, max(0.3, extent / 200))
    return from_above(rng, solids, paint, extent)


def add_wood(rng: Rng, solids: Solids, extent: float, canopy: float, allowed: np.ndarray) -> None:
    typical = extent * log_uniform(rng, 0.018, 0.075)
    species = [(leaf_colour(rng), pick(rng, ("round", "round", "conifer"))) for _ in range(3)]
    species += [((0.52, 0.48, 0.44), "bare")] * pick(rng, (0, 0, 1, 3))
    for _ in range(int(canopy * extent**2 / (np.pi * typical**2)) + 1):
        base, radius = spot(rng, extent), typical * log_uniform(rng, 0.45, 1.5)
        column, row = ((base[:2] / extent + 0.5) * SIDE).astype(int)
        if allowed[row, column, 0] > 0.5:
            colour, form = pick(rng, species)
            height = radius * rng.uniform(2, 3.2) * (1.5 if form == "conifer" else 1)
            solids.tree(base, radius, height, varied(rng, colour, 0.08), form, extent / 240)


def forest(rng: Rng, library: Library) -> Layout:
    solids, extent = Solids(rng), log_uniform(rng, 30, 150)
    allowed = ground.patches(rng, rng.uniform(0.5, 0.99), 4)
    add_wood(rng, solids, extent, pick(rng, (0.12, 0.3, 0.6, 1.2, 2)), allowed)
    return from_above(rng, solids, open_land(rng, library), extent)


def shore(rng: Rng, library: Library) -> Layout:
    solids, extent = Solids(rng), log_uniform(rng, 40, 200)
    paint, land = ground.water(rng), ground.patches(rng, rng.uniform(0.05, 0.7), 2)
    paint += (open_land(rng, library) - paint) * land
    add_wood(
        rng, solids, extent, rng.uniform(0.05, 0.7), cv2.erode(land, np.ones((25, 25)))[..., None]
    )
    return from_above(rng, solids, paint, extent)


def add_rows(rng: Rng, solids: Solids, extent: float, pitch: float, slender: float) -> None:
    radius, colour = pitch * rng.uniform(0.16, 0.45), leaf_colour(rng)
    step = max(pitch * rng.uniform(0.25, 1), 1.2 * radius)
    for x, y in product(*(np.arange(-extent / 2, extent / 2, gap) for gap in (pitch, step))):
        if rng.random() < 0.93:
            size, base = (
                radius * rng.uniform(0.7, 1.15),
                spot(rng, 0.3 * radius) + np.array([x, y, 0]),
            )
            leaf = max(extent / 210, radius * 0.3 / slender**2)
            solids.tree(base, size, size * slender, varied(rng, colour, 0.05, 0.02), "round", leaf)


def orchard(rng: Rng, library: Library) -> Layout:
    solids, extent = Solids(rng), log_uniform(rng, 18, 90)
    add_rows(rng, solids, extent, rng.uniform(4, 8), rng.uniform(1.6, 3))
    return from_above(rng, solids, open_land(rng, library), extent)


def crop_rows(rng: Rng, library: Library) -> Layout:
    solids, extent = Solids(rng), log_uniform(rng, 2, 10)
    add_rows(rng, solids, extent, rng.uniform(0.45, 0.8), rng.uniform(0.9, 2))
    paint = open_land(rng, library)
    for _ in range(pick(rng, (0, 200, 700))):
        clod, colour = extent * log_uniform(rng, 0.002, 0.008), paint[::9, ::9].mean(axis=(0, 1))
        solids.blob(spot(rng, extent), clod, clod, varied(rng, colour, 0.1, 0.01), Kind.OBJECT)
    return Layout(solids, paint, extent, viewpoint(rng, 0.8 * extent, 1, 45), 0.28 * extent)


def add_thing(rng: Rng, solids: Solids, base: np.ndarray, size: float) -> None:
    colour, angle, form = paint_colour(rng), rng.uniform(0, np.pi), rng.integers(4)
    if form == 0:
        solids.box(base, size * rng.uniform(0.2, 1, 3), angle, colour, Kind.OBJECT)
    elif form == 1:
        solids.blob(
            base, size * rng.uniform(0.25, 0.5), size * rng.uniform(0.5, 1), colour, Kind.OBJECT
        )
    elif form == 2:
        radii = np.interp(np.arange(10), [0, 3, 6, 8, 9], [*rng.uniform(0.08, 0.3, 4), 1e-3])
        solids.lathe(
            base, size * radii, size * np.linspace(0, 1.1, 10).clip(0, 1), colour, Kind.OBJECT
        )
    else:
        for corner in product((-0.4, 0.4), (-0.25, 0.25), (0,)):
            solids.pole(base + turned(size * np.array(corner), angle), size / 35, size / 2, colour)
        top = base + np.array([0, 0, size / 2])
        solids.box(top, size * np.array([0.9, 0.6, 0.04]), angle, colour, Kind.OBJECT)


def yard(rng: Rng, library: Library) -> Layout:
    solids, extent = Solids(rng), rng.uniform(8, 16)
    paint = open_land(rng, library)
    if rng.random() < 0.6:
        paint = ground.tiled(rng, pick(rng, library.textures), 0.15, 0.5)
    ground.add_parcels(rng, paint, library.textures, rng.uniform(0.1, 0.6))
    eye = viewpoint(rng, rng.uniform(4, 8), 45, 78)
    ahead = -eye * (1, 1, 0) / np.linalg.norm(eye[:2])
    for _ in range(rng.integers(4)):
        solids.figure(spot(rng, 5), rng.uniform(1.2, 1.9), [paint_colour(rng) for _ in range(3)])
    for _ in range(rng.integers(5)):
        add_thing(rng, solids, spot(rng, 7), rng.uniform(0.5, 1.6))
    for _ in range(rng.integers(4)):
        place = turned(ahead * rng.uniform(3, 9), rng.uniform(-2.3, 2.3))
        shape = (
            rng.uniform(1.5, 3.5),
            rng.uniform(5, 9),
            leaf_colour(rng),
            pick(rng, ("round", "bare")),
        )
        solids.tree(place, *shape, rng.uniform(0.08, 0.2))
    if rng.random() < 0.5:
        add_building(rng, solids, turned(ahead * rng.uniform(9, 14), rng.uniform(-1, 1)), 12)
    if rng.random() < 0.3:
        start, along = spot(rng, 5), turned(ahead * rng.uniform(0.12, 0.5), rng.uniform(0, 7))
        for post in range(-15, 15):
            solids.pole(start + post * along, 0.03, 1.2, (0.3, 0.3, 0.3))
    softness = pick(rng, (1, 1, 2, 6))
    return Layout(solids, paint, extent, eye, rng.uniform(2, 3.6), SUN_RADIUS * softness)


def tabletop(rng: Rng, library: Library) -> Layout:
    solids, eye = Solids(rng), viewpoint(rng, 1.2, 15, 65)
    for _ in range(rng.integers(1, 6)):
        add_thing(rng, solids, spot(rng, 0.6), rng.uniform(0.12, 0.35))
    if rng.random() < 0.5:
        behind, angle = -eye * (1, 1, 0), np.arctan2(eye[1], eye[0]) + rng.normal(0, 0.3)
        solids.box(0.45 * behind / np.linalg.norm(behind), (0.02, 4, 1), angle, paint_colour(rng))
    paint = ground.tiled(rng, pick(rng, library.textures), 0.3, 1)
    return Layout(solids, paint, 1.4, eye, 0.4, log_uniform(rng, 0.005, 0.08))


def page(rng: Rng, library: Library) -> Layout:
    solids = Solids(rng)
    for _ in range(rng.integers(2, 6)):
        add_thing(
            rng, solids, turned(np.array([0.24, 0, 0]), rng.uniform(0, 7)), rng.uniform(0.1, 0.3)
        )
    sheet = cv2.resize(pick(rng, library.pages), (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    paint = 0.1 + sheet.astype(np.float32) * (0.8 / 255)
    return Layout(
        solids, paint, 0.36, viewpoint(rng, 0.6, 1, 25), 0.15, log_uniform(rng, 0.005, 0.1)
    )


# Each layout stands here as often as it should be drawn.
LAYOUTS: list[Callable[[Rng, Library], Layout]] = [
    *[town] * 6,
    *[forest] * 4,
    *[yard] * 3,
    *[orchard, crop_rows, tabletop] * 2,
    shore,
    page,
]
