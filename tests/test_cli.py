import json
import os
import re
import subprocess
import sys
import zipfile

import av
import numpy as np
import pytest
import soundfile

from mien.bench import Timing, latencies_ms
from mien.face.channels import TRACK
from support import MIEN, ROOT, mien, read_table, wait_until


def assert_one_line(result, cause):
    assert result.returncode == 1
    assert re.fullmatch(f"mien: .*{cause}.*\n", result.stderr), result.stderr


@pytest.fixture
def bad_files(tmp_path, short_wav):
    (tmp_path / "empty.wav").touch()
    (tmp_path / "cut.wav").write_bytes(short_wav.read_bytes()[:30_000])
    (tmp_path / "text.wav").write_text("this is no sound, only words")
    soundfile.write(tmp_path / "header.wav", np.zeros(0), 16_000)
    causes = {
        "missing": "No such file",
        "empty": "is empty",
        "cut": "cut off",
        "text": "not an audio file",
        "header": "no sound",
    }
    return {tmp_path / f"{stem}.wav": cause for stem, cause in causes.items()}


def test_run_refuses_a_bad_file_in_one_line(bad_files):
    for path, cause in bad_files.items():
        assert_one_line(mien("run", "--input", path), f"{path.name}: .*{cause}")


def test_animate_names_each_bad_file_and_does_the_rest(bad_files, short_wav, tmp_path):
    result = mien("animate", *bad_files, short_wav, "--out", tmp_path / "out")
    assert result.returncode == 1
    for line, cause in zip(result.stderr.splitlines(), bad_files.values(), strict=True):
        assert cause in line
    assert os.listdir(tmp_path / "out") == ["short.csv"]


def test_animate_does_not_let_one_track_overwrite_another(short_wav, speech, tmp_path):
    soundfile.write(tmp_path / "short.flac", speech[:8000], 16_000)
    assert_one_line(mien("animate", short_wav, tmp_path / "short.flac", "--out", tmp_path), "would overwrite")
    assert len(read_table(tmp_path / "short.csv")[1]) > 100


def test_missing_parts_get_one_line(short_wav, tmp_path, no_sound_card):
    (tmp_path / "rig.toml").write_text("version = 1\nname = 'x'\n")
    run = ("run", "--input", short_wav)
    assert_one_line(mien("run", env=no_sound_card), "no microphone found")
    assert_one_line(mien(*run, "--port", tmp_path / "ttyACM9"), "no such serial port")
    assert_one_line(mien(*run, "--port", short_wav), "not a serial port")
    assert_one_line(mien(*run, "--rig", tmp_path / "rig.toml"), "servos: Field required")
    assert_one_line(mien(*run, "--rig", "nothing"), "no such rig")
    assert_one_line(mien(*run, "--rig", short_wav), "not UTF-8")
    assert_one_line(mien(*run, "--model", short_wav), "not an ONNX model")
    assert_one_line(mien(*run, "--log", short_wav), "would overwrite")


def test_a_port_with_no_firmware_gets_one_line(short_wav):
    master, slave = os.openpty()
    assert_one_line(mien("run", "--input", short_wav, "--port", os.ttyname(slave)), "no answer")
    os.close(master)
    os.close(slave)


def test_animate_writes_the_track_format_and_repeats_for_a_seed(short_wav, tmp_path):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        assert mien("animate", short_wav, "--out", tmp_path / name, "--seed", seed).returncode == 0
    a, b, c = ((tmp_path / name / "short.csv").read_bytes() for name in "abc")
    assert a == b != c
    header, rows = read_table(tmp_path / "a/short.csv")
    assert header == ["time", *TRACK]
    assert rows[:, 0] == pytest.approx(np.arange(126) / 50)
    assert rows[:, 1:53].min() >= 0 and rows.T[1:].max() <= 1
    assert rows[:, -8:].sum(axis=1) == pytest.approx(1, abs=1e-3)


