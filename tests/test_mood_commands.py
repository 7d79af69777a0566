import csv

import numpy as np
import pytest
from PIL import Image

from mien.errors import MienError
from mien.mood.emotions import SHOWN
from mien.mood.personality import load_personality
from mien.mood.questionnaire import SIX
from mien.mood.script import Cue, play, read_script
from mien.mood.survey import QUESTIONS, AnswerFile, read_counts
from mien_training.mood.fit import estimate
from support import mien

MATRIX = load_personality("curious").build().matrix


def simulated_counts(rng, n_people):
    """People differ: each has a matrix of their own, whose mean is `MATRIX`."""
    own = np.stack([rng.dirichlet(8 * row + 1e-9, n_people) for row in MATRIX], axis=1)
    return rng.multinomial(4, own / own.sum(axis=2, keepdims=True))


def write(path, rows, separator=","):
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file, delimiter=separator).writerows(rows)
    return path


def test_a_matrix_is_recovered_from_answers_simulated_with_it(tmp_path):
    rng = np.random.default_rng(0)
    people = [["2027/01/02 10:00", *(rng.choice(SIX, p=MATRIX[q.present]) for q in QUESTIONS)] for _ in range(600)]
    answers = write(tmp_path / "answers.csv", [["Timestamp", *(q.text for q in QUESTIONS)], *people])
    assert "95% confidence" in mien("mood", "fit", answers).stdout
    fitted = load_personality(tmp_path / "answers.toml")
    assert fitted.source == "survey of 600 people"
    np.testing.assert_allclose(fitted.build().matrix, MATRIX, atol=0.035)
    assert fitted.questionnaire.low["joy"][0] < MATRIX[0, 0] < fitted.questionnaire.high["joy"][0] < 0.43
    assert "exists" in mien("mood", "fit", answers).stderr
    assert "exists" in mien("mood", "fit", answers, "--out", answers, "--force").stderr


@pytest.mark.parametrize("n_people", [5, 30])
def test_the_intervals_cover_the_truth_95_times_in_100(n_people):
    rng = np.random.default_rng(0)
    fits = [estimate(simulated_counts(rng, n_people)) for _ in range(300)]
    covered = np.mean([(fit.low <= MATRIX) & (fit.high >= MATRIX) for fit in fits], axis=0)
    assert covered.min() > 0.91 and covered.mean() > 0.95


def test_each_person_counts_once_however_many_questions_they_answer():
    counts = np.zeros((3, 6, 6), int)
    counts[0, :, 0], counts[1, :, 1] = 4, 1
    assert estimate(counts).matrix[:, :2] == pytest.approx(0.5)
    counts[:, 3] = 0
    with pytest.raises(MienError, match="starts from fear"):
        estimate(counts)


@pytest.mark.parametrize(
    "rows",
    [
        [["Name", "Q1", "q5", "Question 6"], ["Ann", "Joy", "3", ""], ["", ""], ["Bo", "happy", "5.0", "4. Fear"]],
        [["Id", *(QUESTIONS[k].event.upper() for k in (5, 0, 4))], [1, "", "JOY", "angry"], [2, "fear", 1, "Curious"]],
        [["Q1", "Q5", "Q6"], [QUESTIONS[k].text for k in (0, 4, 5)], ['{"ImportId":"QID1"}'] * 3, [1, 3], [1, 5, 4]],
        [["Person", "Present", "Next"], ["Ann", "joy", "joy"], ["Bo", "joy", "joy"], ["ann", "sad", "anger"],
         ["Bo", "sadness", "interest"], ["Bo", "sadness", "fear"]],
    ],
)  # fmt: skip
@pytest.mark.parametrize("separator", ",;\t")
def test_answers_read_the_same_from_any_export(rows, separator, tmp_path):
    counts = read_counts(write(tmp_path / "answers.csv", rows, separator))
    assert np.argwhere(counts).tolist() == [[0, 0, 0], [0, 1, 2], [1, 0, 0], [1, 1, 3], [1, 1, 4]]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([["Q1"], ["joy"], ["hungry"]], "line 3: 'hungry'"),
        ([["a", "b"], [1, 2]], "Q1 to Q24"),
        ([["Q1"]], "no answers"),
    ],
)
def test_wrong_answers_are_refused(rows, cause, tmp_path):
    with pytest.raises(MienError, match=cause):
        read_counts(write(tmp_path / "answers.csv", rows))


def test_the_survey_adds_a_row_for_each_person_and_keeps_what_was_answered_before_leaving(tmp_path):
    out = tmp_path / "answers.csv"
    assert mien("mood", "survey", "--out", out, "--person", "=Ann", input="what\n" + "joy\n5\n" * 12).returncode == 0
    assert mien("mood", "survey", "--out", out, input="\n3\n").returncode == 0
    assert "'=Ann" in out.read_text()
    counts = read_counts(out)
    assert counts[0].tolist() == [[2, 0, 0, 0, 2, 0]] * 6 and np.argwhere(counts[1]).tolist() == [[0, 2]]


def test_the_survey_keeps_to_the_layout_of_a_table_that_is_there(tmp_path):
    out = write(tmp_path / "answers.csv", [["when", *(f"Q{k}" for k in range(24, 0, -1))], ["noon", "joy"]], ";")
    AnswerFile(out).add("Ann", ["anger"])
    assert np.argwhere(read_counts(out)).tolist() == [[0, 5, 0], [1, 0, 2]]
    with pytest.raises(MienError, match="not a table of answers"):
        AnswerFile(write(tmp_path / "bills.csv", [["gas", "rent"]]))


def test_a_script_is_heard_or_felt_at_its_times(tmp_path):
    rows = [["Time", "Emotion", "Strength", "Duration"], [30, "Anger"], [5, "happy", "0,8", 3]]
    cues = read_script(write(tmp_path / "script.csv", rows, ";"))
    assert cues == [Cue(30, "angry", 1), Cue(5, "happy", 0.8, 3)]
    course = play(load_personality(), cues)
    peaks_s = course.times_s[course.shown.argmax(axis=0)]
    assert peaks_s[[SHOWN.index("happy"), SHOWN.index("angry")]] == pytest.approx([8.2, 30.3], abs=0.3)
    for row, cause in (([1e9, "sad"], "within 0 to"), ([1, "hungry"], "no emotion"), ([1, "sad", 70], "0 to 1")):
        with pytest.raises(MienError, match=f"line 2: .*{cause}"):
            read_script(write(tmp_path / "script.csv", [rows[0], row]))


def test_simulate_draws_every_experiment_or_a_script(tmp_path):
    script = write(tmp_path / "script.csv", [["time", "emotion"], [3, "sad"]])
    sizes = []
    for options in ([], ["--model", "lattice", "--script", script]):
        assert mien("mood", "simulate", *options, "--out", tmp_path / "mood.png").returncode == 0
        with Image.open(tmp_path / "mood.png") as picture:
            assert len(picture.getcolors(10**6)) > 100
            sizes.append(picture.size)
    assert sizes[0][1] == 4 * sizes[1][1]
    assert "there are markov" in mien("mood", "simulate", "--model", "moody").stderr
    assert mien("mood", "list").stdout.count("authored") == 4
