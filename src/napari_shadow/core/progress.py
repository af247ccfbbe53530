"""Long work is a generator of progress: each yield is a tick and a chance to cancel."""

from collections.abc import Callable, Generator
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Progress:
    stage: str  # empty if there is only a detail to pass on
    fraction: float
    detail: object = None  # something to show meanwhile, such as the search's best trial


type Work[T] = Generator[Progress, None, T]


def finish[T](work: Work[T], report: Callable[[Progress], object] | None = None) -> T:
    """Run `work` to its end and return its result."""
    while True:
        try:
            progress = next(work)
        except StopIteration as stop:
            return stop.value
        if report and progress.stage:
            report(progress)


def as_subtask[T](
    work: Work[T], start: float, end: float, stage: str | None = None, *, about: str = ""
) -> Work[T]:
    """`work` as the stretch from `start` to `end` of a larger job, perhaps as one plain `stage`."""
    while True:
        try:
            progress = next(work)
        except StopIteration as stop:
            return stop.value
        fraction = start + (end - start) * progress.fraction
        if stage and progress.stage:
            yield Progress(stage, fraction)
        elif about and progress.stage:
            yield replace(progress, stage=f"{about}: {progress.stage.lower()}", fraction=fraction)
        else:
            yield replace(progress, fraction=fraction)
