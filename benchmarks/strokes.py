"""A simulated user dabs the thickest remaining error: `python -m benchmarks.strokes DATA`."""

import io
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout

import cv2
import numpy as np

from benchmarks.tables import data_parser, heading, row
from napari_shadow import jobs
from napari_shadow.core import metrics
from napari_shadow.core.detection.result import conclude
from napari_shadow.core.masks import LIT, SHADOW
from napari_shadow.core.photo import Photo
from napari_shadow.core.progress import finish
from napari_shadow.io.datasets import Examples, list_dataset

RADIUS = 5
DABS = (0, 1, 3, 5, 10)
Predict = Callable[[np.ndarray], np.ndarray]


def add_dab(strokes: np.ndarray, found: np.ndarray, truth: np.ndarray) -> None:
    """In the middle of the thickest error, and no wider than that error."""
    errors = {SHADOW: truth & ~found, LIT: found & ~truth}
    depths = {
        mark: cv2.distanceTransform(np.pad(wrong, 1).view(np.uint8), cv2.DIST_L2, 5)[1:-1, 1:-1]
        for mark, wrong in errors.items()
    }
    mark = max(depths, key=lambda mark: depths[mark].max())
    if depth := depths[mark].max():
        y, x = np.unravel_index(depths[mark].argmax(), truth.shape)
        cv2.circle(strokes, (int(x), int(y)), int(min(RADIUS, depth - 1)), mark, -1)


def correct(predict: Predict, truth: np.ndarray, dabs: int) -> Iterator[tuple[np.ndarray, ...]]:
    """The strokes and the mask, before the first dab and after each."""
    strokes = np.zeros(truth.shape, np.uint8)
    for _ in range(dabs + 1):
        found = predict(strokes)
        yield strokes.copy(), found
        add_dab(strokes, found, truth)


def predictor(photo: Photo, method: str) -> Predict:
    analysis = finish(jobs.analyse(photo, method, None))
    return lambda strokes: conclude(photo, analysis, strokes).mask


def convpaint(photo: Photo, strokes: np.ndarray, features: str) -> np.ndarray:
    """It starts from nothing, so it predicts one class until it has dabs of both."""
    from napari_convpaint.convpaint_model import ConvpaintModel

    if not {SHADOW, LIT} <= set(np.unique(strokes)):
        return np.full(photo.shape, SHADOW in strokes)
    model = ConvpaintModel(fe_name=features)
    model.set_params(channel_mode="rgb", ignore_warnings=True)
    image = photo.pixels.transpose(2, 0, 1)
    with redirect_stdout(io.StringIO()):
        model.train(image, strokes)
    return model.segment(image) == SHADOW


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--method", action="append")
    parser.add_argument(
        "--convpaint", metavar="FEATURES", help="also give it the dabs made for deep"
    )
    arguments = parser.parse_args()
    heading("BER on sbu/test", *(f"{count} dabs" for count in DABS))
    for method in arguments.method or ["deep", "lookop-mrf"]:
        totals, peer = ({count: metrics.MaskErrors() for count in DABS} for _ in range(2))
        for example in Examples(list_dataset(arguments.data / "sbu" / "test")):
            steps = list(correct(predictor(example.photo, method), example.mask, max(DABS)))
            for count in DABS:
                totals[count] += metrics.mask_errors(steps[count][1], example.mask)
            for count in (3, 10) if arguments.convpaint and method == "deep" else ():
                theirs = convpaint(example.photo, steps[count][0], arguments.convpaint)
                peer[count] += metrics.mask_errors(theirs, example.mask)
        for name, errors in ((method, totals), (f"convpaint, {arguments.convpaint}", peer)):
            if errors[10].photos:
                row(
                    name,
                    *(f"{e.summary()['ber']:.2f}" if e.photos else "" for e in errors.values()),
                )


if __name__ == "__main__":
    main()
