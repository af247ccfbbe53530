"""Rebuild the bundled `illumination` model: `python -m training.illumination DATA`."""

import argparse
from pathlib import Path

import torch

from napari_shadow.core.model import IlluminationModel
from napari_shadow.io.models import WEIGHTS, Model
from training import corpus, export
from training.illumination_fit import PHASES, fit_network
from training.illumination_network import HEADS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds ucf, uiuc, sbu and srd, each with train")
    parser.add_argument("--output", type=Path, default=WEIGHTS)
    parser.add_argument("--checkpoints", type=Path, default=Path("build"))
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    arguments.checkpoints.mkdir(parents=True, exist_ok=True)
    checkpoint = arguments.checkpoints / "illumination.safetensors"
    network = fit_network(arguments.data, PHASES, arguments.seed, checkpoint)
    inputs = {"image": torch.rand(1, 3, 192, 256), "mask": torch.rand(1, 1, 192, 256)}
    export.fuse_attention(HEADS)
    graph = export.halve_weights(export.to_onnx(network, inputs, ["matte", "depth"]))
    photos = len(corpus.photo_paths(arguments.data, "srd", "fit"))
    model = Model("illumination", photos, illumination=IlluminationModel(export.as_array(graph)))
    model.save(arguments.output / "illumination.shadowmodel")


if __name__ == "__main__":
    main()
