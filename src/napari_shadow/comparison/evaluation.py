"""Running contenders over photos, and summing up how they did."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import reduce
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from napari_shadow.comparison.cases import Case, read_case
from napari_shadow.comparison.contenders import Answer, Contender
from napari_shadow.comparison.measures import MEASURES
from napari_shadow.core import metrics, statistics
from napari_shadow.core.errors import ShadowError
from napari_shadow.core.masks import valid_in_all
from napari_shadow.core.progress import Progress, Work
from napari_shadow.io.datasets import Entry

Visitor = Callable[[Entry, Case, dict[str, Answer]], None]
Summary = dict[str, dict[str, Any]]  # by contender
COMPUTED = "masks computed from the pairs, by Otsu's threshold on their blurred log ratio"
NO_SHADOWS = "the photos are taken to hold no shadow"


@dataclass
class Record:
    """One contender's figures. Outcomes are kept by photo, without their pixels."""

    contender: Contender
    outcomes: dict[str, Answer] = field(default_factory=dict)
    levels: np.ndarray = field(default_factory=lambda: np.zeros((metrics.LEVELS, 2), np.int64))

    def add(self, photo: str, case: Case, outcome: Answer) -> None:
        self.outcomes[photo] = outcome.without_pixels()
        if outcome.probability is not None and case.truth is not None:
            valid = valid_in_all(case.valid, outcome.known)
            self.levels += metrics.level_counts(outcome.probability, case.truth, valid)
        elif outcome.probability is not None and case.points:
            at_points = case.at_points(outcome.probability, outcome.known)
            self.levels += metrics.level_counts(*at_points, None)

    def errors(self, measure: str) -> dict[str, metrics.Sums]:
        return {name: o.errors[measure] for name, o in self.outcomes.items() if measure in o.errors}

    @property
    def main_measure(self) -> str | None:
        return next(filter(self.errors, MEASURES), None)


@dataclass
class Evaluation:
    records: dict[str, Record]
    dataset: str = ""
    native: bool = False
    truth: str | None = None  # what must be said of it, if it was not given as files
    problems: list[str] = field(default_factory=list)

    def protocol(self, record: Record, measure: str) -> dict[str, str]:
        protocol = dict(MEASURES[measure].protocol)
        if measure == "images" and self.native:
            protocol["size"] = "each photo's own"
        if record.contender.removes:
            unnamed = "found automatically" if self.truth == NO_SHADOWS else "the true ones"
            protocol["masks"] = record.contender.masks or unnamed
        else:
            used = next((o.threshold for o in record.outcomes.values() if o.threshold), None)
            protocol["threshold"] = f"probability above {used:g}" if used else "masks as given"
        if self.truth and measure != "points":
            protocol["truth"] = self.truth
        resamples = f"95%, from {statistics.RESAMPLES} bootstrap resamples of the photos"
        return protocol | {"intervals": resamples}

    def summary(self) -> Summary:
        """Each measure's figures lie under its name, and the main measure's also at the top."""
        by_measure = {measure: self._figures(measure) for measure in MEASURES}
        return {
            name: by_measure[main][name]
            | {measure: found[name] for measure, found in by_measure.items() if name in found}
            | {"dataset": self.dataset, "origin": record.contender.origin}
            for name, record in self.records.items()
            if (main := record.main_measure)
        }

    def _figures(self, measure: str) -> Summary:
        """Pooled figures, then `per_photo`, `intervals`, `versus` and `protocol`."""
        errors = {name: found for name, r in self.records.items() if (found := r.errors(measure))}
        result: Summary = {}
        for name, by_photo in errors.items():
            photos = list(by_photo.values())
            result[name] = {
                **statistics.pooled(photos),
                "per_photo": statistics.per_photo_means(photos),
                "intervals": statistics.intervals(photos),
                "versus": {},
                "protocol": self.protocol(self.records[name], measure),
            }
            if measure == "pages":  # a minimum is no sum, so it cannot be pooled with the rest
                result[name]["worst"] = min(photo.summary()["psnr"] or 0 for photo in photos)
        for (name, first), (other, second) in combinations(errors.items(), 2):
            if common := [photo for photo in first if photo in second]:
                ours, theirs = ([side[photo] for photo in common] for side in (first, second))
                a, b = statistics.pooled(ours), statistics.pooled(theirs)
                result[name]["versus"][other] = {
                    key: {"difference": (a[key] or 0) - (b[key] or 0), "interval": interval}
                    for key, interval in statistics.paired_intervals(ours, theirs).items()
                    if interval
                }
        return result


def dataset_name(*paths: Path) -> str:
    """Enough to tell `srd/test` from `sbu/test`, without the rest of someone's own path."""
    names = ["/".join(path.resolve().parts[1:][-2:]) for path in paths]
    return ", ".join(names) if len(names) <= 3 else f"{names[0]} and {len(names) - 1} more"


def badness(outcomes: dict[str, Answer]) -> float:
    """The contenders' mean error or, with no truth, the share of pixels that they disagree on."""
    scores = [next(iter(o.errors.values())).summary() for o in outcomes.values() if o.errors]
    # A photo of one class has no BER, so the rate that it does have stands in.
    keys = ("ber", "mae_shadow", "step", "changed", "lit", "shadow")
    errors = [next((v for key in keys if (v := s.get(key)) is not None), 0) for s in scores]
    masks = [outcome.mask for outcome in outcomes.values() if outcome.mask is not None]
    if errors or not masks:
        return float(np.mean(errors or [0]))
    return float((reduce(np.logical_or, masks) != reduce(np.logical_and, masks)).mean())


def _check_scorable(contender: Contender, entries: list[Entry]) -> None:
    removes = contender.removes
    if not any(e.has_mask or (e.is_shadowless if removes else e.points) for e in entries):
        needed = "masks or shadow-free photos" if removes else "masks, shadow-free photos or points"
        raise ShadowError(f"Scoring {contender.name} needs {needed}.")


def evaluate(
    entries: list[Entry],
    contenders: list[Contender],
    *,
    dataset: str = "",
    native: bool = False,
    visit: Visitor | None = None,
) -> Work[Evaluation]:
    """Without `visit` only figures are wanted, so there must be a truth to score against."""
    evaluation = Evaluation({c.name: Record(c) for c in contenders}, dataset, native)
    if any(entry.is_from_pair for entry in entries):
        evaluation.truth = COMPUTED
    elif any(entry.is_shadowless for entry in entries):
        evaluation.truth = NO_SHADOWS
    for contender in contenders:
        if not visit:
            _check_scorable(contender, entries)
        contender.warm_up()
    for done, entry in enumerate(entries):
        yield Progress(entry.image.name, done / len(entries))
        try:
            case = read_case(entry)
            outcomes = {c.name: c.attempt(case, native=native) for c in contenders}
            if visit:
                visit(entry, case, outcomes)
        except ShadowError as error:
            evaluation.problems.append(str(error))
            continue
        for name, outcome in outcomes.items():
            evaluation.records[name].add(entry.name, case, outcome)
            if outcome.problem:
                evaluation.problems.append(f"{entry.image}, {name}: {outcome.problem}")
    return evaluation
