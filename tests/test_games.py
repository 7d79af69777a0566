import json
from itertools import groupby, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from games_support import read_log, sit
from mien.companion.games.partner import SHIPPED, Partner, load_partner
from mien.companion.games.plans import Pace, make_plan
from mien.companion.games.presses import Edge, first_press
from mien.companion.games.rules import COMPETITION, COOPERATION, GAMES, Press, band, feeling, judge
from mien.errors import MienError
from mien.mood.stage import Mood


def ok(ms):
    return Press("ok", ms * 1000)


@pytest.mark.parametrize(
    ("own", "other", "result", "together", "against"),
    [
        (349, 450, 0, -1, 1),
        (350, 450, 1, -1, 1),  # the gap is exactly T, which is not less than T
        (351, 450, 1, 1, 1),
        (400, 400, 2, 1, 0),
        (450, 351, 2, 1, -1),
        (450, 350, 2, -1, -1),
        (450, 349, 3, -1, -1),
    ],
)
def test_results_and_points_at_each_boundary(own, other, result, together, against):
    assert judge(COOPERATION, ok(own), ok(other)) == (together, result, own < other)
    assert judge(COMPETITION, ok(own), ok(other)) == (against, result, own < other)


@pytest.mark.parametrize("kind", ["early", "missed", "held"])
def test_a_foul_costs_a_point_and_gives_the_other_a_win_only_in_competition(kind):
    points = {
        game: [judge(game, *pair).points for pair in ((Press(kind), ok(300)), (ok(300), Press(kind)))] for game in GAMES
    }
    assert points == {COOPERATION: [-1, -1], COMPETITION: [-1, 1]}
    assert judge(COMPETITION, Press(kind), Press(kind)).points == -1


@pytest.mark.parametrize(
    ("held", "times_ms", "press"),
    [
        (False, [300, 302, 305, 307], ok(300)),  # bounces as it closes
        (False, [-200, -100, 300], Press("early")),
        (False, [], None),
        (False, [2000], ok(2000)),
        (False, [2001], None),
        (True, [], Press("held")),
        (True, [100, 300], Press("held")),
        (True, [-500, 300], ok(300)),  # let go in time
        (True, [-500, -495, -490, 300], ok(300)),  # bounces as it opens
        (True, [-5, 5, 8, 300], ok(300)),  # and does so across the cue
        (True, [-500, -300], Press("early")),
    ],
)
def test_edges_amount_to_one_press(held, times_ms, press):
    edges = [Edge(0, (k % 2 == 0) != held, 10 + ms / 1000) for k, ms in enumerate(times_ms)]
    assert first_press(edges, 10, held) == press


@given(st.sampled_from(GAMES), st.integers(0, 99), st.lists(st.integers(150, 600), min_size=2, max_size=25))
def test_each_result_is_the_end_of_hmmlearns_viterbi_path(game, seed, times_ms):
    from mien_training.study.fitting import decoder

    hmm = load_partner().hmm(game)
    partner, oracle = Partner(game, hmm, np.random.default_rng(seed)), decoder(hmm)
    first, *results = (partner.answer(ok(ms)).result for ms in times_ms)
    oracle.startprob_ = oracle.transmat_[first]
    adjustments = [[band(this, last)] for last, this in pairwise(times_ms)]
    assert results == [oracle.predict(adjustments[: n + 1])[-1] for n in range(len(adjustments))]


def test_a_two_player_log_has_every_trial_before_the_next_begins(tmp_path):
    path, on_disk = tmp_path / "a.tsv", []
    presses = [(0.3, 0.32), (0.5, 0.3), (-0.2, 0.3), (0.3, None)]

    def script(trial):
        on_disk.append(len(read_log(path)))
        return presses[trial]

    played = sit(path, "cooperate", ["Ann", "Bo"], script, trials=4)
    assert on_disk == [0, 2, 4, 6]
    names = ("player", "press", "response_time", "adjustment", "result", "points", "score")
    assert [" ".join(row[name] for name in names) for row in read_log(path)] == [
        "Ann ok 0.300000 n/a bit_fast 1 1",
        "Bo ok 0.320000 n/a bit_slow 1 1",
        "Ann ok 0.500000 much_slower too_slow -1 0",
        "Bo ok 0.300000 bit_faster too_fast -1 0",
        "Ann early n/a n/a n/a -1 -1",
        "Bo ok 0.300000 bit_slower n/a -1 -1",
        "Ann ok 0.300000 much_faster n/a -1 -2",
        "Bo missed n/a n/a n/a -1 -2",
    ]
    assert [emotion for emotion, _ in played.feelings] == ["happy", "sad", "sad", "sad"]
    assert ["Win 1   + you were faster", "Win 1   − you were slower"] in [[v.text for v in vs] for vs in played.views]
    assert set(read_log(path)[0]) < set(json.loads(path.with_suffix(".json").read_text()))


