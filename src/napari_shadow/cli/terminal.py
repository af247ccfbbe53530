"""Progress and results on the terminal. File names are shown as text, never as markup."""

from typing import Any

import typer
from rich import progress as bars
from rich.console import Console

from napari_shadow.core.progress import Work, finish


def run[T](work: Work[T]) -> T:
    console = Console(stderr=True)
    columns = bars.BarColumn(), bars.TaskProgressColumn(), bars.TimeElapsedColumn()
    stage = bars.TextColumn("{task.description}", markup=False)
    hidden = not console.is_terminal
    with bars.Progress(*columns, stage, console=console, transient=True, disable=hidden) as bar:
        task = bar.add_task("", total=1)
        return finish(work, lambda p: bar.update(task, completed=p.fraction, description=p.stage))


def note(text: str) -> None:
    typer.echo(text, err=True)


def fail_on(problems: list[str]) -> None:
    for problem in problems:
        note(problem)
    if problems:
        raise typer.Exit(1)


def print_summary(summary: dict[str, dict[str, Any]]) -> None:
    from napari_shadow.comparison.tables import tabulate

    for table in tabulate(summary):
        rows = [table.headings, *table.rows]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        for name, *cells in rows:
            typer.echo(
                "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:], strict=True)])
            )
        typer.echo("\n".join(["", *table.notes, ""]))
