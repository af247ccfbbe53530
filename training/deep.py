"""Rebuild the bundled `deep` model: `python -m training.deep DATA`."""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from napari_shadow.core.detection import deep
from napari_shadow.core.learning.platt import Sigmoid, fit_sigmoid
from napari_shadow.core.model import DeepModel
from napari_shadow.core.photo import as_photo, coverage
from napari_shadow.core.progress import finish
from napari_shadow.io.models import WEIGHTS, Model
from training import corpus
from training.deep_export import ship
from training.deep_fit import PHASES, fit_network
from training.fitting import Phase

SHORT_PHASES = (Phase(500, 1.0, True),)
# Of 0.1 to 0.5, the least balanced error on validation.
THRESHOLD = 0.2
CALIBRATION_STRIDE = 97


def calibrate(model: DeepModel, examples: list[corpus.Example]) -> Sigmoid:
    logits, truths = [], []
    for example in examples:
        found = finish(deep.run(as_photo(example.image), model)).logits
        logits.append(found.ravel()[::CALIBRATION_STRIDE])
        truths.append(coverage(example.mask, found.shape).ravel()[::CALIBRATION_STRIDE] > 0.5)
    return fit_sigmoid(np.concatenate(logits), np.concatenate(truths))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds ucf, uiuc, sbu and srd, each with train")
    parser.add_argument("--output", type=Path, default=WEIGHTS)
    parser.add_argument("--checkpoints", type=Path, default=Path("build"))
    parser.add_argument(
        "--without", choices=corpus.SETS, help="a short run that never sees this set"
    )
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    data, left_out = arguments.data, arguments.without
    name, phases = (f"deep-without-{left_out}", SHORT_PHASES) if left_out else ("deep", PHASES)
    sets = [s for s in corpus.SETS if s != left_out]
    arguments.checkpoints.mkdir(parents=True, exist_ok=True)
    checkpoint = arguments.checkpoints / f"{name}.safetensors"
    network = fit_network(data, sets, phases, arguments.seed, checkpoint)

    # SRD has many photos of each scene, so a quarter of them weighs enough.
    held_out = [
        e for s in sets for e in corpus.load(data, s, "validation")[:: 4 if s == "srd" else 1]
    ]
    model = DeepModel(ship(network, held_out), Sigmoid(-1.0, 0.0), THRESHOLD)
    model = replace(model, sigmoid=calibrate(model, held_out))
    photos = sum(len(corpus.photo_paths(data, s, "fit")) for s in sets)
    folder = arguments.checkpoints if left_out else arguments.output
    Model("deep", photos, deep=model).save(folder / f"{name}.shadowmodel")


if __name__ == "__main__":
    main()
