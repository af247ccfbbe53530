import numpy as np
import pytest
import shapely
from affine import Affine
from exactextract import exact_extract
from exactextract.feature import JSONFeatureSource
from exactextract.raster import NumPyRasterSource
from hypothesis import given
from hypothesis import strategies as st

import napari_shadow as ns
from napari_shadow.core.windows import split
from napari_shadow.io.bands import Band, usual_bands
from napari_shadow.measuring.coverage import Outline
from napari_shadow.measuring.ground import Ground
from napari_shadow.measuring.quantities import quantities_of
from napari_shadow.measuring.sums import Piece, Survey

SHAPE = 30, 40
WHOLE = np.s_[0:30, 0:40]


def random_plot(seed):
    """With holes and several parts; some cross the border, and some follow the pixels' edges."""
    rng = np.random.default_rng(seed)
    hulls = [shapely.MultiPoint(rng.uniform(-5, 45, 2) + rng.normal(0, 7, (5, 2))) for _ in "abc"]
    plot = shapely.union_all(shapely.convex_hull([*hulls, shapely.box(10, 8, 21.5, 20)]))
    plot = shapely.set_precision(plot - shapely.Point(15, 14).buffer(3), rng.choice([0, 0.5, 1]))
    return plot.reverse() if seed % 2 else plot


def outline_of(plot):
    rings = ([part.exterior, *part.interiors] for part in shapely.get_parts(plot))
    return Outline.of([np.array(ring.coords) for ring in part] for part in rings)


@given(st.integers(0, 10**6))
def test_coverage_is_the_area_of_each_pixels_intersection(seed):
    plot, (y, x) = random_plot(seed), np.mgrid[8:20, 5:25]
    slow = shapely.area(shapely.intersection(shapely.box(x, y, x + 1, y + 1), plot))
    np.testing.assert_allclose(outline_of(plot).coverage(np.s_[8:20, 5:25]), slow, atol=1e-8)
    assert outline_of(plot).area == pytest.approx(plot.area)


def test_both_lobes_of_an_outline_that_crosses_itself_count():
    bow = Outline.of([[np.array([[0.0, 0], [20, 20], [20, 0], [0, 20]])]])
    assert bow.coverage(WHOLE).sum() == pytest.approx(200)


@given(st.integers(0, 10**6), st.integers(7, 40))
def test_windows_add_up_to_the_whole(seed, side):
    rng = np.random.default_rng(seed)
    pixels, (valid, mask) = rng.integers(0, 3, (*SHAPE, 3), np.uint8), rng.random((2, *SHAPE)) > 0.3
    quantities = quantities_of(usual_bands(3), (0, 1, 2), None, None)
    survey = Survey(
        SHAPE, [outline_of(random_plot(seed + i)) for i in (0, 1)], Ground(), quantities
    )
    whole, *parts = (
        survey.sums(Piece(x, pixels[x], valid[x], mask[x], mask[x] * 0.5))
        for x in (WHOLE, *split(SHAPE, side))
    )
    for name, values in vars(sum(parts, survey.nothing())).items():
        np.testing.assert_allclose(values, vars(whole)[name], atol=1e-7)


@pytest.mark.parametrize("seed", range(4))
def test_rows_equal_exactextracts(seed, write_map):
    rng = np.random.default_rng(seed)
    pixels, shade = rng.uniform(0.02, 0.6, (*SHAPE, 4)).astype(np.float32), rng.random(SHAPE) > 0.6
    pixels[rng.random(SHAPE) > 0.9] = -1
    pixels[rng.random(SHAPE) > 0.9, 3] = -1
    grid = Affine(0.5, 0, 500_000, 0, -0.5, 5_300_000)
    path = write_map("a.tif", pixels, transform=grid, names=("R", "G", "B", "NIR"), nodata=-1)
    plot = shapely.affinity.affine_transform(random_plot(seed), grid.to_shapely())
    (row,) = ns.measure(path, plot, shade, plots_crs="EPSG:32632")

    def theirs(values, statistic="mean"):
        raster = NumPyRasterSource(np.array(values, float), 500_000, 5_299_985, 500_020, 5_300_000)
        features = JSONFeatureSource({"geometry": plot.__geo_interface__, "properties": {}})
        return pytest.approx(exact_extract(raster, features, statistic)[0]["properties"][statistic])

    red, green, blue, nir = np.moveaxis(np.where(pixels < 0, np.nan, pixels), 2, 0)
    assert row["area"] / 0.25 == theirs(red, "count")
    assert row["shadow_area"] / 0.25 == theirs(shade + 0 * red, "sum")
    assert row["shadow_fraction"] == theirs(shade + 0 * red)
    excess_green = (2 * green - red - blue) / (red + green + blue)
    planes = {"r": red, "nir": nir, "ndvi": (nir - red) / (nir + red), "exg": excess_green + 1}
    for name, values in planes.items():
        shift = name == "exg"  # away from 0, where a relative tolerance means nothing
        assert row[f"mean_{name}"] + shift == theirs(values)
        assert row[f"sunlit_{name}"] + shift == theirs(np.where(shade, np.nan, values))


@pytest.mark.parametrize(
    ("names", "colours", "nir", "expected"),
    [
        ([None] * 4, (2, 1, 0), None, "blue green red band_4 exg"),
        ([None] * 4, (0, 1, 2), 3, "red green blue nir ndvi exg"),
        (["Near infrared", "Red", "Green"], (0, 1, 2), None, "near_infrared red green ndvi"),
        (["Red edge", "Green", "Blue"], (0, 1, 2), None, "red_edge green blue"),
        (["=x", "x", "ExG", "cloud mask"], (0, 1, 2), None, "x band_2 band_3 exg"),
    ],
)
def test_bands_are_named_and_give_only_the_indices_that_they_allow(names, colours, nir, expected):
    bands = tuple(Band(name=name) for name in names)
    assert quantities_of(bands, colours, nir, None).names == expected.split()
