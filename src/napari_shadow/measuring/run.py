"""Measuring every plot in every frame."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from napari_shadow.batch.scheduling import connect
from napari_shadow.core.detection.result import NO_DIRECT_LIGHT, OK
from napari_shadow.core.errors import ShadowError
from napari_shadow.core.photo import Window
from napari_shadow.core.progress import Progress, Work, as_subtask, finish
from napari_shadow.core.windows import size_of, whole_of
from napari_shadow.engine.choices import Choices
from napari_shadow.engine.marks import Marks
from napari_shadow.engine.results import Result, analyse
from napari_shadow.engine.stores import FolderStore
from napari_shadow.engine.sun_watch import SunWatch, watch_sun
from napari_shadow.engine.tally import Tally
from napari_shadow.io.plots import Plots
from napari_shadow.io.series import Frame, Series, Timing
from napari_shadow.io.sources import GivenMask, Source
from napari_shadow.measuring import placing, rows
from napari_shadow.measuring.coverage import Outline
from napari_shadow.measuring.ground import Ground, ground_of
from napari_shadow.measuring.inputs import OpenSeries, no_masks
from napari_shadow.measuring.quantities import quantities_of
from napari_shadow.measuring.shade_map import ShadeClock, Shown
from napari_shadow.measuring.sums import Piece, Sums, Survey
from napari_shadow.measuring.table import Table

NO_SHADE = Marks(GivenMask(lambda window: np.zeros(size_of(window), bool)))
MOST_NAMED = 5
MOVING = "The camera does not seem to be fixed, so the shade map may mean little."


@dataclass(frozen=True)
class Request:
    choices: Choices = field(default_factory=Choices)
    plots: Plots | None = None  # None measures each picture whole
    marks: Callable[[Frame, Source], Marks] = no_masks
    nir: int | None = None
    timing: Timing = field(default_factory=Timing)
    wants_map: bool = False
    ground: Ground | None = None  # for pictures that are not georeferenced


@dataclass(frozen=True)
class Layout:
    """The plots on one grid of pixels. Frames of a series share it."""

    key: object
    names: list[str]
    outlines: list[Outline]
    ground: Ground
    first_outline: int


def measure_all(inputs: Sequence[tuple[str, OpenSeries]], request: Request) -> Work[Table]:
    """Each input is named, for messages. One that fails is reported, and the rest go on."""
    request.choices.check()
    run = _Run(request)
    for done, (name, start) in enumerate(inputs):
        try:
            with start() as series:
                work = run.measure_series(series)
                yield from as_subtask(work, done / len(inputs), (done + 1) / len(inputs))
        except ShadowError as error:
            run.fail(dict.fromkeys(rows.COLUMNS) | {"photo": name}, name, error)
    return run.conclude()


def _measure_window(
    result: Result, survey: Survey, keeps_mask: bool, window: Window
) -> tuple[Sums, Tally, list[Shown]]:
    part = finish(result.render(window))
    assert part.mask is not None
    probability = part.detection.probability if part.detection else None
    piece = Piece(window, np.atleast_3d(part.file.pixels), part.photo.valid, part.mask, probability)
    return survey.sums(piece), Tally.of(part), [(window, part.mask, piece.valid)] * keeps_mask


class _Run:
    def __init__(self, request: Request) -> None:
        self.request, self.table = request, Table()
        self.layout: Layout | None = None
        self.clock: ShadeClock | None = None
        self.wants_map = request.wants_map
        self.statuses: Counter[str] = Counter()
        self.covered = np.zeros(len(request.plots.plots) if request.plots else 1)  # at best
        self.why_missed: Callable[[], str] | None = None

    def fail(self, row: rows.Row, name: str, error: ShadowError) -> None:
        is_named = Path(name).name in str(error).partition(": ")[0]
        problem = str(error) if is_named else f"{name}: {error}"
        self.table.failures.append(problem)
        self.table.add(row | {"status": problem})

    def measure_series(self, series: Series) -> Work[None]:
        timing = self.request.timing
        count = max(1, -(-series.length // timing.every))
        start = min(0.1, 5 / count) if series.length > 1 else 0
        watch = yield from as_subtask(watch_sun(series), 0, start)
        if self.wants_map and watch.tone and not watch.daylight:
            self.table.note(MOVING)
        for done, frame in enumerate(series.frames(timing)):
            low, high = (start + (1 - start) * min(x / count, 1) for x in (done, done + 1))
            about = frame.photo if frame.index is None else f"Frame {frame.index}"
            try:
                yield from as_subtask(self._measure_frame(frame, watch), low, high, about=about)
            except ShadowError as error:
                if frame.index is not None:
                    raise  # the other frames of its file would fail alike
                self.fail(rows.heading(frame), frame.photo, error)

    def _lay_out(self, source: Source) -> Layout:
        place, shape = source.corner.place, source.shape
        key = shape, place and (place.crs, place.transform)
        if self.layout is None or self.layout.key != key:
            plots = self.request.plots or placing.whole_picture(shape)
            placed = placing.in_pixels(plots, place, shape)
            ground = ground_of(place, shape)
            if self.request.ground and not place:
                ground = self.request.ground
            if self.layout and not plots.drawn_on:
                first = self.layout.first_outline
            else:
                on_map = placing.on_map(placed, place)
                first = self.table.add_outlines(plots if plots.crs and on_map.crs else on_map)
            outlines = [Outline.of(plot.polygons) for plot in placed.plots]
            self.layout = Layout(key, [plot.name for plot in placed.plots], outlines, ground, first)
            self.why_missed = partial(placing.why_missed, plots, place, shape)
        return self.layout

    def _measure_frame(self, frame: Frame, watch: SunWatch) -> Work[None]:
        yield Progress("Reading", 0)
        source = frame.open()
        layout, corner = self._lay_out(source), source.corner
        colours = source.bands or corner.colour_bands() or ()
        quantities = quantities_of(corner.bands, colours, self.request.nir, corner.no_data)
        self.table.note(quantities.hint)
        survey = Survey(source.shape, layout.outlines, layout.ground, quantities)
        sums, tally, lacks_sun = survey.nothing(), Tally(), False
        masks: list[Shown] = []
        if survey.touches(whole_of(source.shape)):
            lacks_sun = watch.lacks_sun(frame, source)
            marks = NO_SHADE if lacks_sun else self.request.marks(frame, source)
            with TemporaryDirectory() as scratch, connect(None) as scheduler:
                store = FolderStore(Path(scratch))
                work = analyse(source, self.request.choices, marks, store, scheduler.map)
                result = yield from as_subtask(work, 0, 0.7)
                windows = [x for x in result.windows() if self.wants_map or survey.touches(x)]
                task = partial(_measure_window, result, survey, self.wants_map)
                results = (scheduler.map if len(windows) > 1 else map)(task, windows)
                for done, (more, counted, kept) in enumerate(results, 1):
                    sums, tally, masks = sums + more, tally + counted, masks + kept
                    yield Progress("Measuring", 0.7 + 0.3 * done / len(windows))
        status = NO_DIRECT_LIGHT if lacks_sun else tally.status
        self.statuses[status] += 1
        if masks and status != NO_DIRECT_LIGHT:
            self._add_to_map(frame, source, masks)
        for plot, name in enumerate(layout.names):
            row = rows.measured(survey, sums, plot, status, tally.expected is not None)
            self.covered[plot] = max(self.covered[plot], row["covered_fraction"] or 0)
            self.table.add(rows.heading(frame) | {"plot": name} | row, layout.first_outline + plot)

    def _add_to_map(self, frame: Frame, source: Source, masks: list[Shown]) -> None:
        grid = source.shape, source.corner.place, frame.duration is not None
        try:
            self.clock = self.clock or ShadeClock(*grid)
            self.clock.check(*grid)
        except ShadowError as error:
            self.table.failures.append(f"{frame.photo}: {error}")
            self.clock, self.wants_map = None, False
        else:
            self.clock.add(masks, frame.duration)

    def conclude(self) -> Table:
        table, plots, frames = self.table, self.request.plots, self.statuses.total()
        if not frames:
            raise ShadowError(table.failures[0] if table.failures else "There are no frames.")
        if plots and self.why_missed and all(row["status"] == rows.OUTSIDE for row in table):
            raise ShadowError(f"{plots.origin}: No plot lies on the picture. {self.why_missed()}")
        for status, count in self.statuses.items():
            if status != OK:
                table.note(f'{count} of {frames} pictures have the status "{status}".')
        if plots:
            partly = (self.covered > 0) & (self.covered < 0.99)
            for where, chosen in (("wholly", self.covered == 0), ("partly", partly)):
                if names := [plots.plots[index].name for index in np.flatnonzero(chosen)]:
                    table.note(f"Plots {where} outside the picture's data: {_listed(names)}.")
        if self.wants_map and not self.clock:
            table.failures.append("There is no shade map, since no frame has direct sun.")
        table.shade_map = self.clock.result() if self.clock else None
        return table


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
    return ", ".join(names[:MOST_NAMED]) + more
