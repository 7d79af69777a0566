"""The shipped model on the real test split. The floors guard against a worse model being shipped."""

import json
import subprocess
import sys

import pytest

from mien.rig.schema import SHIPPED
from mien_training.corpus import read_clips
from support import mien

LANGUAGES = ("en", "de", "zh")


@pytest.fixture(scope="module")
def report(shared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    rigs = [f"--rig={path.stem}" for path in SHIPPED.glob("*.toml")]
    result = mien("evaluate", shared / "data", "--split", "test", "--rooms", *rigs, "--out", folder)
    assert result.returncode == 0, result.stderr
    return folder


@pytest.fixture(scope="module")
def figures(report):
    return json.loads((report / "figures.json").read_text())


def test_evaluate_agrees_with_the_yardstick_on_what_animate_writes(shared, tmp_path, report, figures):
    clips = read_clips([shared / "data"], ["test"])
    assert mien("animate", *(clip.audio_path for clip in clips), "--out", tmp_path).returncode == 0
    yardstick = json.loads(subprocess.check_output([sys.executable, shared / "tools/score_faces.py", tmp_path]))
    assert {name: figures[name] for name in yardstick} == pytest.approx(yardstick, abs=0.01)
    assert {"lips.png", "confusion.png"} < {path.name for path in report.iterdir()}


def test_it_beats_loudness_and_wlipsync_on_every_figure(figures):
    peers = {"lips_r_other": 0.34, "lips_r_ravdess": 0.31}
    for name, best in (
        ("open_auc", (0.84, 0.85, 0.8)),
        ("seal", (0.55, 0.51, 0.27)),
        ("round_auc", (0.79, 0.79, 0.72)),
    ):
        peers |= {f"{name}_{language}": value for language, value in zip(LANGUAGES, best, strict=True)}
    assert {name: figures[name] for name, value in peers.items() if figures[name] <= value} == {}
    assert figures["noise_motion"] < 0.47
