"""From a SNIRF file to HbO and Hb on each side of the head, at each optode distance."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import mne
import numpy as np
from mne.preprocessing import nirs

from mien.errors import MienError
from mien_training.study.deep import BAND_HZ, RATE_HZ
from mien_training.study.logs import Span

SIDES = ("left", "right")
KINDS = {"HbO": "hbo", "Hb": "hbr"}
MIN_S, MAX_S = 4 / BAND_HZ[0], 4 * 3600
MAX_VALUES = 100_000_000
_SHORT_M, _LONG_M, _TOO_LONG_M = 0.015, 0.025, 0.06
_MIDLINE_M = 0.002
_PATH_FACTOR = 6


class Side(NamedTuple):
    layers: dict[str, np.ndarray]  # for HbO and Hb: samples × distances, shortest first, in µmol/l
    has_short: bool
    channels: str


@dataclass
class Recording:
    sides: dict[str, Side]
    spans: list[Span]
    seconds: float
    notes: list[str]


def _open(path: Path) -> mne.io.BaseRaw:
    path.stat()
    try:
        raw = mne.io.read_raw_snirf(path, preload=False)
    except Exception as error:  # MNE and h5py raise most kinds, for a file that is not what they expect
        raise MienError(f"{path}: not a SNIRF file that MNE can read: {' '.join(str(error).split())[:200]}") from error
    if not MIN_S <= raw.times[-1] <= MAX_S:
        raise MienError(f"{path}: lasts {raw.times[-1]:.0f} s; the analysis takes {MIN_S:.0f} to {MAX_S} s")
    if raw.n_times * len(raw.ch_names) > MAX_VALUES:
        raise MienError(f"{path}: holds more than the limit of {MAX_VALUES:,} values")
    if raw.info["sfreq"] < 1:
        raise MienError(f"{path}: sampled at {raw.info['sfreq']:.2g} Hz; the analysis needs 1 Hz or more")
    return raw.load_data()


def _pair(channel: str) -> str:
    return channel.split()[0]


def _haemoglobin(path: Path, notes: list[str]) -> mne.io.BaseRaw:
    raw = _open(path)
    values, kinds = raw.get_data(), set(raw.get_channel_types())
    distances_m = nirs.source_detector_distances(raw.info)
    is_usable = np.isfinite(values).all(axis=1) & (np.ptp(values, axis=1) > 0)
    is_usable &= (distances_m > 0) & (distances_m <= _TOO_LONG_M)
    if kinds == {"fnirs_cw_amplitude"}:
        is_usable &= values.min(axis=1) > 0
    elif kinds not in ({"fnirs_od"}, set(KINDS.values())):
        raise MienError(f"{path}: holds {', '.join(sorted(kinds))}; it needs intensity, optical density, or HbO and Hb")
    if bad := {_pair(name) for name, usable in zip(raw.ch_names, is_usable, strict=True) if not usable}:
        cause = f"flat, dark, with gaps, or with optodes 0 or over {_TOO_LONG_M * 100:g} cm apart"
        if all(_pair(name) in bad for name in raw.ch_names):
            raise MienError(f"{path}: every channel is {cause}; check its LengthUnit")
        notes.append(f"Left out as {cause}: {', '.join(sorted(bad))}.")
        raw.drop_channels([name for name in raw.ch_names if _pair(name) in bad])
    if "hbo" in kinds:
        return raw
    try:
        return nirs.beer_lambert_law(raw if "fnirs_od" in kinds else nirs.optical_density(raw), ppf=_PATH_FACTOR)
    except (ValueError, RuntimeError) as error:
        raise MienError(f"{path}: cannot be converted to HbO and Hb: {' '.join(str(error).split())[:200]}") from error


def _halves(raw: mne.io.BaseRaw, notes: list[str]) -> list[list[str]]:
    across_m = {_pair(channel["ch_name"]): channel["loc"][0] for channel in raw.info["chs"]}
    low_m, high_m = min(across_m.values()), max(across_m.values())
    middle_m = 0.0
    if low_m > -_MIDLINE_M or high_m < _MIDLINE_M:
        middle_m = (low_m + high_m) / 2
        notes.append(
            "The optodes do not lie on both sides of x = 0, so left and right are the two halves of the probe, "
            "which may not be the sides of the head. --left and --right name the channels."
        )
    return [[name for name, x_m in across_m.items() if sign * (x_m - middle_m) >= _MIDLINE_M] for sign in (-1, 1)]


def _side(raw: mne.io.BaseRaw, pairs: Sequence[str]) -> Side | None:
    """Average the channels of each distance. Without a short one, only the longest are of use."""
    distances_m = dict(zip(map(_pair, raw.ch_names), nirs.source_detector_distances(raw.info).round(5), strict=True))
    short, *deeper = (
        [pair for pair in pairs if np.digitize(distances_m[pair], (_SHORT_M, _LONG_M)) == depth] for depth in range(3)
    )
    if not (deeper := [group for group in deeper if group]):
        return None
    groups = [short, *deeper] if short else deeper[-1:]
    layers = {
        kind: np.transpose([raw.get_data([f"{pair} {suffix}" for pair in group]).mean(axis=0) for group in groups])
        * 1e6
        for kind, suffix in KINDS.items()
    }
    names = (f"{', '.join(group)} at {np.mean([distances_m[pair] for pair in group]) * 100:.1f} cm" for group in groups)
    return Side(layers, bool(short), "; ".join(names))


def read_recording(path: Path, left: Sequence[str] = (), right: Sequence[str] = ()) -> Recording:
    notes: list[str] = []
    with warnings.catch_warnings(), mne.use_log_level("error"):
        warnings.simplefilter("ignore")  # what matters of them is checked here, and becomes a note
        raw = _haemoglobin(path, notes)
        seconds = raw.n_times / raw.info["sfreq"]
        marks = zip(raw.annotations.description, raw.annotations.onset, raw.annotations.duration, strict=True)
        spans = [Span(str(task), onset_s, onset_s + length_s) for task, onset_s, length_s in marks]
        raw.resample(RATE_HZ, method="polyphase")  # by FFT, the pulse would leave a step at each end
    halves = [[name.upper() for name in side] for side in (left, right)] if left or right else _halves(raw, notes)
    if unknown := {*halves[0], *halves[1]} - set(map(_pair, raw.ch_names)):
        raise MienError(f"{path}: has no usable channel called {min(unknown)}")
    if twice := set(halves[0]) & set(halves[1]):
        raise MienError(f"{min(twice)} cannot be on both sides")
    sides = {name: side for name, pairs in zip(SIDES, halves, strict=True) if (side := _side(raw, pairs))}
    if missing := [name for name in SIDES if name not in sides]:
        raise MienError(f"{path}: no channel of 1.5 cm or more on the {missing[0]}; name them with --left and --right")
    return Recording(sides, spans, seconds, notes)
