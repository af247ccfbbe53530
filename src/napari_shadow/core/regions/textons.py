"""The MR8 filter bank and textons (Varma and Zisserman, 2005)."""

from collections.abc import Callable
from functools import cache, lru_cache

import cv2
import numpy as np

from napari_shadow.core import backend
from napari_shadow.core.backend import Array, Device

TEXTONS = 128
RADIUS = 24
SCALES = (1, 2, 4)
ORIENTATIONS = 6
ISOTROPIC_SIGMA = 10
STRIDE = 2  # histograms need only a sample of each region's pixels
GAUSSIAN = 3  # the one response that follows brightness and not contrast
WEBER_CONSTANT = 0.03
LEAST_CONTRAST = 2.0  # in L*; below it a photo is flat, and its noise is not amplified


@cache
def filter_bank() -> np.ndarray:
    """2 x 19 filters of unit L1 norm: 18 edges and the Gaussian; 18 bars and its Laplacian."""
    y, x = np.mgrid[-RADIUS : RADIUS + 1, -RADIUS : RADIUS + 1].astype(float)
    edges, bars = [], []
    for sigma in SCALES:
        for angle in np.arange(ORIENTATIONS) * np.pi / ORIENTATIONS:
            along = x * np.cos(angle) + y * np.sin(angle)
            across = y * np.cos(angle) - x * np.sin(angle)
            envelope = np.exp(-((along / 3) ** 2 + across**2) / (2 * sigma**2))
            edges.append(across * envelope)
            bars.append((across**2 - sigma**2) * envelope)
    squared = x**2 + y**2
    gaussian = np.exp(-squared / (2 * ISOTROPIC_SIGMA**2))
    bank = np.array([[*edges, gaussian], [*bars, (squared - 2 * ISOTROPIC_SIGMA**2) * gaussian]])
    bank -= bank.mean(axis=(2, 3), keepdims=True)
    bank[0, -1] = gaussian
    return bank / np.abs(bank).sum(axis=(2, 3), keepdims=True)


@lru_cache(maxsize=2)
def _spectra(height: int, width: int, put: Callable[[Array], Array]) -> Array:
    """Two real filters ride in one complex one. Laid out as `mr8_responses` folds them."""
    first, second = filter_bank()
    filters = put((first + 1j * second).astype(np.complex64))
    fft = backend.fft(filters)
    return _aliases(fft.fft(fft.fft(filters, n=width, axis=2), n=height, axis=1))


def _aliases(spectra: Array) -> Array:
    """N x H x W spectra as STRIDE² x N blocks, whose sum is the spectrum of the subsample."""
    xp = backend.namespace(spectra)
    count, height, width = spectra.shape
    blocks = xp.reshape(spectra, (count, STRIDE, height // STRIDE, STRIDE, width // STRIDE))
    blocks = xp.permute_dims(blocks, (1, 3, 0, 2, 4))
    return xp.reshape(blocks, (STRIDE**2, count, height // STRIDE, width // STRIDE))


def standardise(lightness: np.ndarray, valid: np.ndarray) -> np.ndarray:
    sample = lightness[valid] if valid.any() else lightness
    return (lightness - sample.mean()) / max(sample.std(), LEAST_CONTRAST)


def mr8_responses(image: np.ndarray, device: Device) -> Array:
    """The 8 maximum responses at every STRIDE-th pixel of a grey image, as 8 x H x W."""
    height, width = image.shape
    size = [
        STRIDE * cv2.getOptimalDFTSize(-(-side // STRIDE) + 2 * RADIUS // STRIDE)
        for side in image.shape
    ]
    margins = [(RADIUS, size[axis] - image.shape[axis] - RADIUS) for axis in (0, 1)]
    padded = device.put(np.pad(image, margins, mode="symmetric").astype(np.complex64))
    xp, fft = backend.namespace(padded), backend.fft(padded)
    spectrum = _aliases(fft.fftn(padded)[None, ...]) / STRIDE**2
    filters = _spectra(*size, device.put)
    folded = spectrum[0, ...] * filters[0, ...]
    for alias in range(1, STRIDE**2):
        folded += spectrum[alias, ...] * filters[alias, ...]
    start = 2 * RADIUS // STRIDE
    rows, columns = -(-height // STRIDE), -(-width // STRIDE)
    both = fft.ifftn(folded, axes=(1, 2))[:, start : start + rows, start : start + columns]
    responses = []
    for part in (xp.real(both), xp.imag(both)):
        oriented = xp.reshape(xp.abs(part[:-1, ...]), (len(SCALES), ORIENTATIONS, rows, columns))
        responses += [xp.max(oriented, axis=1), part[-1:, ...]]
    return xp.concat(responses)


def weber_normalise(responses: Array) -> Array:
    """Compress the contrast of 8 x ... responses, and return one row per pixel."""
    xp = backend.namespace(responses)
    flat = xp.reshape(responses, (8, -1))
    norm = xp.sqrt(xp.sum(flat * flat, axis=0)) + 1e-9
    return (flat * (xp.log1p(norm / WEBER_CONSTANT) / norm)).T


def nearest_textons(responses: Array, textons: np.ndarray) -> Array:
    """The texton of each pixel of 8 x ... responses."""
    xp = backend.namespace(responses)
    vectors = weber_normalise(responses)
    directions = backend.on_device_of(np.ascontiguousarray(textons.T), responses)
    offsets = backend.on_device_of((textons**2).sum(axis=1) / 2, responses)
    count = vectors.shape[0]
    block = 2048 if backend.on_host(responses) else count  # the scores stay in the CPU's cache
    nearest = [
        xp.argmax(vectors[start : min(start + block, count), :] @ directions - offsets, axis=1)
        for start in range(0, count, block)
    ]
    return xp.reshape(xp.concat(nearest), responses.shape[1:])


def learn_textons(vectors: np.ndarray, seed: int) -> np.ndarray:
    """Cluster Weber-normalised responses with k-means."""
    from sklearn.cluster import KMeans

    vectors = np.unique(vectors, axis=0)
    if len(vectors) <= TEXTONS:
        return np.resize(vectors, (TEXTONS, 8)).astype(np.float32)
    clusters = KMeans(TEXTONS, n_init=1, max_iter=40, random_state=seed).fit(vectors)
    return clusters.cluster_centers_.astype(np.float32)
