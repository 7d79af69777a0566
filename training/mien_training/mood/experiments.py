"""The experiments of the four papers, each drawn on one pair of axes."""

from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes

from mien.mood.lattice import Lattice
from mien.mood.markov import Markov, MarkovMood
from mien.mood.model import STEP_S
from mien.mood.personality import load_personality
from mien.mood.questionnaire import SIX, QuestionnaireMood
from mien.mood.self_organising import SelfOrganisingMood

_THREE = ("happy", "angry", "fearful")


def _markov(theta: float = 100) -> MarkovMood:
    return MarkovMood(Markov(temperament=dict.fromkeys(_THREE, 1 / 3), theta=theta, ratio=1.2))


def _stimulated(mood: MarkovMood, emotion: int, n_steps: int) -> np.ndarray:
    """Return the distributions through a stimulus and 80 steps of drift."""
    path = [mood.p]
    for step in range(n_steps + 80):
        mood.tick(np.eye(3)[emotion] * (step < n_steps))
        path.append(mood.p)
    return np.array(path)


def intensity_decay(axes: Axes, seed: int) -> None:
    for theta, n_steps in ((100, 5), (100, 20), (300, 20)):
        path = _stimulated(_markov(theta), 0, n_steps) - 1 / 3
        (line,) = axes.plot(path[:, 0], label=f"θ = {theta}, T = {n_steps}")
        axes.plot(path[:, 1], ":", color=line.get_color())
    axes.set(title="Markov: intensity decays (dotted: inhibited)", xlabel="step", ylabel="intensity")


def probability_triangle(axes: Axes, seed: int) -> None:
    corners = np.array([(0, 0), (1, 0), (0.5, np.sqrt(3) / 2)])
    axes.fill(*corners.T, fill=False)
    for k, name in enumerate(_THREE):
        mood = MarkovMood(Markov(temperament=dict(zip(_THREE, (0.5, 0.3, 0.2), strict=True)), theta=200, ratio=1.2))
        axes.plot(*(_stimulated(mood, k, 30) @ corners).T, ".-", markersize=3)
        axes.annotate(name, corners[k], xytext=(0, 4 if k == 2 else -12), textcoords="offset points", ha="center")
    axes.plot(*mood.temperament @ corners, "k*", markersize=10, label="temperament")
    axes.set(title="Markov: three stimuli, and the drift home", aspect="equal", xlim=(-0.1, 1.4), ylim=(-0.1, 0.97))
    axes.set_axis_off()


def _fall_back(sensitivity: float) -> Callable[[Axes, int], None]:
    def draw(axes: Axes, seed: int) -> None:
        settings = Lattice(emotions=_THREE, levels=5, opposed=(("happy", "angry"),), sensitivity=sensitivity)
        mood = settings.build(STEP_S, seed)
        mood.restore([4, 4, 4])
        path = [mood.levels]
        for _ in range(200):
            mood.tick(np.zeros(3))
            path.append(mood.levels)
        axes.plot(np.add(path, (-0.05, 0, 0.05)), drawstyle="steps-post", linewidth=1, label=_THREE)
        axes.set(title=f"Lattice: fall-back at R = {sensitivity}", xlabel="step", ylabel="level", yticks=range(5))

    return draw


def _organising(seed: int) -> SelfOrganisingMood:
    settings = load_personality("sunny").self_organising
    assert settings
    return settings.build(STEP_S, seed)


def basic_and_compound(axes: Axes, seed: int) -> None:
    mood, basic, compound = _organising(seed), [], []
    stimulus = np.array([{"joy": 1, "surprise": 0.6}.get(name, 0) for name in mood.emotions])
    for _ in range(40):
        mood.tick(stimulus)
        basic.append(mood.basic)
        compound.append(mood.intensities() - mood.basic)
    times_s = STEP_S * np.arange(1, 41)
    for k in np.flatnonzero(stimulus):
        (line,) = axes.plot(times_s, np.array(basic)[:, k], label=f"{mood.emotions[k]}, basic")
        axes.plot(times_s, np.array(compound)[:, k], "--", color=line.get_color(), label="its compound")
    axes.set(title="Self-organising: growth under a stimulus", xlabel="seconds", ylabel="strength")


def entropy_while_calming(axes: Axes, seed: int) -> None:
    for name in ("joy", "anger"):
        mood, entropies = _organising(seed), []
        mood.feel(np.eye(8)[mood.emotions.index(name)])
        while mood.calming_steps:
            entropies.append(mood.entropy())
            mood.tick(np.zeros(8))
        axes.plot(STEP_S * np.arange(len(entropies)), entropies, label=f"after {name}")
    axes.axhline(np.log(8), color="grey", linestyle=":", label="ln 8")
    axes.set(title="Self-organising: entropy while calming", xlabel="seconds", ylabel="entropy")


def _chain(seed: int) -> QuestionnaireMood:
    settings = load_personality("curious").questionnaire
    assert settings
    return settings.build(STEP_S, seed)


def sampled_transitions(axes: Axes, seed: int) -> None:
    mood = _chain(seed)
    for present, name in enumerate(SIX):
        counts = np.zeros(len(SIX))
        for _ in range(1000):
            mood.present = present
            mood.decide()
            counts[mood.present] += 1
        axes.plot(mood.matrix[present], counts / 1000, "o", label=f"from {name}")
    axes.axline((0, 0), slope=1, color="grey", linestyle=":")
    axes.set(title="Questionnaire: 1000 decisions a row", xlabel="authored probability", ylabel="share sampled")


def rewards(axes: Axes, seed: int) -> None:
    mood, foreseen = _chain(seed), []
    for present, following in np.ndindex(len(SIX), len(SIX)):
        mood.present = present
        mood.feel(np.eye(len(SIX))[following])
        foreseen.append((mood.matrix[present, following], mood.reward))
    axes.plot(*np.array(foreseen).T, "o", label="a transition")
    axes.set(title="Questionnaire: reward (less is better foreseen)", xlabel="authored probability", ylabel="reward")


EXPERIMENTS: dict[str, tuple[Callable[[Axes, int], None], ...]] = {
    "markov": (intensity_decay, probability_triangle),
    "lattice": (_fall_back(0.3), _fall_back(0.6)),
    "self-organising": (basic_and_compound, entropy_while_calming),
    "questionnaire": (sampled_transitions, rewards),
}
