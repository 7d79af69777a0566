import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch

from conftest import need
from mien.errors import MienError
from mien.face.channels import INDEX
from mien_training import fit
from mien_training.batches import Batches
from mien_training.config import ABLATIONS, FaceStage, load_recipe
from mien_training.corpus import SPLITS, read_clips
from mien_training.speech2head import Speech2Head
from mien_training.teacher.targets import SPEAKING, silent_targets
from mien_training.tracking.build import build_corpus
from mien_training.train import train
from mien_training.voices import synthesise
from mien_training.weights import SHIPPED_STUDENT, SHIPPED_TEACHER, load_weights
from support import mien, read_table

TINY = "steps = 4\nbatch = 2\nframes = 25\ncheck_every = 2\n"


def test_videos_go_through_track_train_on_two_processes_export_and_animate(shared, tmp_path, short_wav):
    samples, data, run = shared / "data/samples", tmp_path / "data", tmp_path / "run"
    assert build_corpus([samples / "video"], data, "en", samples / "face_landmarker.task", pytest.fail) == 3
    (tmp_path / "tiny.toml").write_text(f'data = ["data"]\nteacher_steps = 20\n[emotion]\n{TINY}[face]\n{TINY}')
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--local-addr=127.0.0.1"]
    torchrun += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0"]
    result = subprocess.run(
        [*torchrun, "-m", "mien", "train", tmp_path / "tiny.toml", "--out", run], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("face step 4") == 1

    assert mien("export", run / "speech2head.pt", "--out", tmp_path / "model.onnx").returncode == 0
    assert mien("animate", short_wav, "--model", tmp_path / "model.onnx", "--out", tmp_path).returncode == 0
    jaw = read_table(tmp_path / "short.csv")[1][:, 1 + INDEX["jawOpen"]]
    assert jaw.mean() > 0.01, "a new model gives zeros, so this one has begun to learn"


@pytest.fixture(scope="module")
def voice(tmp_path_factory):
    need(shutil.which("espeak-ng"), "espeak-ng")
    folder = tmp_path_factory.mktemp("voice")
    synthesise(["maybe my mother bought a map", "two blue boats"], ["en-us"], "train", folder / "a")
    synthesise(["pop the balloon and ask me why"], ["en-us"], "val", folder / "b")
    return [folder / "a", folder / "b"]


def tuning(voice, tmp_path):
    shipped = 'start_from = "shipped"\nteacher = "shipped"\n[emotion]\nsteps = 0\n[face]\nlearning_rate = 1e-5\n'
    (tmp_path / "tune.toml").write_text(shipped + TINY)
    return load_recipe(str(tmp_path / "tune.toml"), data=voice)


def test_fine_tuning_resumes_after_a_crash_and_ends_with_before_and_after(voice, tmp_path, monkeypatch):
    recipe, steps, rate_share = tuning(voice, tmp_path), [], fit._rate_share

    def crash_once(step, total):
        steps.append(step)
        if steps[-2:] == [2, 3] and steps.count(3) == 1:
            raise KeyboardInterrupt
        return rate_share(step, total)

    monkeypatch.setattr(fit, "_rate_share", crash_once)
    with pytest.raises(KeyboardInterrupt):
        train(recipe, tmp_path / "run")
    crashed = len(steps)
    table = train(recipe, tmp_path / "run")
    assert set(steps[crashed:]) == {2, 3}
    assert table["before"] != table["after"]
    assert min(column["opening: correlation"] for column in table.values()) > 0.6
    with pytest.raises(MienError, match="another recipe"):
        train(recipe.model_copy(update={"seed": 1}), tmp_path / "run")


@pytest.mark.parametrize(("ablation", "deaf_to"), list(zip(ABLATIONS, ("emotion", "content"), strict=False)))
def test_an_ablated_model_ignores_that_part(voice, tmp_path_factory, tmp_path, ablation, deaf_to):
    lessons = tmp_path_factory.getbasetemp() / "lessons"
    train(tuning(voice, tmp_path).model_copy(update={"ablation": ablation}), tmp_path, lessons)
    model, features = load_weights(Speech2Head(), tmp_path / "speech2head.pt"), 10 * torch.randn(2, 20, 78)
    emotion = model.hear(features, torch.zeros(2, model.emotion.state_size))[0]
    pose = model.face(features, emotion[[0, 0]], torch.zeros(2, model.face.state_size)).pose
    assert {"emotion": emotion[0].allclose(emotion[1]), "content": pose[0].allclose(pose[1], atol=1e-6)} == {
        part: part == deaf_to for part in ("emotion", "content")
    }


def test_targets_stay_in_step_with_augmented_sound(voice):
    clip = read_clips(voice, ["val"])[0]
    audio, targets = np.zeros(48_000), silent_targets(150)
    audio[16_000:32_000], targets[50:100, SPEAKING] = np.random.default_rng(0).normal(size=16_000), 1
    stage = FaceStage(steps=1, harshness=0, shift_s=0, shares={"other": 1})
    batch = Batches([clip], {clip: audio}, {clip: targets}, stage, (0,))(torch.device("cpu"))
    # A row depicts the time 60 ms before its last sample; its second MFCC window is centred 32.5 ms before that sample.
    lags = batch.targets[..., SPEAKING].diff().argmax(1) - batch.features[:, 3:, 39].diff().argmax(1) - 3
    assert lags.float().median() in (1, 2)


def test_a_corpus_can_be_left_out_but_not_from_weights_that_know_it(shared):
    assert "ravdess" not in {clip.corpus for clip in read_clips([shared / "data"], SPLITS, ["RAVDESS"])}
    with pytest.raises(MienError, match="no corpus has that name"):
        read_clips([shared / "data"], SPLITS, ["ravdes"])
    with pytest.raises(MienError, match="have learnt from every corpus"):
        load_recipe("fine-tune", data=[shared], without=["ravdess"])


@pytest.mark.parametrize("name", ["speech2head", "harden", "fine-tune", "paper"])
def test_the_shipped_recipes_load(name, tmp_path):
    assert load_recipe(name, data=[tmp_path], seed=3).seed == 3


def test_wrong_weights_are_named(short_wav, tmp_path):
    (tmp_path / "cut.pt").write_bytes(SHIPPED_STUDENT.read_bytes()[:99_999])
    for path in (short_wav, tmp_path / "cut.pt", tmp_path / "none.pt", SHIPPED_TEACHER):
        with pytest.raises(MienError, match=re.escape(path.name)):
            load_weights(Speech2Head(), path)
