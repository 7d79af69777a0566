"""`mien export`: write the ONNX file, prove that it streams as torch does, and try int8."""

import logging
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

from mien.audio.file import AudioFile
from mien.demo import CLIP
from mien.errors import MienError
from mien.face.features import Features
from mien.face.model import Model
from mien.files import replacing
from mien_export.streaming import export
from mien_training.evaluation.report import Evaluation
from mien_training.speech2head import Speech2Head
from mien_training.weights import load_weights

PARITY = 1e-4
_MAX_LIPS_R_LOSS = 0.01
_MIN_SPEED_UP = 1.1  # less is within the noise of the timing


def _features() -> np.ndarray:
    return Features().step(np.concatenate(list(AudioFile(CLIP).blocks())))


def export_checked(weights: Path, path: Path) -> float:
    """Export, and return the largest difference from torch, one frame at a time or many. A bad file is not kept."""
    network, features = load_weights(Speech2Head(), weights), _features()
    with torch.no_grad():
        expected = network(torch.tensor(features)[None])[0].numpy()
    with replacing(path) as scratch:
        export(network, scratch)
        difference = float(np.max([np.abs(Model(scratch, live).step(features) - expected) for live in (True, False)]))
        if not difference <= PARITY:
            raise MienError(f"{weights}: ONNX differs from torch by {difference:.2g}, and the limit is {PARITY:g}")
    return difference


def _frame_ms(path: Path) -> float:
    model, features, times_s = Model(path, live=True), _features(), []
    for _ in range(5):
        start_s = time.process_time()
        model.step(features)
        times_s.append(time.process_time() - start_s)
    return 1000 * min(times_s) / len(features)


def quantise(path: Path, small: Path) -> None:
    from onnxruntime.quantization import quantize_dynamic

    logging.disable(logging.WARNING)  # it advises steps that do not apply to this graph
    try:
        branches_too = {"EnableSubgraph": True}
        quantize_dynamic(path, small, op_types_to_quantize=["MatMul"], per_channel=True, extra_options=branches_too)
    finally:
        logging.disable(logging.NOTSET)


def try_int8(path: Path, data: Sequence[Path]) -> Iterator[str]:
    """Save an int8 model beside `path` if it is faster here and hardly worse on `val`. Yield what was found."""
    evaluation = Evaluation(data, "val")
    before = {name: value for name, value in evaluation.score(path).items() if name.startswith("lips_r")}
    if not before:
        raise MienError("judging int8 needs val clips with a measured lipGap")
    with TemporaryDirectory() as folder:
        small = Path(folder, "int8.onnx")
        quantise(path, small)
        after = evaluation.score(small)
        loss = max(value - after[name] for name, value in before.items())
        float_ms, int8_ms = _frame_ms(path), _frame_ms(small)
        yield f"int8 takes {int8_ms:.3f} ms a frame against {float_ms:.3f} ms, and costs {loss:.4f} of lips_r."
        if float_ms > _MIN_SPEED_UP * int8_ms and loss < _MAX_LIPS_R_LOSS:
            with replacing(path.with_suffix(".int8.onnx")) as scratch:
                scratch.write_bytes(small.read_bytes())
            yield f"Saved {path.with_suffix('.int8.onnx')}."
        else:
            yield "That is no gain, so no int8 model was saved."
