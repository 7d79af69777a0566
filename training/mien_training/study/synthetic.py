"""Synthetic fNIRS recordings whose deep signal is known, for checking the analysis."""

from pathlib import Path

import h5py
import numpy as np
from scipy import signal, stats

from mien_training.study.deep import BAND_HZ

RATE_HZ = 10.0
TASKS = ("rest", "cooperation", "rest", "competition", "rest")
_DISTANCES_M = (0.012, 0.020, 0.030)
_DEEP_SHARES = (0.03, 0.4, 1.0)  # of the longest channel's
_WAVELENGTHS_NM = (760, 850)
_EXTINCTION = np.array([[586.0, 1548.52], [1058.0, 691.32]])  # Prahl's, per cm and mol/l: a row a wavelength; HbO, Hb
_PATH_FACTOR = 6


def _noise(rng: np.random.Generator, samples: int, low_hz: float, high_hz: float) -> np.ndarray:
    sos = signal.butter(4, (low_hz, high_hz), "bandpass", fs=RATE_HZ, output="sos")
    return stats.zscore(signal.sosfiltfilt(sos, rng.normal(size=3 * samples))[samples:-samples])


def _scalp(rng: np.random.Generator, samples: int) -> np.ndarray:
    """Slow drift, vasomotion, Mayer waves, breath and pulse, scaled to a deviation of 1 within the band."""
    within = stats.zscore(0.6 * _noise(rng, samples, *BAND_HZ) + _noise(rng, samples, 0.085, 0.115))
    outside = ((1.0, 0.003, 0.015), (0.5, 0.25, 0.33), (1.0, 1.05, 1.25))
    return within + sum(size * _noise(rng, samples, low_hz, high_hz) for size, low_hz, high_hz in outside)


def _layers(rng: np.random.Generator, deep: np.ndarray, scalp_ratio: float, wander: float) -> np.ndarray:
    """Return what the three distances see. The scalp's weight wanders, and it reaches the far optode late."""
    times_s, scalp = np.arange(len(deep)) / RATE_HZ, scalp_ratio * _scalp(rng, len(deep))
    weight = wander * np.sin(2 * np.pi * (times_s / rng.uniform(600, 1200) + rng.uniform()))
    delay_s = wander * rng.uniform(0.5, 1.5)
    seen = [
        share * deep + (1 + reach * weight) * np.interp(times_s - reach * delay_s, times_s, scalp)
        for share, reach in zip(_DEEP_SHARES, (0, 0.5, 1), strict=True)
    ]
    return np.array(seen) + rng.normal(0, 0.3, (3, len(deep)))


def write_recording(path: Path, seed: int, seconds: float, scalp_ratio: float = 3, wander: float = 0.3) -> np.ndarray:
    """Write raw intensities as SNIRF, and return the deep signals in mol/l: side × (HbO, Hb) × samples.

    Within the band the scalp is `scalp_ratio` times the deep signal. The two sides move together during cooperation.
    """
    rng, samples = np.random.default_rng(seed), round(seconds * RATE_HZ)
    block = np.arange(samples) * len(TASKS) // samples
    shared, *own = (_noise(rng, samples, 0.04, 0.15) for _ in range(5))
    together = signal.convolve(block == 1, signal.windows.hann(101) / 50, "same") * 0.85
    hbo = np.sqrt(together.clip(0)) * shared + np.sqrt(1 - together) * np.array(own[:2])
    deep = np.stack([hbo, -0.8 * hbo + 0.6 * np.array(own[2:])], axis=1)
    sizes = np.array([2e-7, 7e-8])[:, None]
    intensities = []
    for side in deep:
        layers = np.stack([_layers(rng, kind, scalp_ratio, wander) for kind in side], axis=1) * sizes
        for distance_m, changes in zip(_DISTANCES_M, layers, strict=True):
            intensities += list(10 ** -(_EXTINCTION @ changes * distance_m * 100 * _PATH_FACTOR))
    _write_snirf(path, np.transpose(intensities), seconds / len(TASKS))
    return deep * sizes


def _write_snirf(path: Path, intensities: np.ndarray, block_s: float) -> None:
    tags = {"SubjectID": "synthetic", "MeasurementDate": "2000-01-01", "MeasurementTime": "00:00:00Z"}
    tags |= {"LengthUnit": "m", "TimeUnit": "s", "FrequencyUnit": "Hz"}
    with h5py.File(path, "w") as file:
        file["formatVersion"] = "1.0"
        nirs = file.create_group("nirs")
        nirs.update({f"metaDataTags/{name}": value for name, value in tags.items()})
        nirs["data1/dataTimeSeries"], nirs["data1/time"] = intensities, np.arange(len(intensities)) / RATE_HZ
        nirs["probe/wavelengths"] = np.array(_WAVELENGTHS_NM, float)
        nirs["probe/sourcePos3D"] = [(side * 0.02, 0.09, 0.04) for side in (-1, 1)]
        nirs["probe/detectorPos3D"] = [(side * (0.02 + gap), 0.09, 0.04) for side in (-1, 1) for gap in _DISTANCES_M]
        for column in range(intensities.shape[1]):
            indices = {"sourceIndex": column // 6, "detectorIndex": column // 2, "wavelengthIndex": column % 2}
            for name, index in (indices | {"dataType": 0, "dataTypeIndex": 0}).items():
                nirs[f"data1/measurementList{column + 1}/{name}"] = np.int32(index + 1)
        for number, task in enumerate(dict.fromkeys(TASKS), 1):
            nirs[f"stim{number}/name"] = task
            nirs[f"stim{number}/data"] = [(k * block_s, block_s, 1) for k, name in enumerate(TASKS) if name == task]
