"""The emotional neural network (Khashman, 2008): three sigmoid layers, with an emotional neuron beside each bias.

A pattern's last value is its picture's mean grey, Y, which is the emotional neurons' input.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

_HIDDEN = 96
_EPOCHS = 10
_LEAST_STEPS = 300  # a few faces make short epochs
_BATCH = 32
_RATE = 0.5
_MOMENTUM = 0.9
_SPREAD = 4.0  # the mean length of an input, once centred


class Epoch(NamedTuple):
    error: float
    anxiety: float
    confidence: float


def _sigmoid(x: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * x)


def _fed(inputs: np.ndarray, mean_grey: np.ndarray) -> np.ndarray:
    return np.hstack((inputs, np.ones_like(mean_grey), mean_grey))


@dataclass(frozen=True)
class Network:
    """In each layer's weights, the last two rows are the bias and the emotional neuron."""

    centre: np.ndarray
    gain: np.ndarray
    hidden: np.ndarray
    output: np.ndarray

    def outputs(self, patterns: np.ndarray) -> np.ndarray:
        """Return a value from 0 to 1 for each pattern and person."""
        return self._forward(self._inputs(patterns))[1]

    def _inputs(self, patterns: np.ndarray) -> np.ndarray:
        return _fed((patterns[:, :-1] - self.centre) * self.gain, patterns[:, -1:])

    def _forward(self, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        middle = _fed(_sigmoid(inputs @ self.hidden), inputs[:, -1:])
        return middle, _sigmoid(middle @ self.output)

    def descent(self, inputs: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each layer's mean of δ · input. δ is that of cross-entropy, which a saturated output cannot stall."""
        middle, outputs = self._forward(inputs)
        delta = (targets - outputs) / len(inputs)
        hidden_delta = delta @ self.output[:-2].T * middle[:, :-2] * (1 - middle[:, :-2])
        return inputs.T @ hidden_delta, middle.T @ delta


def train(
    patterns: np.ndarray, labels: np.ndarray, emotional: bool = True, epochs: int = _EPOCHS
) -> tuple[Network, list[Epoch]]:
    """Return a network and the state in which it began each epoch. Not `emotional`, it is plain backpropagation."""
    rng = np.random.default_rng(0)
    patterns = patterns.astype(np.float32)
    targets = np.eye(labels.max() + 1, dtype=np.float32)[labels]
    centre = patterns[:, :-1].mean(0)
    gain = np.float32(_SPREAD / (np.linalg.norm(patterns[:, :-1] - centre, axis=1).mean() + 1e-6))
    hidden = rng.normal(0, 0.3, (len(centre) + 2, _HIDDEN)).astype(np.float32)
    output = rng.normal(0, 0.1, (_HIDDEN + 2, targets.shape[1])).astype(np.float32)
    hidden[-2:], output[-1] = 0, 0
    output[-2] = -math.log(targets.shape[1]) - output[:-2].sum(0) / 2  # each output starts near its person's share
    network = Network(centre, np.asarray(gain), hidden, output)

    inputs, n_batches = network._inputs(patterns), math.ceil(len(patterns) / _BATCH)
    layers, steps = (hidden, output), (np.zeros_like(hidden), np.zeros_like(output))
    history: list[Epoch] = []
    for _ in range(max(epochs, _LEAST_STEPS // n_batches)):
        error = float(np.square(targets - network._forward(inputs)[1]).sum(1).mean() / 2)
        anxiety = float(patterns[:, -1].mean()) + error
        confidence = history[0].anxiety - anxiety if history else 0.0
        history.append(Epoch(error, anxiety, confidence))
        for batch in np.array_split(rng.permutation(len(inputs)), n_batches):
            for weights, step, descent in zip(
                layers, steps, network.descent(inputs[batch], targets[batch]), strict=True
            ):
                step[:-1] *= _MOMENTUM
                step[:-1] += _RATE * descent[:-1]
                if emotional:
                    step[-1] = anxiety * descent[-1] + confidence * step[-1]
                weights += step
    return network, history
