"""What a render stores, from which any number of photos can be lit."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

SIZE = 512
MOST_FACING = 2.0


@dataclass(frozen=True)
class Layers:
    """All are uint8 images, so that hundreds of scenes fit in memory."""

    albedo: np.ndarray  # sRGB
    # The sun's strength on the surface if nothing were in the way, against that on level ground;
    # the share of the sun that is seen; and the share of the sky that is seen.
    light: np.ndarray
    kinds: np.ndarray
    owners: np.ndarray  # tells neighbouring solids apart

    @classmethod
    def from_floats(cls, albedo, facing, visible, sky, kinds, owners) -> Layers:
        light = np.dstack([facing / MOST_FACING, visible, sky])
        albedo, light = (np.rint(255 * x.clip(0, 1)).astype(np.uint8) for x in (albedo, light))
        return cls(albedo, light, kinds, (owners % 256).astype(np.uint8))

    def save(self, path: Path) -> None:
        with path.with_suffix(".part").open("wb") as file:
            np.savez(file, **vars(self))
        path.with_suffix(".part").replace(path)

    @classmethod
    def load(cls, path: Path) -> Layers:
        with np.load(path, allow_pickle=False) as arrays:
            return cls(**arrays)
