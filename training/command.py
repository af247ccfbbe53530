"""The command line that both networks' scripts share."""

import argparse
from pathlib import Path

from napari_shadow.io.models import WEIGHTS


def parse_arguments(description: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="holds the sets that the model card lists")
    parser.add_argument("--output", type=Path, default=WEIGHTS)
    parser.add_argument(
        "--work", type=Path, default=Path("build"), help="holds scenes/, and gets the checkpoints"
    )
    parser.add_argument("--seed", type=int, default=0)
    return parser.parse_args()
