"""Synthetic sounds that are not speech: noise, hum, servo whine and music. Each takes a length in samples."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy import fft

from mien.audio import RATE_HZ


def _tone(pitch_hz: np.ndarray, rng: Generator, roll_off: float) -> np.ndarray:
    """A tone that follows `pitch_hz`, with random overtones."""
    orders = np.arange(1, max(int(RATE_HZ / 2 / pitch_hz.max()), 1) + 1)[:40]
    spectrum = np.r_[
        0, rng.lognormal(0, 0.7, len(orders)) * orders**-roll_off * np.exp(2j * np.pi * rng.random(len(orders)))
    ]
    period = fft.irfft(spectrum, 2048)
    return period[(np.cumsum(pitch_hz) / RATE_HZ * 2048).astype(int) % 2048] / period.std()


def noise(n: int, rng: Generator) -> np.ndarray:
    """From white to brown."""
    spectrum = fft.rfft(rng.standard_normal(n, np.float32))
    return fft.irfft(spectrum * (np.arange(len(spectrum)) + n / 400) ** -rng.uniform(0, 1), n)


def hum(n: int, rng: Generator) -> np.ndarray:
    return _tone(np.full(n, rng.choice([50.0, 60.0, 100.0, 120.0])), rng, rng.uniform(0.3, 2))


def servo_whine(n: int, rng: Generator) -> np.ndarray:
    """Motors that speed up, slow down and stop, chopped at the 50 Hz of their pulses."""
    knots = np.sort(rng.uniform(0, n, 2 + 8 * n // RATE_HZ))
    speed = np.interp(np.arange(n), knots, rng.uniform(-0.4, 1, len(knots))).clip(0)
    motor = _tone(rng.uniform(250, 1500) * (0.4 + speed), rng, rng.uniform(0, 1))
    chop = 1 + rng.uniform(0, 0.8) * np.sin(2 * np.pi * 50 / RATE_HZ * np.arange(n))
    return (speed + 0.02) * chop * (motor + rng.uniform(0, 0.8) * rng.standard_normal(n))


def music(n: int, rng: Generator) -> np.ndarray:
    """A few parts of struck or bowed notes on one beat, often with drums."""
    out = np.zeros(n)
    beat = int(RATE_HZ * rng.uniform(0.12, 0.4))
    for _ in range(rng.integers(1, 5)):
        length = beat * rng.choice([1, 1, 2, 4])
        age_s = np.arange(n) % length / RATE_HZ
        semitones = rng.integers(0, 36) + rng.choice([0, 2, 4, 5, 7, 9, 12], n // length + 1).repeat(length)[:n]
        vibrato = 1 + rng.choice([0, 0.01]) * np.sin(2 * np.pi * 5.5 * age_s)
        envelope = np.minimum(age_s / rng.uniform(0.002, 0.06), 1) * np.exp(-age_s * rng.uniform(0, 10))
        out += rng.uniform(0.3, 1) * envelope * _tone(65 * 2 ** (semitones / 12) * vibrato, rng, rng.uniform(0.7, 2.2))
    if rng.random() < 0.5:
        drum = noise(n, rng)
        out += 2 * drum / drum.std() * np.exp(-(np.arange(n) % (2 * beat)) / RATE_HZ * rng.uniform(15, 50))
    return out


SOUNDS: tuple[Callable[[int, Generator], np.ndarray], ...] = (noise, hum, servo_whine, music)
