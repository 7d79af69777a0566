import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from mien.character import load_style
from mien.errors import MienError
from mien.face.animator import Animator
from mien.face.channels import EMOTIONS, SPEECH, opening
from mien.face.features import Features
from mien.face.model import Model
from mien.face.style import FEATURES, PLAIN, Style
from mien.mood.personality import SHIPPED, load_personality
from mien.rig.limiter import Limiter
from mien.rig.mapping import Mapping
from mien_training.corpus import read_clips

N = len(FEATURES)


@pytest.fixture(scope="module")
def spoken(speech):
    return Model().step(Features().step(speech))


class Replay:
    """Stands where the model does, and gives its track again: one row for each sample."""

    lookahead_frames = 0

    def __init__(self, track):
        self._track = track

    def reset(self):
        self._at = 0

    def step(self, samples):
        self._at += len(samples)
        return self._track[self._at - len(samples) : self._at].copy()


def performed(spoken, style, personality=None, chunk=10_000):
    """Return the poses of the line said once in each of six emotions."""
    animator, parts = Animator(Replay(np.tile(spoken, (6, 1))), 0, load_personality(personality), style), []
    animator.features.step = lambda samples: samples
    for emotion in EMOTIONS[2:]:
        animator.mood.feel(emotion, 0.7)
        parts += map(animator.step, np.split(np.zeros(len(spoken)), range(chunk, len(spoken), chunk)))
    return np.concatenate(parts)


def test_a_style_is_46_features_and_survives_its_file_and_its_vector(tmp_path):
    assert N == 46
    assert Style.from_vector(PLAIN.vector()) == PLAIN
    style = Style.from_vector(np.random.default_rng(0).random(N))
    style.save(tmp_path / "style.toml")
    assert load_style(str(tmp_path / "style.toml")) == style
    (tmp_path / "style.toml").write_text("speech_jaw = 9")
    with pytest.raises(MienError, match=r"speech_jaw.*1\.4"):
        load_style(str(tmp_path / "style.toml"))


@pytest.mark.parametrize("feature", FEATURES)
def test_each_feature_moves_a_servo_by_more_than_a_degree(spoken, rig, feature, request):
    if feature == "speech_upper_face":  # only an emotional voice moves it, and the demo's is flat
        clips = read_clips([request.getfixturevalue("shared") / "data"], ["val"])
        happy = [clip.samples() for clip in clips if clip.corpus == "ravdess" and clip.emotion == "happy"]
        spoken = Model().step(Features().step(np.concatenate(happy[:3])))
    ends = np.full((2, N), 0.5)
    ends[:, FEATURES.index(feature)] = 0, 1
    low_us, high_us = (Mapping(rig).pulses_us(performed(spoken, Style.from_vector(end))) for end in ends)
    assert np.abs(high_us - low_us).max() > 15


@given(st.lists(st.sampled_from([0, 1]), min_size=N, max_size=N), st.sampled_from(list(SHIPPED)))
@example([1] * N, "easygoing")
@example([0] + [1] * (N - 1), "touchy")
@settings(max_examples=20)
def test_no_style_parts_closed_lips_or_passes_the_limits(spoken, rig, corner, personality):
    sealed = np.tile((opening(spoken) < 0.01) & (spoken[:, SPEECH] > 0.9), 6)
    assert sealed.sum() >= 60
    track, mapping = performed(spoken, Style.from_vector(np.array(corner)), personality), Mapping(rig)
    assert opening(track)[sealed].max() < 0.02
    assert opening(mapping.poses(mapping.pulses_us(track)))[sealed].max() < 0.03
    pulses_us = Limiter(rig).step(mapping.pulses_us(track[:700]))
    for servo, pulses in zip(rig.servos.values(), pulses_us.T, strict=True):
        assert servo.min_us <= pulses.min() <= pulses.max() <= servo.max_us
        assert np.abs(np.diff(pulses)).max() <= servo.speed_us_per_s / 50 + 1


@pytest.mark.parametrize("chunk", [1, 77])
def test_a_styled_track_is_the_same_for_any_chunks(spoken, chunk):
    style = Style.from_vector(np.random.default_rng(1).random(N))
    np.testing.assert_allclose(performed(spoken, style, chunk=chunk), performed(spoken, style), atol=1e-9)
