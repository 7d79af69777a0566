"""The face beyond the lip gap: errors against real tracks, heard and shown emotion, and the neck."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
from scipy.ndimage import gaussian_filter1d
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mien.audio import FRAME_HZ
from mien.face.channels import EMOTIONS, HEARD, INDEX, NECK, POSE
from mien_training.corpus import Clip
from mien_training.evaluation.lips import Truth, times_of
from mien_training.expressions import EXPRESSIVE

CLASSES = tuple(name for name in EMOTIONS if name != "calm")  # calm counts as neutral
_TO_CLASSES = np.array([[name.replace("calm", "neutral") == other for other in CLASSES] for name in EMOTIONS])
_REGIONS = {"lse": ("mouth", "jaw"), "ese": ("brow", "cheek", "eye", "head")}
_JITTER_FRAMES = 2  # trackers jitter, which would pass for speed


def _class_of(clip: Clip) -> int:
    return int(_TO_CLASSES[EMOTIONS.index(clip.emotion)].argmax())


def _confusion(guesses: Mapping[Clip, int]) -> np.ndarray:
    counts = np.zeros((len(CLASSES), len(CLASSES)), int)
    for clip, guess in guesses.items():
        counts[_class_of(clip), guess] += 1
    return counts


def _mean_recall(counts: np.ndarray) -> float:
    present = counts.sum(axis=1) > 0
    return float(np.mean(counts.diagonal()[present] / counts.sum(axis=1)[present]))


class FaceScore:
    def __init__(self) -> None:
        self._errors: dict[tuple[str, str], list[np.ndarray]] = defaultdict(list)
        self._necks: dict[str, list[np.ndarray]] = defaultdict(list)
        self._heard: dict[Clip, int] = {}
        self._shown: dict[str, dict[Clip, np.ndarray]] = defaultdict(dict)

    def add(self, truth: Truth, track: np.ndarray, network: np.ndarray) -> None:
        """`track` is the finished pose; `network` is speech2head's own, before mood and idle life."""
        clip, times_s = truth.clip, times_of(track)
        speaking = truth.speaking(times_s)
        if clip.emotion:
            self._heard[clip] = int((track[speaking, HEARD].mean(axis=0) @ _TO_CLASSES).argmax())
            for name, poses in (("face_recall", network), ("face_recall_with_mood", track)):
                self._shown[name][clip] = poses[speaking][:, EXPRESSIVE].mean(axis=0)
        measured = truth.track.keys() & set(POSE)
        real = {name: np.interp(times_s[speaking], truth.track["time"], truth.track[name]) for name in measured}
        for region, prefixes in _REGIONS.items():
            if names := sorted(name for name in real if name.startswith(prefixes)):
                errors = [network[speaking, INDEX[name]] - real[name] for name in names]
                self._errors[region, clip.speaker].append(np.column_stack(errors))
        if real.keys() >= set(NECK) and speaking.sum() > 1:
            ours = track[speaking][:, [INDEX[name] for name in NECK]]
            for who, angles in (("", ours), ("real_", np.column_stack([real[name] for name in NECK]))):
                smooth = gaussian_filter1d(angles, _JITTER_FRAMES, axis=0, mode="nearest")
                self._necks[f"{who}neck_spread_rad"].append(smooth.std(axis=0))
                self._necks[f"{who}neck_speed_rad_per_s"].append(
                    np.abs(np.diff(smooth, axis=0)).mean(axis=0) * FRAME_HZ
                )

    def confusion(self) -> np.ndarray:
        """Rows are the acted emotion and columns the heard one. RAVDESS alone, where there is any."""
        ravdess = {clip: guess for clip, guess in self._heard.items() if clip.corpus == "ravdess"}
        return _confusion(ravdess or self._heard)

    def figures(self) -> dict[str, float]:
        figures = {}
        for region in _REGIONS:
            # Every face and camera has offsets of its own, so each speaker's mean error is taken out.
            speakers = [np.concatenate(errors) for (name, _), errors in self._errors.items() if name == region]
            if speakers:
                figures[region] = float(
                    np.concatenate([np.linalg.norm(e - e.mean(axis=0), axis=1) for e in speakers]).mean()
                )
        for name, rows in sorted(self._necks.items()):
            figures[name] = float(np.linalg.norm(np.mean(rows, axis=0)))
        if self._heard:
            figures["emotion_recall"] = _mean_recall(self.confusion())
        return figures

    def recognition(self, learn_from: Mapping[Clip, np.ndarray], real: Mapping[Clip, np.ndarray]) -> dict[str, float]:
        """Train a classifier on real faces, and return its mean recall on other real faces and on ours."""
        if len({_class_of(clip) for clip in learn_from}) < 2 or not real:
            return {}
        classifier = make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced", max_iter=1000))
        classifier.fit([face[EXPRESSIVE] for face in learn_from.values()], [_class_of(clip) for clip in learn_from])
        # Real faces are measured from their speaker's neutral one, and ours from the robot's.
        faces = {"real_face_recall": {clip: face[EXPRESSIVE] for clip, face in real.items()}, **self._shown}
        return {
            name: _mean_recall(_confusion(dict(zip(real, classifier.predict([rows[c] for c in real]), strict=True))))
            for name, rows in faces.items()
        }
