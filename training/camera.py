"""What air, lenses and cameras do to a picture. Images are float32 sRGB in 0..1."""

from dataclasses import dataclass

import cv2
import numpy as np

from training.chance import Rng, log_uniform

GAMMA = 2.2
LUMA = np.array([0.3, 0.59, 0.11])
CURVE_STEPS = 2048


@dataclass(frozen=True)
class Camera:
    mixing: np.ndarray  # exposure, white balance and saturation
    curves: np.ndarray  # CURVE_STEPS x 3: haze, contrast and black level

    def develop(self, image: np.ndarray) -> np.ndarray:
        levels = cv2.transform(image, self.mixing * (CURVE_STEPS - 1)).clip(0, CURVE_STEPS - 1)
        return cv2.LUT((levels + 0.5).astype(np.uint16), self._table)

    @property
    def _table(self) -> np.ndarray:
        table = np.empty((1, 2**16, 3), np.float32)
        table[0, :CURVE_STEPS] = self.curves
        return table


def saturating(factor: float) -> np.ndarray:
    return factor * np.eye(3) + (1 - factor) * LUMA


def random_camera(
    rng: Rng, *, haze: float = 0.1, punch: float = 0.25, grey: float = 0.03
) -> Camera:
    """The options are the chances of hazy air, of boosted contrast and colour, and of no colour."""
    is_hazy, is_punchy, is_grey = rng.random(3) < (haze, punch, grey)
    saturation = log_uniform(rng, 1, 1.7) if is_punchy else log_uniform(rng, 0.65, 1.25)
    saturation *= not is_grey
    gain = np.exp(rng.normal(-0.02, 0.15) + rng.normal(0, 0.05, 3))
    mixing = saturating(saturation) @ np.diag(gain)
    curves = np.linspace(0, 1, CURVE_STEPS)[:, None] ** log_uniform(rng, 0.78, 1.25) * np.ones(3)
    if is_hazy:
        tint = rng.uniform(0, 0.55) * np.array([-0.7, -0.2, 1]) + rng.normal(0, 0.08, 3)
        veil = log_uniform(rng, 0.008, 0.17) * np.exp(tint * (not is_grey))
        curves = (curves**GAMMA * rng.uniform(0.6, 1.5) + veil).clip(0, 1) ** (1 / GAMMA)
    if is_punchy:
        curves += rng.uniform(0, 0.8) * (curves * curves * (3 - 2 * curves) - curves)
        black = rng.uniform(0, 0.07)
        curves = (curves - black) / (1 - black)
    return Camera(mixing.astype(np.float32), curves.clip(0, 1))


def soften(rng: Rng, image: np.ndarray) -> np.ndarray:
    """As a small picture looks when it is enlarged, with the halo of sharpening at times."""
    side = round(len(image) / rng.uniform(1, 2.2))
    small = cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA)
    if rng.random() < 0.4:
        small += rng.uniform(0, 0.8) * (small - cv2.GaussianBlur(small, (0, 0), 1))
    return cv2.resize(record(rng, small), image.shape[1::-1])


def record(rng: Rng, image: np.ndarray, noise: float = 2) -> np.ndarray:
    """Add sensor noise and JPEG blocks, so that a rendered shadow is no cleaner than a real one."""
    grain = rng.standard_normal(image.shape[:2], np.float32)[..., None] * rng.uniform(0, noise)
    pixels = np.clip(image * 255 + grain + 0.5, 0, 255).astype(np.uint8)
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(70, 99))]
    _, data = cv2.imencode(".jpg", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), quality)
    return cv2.imdecode(data, cv2.IMREAD_COLOR_RGB).astype(np.float32) / 255
