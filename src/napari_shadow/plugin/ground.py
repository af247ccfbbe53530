"""A map's layer in ground units."""

import math
from typing import Any

from napari_shadow.io.photo_file import Place

METRES_PER_RADIAN = 6_371_000


def ground_placement(place: Place | None, shape: tuple[int, ...]) -> dict[str, Any]:
    """In metres from its first pixel: the GPU's floats would hold a northing to half a metre."""
    if place is None or place.transform is None or not place.crs:
        return {}
    transform, north = place.transform, place.crs.units_factor[1]
    east = north
    if place.crs.is_geographic:
        latitude = (transform.f + (transform.d * shape[1] + transform.e * shape[0]) / 2) * north
        north *= METRES_PER_RADIAN
        east = north * math.cos(latitude)
    down = math.hypot(transform.b * east, transform.e * north)
    across = math.hypot(transform.a * east, transform.d * north)
    is_usable = all(0 < side < math.inf for side in (down, across))
    return {"scale": (down, across), "units": ("m", "m")} if is_usable else {}
