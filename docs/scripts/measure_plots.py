"""Render the tutorial's orchard into a folder: `python -m docs.scripts.measure_plots FOLDER`.

With --pictures it also follows the tutorial in a real window, and keeps its pictures. Run that
under: xvfb-run -a -s '-screen 0 1366x768x24'
"""

import argparse
import json
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import rasterio
from affine import Affine
from PIL import Image
from rasterio.warp import transform_geom

import napari_shadow as ns
from benchmarks.orchard import Orchard, automatic_exposure, photograph

IMAGES = Path(__file__).parents[1] / "images"
CRS, GRID = "EPSG:32630", Affine(0.05, 0, 500_000, 0, -0.05, 4_430_000)
EXIF_DIRECTORY, TIME_TAKEN = 34665, 36867
CLOUDY_HOUR = 14


def box(left: float, top: float, right: float, bottom: float) -> np.ndarray:
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom], [left, top]])


PLOTS = {
    "young": [box(10, 10, 155, 390)],
    "middle": [box(165, 10, 395, 390), box(245, 165, 315, 235)],  # without one tree
    "old": [box(405, 10, 550, 390)],
}


def write_plots(path: Path, *, on_map: bool) -> None:
    features = []
    for name, rings in PLOTS.items():
        points = [x * (GRID.a, GRID.e) + (GRID.c, GRID.f) if on_map else x for x in rings]
        shape = {"type": "Polygon", "coordinates": [ring.tolist() for ring in points]}
        shape = transform_geom(CRS, "EPSG:4326", shape) if on_map else shape
        features.append({"type": "Feature", "properties": {"name": name}, "geometry": shape})
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))


def render(folder: Path) -> None:
    orchard = Orchard.plant(7)
    (folder / "camera").mkdir(parents=True, exist_ok=True)
    about = "GTiff", *orchard.height.shape[::-1], 3, CRS, GRID, "uint8"
    with rasterio.open(folder / "orchard.tif", "w", *about) as file:
        file.write(photograph(orchard.at(10)[0]).transpose(2, 0, 1))
    write_plots(folder / "plots.geojson", on_map=True)
    write_plots(folder / "beds.geojson", on_map=False)
    for hour in range(5, 20):
        light, exif = orchard.at(hour, cloud=hour == CLOUDY_HOUR)[0], Image.Exif()
        time = datetime(2026, 3, 20) + timedelta(hours=hour)
        exif.get_ifd(EXIF_DIRECTORY)[TIME_TAKEN] = time.strftime("%Y:%m:%d %H:%M:%S")
        picture = Image.fromarray(photograph(light, automatic_exposure(light, 0.7)))
        picture.save(folder / "camera" / f"{hour:02}.jpg", exif=exif, quality=92)


def keep_pictures(folder: Path) -> None:
    import napari

    from docs.scripts.clean_a_photo import keep, settle
    from napari_shadow.cli.window import prepare

    viewer = napari.Viewer()
    prepare(folder / "orchard.tif")(viewer)
    _, measure = viewer.window.add_plugin_dock_widget("napari-shadow", "Measure plots")
    widgets = list(viewer.window.dock_widgets.values())
    for step in (lambda: None, lambda: measure.open_plots(folder / "plots.geojson"), measure.run):
        step()
        settle(*widgets)
    viewer.fit_to_view()
    settle(*widgets)
    keep("measure-window", viewer.screenshot(canvas_only=False, flash=False))
    print(*measure.rows, sep="\n")
    viewer.close()

    rows = ns.measure(folder / "camera", folder / "beds.geojson", shade_map=True)
    rows.save_chart(IMAGES / "measure-chart.png")
    rows.save_map(folder / "hours.png")
    keep("measure-hours", np.array(Image.open(folder / "hours.png")))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pictures", action="store_true")
    arguments = parser.parse_args()
    render(arguments.folder)
    if arguments.pictures:
        keep_pictures(arguments.folder)
