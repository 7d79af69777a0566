"""Tracks, takes, Live Link, VMC and video, read back by other people's decoders."""

import socket
import subprocess

import av
import numpy as np
import pytest
from pylivelinkface import FaceBlendShape, PyLiveLinkFace
from pythonosc.osc_packet import OscPacket
from scipy.spatial.transform import Rotation

from mien import MienError
from mien.face.channels import BLENDSHAPES, N_POSE, POSE, pose_of
from mien.outputs import livelink, vmc
from mien.outputs.drawing import draw_face
from mien.tracks import read_track
from support import MIEN, mien, read_table

DISTINCT = np.arange(1, N_POSE + 1) / 100  # every channel has a value of its own


def capital(name):
    return name[0].upper() + name[1:]


def osc_messages(packets):
    return [(timed.message.address, timed.message.params) for packet in packets for timed in OscPacket(packet).messages]


def test_pylivelinkface_finds_every_channel_under_its_name():
    found, face = PyLiveLinkFace.decode(*livelink.packets(2.0, DISTINCT))
    assert (found, face.name, face.fps, face._frames) == (True, "Mien", 60, 120)
    decoded = [face.get_blendshape(FaceBlendShape[capital(name)]) for name in POSE]
    assert decoded == pytest.approx(DISTINCT * ([1] * 52 + [-1, -1, 1]))


def test_python_osc_finds_every_shape_and_a_head_that_turns_the_right_way():
    make = vmc.Packets()
    packets = make(2.0, DISTINCT)
    messages = osc_messages(packets)
    assert max(map(len, packets)) < 1232
    shapes = dict(values for address, values in messages if address == "/VMC/Ext/Blend/Val")
    assert shapes == pytest.approx(dict(zip(map(capital, BLENDSHAPES), DISTINCT, strict=False)))
    assert messages[-1] == ("/VMC/Ext/Blend/Apply", [])

    def head(**angles):
        return Rotation.from_quat(dict(osc_messages(make(0, pose_of(angles))))["/VMC/Ext/Bone/Pos"][4:])

    # Unity's x is the avatar's right, y up and z ahead.
    nose = head(headYaw=0.3, headPitch=0.2, headRoll=0.4).apply([0, 0, 1])
    assert nose == pytest.approx([-np.sin(0.3) * np.cos(0.2), -np.sin(0.2), np.cos(0.3) * np.cos(0.2)], abs=1e-6)
    assert head(headRoll=0.4).apply([0, 1, 0])[0] > 0.3
    presets = osc_messages(vmc.Packets(presets=True)(0, pose_of({"jawOpen": 0.25})))
    assert ("/VMC/Ext/Blend/Val", ["A", 0.5]) in presets


def test_a_take_has_the_apps_header_and_rate_and_reads_back_as_the_track(short_wav, tmp_path):
    for kind in ("track", "livelink"):
        assert mien("animate", short_wav, "--out", tmp_path / kind, "--format", kind).returncode == 0
    header, *rows = (line.split(",") for line in (tmp_path / "livelink/short.csv").read_text().splitlines())
    names = [shape.name for shape in FaceBlendShape]
    names[15:17], names[21:23] = ["JawRight", "JawLeft"], ["MouthRight", "MouthLeft"]
    assert header == ["Timecode", "BlendshapeCount", *names]
    assert (rows[61][:2], len(rows)) == (["00:00:01:01.000", "61"], 151)
    track, take = (read_track(tmp_path / kind / "short.csv") for kind in ("track", "livelink"))
    assert take.time_s == pytest.approx(np.arange(151) / 60)
    for name in POSE:
        assert take.channels[name] == pytest.approx(
            np.interp(take.time_s, track.time_s, track.channels[name]), abs=2e-4
        )


def test_a_take_at_30_frames_a_second_over_midnight_with_a_lost_face(tmp_path):
    rows = ["23:59:59:28.500;61;0,1;0,2", "23:59:59:29.500;0", "00:00:00:01.500;61;0,3;0,4"]
    (tmp_path / "take.csv").write_text("\n".join(["Timecode;BlendShapeCount;JawOpen;HeadYaw", *rows]))
    time_s, channels = read_track(tmp_path / "take.csv")
    assert time_s == pytest.approx([0, 0.1])
    assert {name: list(values) for name, values in channels.items()} == {"jawOpen": [0.1, 0.3], "headYaw": [-0.2, -0.4]}


