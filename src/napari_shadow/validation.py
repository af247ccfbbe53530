"""Training, with an honest answer to whether it helped."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from napari_shadow import jobs
from napari_shadow.core.errors import ShadowError
from napari_shadow.core.metrics import MaskErrors, mask_errors
from napari_shadow.core.progress import Progress, Work, finish, portion
from napari_shadow.core.training.examples import Example, Subset, TrainingSettings
from napari_shadow.io.models import Model

STAGE = "Checking on photos left out"
FOLDS = 4
SMALL_SET = 40
CHECK_STEPS = 60


@dataclass(frozen=True)
class Check:
    photos: int
    before: float  # BER of the bundled model
    after: float


class _Remembered(Subset):
    """Examples on which a network runs once, however many folds they are in."""

    def __init__(self, examples: Sequence[Example]) -> None:
        super().__init__(examples, np.arange(len(examples)))
        self.memos: list[dict[int, Any]] = [{} for _ in self.indices]

    def __getitem__(self, index: Any) -> Any:
        example = super().__getitem__(index)
        return replace(example, photo=replace(example.photo, memo=self.memos[index]))


def train_and_check(
    examples: Sequence[Example], method: str, settings: TrainingSettings, device: str
) -> Work[Check | None]:
    """The model is yielded as a detail of progress, as soon as it is trained."""
    every_fold = method == "deep" and len(examples) <= SMALL_SET
    examples = _Remembered(examples) if every_fold else examples
    model = yield from portion(jobs.train(examples, method, settings, device), 0, 0.7)
    yield Progress(STAGE, 0.7, model)
    return (yield from portion(_check(examples, method, settings, device, every_fold), 0.7, 1))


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
    before = after = MaskErrors()
    for done, left_out in enumerate(folds):
        kept = Subset(examples, np.setdiff1d(np.arange(len(examples)), left_out))
        try:
            work = jobs.train(kept, method, quick, device)
            model = yield from portion(work, done / len(folds), (done + 1) / len(folds), STAGE)
        except ShadowError:  # no photo is left, or no shadow
            continue
        for example in Subset(examples, left_out):
            yield Progress(STAGE, (done + 1) / len(folds))
            before += _errors(example, method, None, device)
            after += _errors(example, method, model, device)
    old, new = before.summary()["ber"], after.summary()["ber"]
    return None if old is None or new is None else Check(after.photos, old, new)


def _errors(example: Example, method: str, model: Model | None, device: str) -> MaskErrors:
    found = finish(jobs.on_device(device, example.photo, lambda p: jobs.detect(p, method, model)))
    limits = [mask for mask in (example.photo.valid, example.known) if mask is not None]
    return mask_errors(found.mask, example.mask, np.logical_and.reduce(limits) if limits else None)
