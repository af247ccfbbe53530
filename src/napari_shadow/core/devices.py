"""Which device runs a job, and finishing on the CPU when the GPU's memory runs out."""

import warnings
from collections.abc import Callable
from dataclasses import replace

from napari_shadow.core import backend
from napari_shadow.core.backend import CPU, Device
from napari_shadow.core.errors import ShadowError
from napari_shadow.core.progress import Progress, Work

DEVICES = ("auto", "cpu", "cuda")
# Below this, most of a photo's time is spent at the working size, in steps that stay on the CPU.
LEAST_MEGAPIXELS = 4
LEAST_PHOTOS = 5  # in one run over files
FEW_PHOTOS = Device("cpu", f"under {LEAST_PHOTOS} photos are done before a GPU has started")
FALLBACK = Device("cpu", "the GPU ran out of memory")


def choose_device(name: str, pixels: int | None = None) -> Device:
    """For a photo of so many `pixels`, or with None for training."""
    if name not in DEVICES:
        raise ShadowError(f"There is no device called {name!r}; choose from {', '.join(DEVICES)}.")
    if name == "cpu":
        return CPU
    if name == "auto" and pixels is not None and pixels < LEAST_MEGAPIXELS * 10**6:
        return Device("cpu", f"a photo under {LEAST_MEGAPIXELS} MP is too little work for a GPU")
    gpu = backend.find_gpu()
    if name == "auto":
        return gpu
    if gpu.name == "cpu":
        raise ShadowError(f"The device 'cuda' cannot be used: {gpu.reason}.")
    return replace(gpu, reason=CPU.reason)


def run_on[T](name: str, pixels: int | None, start: Callable[[Device], Work[T]]) -> Work[T]:
    """Run `start(device)`. Each device that it gets is first yielded, with no stage."""
    device = choose_device(name, pixels)
    yield Progress("", 0, device)
    try:
        return (yield from start(device))
    except Exception as error:
        if device.name == "cpu" or not backend.is_out_of_memory(error):
            raise
        if name != "auto":
            raise ShadowError("The GPU ran out of memory; use the device auto or cpu.") from error
    finally:
        if device.release:
            device.release()
    warnings.warn("The GPU ran out of memory, so the work ran on the CPU.", stacklevel=2)
    yield Progress("", 0, FALLBACK)
    return (yield from start(FALLBACK))
