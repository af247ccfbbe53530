"""Find and remove shadows in single photos."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from napari_shadow.api import (
        Detection,
        Model,
        ShadowError,
        detect,
        load_model,
        remove,
        segment,
        train,
    )
    from napari_shadow.measuring.api import Measurements, measure

# ONNX Runtime reads this once, as it is imported. Later is too late to stop its uploader.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

__all__ = [
    "Detection",
    "Measurements",
    "Model",
    "ShadowError",
    "detect",
    "load_model",
    "measure",
    "remove",
    "segment",
    "train",
]


def __getattr__(name: str) -> Any:
    # The numerical stack loads on first use, so that `--help` and napari's start-up stay quick.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = "measuring.api" if name in ("Measurements", "measure") else "api"
    return getattr(import_module(f"napari_shadow.{module}"), name)


def __dir__() -> list[str]:
    return __all__
