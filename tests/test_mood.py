"""What holds for the mood under every personality."""

import json
import time
from itertools import combinations

import numpy as np
import pytest

from mien import Robot, character
from mien.errors import MienError
from mien.face.channels import EMOTIONS
from mien.face.expressions import FACES
from mien.face.style import Style
from mien.mood.emotions import HEARD_AS, SHOWN, to_heard, to_shown
from mien.mood.personality import MODELS, SHIPPED, load_personality
from mien.mood.stage import Mood
from mien.settings import Settings
from support import wait_until

EVERY = pytest.mark.parametrize("name", SHIPPED)


def mood_of(name, **options):
    return Mood(load_personality(name), **options)


def quiet(seconds):
    return np.zeros((round(50 * seconds), 8))


def test_there_is_an_authored_personality_for_each_model():
    assert sorted(load_personality(name).model for name in SHIPPED) == sorted(MODELS)
    assert {load_personality(name).source for name in SHIPPED} == {"authored"}


def test_every_emotion_but_neutral_has_a_face():
    assert [name for name in HEARD_AS if not (to_shown([name]) @ FACES).any()] == ["neutral"]


@EVERY
@pytest.mark.parametrize("emotion", EMOTIONS[2:])
@pytest.mark.parametrize("how", ["heard", "felt"])
def test_an_emotion_comes_to_show_smoothly_and_then_fades(name, emotion, how):
    mood, stimuli, k = mood_of(name), quiet(160), EMOTIONS.index(emotion)
    rest = mood.step(stimuli) @ to_heard(SHOWN)
    if how == "heard":
        stimuli[:150, k] = 0.8
    else:
        mood.feel(emotion, 1)
    shown = np.r_[rest[-1:], mood.step(stimuli) @ to_heard(SHOWN)]
    peak = shown[: 200 if how == "heard" else 55].max(axis=0)
    assert peak.argmax() == k and peak[k] > 0.55
    assert np.abs(np.diff(shown, axis=0)).max() <= 0.05 + 1e-9
    assert shown[-4000:, k].mean() == pytest.approx(rest[:, k].mean(), abs=0.2)


@EVERY
def test_a_stronger_feeling_shows_more_and_calm_soothes_it(name):
    angers = []
    for strength in (0, 0.5, 1):
        mood = mood_of(name)
        mood.feel("angry", strength)
        angers.append(mood.step(quiet(1))[:, SHOWN.index("angry")].max())
    assert angers[0] + 0.1 < angers[1] < angers[2] - 0.1
    mood.feel("calm", 1)
    mood.step(quiet(1))
    assert mood.shown()["angry"] < 0.3


@EVERY
def test_it_is_the_same_at_any_frame_rate_and_in_any_chunks(name):
    heard = np.random.default_rng(0).dirichlet([0.2] * 8, 20) * (np.arange(20) % 5 < 2)[:, None]

    def run(frame_hz, chunk):
        mood, stimuli = mood_of(name, frame_hz=frame_hz), heard.repeat(frame_hz, axis=0)
        shown = np.concatenate([mood.step(stimuli[k : k + chunk]) for k in range(0, len(stimuli), chunk)])
        return shown, mood.model.state()

    shown, state = run(50, 1000)
    for chunk in (1, 37):
        np.testing.assert_allclose(run(50, chunk)[0], shown, atol=1e-9)
    for frame_hz in (4, 24, 30, 120):
        assert run(frame_hz, 100)[1] == pytest.approx(state)
    np.testing.assert_allclose(run(100, 100)[0][1::2], shown, atol=0.03)


@EVERY
def test_it_stays_valid_over_a_week_of_visits(name):
    """The quiet of each hour passes at once. benchmarks/mood.py takes every step of a week."""
    mood, rng = mood_of(name, frame_hz=10), np.random.default_rng(1)
    for _ in range(7 * 24):
        mood.feel(rng.choice(EMOTIONS), rng.random())
        shown = mood.step((rng.dirichlet([0.1] * 8, 6) * rng.integers(0, 2, (6, 1))).repeat(30, axis=0))
        assert shown.min() > -1e-9 and shown.sum(axis=1).max() < 1 + 1e-9
        assert 0 <= mood.model.entropy() < 10 and min(mood.model.state()) >= 0
        mood.restore(mood.model.state(), 3582)


def test_the_personalities_look_different_at_rest():
    faces = [mood_of(name).step(quiet(120)) @ FACES for name in SHIPPED]
    for one, other in combinations(faces, 2):
        assert np.abs(one - other).max(axis=1).mean() > 0.2