def test_a_track_with_a_title_and_decimal_commas(tmp_path):
    (tmp_path / "track.csv").write_text("A nod\nTime;Jaw Open\n0,00;0,1\n0,02;0,25\n")
    time_s, channels = read_track(tmp_path / "track.csv")
    assert (list(time_s), list(channels["jawOpen"])) == ([0, 0.02], [0.1, 0.25])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("time,jawOpen\n", "has no rows"),
        ("time,jaw\n0,1500\n", "no column for a channel"),
        ("time,jawOpen\n0,0\n1,nan\n", "line 3: jawOpen must be a number"),
        ("time,jawOpen\n1,0\n0,0\n", "line 3: the time is before"),
        ("time,jawOpen\n0,0\n1,45\n", "line 3: jawOpen runs from 0 to 1"),
        ("time,headYaw\n0,20\n", "radians, not degrees"),
        ("time,jawOpen\n1700000000,0\n", "past the limit"),
        ("Timecode,JawOpen\n12.5,0\n", "Timecode must look like"),
    ],
)
def test_a_bad_track_gets_one_line(tmp_path, text, cause):
    (tmp_path / "bad.csv").write_text(text)
    with pytest.raises(MienError, match=cause):
        read_track(tmp_path / "bad.csv")


def test_run_plays_a_track_on_the_head_and_streams_it_to_both_protocols(tmp_path):
    (tmp_path / "ramp.csv").write_text("time,jawOpen\n0,0\n2,0.7\n")
    with socket.socket(type=socket.SOCK_DGRAM) as unreal, socket.socket(type=socket.SOCK_DGRAM) as vtuber:
        command = [*MIEN, "run", "--input", tmp_path / "ramp.csv", "--log", tmp_path / "log.csv"]
        for option, receiver in (("--livelink", unreal), ("--vmc", vtuber)):
            receiver.bind(("127.0.0.1", 0))
            receiver.settimeout(60)
            command += [option, f"127.0.0.1:{receiver.getsockname()[1]}"]
        with subprocess.Popen(command) as run:
            faces = [PyLiveLinkFace.decode(unreal.recv(2000))[1] for _ in range(10)]
            messages = osc_messages([vtuber.recv(2000) for _ in range(30)])
    assert run.returncode == 0
    time_s = np.array([values[0] for address, values in messages if address == "/VMC/Ext/T"])
    assert [values[1] for _, values in messages if values[:1] == ["JawOpen"]] == pytest.approx(time_s * 0.35, abs=1e-5)
    assert [face.get_blendshape(FaceBlendShape.JawOpen) for face in faces] == pytest.approx(time_s * 0.35, abs=1e-5)
    rows = read_table(tmp_path / "log.csv")[1]
    assert np.median(np.abs(rows[:, 1] - (1500 + 200 * rows[:, 0]))) < 15


def test_the_video_has_the_sound_and_a_mouth_that_follows_the_track(short_wav, speech, tmp_path):
    assert mien("animate", short_wav, "--out", tmp_path, "--video").returncode == 0
    with av.open(tmp_path / "short.mp4") as movie:
        sound = np.concatenate([frame.to_ndarray()[0] for frame in movie.decode(audio=0)])
        movie.seek(0)
        dark = [(frame.to_ndarray(format="gray")[285:380, 200:280] < 60).sum() for frame in movie.decode(video=0)]
    loudness = [samples[: 120 * size].reshape(120, size).std(axis=1) for samples, size in ((sound, 960), (speech, 320))]
    assert np.corrcoef(*loudness)[0, 1] > 0.98
    channels = read_track(tmp_path / "short.csv").channels
    assert np.corrcoef(dark, (channels["jawOpen"] - channels["mouthClose"])[:125])[0, 1] > 0.8


def test_any_pose_can_be_drawn():
    rng = np.random.default_rng(0)
    for pose in (*np.eye(N_POSE), *rng.random((100, N_POSE)), *rng.integers(0, 2, (100, N_POSE)) * 5.0):
        assert all(len(points) >= 2 and np.abs(points).max() < 4 for points, _ in draw_face(pose))
