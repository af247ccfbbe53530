"""Progress and results on the terminal. File names are shown as text, never as markup."""

from typing import TYPE_CHECKING, TypeVar

import typer
from rich import progress as bars
from rich.console import Console
from rich.table import Table

from napari_shadow.core.progress import Work, finish

if TYPE_CHECKING:
    from napari_shadow.batch.folders import Report

T = TypeVar("T")
HEADINGS = {
    "n": "photos",
    "ber": "BER %",
    "shadow": "shadow %",
    "lit": "lit %",
    "iou": "IoU",
    "fraction_error": "area error",
    "mae_shadow": "shadow",
    "mae_lit": "lit",
    "mae_all": "all",
    "mae_band": "border",
    "psnr": "PSNR",
}


def run(work: Work[T]) -> T:
    console = Console(stderr=True)
    columns = bars.BarColumn(), bars.TaskProgressColumn(), bars.TimeElapsedColumn()
    stage = bars.TextColumn("{task.description}", markup=False)
    hidden = not console.is_terminal
    with bars.Progress(*columns, stage, console=console, transient=True, disable=hidden) as bar:
        task = bar.add_task("", total=1)
        return finish(work, lambda p: bar.update(task, completed=p.fraction, description=p.stage))


def conclude(report: "Report", folder: object) -> None:
    for failure in report.failures:
        typer.echo(failure, err=True)
    if report.written:
        typer.echo(f"Wrote {report.written} result{'s' * (report.written > 1)} to {folder}.")
    if report.failures:
        raise typer.Exit(1)


def print_scores(results: dict[str, dict[str, float | None]], protocol: str) -> None:
    if not results:
        return
    table = Table("method", caption=protocol, caption_justify="left")
    for key in next(iter(results.values())):
        table.add_column(HEADINGS[key], justify="right")
    for method, scores in results.items():
        cells = ("-" if v is None else f"{v:.{0 if k == 'n' else 2}f}" for k, v in scores.items())
        table.add_row(method, *cells)
    Console().print(table)
