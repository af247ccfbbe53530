"""Plots of land: reading them from GIS files, and writing them with a table."""

import json
import re
import shutil
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import numpy as np

from napari_shadow.core.errors import ShadowError, in_brief
from napari_shadow.io.files import reading

JSON_SUFFIXES = {".geojson", ".json"}
# GDAL goes by content, and some of its formats can point to other files or to servers.
SIGNATURES = {".shp": b"\0\0\x27\x0a", ".gpkg": b"SQLite format 3\0"}
SUFFIXES = JSON_SUFFIXES | SIGNATURES.keys()
LONGITUDE_LATITUDE = "EPSG:4326"
NAMING_FIELDS = ("name", "plot", "plotname", "plotid", "plotno", "id", "label")
Polygon = list[np.ndarray]  # its boundary and then its holes, each N x 2 as x and y


@dataclass(frozen=True)
class Plot:
    name: str
    polygons: list[Polygon]


@dataclass(frozen=True)
class Plots:
    """With no `crs`, x and y may be pixels from the top left corner of a picture."""

    plots: list[Plot]
    crs: Any = None  # whatever rasterio takes for one
    origin: str = "The plots"
    is_crs_implied: bool = False  # GeoJSON that names none is in degrees, or else in pixels
    drawn_on: tuple[int, int] | None = None  # the shape of the picture whose pixels they are in

    @property
    def points(self) -> np.ndarray:
        rings = (ring for plot in self.plots for rings in plot.polygons for ring in rings)
        return np.concatenate([np.empty((0, 2)), *rings])


@dataclass(frozen=True)
class PlotOptions:
    name_field: str | None = None
    layer: str | None = None
    crs: str | None = None  # in place of the file's own


def read_plots(path: Path, options: PlotOptions | None = None) -> Plots:
    options, suffix = options or PlotOptions(), path.suffix.lower()
    with reading(path, "a Shapefile, GeoJSON or GeoPackage") as file:
        if suffix in JSON_SUFFIXES:
            try:
                return from_geojson(json.load(file), options, str(path))
            except json.JSONDecodeError as error:
                raise ShadowError(f"Line {error.lineno} is not valid JSON.") from error
        if suffix not in SIGNATURES or not file.read(16).startswith(SIGNATURES[suffix]):
            raise ShadowError("Plots come as .shp (unzipped), .geojson or .gpkg, and this is none.")
        return _read_with_gdal(path, options)


def require_geo_extra() -> None:
    if not (find_spec("pyogrio") and find_spec("shapely")):
        raise ShadowError(
            "Shapefiles and GeoPackages need the extra geo, as in: pip install '.[geo]'"
        )


def _read_with_gdal(path: Path, options: PlotOptions) -> Plots:
    require_geo_extra()
    import pyogrio.raw
    import shapely

    is_shapefile = path.suffix.lower() == ".shp"
    if is_shapefile and not any(path.with_suffix(end).exists() for end in (".shx", ".SHX")):
        raise ShadowError("Its .shx file is missing; keep a Shapefile's files together.")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of measured coordinates, and of the rings' direction
        layers = {str(name): kind for name, kind in pyogrio.list_layers(path.absolute()) if kind}
        layer = _choose_layer(layers, options.layer)
        about, _, shapes, columns = pyogrio.raw.read(path.absolute(), layer=layer, force_2d=True)
    geometries = [x and x.__geo_interface__ for x in shapely.from_wkb(shapes, on_invalid="fix")]
    fields = {name: list(values) for name, values in zip(about["fields"], columns, strict=True)}
    # A GeoPackage says that it has no coordinate system by naming one "Undefined".
    crs = None if re.search(r'^\w+\["Undefined', about["crs"] or "") else about["crs"]
    return Plots(_named(geometries, fields, options), _given_crs(options) or crs, str(path))


