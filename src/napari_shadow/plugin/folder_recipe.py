"""The recipe of Process folder. It imports no napari, since it travels to workers."""

from dataclasses import dataclass

import numpy as np

from napari_shadow import jobs
from napari_shadow.batch.recipe import Recipe
from napari_shadow.core.photo import Photo
from napari_shadow.core.progress import Work
from napari_shadow.core.removal.lighting import Removal
from napari_shadow.io.models import load_model


@dataclass(frozen=True)
class TwoModelRecipe(Recipe):
    """For a remover whose bundled model cannot run the chosen detector."""

    remover_model: str = "paper"

    def estimate_removal(self, photo: Photo, mask: np.ndarray) -> Work[Removal]:
        return jobs.estimate_removal(photo, mask, self.remover, load_model(self.remover_model))