@EVERY
def test_a_flat_voice_leaves_a_feeling_alone(name):
    silent, talking = mood_of(name), mood_of(name)
    silent.feel("happy", 0.7)
    talking.feel("happy", 0.7)
    assert talking.step(np.tile(np.eye(8)[0], (200, 1))) == pytest.approx(silent.step(quiet(4)))


@pytest.mark.parametrize(("emotion", "strength"), [("hungry", 0.5), ("happy", 7), ("happy", float("nan"))])
def test_a_wrong_feeling_is_refused(emotion, strength):
    with pytest.raises(MienError):
        Mood().feel(emotion, strength)


def test_it_tells_what_shows_now():
    mood = Mood()
    mood.feel("sad", 1)
    last = mood.step(np.zeros((12, 8)))[-1]
    assert mood.shown() == pytest.approx(dict(zip(EMOTIONS, last, strict=False)))


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("touchy", "levels = 5", "levels = 100", "1,000,000,000,000 states; the limit is 16,384"),
        ("touchy", "rise_s", "homing = 2.5\nrise_s", "staying is likeliest"),
        ("touchy", '["angry", "fearful"]]', '["angry", "calm"]]', "opposed pair"),
        ("easygoing", "theta = 9000", "theta = 9", "at least 87.5"),
        ("easygoing", "calm =", "clam =", "no emotion is called 'clam'"),
        ("easygoing", "version = 1", "version = 2", "format 1, not 2"),
        ("sunny", "k2 = 1", "k2 = 90", "centre of the wavering"),
        ("curious", "joy = [0.38", "joy = [0.88", "row of joy"),
        ("curious", "joy = [", "glee = [", "one row for each"),
    ],
)
def test_a_wrong_personality_is_refused_with_its_cause(name, old, new, cause, tmp_path):
    (tmp_path / "mine.toml").write_text(SHIPPED[name].read_text().replace(old, new))
    with pytest.raises(MienError, match=cause):
        load_personality(tmp_path / "mine.toml")


def anger_on_waking(name):
    with Robot() as robot, character.in_character(robot, Settings(personality=name)):
        mood = robot.call(lambda loop: loop.pipeline.animator.mood)
        assert mood.personality == load_personality(name)
        return (mood.model.expression() @ to_heard(mood.model.emotions))[EMOTIONS.index("angry")]


@EVERY
def test_the_mood_survives_a_restart_faded_by_the_time_that_has_passed(name, home):
    with Robot() as robot, character.in_character(robot, Settings(personality=name)):
        robot.feel("angry", 1)
    saved = json.loads((home / "mood.json").read_text())
    angers = []
    for ago_s in (-3600, 15, 86_400 * 400):
        (home / "mood.json").write_text(json.dumps(saved | {"unix_s": time.time() - ago_s}))
        angers.append(anger_on_waking(name))
    assert angers[0] > 0.5 and angers[1] < angers[0] and angers[2] < 0.3


def test_fading_is_the_same_as_waiting():
    waited, restarted = Mood(), Mood()
    waited.feel("sad", 1)
    restarted.restore(waited.model.state(), 7)
    waited.step(quiet(7))
    assert restarted.model.state() == pytest.approx(waited.model.state())


def test_it_saves_while_running_and_shrugs_off_another_personality_or_a_broken_file(home, monkeypatch, caplog):
    monkeypatch.setattr(character, "SAVE_EVERY_S", 0.05)
    with Robot() as robot, character.in_character(robot, Settings()):
        robot.feel("angry", 1)
        wait_until((home / "mood.json").exists)
    assert anger_on_waking("sunny") == 0
    (home / "mood.json").write_text('{"version": 1, "sta')
    assert anger_on_waking("easygoing") == 0
    assert "Starting at rest" in caplog.text


def test_the_learnt_style_is_used_unless_another_is_named(tmp_path):
    assert character.load_character(Settings()).style == Style()
    Style(rest_smile=0.3).save(character.learnt_style_path())
    Style(rest_smile=0.1).save(tmp_path / "other.toml")
    styles = [character.load_style(name) for name in (None, "plain", str(tmp_path / "other.toml"))]
    assert [style.rest_smile for style in styles] == [0.3, 0, 0.1]
    with Robot() as robot, character.in_character(robot, Settings()):
        corner = list(robot.rig().servos).index("corner_height_left")
        wait_until(lambda: any(report.pulses_us[corner] > 1560 for report in robot.reports()))
