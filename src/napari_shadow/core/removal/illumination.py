"""The remover `illumination`: networks find the light and its edges, and the photo checks them."""

import numpy as np

from napari_shadow.core import backend
from napari_shadow.core.learning.platt import expit, logit
from napari_shadow.core.masks import signed_distance
from napari_shadow.core.model import IlluminationModel, Viewing
from napari_shadow.core.networks import grid_shape, run_network
from napari_shadow.core.photo import (
    Photo,
    WorkingCopy,
    coverage,
    resize,
    resized_mask,
    working_copy,
)
from napari_shadow.core.progress import Progress, Work
from napari_shadow.core.removal import edges, seams
from napari_shadow.core.removal.lighting import Lighting, Removal, Repaint, plain_field
from napari_shadow.core.upsampling import add_detail, brightness

MOST_CELLS = 1600
MOST_SHARE = 0.5  # of a photo's pixels; the edge network adds the rest more cheaply
THICKNESS = 24  # working pixels that the mask's parts should measure across
DEEPEST = 6.0
FAINTEST = 0.02  # a fainter matte is cut to exactly 0
REACH = 12  # working pixels beyond the mask that a penumbra may take
SUREST = 1e-4


def cell_count(mask: np.ndarray, viewing: Viewing) -> int:
    """Fine shadows, as of leaves from the air, need a larger working size than broad ones."""
    height, width = mask.shape
    most = max(min(int(MOST_SHARE * mask.size / viewing.cell**2), MOST_CELLS), viewing.cells)
    inside = coverage(mask, grid_shape((height, width), most, viewing.cell)) > 0.5
    outline = np.count_nonzero(np.diff(inside, axis=0)) + np.count_nonzero(np.diff(inside, axis=1))
    thickness = 2 * (np.count_nonzero(inside) + 1) / (outline + 2)
    return int(np.clip(most * (THICKNESS / thickness) ** 2, viewing.cells, most))


def estimate(photo: Photo, mask: np.ndarray, model: IlluminationModel) -> Work[Removal]:
    yield Progress("Estimating the light", 0)
    viewing, device = model.viewing, photo.device
    shape = grid_shape(photo.shape, cell_count(mask, viewing), viewing.cell)
    sizes = [] if model.edge_network is None else edges.larger_sizes(shape, photo.shape)
    largest = working_copy(photo, sizes[-1] if sizes else shape)
    copy = WorkingCopy(resize(largest.rgb, shape), resized_mask(largest.valid, shape))
    shares = coverage(mask, shape)
    if (shares[copy.valid] == 1).all():
        return Repaint.nothing(photo)  # no light to go by
    outputs = run_network(model.network, device, image=copy.rgb * viewing.white, mask=shares)
    if "field" in outputs:
        field = backend.to_planes(outputs["field"])
    else:
        field = plain_field(outputs["depth"].clip(0, DEEPEST))
    rgb, logits, trim = copy.rgb, outputs["matte"][..., 0], None
    if model.edge_network is not None:
        logits, trim = edges.follow_edges(model.edge_network, device, rgb, logits, field)
    nearness = np.clip((REACH + signed_distance(shares > 0)) / (REACH / 2), 0, 1)
    matte = expit(logits) * nearness
    field = seams.mended(copy, matte, field)

    logits = logit(matte.clip(SUREST, 1 - SUREST))
    for done, size in enumerate(sizes, 1):
        assert model.edge_network is not None
        yield Progress("Following the edges", done / (len(sizes) + 1))
        rgb = resize(largest.rgb, size)
        logits, trim = edges.follow_edges(model.edge_network, device, rgb, logits, field)
    matte = np.clip((expit(logits) - FAINTEST) / (1 - FAINTEST - SUREST * 10), 0, 1)
    return Lighting(photo, add_detail(matte, brightness(rgb), 2, 0.05), field, trim)
