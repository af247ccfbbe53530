"""`deep` on sets that it never saw, and adapted to them: `python -m benchmarks.unseen DATA MODELS`.

MODELS holds the results of `python -m training.deep DATA --without SET` for each set.
"""

from pathlib import Path

import numpy as np

import napari_shadow as ns
from benchmarks.tables import SETS, data_parser, heading, row
from napari_shadow.core.metrics import MaskErrors, mask_errors
from napari_shadow.io.datasets import Examples, list_dataset

PHOTOS = 5
DRAWS = 3


def errors(examples: list, model: ns.Model) -> list[MaskErrors]:
    return [mask_errors(ns.detect(e.photo.pixels, model=model).mask, e.mask) for e in examples]


def ber(photos: list[MaskErrors]) -> float:
    return sum(photos, MaskErrors()).summary()["ber"]


if __name__ == "__main__":
    parser = data_parser(__doc__)
    parser.add_argument("models", type=Path)
    parser.add_argument("sets", nargs="*")
    arguments = parser.parse_args()
    heading("Set left out", "BER", f"On the rest, before → after adapting on {PHOTOS}")
    for name in arguments.sets or SETS:
        base = ns.load_model(arguments.models / f"deep-without-{name}.shadowmodel")
        examples = list(Examples(list_dataset(arguments.data / name / "test")))
        before, changes = errors(examples, base), []
        for draw in range(DRAWS):
            chosen, rest = np.split(
                np.random.default_rng(draw).permutation(len(examples)), [PHOTOS]
            )
            images, masks = zip(
                *((examples[i].photo.pixels, examples[i].mask) for i in chosen), strict=True
            )
            adapted = ns.train(images, masks, "deep", base=base)
            after = errors([examples[i] for i in rest], adapted)
            changes.append(f"{ber([before[i] for i in rest]):.1f} → {ber(after):.1f}")
        row(name, ber(before), ", ".join(changes))
