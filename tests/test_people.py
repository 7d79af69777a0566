"""Real faces throughout. Videos stand in for a camera."""

import json
import subprocess
import sys
from contextlib import closing

import av
import numpy as np
import pytest
from PIL import Image

from mien import daemon
from mien.companion.people import enrolment, evaluation, naming, network, store
from mien.companion.people.pictures import frames
from mien.companion.people.presence import GREET_AGAIN_S, RATE_HZ, Presence
from mien.companion.people.store import People
from mien.companion.people.watcher import watch
from mien.errors import MienError
from mien.face.channels import INDEX
from mien.face.style import PLAIN, Style
from mien.robot import Robot
from support import MIEN, mien, wait_until

SMILING = Style(rest_smile=0.3)


@pytest.fixture(scope="module")
def orl(shared):
    return shared / "data/faces/orl"


@pytest.fixture(scope="module")
def videos(shared):
    return [str(path) for path in sorted((shared / "data/samples/video").iterdir())]


@pytest.fixture(scope="module")
def stills(videos):
    """The frames of each video's person."""
    return [[picture for _, picture in frames(video, RATE_HZ)] for video in videos]


@pytest.fixture(scope="module")
def faces(orl):
    return [[enrolment.from_photo(orl / f"s{person}/{k}.pgm") for k in range(1, 11)] for person in (1, 2, 3)]


@pytest.fixture
def robot():
    with Robot() as robot:
        yield robot


def film(path, pictures):
    with av.open(str(path), "w") as file:
        height, width = pictures[0].shape
        stream = file.add_stream("ffv1", int(RATE_HZ), width=width, height=height)
        for picture in pictures:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "gray")))
        file.mux(stream.encode())
    return str(path)


def worn(robot):
    return robot.call(lambda loop: loop.pipeline.animator.style)


def test_orl_is_named_and_strangers_are_not(orl, home):
    scores = json.loads(mien("people", "evaluate", orl, "--json", "--splits", 3).stdout)
    assert (scores["people"], scores["photos"], scores["strangers"]) == (40, 400, 10)
    assert min(scores["accuracy"], scores["plain"]["accuracy"]) >= 0.95
    for rates in (scores, scores["one_enrolled"]):
        assert rates["false_accept"] < 0.05 and rates["false_reject"] < 0.15
    assert (np.diff(scores["curves"]["anxiety"]) < 0).all() and (np.diff(scores["curves"]["confidence"]) > 0).all()
    assert f"emotional network: {scores['accuracy']:.1%}" in evaluation.summary(scores)
    assert not list(home.iterdir())


def test_a_photo_with_no_face_counts_against_the_score(faces):
    trial = evaluation.Trial([[None, *own[:3]] for own in faces], n_known=2, n_learnt=2)
    assert evaluation.accuracy([trial]) == 0.5
    assert evaluation.error_rates([trial])["false_reject"] >= 0.5


def test_descent_is_the_slope_of_the_cross_entropy():
    rng = np.random.default_rng(0)
    net = network.Network(np.zeros(3), np.ones(()), rng.normal(size=(5, 4)), rng.normal(size=(6, 2)))
    patterns, targets = rng.random((6, 4)), np.eye(2)[[0, 1] * 3]

    def loss():
        return -np.log(np.abs(1 - targets - net.outputs(patterns))).sum(1).mean()

    for weights, descent in zip((net.hidden, net.output), net.descent(net._inputs(patterns), targets), strict=True):
        for place in np.ndindex(weights.shape):
            before = loss()
            weights[place] += 1e-7
            assert (before - loss()) / 1e-7 == pytest.approx(descent[place], abs=1e-4)


def test_emotional_weights_learn_by_anxiety_and_confidence(monkeypatch):
    patterns, labels = np.random.default_rng(0).random((8, 5)), np.arange(8) % 2
    descents, descent = [], network.Network.descent
    monkeypatch.setattr(network.Network, "descent", lambda *given: descents.append(descent(*given)) or descents[-1])
    net, history = network.train(patterns, labels)
    step = weights = 0
    for epoch, (_, output_descent) in zip(history, descents, strict=True):  # eight patterns are one batch
        assert epoch.anxiety == pytest.approx(patterns[:, -1].mean() + epoch.error)
        assert epoch.confidence == pytest.approx(history[0].anxiety - epoch.anxiety)
        step = epoch.anxiety * output_descent[-1] + epoch.confidence * step
        weights += step
    assert net.output[-1] == pytest.approx(weights, abs=1e-5) and weights.any()
    plain, _ = network.train(patterns, labels, emotional=False)
    assert not plain.hidden[-1].any() and not plain.output[-1].any()


