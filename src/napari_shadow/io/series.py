"""Videos, stacks and folders of photos, as frames that are read one at a time."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from napari_shadow.core.errors import ShadowError
from napari_shadow.core.photo import check_size
from napari_shadow.core.windows import whole_of
from napari_shadow.io import exif
from napari_shadow.io.capture import Capture, capture_in, read_capture
from napari_shadow.io.files import decoding, reading
from napari_shadow.io.folders import InputFile
from napari_shadow.io.mosaics import is_mosaic
from napari_shadow.io.photo_file import PhotoFile
from napari_shadow.io.photos import TIFF_SUFFIXES, format_of
from napari_shadow.io.sources import Source, file_source, open_source
from napari_shadow.io.video import Video, is_video
from napari_shadow.io.zarrs import is_zarr, open_zarr

Bands = tuple[int, ...] | None
LONGEST_GAP = 4  # usual intervals; in a longer gap the camera was off, as overnight
CUT_SHORT = 0.95  # of the frames that a video states, which is often an estimate
SECONDS = {"ms": 0.001, "s": 1, "sec": 1, "second": 1, "min": 60, "minute": 60, "h": 3600}
SECONDS |= {"millisecond": 0.001, "hr": 3600, "hour": 3600, "d": 86_400, "day": 86_400}


@dataclass(frozen=True)
class Timing:
    every: int = 1
    start: datetime | None = None
    interval: float | None = None  # real seconds from one frame to the next

    def __post_init__(self) -> None:
        if self.every < 1 or not (self.interval is None or 0 < self.interval < 1e9):
            raise ShadowError("`every` is 1 or more, and the interval is more than 0.")

    @classmethod
    def parse(cls, every: int, start: datetime | str | None, interval: Any) -> Timing:
        if isinstance(start, str):
            try:
                start = datetime.fromisoformat(start)
            except ValueError as error:
                raise ShadowError(f"Give the start as 2026-06-21T05:30, not {start}.") from error
        if isinstance(interval, timedelta):
            interval = interval.total_seconds()
        if isinstance(interval, str):
            found = re.fullmatch(r"(\d*\.?\d+) *([a-z]*)", interval.strip())
            if not found or not (unit := _seconds_in(found[2] or "s")):
                raise ShadowError(f"Give the interval as 30s, 5min or 1h, not {interval}.")
            interval = float(found[1]) * unit
        return cls(every, start, interval)


def _seconds_in(unit: str) -> float | None:
    return SECONDS.get(unit) or SECONDS.get(unit.removesuffix("s"))


@dataclass(frozen=True)
class Frame:
    open: Callable[[], Source]
    photo: str  # what a table calls its file
    file: InputFile | None = None  # whose name its results and its mask have
    index: int | None = None  # in its video or stack
    time: datetime | float | None = None  # a number is seconds from the first frame
    exposure: float | None = None
    duration: float | None = None  # the real seconds that it stands for
    is_streamed: bool = False

    @property
    def written_time(self) -> str | float | None:
        return self.time.isoformat() if isinstance(self.time, datetime) else self.time


@dataclass(frozen=True)
class Series:
    length: int  # of a video, as it states
    at: Callable[[int], Frame | None]  # None beyond the end
    near: Callable[[int], Frame | None] | None = None  # if a frame close by is quicker to reach
    times: Sequence[datetime] | None = None  # if every frame has its own
    step: float | None = None  # seconds between frames
    is_played: bool = False  # so its seconds may be far fewer than really passed

    def samples(self, count: int) -> Iterator[Frame]:
        places = np.unique(np.linspace(0, max(self.length - 1, 0), count).astype(int))
        return filter(None, map(self.near or self.at, places.tolist()))

    def frames(self, timing: Timing) -> Iterator[Frame]:
        step = timing.interval or self.step
        if timing.start and not step:
            raise ShadowError("These frames state no interval; give that along with the start.")
        is_real = step and (timing.interval or timing.start or not self.is_played)
        spans = _durations(self.times[:: timing.every]) if self.times and not step else None
        index = 0
        while frame := self.at(index):
            time = index * timing.interval if timing.interval else frame.time
            if timing.start and isinstance(time, int | float):
                time = timing.start + timedelta(seconds=time)
            duration = step * timing.every if step and is_real else None
            duration = spans[index // timing.every] if spans else duration
            yield replace(frame, time=time, duration=duration)
            index += timing.every
        if index < CUT_SHORT * self.length - 1:
            raise ShadowError(f"It is cut short, at about frame {index} of {self.length}.")


def _durations(times: Sequence[datetime]) -> list[float] | None:
    """Each frame stands for half of the time to each of its neighbours."""
    gaps = np.abs(np.diff(_seconds(times)))
    if not gaps.any():
        return None
    usual = np.median(gaps[gaps > 0])
    gaps = np.pad(np.where(gaps > LONGEST_GAP * usual, usual, gaps), 1, constant_values=usual)
    return ((gaps[1:] + gaps[:-1]) / 2).tolist()


def _seconds(times: Sequence[datetime]) -> list[float]:
    """By the clock's face, unless all of them name their zone."""
    times = times if all(t.tzinfo for t in times) else [t.replace(tzinfo=None) for t in times]
    return [(time - times[0]).total_seconds() for time in times]


def _in_clip(file: InputFile, index: int, pixels: PhotoFile, bands: Bands, **facts: Any) -> Frame:
    return Frame(partial(file_source, pixels, bands), file.title, file.at(index), index, **facts)


