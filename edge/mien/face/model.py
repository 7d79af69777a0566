"""speech2head on the robot: the ONNX graph, with its state carried from call to call."""

import ctypes
from contextlib import suppress
from pathlib import Path

import numpy as np
import onnxruntime

from mien.audio import FRAME_HZ, RATE_HZ
from mien.errors import MienError
from mien.face.channels import TRACK
from mien.files import MIB, within

SHIPPED_MODEL = Path(__file__).with_name("speech2head.onnx")
FORMAT = 1
MAX_BYTES = 256 * MIB
# Frames in one call attend to each other, so the cost per frame rises again past this.
_BLOCK_FRAMES = 100


def describe(lookahead_frames: int) -> dict[str, str]:
    """Return the metadata that a model must carry."""
    return {
        "mien_format": str(FORMAT),
        "sample_rate_hz": str(RATE_HZ),
        "frame_rate_hz": str(FRAME_HZ),
        "lookahead_frames": str(lookahead_frames),
        "channels": ",".join(TRACK),
    }


def _load(path: Path, live: bool) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.log_severity_level = 4
    options.add_session_config_entry("session.disable_prepacking", "1")  # a second copy of the weights, and no faster
    if live:
        options.enable_cpu_mem_arena = False
        options.add_free_dimension_override_by_name("frames", 1)  # leaves only the graph for one frame
    try:
        within(path, MAX_BYTES).open("rb").close()  # for a cause that onnxruntime would not name
    except OSError as error:
        raise MienError(f"{path}: {error.strerror}") from error
    try:
        return onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no narrower base
        raise MienError(f"{path}: not an ONNX model") from error


class Model:
    """Rows of `Features` -> rows of `TRACK`. `live` tunes it for one frame a call; the results are the same."""

    def __init__(self, path: Path = SHIPPED_MODEL, live: bool = False) -> None:
        self.path = path
        self._session = _load(path, live)
        self._block_frames = 1 if live else _BLOCK_FRAMES
        found = self._session.get_modelmeta().custom_metadata_map
        if not found.get("lookahead_frames", "").isdecimal():
            raise MienError(f"{path}: not a model from mien export")
        self.lookahead_frames = int(found["lookahead_frames"])
        for key, value in describe(self.lookahead_frames).items():
            if found.get(key) != value:
                raise MienError(f"{path}: its {key} is {found.get(key)!s:.40}, and this Mien needs {value:.40}")
        self.reset()
        with suppress(AttributeError):  # only glibc keeps the megabytes that loading has freed
            ctypes.CDLL(None).malloc_trim(0)

    def reset(self) -> None:
        self.state = np.zeros(self._session.get_inputs()[1].shape, np.float32)

    def step(self, features: np.ndarray) -> np.ndarray:
        track = np.empty((len(features), len(TRACK)))
        for first in range(0, len(features), self._block_frames):
            block = slice(first, first + self._block_frames)
            inputs = {"features": features[block], "state": self.state}
            track[block], self.state = self._session.run(("track", "next_state"), inputs)
        return track
