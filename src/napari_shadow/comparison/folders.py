"""The `compare` command's work: a figure for each photo, a CSV and a report."""

from pathlib import Path

from napari_shadow.comparison import panels, report
from napari_shadow.comparison.contenders import Case, Contender, Outcome
from napari_shadow.comparison.evaluation import Evaluation, badness, evaluate
from napari_shadow.core.progress import Work
from napari_shadow.io.datasets import Entry
from napari_shadow.io.files import writing
from napari_shadow.io.folders import refuse_to_overwrite
from napari_shadow.io.photos import PhotoFile, read_photo, write_photo

FIGURE_PIXELS = 600_000


def compare_files(
    entries: list[Entry],
    contenders: list[Contender],
    output: Path,
    other_inputs: list[Path],
    *,
    native: bool,
    detector: str | None,
) -> Work[Evaluation]:
    figures = {entry.name: entry.source.result(output, ".png") for entry in entries}
    refuse_to_overwrite(
        [*other_inputs, *(p for e in entries for p in e.paths)], [*figures.values()]
    )
    ranks: dict[str, float] = {}

    def draw(entry: Entry, case: Case, outcomes: dict[str, Outcome]) -> None:
        figure = panels.compose(*panels.make_panels(case, outcomes, FIGURE_PIXELS))
        write_photo(figures[entry.name], PhotoFile(figure))
        ranks[entry.name] = badness(outcomes)

    evaluation = yield from evaluate(
        entries, contenders, native=native, detector=detector, visit=draw
    )
    ranking = sorted(ranks, key=lambda name: -ranks[name])
    page = report.to_html(evaluation, ranking, lambda name: read_photo(figures[name]).pixels)
    report.write_figures(output / "figures.csv", evaluation)
    with writing(output / "report.html") as file:
        file.write(page)
    return evaluation
