"""`mien evaluate`: every figure of one model on one split, as JSON and plots."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from rich.progress import track as progress

from mien.audio import FRAME_SAMPLES
from mien.face.animator import Animator
from mien.face.channels import opening
from mien.face.features import Features
from mien.face.model import Model
from mien.files import replacing
from mien.rig.limiter import Limiter
from mien.rig.mapping import Mapping
from mien.rig.schema import Rig
from mien_training.corpus import SPLITS, read_clips
from mien_training.evaluation import rooms
from mien_training.evaluation.face import CLASSES, FaceScore
from mien_training.evaluation.lips import LipScore, Truth, times_of
from mien_training.expressions import real_expressions
from mien_training.teacher.phones import aligned_shapes

_PLOTTED_CLIPS = 4
_FIRST_SYLLABLE_CLIPS = 20


class Evaluation:
    """One split, ready to score any number of models. `align` finds phones for English clips that have only text."""

    def __init__(self, folders: Sequence[Path], split: str, align: bool = False) -> None:
        self._folders = folders
        clips = read_clips(folders, [split])
        self._truths = [
            Truth.of(
                clip, clip.phones() or (aligned_shapes(clip) if align and clip.language == "en" and clip.text else [])
            )
            for clip in progress(clips, "Reading", transient=True)
        ]
        self._filmed = [truth for truth in self._truths if "lipGap" in truth.track]
        others = [clip for clip in read_clips(folders, SPLITS) if clip.split == "train" != split]
        self._expressions = real_expressions(folders, others), real_expressions(folders, clips)

    def score(self, model_path: Path, rigs: dict[str, Rig] | None = None, in_rooms: bool = False) -> dict[str, Any]:
        model = Model(model_path)

        def animate(samples: np.ndarray) -> np.ndarray:
            return np.concatenate(list(Animator(model).animate([samples])))

        lips, face = LipScore(), FaceScore()
        heads = {name: (rig, Mapping(rig), LipScore()) for name, rig in (rigs or {}).items()}
        for seed, truth in enumerate(progress(self._truths, "Scoring", transient=True)):
            samples = np.pad(truth.clip.samples(), (0, model.lookahead_frames * FRAME_SAMPLES))
            track = Animator(model, seed).step(samples)  # the seed sways the neck, and leaves the lips alone
            lips.add(truth, track)
            if truth.track or truth.clip.emotion:
                model.reset()
                face.add(truth, track, model.step(Features().step(samples))[-len(track) :])
            for rig, mapping, score in heads.values() if truth.phones else ():
                score.add(truth, mapping.poses(Limiter(rig).step(mapping.pulses_us(track))))

        figures: dict[str, Any] = lips.figures() | face.figures() | face.recognition(*self._expressions)
        if "emotion_recall" in figures:
            figures["confusion"] = dict(zip(CLASSES, face.confusion().tolist(), strict=True))
        for name, (_, _, score) in heads.items():
            figures.setdefault("rigs", {})[name] = {
                key: value for key, value in score.figures().items() if "seal" in key
            }
        if in_rooms and "reach" in figures:
            responses = sorted(path for folder in self._folders for path in folder.glob("rooms/*.wav"))
            speech = [truth for truth in self._truths if truth.clip.is_speech]
            figures["rooms"] = rooms.in_rooms(self._filmed, animate, responses)
            figures["open_share"] = rooms.in_other_sounds(animate, figures["reach"])
            figures["first_syllable"] = rooms.first_syllable(
                speech[:: -(-len(speech) // _FIRST_SYLLABLE_CLIPS)], animate
            )
        return figures

    def plot(self, model_path: Path, figures: dict[str, Any], folder: Path) -> None:
        if self._filmed:
            truths = self._filmed[:: -(-len(self._filmed) // _PLOTTED_CLIPS)]
            picture = Figure(figsize=(9, 2 * len(truths)), layout="constrained")
            for axes, truth in zip(picture.subplots(len(truths), squeeze=False)[:, 0], truths, strict=True):
                gap = opening(Animator(Model(model_path)).step(truth.clip.samples()))
                real = truth.track["lipGap"] - truth.track["lipGap"].min()
                axes.plot(truth.track["time"], real * gap.max() / max(real.max(), 1e-9), "0.5", label="real, rescaled")
                axes.plot(times_of(gap), gap, label="model")
                axes.axvspan(truth.start_s, truth.end_s, color="0.93", zorder=0)
                axes.set_title(truth.clip.id, parse_math=False)
                axes.set(ylabel="opening", xlabel="seconds")
            picture.axes[0].legend()
            _save(picture, folder / "lips.png")
        if "confusion" in figures:
            counts = np.array(list(figures["confusion"].values()))
            picture = Figure(figsize=(6, 5.5), layout="constrained")
            axes = picture.subplots()
            axes.imshow(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1), cmap="Blues", vmin=0, vmax=1.4)
            for (row, column), count in np.ndenumerate(counts):
                axes.text(column, row, str(count), ha="center", va="center")
            axes.set_xticks(range(len(CLASSES)), CLASSES, rotation=45, ha="right")
            axes.set_yticks(range(len(CLASSES)), CLASSES)
            axes.set(xlabel="heard", ylabel="acted")
            _save(picture, folder / "confusion.png")


def _save(picture: Figure, path: Path) -> None:
    with replacing(path) as scratch:
        picture.savefig(scratch)


def save_figures(figures: dict[str, Any], path: Path) -> None:
    with replacing(path) as scratch:
        scratch.write_text(json.dumps(figures, indent=1))
