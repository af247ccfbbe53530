"""Running contenders over photos on disk, and summing up how they did."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import combinations
from typing import Any

import numpy as np

from napari_shadow.comparison.contenders import Case, Contender, Outcome
from napari_shadow.core import metrics, statistics
from napari_shadow.core.errors import ShadowError
from napari_shadow.core.progress import Progress, Work
from napari_shadow.core.training.examples import as_twin
from napari_shadow.io.datasets import Entry
from napari_shadow.io.files import naming
from napari_shadow.io.photos import read_mask, read_photo

Visitor = Callable[[Entry, Case, dict[str, Outcome]], None]


@dataclass
class Record:
    """One contender's figures. Outcomes are kept by photo, without their pixels."""

    contender: Contender
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    levels: np.ndarray = field(default_factory=lambda: np.zeros((metrics.LEVELS, 2), np.int64))

    @property
    def errors(self) -> dict[str, metrics.Sums]:
        return {name: o.errors for name, o in self.outcomes.items() if o.errors}

    @property
    def headline(self) -> str:
        return "mae_shadow" if self.contender.removes else "ber"

    def headline_by_photo(self) -> dict[str, float]:
        figures = {name: sums.summary()[self.headline] for name, sums in self.errors.items()}
        return {name: value for name, value in figures.items() if value is not None}


@dataclass
class Evaluation:
    records: dict[str, Record]
    native: bool
    detector: str | None
    problems: list[str] = field(default_factory=list)

    def protocol(self, record: Record) -> dict[str, Any]:
        shared = {
            "intervals": f"95%, from {statistics.RESAMPLES} bootstrap resamples of the photos"
        }
        if not record.contender.removes:
            used = next((o.threshold for o in record.outcomes.values() if o.threshold), None)
            return {
                "size": "each photo's own",
                "pooling": "pixels of all photos together; per-photo figures are means over photos",
                "threshold": f"probability above {used:g}" if used else "masks as given",
            } | shared
        ours = f"found by {self.detector}" if self.detector else "the true ones"
        return {
            "size": "each photo's own" if self.native else "resized to 256 × 256",
            "pooling": "pixels of all photos together; PSNR and SSIM are means over photos",
            "error": "the mean of |ΔL*| + |Δa*| + |Δb*|, which removal papers call RMSE",
            "masks": ours if record.contender.timed else "unknown",
        } | shared

    def summary(self) -> dict[str, dict[str, Any]]:
        """By contender: pooled figures, then `per_photo`, `intervals`, `versus` and `protocol`."""
        scored = {name: record for name, record in self.records.items() if record.errors}
        result: dict[str, dict[str, Any]] = {}
        for name, record in scored.items():
            photos = list(record.errors.values())
            result[name] = {
                **statistics.pooled(photos),
                "per_photo": statistics.per_photo_means(photos),
                "intervals": statistics.intervals(photos),
                "versus": {},
                "protocol": self.protocol(record),
            }
        for (name, first), (other, second) in combinations(scored.items(), 2):
            errors = first.errors, second.errors
            common = [photo for photo in errors[0] if photo in errors[1]]
            if common and first.headline == second.headline:
                ours, theirs = ([side[photo] for photo in common] for side in errors)
                a, b = statistics.pooled(ours), statistics.pooled(theirs)
                result[name]["versus"][other] = {
                    key: {"difference": (a[key] or 0) - (b[key] or 0), "interval": interval}
                    for key, interval in statistics.paired_intervals(ours, theirs).items()
                    if interval
                }
        return result


def badness(outcomes: dict[str, Outcome]) -> float:
    """The contenders' mean error or, with no truth, the share of pixels that they disagree on."""
    scores = [outcome.errors.summary() for outcome in outcomes.values() if outcome.errors]
    # A photo of one class has no BER, so the rate that it does have stands in.
    keys = ("ber", "mae_shadow", "lit", "shadow")
    errors = [next((v for key in keys if (v := s.get(key)) is not None), 0) for s in scores]
    masks = [outcome.mask for outcome in outcomes.values() if outcome.mask is not None]
    if errors or not masks:
        return float(np.mean(errors or [0]))
    return float((reduce(np.logical_or, masks) != reduce(np.logical_and, masks)).mean())


def read_case(entry: Entry) -> Case:
    with naming(entry.image):
        photo = read_photo(entry.image).photo()
        free = as_twin(read_photo(entry.free).pixels, photo) if entry.free else None
    return Case(
        photo, read_mask(entry.mask, photo.shape) if entry.mask else None, free, entry.source
    )


def evaluate(
    entries: list[Entry],
    contenders: list[Contender],
    *,
    native: bool = False,
    detector: str | None = None,
    visit: Visitor | None = None,
) -> Work[Evaluation]:
    """Without `visit` only figures are wanted, so removers skip photos with no twin."""
    evaluation = Evaluation({c.name: Record(c) for c in contenders}, native, detector)
    for contender in contenders:
        if contender.removes and not visit and not any(entry.free for entry in entries):
            raise ShadowError(
                f"Scoring {contender.name} needs shadow-free photos in the folder free."
            )
        contender.warm_up()
    for done, entry in enumerate(entries):
        yield Progress(entry.image.name, done / len(entries))
        try:
            case = read_case(entry)
            running = (c for c in contenders if visit or case.free or not c.removes)
            outcomes = {c.name: c.attempt(case, native=native) for c in running}
            if visit:
                visit(entry, case, outcomes)
        except ShadowError as error:
            evaluation.problems.append(str(error))
            continue
        for name, outcome in outcomes.items():
            record = evaluation.records[name]
            record.outcomes[entry.name] = replace(outcome, mask=None, probability=None, relit=None)
            if outcome.problem:
                evaluation.problems.append(f"{entry.image}, {name}: {outcome.problem}")
            if outcome.probability is not None and case.truth is not None:
                record.levels += metrics.level_counts(
                    outcome.probability, case.truth, case.photo.valid
                )
    return evaluation