def _choose_layer(layers: dict[str, str], wanted: str | None) -> str:
    areas = [name for name, kind in layers.items() if not re.search("Point|Line", kind)]
    if not areas:
        raise ShadowError("It holds no polygons; points and lines have no area.")
    if wanted in areas or (wanted is None and len(areas) == 1):
        return wanted or areas[0]
    raise ShadowError(f"Choose one of its layers with --layer: {', '.join(areas)}.")


def from_geojson(data: Any, options: PlotOptions, origin: str = "The plots") -> Plots:
    """`data` is a collection, a feature or a geometry."""
    features = data.get("features", [data if "geometry" in data else {"geometry": data}])
    properties = [{"id": x.get("id")} | (x.get("properties") or {}) for x in features]
    fields = {key: [row.get(key) for row in properties] for key in set().union(*properties)}
    plots = _named([feature["geometry"] for feature in features], fields, options)
    if crs := _given_crs(options) or _stated_crs(data.get("crs")):
        return Plots(plots, crs, origin)
    fits = (np.abs(Plots(plots).points) <= (360, 90)).all()
    return Plots(plots, LONGITUDE_LATITUDE if fits else None, origin, is_crs_implied=True)


def _stated_crs(member: Any) -> str | None:
    """Only a code is taken, since GDAL would fetch an address."""
    text = json.dumps(member)
    if code := re.search(r"(EPSG|ESRI)\W+(?:[\d.]*[:/]|properties\W+code\W+)?(\d+)\b", text, re.I):
        return f"{code[1].upper()}:{code[2]}"
    if member and "CRS84" not in text:
        raise ShadowError("Its coordinate system has no EPSG code; give it with --plots-crs.")
    return LONGITUDE_LATITUDE if member else None


def _given_crs(options: PlotOptions) -> Any:
    if options.crs is None:
        return None
    from rasterio import CRS, Env
    from rasterio.errors import CRSError

    try:
        with Env():
            return CRS.from_user_input(options.crs)
    except (CRSError, ValueError) as error:
        raise ShadowError(
            f"{options.crs} is no coordinate system; give one such as EPSG:32632."
        ) from error


def _polygons(geometry: Any) -> Iterator[Polygon]:
    kind = geometry["type"] if geometry else None
    if kind == "GeometryCollection":
        for part in geometry["geometries"]:
            yield from _polygons(part)
    elif kind in ("Polygon", "MultiPolygon"):
        for rings in [geometry["coordinates"]] if kind == "Polygon" else geometry["coordinates"]:
            if rings and len(rings[0]) > 2:
                yield [np.array([p[:2] for p in ring], float) for ring in rings if len(ring) > 2]


def _text(value: Any) -> str:
    if isinstance(value, float):  # whole numbers come so from a column with gaps
        return "" if np.isnan(value) else f"{value:.15g}"
    return "" if value is None else str(value).strip()


def _named(geometries: list[Any], fields: dict[str, list[Any]], options: PlotOptions) -> list[Plot]:
    columns = {key: list(map(_text, values)) for key, values in sorted(fields.items())}
    names = columns.get(_naming_field(columns, options.name_field), [""] * len(geometries))
    plots = [
        Plot(name or str(number), list(_polygons(geometry)))
        for number, (name, geometry) in enumerate(zip(names, geometries, strict=True), 1)
    ]
    points = Plots(plots).points
    if not len(points):
        raise ShadowError("It holds no polygons; points and lines have no area.")
    if not np.isfinite(points).all():
        raise ShadowError("Some of its coordinates are not numbers.")
    return plots


def _naming_field(columns: dict[str, list[str]], wanted: str | None) -> str:
    """The first usual field that tells the plots apart, or else one that is meant to."""
    plain = {re.sub(r"[\W_]", "", key).casefold(): key for key in columns}
    if wanted is not None:
        if found := [key for key in columns if key.casefold() == wanted.casefold()]:
            return found[0]
        raise ShadowError(f"It has no field {wanted!r}; choose from {', '.join(columns)}.")
    usual = [plain[name] for name in NAMING_FIELDS if name in plain]
    usual += [key for name, key in plain.items() if name.endswith(("name", "id"))]
    filled = {key: list(filter(None, columns[key])) for key in usual}
    distinct = (key for key, names in filled.items() if names and len(set(names)) == len(names))
    return next(distinct, plain.get("name") or plain.get("plot") or "")


