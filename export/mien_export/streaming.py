"""One ONNX graph that takes any number of frames and one flat state, and runs the emotion encoder at 10 Hz."""

import logging
import warnings
from pathlib import Path

import onnx
import torch
from onnx import compose, helper, parser
from torch import Tensor, nn

from mien.face.channels import EMOTIONS, TRACK
from mien.face.features import FEATURE_WIDTH
from mien.face.model import describe
from mien.files import replacing
from mien_training.speech2head import EMOTION_STRIDE, LOOKAHEAD_FRAMES, Speech2Head

_OPSET = 18
_IR_VERSION = 8  # the oldest that has this opset, so that old runtimes load the file

# The state is: frames since the emotion encoder last ran, the last four frames, the emotion held since then (as its
# difference from neutral, so that all zeros is the state at rest), and each network's own.
_GLUE = """
speech2head (float[frames, {width}] features, float[{size}] state) => (float[frames, {outputs}] track, float[{size}] next_state)
<int64[5] sizes = {{1, {past_size}, {emotions}, {emotion_size}, {face_size}}}, int64[1] stride = {{{stride}}},
 int64[1] kept = {{{kept}}}, int64[1] back = {{-{kept}}}, int64[1] end = {{2147483647}}, int64[1] zero = {{0}}, int64 one = {{1}},
 int64[1] flat = {{-1}}, int64[2] rows = {{-1, {width}}}, int64[3] blocks = {{-1, {stride}, {width}}},
 int64[2] emotion_rows = {{-1, {emotions}}}, int64[1] ones = {{1}}, float[{emotions}] neutral = {{{neutral}}}>
{{
    waited_float, past_flat, held_change, emotion_state, face_state = Split(state, sizes)
    waited = Cast<to = 7>(waited_float)
    count = Shape<end = 1>(features)
    total = Add(waited, count)
    left = Mod(total, stride)
    past = Reshape(past_flat, rows)
    joined = Concat<axis = 0>(past, features)
    held = Add(held_change, neutral)
    due = GreaterOrEqual(total, stride)
    face_emotion, next_change, next_emotion_state = If(due) <
        then_branch = listen () => (float[frames, {emotions}] heard, float[{emotions}] change, float[{emotion_size}] listened) {{
            first = Sub(kept, waited)
            last = Add(kept, count)
            stop = Sub(last, left)
            whole = Slice(joined, first, stop, zero)
            emotion_blocks = Reshape(whole, blocks)
            emotion_out, listened = EMOTION(emotion_blocks, emotion_state)
            held_row = Reshape(held, emotion_rows)
            table = Concat<axis = 0>(held_row, emotion_out)
            low = Squeeze(waited)
            high = Squeeze(total)
            before = Range(low, high, one)
            after = Add(before, one)
            which = Div(after, stride)
            heard = Gather(table, which)
            newest_row = Gather(table, flat)
            newest = Reshape(newest_row, flat)
            change = Sub(newest, neutral)
        }},
        else_branch = hold () => (float[frames, {emotions}] same, float[{emotions}] unchanged, float[{emotion_size}] idle) {{
            shape = Concat<axis = 0>(count, ones)
            same = Expand(held, shape)
            unchanged = Identity(held_change)
            idle = Identity(emotion_state)
        }}>
    track, next_face_state = FACE(features, face_emotion, face_state)
    next_waited = Cast<to = 1>(left)
    next_past = Slice(joined, back, end, zero)
    next_past_flat = Reshape(next_past, flat)
    next_state = Concat<axis = 0>(next_waited, next_past_flat, next_change, next_emotion_state, next_face_state)
}}
"""


class _Emotion(nn.Module):
    def __init__(self, model: Speech2Head) -> None:
        super().__init__()
        self.network = model.emotion

    def forward(self, blocks: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        logits, state = self.network(blocks[None], state[None])
        return logits.softmax(-1).squeeze(0), state.squeeze(0)


class _Face(nn.Module):
    def __init__(self, model: Speech2Head) -> None:
        super().__init__()
        self.network = model.face

    def forward(self, features: Tensor, emotion: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        face = self.network(features[None], emotion[None], state[None])
        return face.track.squeeze(0), face.state.squeeze(0)


def _trace(module: nn.Module, examples: tuple[Tensor, ...], prefix: str, length: str) -> onnx.GraphProto:
    """Export with the first axis free on all inputs but the last, the state."""
    shapes = (*[{0: torch.export.Dim(length)}] * (len(examples) - 1), None)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists the torchvision operators that it lacks
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(module.eval(), examples, dynamic_shapes=shapes, opset_version=_OPSET, verbose=False)
    assert program is not None
    if program.model_proto.graph.input[0].type.tensor_type.shape.dim[0].dim_param != length:
        raise RuntimeError(f"torch fixed the number of {length} while it traced {prefix}")
    graph = compose.add_prefix_graph(program.model_proto.graph, prefix)
    for item in (*graph.node, *graph.value_info):
        del item.metadata_props[:]  # stack traces, with the paths of the machine that exported
    return graph


def _splice(outer: onnx.GraphProto, placeholder: str, inner: onnx.GraphProto) -> None:
    """Put `inner` in the place of the node whose operator is `placeholder`."""
    nodes = list(outer.node)
    place = next(k for k, node in enumerate(nodes) if node.op_type == placeholder)
    links = [*zip(nodes[place].input, (end.name for end in inner.input), strict=True)]
    n_inputs = len(links)
    links += zip((end.name for end in inner.output), nodes[place].output, strict=True)
    copies = [helper.make_node("Identity", [source], [target]) for source, target in links]
    nodes[place : place + 1] = [*copies[:n_inputs], *inner.node, *copies[n_inputs:]]
    outer.ClearField("node")
    outer.node.extend(nodes)
    outer.initializer.extend(inner.initializer)
    outer.value_info.extend(inner.value_info)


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
    blocks, features = torch.zeros(3, EMOTION_STRIDE, FEATURE_WIDTH), torch.zeros(17, FEATURE_WIDTH)
    listen = next(item.g for node in graph.node for item in node.attribute if item.name == "then_branch")
    _splice(listen, "EMOTION", _trace(_Emotion(model), (blocks, torch.zeros(emotion_size)), "emotion/", "blocks"))
    _splice(
        graph,
        "FACE",
        _trace(_Face(model), (features, torch.ones(17, len(EMOTIONS)), torch.zeros(face_size)), "face/", "frames"),
    )

    proto = helper.make_model(graph, opset_imports=[helper.make_opsetid("", _OPSET)], ir_version=_IR_VERSION)
    helper.set_model_props(proto, describe(LOOKAHEAD_FRAMES))
    onnx.checker.check_model(proto)
    with replacing(path) as scratch:
        onnx.save(proto, scratch, format="protobuf")
