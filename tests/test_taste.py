import runpy
from concurrent.futures import ThreadPoolExecutor
from operator import attrgetter

import numpy as np
import pytest
import soundfile

from mien import Robot
from mien.character import learnt_style_path, load_style
from mien.companion.taste import styles
from mien.companion.taste.catalogue import Catalogue
from mien.companion.taste.rbf import GAMMA, RbfNetwork
from mien.companion.taste.rounds import Round, RoundFile
from mien.daemon import running
from mien.errors import MienError
from mien.face.style import PLAIN, Style
from mien.settings import Settings
from studio_support import page_at, studio
from support import ROOT, mien, wait_until

BENCHMARK = runpy.run_path(ROOT / "benchmarks/taste.py")


def test_the_network_descends_the_true_gradient_with_recent_ratings_counting_more():
    rng = np.random.default_rng(0)
    features, ratings = rng.random((70, 46)), rng.random(70)
    network = RbfNetwork(features, ratings)
    weights, centres = network.weights, network.centres
    assert centres.shape == (50, 46) and not np.allclose(centres[0], features[0])
    loss, _, by_weights, by_centres = network.loss(features, ratings, weights, centres)
    assert loss == pytest.approx(GAMMA ** np.arange(-69, 1) @ (network.predict(features) - ratings) ** 2 / 2)
    nudge_w, nudge_c = 1e-7 * rng.normal(size=50), 1e-7 * rng.normal(size=(50, 46))
    change = network.loss(features, ratings, weights + nudge_w, centres + nudge_c)[0] - loss
    assert change == pytest.approx(by_weights @ nudge_w + (by_centres * nudge_c).sum(), rel=1e-2)


@pytest.mark.parametrize(("n_samples", "published"), [(10, 0.0169), (20, 0.0012)])
def test_it_fits_10_and_20_ratings_as_closely_as_the_paper(n_samples, published):
    assert np.mean([BENCHMARK["sample_errors"](seed, n_samples)[0] for seed in range(20)]) < published


def test_the_network_halves_the_ratings_that_simulated_raters_must_give():
    results = [BENCHMARK["satisfactions"](BENCHMARK["SEEDS"], kind) for kind in BENCHMARK["KINDS"]]
    mean = {name: np.mean([result[name] for result in results]) for name in results[0]}
    assert mean["GA + RBF, 50"] >= mean["GA, 100"] > mean["random search, 100"] + 0.05


def test_a_round_ends_after_ten_generations_and_goes_the_same_when_resumed():
    straight, file = Round.begin(PLAIN.vector(), 3), RoundFile()
    file.begin(Round.begin(PLAIN.vector(), 3))
    while (place := straight.waiting()) is not None:
        straight.rate(place, 1 + place * 7 % 10)
        if place < 25:
            with file.changing() as saved:
                saved.rate(place, 1 + place * 7 % 10)
    assert len(straight.ratings) == len(straight.candidates) == 100
    assert file.read().candidates == straight.candidates[:30]


def test_wrong_ratings_change_nothing_and_no_round_or_style_is_thrown_away(home):
    styles.begin(Settings())
    for place, rating in ((0, 11), (0, 0), (0, 2.5), (0, True), (1, 5)):
        with pytest.raises(MienError), RoundFile().changing() as saved:
            saved.rate(place, rating)
    with pytest.raises(MienError, match="at least 5"):
        styles.finish()
    for place in range(6):
        with RoundFile().changing() as saved:
            saved.rate(place, 3 + place)
    Style(rest_smile=0.2).save(learnt_style_path())
    assert styles.finish() == load_style(None) != PLAIN
    assert load_style(str(home / "style.previous.toml")).rest_smile == 0.2
    styles.begin(Settings())
    assert styles.candidate(RoundFile().read(), 0) == load_style(None)
    assert Round.model_validate_json((home / "taste/styles.1.json").read_text()).ratings == [3, 4, 5, 6, 7, 8]
    RoundFile().path.write_text("{")
    with pytest.raises(MienError, match="--restart"):
        RoundFile().read()


@pytest.fixture
def word(speech, tmp_path):
    soundfile.write(tmp_path / "word.wav", speech[:8000], 16_000)
    return tmp_path / "word.wav"


def test_an_audition_shows_the_style_and_leaves_the_robot_as_it_was(word, monkeypatch):
    monkeypatch.setattr(styles, "FACE_S", 0.1)
    with Robot() as robot:
        robot.feel("sad", 1)
        styles.audition(robot, Style(rest_roll_rad=0.07, sway_roll=0.2), word)
        roll = list(robot.rig().servos).index("neck_roll")
        assert max(report.pulses_us[roll] for report in robot.reports()) > 1530
        animator = robot.call(lambda loop: loop.pipeline.animator)
        assert animator.style == PLAIN and animator.mood.model.state()[3] > 0.6


def test_an_audition_may_cut_into_another(word, monkeypatch):
    monkeypatch.setattr(styles, "FACE_S", 0.01)
    with Robot() as robot, ThreadPoolExecutor() as pool:
        animator = robot.call(lambda loop: loop.pipeline.animator)
        first = pool.submit(styles.audition, robot, Style(rest_smile=0.3))
        wait_until(lambda: robot.state()["saying"])
        styles.audition(robot, Style(rest_smile=0.1), word)
        first.result()
        assert animator.style == PLAIN


