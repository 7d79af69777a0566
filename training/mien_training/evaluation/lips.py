"""Lip figures against real faces and phone labels. docs/model-card.md defines them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import mannwhitneyu

from mien.audio import FRAME_HZ, RATE_HZ
from mien.face.channels import columns, opening
from mien_training.corpus import Clip, Phone

_LAGS_MS = np.arange(-200, 201, 10)
_SHUT, _OPEN = 0.15, 0.25  # as shares of the reach
_ROUNDING = columns("mouthPucker", "mouthFunnel")


@dataclass(frozen=True)
class Truth:
    """What is known of a clip, whatever the model."""

    clip: Clip
    start_s: float
    end_s: float
    track: dict[str, np.ndarray]
    phones: Sequence[Phone]

    @classmethod
    def of(cls, clip: Clip, phones: Sequence[Phone]) -> "Truth":
        """Speech runs from 50 ms before the first 10 ms within 25 dB of the loudest, to 50 ms after the last."""
        samples, hop = clip.samples(), RATE_HZ // 100
        levels = np.resize(samples, (max(len(samples) // hop, 1), hop)).std(axis=1)
        first, *_, last = np.flatnonzero(levels >= levels.max() / 10 ** (25 / 20)).repeat(2) / 100
        return cls(clip, first - 0.05, last + 0.05, clip.track(), phones)

    def speaking(self, times_s: np.ndarray) -> np.ndarray:
        return (self.start_s <= times_s) & (times_s <= self.end_s)


def times_of(poses: np.ndarray) -> np.ndarray:
    return np.arange(len(poses)) / FRAME_HZ


def pearson(a: np.ndarray, b: np.ndarray) -> float:
    """Zero where either is flat."""
    a, b = a - a.mean(), b - b.mean()
    return float(a @ b / max(np.sqrt((a @ a) * (b @ b)), 1e-12))


def _auc(higher: np.ndarray, lower: np.ndarray) -> float:
    return float(mannwhitneyu(higher, lower, method="asymptotic").statistic / len(higher) / len(lower))


class LipScore:
    """Takes clips one at a time, so that no split is held in memory."""

    def __init__(self) -> None:
        self._peaks: list[float] = []
        self._noise_gaps: list[np.ndarray] = []
        self._fits: dict[str, list[list[float]]] = defaultdict(list)
        # By language and shape: the opening at the middle, whether the lips ever shut, and the rounding.
        self._phones: dict[str, dict[str, list[tuple[float, float, float]]]] = defaultdict(lambda: defaultdict(list))

    def add(self, truth: Truth, poses: np.ndarray) -> None:
        times_s, gap = times_of(poses), opening(poses)
        if not truth.clip.is_speech:
            self._noise_gaps.append(gap.astype(np.float32))
            return
        peak = float(np.percentile(gap[truth.speaking(times_s)], 95))
        self._peaks.append(peak)
        if "lipGap" in truth.track and (during := truth.speaking(truth.track["time"])).any():
            real_s, real = truth.track["time"][during], truth.track["lipGap"][during]
            fits = [pearson(np.interp(real_s + lag_ms / 1000, times_s, gap), real) for lag_ms in _LAGS_MS]
            self._fits["ravdess" if truth.clip.corpus == "ravdess" else "other"].append(fits)
        rounding = poses[:, _ROUNDING].sum(axis=1)
        for start_s, end_s, shape in truth.phones:
            across = np.interp(np.linspace(start_s, end_s, 5), times_s, gap)
            rounded = float(np.interp((start_s + end_s) / 2, times_s, rounding))
            self._phones[truth.clip.language][shape].append((across[2], across.min() < _SHUT * peak, rounded))

    def figures(self) -> dict[str, float]:
        """Return those figures that the clips allow."""
        if not self._peaks:
            return {}
        reach = float(np.median(self._peaks))
        figures = {
            f"lips_r_{name}": np.mean(fits, axis=0)[_LAGS_MS == 0].item() for name, fits in sorted(self._fits.items())
        }
        if self._fits:
            figures["lag_ms"] = float(_LAGS_MS[np.concatenate(list(self._fits.values())).mean(axis=0).argmax()])
        figures["reach"] = reach
        for language, shapes in sorted(self._phones.items()):
            if all(shapes[shape] for shape in ("closed", "open", "round")):
                closed, wide = np.array(shapes["closed"]), np.array(shapes["open"])
                rounded, unrounded = np.array(shapes["round"]), np.array(shapes["open"] + shapes["spread"])
                figures[f"open_auc_{language}"] = _auc(wide[:, 0], closed[:, 0])
                figures[f"seal_{language}"] = float(closed[:, 1].mean() - np.mean(wide[:, 0] < _SHUT * reach))
                figures[f"round_auc_{language}"] = _auc(rounded[:, 2], unrounded[:, 2])
        if self._noise_gaps:
            figures["noise_motion"] = open_share(np.concatenate(self._noise_gaps), reach)
        return figures


def open_share(gaps: np.ndarray, reach: float) -> float:
    return float(np.mean(gaps > _OPEN * reach))
