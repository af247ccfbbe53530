"""The `measure` command."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from napari_shadow.cli.options import (
    Bands,
    Detector,
    DeviceName,
    Every,
    Interval,
    ModelFile,
    Overwrite,
    Reduction,
    Start,
)


def measure(
    inputs: Annotated[
        list[Path],
        Argument(metavar="INPUT...", help="Photos, orthomosaics, videos, stacks or folders."),
    ],
    output: Annotated[
        Path, Option("--output", "-o", help="The table: .csv, or .gpkg with the plots' geometry.")
    ],
    plots: Annotated[
        Path | None, Option(help="A Shapefile, GeoJSON or GeoPackage. Default: each picture whole.")
    ] = None,
    masks: Annotated[
        Path | None, Option(help="A folder of masks, matched by stem. Default: detect them.")
    ] = None,
    chart: Annotated[
        Path | None, Option(help="Also draw shade against time, as .png, .svg or .pdf.")
    ] = None,
    shade_map: Annotated[
        Path | None,
        Option("--map", help="Also map each pixel's time in shade: .tif for values, .png to see."),
    ] = None,
    every: Every = 1,
    start: Start = None,
    interval: Interval = None,
    name_field: Annotated[
        str | None, Option(help="The field that names the plots. Default: name, plot or id.")
    ] = None,
    layer: Annotated[str | None, Option(help="The plots' layer, if the file has several.")] = None,
    plots_crs: Annotated[
        str | None,
        Option(help="The plots' coordinate system, as EPSG:32632, if the file has none."),
    ] = None,
    bands: Bands = None,
    nir: Annotated[
        int | None, Option(help="The near-infrared band, counted from 1, if it is not named.")
    ] = None,
    method: Detector = None,
    model: ModelFile = None,
    sensitivity: Annotated[float, Option(help="Between 0 and 1; more marks more.")] = 0.5,
    reduction: Reduction = None,
    overwrite: Overwrite = False,
    device: DeviceName = "auto",
) -> None:
    """Tabulate shade and sunlit values, with a row for each photo or frame and each plot."""
    from napari_shadow.cli import terminal
    from napari_shadow.core.photo import parse_bands
    from napari_shadow.engine.choices import Choices
    from napari_shadow.io.folders import Companions, find_sources, refuse_to_overwrite
    from napari_shadow.io.plots import PlotOptions, read_plots
    from napari_shadow.io.series import Timing
    from napari_shadow.measuring.inputs import masks_in, no_masks, series_in
    from napari_shadow.measuring.outputs import Outputs
    from napari_shadow.measuring.run import Request, measure_all

    outputs = Outputs(output, chart, shade_map, overwrite)
    given = Companions(masks, terminal.note) if masks else None
    found = find_sources(inputs, [masks] if masks else [], terminal.note)
    files = [file for file in found if file.path in inputs or not outputs.made(file.path)]
    read = [*(file.path for file in files), *(given.paths if given else ()), *filter(None, [plots])]
    refuse_to_overwrite(read, outputs.paths)
    outputs.check()
    request = Request(
        Choices(
            detector=method,
            model=model,
            device=device,
            sensitivity=sensitivity,
            reduction=reduction,
        ),
        read_plots(plots, PlotOptions(name_field, layer, plots_crs)) if plots else None,
        masks_in(given) if given else no_masks,
        None if nir is None else nir - 1,
        Timing.parse(every, start, interval),
        wants_map=shade_map is not None,
    )
    series = series_in(files, parse_bands(bands), stream=reduction is not None)
    table = terminal.run(measure_all(series, request))
    written = ", ".join(map(str, outputs.write(table)))
    typer.echo(f"Measured {len(table)} row{'s' * (len(table) != 1)}, and wrote {written}.")
    for note in table.notes:
        terminal.note(note)
    terminal.fail_on(table.failures)
