"""The trained parts that methods use. These fields are the layout of a `.shadowmodel` file."""

from dataclasses import dataclass

import numpy as np

from napari_shadow.core.graph_check import check_self_contained
from napari_shadow.core.learning.kernels import KernelClassifier
from napari_shadow.core.learning.platt import Sigmoid
from napari_shadow.core.regions.features import PART_SIZES
from napari_shadow.core.regions.segmentation import SegmentationSettings
from napari_shadow.core.regions.textons import TEXTONS

FORMS = ("extended", "paper")
DISPARITY_FEATURES = 7
NEIGHBOUR_FEATURES = 9
DEEP_FEATURES = 67


def _check(form: str, textons: np.ndarray) -> None:
    if form not in FORMS or textons.shape != (TEXTONS, 8):
        raise ValueError("its form or its textons are invalid")


def _check_sizes(classifier: KernelClassifier | None, sizes: dict[str, int]) -> None:
    supports = classifier.supports if classifier else {}
    if any(values.shape[1:] != (sizes.get(part),) for part, values in supports.items()):
        raise ValueError("a classifier has features of the wrong size")


@dataclass(frozen=True)
class LookopModel:
    form: str
    segmentation: SegmentationSettings
    textons: np.ndarray
    classifier: KernelClassifier
    disparity: KernelClassifier | None  # None if no training photo had a shadow's edge in it
    affinity_weight: float
    disparity_weight: float

    def __post_init__(self) -> None:
        _check(self.form, self.textons)
        _check_sizes(self.classifier, PART_SIZES)
        _check_sizes(self.disparity, {"pair": DISPARITY_FEATURES})


@dataclass(frozen=True)
class RelightModel:
    form: str
    textons: np.ndarray
    classifier: KernelClassifier

    def __post_init__(self) -> None:
        _check(self.form, self.textons)
        _check_sizes(self.classifier, {"pair": NEIGHBOUR_FEATURES})


@dataclass(frozen=True)
class Correction:
    """What a site's photos add to the network's logits: a sum of Gaussians in feature space."""

    supports: np.ndarray
    alphas: np.ndarray

    def __post_init__(self) -> None:
        if self.supports.shape != (*self.alphas.shape, DEEP_FEATURES) or self.alphas.ndim != 1:
            raise ValueError("a correction's arrays do not fit together")


@dataclass(frozen=True)
class DeepModel:
    """It holds its own network, so that it gives the same masks whatever is bundled later."""

    network: np.ndarray  # the bytes of an ONNX graph
    sigmoid: Sigmoid  # calibrates the logits
    threshold: float
    correction: Correction | None = None

    def __post_init__(self) -> None:
        check_self_contained(self.network)
        if not 0 < self.threshold < 1:
            raise ValueError("its threshold is not a probability")


@dataclass(frozen=True)
class IlluminationModel:
    network: np.ndarray

    def __post_init__(self) -> None:
        check_self_contained(self.network)


@dataclass(frozen=True)
class ModelParts:
    method: str  # the method that it was trained for
    photos: int
    lookop: LookopModel | None = None
    relight: RelightModel | None = None
    deep: DeepModel | None = None
    illumination: IlluminationModel | None = None
