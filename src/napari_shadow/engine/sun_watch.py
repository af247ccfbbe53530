"""Watching a series for the frames that have no direct sun."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from napari_shadow.core.errors import ShadowError
from napari_shadow.core.photo import Photo
from napari_shadow.core.progress import Progress, Work
from napari_shadow.core.sunlight import Daylight, Glance, thumbnail
from napari_shadow.core.tone import Tone
from napari_shadow.core.windows import whole_of
from napari_shadow.io.series import Frame, Series
from napari_shadow.io.sources import Source

SAMPLES = 48  # however long the series is


@dataclass(frozen=True)
class SunWatch:
    daylight: Daylight | None = None  # None unless the camera is fixed
    tone: Tone | None = None

    def lacks_sun(self, frame: Frame, source: Source) -> bool:
        if (photo := _camera_photo(frame, source)) is None:
            return False
        tone = self.tone if self.daylight and self.tone else photo.tone
        glance = Glance.at(thumbnail(photo.pixels), tone, frame.exposure)
        return glance.is_night or bool(self.daylight and self.daylight.lacks_sun(glance))


def _camera_photo(frame: Frame, source: Source) -> Photo | None:
    """A map's brightness is its maker's choice, and says nothing of the sun."""
    if frame.is_streamed or source.corner.place:
        return None
    return source.read(whole_of(source.shape)).photo(source.bands)


def watch_sun(series: Series) -> Work[SunWatch]:
    seen: list[tuple[np.ndarray, Tone, float | None]] = []
    for done, frame in enumerate(series.samples(SAMPLES) if series.length > 1 else ()):
        yield Progress("Comparing the frames' light", done / min(series.length, SAMPLES))
        with suppress(ShadowError):  # a bad photo is reported when its own turn comes
            if (photo := _camera_photo(frame, frame.open())) is None:
                return SunWatch()
            seen.append((thumbnail(photo.pixels), photo.tone, frame.exposure))
    if not seen:
        return SunWatch()
    _, tone, _ = max(seen, key=lambda sample: sample[0].mean())
    return SunWatch(Daylight.of([Glance.at(small, tone, x) for small, _, x in seen]), tone)
