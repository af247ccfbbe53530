"""Casting view, sun and sky rays with Mitsuba, and keeping what each pixel saw."""

from dataclasses import dataclass

import cv2
import mitsuba as mi
import numpy as np

from training.chance import Rng, pick
from training.scenes.layers import SIZE, Layers
from training.scenes.layouts import Layout, Library
from training.scenes.shapes import BOX_CORNERS, BOX_FACES, Kind, Part, turned

SUN_RAYS = 4
SKY_RAYS = 3
UP = np.array([0, 0, 1], np.float32)
LEAF_TRANSLUCENCY = 0.45
SKIES = ((0.35, 0.5, 0.8), (0.6, 0.72, 0.9), (0.88, 0.9, 0.92))


@dataclass(frozen=True)
class Hits:
    """Where each view ray ends. Normals face the camera."""

    points: np.ndarray
    normals: np.ndarray
    faces: np.ndarray
    found: np.ndarray


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.sqrt(np.einsum("...i,...i", vectors, vectors) + 1e-20)[..., None]


def as_mitsuba(vectors: np.ndarray, kind: type):
    return kind(np.ascontiguousarray(vectors.T, np.float32))


def load(parts: list[Part]):
    starts = np.cumsum([0] + [len(part.vertices) for part in parts])
    faces = np.concatenate([p.faces + start for p, start in zip(parts, starts[:-1], strict=True)])
    vertices = np.concatenate([part.vertices for part in parts], dtype=np.float32)
    mesh = mi.Mesh("scene", mi.TensorXu(faces.astype(np.uint32)), mi.TensorXf(vertices))
    return mi.load_dict({"type": "scene", "mesh": mesh})


def look(scene, layout: Layout) -> Hits:
    forward = unit(-layout.eye)
    right = unit(np.cross(forward, UP))
    down, across = (np.mgrid[:SIZE, :SIZE].reshape(2, -1, 1) + 0.5) * (2 / SIZE) - 1
    targets = layout.half_width * (across * right + down * np.cross(forward, right))
    directions = unit(targets - layout.eye).astype(np.float32)
    origins = as_mitsuba(np.broadcast_to(layout.eye, directions.shape), mi.Point3f)
    hit = scene.ray_intersect(mi.Ray3f(origins, as_mitsuba(directions, mi.Vector3f)))
    points, normals = np.array(hit.p).T, np.nan_to_num(np.array(hit.sh_frame.n).T)
    normals = normals * -np.sign(np.einsum("ij,ij->i", normals, directions))[:, None]
    return Hits(points, normals, np.array(hit.prim_index), np.array(hit.is_valid()))


def open_share(scene, starts: np.ndarray, directions: list[np.ndarray]) -> np.ndarray:
    origins = as_mitsuba(starts, mi.Point3f)
    rays = (mi.Ray3f(origins, as_mitsuba(unit(d), mi.Vector3f)) for d in directions)
    return 1 - np.mean([np.array(scene.ray_test(ray)) for ray in rays], axis=0, dtype=np.float32)


def smooth_within(values: np.ndarray, kinds: np.ndarray, sigma: float) -> np.ndarray:
    """Average away the noise of few rays, without mixing one kind of surface with another."""
    result = np.empty_like(values)
    for kind in np.unique(kinds):
        inside = (kinds == kind).astype(np.float32)
        total, weight = (cv2.GaussianBlur(v, (0, 0), sigma) for v in (values * inside, inside))
        np.divide(total, weight, out=result, where=inside > 0)
    return result


def sample(picture: np.ndarray, places: np.ndarray) -> np.ndarray:
    """`places` are in sides of the picture, from its middle."""
    pixels = ((places + 0.5) * len(picture)).astype(np.float32).reshape(SIZE, SIZE, 2)
    return cv2.remap(picture, pixels, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


def grain(rng: Rng, layout: Layout, library: Library, hits: Hits, owners: np.ndarray) -> np.ndarray:
    """A factor around 1 that gives each solid one of a few real textures."""
    slanted = hits.points[:, :2] + hits.points[:, 2:] * (0.6, 0.8)
    factor = np.ones((SIZE, SIZE, 3), np.float32)
    for group in range(3):
        texture = cv2.resize(pick(rng, library.textures), (128, 128), interpolation=cv2.INTER_AREA)
        texture = texture.astype(np.float32) + 20
        texture = (texture / texture.mean(axis=(0, 1))) ** np.float32(rng.uniform(0.2, 0.7))
        values = sample(texture, slanted / layout.half_width * rng.uniform(1.2, 2.5))
        np.copyto(factor, values, where=(owners % 3 == group)[..., None])
    return factor


def trace(rng: Rng, layout: Layout, library: Library) -> Layers:
    floor = BOX_CORNERS[BOX_FACES[5]] * 12 * layout.extent
    layout.solids.quads(floor[None], (0, 0, 0), Kind.GROUND)
    parts = layout.solids.parts
    scene = load(parts)
    hits = look(scene, layout)
    faces = np.where(hits.found, hits.faces, 0).reshape(SIZE, SIZE)
    owners = np.repeat(np.arange(len(parts)), [len(part.faces) for part in parts])[faces]
    kinds = np.array([part.kind for part in parts], np.uint8)[owners]
    kinds *= hits.found.reshape(SIZE, SIZE)

    albedo = np.concatenate([part.colours for part in parts], dtype=np.float32)[faces]
    is_leaf = kinds == Kind.FOLIAGE
    albedo *= np.where(is_leaf[..., None], 1, grain(rng, layout, library, hits, owners))
    paint = sample(layout.ground.astype(np.float32), hits.points[:, :2] / layout.extent)
    np.copyto(albedo, paint, where=(kinds == Kind.GROUND)[..., None])

    albedo[kinds == Kind.SKY] = pick(rng, SKIES)

    height = np.radians(rng.uniform(20, 62))
    sun = turned(np.array([np.cos(height), 0, np.sin(height)]), rng.uniform(0, 2 * np.pi))
    facing = (hits.normals @ sun.astype(np.float32)).reshape(SIZE, SIZE)
    through_leaf = 0.55 + 0.55 * np.maximum(facing, -LEAF_TRANSLUCENCY * facing)
    facing = np.where(is_leaf, through_leaf, facing.clip(0)) / np.sin(height)

    def jitter() -> np.ndarray:
        return rng.standard_normal(hits.points.shape, np.float32)

    gap = 1e-3 * layout.half_width
    to_sun = [np.float32(0.6 * layout.light_radius) * jitter() + sun for _ in range(SUN_RAYS)]
    lifted = hits.points + gap * hits.normals
    visible = open_share(
        scene, np.where(is_leaf.reshape(-1, 1), hits.points + gap * sun, lifted), to_sun
    )
    to_sky = [hits.normals + 0.4 * UP + unit(jitter()) for _ in range(SKY_RAYS)]
    sky = open_share(scene, lifted, to_sky)
    blur = 0.5 + 25 * layout.light_radius
    visible = smooth_within(visible.reshape(SIZE, SIZE), kinds, blur)
    sky = smooth_within(sky.reshape(SIZE, SIZE), kinds, 3)
    return Layers.from_floats(albedo, facing, visible, sky, kinds, owners)
