"""Videos, a frame at a time, through OpenCV's FFmpeg."""

import re
from pathlib import Path

import cv2
import numpy as np

from napari_shadow.core.errors import ShadowError
from napari_shadow.core.photo import check_size
from napari_shadow.io.files import naming, reading

SUFFIXES = {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm"}
# FFmpeg goes by content, and a playlist under a video's name would make it open other files.
SIGNATURES = rb"....(ftyp|moov|mdat|wide|free)|RIFF....AVI |\x1a\x45\xdf\xa3"
DAMAGED = "This file is damaged, or is not a video that OpenCV can decode."
NEARBY = 60  # frames; decoding this many is no slower than seeking


def is_video(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


class Video:
    """Frames come upright, as 8-bit RGB. It serves one thread at a time."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with reading(path, "a video") as file:
            if not re.match(SIGNATURES, file.read(12), re.DOTALL):
                raise ShadowError(DAMAGED)
        self._capture = cv2.VideoCapture(f"file:{path.absolute()}", cv2.CAP_FFMPEG)
        self._next = 0
        with naming(path):
            if not self._capture.isOpened():
                raise ShadowError(DAMAGED)
            sides = cv2.CAP_PROP_FRAME_HEIGHT, cv2.CAP_PROP_FRAME_WIDTH
            check_size(*(int(self._capture.get(side)) for side in sides))
        self.rate = float(self._capture.get(cv2.CAP_PROP_FPS))
        self.stated_length = max(int(self._capture.get(cv2.CAP_PROP_FRAME_COUNT)), 0)

    @property
    def seconds(self) -> float:
        """From the start of the video to the frame that was read last."""
        return float(self._capture.get(cv2.CAP_PROP_POS_MSEC)) / 1000

    @property
    def position(self) -> int:
        """The number of the next frame."""
        return self._next

    def read(self, index: int, *, seek: bool = False) -> np.ndarray | None:
        """None beyond the end. Seeking is quick, but can land a frame off if the rate varies."""
        if index < self._next or (seek and index > self._next + NEARBY):
            self._next = index if seek else 0
            self._capture.set(cv2.CAP_PROP_POS_FRAMES, self._next)
        while self._next <= index:
            if not self._capture.grab():
                return None
            self._next += 1
        found, pixels = self._capture.retrieve()
        return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB) if found else None

    def close(self) -> None:
        self._capture.release()
