"""The mood as a stage of the pipeline: frames of heard emotion in, frames of shown emotion out."""

import numpy as np

from mien.audio import FRAME_HZ
from mien.errors import MienError
from mien.face.channels import EMOTIONS
from mien.mood.markov import MarkovMood
from mien.smoothing import MovingAverage

STEP_S = 0.1
_STEP_FRAMES = round(STEP_S * FRAME_HZ)
_EASE_FRAMES = 20
_FULL_STRENGTH_STEPS = 30
# Authored: at ease, a little cheerful. A strong feeling fades over some ten seconds.
_TEMPERAMENT = (0.24, 0.2, 0.16, 0.08, 0.08, 0.08, 0.08, 0.08)
_THETA = 9_000
_RATIO = 1.2
# A flat voice is no stimulus: it would wipe out what the robot was told to feel.
_STIRS = np.array([name != "neutral" for name in EMOTIONS])


class Mood:
    def __init__(self) -> None:
        self.model = MarkovMood(_TEMPERAMENT, _THETA, _RATIO)
        self._stimulus = np.zeros(len(EMOTIONS))
        self._frames = 0  # since the last step
        self._shown = self._excited()
        self._ease = MovingAverage(_EASE_FRAMES, self._shown)

    def _excited(self) -> np.ndarray:
        return np.maximum(self.model.intensities(), 0) / (1 - 1 / len(EMOTIONS))

    def feel(self, emotion: str, strength: float) -> None:
        if emotion not in EMOTIONS:
            raise MienError(f"no emotion is called {emotion!r}; there are {', '.join(EMOTIONS)}")
        if not 0 <= strength <= 1:
            raise MienError(f"the strength of an emotion runs from 0 to 1, not {strength}")
        self.model.stimulate(EMOTIONS.index(emotion), round(strength * _FULL_STRENGTH_STEPS))

    def shown(self) -> dict[str, float]:
        """Return how much each of the eight emotions shows now, from 0 to 1."""
        return dict(zip(EMOTIONS, self._ease.mean().tolist(), strict=True))

    def step(self, stimuli: np.ndarray) -> np.ndarray:
        """Return how much each emotion shows, from 0 to 1, for each row of how surely it is heard."""
        shown = np.empty(stimuli.shape)
        for k, stimulus in enumerate(stimuli):
            self._stimulus += stimulus
            self._frames += 1
            if self._frames == _STEP_FRAMES:
                self.model.tick(self._stimulus * _STIRS / _STEP_FRAMES)
                self._stimulus[:] = self._frames = 0
                self._shown = self._excited()
            shown[k] = self._shown
        return self._ease.step(shown)
