"""What real faces do under each emotion, from `expression_means.csv`: one mean face for each clip."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mien.face.channels import EMOTIONS, N_POSE, POSE, columns, pose_of
from mien.sheets import Sheet
from mien_training.corpus import Clip

MEANS_FILE = "expression_means.csv"
# The channels that emotion moves and speech hardly does. Blinks are idle life's.
EXPRESSIVE = columns(
    *("browInnerUp", "browOuterUp", "browDown", "eyeWide", "eyeSquint", "cheekSquint", "noseSneer"),
    *("mouthSmile", "mouthDimple", "mouthFrown"),
)


def real_expressions(folders: Sequence[Path], clips: Sequence[Clip]) -> dict[Clip, np.ndarray]:
    """Return the measured face of each of these clips that has an emotion, less its speaker's own neutral face."""
    by_id = {clip.id: clip for clip in clips if clip.emotion}
    faces, neutrals = {}, defaultdict(list)
    for path in (folder / MEANS_FILE for folder in folders):
        for row in Sheet(path, ["id"]) if path.exists() else ():
            if clip := by_id.get(row.text("id")):
                faces[clip] = pose_of({POSE[k]: row.number(POSE[k]) for k in EXPRESSIVE if row.text(POSE[k])})
                if clip.emotion == "neutral":
                    neutrals[clip.speaker].append(faces[clip])
    return {
        clip: face - np.mean(neutrals[clip.speaker], axis=0) for clip, face in faces.items() if neutrals[clip.speaker]
    }


def mean_expressions(folders: Sequence[Path], clips: Sequence[Clip]) -> np.ndarray:
    """Return a pose for each of `EMOTIONS`."""
    faces = real_expressions(folders, clips)
    groups = ([face for clip, face in faces.items() if clip.emotion == name] for name in EMOTIONS)
    return np.array([np.mean(group or [np.zeros(N_POSE)], axis=0) for group in groups]).clip(0)