def test_the_studio_goes_on_with_a_round_and_the_head_takes_up_the_result(no_sound_card):
    styles.begin(Settings(), 0)
    with RoundFile().changing() as saved:
        saved.rate(0, 4)
    with studio(env=no_sound_card) as client, page_at(client.address + "#taste") as page:
        assert client.post("/api/taste/rate", json={"place": 0, "rating": 5}).status_code == 400
        assert client.post("/api/taste/show", json={"place": 99}).status_code == 400
        for number, rating in enumerate((10, 1, 7, 2), start=2):
            page.get_by_text(f"Generation 1, number {number}").wait_for()
            assert page.get_by_role("button", name="I am tired").is_disabled()
            page.locator("#taste-scale").get_by_role("button", name=str(rating), exact=True).click()
        page.get_by_text("Generation 1, number 6").wait_for()
        assert RoundFile().read().ratings == [4, 10, 1, 7, 2]
        sixth = styles.candidate(RoundFile().read(), 5)
        wait_until(lambda: page.wait_for_timeout(20) or running().call(attrgetter("pipeline.animator.style")) == sixth)
        page.get_by_role("button", name="I am tired").click()
        page.get_by_text("uses this style from now on").wait_for()
        assert running().call(attrgetter("pipeline.animator.style")) == load_style(None) != PLAIN
        page.get_by_role("button", name="Begin a round").click()
        page.get_by_text("Generation 1, number 1").wait_for()


def test_the_command_resumes_a_round_and_saves_the_style_that_the_robot_then_uses(word, no_sound_card):
    styles.begin(Settings(), 0)
    with RoundFile().changing() as saved:
        for place in range(4):
            saved.rate(place, 2 + place)
    first = mien("taste", input="tired\n12\n9\nq\n", env=no_sound_card)
    assert first.returncode == 0 and "number 5" in first.stderr
    assert "at least 5 ratings" in first.stderr and "from 1 to 10" in first.stderr
    assert RoundFile().read().ratings == [2, 3, 4, 5, 9] and not learnt_style_path().exists()
    second = mien("taste", "--line", word, input="T\n", env=no_sound_card)
    assert second.returncode == 0 and "number 6" in second.stderr
    assert load_style(None) != PLAIN and RoundFile().read() is None


@pytest.fixture
def coats(tmp_path):
    values = np.random.default_rng(0).random((400, 4)) * (1000, 1, 5, 0)
    rows = [f"coat {k};" + ";".join(f"{value:.3f}".replace(".", ",") for value in row) for k, row in enumerate(values)]
    (tmp_path / "coats.csv").write_text("\n".join(["Winter", "Name;price;warmth;length;sleeves", *rows]))
    return tmp_path / "coats.csv"


def test_a_catalogue_round_shows_real_items_once_each_and_finds_good_ones(coats):
    catalogue = Catalogue(coats)
    liking = 1 + 9 * (catalogue.features[:, 1] + 1 - catalogue.features[:, 0]) / 2
    saved = Round.begin(catalogue, 0)
    for place in range(20):
        saved.rate(place, round(liking[saved.items[place]]), catalogue)
    assert len(set(saved.items)) == 30
    assert saved.candidates == catalogue.features[saved.items].tolist()
    assert all(liking[item] > np.percentile(liking, 90) for item in saved.favourite_items(catalogue))


def test_the_command_takes_a_catalogue_even_to_its_last_item(coats, tmp_path):
    (tmp_path / "few.csv").write_text("\n".join(coats.read_text().splitlines()[:14]))
    assert mien("taste", "--catalogue", tmp_path / "few.csv", input="1\n" * 7).returncode == 0
    done = mien("taste", "--catalogue", tmp_path / "few.csv", input="1\n1\n1\n1\n10\n")
    last_rated, best = done.stdout.splitlines()[4].removeprefix("> "), done.stdout.splitlines()[6]
    assert best.endswith(f"  {last_rated}")
    assert not learnt_style_path().exists()


def test_remarks_and_a_total_are_no_part_of_a_catalogue(tmp_path):
    rows = [f"{k},fine,hat {k},{2 * k}" for k in range(11)]
    (tmp_path / "items.csv").write_text("\n".join(["ID,Remarks,Name,Size", *rows, ",,Total,110"]))
    catalogue = Catalogue(tmp_path / "items.csv")
    assert (catalogue.names[-1], catalogue.unused) == ("hat 10", ["Remarks"])
    assert catalogue.features.ravel() == pytest.approx(np.linspace(0, 1, 11))


@pytest.mark.parametrize(
    ("text", "cause"),
    [("name,size\nhat,1\ncap,big", "line 3: size must be a number"), ("name\nhat", "columns of numbers"),
     ("name,size\nhat,1", "at least 10"), ("name,size,price\nhat,1,$5", "price must be a number")],
)  # fmt: skip
def test_a_wrong_catalogue_is_refused(text, cause, tmp_path):
    (tmp_path / "items.csv").write_text(text)
    with pytest.raises(MienError, match=cause):
        Catalogue(tmp_path / "items.csv")
