import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mien.face.animator import Animator
from mien.face.channels import EMOTIONS, INDEX, NECK, SPEECH, columns, opening
from mien.face.features import Features
from mien.face.life import Life
from mien.face.model import Model
from mien.rig.mapping import Mapping
from mien_training.sounds import SOUNDS


@pytest.fixture(scope="module")
def model():
    return Model()


@given(st.lists(st.integers(0, 48_000), max_size=40).map(sorted))
@settings(max_examples=10)
def test_the_track_is_the_same_for_any_chunks(model, speech, at):
    whole = Animator(model).step(speech[:48_000])
    animator = Animator(model)
    np.testing.assert_allclose(
        np.concatenate([animator.step(part) for part in np.split(speech[:48_000], at)]), whole, atol=1e-4
    )


def test_a_frame_depends_on_no_sound_more_than_60_ms_ahead(model, speech):
    frame = 45
    whole = Animator(model).step(speech)
    heard = Animator(model).step(speech[: frame * 320 + 960])
    np.testing.assert_allclose(heard, whole[: frame + 1], atol=1e-4)


def test_the_state_stays_bounded_and_forgets_over_an_hour(model, speech):
    rng = np.random.default_rng(0)
    clip = Features().step(speech[: len(speech) // 1600 * 1600])
    others = [
        Features().step(np.clip(gain * sound(160_000, rng), -1, 1)) for sound in SOUNDS for gain in (0, 1e-2, 1e3)
    ]
    model.reset()
    first, peaks, heard = model.step(np.tile(clip, (3, 1)))[-len(clip) :], [], 0
    while heard < 3600 * 50:
        heard += len(model.step(np.concatenate((others[len(peaks) % len(others)], clip))))
        peaks.append(np.abs(model.state).max())
    assert max(peaks) < 1000
    assert max(peaks[len(peaks) // 2 :]) <= 1.05 * max(peaks[: len(peaks) // 2])
    np.testing.assert_allclose(model.step(np.tile(clip, (3, 1)))[-len(clip) :], first, atol=0.02)


def test_damaged_samples_do_not_poison_the_state(model, speech):
    damaged = speech.copy()
    damaged[1000:1003] = np.nan, np.inf, 1e30
    clean, after = (opening(Animator(model).step(samples)) for samples in (speech, damaged))
    assert np.corrcoef(clean, after)[0, 1] > 0.98


@pytest.mark.parametrize("emotion", EMOTIONS)
def test_no_mood_stops_the_lips_from_closing(model, rig, speech, emotion):
    model.reset()
    spoken = model.step(Features().step(speech))[2:]
    sealed = (opening(spoken) < 0.01) & (spoken[:, SPEECH] > 0.9)
    assert sealed.sum() >= 10
    animator, mapping = Animator(model), Mapping(rig)
    for _ in range(3):
        animator.mood.feel(emotion, 1)
    track = animator.step(speech)
    assert opening(track)[sealed].max() < 0.02
    assert opening(mapping.poses(mapping.pulses_us(track)))[sealed].max() < 0.03


@pytest.mark.parametrize(
    ("emotion", "channel"), [("happy", "mouthSmile"), ("sad", "mouthFrown"), ("angry", "browDown")]
)
def test_the_mood_shows(model, emotion, channel):
    animator = Animator(model)
    animator.mood.feel(emotion, 0.8)
    shown = animator.step(np.zeros(16_000))[:, columns(channel)]
    assert shown[0].max() < 0.15 and shown[-1].min() > 0.4


def test_idle_life_blinks_glances_and_breathes_with_the_mouth_shut():
    poses = Life(0).step(np.zeros((15_000, 1)))
    blinks = (np.diff((poses[:, INDEX["eyeBlinkLeft"]] > 0.9).astype(int)) == 1).sum()
    assert 10 <= blinks / 5 <= 25  # a minute, as people do
    assert poses[:, INDEX["eyeLookOutLeft"]].std() > 0.03
    assert (poses[:, INDEX["eyeLookOutLeft"]] == poses[:, INDEX["eyeLookInRight"]]).all()
    spectrum = np.abs(np.fft.rfft(poses[:, INDEX["headPitch"]]))[1:]
    assert 12 <= (spectrum.argmax() + 1) / 5 <= 18
    assert not opening(poses).any()
    assert Life(0).step(np.ones((15_000, 1)))[:, columns(*NECK)].std() > 5 * poses[:, columns(*NECK)].std()