def is_clip(path: Path) -> bool:
    """Whether it holds several frames, as a video or a stack does."""
    if is_zarr(path):
        return open_zarr(path).frames > 1
    if path.suffix.lower() not in TIFF_SUFFIXES:
        return is_video(path)
    import tifffile

    from napari_shadow.io import tiff

    with reading(path, "an image") as file:
        if format_of(file) != "TIFF":
            return False
        with tifffile.TiffFile(file) as opened:
            return tiff.count_frames(tiff.pictures(opened)) > 1


@contextmanager
def open_clip(file: InputFile, bands: Bands = None) -> Iterator[Series]:
    with ExitStack() as stack:
        if is_video(file.path):
            yield _video_series(file, stack.enter_context(closing(Video(file.path))), bands)
            return
        with decoding(file.path, "an image"):
            series = (
                _zarr_series(file, bands)
                if is_zarr(file.path)
                else _stack_series(file, bands, stack)
            )
        yield series


def _video_series(file: InputFile, video: Video, bands: Bands) -> Series:
    def at(index: int, seek: bool = False) -> Frame | None:
        pixels = video.read(index, seek=seek)
        if pixels is None:
            return None
        return _in_clip(file, index, PhotoFile(pixels), bands, time=round(video.seconds, 6))

    step = 1 / video.rate if video.rate > 0 else None
    return Series(video.stated_length, at, partial(at, seek=True), step=step, is_played=True)


def _zarr_series(file: InputFile, bands: Bands) -> Series:
    image = open_zarr(file.path)
    check_size(*(shape := image.frame(0).shape))
    length, unit = image.interval or (0, "s")
    step = length * (_seconds_in(unit) or 0) or None

    def at(index: int) -> Frame | None:
        if index >= image.frames:
            return None
        pixels = image.frame(index).read(whole_of(shape))
        return _in_clip(file, index, pixels, bands, time=step and index * step)

    return Series(image.frames, at, step=step)


def _stack_series(file: InputFile, bands: Bands, stack: ExitStack) -> Series:
    import tifffile

    from napari_shadow.io import tiff

    stream, tags = (stack.enter_context(file.path.open("rb")) for _ in range(2))
    opened = stack.enter_context(tifffile.TiffFile(stream))
    parts = tiff.pictures(opened)
    starts = np.cumsum([0, *(tiff.count_frames([part]) for part in parts)])
    length = int(starts[-1])
    readers: dict[int, Callable[[int], PhotoFile]] = {}
    about = opened.imagej_metadata or {}
    step = about.get("finterval", 0) * (_seconds_in(about.get("tunit", "s")) or 0) or None
    pages = [page for part in parts for page in part.pages if page]
    pages = pages if len(pages) == length and not step else []
    captures = [capture_in(exif.Reader(tags), page.offset) for page in pages]
    times = [capture.time for capture in captures if capture.time]
    is_timed = len(times) == length and len(set(times)) > 1  # else it is when it was saved
    where = {}
    if opened.is_geotiff:
        from napari_shadow.io import rasters

        first = rasters.with_sidecars(tiff.frame_reader(parts[0], tags)(0), file.path, "GTiff")
        where = {"place": first.place, "no_data": first.no_data, "stated_bands": first.stated_bands}

    def at(index: int) -> Frame | None:
        if index >= length:
            return None
        part = int(np.searchsorted(starts, index, "right")) - 1
        with decoding(file.path, "an image"):
            if part not in readers:
                readers.clear()
                readers[part] = tiff.frame_reader(parts[part], tags)
            pixels = replace(readers[part](index - starts[part]), **where)  # type: ignore[arg-type]
        time = times[index] if is_timed else step and index * step
        exposure = captures[index].exposure if captures else None
        return _in_clip(file, index, pixels, bands, time=time, exposure=exposure)

    return Series(length, at, times=times if is_timed else None, step=step)


def _natural(name: str) -> list[Any]:
    """So that 2 comes before 10."""
    return [int(x) if index % 2 else x for index, x in enumerate(re.split(r"(\d+)", name))]


def photo_series(files: Sequence[InputFile], bands: Bands, *, stream: bool = False) -> Series:
    """In the order in which they were taken, and then those with no time, by name."""
    frames = []
    for file in sorted(files, key=lambda file: _natural(file.path.name)):
        try:
            streams = is_mosaic(file.path, always=stream)
            capture = Capture() if is_zarr(file.path) else read_capture(file.path)
        except ShadowError:  # opening the frame says so again, when its turn comes
            streams, capture = False, Capture()
        start = partial(open_source, file.path, bands, stream=streams)
        facts = capture.time, capture.exposure, None, streams
        frames.append(Frame(start, file.title, file, None, *facts))
    timed = [frame for frame in frames if frame.time]
    times = [frame.time for frame in timed if isinstance(frame.time, datetime)]
    order = np.argsort(_seconds(times), kind="stable")
    frames = [*(timed[index] for index in order), *(x for x in frames if not x.time)]
    own = [times[index] for index in order] if len(times) == len(frames) else None
    return Series(len(frames), dict(enumerate(frames)).get, times=own)


def array_series(frames: Any, start: Callable[[Any], Source], name: str = "") -> Series:
    """`frames` is a list or any array, which may be lazy. `start` makes a source of one."""

    def at(index: int) -> Frame | None:
        if index >= length:
            return None
        return Frame(lambda: start(frames[index]), name, None, index)

    length = frames.shape[0] if hasattr(frames, "shape") else len(frames)
    return Series(length, at)


def single(start: Callable[[], Source], name: str = "") -> Series:
    return Series(1, {0: Frame(start, name)}.get)
