"""What the network's two outputs say of a photo as a whole, and of each shadow in it."""

from typing import NamedTuple

import cv2
import numpy as np

from napari_shadow.core.detection.result import NO_DIRECT_LIGHT, OK, UNSURE

TOSS_UP = (0.15, 0.7)  # probabilities that leave it open whether a place is shaded
WIDEST_EDGE = 7  # working pixels; a toss-up narrower than this is only a shadow's soft edge
LEAST_SHADE = 0.05  # of the photo; doubt is measured against at least this much shade
MOST_DOUBT = 0.5
REMOVABLE_SHARE = 0.7  # the chance that a place is to be removed, given that it is shade
DAPPLE_GAP = np.ones((9, 9), np.uint8)  # pieces that this bridges are one shadow
ZONE_MARGIN = np.ones((3, 3), np.uint8)


class Bar(NamedTuple):
    """The chance of being there to remove that a shadow needs."""

    each_pixel: float
    on_average: float
    largest: float  # of the photo


# The network is less sure of small shadows, and a mistake on one does less harm.
BARS = (Bar(0.7, 0.85, 1.0), Bar(0.5, 0.75, 0.02))
# Many small shadows, as in an orchard, are judged together, since taking only some looks patchy.
FLOCK, LEAST_FLOCK, LEAST_MEMBER = Bar(0.2, 0.5, 0.05), 25, 20  # the last is in working pixels

# A tree's shadow frays into specks, of which no single one is sure.
SPECK, SPECK_SHARE, LEAST_SPECKS = Bar(0.1, 0.0, 0.0005), 0.4, 100
SPECK_GAP = np.ones((25, 25), np.uint8)


def doubt(shade: np.ndarray) -> float:
    """The area that could go either way, against the area of the shade."""
    toss_up = ((shade > TOSS_UP[0]) & (shade < TOSS_UP[1])).view(np.uint8)
    broad = cv2.morphologyEx(toss_up, cv2.MORPH_OPEN, np.ones((WIDEST_EDGE,) * 2, np.uint8))
    return np.count_nonzero(broad) / shade.size / max(float(shade.mean()), LEAST_SHADE)


def status(shade: np.ndarray, daylight: float) -> str:
    if daylight < 0.5:
        return NO_DIRECT_LIGHT
    return UNSURE if doubt(shade) > MOST_DOUBT else OK


def removal_zone(shade: np.ndarray, removable: np.ndarray) -> np.ndarray:
    """Where shade may be removed. Each shadow is taken or left whole: half of one looks worse."""
    is_cast = removable > REMOVABLE_SHARE * shade
    zone = np.logical_or.reduce([_passing(removable * is_cast, bar) for bar in BARS])
    zone |= _flock(removable)
    zone |= _specks((removable > SPECK.each_pixel) & (removable > SPECK_SHARE * shade), zone)
    return cv2.dilate(zone.view(np.uint8), ZONE_MARGIN).view(bool)


def _flock(removable: np.ndarray) -> np.ndarray:
    _, parts = cv2.connectedComponents((removable > FLOCK.each_pixel).view(np.uint8))
    areas = np.bincount(parts.ravel())
    is_member = (areas >= LEAST_MEMBER) & (areas < FLOCK.largest * removable.size)
    is_member[0] = False
    chances = removable[members := is_member[parts]]
    is_sure = (chances**3).sum() > FLOCK.on_average * (chances**2).sum()
    return members & (is_sure and np.count_nonzero(is_member) >= LEAST_FLOCK)


def _specks(candidates: np.ndarray, zone: np.ndarray) -> np.ndarray:
    """Those that lie in a crowd which reaches into the `zone`."""
    _, parts = cv2.connectedComponents((candidates & ~zone).view(np.uint8))
    is_speck = np.bincount(parts.ravel()) < SPECK.largest * zone.size
    is_speck[0] = False
    if np.count_nonzero(is_speck) < LEAST_SPECKS:
        return np.zeros_like(zone)
    specks = is_speck[parts]
    count, crowds = cv2.connectedComponents(cv2.dilate((specks | zone).view(np.uint8), SPECK_GAP))
    crowd_of = np.zeros(len(is_speck), int)
    crowd_of[parts[specks]] = crowds[specks]
    is_crowded = np.bincount(crowd_of[is_speck], minlength=count) >= LEAST_SPECKS
    return specks & (is_crowded & (np.bincount(crowds[zone], minlength=count) > 0))[crowds]


def _passing(removable: np.ndarray, bar: Bar) -> np.ndarray:
    candidates = removable > bar.each_pixel
    count, parts = cv2.connectedComponents(cv2.dilate(candidates.view(np.uint8), DAPPLE_GAP))
    # Weighing by the chance itself keeps a thin shadow's edges from counting against it.
    chances = removable[candidates]
    areas, totals, cubes = (np.bincount(parts[candidates], chances**n, count) for n in (0, 2, 3))
    passes = (cubes > bar.on_average * totals) & (areas <= bar.largest * removable.size)
    return passes[parts] & candidates
