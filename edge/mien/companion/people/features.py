"""What is kept of a face: how strong its edges are in each direction, averaged over blocks of pixels."""

import numpy as np

from mien.companion.people.detector import Face
from mien.companion.people.pictures import shrunk
from mien.extras import needing

with needing("vision"):
    import cv2

_WIDTH_PX, _HEIGHT_PX = 52, 64
_ZOOM = 1.1  # the crop's height in detector's squares: brow to chin, and little of the room
_BLOCKS = 8
_DIRECTIONS = 8
# The detector's square wanders, so a face is learnt shifted, scaled and tilted: (right, down, scale, degrees).
_VIEWS = (
    (0, 0, 1, 0),
    *((sign * 0.04, 0, 1, 0) for sign in (-1, 1)),
    *((0, sign * 0.04, 1, 0) for sign in (-1, 1)),
    *((0, 0, 1 + sign * 0.07, 0) for sign in (-1, 1)),
    *((0, 0, 1, sign * 8) for sign in (-1, 1)),
)


def _pooling(n_px: int) -> np.ndarray:
    """Blocks that overlap, so that an edge passes smoothly from one to the next."""
    place = (np.arange(n_px) + 0.5) / n_px * _BLOCKS - 0.5
    return np.maximum(1 - np.abs(place - np.arange(_BLOCKS)[:, None]), 0).astype(np.float32)


_ROWS, _COLUMNS = _pooling(_HEIGHT_PX), _pooling(_WIDTH_PX)


def _crops(face: Face, n_views: int) -> list[np.ndarray]:
    picture = shrunk(face.picture, max(face.picture.shape) * _HEIGHT_PX / (face.side_px * _ZOOM))
    scale = max(picture.shape) / max(face.picture.shape)
    side, middle = face.side_px * scale, np.array([face.x_px, face.y_px]) * scale
    crops = []
    for right, down, zoom, angle_deg in _VIEWS[:n_views]:
        matrix = cv2.getRotationMatrix2D((0, 0), angle_deg, side * _ZOOM * zoom / _HEIGHT_PX)
        matrix[:, 2] = middle + side * np.array([right, down]) - matrix[:, :2] @ (_WIDTH_PX / 2, _HEIGHT_PX / 2)
        flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
        crop = cv2.warpAffine(picture, matrix, (_WIDTH_PX, _HEIGHT_PX), flags=flags, borderMode=cv2.BORDER_REPLICATE)
        crops.append(crop.astype(np.float32) / 255)
    return crops


def _pattern(crop: np.ndarray) -> np.ndarray:
    down, right = np.gradient(cv2.GaussianBlur(np.sqrt(crop), (0, 0), 0.8))
    strength = np.hypot(right, down)
    strength /= cv2.GaussianBlur(strength, (0, 0), 6) + 0.005  # against its surroundings, so the light matters little
    direction = np.arctan2(down, right)[..., None] / (2 * np.pi) * _DIRECTIONS
    apart = np.abs(
        (direction - np.arange(_DIRECTIONS, dtype=np.float32) + _DIRECTIONS / 2) % _DIRECTIONS - _DIRECTIONS / 2
    )
    planes = np.maximum(1 - apart, 0) * strength[..., None]
    blocks = np.sqrt(np.tensordot(_ROWS, _COLUMNS @ planes, 1)).ravel()
    blocks -= blocks.mean()
    return np.append(blocks / (np.linalg.norm(blocks) + 1e-9), crop.mean()).astype(np.float32)


def pattern(face: Face) -> np.ndarray:
    """Return the face's edges as a vector of length 1, followed by its mean grey from 0 to 1."""
    return _pattern(_crops(face, 1)[0])


def views(face: Face) -> np.ndarray:
    """Return the patterns to learn a face by, mirrored too. The first is `pattern(face)`."""
    crops = _crops(face, len(_VIEWS))
    return np.array([_pattern(crop) for crop in crops + [np.fliplr(crop) for crop in crops]])
