"""What a file says about each of its bands."""

import re
from dataclasses import dataclass, field

RGB = ("red", "green", "blue")
ALPHA, GREY, UNDEFINED = "alpha", "gray", "undefined"  # as GDAL spells them
NOT_THE_COLOUR = {"edge", "infra", "near", "far", "coastal", "deep"}  # as in "Red edge"
Tags = dict[str, dict[str, str]]  # GDAL's metadata, by namespace


@dataclass(frozen=True)
class Band:
    role: str = UNDEFINED  # GDAL's colour interpretation
    name: str | None = None
    scale: float = 1.0
    offset: float = 0.0
    unit: str | None = None
    tags: Tags = field(default_factory=dict)

    @property
    def words(self) -> list[str]:
        return re.findall("[a-z]+", (self.name or "").casefold())

    @property
    def is_alpha(self) -> bool:
        """Whether it is 0 where there is no picture."""
        return self.role == ALPHA or "".join(self.words) in (ALPHA, "datamask")

    @property
    def is_light(self) -> bool:
        """Whether it measures light. A mask, as of clouds, does not."""
        return not self.is_alpha and not any(word.endswith("mask") for word in self.words)


def usual_bands(count: int) -> tuple[Band, ...]:
    """Grey or RGB, with or without alpha. More bands than that have no usual meaning."""
    roles = {1: [GREY], 2: [GREY, ALPHA], 3: RGB, 4: [*RGB, ALPHA]}
    return tuple(map(Band, roles.get(count, [UNDEFINED] * count)))


def stated_colours(bands: tuple[Band, ...]) -> tuple[int, ...] | None:
    """Which bands are R, G and B. Names come first, since writers give roles by default."""
    named = [b.words if b.is_light and NOT_THE_COLOUR.isdisjoint(b.words) else [] for b in bands]
    for labels in (named, [[band.role] if band.is_light else [] for band in bands]):
        found = [[i for i, words in enumerate(labels) if colour in words] for colour in RGB]
        colours = tuple(matches[0] for matches in found if len(matches) == 1)
        if len(set(colours)) == len(RGB):
            return colours
    return None
