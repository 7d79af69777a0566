"""Each model against the values and the behaviour that its paper gives."""

import math

import numpy as np
import pytest
from hmmlearn.hmm import CategoricalHMM
from scipy.integrate import solve_ivp
from scipy.stats import norm

from mien.mood.lattice import Lattice
from mien.mood.markov import Markov, MarkovMood
from mien.mood.personality import load_personality
from mien.mood.questionnaire import SIX, bands
from mien.mood.self_organising import FLOOR, Response, expressed, membership

THREE = ("happy", "angry", "fearful")
NOTHING, FIRST = np.zeros(3), np.eye(3)[0]


def markov(shares=(1 / 3,) * 3, **changes):
    return MarkovMood(
        Markov(temperament=dict(zip(THREE, shares, strict=True)), **{"theta": 100, "ratio": 1.2} | changes)
    )


def test_drift_gives_the_published_values():
    mood = markov()
    assert mood.drift.diagonal() == pytest.approx(0.94)
    mood.restore([1, 0, 0])
    for _ in range(10):
        mood.tick(NOTHING)
    assert mood.p == pytest.approx([0.592944, 0.203528, 0.203528], abs=1e-6)
    assert mood.intensities().sum() == pytest.approx(0)


def test_it_comes_to_rest_at_its_temperament():
    mood = markov((0.5, 0.3, 0.2))
    mood.stimulate(FIRST, 20)
    stimulated = mood.entropy()
    for _ in range(1000):
        mood.tick(NOTHING)
    assert mood.p == pytest.approx([0.5, 0.3, 0.2])
    assert stimulated < 0.8
    assert mood.entropies() == pytest.approx({"mood": 1.029653, "emotion": stimulated, "temperament": 1.029653})


@pytest.mark.parametrize(("steps", "expected"), [(5, 0.518406), (20, 0.719779)])
@pytest.mark.parametrize("thetas", [{}, {"theta": 5000, "stimulus_theta": 100}])
def test_a_stimulus_is_the_forward_variable_of_an_hmm(steps, expected, thetas):
    mood = markov(**thetas)
    hmm = CategoricalHMM(3)
    hmm.startprob_, hmm.transmat_, hmm.emissionprob_ = mood.p, markov().drift, (1 + 0.2 * np.eye(3)) / 3.2
    mood.stimulate(FIRST, steps)
    assert mood.p[0] == pytest.approx(expected, abs=1e-6)
    assert mood.p == pytest.approx(hmm.predict_proba(np.zeros((steps, 1), int))[-1])


@pytest.mark.parametrize("changes", [{"theta": 5}, {"ratio": 1}, {"shares": (0.5, 0.6, 0.1)}, {"shares": (1, 0, 0)}])
def test_impossible_settings_are_refused(changes):
    with pytest.raises(ValueError, match=r"theta|ratio|temperament"):
        markov(**changes)


def lattice(sensitivity, levels=5, seed=0):
    return Lattice(emotions=THREE, levels=levels, opposed=[THREE[:2]], sensitivity=sensitivity).build(0.1, seed)


@pytest.mark.parametrize("sensitivity", [0.3, 0.6])
def test_each_row_of_the_lattice_is_the_formula_and_staying_is_likeliest(sensitivity):
    mood, states = lattice(sensitivity), np.array(list(np.ndindex(5, 5, 5)))
    for k, here in enumerate(states):
        moves, conflicts = states - here, states[:, :2].min(axis=1) - here[:2].min()
        weights = sensitivity ** (3 * np.abs(moves).sum(axis=1) + 1.5 * moves.sum(axis=1) + 0.9 * conflicts)
        row = mood.row(tuple(here)).ravel()
        np.testing.assert_allclose(row, weights / weights.sum())
        assert row.argmax() == k
    assert mood.row((0, 0, 0))[2, 2, 0] < mood.row((0, 0, 0))[2, 0, 2]


def fall(sensitivity, levels):
    """Return the mean steps from the far corner to near the origin, and the mean intensity afterwards."""
    steps, later = [], []
    for seed in range(20):
        mood, heights = lattice(sensitivity, levels, seed), []
        mood.restore([levels - 1] * 3)
        for _ in range(200):
            mood.tick(NOTHING)
            heights.append(mood.intensities().mean())
        steps.append(np.flatnonzero(np.array(heights) < 0.1)[0])
        later.append(np.mean(heights[120:]))
    return np.mean(steps), np.mean(later)


