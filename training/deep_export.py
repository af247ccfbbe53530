"""The trained `deep` network as it is shipped: quantised, with compact features for adaptation."""

import cv2
import numpy as np
import torch
from torch import nn

from training import export
from training.corpus import Example
from training.deep_fit import SIZE
from training.deep_network import ShadowNetwork
from training.fitting import as_batch

DECODER_COMPONENTS = 16
TOKEN_COMPONENTS = 48


def principal_components(maps: list[torch.Tensor], count: int) -> nn.Conv2d:
    """A half-whitening projection, whose outputs have a total variance of 1."""
    vectors = torch.cat([grid.flatten(2)[0].T for grid in maps])
    variances, axes = torch.linalg.eigh(torch.cov(vectors.T))
    variances, axes = variances[-count:], axes[:, -count:]
    weights = (axes * variances**-0.25 / variances.sqrt().sum().sqrt()).T
    layer = nn.Conv2d(vectors.shape[1], count, 1)
    layer.weight.data, layer.bias.data = weights[..., None, None], -weights @ vectors.mean(0)
    return layer


class Shipped(nn.Module):
    def __init__(self, network: ShadowNetwork, examples: list[Example]) -> None:
        super().__init__()
        self.network = network.eval()
        squares = [cv2.resize(e.image, (SIZE, SIZE)).astype(np.float32) / 255 for e in examples]
        with torch.no_grad():
            features, tokens = zip(*(network(as_batch([s]))[2:] for s in squares), strict=True)
        self.features = principal_components(features, DECODER_COMPONENTS)
        self.tokens = principal_components(tokens, TOKEN_COMPONENTS)

    def forward(self, image: torch.Tensor) -> tuple[torch.Tensor, ...]:
        logits, _, features, tokens = self.network(image)
        return logits, self.features(features), self.tokens(tokens)


def ship(network: ShadowNetwork, examples: list[Example]) -> np.ndarray:
    inputs, outputs = {"image": torch.rand(1, 3, SIZE, SIZE + 48)}, ["logits", "features", "tokens"]
    graph = export.to_onnx(Shipped(network, examples), inputs, outputs)
    return export.as_array(export.halve_weights(export.quantise(graph)))
