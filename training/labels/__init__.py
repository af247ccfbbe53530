"""Labels for photos that came with none. They are model-labelled: no person checked them.

`points.csv` has points on aerial and field photos, chosen among their dark places. Only points on
which the labelling model was sure are kept. `shadowless.txt` names photos of water, dark backdrops
and overcast days, and `sunless.txt` names some taken at night or dusk.
"""

import csv
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

FOLDER = Path(__file__).parent


class Point(NamedTuple):
    row: int
    column: int
    is_shade: bool


def points() -> dict[str, list[Point]]:
    found = defaultdict(list)
    for row in csv.DictReader((FOLDER / "points.csv").read_text().splitlines()):
        point = Point(int(row["row"]), int(row["column"]), row["label"] == "shadow")
        found[row["photo"]].append(point)
    return dict(found)


def names(listing: str) -> set[str]:
    return set((FOLDER / f"{listing}.txt").read_text().split())
