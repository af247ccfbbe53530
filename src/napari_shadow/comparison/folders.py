"""The `compare` command's work: a figure for each photo, a CSV and a report."""

from pathlib import Path

from napari_shadow.comparison import panels, report
from napari_shadow.comparison.contenders import Case, Contender, Outcome
from napari_shadow.comparison.evaluation import Evaluation, badness, evaluate
from napari_shadow.core.progress import Work
from napari_shadow.io.datasets import Entry
from napari_shadow.io.files import write_or_step_aside
from napari_shadow.io.folders import refuse_to_overwrite
from napari_shadow.io.ledger import Ledger
from napari_shadow.io.photos import PhotoFile, read_photo, write_photo_into

FIGURE_PIXELS = 600_000


def compare_files(
    entries: list[Entry],
    contenders: list[Contender],
    output: Path,
    other_inputs: list[Path],
    *,
    native: bool,
    detector: str | None,
    overwrite: bool = False,
) -> Work[tuple[Evaluation, Path, Path]]:
    """Also gives where the CSV and the report went."""
    figures = {entry.name: entry.source.result(output, ".png") for entry in entries}
    refuse_to_overwrite(
        [*other_inputs, *(p for e in entries for p in e.paths)], [*figures.values()]
    )
    ledger = Ledger(output, overwrite=overwrite)
    permits = {entry.name: ledger.permit(entry.image, [figures[entry.name]]) for entry in entries}
    for name, permit in permits.items():
        permit.check([figures[name]])
    ranks: dict[str, float] = {}

    def draw(entry: Entry, case: Case, outcomes: dict[str, Outcome]) -> None:
        figure = panels.compose(*panels.make_panels(case, outcomes, FIGURE_PIXELS))
        path = figures[entry.name]
        with permits[entry.name].writing([path]) as streams:
            write_photo_into(streams[path], path, PhotoFile(figure))
        ranks[entry.name] = badness(outcomes)

    evaluation = yield from evaluate(
        entries, contenders, native=native, detector=detector, visit=draw
    )
    ranking = sorted(ranks, key=lambda name: -ranks[name])
    page = report.to_html(evaluation, ranking, lambda name: read_photo(figures[name]).pixels)

    def save(name: str, content: bytes) -> Path:
        def write(path: Path) -> None:
            with ledger.permit(None, [path]).writing([path]) as streams:
                streams[path].write(content)

        return write_or_step_aside(output / name, write)

    return evaluation, save("figures.csv", report.to_figures(evaluation)), save("report.html", page)
