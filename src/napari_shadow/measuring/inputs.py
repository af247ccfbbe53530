"""Files and folders as series to measure, and their masks."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from pathlib import Path

from napari_shadow.core.errors import ShadowError
from napari_shadow.engine.marks import NO_MARKS, Marks
from napari_shadow.io.files import naming
from napari_shadow.io.folders import Companions, InputFile
from napari_shadow.io.series import Bands, Frame, Series, is_clip, open_clip, photo_series
from napari_shadow.io.sources import Source, open_mask

OpenSeries = Callable[[], AbstractContextManager[Series]]


def series_in(
    files: Sequence[InputFile], bands: Bands, *, stream: bool = False
) -> list[tuple[str, OpenSeries]]:
    """Each video and each stack is a series, and so are the photos of each folder."""
    clips, folders = [], dict[Path, list[InputFile]]()
    for file in files:
        with suppress(ShadowError):  # a damaged file is named when its turn comes
            if is_clip(file.path):
                clips.append((file.title, partial(open_clip, file, bands)))
                continue
        folders.setdefault(file.path.parent, []).append(file)

    def photos(group: list[InputFile]) -> AbstractContextManager[Series]:
        return nullcontext(photo_series(group, bands, stream=stream))

    return [*((str(name), partial(photos, group)) for name, group in folders.items()), *clips]


def no_masks(_frame: Frame, _source: Source) -> Marks:
    return NO_MARKS


def masks_in(folder: Companions) -> Callable[[Frame, Source], Marks]:
    def marks(frame: Frame, source: Source) -> Marks:
        if frame.file is None:
            raise ShadowError(
                "An array has no name to find its mask by; give the mask as an array."
            )
        path = folder.require(frame.file)
        with naming(path):
            return Marks(open_mask(path, source.shape, stream=frame.is_streamed))

    return marks
