import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import lsq_linear

from mien.errors import MienError
from mien.face.channels import BLENDSHAPES, POSE, opening, pose_of
from mien.rig.editing import edit_servos, reversed_keys
from mien.rig.limiter import Limiter
from mien.rig.mapping import FACE_METRIC, Mapping
from mien.rig.schema import load_rig, shipped_rigs
from mien_training.corpus import read_clips

SKULL = """version = 1
name = "Skull"
[servos.jaw]
channel = 0
min_us = 1400
rest_us = 1400
max_us = 1800
at_max = { jawOpen = 0.5 }
"""


def written(tmp_path, text, encoding="utf-8"):
    (tmp_path / "rig.toml").write_bytes(text.encode(encoding))
    return tmp_path / "rig.toml"


def least_error(templates, face, best=np.inf):
    """The exact answer: bounded least squares, trying each way for any servo that it would pull both ways at once."""
    usable, travel = templates.any(axis=1), np.zeros(len(templates))
    fit = lsq_linear(templates[usable].T, face, (0, 1), "bvls")
    travel[usable], error = fit.x, np.linalg.norm(fit.fun)
    torn = np.minimum(*np.split(travel, 2))
    if error >= best or torn.max() < 1e-6:
        return min(error, best)
    for half in sorted((torn.argmax(), torn.argmax() + len(torn)), key=lambda half: travel[half]):
        best = least_error(templates * (np.arange(len(templates)) != half)[:, None], face, best)
    return best


def test_the_reference_head_has_25_servos_and_non_negative_weights(rig):
    assert sorted(servo.channel for servo in rig.servos.values()) == list(range(25))
    assert Mapping(rig).weights.min() >= 0