def test_add_list_identify_forget(orl, home, tmp_path):
    name = "../Zoë 李/x"
    SMILING.save(tmp_path / "style.toml")
    photos = [orl / f"s2/{k}.pgm" for k in range(1, 7)]
    assert mien("people", "add", name, *photos[:5], "--style", tmp_path / "style.toml").returncode == 0
    assert json.loads(mien("people", "list", "--json").stdout) == [{"name": name, "faces": 5, "style": True}]
    stranger = orl / "s3/1.pgm"
    assert mien("people", "identify", photos[5], stranger).stdout == f"{photos[5]}: {name}\n{stranger}: unknown\n"
    modes = {str(path.relative_to(home)): path.stat().st_mode & 0o777 for path in home.rglob("*")}
    assert modes == {"people": 0o700, "people/people.npz": 0o600}
    assert mien("people", "forget", name.upper()).stdout == f"Forgot {name}.\n"
    assert [path.name for path in home.rglob("*")] == ["people"]


def test_forgetting_leaves_what_never_meeting_would(faces):
    def stored():
        with np.load(store.store_path()) as file:
            return {key: file[key].tobytes() for key in file}

    store.add("Ann", faces[0][:2])
    alone = stored()
    store.add("Bo", faces[1][:2], SMILING)
    store.store_path().with_name(".123.people.npz").write_bytes(store.store_path().read_bytes())  # a cut-off save
    store.forget("bo")
    assert stored() == alone
    assert list(store.store_path().parent.iterdir()) == [store.store_path()]


def test_adding_again_keeps_the_style_and_the_newest_faces(faces):
    store.add("Zoe\u0308", faces[0][:3], SMILING)
    assert len(store.add(" zoë ", faces[0][:3]).faces) == 3
    store.add("ZOË", faces[1][:9])
    (person,) = People.load().everyone
    assert (person.name, person.style) == ("Zoë", SMILING)
    assert np.array_equal(person.faces, np.float16([faces[0][2], *faces[1][:9]]))


def test_people_added_at_once_are_all_kept(orl):
    adding = [subprocess.Popen([*MIEN, "people", "add", f"p{k}", orl / f"s{k}/1.pgm"]) for k in (1, 2, 3)]
    assert [process.wait() for process in adding] == [0, 0, 0]
    assert [person.name for person in People.load().everyone] == ["p1", "p2", "p3"]