def test_the_lattice_falls_back_and_wanders_slower_and_quieter_if_less_sensitive_or_finer():
    steps, wandering = fall(0.6, 5)
    assert 0 < wandering < 0.15
    for slower, quieter in (fall(0.3, 5), fall(0.6, 9)):
        assert slower > 1.4 * steps and 0 < quieter < 0.7 * wandering


def organising(seed=0, **changes):
    return load_personality("sunny").self_organising.model_copy(update=changes).build(0.1, seed)


def test_a_stimulated_emotion_grows_logistically_to_a_over_b_even_from_nothing():
    assert Response(ratings=(0.1, 0.1, 0.2, 0.3, 0.3), damping=1).growth == pytest.approx(3.6)
    mood, curve = organising(), []
    mood.restore([0] * 17)
    for _ in range(60):
        mood.tick(np.eye(8)[mood.emotions.index("acceptance")])
        curve.append(mood.basic[1])
    solved = solve_ivp(lambda t, p: 3.6 * p - 4.5 * p**2, (0, 6), [FLOOR], t_eval=np.arange(1, 61) / 10, rtol=1e-8)
    assert curve == pytest.approx(solved.y[0], abs=1e-4)
    assert curve[-1] == pytest.approx(3.6 / 4.5)
    assert mood.intensities()[1] - curve[-1] == pytest.approx((1 / 3 + 2 * 0.5 / 9) * 0.95**2 * curve[-1])


def test_a_small_network_fits_the_drive():
    settings = load_personality("sunny").self_organising
    lines, network = (membership(settings.model_copy(update={"drive_fit": fit}))[1] for fit in ("lines", "network"))
    assert 0 < np.abs(network - lines).max() < 0.03
    assert network.min() >= 0 and network.max() < 1


@pytest.mark.parametrize("cooling", ["log", "linear"])
def test_calming_raises_the_entropy_and_ends(cooling):
    mood = organising(cooling=cooling)
    mood.feel(np.eye(8)[7])
    entropies = []
    while mood.calming_steps and len(entropies) < 5000:
        entropies.append(mood.entropy())
        mood.tick(np.zeros(8))
    assert entropies[0] < entropies[100] < entropies[-1]
    assert entropies[0] < 1.2 and mood.entropy() > math.log(8) - 0.03 and not mood.calming_steps


def test_it_wavers_about_its_centre_at_the_right_frequency_and_never_diverges():
    mood, orbit = organising(), []
    mood.basic[:2] = 0.32, 0.25
    for _ in range(36_000):
        mood.tick(np.zeros(8))
        orbit.append(mood.basic[:2])
    orbit = np.array(orbit)
    assert orbit.mean(axis=0) == pytest.approx([0.3 / 1, 0.25 / 1], rel=0.01)
    cycles = (np.diff(np.sign(orbit[:, 0] - 0.3)) > 0).sum()
    assert 2 * np.pi * cycles / 3600 == pytest.approx(math.sqrt(0.25 * 0.3), rel=0.01)
    assert np.ptp(orbit[-500:, 0]) == pytest.approx(np.ptp(orbit[:500, 0]), rel=0.01)


def test_the_largest_components_up_to_60_percent_are_graded():
    assert expressed([0.3, 0.9, 0.5, 0.2]) == [0, 4, 2, 0]
    assert expressed([0.7, 0.1, 0.2]) == [3, 0, 0]
    assert expressed([0.2, 0.1, 0.1, 0.1]) == [1, 0, 0, 0]


def test_each_band_of_the_decision_has_its_probability():
    order, bounds = bands(np.array([0.2, 0.5, 0, 0.3]), sigma=2)
    assert order == [1, 3, 0, 2]
    assert np.diff(2 * norm(0, 2).cdf([0, *bounds])) == pytest.approx([0.5, 0.3, 0.2, 0])


def test_sampled_transitions_reproduce_the_matrix_and_likelier_ones_are_rewarded_less():
    mood = load_personality("curious").build()
    counts, rewards = np.zeros((6, 6)), np.zeros((6, 6))
    for present in list(range(6)) * 5000:
        mood.present = present
        mood.decide()
        counts[present, mood.present] += 1
        rewards[present, mood.present] = mood.reward
    np.testing.assert_allclose(counts / 5000, mood.matrix, atol=0.025)
    assert not counts[mood.matrix == 0].any()
    joy, interest = SIX.index("joy"), SIX.index("interest")
    assert rewards[joy, interest] == pytest.approx(1 - math.exp(-norm.ppf(0.8)))
    assert rewards[joy, interest] < rewards[joy, joy] < 1
