"""Render the scenes that both networks train on: `python -m training.scenes DATA`."""

import argparse
from pathlib import Path

import mitsuba as mi
import numpy as np

from training import corpus
from training.scenes.layouts import LAYOUTS, Library
from training.scenes.tracing import trace


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--output", type=Path, default=Path("build/scenes"))
    parser.add_argument("--count", type=int, default=20 * len(LAYOUTS))
    arguments = parser.parse_args()
    arguments.output.mkdir(parents=True, exist_ok=True)
    mi.set_variant("llvm_ad_rgb")

    def pictures(*patterns: str) -> list[np.ndarray]:
        return [
            corpus.read(p) for pattern in patterns for p in sorted(arguments.data.glob(pattern))
        ]

    library = Library(
        textures=pictures("textures/[!d]*", "textures/doodle*"),
        terrain=pictures("overcast/*", "textures/overcastfield*"),
        pages=pictures("flat/train/images/*"),
    )
    for index in range(arguments.count):
        arrange = LAYOUTS[index % len(LAYOUTS)]
        path = arguments.output / f"{index:04}_{arrange.__name__}.npz"
        if not path.exists():
            rng = np.random.default_rng(index)
            trace(rng, arrange(rng, library), library).save(path)


if __name__ == "__main__":
    main()
