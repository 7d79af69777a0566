"""One ONNX graph that takes any number of frames and one flat state, and runs the emotion encoder at 10 Hz."""

import logging
import warnings
from collections.abc import Sequence
from pathlib import Path

import onnx
import torch
from onnx import helper, parser
from torch import Tensor, nn

from mien.face.channels import EMOTIONS, TRACK
from mien.face.features import FEATURE_WIDTH
from mien.face.model import describe
from mien.files import replacing
from mien_export.splicing import splice
from mien_training.speech2head import EMOTION_STRIDE, LOOKAHEAD_FRAMES, Face, Speech2Head, Stateful

_OPSET = 18
_IR_VERSION = 8  # the oldest that has this opset, so that old runtimes load the file

# The state is: frames since the emotion encoder last ran, the last four frames, the emotion held since then (as its
# difference from neutral, so that all zeros is the state at rest), and each network's own. A runtime that is told
# that `frames` is 1 keeps only the first branch.
_GLUE = """
speech2head (float[frames, {width}] features, float[{size}] state) => (float[frames, {outputs}] track, float[{size}] next_state)
<int64[5] sizes = {{1, {past_size}, {emotions}, {emotion_size}, {face_size}}}, int64[1] stride = {{{stride}}},
 int64[1] kept = {{{kept}}}, int64[1] back = {{-{kept}}}, int64[1] end = {{2147483647}}, int64[1] zero = {{0}}, int64 one = {{1}},
 int64[1] flat = {{-1}}, int64[2] rows = {{-1, {width}}}, int64[3] blocks = {{-1, {stride}, {width}}}, int64[2] row = {{1, -1}},
 int64[2] frame_row = {{1, {width}}}, int64[1] ones = {{1}}, int64[1] second = {{{width}}}, float[1, {emotions}] neutral = {{{neutral}}},
 float[1, 1] none = {{0}}, float[1, 1] another = {{1}}, float[1, 1] full = {{{kept}}}>
{{
    state_row = Reshape(state, row)
    waited_float, past_flat, held_change, emotion_state, face_state = Split<axis = 1>(state_row, sizes)
    count = Shape<end = 1>(features)
    is_one = Equal(count, ones)
    track, next_row = If(is_one) <
        then_branch = one_frame () => (one_track, one_state) {{
            frame = Reshape(features, frame_row)
            block_flat = Concat<axis = 1>(past_flat, frame)
            is_filling = Less(waited_float, full)
            one_waited, one_change, one_emotion_state = If(is_filling) <
                then_branch = fill () => (float[1, 1] longer, float[1, {emotions}] as_before, float[1, {emotion_size}] resting) {{
                    longer = Add(waited_float, another)
                    as_before = Identity(held_change)
                    resting = Identity(emotion_state)
                }},
                else_branch = listen_once () => (float[1, 1] anew, float[1, {emotions}] changed, float[1, {emotion_size}] heard_once) {{
                    anew = Identity(none)
                    block = Reshape(block_flat, blocks)
                    block_emotion, heard_once = ONE_EMOTION(block, emotion_state)
                    changed = Sub(block_emotion, neutral)
                }}>
            one_emotion = Add(one_change, neutral)
            one_track, one_face_state = ONE_FACE(frame, one_emotion, face_state)
            one_past = Slice(block_flat, second, end, ones)
            one_state = Concat<axis = 1>(one_waited, one_past, one_change, one_emotion_state, one_face_state)
        }},
        else_branch = many_frames () => (many_track, many_state) {{
            waited_row = Cast<to = 7>(waited_float)
            waited = Reshape(waited_row, flat)
            total = Add(waited, count)
            left = Mod(total, stride)
            past = Reshape(past_flat, rows)
            joined = Concat<axis = 0>(past, features)
            held = Add(held_change, neutral)
            due = GreaterOrEqual(total, stride)
            table, next_emotion_state = If(due) <
                then_branch = listen () => (heard, float[1, {emotion_size}] listened) {{
                    first = Sub(kept, waited)
                    last = Add(kept, count)
                    stop = Sub(last, left)
                    whole = Slice(joined, first, stop, zero)
                    emotion_blocks = Reshape(whole, blocks)
                    emotion_out, listened = EMOTION(emotion_blocks, emotion_state)
                    heard = Concat<axis = 0>(held, emotion_out)
                }},
                else_branch = hold () => (same, float[1, {emotion_size}] idle) {{
                    same = Identity(held)
                    idle = Identity(emotion_state)
                }}>
            low = Squeeze(waited)
            high = Squeeze(total)
            before = Range(low, high, one)
            after = Add(before, one)
            which = Div(after, stride)
            face_emotion = Gather(table, which)
            many_track, next_face_state = FACE(features, face_emotion, face_state)
            newest = Gather(table, flat)
            next_change = Sub(newest, neutral)
            left_row = Reshape(left, row)
            next_waited = Cast<to = 1>(left_row)
            next_past = Slice(joined, back, end, zero)
            next_past_flat = Reshape(next_past, row)
            many_state = Concat<axis = 1>(next_waited, next_past_flat, next_change, next_emotion_state, next_face_state)
        }}>
    next_state = Reshape(next_row, flat)
}}
"""


