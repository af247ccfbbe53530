"""Rebuild the bundled `deep` model: `python -m training.deep DATA`."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from napari_shadow.core.detection import deep
from napari_shadow.core.learning.platt import Sigmoid, fit_sigmoid
from napari_shadow.core.model import CloseUp, DeepModel
from napari_shadow.core.photo import as_photo, coverage
from napari_shadow.core.progress import finish
from napari_shadow.io.models import Model
from training import corpus
from training.command import parse_arguments
from training.daylight import fit_daylight
from training.deep_export import VIEWING, ship
from training.deep_fit import fit_network
from training.deep_network import ShadowNetwork
from training.deep_samples import Sampler

THRESHOLD = 0.3
CLOSE_UP = CloseUp(least_reduction=1.6, most_across=4, sure=0.12, doubtful=0.3)
CALIBRATION_STRIDE = 97
# Every so many photos of these sets show the rounding what the layers' inputs are like.
ROUNDING_STRIDES = {
    "sbu": 14,
    "ucf": 18,
    "srd": 150,
    "aerial": 18,
    "field": 20,
    "flat": 12,
    "objects": 150,
}


def calibrate(model: DeepModel, examples: list[corpus.Example]) -> Sigmoid:
    logits, truths = [], []
    for example in examples:
        found = finish(deep.run(as_photo(example.image), model)).logits
        logits.append(found.ravel()[::CALIBRATION_STRIDE])
        truths.append(coverage(example.mask, found.shape).ravel()[::CALIBRATION_STRIDE] > 0.5)
    return fit_sigmoid(np.concatenate(logits), np.concatenate(truths))


def finished_model(network: ShadowNetwork, sampler: Sampler, data: Path, seed: int) -> Model:
    probe = fit_daylight(network, sampler, seed)
    typical = [
        e for name, n in ROUNDING_STRIDES.items() for e in corpus.load(data, name, "fit")[::n]
    ]
    model = DeepModel(
        ship(network, typical, probe), Sigmoid(-1.0, 0.0), THRESHOLD, VIEWING, CLOSE_UP
    )
    # SRD has many photos of each scene, so a fifth of them weighs enough.
    strides = {"ucf": 1, "sbu": 1, "srd": 5}
    held_out = [
        e for name, n in strides.items() for e in corpus.load(data, name, "validation")[::n]
    ]
    photos = sum(
        len(corpus.photo_paths(data, name, "fit")) for name in corpus.PHOTO_SETS if name != "uiuc"
    )
    return Model("deep", photos, deep=replace(model, sigmoid=calibrate(model, held_out)))


def main() -> None:
    arguments = parse_arguments(__doc__)
    sampler = Sampler(arguments.data, arguments.work / "scenes")
    network = fit_network(sampler, arguments.work, arguments.seed)
    model = finished_model(network, sampler, arguments.data, arguments.seed)
    model.save(arguments.output / "deep.shadowmodel")


if __name__ == "__main__":
    main()
