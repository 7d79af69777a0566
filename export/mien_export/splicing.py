"""Joining traced ONNX graphs into one, with each weight stored once."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import count

import onnx
from onnx import helper, numpy_helper


def _graphs(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from _graphs(attribute.g)


def _untranspose(graph: onnx.GraphProto) -> None:
    """Store Gemm's weights as MatMul's are, so that the two can share them."""
    weights = {tensor.name: tensor for tensor in graph.initializer}
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.name == "transB" and attribute.i:
                tensor, attribute.i = weights[node.input[1]], 0
                tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor).T, tensor.name))


def splice(outer: onnx.GraphProto, parts: Mapping[str, onnx.GraphProto]) -> None:
    """Put each part in the place of the node, at any depth, whose operator has its name.

    Nodes keep no names or notes: those cost the robot memory, and hold the paths of the machine that exported.
    """
    numbers, stored = map(str, count()), dict[bytes, str]()

    def inlined(call: onnx.NodeProto) -> Iterator[onnx.NodeProto]:
        part = parts[call.op_type]
        _untranspose(part)
        names: dict[str, str] = defaultdict(lambda: f"v{next(numbers)}", {"": ""})
        names.update(zip((end.name for end in (*part.input, *part.output)), (*call.input, *call.output), strict=True))
        for tensor in part.initializer:
            weight = numpy_helper.from_array(numpy_helper.to_array(tensor))
            if (content := weight.SerializeToString()) not in stored:
                stored[content] = weight.name = names[tensor.name]
                outer.initializer.append(weight)
            names[tensor.name] = stored[content]
        for node in part.node:
            copy = helper.make_node(node.op_type, [names[n] for n in node.input], [names[n] for n in node.output])
            copy.attribute.extend(node.attribute)
            yield copy

    for graph in reversed(list(_graphs(outer))):  # inner ones first, since the outer ones are copied
        nodes = [new for node in graph.node for new in (inlined(node) if node.op_type in parts else [node])]
        graph.ClearField("node")
        graph.node.extend(nodes)
