"""Getting one person's faces from photos or a camera."""

from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

import numpy as np

from mien.companion.people.detector import Face, find_faces, find_faces_turned
from mien.companion.people.features import views
from mien.companion.people.pictures import frames, is_photo, read_photo
from mien.errors import MienError

_BYSTANDER_SHARE = 0.6  # of the largest face's side
_CAMERA_FACES = 5
_CAMERA_HZ = 2.0
_CAMERA_WAIT_S = 8.0


def photos_in(paths: Iterable[Path]) -> list[Path]:
    """Return these files, with each folder's photos in its place."""
    photos = []
    for path in paths:
        inside = sorted(filter(is_photo, path.iterdir())) if path.is_dir() else [path]
        if not inside:
            raise MienError(f"{path}: holds no photos")
        photos += inside
    return photos


def _subjects(faces: list[Face]) -> list[Face]:
    return [face for face in faces if face.side_px > _BYSTANDER_SHARE * faces[0].side_px]


def from_photo(path: Path) -> np.ndarray:
    faces = _subjects(find_faces_turned(read_photo(path)))
    if len(faces) != 1:
        fault = f"shows {len(faces)} faces; crop it to one" if faces else "no face found; it must look at the camera"
        raise MienError(f"{path}: {fault}")
    return views(faces[0])


def from_camera(camera: str) -> list[np.ndarray]:
    """Return a few faces, half a second apart, from frames that show one person."""
    taken: list[np.ndarray] = []
    with closing(frames(camera, _CAMERA_HZ)) as pictures:
        for time_s, picture in pictures:
            if len(faces := _subjects(find_faces(picture))) == 1:
                taken.append(views(faces[0]))
            if len(taken) == _CAMERA_FACES or time_s > _CAMERA_WAIT_S:
                break
    if not taken:
        raise MienError(f"camera {camera}: saw nobody, or more than one person; look at it alone, from within 1.5 m")
    return taken
