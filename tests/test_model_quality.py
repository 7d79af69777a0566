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


def test_it_is_as_true_as_its_model_card_says(figures):
    floors = {"lips_r_other": 0.84, "lips_r_ravdess": 0.6, "emotion_recall": 0.45, "face_recall": 0.39, "reach": 0.35}
    for name, floor in (("open_auc", 0.97), ("seal", 0.65), ("round_auc", 0.94)):
        floors |= {f"{name}_{language}": floor for language in LANGUAGES}
    assert {name: figures[name] for name, floor in floors.items() if figures[name] < floor} == {}
    assert figures["noise_motion"] <= 0.02 and abs(figures["lag_ms"]) <= 20


def test_the_seal_survives_every_shipped_rig(figures):
    assert len(figures["rigs"]) >= 4
    assert min(seal for rig in figures["rigs"].values() for seal in rig.values()) >= 0.6


def test_it_holds_up_when_quiet_or_in_noise_and_stays_shut_for_other_sounds(figures):
    for condition in ("30_db_quieter", "noise_at_10_db"):
        assert max(figures[name] - value for name, value in figures["rooms"][condition].items()) <= 0.08
    assert max(figures["open_share"].values()) < 0.005
    assert figures["first_syllable"] > 0.9
