"""Bad rooms and bad microphones, and sounds that must leave the mouth shut."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from scipy import signal

from mien.audio import FRAME_HZ, RATE_HZ
from mien.audio.file import AudioFile
from mien.face.channels import opening
from mien_training import sounds
from mien_training.augment import speech_level
from mien_training.evaluation.lips import LipScore, Truth, open_share

Animate = Callable[[np.ndarray], np.ndarray]
_SNR_DB = 10
_LONG_SILENCE_S = 30
_FIRST_SYLLABLE_S = 0.3


def _conditions(responses: Sequence[Path]) -> dict[str, Animate]:
    rng = np.random.default_rng(1234)

    def mixed(sound: Callable[[int, np.random.Generator], np.ndarray]) -> Animate:
        def mix(samples: np.ndarray) -> np.ndarray:
            added = sound(len(samples), rng)
            return samples + added / added.std() * speech_level(samples) / 10 ** (_SNR_DB / 20)

        return mix

    def telephone(samples: np.ndarray) -> np.ndarray:
        band = signal.sosfiltfilt(signal.butter(4, (300, 3400), "bandpass", fs=RATE_HZ, output="sos"), samples)
        return signal.resample_poly(signal.resample_poly(band, 1, 2), 2, 1)

    def in_room(path: Path) -> Animate:
        response = np.concatenate(list(AudioFile(path).blocks()))
        response = response[
            max(np.abs(response).argmax() - RATE_HZ // 1000, 0) :
        ]  # the way to the microphone is no lag
        return lambda samples: signal.fftconvolve(samples, response / np.linalg.norm(response))[: len(samples)]

    return {
        "30_db_quieter": lambda samples: samples * 10 ** (-30 / 20),
        "noise_at_10_db": mixed(sounds.noise),
        "servo_whine_at_10_db": mixed(sounds.servo_whine),
        "telephone": telephone,
        **{f"reverberation_{path.stem}": in_room(path) for path in responses},
    }


def in_rooms(truths: Sequence[Truth], animate: Animate, responses: Sequence[Path]) -> dict[str, dict[str, float]]:
    """Return the lip correlations under each condition. `responses` are recordings of rooms' impulse responses."""
    results = {}
    for name, spoil in _conditions(responses).items():
        score = LipScore()
        for truth in truths:
            score.add(truth, animate(spoil(truth.clip.samples())))
        results[name] = {key: value for key, value in score.figures().items() if key.startswith("lips_r")}
    return results


def in_other_sounds(animate: Animate, reach: float) -> dict[str, float]:
    """Return the share of frames with an open mouth in a minute each of synthetic sounds, at many levels."""
    rng, n = np.random.default_rng(4321), 5 * RATE_HZ
    shares = {"silence": open_share(opening(animate(np.zeros(12 * n))), reach)}
    for sound in sounds.SOUNDS:
        takes = [(take := sound(n, rng)) / take.std() * level for level in np.geomspace(1e-3, 0.2, 12)]
        shares[sound.__name__] = open_share(np.concatenate([opening(animate(take)) for take in takes]), reach)
    return shares


def first_syllable(truths: Sequence[Truth], animate: Animate) -> float:
    """Return how wide the mouth opens in the first 0.3 s of speech after a long silence, as a share of after speech."""
    widest = np.zeros(2)
    for truth in truths:
        samples = truth.clip.samples()
        for k, before in enumerate((np.zeros(_LONG_SILENCE_S * RATE_HZ), np.resize(samples, 3 * RATE_HZ))):
            first = round((len(before) / RATE_HZ + truth.start_s) * FRAME_HZ)
            gap = opening(animate(np.concatenate((before, samples))))
            widest[k] += gap[first : first + round(_FIRST_SYLLABLE_S * FRAME_HZ)].max()
    return float(widest[0] / widest[1])