def from_labels(labels: np.ndarray) -> Plots:
    """A plot for each value other than 0, in pixels."""
    from rasterio.features import shapes

    if labels.ndim != 2 or labels.dtype.kind not in "biu":
        raise ShadowError(f"Plots as an array are H × W integers, not {labels.shape}.")
    run_starts = np.append(True, labels.ravel()[1:] != labels.ravel()[:-1])
    values = np.unique(labels.ravel()[run_starts])
    ranks = np.searchsorted(values, labels).astype(np.int32)  # GDAL takes no wider integers
    found: dict[int, list[Polygon]] = {}
    for geometry, rank in shapes(ranks, labels != 0):
        found.setdefault(int(values[int(rank)]), []).extend(_polygons(geometry))
    return Plots([Plot(str(value), found[value]) for value in sorted(found)], drawn_on=labels.shape)


def reproject(points: np.ndarray, source: Any, target: Any) -> np.ndarray:
    from rasterio import warp
    from rasterio._err import CPLE_BaseError  # what rasterio raises for GDAL
    from rasterio.errors import CRSError

    try:
        result = np.transpose(warp.transform(source, target, *points.T))
    except (CPLE_BaseError, CRSError) as error:
        raise ShadowError(f"The coordinates cannot be converted ({in_brief(error)}).") from error
    if not np.isfinite(result).all():
        raise ShadowError("The coordinates lie outside their coordinate system's range.")
    return result


def _geometry(plot: Plot) -> dict[str, Any]:
    def closed(ring: np.ndarray) -> list[list[float]]:
        return (ring if (ring[0] == ring[-1]).all() else np.vstack([ring, ring[:1]])).tolist()

    return {"type": "MultiPolygon", "coordinates": [list(map(closed, p)) for p in plot.polygons]}


def to_geojson(plots: Plots) -> bytes:
    """In degrees, as the format asks; or in pixels, if the plots have no coordinate system."""

    def moved(ring: np.ndarray) -> np.ndarray:
        return reproject(ring, plots.crs, LONGITUDE_LATITUDE) if plots.crs else ring

    features = [
        {
            "type": "Feature",
            "properties": {"name": plot.name},
            "geometry": _geometry(Plot("", [list(map(moved, p)) for p in plot.polygons])),
        }
        for plot in plots.plots
    ]
    return json.dumps({"type": "FeatureCollection", "features": features}).encode()


def write_geopackage(
    file: BinaryIO,
    columns: Mapping[str, type],
    batches: Iterable[Sequence[tuple[Plot, Mapping[str, Any]]]],
    crs: Any,
) -> None:
    """A feature for each plot and its row. The `columns` hold str, int or float."""
    require_geo_extra()
    import pyogrio.raw
    import shapely.geometry

    with TemporaryDirectory() as scratch, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")
        draft = Path(scratch, "plots.gpkg")
        for batch in batches:
            shapes = [shapely.geometry.shape(_geometry(plot)) for plot, _ in batch]
            cells = {name: [row.get(name) for _, row in batch] for name in columns}
            pyogrio.raw.write(
                draft,
                shapely.to_wkb(shapes),
                [
                    np.array(cells[name], object)
                    if kind is str
                    else np.array([value or 0 for value in cells[name]], kind)
                    for name, kind in columns.items()
                ],
                list(columns),
                [np.array([value is None for value in cells[name]]) for name in columns],
                driver="GPKG",
                geometry_type="MultiPolygon",
                crs=crs.to_wkt() if hasattr(crs, "to_wkt") else crs,
                append=draft.exists(),
                dataset_options={"VERSION": "1.2"},  # older GIS releases warn of later versions
            )
        with draft.open("rb") as written:
            shutil.copyfileobj(written, file)
