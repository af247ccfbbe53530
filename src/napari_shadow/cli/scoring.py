"""The commands `evaluate` and `compare`."""

import json
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from napari_shadow.cli.options import (
    DeviceName,
    Folder,
    Inputs,
    ModelFile,
    Options,
    Overwrite,
    parse_options,
)
from napari_shadow.core.methods import DETECTORS, REMOVERS

Methods = Annotated[
    list[str] | None, Option(help=f"Any of {', '.join(DETECTORS | REMOVERS)}. May be repeated.")
]
MaskSource = Annotated[
    str | None, Option(help="Give removers this detector's masks, not the true ones.")
]
Native = Annotated[bool, Option("--native", help="Score removal at full size, not at 256 x 256.")]
OtherMasks = Annotated[
    list[Path] | None, Option(help="A folder of another tool's masks. May be repeated.")
]
OtherResults = Annotated[
    list[Path] | None,
    Option(help="A folder of another tool's shadow-free photos. May be repeated."),
]


def _others(masks: list[Path] | None, results: list[Path] | None) -> list:
    from napari_shadow.comparison.contenders import from_folder
    from napari_shadow.io.folders import Companions

    kinds = ((masks, False), (results, True))
    return [
        from_folder(Companions(f), removes) for folders, removes in kinds for f in folders or ()
    ]


def evaluate(
    dataset: Annotated[Path, Argument(help="A folder with images, masks and maybe free.")],
    method: Methods = None,
    model: ModelFile = None,
    detector: MaskSource = None,
    other_masks: OtherMasks = None,
    other_results: OtherResults = None,
    native: Native = False,
    as_json: Annotated[bool, Option("--json", help="Print the figures as JSON.")] = False,
    option: Options = None,
    device: DeviceName = "auto",
) -> None:
    """Score detectors and removers against a labelled data set."""
    from napari_shadow import jobs
    from napari_shadow.cli import terminal
    from napari_shadow.comparison import contenders, evaluation
    from napari_shadow.io.datasets import list_dataset
    from napari_shadow.io.models import resolve

    entries, chosen = list_dataset(dataset, terminal.note), resolve(model)
    others, options = _others(other_masks, other_results), parse_options(option)
    names = method or ([] if others else [jobs.detector_name(None, chosen)])
    ours = [contenders.from_method(name, chosen, device, detector, options) for name in names]
    running = contenders.with_distinct_names(ours + others)
    result = terminal.run(evaluation.evaluate(entries, running, native=native, detector=detector))
    if as_json:
        typer.echo(json.dumps(result.summary()))
    else:
        terminal.print_summary(result.summary())
    terminal.fail_on(result.problems)


def compare(
    inputs: Inputs,
    output: Folder,
    method: Methods = None,
    masks: Annotated[Path | None, Option(help="A folder of true masks, matched by stem.")] = None,
    free: Annotated[Path | None, Option(help="A folder of true shadow-free photos.")] = None,
    model: Annotated[
        list[str] | None,
        Option(help="A .shadowmodel file, or 'paper', as one more column. May be repeated."),
    ] = None,
    detector: MaskSource = None,
    other_masks: OtherMasks = None,
    other_results: OtherResults = None,
    native: Native = False,
    overwrite: Overwrite = False,
    device: DeviceName = "auto",
) -> None:
    """Write a labelled figure for each photo, figures.csv and report.html.

    With no --method, all detectors run. A data set as INPUT brings its own masks.
    """
    from napari_shadow.cli import terminal
    from napari_shadow.comparison import contenders
    from napari_shadow.comparison.folders import compare_files
    from napari_shadow.io.datasets import find_layout, match
    from napari_shadow.io.folders import find_sources, images_in
    from napari_shadow.io.models import load_model

    if len(inputs) == 1 and (layout := find_layout(inputs[0])):
        inputs, masks, free = [layout[0]], masks or layout[1], free or layout[2]
    running = [contenders.from_method(name, None, device, detector) for name in method or DETECTORS]
    for path in model or ():
        loaded = load_model(path)
        running.append(contenders.from_method(loaded.method, loaded, device, name=Path(path).stem))
    running = contenders.with_distinct_names(running + _others(other_masks, other_results))
    given = [
        folder for folder in (masks, free, *(other_masks or ()), *(other_results or ())) if folder
    ]
    twins = free if any(contender.removes for contender in running) else None
    sources = find_sources(inputs, [output, *given], terminal.note)
    entries = match(sources, masks, twins, terminal.note)
    kept = [path for folder in given for path in images_in(folder)]
    result, table, page = terminal.run(
        compare_files(
            entries, running, output, kept, native=native, detector=detector, overwrite=overwrite
        )
    )
    terminal.print_summary(result.summary())
    typer.echo(f"Wrote the figures, {table.name} and {page.name} to {output}.")
    terminal.fail_on(result.problems)