@pytest.mark.parametrize("metric", [np.eye(len(POSE)), FACE_METRIC], ids=["plain", "lip-weighted"])
@pytest.mark.parametrize("corpus", ["grid", "ravdess", "facegood"])
def test_face_error_on_real_tracks_is_within_a_tenth_of_the_exact_answer(shared, rig, corpus, metric):
    clips = [clip for clip in read_clips([shared / "data"], ["val"]) if clip.corpus == corpus and clip.track_path]
    tracks = [clip.track() for clip in clips]
    poses = np.concatenate([np.column_stack([t.get(name, 0 * t["time"]) for name in POSE]) for t in tracks])
    poses = poses[:: len(poses) // 100]
    mapping = Mapping(rig)
    exact = [least_error(mapping.templates @ metric, pose @ metric) for pose in poses]
    ours = np.linalg.norm((mapping.poses(mapping.pulses_us(poses)) - poses) @ metric, axis=1)
    print(f"{corpus}: {ours.mean() / np.mean(exact):.3f} of the exact error")
    assert ours.mean() <= 1.1 * np.mean(exact)


@pytest.mark.parametrize("jaw", [0.1, 0.3, 0.7])
def test_mouth_close_seals_the_lips_with_or_without_lip_servos(tmp_path, rig, jaw):
    for mapping in (Mapping(rig), Mapping(load_rig(written(tmp_path, SKULL)))):
        poses = np.array([pose_of({"jawOpen": jaw, "mouthClose": jaw}), pose_of({"jawOpen": jaw})])
        sealed, parted = opening(mapping.poses(mapping.pulses_us(poses)))
        assert sealed < 0.01
        assert parted == pytest.approx(min(jaw, mapping.templates[0] @ pose_of({"jawOpen": 1})), abs=0.01)


@pytest.mark.parametrize("angle", [-0.2, 0.2])
def test_signed_angles_go_both_ways(rig, angle):
    mapping, pose = Mapping(rig), pose_of({"headYaw": angle, "headRoll": -angle})
    assert mapping.poses(mapping.pulses_us(pose[None]))[0] == pytest.approx(pose, abs=1e-4)


@given(st.integers(0, 2**32), st.integers(1, 40))
def test_no_pose_breaks_range_speed_or_acceleration(rig, seed, held_frames):
    rng = np.random.default_rng(seed)
    poses = rng.choice([-3, 0, 0.3, 1, 3], (200 // held_frames, len(POSE))).repeat(held_frames, axis=0)
    pulses_us = Limiter(rig).step(Mapping(rig).pulses_us(poses))
    for servo, column in zip(rig.servos.values(), pulses_us.T, strict=True):
        path = np.r_[servo.parked_us, servo.parked_us, column]
        assert servo.min_us <= path.min() and path.max() <= servo.max_us
        # Pulses are whole microseconds, hence the slack.
        assert np.abs(np.diff(path)).max() <= servo.speed_us_per_s / 50 + 1
        assert np.abs(np.diff(path, 2)).max() <= servo.acceleration_us_per_s2 / 2500 + 2


def test_the_limiter_arrives_without_overshoot(rig):
    target_us = np.array([servo.max_us - 37 for servo in rig.servos.values()])
    pulses_us = Limiter(rig).step(np.tile(target_us, (60, 1)))
    assert (pulses_us <= target_us).all()
    assert (pulses_us[-1] == target_us).all()


def test_a_rig_from_a_windows_editor_reads_the_same(tmp_path):
    assert load_rig(written(tmp_path, SKULL.replace("\n", "\r\n"), "utf-8-sig")) == load_rig(written(tmp_path, SKULL))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("max_us", "maxus", "servos.jaw.maxus: unknown key"),
        ("1800", "9000", "servos.jaw.max_us: .* less than or equal to 2500"),
        ("rest_us = 1400", "rest_us = 1300", "servos.jaw: rest_us and park_us must lie"),
        ("jawOpen", "JawOpen", "did you mean jawOpen"),
        ("jawOpen = 0.5", "jawOpen = nan", "finite"),
        ("jawOpen = 0.5", "headYaw = 30", "radians"),
        ("at_max", "at_min", "at_min needs travel"),
        ("version = 1", "version = 99", "reads rig format"),
        ("channel = 0", "channel = ", "not valid TOML: .* line 4"),
        ("servos.jaw", 'servos."=cmd()"', "must start with a letter"),
        ("[servos.jaw]", "[servos.a]\nchannel=0\nmin_us=900\nrest_us=900\nmax_us=900\n[servos.jaw]", "share channel 0"),
        ("0.5 }", '0.5 }\n[[opposed]]\nservos = ["jaw", "lip"]\nclosing = ["jawOpen"]', "two different servos"),
        ("Skull", "x" * 300_000, "limit of 256 KiB"),
    ],
    ids=lambda text: text[:20],
)
def test_a_wrong_rig_names_the_cause_in_one_line(tmp_path, old, new, cause):
    with pytest.raises(MienError, match=cause) as error:
        load_rig(written(tmp_path, SKULL.replace(old, new)))
    assert "\n" not in str(error.value)


def test_there_are_52_blendshapes():
    assert len(set(BLENDSHAPES)) == 52


def test_the_shipped_rigs_are_all_uncalibrated():
    rigs = {name: load_rig(name) for name in shipped_rigs()}
    assert {name: len(rig.servos) for name, rig in rigs.items()} == {
        "cogley": 21,
        "inmoov_i2": 19,
        "reference": 25,
        "skull": 1,
    }
    assert all(s.max_us - s.min_us <= 100 for rig in rigs.values() for s in rig.narrowed().servos.values())


@pytest.mark.parametrize("name", shipped_rigs())
@pytest.mark.parametrize(
    "sealed",
    [{}, {"jawOpen": 0.15, "mouthClose": 0.15}, {"jawOpen": 0.1, "mouthLowerDown": 0.3, "mouthClose": 0.25}],
    ids=["jaw", "lips over the jaw", "lips over everything"],
)
def test_every_rig_shuts_its_lips_for_a_40_ms_b_between_open_vowels(name, sealed):
    rig, vowel = load_rig(name), pose_of({"jawOpen": 0.3, "mouthLowerDown": 0.2, "mouthSmile": 0.3})
    shut = np.array([0] * 6 + [0.5, 1, 1, 0.5] + [0] * 6)[:, None]
    mapping = Mapping(rig)
    gaps = opening(mapping.poses(Limiter(rig).step(mapping.pulses_us(shut * pose_of(sealed) + (1 - shut) * vowel))))
    assert gaps[7:9].min() < 0.02 and min(gaps[5], gaps[-1]) > 0.3


@given(st.integers(0, 2**32), st.integers(1, 12), st.sampled_from([500, 6500]))
def test_opposed_lids_never_press_on_each_other_and_the_blink_wins(seed, held_frames, lower_speed):
    rig = load_rig("inmoov_i2")
    rig.servos["lower_lid_left"] = rig.servos["lower_lid_left"].model_copy(update={"speed_us_per_s": lower_speed})
    poses = np.random.default_rng(seed).choice([0, 0.5, 1], (10, len(POSE))).repeat(held_frames, axis=0)
    poses = np.vstack((poses, [pose_of({"eyeBlink": 1, "eyeSquint": 1})] * 30))
    faces = (mapping := Mapping(rig)).poses(Limiter(rig).step(mapping.pulses_us(poses)))
    blink, squint = (faces[:, POSE.index(name)] for name in ("eyeBlinkLeft", "eyeSquintLeft"))
    assert (blink + squint).max() <= 1.31
    assert (blink[-1], squint[-1]) == pytest.approx((1, 0.3), abs=0.01)


def test_a_servo_backs_off_an_end_that_it_is_held_at_but_not_its_rest():
    jaw_us = Limiter(load_rig("skull")).step(np.repeat([1500.0, 1800, 1600, 1800], [200, 200, 5, 10])[:, None])[:, 0]
    assert jaw_us[[199, 345, 360, 399, -1]].tolist() == [1500, 1800, 1770, 1770, 1800]


def test_an_edit_keeps_comments_and_the_old_file_and_a_bad_one_changes_nothing(tmp_path):
    text = "# Mine\n" + SKULL.replace("1800", "1800  # the teeth touch")
    path = written(tmp_path, text)
    edit_servos(path, {"jaw": {"max_us": 1750, "at_max": {"jawOpen": 0.4}}})
    edited = text.replace("1800", "1750").replace("{ jawOpen = 0.5 }", "{jawOpen = 0.4}")
    for wrong, cause in (({"jaw": {"rest_us": 2000}}, "not saved: servos.jaw: rest_us"), ({"lip": {}}, "no servo")):
        with pytest.raises(MienError, match=cause):
            edit_servos(path, wrong)
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"rig.toml": edited, "rig.toml.bak": text}


def test_a_shipped_rig_is_edited_in_a_copy_that_its_name_then_loads(home):
    shipped = shipped_rigs()["skull"].read_bytes()
    edit_servos("skull", {"jaw": {"calibrated": True}})
    assert edit_servos("skull", {"jaw": reversed_keys(load_rig("skull").servos["jaw"])}).is_relative_to(home.resolve())
    jaw = load_rig("skull").servos["jaw"]
    assert (jaw.min_us, jaw.max_us, jaw.at_min, jaw.at_max, jaw.calibrated) == (1200, 1500, {"jawOpen": 0.5}, {}, False)
    assert shipped_rigs()["skull"].read_bytes() == shipped