def test_a_file_that_cannot_be_read_is_not_overwritten(faces, monkeypatch):
    store.add("Ann", faces[0][:1])
    whole = store.store_path().read_bytes()
    for damaged in (b"", b"text", whole[: len(whole) // 2]):
        store.store_path().write_bytes(damaged)
        with pytest.raises(MienError, match="damaged"):
            store.add("Bo", faces[1][:1])
        assert store.store_path().read_bytes() == damaged
    store.store_path().write_bytes(whole)
    monkeypatch.setattr(store, "FORMAT", 2)
    with pytest.raises(MienError, match="format 2, not 1"):
        People.load()
    store.forget_all()
    assert not People.load().everyone


def test_phone_photos_at_any_angle(videos, stills, tmp_path):
    store.add("Ann", enrolment.from_camera(videos[1]))
    photo = Image.fromarray(stills[1][-1]).resize((2000, 1600))
    for angle in (0, 25, 90, 140, 180, 270):
        photo.rotate(angle, expand=True).save(tmp_path / f"{angle}.JPG")
    exif = Image.Exif()
    exif[0x0112] = 6
    photo.rotate(90, expand=True).save(tmp_path / "tagged.jpg", exif=exif)
    small = Image.fromarray(stills[1][-1])
    small.convert("RGB").save(tmp_path / "iphone.heic")
    small.convert("RGBA").save(tmp_path / "alpha.png")
    Image.fromarray(stills[1][-1].astype(np.uint16) * 257).save(tmp_path / "deep.png")
    for junk in ("._0.JPG", "Thumbs.db", "notes.pdf", "clip.mpg"):
        (tmp_path / junk).write_text("not a photo")
    named = {path.name: naming.in_photo(People.load(), path) for path in enrolment.photos_in([tmp_path])}
    assert named == {name: ["Ann"] for name in named} and len(named) == 10


def test_one_person_enrolled_among_others_in_the_same_room(videos, stills, tmp_path):
    for k, own in enumerate(stills):
        store.forget_all()
        store.add("Ann", enrolment.from_camera(film(tmp_path / "first.mkv", own[:6])))
        later = [film(tmp_path / f"{j}.mkv", other[6:]) for j, other in enumerate(stills)]
        seen = [naming.at_camera(People.load(), video) for video in later]
        assert seen == [["Ann" if j == k else None] for j in range(3)]


def test_bad_input_gets_one_line_and_stores_nothing(orl, videos, stills, home, tmp_path):
    good = orl / "s1/1.pgm"
    Image.fromarray(np.hstack([stills[0][0], stills[1][0]])).save(tmp_path / "two.png")
    Image.new("L", (1, 900)).save(tmp_path / "blank.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / "two.png").read_bytes()[:5000])
    (tmp_path / "text.jpg").write_text("hello")
    for cause, *arguments in [
        ("shows 2 faces", "add", "A", good, tmp_path / "two.png"),
        ("no face found", "add", "A", tmp_path / "blank.png"),
        ("damaged", "add", "A", tmp_path / "cut.png"),
        ("not a photo", "add", "A", tmp_path / "text.jpg"),
        ("--camera", "add", "A", videos[0]),
        ("No such file", "identify", tmp_path / "gone.jpg"),
        ("a name is", "add", "A\x1b[2J", good),
        ("limit of 10", "add", "A", orl / "s1", good),
        ("no such camera", "identify", "--camera", tmp_path / "gone.mp4"),
        ("not a video", "identify", "--camera", tmp_path / "text.jpg"),
        ("nobody is called A", "forget", "A"),
        ("a name or --all", "forget"),
        ("2 to 50 people", "evaluate", tmp_path),
        ("lower --learn", "evaluate", orl, "--learn", 10),
    ]:
        result = mien("people", *arguments)
        assert result.returncode == 1 and cause in result.stderr and result.stderr.count("\n") == 1, result.stderr
    assert not store.store_path().exists()


def test_listing_forgetting_and_the_daemon_need_no_opencv():
    code = "import sys, mien.cli, mien.companion.people.store, mien.companion.people.attention; print(*sys.modules)"
    assert "cv2" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()


def company_of(*stretches):
    presence = Presence()
    seen = [names for seconds, names in stretches for _ in range(round(seconds * RATE_HZ))]
    return [presence.step(k / RATE_HZ, names) for k, names in enumerate(seen)]


def test_a_flicker_is_nobody():
    assert not any(c.present or c.strangers for c in company_of((0.5, ["Ann", None]), (2, [])))


def test_turning_aside_is_neither_leaving_nor_a_stranger():
    company = company_of((1, ["Ann"]), (2, [None]), (2, []), (1, ["Ann"]))
    assert {(c.present, c.strangers) for c in company[2:]} == {(("Ann",), 0)}
    assert company_of((2, ["Ann", None]))[-1].strangers == 1


@pytest.mark.parametrize(("away_s", "greetings"), [(30, 1), (GREET_AGAIN_S + 1, 2)])
def test_only_a_long_absence_earns_another_greeting(away_s, greetings):
    company = company_of((GREET_AGAIN_S + 5, ["Ann"]), (away_s, []), (2, ["Ann"]))
    assert [name for c in company for name in c.arrived] == ["Ann"] * greetings
    assert not company[-10].present and company[-1].present == ("Ann",)


def test_the_watcher_greets_once_and_lends_the_style(robot, videos, stills, tmp_path):
    store.add("Ann", enrolment.from_camera(videos[0]), SMILING)
    empty = [np.zeros_like(stills[0][0])] * 22
    visit = film(tmp_path / "visit.mkv", stills[0] + empty + stills[1] + stills[0])
    greeted = []
    watching = watch(robot, visit, lambda name: greeted.append((name, worn(robot))), paced=False)
    states = [(company.present, company.strangers, worn(robot)) for company in watching]
    nobody, ann = ((), 0, PLAIN), (("Ann",), 0, SMILING)
    changes = [state for k, state in enumerate(states) if not k or state != states[k - 1]]
    assert changes == [nobody, ann, nobody, ((), 1, PLAIN), ann]
    assert greeted == [("Ann", SMILING)] and worn(robot) == PLAIN


def test_the_watcher_drops_someone_who_is_forgotten(robot, videos):
    store.add("Ann", enrolment.from_camera(videos[0]), SMILING)
    with closing(watch(robot, videos[0], paced=False)) as watching:
        assert next(company for company in watching if company.present).arrived == ("Ann",)
        store.forget("Ann")
        company = next(watching)
        assert (company.present, company.strangers, worn(robot)) == ((), 1, PLAIN)


@pytest.mark.parametrize(("margins", "signs"), [(((0, 190), (0, 280)), (1, -1)), (((190, 0), (280, 0)), (-1, 1))])
def test_the_head_turns_toward_the_face(robot, stills, tmp_path, margins, signs):
    """A face at the picture's upper left is up and to the head's own left: positive yaw, negative pitch."""
    video = film(tmp_path / "aside.mkv", [np.pad(picture, margins) for picture in stills[0]] * 10)
    with closing(watch(robot, video)) as watching:

        def is_turned():
            next(watching)
            angles = [report.track[[INDEX["headYaw"], INDEX["headPitch"]]] for report in robot.reports()[-1:]]
            return angles and (angles[0] * signs > (0.1, 0.04)).all()

        assert wait_until(is_turned)


def test_watch_runs_beside_the_daemon(robot, videos):
    store.add("Ann", enrolment.from_camera(videos[0]), SMILING)
    animator = robot.call(lambda loop: loop.pipeline.animator)
    styles, wear = [], animator.wear
    animator.wear = lambda style: (styles.append(style), wear(style))
    with daemon.claim(), daemon.serving(robot):
        result = mien("people", "watch", "--camera", videos[0], "--json")
    (line,) = map(json.loads, result.stdout.splitlines())
    assert (line["present"], line["arrived"], line["strangers"]) == (["Ann"], ["Ann"], 0)
    assert result.returncode == 0 and styles == [SMILING, PLAIN]
