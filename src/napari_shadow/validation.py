"""Training, with an honest answer to whether it helped; and which photos to label for it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from napari_shadow import jobs
from napari_shadow.core.errors import ShadowError
from napari_shadow.core.learning.platt import expit
from napari_shadow.core.photo import Photo
from napari_shadow.core.progress import Progress, Work, as_subtask, finish
from napari_shadow.core.training.examples import Example, Subset, TrainingSettings
from napari_shadow.io.files import naming
from napari_shadow.io.models import Model
from napari_shadow.io.photos import read_photo

STAGE = "Checking on photos left out"
FOLDS = 4
SMALL_SET = 40
CHECK_STEPS = 60
CONFIDENCE = 0.9
LEAST_GAIN, LEAST_SHARE = 0.3, 0.1  # in points of error, and of the error before
HELPED, HARMED, UNCLEAR = "It helped.", "It made things worse.", "That is no clear change."


@dataclass(frozen=True)
class Check:
    """Each photo's part of the balanced error in %, by the bundled model and by the new one."""

    old: tuple[float, ...]
    new: tuple[float, ...]
    against_corrections: bool  # so the truth is only the user's corrected masks

    @property
    def photos(self) -> int:
        return len(self.old)

    @property
    def before(self) -> float:
        return sum(self.old)

    @property
    def after(self) -> float:
        return sum(self.new)

    @property
    def is_large(self) -> bool:
        return abs(self.before - self.after) >= max(LEAST_GAIN, LEAST_SHARE * self.before)

    @property
    def verdict(self) -> str:
        """A change counts if it is large enough to matter, and a paired t-test bears it out."""
        from scipy.special import stdtrit

        gains = np.subtract(self.old, self.new)
        if self.photos < 2 or not self.is_large:
            return UNCLEAR
        margin = stdtrit(self.photos - 1, CONFIDENCE) * gains.std(ddof=1) / self.photos**0.5
        return HELPED if gains.mean() > margin else HARMED if gains.mean() < -margin else UNCLEAR

    def __str__(self) -> str:
        truth = ", against their whole corrected masks" * self.against_corrections
        better = np.count_nonzero(np.less(self.new, self.old))
        verdict = self.verdict
        if verdict == UNCLEAR and self.is_large:
            verdict = "The photos are too few, or disagree too much, to be sure; label more."
        return (
            f"On {self.photos} left out{truth}, the balanced error was {self.before:.1f}% before "
            f"and is {self.after:.1f}% after; {better} got better. {verdict}"
        )


class _Remembered(Subset):
    """Examples on which a network runs once, however many folds they are in."""

    def __init__(self, examples: Sequence[Example]) -> None:
        super().__init__(examples, np.arange(len(examples)))
        self.memos: dict[int, dict[int, Any]] = {}

    def __getitem__(self, index: Any) -> Any:
        example = super().__getitem__(index)
        memo = self.memos.setdefault(index, example.photo.memo or {})
        return replace(example, photo=replace(example.photo, memo=memo))


def train_and_check(
    examples: Sequence[Example], method: str, settings: TrainingSettings, device: str
) -> Work[Check | None]:
    """The model is yielded as a detail of progress, as soon as it is trained."""
    every_fold = method == "deep" and len(examples) <= SMALL_SET
    examples = _Remembered(examples) if every_fold else examples
    model = yield from as_subtask(jobs.train(examples, method, settings, device), 0, 0.7)
    yield Progress(STAGE, 0.7, model)
    return (yield from as_subtask(_check(examples, method, settings, device, every_fold), 0.7, 1))


def _check(
    examples: Sequence[Example],
    method: str,
    settings: TrainingSettings,
    device: str,
    every_fold: bool,
) -> Work[Check | None]:
    """Train again without each quarter, or the last, and score on that. None if too few photos."""
    quarters = np.array_split(np.arange(len(examples)), min(FOLDS, len(examples)))
    folds = quarters if every_fold else quarters[-1:]
    quick = replace(settings, steps=min(settings.steps, CHECK_STEPS), enough=lambda: False)
    counts, against_corrections = [], False
    for done, left_out in enumerate(folds):
        kept = Subset(examples, np.setdiff1d(np.arange(len(examples)), left_out))
        try:
            work = jobs.train(kept, method, quick, device)
            model = yield from as_subtask(work, done / len(folds), (done + 1) / len(folds), STAGE)
        except ShadowError:  # no photo is left, or no shadow
            continue
        for example in Subset(examples, left_out):
            yield Progress(STAGE, (done + 1) / len(folds))
            counts.append(_mistakes(example, method, model, device))
            against_corrections |= example.strokes is not None
    if not counts or not (classes := np.sum(counts, axis=0)[0]).all():
        return None
    old, new = (50 * np.array(counts)[:, 1:] / classes).sum(axis=2).T.tolist()
    return Check(tuple(old), tuple(new), against_corrections)


def _mistakes(example: Example, method: str, model: Model, device: str) -> list[list[int]]:
    """Counts of shaded and of lit pixels: all, those wrong before, and those wrong after.

    Dabs are put where the bundled model is wrong, so any change at all would score well on them.
    The mask that they led to is the truth instead. It leans the other way, since wherever the
    user did not look it is the bundled model's own.
    """

    def mask(method: str, model: Model | None, strokes: np.ndarray | None = None) -> np.ndarray:
        def start(photo: Photo) -> Work[Any]:
            return jobs.detect(photo, method, model, strokes)

        return finish(jobs.on_device(device, example.photo, start)).mask

    truth, limits = example.mask, [example.photo.valid, example.known]
    if (strokes := example.strokes) is not None:
        truth, limits = mask("deep", None, strokes), limits[:1]
    valid = np.logical_and.reduce([limit for limit in limits if limit is not None])
    wrong = (True, mask(method, None) != truth, mask(method, model) != truth)
    return [[int(np.count_nonzero(x & valid & kind)) for kind in (truth, ~truth)] for x in wrong]


def doubt(analysis: Any) -> float:
    """The share of a photo that `deep`, by its own probabilities, expects to get wrong."""
    shade = expit(analysis.logits[analysis.copy.valid])
    return float(np.minimum(shade, 1 - shade).sum() / max(shade.size, 1))


def least_sure(
    paths: Sequence[Path],
    model: Model | None = None,
    bands: tuple[int, ...] | None = None,
    device: str = "auto",
    note: Callable[[str], object] = lambda _: None,
) -> Work[list[tuple[Path, float]]]:
    """The photos, each with its `doubt`, from most to least.

    `note` hears of those that cannot be read.
    """
    doubts, problem = {}, ShadowError("There are no photos.")
    jobs.detector_name("deep", model)
    for done, path in enumerate(paths):
        yield Progress(path.name, done / len(paths))
        try:
            with naming(path):
                photo = read_photo(path).photo(bands)
        except ShadowError as error:
            note(str(problem := error))
            continue
        seen = finish(jobs.on_device(device, photo, lambda p: jobs.analyse(p, "deep", model)))
        doubts[path] = doubt(seen)
    if not doubts:
        raise problem
    return sorted(doubts.items(), key=lambda item: -item[1])
