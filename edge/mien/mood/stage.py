"""The mood as a stage of the pipeline: frames of heard emotion in, frames of shown emotion out."""

from collections.abc import Sequence

import numpy as np

from mien.audio import FRAME_HZ
from mien.errors import MienError
from mien.face.channels import EMOTIONS
from mien.face.style import PLAIN, Style
from mien.mood.emotions import SHOWN, to_heard, to_shown
from mien.mood.personality import Personality, load_personality
from mien.smoothing import MovingAverage

# A flat voice is no stimulus: it would wipe out what the robot was told to feel.
_STIRS = np.array([name != "neutral" for name in EMOTIONS])
_SOOTHING = ("neutral", "calm")
_SHOWN_AS_HEARD = to_heard(SHOWN)


class Mood:
    """Runs a personality's model at its own step, whatever the frame rate, and eases the face between steps."""

    def __init__(self, personality: Personality | None = None, seed: int = 0, frame_hz: float = FRAME_HZ) -> None:
        self.personality = personality or load_personality()
        self.model = self.personality.build(seed)
        self._frame_hz = frame_hz
        self._from_heard = to_heard(self.model.emotions).T
        # The resting face gives way as the model's emotions come to show.
        resting = self.personality.resting_face
        self._resting = np.array(list(resting.values())) @ to_shown(list(resting))
        self._to_shown = to_shown(self.model.emotions) - self._resting
        self._express()
        self._ease = MovingAverage(1, self._target)
        self.wear(PLAIN)

    def wear(self, style: Style) -> None:
        self._sensitivity = style.mood_sensitivity
        self._step_s = self.personality.step_s * style.mood_persistence
        self._step_frames = self._step_s * self._frame_hz
        self._hearing = self._from_heard * _STIRS[:, None] * self._sensitivity / self._step_frames
        self._heard, self._frames = np.zeros(len(EMOTIONS)), 0.0  # since the last step
        ease_frames = round(self.personality.ease_s * style.mood_slowness * self._frame_hz)
        self._ease = MovingAverage(max(ease_frames, 1), self._ease.mean())

    def _express(self) -> None:
        self._target = self.model.expression().dot(self._to_shown) + self._resting

    def feel(self, emotion: str, strength: float) -> None:
        if emotion not in EMOTIONS:
            raise MienError(f"no emotion is called {emotion!r}; there are {', '.join(EMOTIONS)}")
        if not 0 <= strength <= 1:
            raise MienError(f"the strength of an emotion runs from 0 to 1, not {strength}")
        strength = min(strength * self._sensitivity, 1)
        stimulus = self._from_heard[EMOTIONS.index(emotion)] * strength
        if stimulus.any():
            self.model.feel(stimulus)
        elif emotion in _SOOTHING:
            self.model.soothe(strength)
        self._express()

    def restore(self, state: Sequence[float], elapsed_s: float = 0) -> None:
        """Take up a state of the model from `elapsed_s` ago. The face eases to it."""
        self.model.restore(state)
        self.model.fade(round(elapsed_s / self._step_s))
        self._express()

    def shown(self) -> dict[str, float]:
        """Return how much each of the eight emotions shows now, from 0 to 1."""
        return dict(zip(EMOTIONS, (self._ease.mean() @ _SHOWN_AS_HEARD).clip(0, 1).tolist(), strict=True))

    def step(self, stimuli: np.ndarray) -> np.ndarray:
        """Return how much each of `SHOWN` shows, from 0 to 1, for each row of how surely the eight are heard."""
        shown = np.empty((len(stimuli), len(SHOWN)))
        for k in range(len(stimuli)):
            self._heard += stimuli[k]
            self._frames += 1
            while self._frames > self._step_frames - 1e-9:
                self._frames -= self._step_frames
                later = stimuli[k] * self._frames  # the part of this frame that belongs to the next step
                self.model.tick((self._heard - later).dot(self._hearing))
                self._heard = later
                self._express()
            shown[k] = self._target
        return self._ease.step(shown)
