"""Audio to finished poses: speech motion, the mood's expression and idle life."""

from collections.abc import Iterable, Iterator

import numpy as np

from mien.audio import FRAME_SAMPLES
from mien.audio.mixing import sound_only
from mien.face.channels import HEARD, INDEX, N_BLENDSHAPES, N_POSE, SPEECH
from mien.face.expressions import Expression
from mien.face.features import Features
from mien.face.life import Life
from mien.face.model import Model
from mien.face.style import PLAIN, Style
from mien.mood.personality import Personality
from mien.mood.stage import Mood

_LOWEST = np.where(np.arange(N_POSE) < N_BLENDSHAPES, 0.0, -1.0)
_BLINK, _WIDE = (slice(INDEX[stem + "Left"], INDEX[stem + "Right"] + 1) for stem in ("eyeBlink", "eyeWide"))


class Animator:
    """Samples at 16 kHz -> rows of `TRACK`. Row `k` of the stream depicts sample `320 k`."""

    def __init__(
        self, model: Model, seed: int = 0, personality: Personality | None = None, style: Style = PLAIN
    ) -> None:
        model.reset()
        self.model, self.seed = model, seed
        self.features, self.mood = Features(), Mood(personality, seed)
        self.wear(style)
        self.is_listening = False  # the sound is someone else's: it moves the mood, and not the face
        self.hears_emotion = True
        self.hushed_frames = 0  # for this long, the sound does not move the face
        self.lookahead_samples = model.lookahead_frames * FRAME_SAMPLES
        self._early = max(model.lookahead_frames - 1, 0)  # the first rows depict the time before the stream

    def wear(self, style: Style) -> None:
        self.style, self._expression, self.life = style, Expression(style), Life(self.seed, style)
        self.mood.wear(style)

    def step(self, samples: np.ndarray) -> np.ndarray:
        track = self.model.step(self.features.step(sound_only(samples)))  # one NaN would stay in its state for ever
        if self._early:
            track, self._early = track[self._early :], max(self._early - len(track), 0)
        pose, speech = track[:, :N_POSE], track[:, SPEECH, None]
        if self.is_listening or self.hushed_frames:
            pose[: len(pose) if self.is_listening else self.hushed_frames] = 0
            self.hushed_frames = max(self.hushed_frames - len(pose), 0)
        shown = self.mood.step(track[:, HEARD] * (speech if self.hears_emotion else 0))
        life = self.life.still(len(pose)) if self.is_listening else self.life.step(speech)
        pose += self._expression.step(shown, pose) + life
        np.minimum(np.maximum(pose, _LOWEST, out=pose), 1, out=pose)
        pose[:, _WIDE] *= 1 - pose[:, _BLINK]  # wide eyes still blink shut
        return track

    def animate(self, blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """Yield the track of a whole recording, to its last frame."""
        yield from map(self.step, blocks)
        yield self.step(np.zeros(self.lookahead_samples, np.float32))
