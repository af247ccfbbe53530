"""Rebuild the bundled `illumination` model: `python -m training.illumination DATA`."""

import torch

from napari_shadow.core.model import IlluminationModel, Viewing
from napari_shadow.core.removal.light_model import CHANNELS
from napari_shadow.io.models import Model
from training import corpus, export
from training.command import parse_arguments
from training.illumination_fit import fit_network
from training.illumination_network import CELL, IlluminationNetwork

VIEWING = Viewing(CELL, 300, 1.0)


def ship(network: IlluminationNetwork) -> IlluminationModel:
    def blanks(**channels: int) -> dict[str, torch.Tensor]:
        return {name: torch.rand(1, count, 192, 256) for name, count in channels.items()}

    light = export.to_onnx(network.light, blanks(image=3, mask=1), ["matte", "field"])
    edge_inputs = blanks(image=3, logits=1, field=CHANNELS)
    edges = export.to_onnx(network.edges, edge_inputs, ["change", "trim"])
    return IlluminationModel(export.as_array(light), VIEWING, export.as_array(edges))


def main() -> None:
    arguments = parse_arguments(__doc__)
    network = fit_network(arguments.data, arguments.work, arguments.seed)
    photos = len(corpus.photo_paths(arguments.data, "srd", "fit"))
    model = Model("illumination", photos, illumination=ship(network))
    model.save(arguments.output / "illumination.shadowmodel")


if __name__ == "__main__":
    main()
