"""Rebuild the bundled LooKOP models: `python -m training.lookop DATA`."""

import argparse
from dataclasses import replace
from pathlib import Path

from napari_shadow import jobs
from napari_shadow.core.model import FORMS
from napari_shadow.core.progress import finish
from napari_shadow.core.training.examples import TrainingSettings
from napari_shadow.io.datasets import Entry, Examples, list_dataset
from napari_shadow.io.models import WEIGHTS

# By photo count SRD's close-ups would drown the rest, so each set gets a share of the weight.
SHARES = {"ucf": 0.3, "sbu": 0.35, "srd": 0.27, "uiuc": 0.08}
REGIONS = {"extended": 6000, "paper": 3000}  # the paper's form keeps its regions as the model


def weighted_entries(data: Path) -> list[Entry]:
    entries = []
    for name, share in SHARES.items():
        found = list_dataset(data / name / "train")
        entries += [replace(entry, weight=share / len(found)) for entry in found]
    return entries


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds ucf, uiuc, sbu and srd, each with train")
    parser.add_argument("--output", type=Path, default=WEIGHTS)
    parser.add_argument("--form", choices=FORMS, action="append")
    arguments = parser.parse_args()
    examples = Examples(weighted_entries(arguments.data))
    for form in arguments.form or FORMS:
        settings = TrainingSettings(form, regions=REGIONS[form])
        model = finish(jobs.train(examples, "lookop-mrf", settings, "cpu"))
        model.save(arguments.output / f"{form}.shadowmodel")


if __name__ == "__main__":
    main()
