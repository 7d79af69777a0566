import numpy as np
import pytest
from hmmlearn.hmm import CategoricalHMM

from mien.errors import MienError
from mien.face.channels import EMOTIONS
from mien.mood.markov import MarkovMood, entropy
from mien.mood.stage import Mood

UNIFORM = [1 / 3] * 3
NOTHING = np.zeros(3)


def test_drift_gives_the_published_values():
    mood = MarkovMood(UNIFORM, 100, 1.2)
    assert mood.drift.diagonal() == pytest.approx(0.94)
    mood.p = np.array([1.0, 0, 0])
    for _ in range(10):
        mood.tick(NOTHING)
    assert mood.p == pytest.approx([0.592944, 0.203528, 0.203528], abs=1e-6)
    assert mood.intensities().sum() == pytest.approx(0)


def test_it_comes_to_rest_at_its_temperament():
    mood = MarkovMood([0.5, 0.3, 0.2], 100, 1.2)
    mood.p = np.array([0, 0, 1.0])
    for _ in range(1000):
        mood.tick(NOTHING)
    assert mood.p == pytest.approx([0.5, 0.3, 0.2])
    assert mood.entropy() == pytest.approx(entropy(mood.temperament)) == pytest.approx(1.029653)


@pytest.mark.parametrize(("steps", "expected"), [(5, 0.518406), (20, 0.719779)])
def test_a_stimulus_is_the_forward_variable_of_an_hmm(steps, expected):
    mood = MarkovMood(UNIFORM, 100, 1.2)
    hmm = CategoricalHMM(3)
    hmm.startprob_, hmm.transmat_, hmm.emissionprob_ = mood.p, mood.drift, (1 + 0.2 * np.eye(3)) / 3.2
    mood.stimulate(0, steps)
    assert mood.p[0] == pytest.approx(expected, abs=1e-6)
    assert mood.p == pytest.approx(hmm.predict_proba(np.zeros((steps, 1), int))[-1])


@pytest.mark.parametrize(
    "arguments", [(UNIFORM, 5, 1.2), (UNIFORM, 100, 1), ([0.5, 0.6], 100, 1.2), ([1, 0], 100, 1.2)]
)
def test_impossible_settings_are_refused(arguments):
    with pytest.raises(MienError):
        MarkovMood(*arguments)


@pytest.mark.parametrize("emotion", EMOTIONS[1:])
def test_a_heard_emotion_comes_to_show_smoothly_and_then_fades(emotion):
    stimuli = np.zeros((8000, 8))
    stimuli[:150, EMOTIONS.index(emotion)] = 0.8
    shown = Mood().step(stimuli)
    assert EMOTIONS[shown[160].argmax()] == emotion
    assert shown[160].max() > 0.6
    assert np.abs(np.diff(shown, axis=0)).max() < 0.05
    assert shown[-1] == pytest.approx(shown[0], abs=0.02)


def test_a_flat_voice_leaves_a_feeling_alone():
    quiet, talking = Mood(), Mood()
    quiet.feel("happy", 0.7)
    talking.feel("happy", 0.7)
    assert talking.step(np.tile(np.eye(8)[0], (200, 1))) == pytest.approx(quiet.step(np.zeros((200, 8))))


@pytest.mark.parametrize(("emotion", "strength"), [("hungry", 0.5), ("happy", 7), ("happy", float("nan"))])
def test_a_wrong_feeling_is_refused(emotion, strength):
    with pytest.raises(MienError):
        Mood().feel(emotion, strength)


def test_it_tells_what_shows_now():
    mood = Mood()
    mood.feel("sad", 1)
    last = mood.step(np.zeros((12, 8)))[-1]
    assert mood.shown() == pytest.approx(dict(zip(EMOTIONS, last, strict=True)))
