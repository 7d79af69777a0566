"""What real faces did, put on one scale for all speakers and cameras."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from mien.audio import FRAME_HZ, FRAME_SAMPLES
from mien.face.channels import INDEX, NECK, PARTING, POSE
from mien_training.corpus import Clip

MEASURES = ("gap", "width", *NECK)
NECK_UNIT_RAD = 0.05
_MARGIN_FRAMES = 3


def speech_span(samples: np.ndarray) -> slice:
    """Return the frames from the first to the last that is within 25 dB of the loudest."""
    level = samples[: len(samples) // FRAME_SAMPLES * FRAME_SAMPLES].reshape(-1, FRAME_SAMPLES).std(axis=1)
    loud = np.flatnonzero(level >= level.max() * 10 ** (-25 / 20))
    return slice(max(loud[0] - _MARGIN_FRAMES, 0), loud[-1] + 1 + _MARGIN_FRAMES)


def _raw(clip: Clip) -> np.ndarray:
    samples, track = clip.samples(), clip.track()
    if "lipGap" not in track and "mouthClose" in track:
        track["lipGap"] = np.sum([PARTING[INDEX[name]] * track[name] for name in POSE if name in track], axis=0)
    rows = np.full((-(-len(samples) // FRAME_SAMPLES), len(MEASURES)), np.nan)
    # People part their lips to breathe, which the sound does not tell: only speech counts.
    speaking = speech_span(samples)
    time_s = (np.arange(len(rows)) / FRAME_HZ)[speaking]
    for k, name in enumerate(("lipGap", "lipWidth", *NECK)):
        if name in track:
            values = np.interp(time_s, track["time"], track[name])
            # A smile or a posture lasts a whole take, so only the change within it is speech.
            rows[speaking, k] = values if name == "lipGap" else values - values.mean()
    return rows


def measure(clips: Sequence[Clip]) -> dict[str, np.ndarray]:
    """Return `MEASURES` per frame by clip id, NaN where unknown. A speaker's gap runs from 0 to about 1."""
    speakers: dict[str, dict[str, np.ndarray]] = defaultdict(dict)
    for clip in clips:
        if clip.track_path and np.isfinite((rows := _raw(clip))[:, 0]).any():
            speakers[clip.speaker][clip.id] = rows
    measures: dict[str, np.ndarray] = {}
    for takes in speakers.values():
        gap, width = np.concatenate(list(takes.values()))[:, :2].T
        shut, wide = np.nanpercentile(gap, (3, 95))
        width_unit = 3 * np.nanstd(width) if np.isfinite(width).any() else 1
        offset = np.array([shut, 0, 0, 0, 0])
        unit = np.maximum([wide - shut, width_unit, *[NECK_UNIT_RAD] * len(NECK)], 1e-6)
        measures |= {clip_id: ((rows - offset) / unit).astype(np.float32) for clip_id, rows in takes.items()}
    return measures
