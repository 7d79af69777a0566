"""From samples as they come to one clean channel."""

import numpy as np

MAX_CHANNELS = 64
_IN_USE = 0.01  # of the loudest channel's power
_ENOUGH_SAMPLES = 4096  # to judge a block by
_LOUDEST = 4.0  # float files may pass full scale a little; far past it is damage


def sound_only(samples: np.ndarray) -> np.ndarray:
    """Silence what is not a number, and clip what is absurdly loud."""
    if np.maximum.reduce(np.abs(samples), axis=None, initial=0) <= _LOUDEST:
        return samples
    return np.nan_to_num(samples, posinf=0, neginf=0).clip(-_LOUDEST, _LOUDEST)


class Mixer:
    """Averages the channels that have been in use, so that a voice on only one keeps its level."""

    def __init__(self, n_channels: int) -> None:
        self.weights = np.full(n_channels, 1 / n_channels, np.float32)
        self._most_power, self._covariance = np.zeros(n_channels), np.zeros((n_channels, n_channels))

    def weigh(self, block: np.ndarray) -> None:
        """Learn from a block of samples × channels."""
        if len(self.weights) == 1 or not len(block):
            return
        some = block[:: len(block) // _ENOUGH_SAMPLES | 1]
        varying = some - np.full(len(some), 1 / len(some), np.float32).dot(some)
        covariance = varying.T.dot(varying) / len(some)
        self._covariance += covariance
        power = np.maximum(self._most_power, covariance.diagonal(), out=self._most_power)
        if power[loudest := power.argmax()] > 0:
            shares = np.minimum(power / (_IN_USE * power[loudest]), 1) ** 2
            # A channel that is wired the other way round would cancel the voice.
            spreads = np.sqrt(self._covariance.diagonal())
            signs = np.where(self._covariance[loudest] < -0.5 * spreads * spreads[loudest], -1, 1)
            self.weights = (signs * signs[(shares > 0.5).argmax()] * shares / shares.sum()).astype(np.float32)

    def step(self, block: np.ndarray) -> np.ndarray:
        self.weigh(block)
        return block.dot(self.weights)
