"""What the Compare detectors widget does off the GUI thread."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from napari_shadow.comparison import FIGURE_ROWS, figure, panels
from napari_shadow.comparison.cases import Case, read_case
from napari_shadow.comparison.contenders import Answer, Contender, gather
from napari_shadow.comparison.evaluation import COMPUTED, Evaluation, Record, badness, evaluate
from napari_shadow.core.devices import choose_device
from napari_shadow.core.progress import Progress, Work
from napari_shadow.io.datasets import Entry

PANEL_PIXELS = 6_000_000


@dataclass(frozen=True)
class Lineup:
    """The user's picks. They are made into contenders later, since that loads models."""

    makers: list[Callable[[], Contender]]
    warmed: set[str]  # the names that have run before
    problems: list[str] = field(default_factory=list)

    def contenders(self) -> list[Contender]:
        return gather(self.makers, self.problems.append)


@dataclass(frozen=True)
class Shown:
    row: figure.Row
    evaluation: Evaluation
    problems: list[str]


def compare_photo(name: str, read: Callable[[], Case], lineup: Lineup) -> Work[Shown]:
    yield Progress("Reading the photo", 0)
    case, running, outcomes = read(), lineup.contenders(), {}
    records = {contender.name: Record(contender) for contender in running}
    yield Progress("", 0, choose_device("auto", math.prod(case.photo.shape)))
    for done, contender in enumerate(running):
        yield Progress(f"Running {contender.name}", done / len(running))
        if contender.name not in lineup.warmed:
            contender.warm_up()
            lineup.warmed.add(contender.name)
        outcomes[contender.name] = contender.attempt(case)
        records[contender.name].outcomes[name] = outcomes[contender.name].without_pixels()
    failures = [f"{method}: {o.problem}" for method, o in outcomes.items() if o.problem]
    return Shown(
        figure.Row(name, *panels.make_panels(case, outcomes, PANEL_PIXELS)),
        Evaluation(records, name, truth=COMPUTED if case.is_from_pair else None),
        lineup.problems + failures,
    )


def compare_entry(entry: Entry, lineup: Lineup) -> Work[Shown]:
    return compare_photo(entry.name, partial(read_case, entry), lineup)


def worst_first(entries: list[Entry], lineup: Lineup) -> Work[list[Entry]]:
    ranks: dict[str, float] = {}
    yield from evaluate(
        entries,
        lineup.contenders(),
        visit=lambda entry, _, outcomes: ranks.update({entry.name: badness(outcomes)}),
    )
    return sorted(entries, key=lambda entry: -ranks.get(entry.name, 0))


def score_all(entries: list[Entry], dataset: str, lineup: Lineup) -> Work[Evaluation]:
    evaluation = yield from evaluate(entries, lineup.contenders(), dataset=dataset)
    evaluation.problems[:0] = lineup.problems
    return evaluation


def sample_rows(entries: list[Entry], lineup: Lineup) -> Work[tuple[list[figure.Row], list[str]]]:
    """The figure's rows as the command `compare` chooses them, and what went wrong."""
    rows = []

    def add(entry: Entry, case: Case, outcomes: dict[str, Answer]) -> None:
        made = panels.make_panels(case, outcomes, figure.PANEL_PIXELS)
        rows.append(figure.Row(entry.name, *made))

    chosen = figure.spread_evenly(sorted(entries, key=lambda entry: entry.image), FIGURE_ROWS)
    evaluation = yield from evaluate(chosen, lineup.contenders(), visit=add)
    return rows, lineup.problems + evaluation.problems
