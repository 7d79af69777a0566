import csv
import re
import subprocess
import sys

import numpy as np
import pytest

from games_support import read_log, sit
from mien.companion.games.partner import load_partner
from mien.companion.games.rules import GAMES
from mien.errors import MienError
from mien_training.study import fitting, players
from mien_training.study.logs import read_runs, read_spans, read_summary
from mien_training.study.report import comparisons, report, t_test
from support import mien

PRESSES = [(0.3, 0.5), (0.33, 0.35), (0.36, 0.34), (-0.1, 0.3), (0.5, 0.3), (0.3, 0.3)]


@pytest.fixture
def log(tmp_path):
    sit(tmp_path / "a_events.tsv", "cooperate", ["Ann", "Bo"], PRESSES.__getitem__, trials=6)
    return tmp_path / "a_events.tsv"


@pytest.fixture(scope="module")
def blind_logs(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("logs"), np.random.default_rng(0)
    for k in range(3):
        times = lambda _, k=k: rng.lognormal(-1.1, 0.08 * (k + 1), 2)  # noqa: E731
        sit(folder / f"{k}_events.tsv", "blind", [f"a{k}", f"b{k}"], times, k, feedback_s=0, pause_s=0, rest_s=1)
    return folder


def test_students_t_gives_25_of_the_28_published_p_values(shared):
    path = shared / "data/reaction_times.csv"
    published = [float(row["p"]) for row in csv.DictReader(path.read_text().splitlines())]
    rows = read_summary(path, 30)
    others = [(row.game, row.player) for row, p in zip(rows, published, strict=True) if abs(t_test(row).p - p) > 0.005]
    assert len(rows) == 28 and others == [("cooperation", "2"), ("cooperation", "3"), ("competition", "10")]


def test_the_shipped_partner_is_counted_from_players_like_the_published_ones(shared):
    summary = read_summary(shared / "data/reaction_times.csv", 30)
    runs = list(players.simulate_pairs(summary, seed=0))
    for game in GAMES:
        assert fitting.count([run for run in runs if run.game == game]) == load_partner().hmm(game)
    for row in summary:
        times_s = np.concatenate([run.times_s for run in runs if (run.game, run.player) == row[:2]])
        assert times_s.mean() == pytest.approx(row.human.mean_s, rel=0.1)
        assert times_s.std() == pytest.approx(row.human.sd_s, rel=0.15)


@pytest.mark.parametrize("game", GAMES)
def test_sensible_play_scores_clearly_better_than_random_or_wrong_way(game):
    scores = players.strategy_scores(game, load_partner().hmm(game), seed=500, blocks=60)
    sensible = np.mean(scores.pop("sensible"))
    assert sensible > 25 and all(np.mean(others) < sensible - 20 for others in scores.values())


def test_engagement_and_counts_pass_over_fouls(log):
    ann, bo = read_runs([log])
    # Ann: too fast then a bit slower, 1; a bit fast then a bit slower, 2; the foul; too slow then much faster, 1.
    # Bo: too slow then much faster, 1; a bit slow then a bit faster, 2; a bit fast then a bit faster, 0;
    # no result; too fast then no change, 1.
    assert (ann.engagement, bo.engagement, ann.score) == (4, 4, 0)
    hmm = fitting.count([ann])
    assert hmm.start == [0.4, 0.2, 0.2, 0.2] and hmm.transitions[0] == [0.2, 0.4, 0.2, 0.2]
    assert hmm.emissions[2] == pytest.approx([2 / 6, 1 / 6, 2 / 6, 1 / 6], abs=1e-6)


def test_baum_welch_raises_the_likelihood(blind_logs):
    runs = [run for run in read_runs([blind_logs]) if (run.game, run.partner) == ("competition", "human")]
    counted = fitting.count(runs)
    sequences = [[[step.adjustment] for step in run.steps()] for run in runs]
    before, after = (sum(map(fitting.decoder(h).score, sequences)) for h in (counted, fitting.refine(counted, runs, 5)))
    assert after > before + 1


def test_fit_and_report_from_logs(blind_logs, tmp_path):
    fitted = mien("study", "fit", blind_logs, "--refine", 2, "--out", tmp_path / "p.toml")
    assert "cooperation: 234 adjustments" in fitted.stdout, fitted.stderr
    assert load_partner(tmp_path / "p.toml").fitted_to == "logged games"
    result = mien("study", "report", blind_logs, "--out", tmp_path / "r.html")
    assert "fitted to simulated players" in result.stderr
    html = (tmp_path / "r.html").read_text()
    assert html.count("data:image/png") == 2 and "no diagnosis" in html
    runs = [run for run in read_runs([blind_logs]) if (run.game, run.partner) == ("cooperation", "model")]
    r = np.corrcoef([run.engagement for run in runs], [run.score for run in runs])[0, 1]
    assert f"played with the model</td><td>6</td><td>{r:.3f}" in html


def test_a_players_t_test_is_scipys_on_the_logged_times(blind_logs):
    from scipy.stats import ttest_ind

    rows = [
        row for row in read_log(blind_logs / "0_events.tsv") if (row["player"], row["trial_type"]) == ("a0", GAMES[0])
    ]
    sides = [[float(row["response_time"]) for row in rows if row["partner"] == side] for side in ("human", "model")]
    assert t_test(next(comparisons(read_runs([blind_logs])))) == pytest.approx(tuple(ttest_ind(*sides)))


def test_a_blind_log_gives_each_condition_as_a_task(blind_logs):
    tasks = {span.task for span in read_spans(blind_logs / "0_events.tsv")}
    assert tasks == {"rest", *(f"{game}, {partner}" for game in GAMES for partner in ("human", "model"))}


def test_a_log_reads_the_same_after_a_spreadsheet(log, tmp_path):
    header, *lines = log.read_text().replace("\t", ";").replace(".", ",").replace("n/a", "").splitlines()
    (tmp_path / "b.csv").write_text("\r\n".join(["Our study", header.upper(), "", *lines[::-1]]), encoding="utf-8-sig")
    assert read_runs([tmp_path / "b.csv"]) == read_runs([log]) == read_runs([log, tmp_path])


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("0.330000", "330", "line 4: response_time must be in seconds"),
        ("\t1\n", "\t2\n", "reads log format 1, not 2"),
        ("too_fast", "clear_win", "result must be one of too_fast"),
        ("\t2\tAnn", "\t1\tAnn", "trial 1 of block 1 twice"),
    ],
)
def test_a_damaged_log_is_refused(log, old, new, cause):
    log.write_text(log.read_text().replace(old, new))
    with pytest.raises(MienError, match=cause):
        read_runs([log])


def test_too_few_trials_fit_nothing(log, tmp_path):
    with pytest.raises(MienError, match="too few"):
        list(fitting.fit([log], None, tmp_path / "p.toml", 0, 0))
    assert not (tmp_path / "p.toml").exists()


def test_an_output_never_replaces_a_log(log):
    before = log.read_text()
    assert "must end in .html" in mien("study", "report", log.parent, "--out", log).stderr
    assert log.read_text() == before


def test_names_stay_text_in_the_report(tmp_path):
    table = "task,player,human_mean_s,human_sd_s,model_mean_s,model_sd_s\ncooperation,<b>$\\x$,.3,.1,.4,.1\n"
    (tmp_path / "means.csv").write_text(table)
    report([], tmp_path / "means.csv", 30, None, tmp_path / "r.html")
    assert re.search("&lt;b&gt;.*-3.87", (tmp_path / "r.html").read_text())


def test_the_study_needs_no_torch():
    code = "import sys; from mien_training.study import fitting, nirs, report; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
