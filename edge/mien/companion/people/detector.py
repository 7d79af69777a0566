"""Finding faces, with the Haar cascade that ships inside OpenCV."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from mien.errors import MienError
from mien.extras import needing

with needing("vision"):
    import cv2

_SMALLEST_PX = 36
_SMALLEST_SHARE = 1 / 14  # of the picture's longer side
_LEAST_VOTES = 10  # windows that agree; a pattern that only looks like a face gets a few
_UPRIGHT_VOTES = 30  # with fewer, the face may be tilted
_MARGIN_SHARE = 0.2  # a face that fills the picture needs room for its window


@dataclass(frozen=True)
class Face:
    """A square in `picture`, which has been turned so that the face is upright."""

    picture: np.ndarray
    x_px: float
    y_px: float
    side_px: float
    votes: int

    def offset(self) -> tuple[float, float]:
        """Return how far the face is right of and below the picture's middle, in picture widths."""
        height, width = self.picture.shape
        return self.x_px / width - 0.5, (self.y_px - height / 2) / width


@cache
def _cascade() -> Any:
    library: Any = cv2  # its stubs differ between the builds
    path = Path(library.data.haarcascades, "haarcascade_frontalface_alt2.xml")
    if not (hasattr(cv2, "CascadeClassifier") and path.exists()):
        raise MienError("this OpenCV has no face detector; run: pip install -U opencv-contrib-python-headless")
    cv2.setNumThreads(1)  # the other cores are the face's and the conversation's
    return library.CascadeClassifier(str(path))


def find_faces(picture: np.ndarray) -> list[Face]:
    """Return the upright faces, the largest first."""
    smallest = max(_SMALLEST_PX, round(max(picture.shape) * _SMALLEST_SHARE))
    margin = min(round(min(picture.shape) * _MARGIN_SHARE), 2 * smallest)
    framed = cv2.copyMakeBorder(picture, margin, margin, margin, margin, cv2.BORDER_REPLICATE)
    boxes, votes = _cascade().detectMultiScale2(framed, 1.1, _LEAST_VOTES - 1, minSize=(smallest, smallest))
    faces = [
        Face(picture, float(x + side / 2 - margin), float(y + side / 2 - margin), float(side), int(count))
        for (x, y, side, _), count in zip(boxes, votes, strict=True)
    ]
    return sorted(faces, key=lambda face: -face.side_px)


def find_faces_turned(photo: np.ndarray) -> list[Face]:
    """As `find_faces`, in a photo that may lie at any angle."""
    found = {angle: find_faces(_turned(photo, angle)) for angle in (0, 90, 180, 270)}
    if max(map(_votes, found.values())) < _UPRIGHT_VOTES:
        found |= {angle: find_faces(_turned(photo, angle)) for angle in range(0, 360, 15) if angle % 90}
    return max(found.values(), key=_votes)


def _votes(faces: list[Face]) -> int:
    return max((face.votes for face in faces), default=0)


def _turned(picture: np.ndarray, angle_deg: int) -> np.ndarray:
    if angle_deg % 90 == 0:
        return np.ascontiguousarray(np.rot90(picture, angle_deg // 90))
    size = np.array(picture.shape[::-1])
    matrix = cv2.getRotationMatrix2D((size / 2).tolist(), angle_deg, 1)
    room = np.abs(matrix[:, :2]) @ size
    matrix[:, 2] += (room - size) / 2
    return cv2.warpAffine(picture, matrix, room.astype(int).tolist(), borderMode=cv2.BORDER_REPLICATE)