class _Part(nn.Module):
    """A network on rows of frames: as one clip of many, or as a batch of one single frame."""

    def __init__(self, network: nn.Module, is_many: bool) -> None:
        super().__init__()
        self.network, self.is_many = network, is_many

    def forward(self, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        found = self.network(*(rows[None] if self.is_many else rows for rows in inputs[:-1]), inputs[-1])
        rows, state = (found.track, found.state) if isinstance(found, Face) else (found[0].softmax(-1), found[1])
        return rows.squeeze(0) if self.is_many else rows, state


def _trace(network: Stateful, shapes: Sequence[tuple[int, ...]], length: str | None = None) -> onnx.GraphProto:
    """Export a network whose rows of input have these shapes: for one row, or for a free number called `length`."""
    examples = (*(torch.ones(17 if length else 1, *shape) for shape in shapes), torch.zeros(1, network.state_size))
    free = ((*[{0: torch.export.Dim(length)}] * len(shapes), None),) if length else None
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists the torchvision operators that it lacks
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        part = _Part(network, bool(length)).eval()
        program = torch.onnx.export(part, examples, dynamic_shapes=free, opset_version=_OPSET, verbose=False)
    assert program is not None
    graph = program.model_proto.graph
    if length and graph.input[0].type.tensor_type.shape.dim[0].dim_param != length:
        raise RuntimeError(f"torch fixed the number of {length} while it traced {type(network).__name__}")
    return graph


def export(model: Speech2Head, path: Path) -> None:
    kept, emotion_size, face_size = EMOTION_STRIDE - 1, model.emotion.state_size, model.face.state_size
    graph = parser.parse_graph(
        _GLUE.format(
            width=FEATURE_WIDTH,
            outputs=len(TRACK),
            emotions=len(EMOTIONS),
            neutral=", ".join(str(float(name == "neutral")) for name in EMOTIONS),
            stride=EMOTION_STRIDE,
            kept=kept,
            past_size=kept * FEATURE_WIDTH,
            emotion_size=emotion_size,
            face_size=face_size,
            size=1 + kept * FEATURE_WIDTH + len(EMOTIONS) + emotion_size + face_size,
        )
    )
    blocks, frames = [(EMOTION_STRIDE, FEATURE_WIDTH)], [(FEATURE_WIDTH,), (len(EMOTIONS),)]
    parts = {
        "ONE_EMOTION": _trace(model.emotion, blocks),
        "ONE_FACE": _trace(model.face, frames),
        "EMOTION": _trace(model.emotion, blocks, "blocks"),
        "FACE": _trace(model.face, frames, "frames"),
    }
    splice(graph, parts)

    proto = helper.make_model(graph, opset_imports=[helper.make_opsetid("", _OPSET)], ir_version=_IR_VERSION)
    helper.set_model_props(proto, describe(LOOKAHEAD_FRAMES))
    onnx.checker.check_model(proto)
    with replacing(path) as scratch:
        onnx.save(proto, scratch, format="protobuf")
