"""The `compare` command's work: a picture for each photo, a figure, tables and a report."""

from dataclasses import dataclass
from pathlib import Path

from napari_shadow.comparison import figure, panels, report
from napari_shadow.comparison.cases import Case
from napari_shadow.comparison.contenders import Answer, Contender
from napari_shadow.comparison.evaluation import Evaluation, badness, evaluate
from napari_shadow.comparison.latex import to_latex
from napari_shadow.core.progress import Progress, Work, as_subtask
from napari_shadow.io.datasets import Entry
from napari_shadow.io.files import write_or_step_aside
from napari_shadow.io.folders import refuse_to_overwrite
from napari_shadow.io.ledger import Ledger
from napari_shadow.io.photos import PhotoFile, read_photo, write_photo_into

PICTURE_PIXELS = 600_000


@dataclass(frozen=True)
class Output:
    folder: Path
    figure_formats: tuple[str, ...]
    figure_rows: int
    overwrite: bool


def compare_files(
    entries: list[Entry],
    contenders: list[Contender],
    output: Output,
    other_inputs: list[Path],
    *,
    dataset: str,
    native: bool,
) -> Work[tuple[Evaluation, list[Path]]]:
    """Also gives where the files that sum up the run went."""
    for file_format in output.figure_formats:
        figure.check_format(file_format)
    pictures = {entry.name: entry.source.result(output.folder, ".png") for entry in entries}
    inputs = [*other_inputs, *(path for entry in entries for path in entry.paths)]
    refuse_to_overwrite(inputs, [*pictures.values()])
    ledger = Ledger(output.folder, overwrite=output.overwrite)
    permits = {entry.name: ledger.permit(entry.image, [pictures[entry.name]]) for entry in entries}
    for name, permit in permits.items():
        permit.check([pictures[name]])
    in_figure = {entry.name for entry in figure.spread_evenly(entries, output.figure_rows)}
    ranks: dict[str, float] = {}
    rows: list[figure.Row] = []

    def draw(entry: Entry, case: Case, outcomes: dict[str, Answer]) -> None:
        made, path = panels.make_panels(case, outcomes, PICTURE_PIXELS), pictures[entry.name]
        with permits[entry.name].writing([path]) as streams:
            write_photo_into(streams[path], path, PhotoFile(panels.compose(*made)))
        ranks[entry.name] = badness(outcomes)
        if entry.name in in_figure:
            rows.append(figure.Row(entry.name, *made).reduced())

    work = evaluate(entries, contenders, dataset=dataset, native=native, visit=draw)
    evaluation = yield from as_subtask(work, 0, 0.9)
    yield Progress("Writing the report", 0.9)
    files = {f"comparison.{x}": figure.render(rows, x) for x in output.figure_formats if rows}
    if summary := evaluation.summary():
        files["table.tex"] = to_latex(summary)
    files["figures.csv"] = report.to_figures(evaluation)
    ranking = sorted(ranks, key=lambda name: -ranks[name])
    files["report.html"] = report.to_html(
        evaluation, ranking, lambda name: read_photo(pictures[name]).pixels
    )

    def save(name: str, content: bytes) -> Path:
        def write(path: Path) -> None:
            refuse_to_overwrite([*inputs, *pictures.values()], [path])
            with ledger.permit(None, [path]).writing([path]) as streams:
                streams[path].write(content)

        return write_or_step_aside(output.folder / name, write)

    return evaluation, [save(name, content) for name, content in files.items()]
