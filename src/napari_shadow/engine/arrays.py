"""A whole result in memory."""

from dataclasses import dataclass, replace

import numpy as np

from napari_shadow.core.backend import Device
from napari_shadow.core.detection.result import Detection, Judgement
from napari_shadow.core.progress import Progress, Work, as_subtask, finish
from napari_shadow.engine.choices import Choices
from napari_shadow.engine.marks import NO_MARKS, Marks
from napari_shadow.engine.results import Part, analyse
from napari_shadow.engine.tally import Tally
from napari_shadow.io.photo_file import PhotoFile
from napari_shadow.io.sources import Source


@dataclass(frozen=True)
class Whole:
    tally: Tally
    valid: np.ndarray | None
    detection: Detection | None  # None unless the detector ran
    relit: PhotoFile | None
    matte: np.ndarray | None  # if it was asked for
    device: Device


def compute(
    source: Source, choices: Choices, marks: Marks = NO_MARKS, *, matte: bool = False
) -> Work[Whole]:
    result = yield from as_subtask(analyse(source, choices, marks), 0, 0.8)
    windows = result.windows()
    if len(windows) == 1:
        part = yield from result.render(windows[0])
        found = part.matte() if matte else None
        return Whole(
            Tally.of(part), part.photo.valid, part.detection, part.relit, found, part.photo.device
        )

    planes: dict[str, np.ndarray] = {}
    tally, threshold = Tally(), 0.5
    for done, window in enumerate(windows):
        yield Progress("Rendering", 0.8 + 0.2 * done / len(windows))
        part = finish(result.render(window))
        tally += Tally.of(part)
        for name, values in _planes_of(part, matte).items():
            if name not in planes:
                planes[name] = np.empty((*source.shape, *values.shape[2:]), values.dtype)
            planes[name][window] = values
        if part.detection and (part.photo.valid is None or part.photo.valid.any()):
            threshold = part.detection.threshold
    valid = None if planes["valid"].all() else planes["valid"]
    detection = relit = None
    if part.detection:
        judgement = Judgement(tally.status, planes["zone"])
        detection = Detection(planes["mask"], planes["probability"], threshold, valid, judgement)
    if part.relit:
        relit = replace(source.read(np.s_[:, :]), pixels=planes["relit"])
    return Whole(tally, valid, detection, relit, planes.get("matte"), part.photo.device)


def _planes_of(part: Part, matte: bool) -> dict[str, np.ndarray]:
    everywhere = np.ones(part.photo.shape, bool)
    planes = {"valid": everywhere if part.photo.valid is None else part.photo.valid}
    if found := part.detection:
        zone = found.judgement.removal_zone
        planes |= {"mask": found.mask, "probability": found.probability}
        planes["zone"] = everywhere if zone is None else zone
    if part.relit:
        planes["relit"] = part.relit.pixels
    return planes | ({"matte": part.matte()} if matte else {})