def test_the_study_runs_its_blocks_for_about_300_s_each(tmp_path):
    sit(tmp_path / "a.tsv", "protocol", ["Ann"], lambda _: [0.33])
    blocks = [list(rows) for _, rows in groupby(read_log(tmp_path / "a.tsv"), lambda row: row["block"])]
    assert [(rows[0]["trial_type"], len(rows)) for rows in blocks] == [
        *(("practice", 5), ("rest", 1), ("cooperation", 40), ("rest", 1), ("competition", 40), ("rest", 1))
    ]
    for rows in blocks[1:]:
        seconds = float(rows[-1]["onset"]) + float(rows[-1]["duration"]) - float(rows[0]["onset"])
        assert seconds == pytest.approx(300, abs=0.01 if len(rows) == 1 else 10)
    assert blocks[2][0]["partner_model"].endswith("fitted to simulated players")
    assert blocks[2][0]["input_device"] == "script"


def test_the_blind_study_has_four_conditions_in_a_random_order_and_shows_none(tmp_path):
    played = sit(
        tmp_path / "a.tsv", "blind", ["Ann", "Bo"], lambda k: [0.3, -0.1 if k % 2 else 0.31], trials=2, rest_s=1
    )
    rows = [row for row in read_log(tmp_path / "a.tsv") if row["trial_type"] in GAMES]
    assert len({(row["player"], row["trial_type"], row["partner"]) for row in rows}) == 8
    seen = " ".join(f"{views[0].heading} {views[0].text}" for views in played.views).lower()
    assert not played.feelings and not any(word in seen for word in ("model", "human", "early"))
    orders = {tuple(make_plan("blind", ["a", "b"], Pace(), seed).blocks) for seed in range(30)}
    assert len(orders) == 4


def test_an_interrupted_sitting_keeps_its_trials_and_is_never_overwritten(tmp_path):
    def script(trial):
        if trial == 2:
            raise KeyboardInterrupt
        return [0.3]

    sit(tmp_path / "a.tsv", "compete", [], script)
    with pytest.raises(MienError, match="already exists"):
        sit(tmp_path / "a.tsv", "compete", [], script)
    assert len(read_log(tmp_path / "a.tsv")) == 2


@pytest.mark.parametrize(
    ("game", "own_ms", "emotion"),
    [(COOPERATION, 310, "happy"), (COOPERATION, 600, "sad"), (COMPETITION, 310, "happy"), (COMPETITION, 290, "angry")],
)
def test_a_result_shows_on_the_robots_face(game, own_ms, emotion):
    from mien.face.channels import EMOTIONS

    mood = Mood()
    mood.feel(*feeling(game, judge(game, ok(own_ms), ok(300)), robot_plays=True))
    shown = mood.step(np.zeros((50, len(EMOTIONS))))[-1]
    assert EMOTIONS[shown.argmax()] == emotion and shown.max() > 0.2


@pytest.mark.parametrize(
    ("kind", "players", "pace", "cause"),
    [
        ("compete", ["a", "b", "c"], {}, "one player or two"),
        ("compete", ["Ann", "ann"], {}, "different names"),
        ("compete", ["=1+1"], {}, "a name is"),
        ("compete", ["a\tb"], {}, "a name is"),
        ("blind", ["Ann"], {}, "two players"),
        ("protocol", [], {}, "player's name"),
        ("chess", [], {}, "no game"),
        ("compete", [], {"trials": 0}, "1 to 1000 trials"),
        ("compete", [], {"rest_s": float("nan")}, "0 to 3600 seconds"),
    ],
)
def test_a_bad_plan_is_refused(kind, players, pace, cause):
    with pytest.raises(MienError, match=cause):
        make_plan(kind, players, Pace(**pace))


def test_a_robots_own_partner_is_used_and_checked(home):
    (home / "partner.toml").write_text(SHIPPED.read_text().replace("start = [0.", "start = [1.", 1))
    with pytest.raises(MienError, match=r"cooperation\.start: must add up to 1"):
        load_partner()
