"""Measuring a face in a video with MediaPipe's face landmarker."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from mien.errors import MienError
from mien.face.channels import BLENDSHAPES
from mien_training.tracking.media import pictures_of

MODEL_URL = (
    "https://storage.googleapis.com/mediapipe-models/face_landmarker/face_landmarker/float16/1/face_landmarker.task"
)
# Pairs of landmarks in MediaPipe's face mesh.
_INNER_LIPS, _MOUTH_CORNERS, _OUTER_EYE_CORNERS = (13, 14), (61, 291), (33, 263)


def _measure(found: Any, width_px: int, height_px: int) -> dict[str, float]:
    points = np.array([(mark.x * width_px, mark.y * height_px) for mark in found.face_landmarks[0]])
    gap, span, unit = (math.dist(points[a], points[b]) for a, b in (_INNER_LIPS, _MOUTH_CORNERS, _OUTER_EYE_CORNERS))
    turn = found.facial_transformation_matrixes[0]
    return {
        **{item.category_name: item.score for item in found.face_blendshapes[0] if item.category_name in BLENDSHAPES},
        "lipGap": gap / unit,
        "lipWidth": span / unit,
        "headYaw": math.atan2(-turn[2, 0], math.hypot(turn[2, 1], turn[2, 2])),
        "headPitch": math.atan2(turn[2, 1], turn[2, 2]),
        "headRoll": math.atan2(turn[1, 0], turn[0, 0]),
    }


class FaceTracker:
    """The model loads with the first video. Each picture is measured alone: video mode smooths, and the lips lag."""

    def __init__(self, model: Path | None) -> None:
        self._model = model
        self._landmarker: Any = None

    def _load(self) -> Any:
        from mediapipe.tasks.python import BaseOptions, vision

        options = vision.FaceLandmarkerOptions(
            BaseOptions(model_asset_path=str(self._model)),
            output_face_blendshapes=True,
            output_facial_transformation_matrixes=True,
        )
        try:
            return vision.FaceLandmarker.create_from_options(options)
        except (RuntimeError, ValueError, OSError) as error:
            raise MienError(f"{self._model}: not MediaPipe's face landmarker; download {MODEL_URL}") from error

    def close(self) -> None:
        if self._landmarker:
            self._landmarker.close()

    def measure(self, video: Path) -> list[dict[str, float]]:
        """Return a row for each picture. One with no face has only its time."""
        from mediapipe import Image, ImageFormat

        if self._model is None:
            raise MienError(f"{video}: a video needs --landmarker with MediaPipe's model, from {MODEL_URL}")
        self._landmarker = self._landmarker or self._load()
        rows = []
        for time_s, pixels in pictures_of(video):
            found = self._landmarker.detect(Image(ImageFormat.SRGB, pixels))
            rows.append({"time": time_s} | (_measure(found, *pixels.shape[1::-1]) if found.face_landmarks else {}))
        if not any(len(row) > 1 for row in rows):
            raise MienError(f"{video}: shows no face")
        return rows
