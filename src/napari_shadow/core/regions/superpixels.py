"""SLIC superpixels (Achanta et al., 2012)."""

import cv2
import numpy as np

from napari_shadow.core.compiled import compiled

ITERATIONS = 6
SMALLEST_STEP = 4.0


def slic(lab: np.ndarray, count: int, compactness: float = 10.0) -> np.ndarray:
    """About `count` connected superpixels of a CIELAB image, numbered from 0."""
    height, width = lab.shape[:2]
    step = max(SMALLEST_STEP, (height * width / count) ** 0.5)
    rows, columns = max(1, round(height / step)), max(1, round(width / step))
    y, x = np.meshgrid(
        (np.arange(rows) + 0.5) * height / rows - 0.5,
        (np.arange(columns) + 0.5) * width / columns - 0.5,
        indexing="ij",
    )
    colours = cv2.resize(lab, (columns, rows), interpolation=cv2.INTER_AREA)
    centres = np.dstack([colours, y, x]).reshape(-1, 5).astype(np.float32)
    planes = np.stack(cv2.split(cv2.GaussianBlur(lab, (0, 0), 0.8)))
    labels = np.zeros((height, width), np.int32)
    for _ in range(ITERATIONS):
        distances = np.full((height, width), 1e30, np.float32)
        _assign(planes, centres, int(step) + 1, (compactness / step) ** 2, distances, labels)
        sums = np.zeros((len(centres), 6))
        _accumulate(planes, labels, sums)
        occupied = sums[:, 5] > 0
        centres[occupied] = sums[occupied, :5] / sums[occupied, 5:]
    connected = np.full(height * width, -1, np.int32)
    queue, means = np.empty_like(connected), np.empty((height * width, 3), np.float32)
    smallest = int(step * step / 6)
    _connect(planes.reshape(3, -1), labels.ravel(), width, smallest, connected, queue, means)
    return connected.reshape(height, width)


# The kernels allocate nothing and use only scalar operations, which keeps their compilation short.
@compiled()
def _assign(
    planes: np.ndarray,
    centres: np.ndarray,
    reach: int,
    spatial_weight: float,
    distances: np.ndarray,
    labels: np.ndarray,
) -> None:
    height, width = labels.shape
    weight = np.float32(spatial_weight)
    for k in range(len(centres)):
        light, a, b = centres[k, 0], centres[k, 1], centres[k, 2]
        cy, cx = centres[k, 3], centres[k, 4]
        # Unsigned indices cannot wrap round, which lets the row vectorise.
        left, right = np.uint32(max(0, int(cx) - reach)), np.uint32(min(width, int(cx) + reach + 1))
        for y in range(max(0, int(cy) - reach), min(height, int(cy) + reach + 1)):
            dy = np.float32(y) - cy
            for x in range(left, right):
                dl, da, db = planes[0, y, x] - light, planes[1, y, x] - a, planes[2, y, x] - b
                dx = np.float32(x) - cx
                distance = dl * dl + da * da + db * db + weight * (dx * dx + dy * dy)
                closer = distance < distances[y, x]
                labels[y, x] = k if closer else labels[y, x]
                distances[y, x] = distance if closer else distances[y, x]


@compiled(fastmath=False)
def _accumulate(planes: np.ndarray, labels: np.ndarray, sums: np.ndarray) -> None:
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            k = np.uint32(labels[y, x])
            for channel in range(3):
                sums[k, channel] += planes[channel, y, x]
            sums[k, 3] += y
            sums[k, 4] += x
            sums[k, 5] += 1


@compiled(fastmath=False)
def _connect(
    colours: np.ndarray,
    labels: np.ndarray,
    width: int,
    smallest: int,
    result: np.ndarray,
    queue: np.ndarray,
    means: np.ndarray,
) -> None:
    """Number the connected pieces; a small one joins the numbered neighbour nearest in colour."""
    count, total = 0, len(labels)
    for start in range(total):
        if result[start] >= 0:
            continue
        result[start], queue[0] = count, start
        head, size = 0, 1
        while head < size:
            pixel = queue[head]
            head += 1
            x = pixel % width
            for near in (pixel - width, pixel + width, pixel - (x > 0), pixel + (x < width - 1)):
                if 0 <= near < total and result[near] < 0 and labels[near] == labels[start]:
                    result[near], queue[size] = count, near
                    size += 1
        for channel in range(3):
            channel_sum = 0.0
            for index in range(size):
                channel_sum += colours[channel, queue[index]]
            means[count, channel] = channel_sum / size
        if size >= smallest or count == 0:
            count += 1
            continue
        best, least = 0, 1e30
        for index in range(size):
            pixel = queue[index]
            x = pixel % width
            for near in (pixel - width, pixel + width, pixel - (x > 0), pixel + (x < width - 1)):
                if 0 <= near < total and 0 <= result[near] < count:
                    gap = 0.0
                    for channel in range(3):
                        gap += (means[result[near], channel] - means[count, channel]) ** 2
                    if gap < least:
                        best, least = result[near], gap
        for index in range(size):
            result[queue[index]] = best