def test_onnxruntime_makes_no_telemetry_id(short_wav, tmp_path):
    env = {"HOME": str(tmp_path / "home"), "MIEN_HOME": str(tmp_path)}
    (tmp_path / "home").mkdir()
    assert mien("animate", short_wav, "--out", tmp_path, env=env).returncode == 0
    assert os.listdir(tmp_path / "home") == []


def test_raw_pcm_moves_the_jaw_as_the_file_does(short_wav, tmp_path):
    pcm = soundfile.read(short_wav, dtype="int16")[0].tobytes()
    (tmp_path / "pcm").write_bytes(pcm)
    with open(tmp_path / "pcm") as file:
        assert mien("run", "--input", "-", "--log", tmp_path / "pipe.csv", stdin=file).returncode == 0
    assert mien("run", "--input", short_wav, "--log", tmp_path / "file.csv", "--duration", 2).returncode == 0
    piped, whole = read_table(tmp_path / "pipe.csv")[1], read_table(tmp_path / "file.csv")[1]
    assert 1.5 < whole[-1, 0] < 2 < piped[-1, 0]
    assert np.corrcoef(np.interp(whole[:, 0], piped[:, 0], piped[:, 1]), whole[:, 1])[0, 1] > 0.9


def test_bench_reports_its_figures():
    figures = json.loads(mien("bench", "--json", "--duration", 1).stdout)
    assert (
        figures["lookahead_ms"]
        <= 60
        < figures["latency_p50_ms"]
        <= figures["latency_p99_ms"]
        <= figures["latency_max_ms"]
    )
    assert figures["frame_cpu_ms"] > 0 and figures["rss_mb"] > 0 and 0 < figures["model_mb"] <= 4
    assert sum(step["frames"] for step in figures["latency_histogram"]) == pytest.approx(50, abs=10)


def test_bench_on_a_port_shows_a_table_and_a_histogram_and_times_only_a_moving_head(board):
    table = mien("bench", "--port", board.port, "--duration", 1).stdout
    for line in (f"board +{board.port}", "pins +simulated", r"  computer +\w.*", r" +\d+ to +\d+ ms +\d+ #{50}"):
        assert re.search(f"^{line}$", table, re.MULTILINE), table
    assert max(board.history("PA8")) > 1600
    with subprocess.Popen([*MIEN, "bench", "--port", board.port], stderr=subprocess.PIPE, text=True) as bench:
        moves = len(board.history("PA8"))
        wait_until(lambda: len(board.history("PA8")) > moves + 5)
        board.unplug()
        assert "nothing was measured" in bench.stderr.read()
    assert bench.returncode == 1


def test_a_dropped_frame_counts_as_late_as_the_next_that_was_set():
    assert latencies_ms([Timing(1, 0.06), Timing(1.06, 0.07)]) == pytest.approx([60, 110, 90, 70])


def test_the_demo_runs_from_the_wheel_with_no_torch_and_shows_a_moving_mouth(tmp_path, no_sound_card):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path)
    assert {"mien", "mien_firmware", "mien_training", "mien_export"} <= set(os.listdir(tmp_path))
    for heavy in ("torch", "scipy"):
        (tmp_path / f"{heavy}.py").write_text("raise SystemExit('the robot must not need this')")
    result = mien("demo", cwd=tmp_path, env=no_sound_card)  # `python -m` looks in its folder first
    assert result.returncode == 0, result.stderr
    assert "virtual board" in result.stderr and "ms p99" in result.stdout

    with av.open(tmp_path / "demo.mp4") as movie:
        sound = np.concatenate([frame.to_ndarray()[0] for frame in movie.decode(audio=0)])
        movie.seek(0)
        dark = np.array(
            [(frame.to_ndarray(format="gray")[285:380, 200:280] < 60).sum() for frame in movie.decode(video=0)]
        )
    assert len(sound) / 48_000 == pytest.approx(len(dark) / 50, abs=0.15)
    loudness = np.resize(sound, (len(dark), 960)).std(axis=1)
    assert np.corrcoef(dark, loudness)[0, 1] > 0.3
