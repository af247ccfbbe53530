"""A quantised network restated in floats, since CUDA would hand its integer steps back to the CPU.

Activations are still rounded to their 256 levels. Without that, masks would differ from the CPU's.
"""

from typing import Any

import numpy as np
import onnx
from onnx.helper import make_graph, make_model, make_node, make_opsetid, make_tensor_value_info

CONSTANTS = {"float/zero": 0, "float/levels": 255, "float/tiny": 1e-30}


def _rounded(node: Any) -> list[Any]:
    """The levels come out less their zero point, so the product needs no correction for it."""
    (values,), (levels, scale, _) = node.input, node.output
    low, high, span, ratio = (f"{levels}/{step}" for step in ("low", "high", "span", "ratio"))
    return [
        make_node("ReduceMin", [values], [f"{low}est"], keepdims=0),
        make_node("ReduceMax", [values], [f"{high}est"], keepdims=0),
        make_node("Min", [f"{low}est", "float/zero"], [low]),
        make_node("Max", [f"{high}est", "float/tiny"], [high]),
        make_node("Sub", [high, low], [span]),
        make_node("Div", [span, "float/levels"], [scale]),
        make_node("Div", [values, scale], [ratio]),
        make_node("Round", [ratio], [levels]),
    ]


def _product(node: Any) -> list[Any]:
    levels, weights, _, zero_point = node.input
    widened, zero, centred = (f"{node.output[0]}/{step}" for step in ("weights", "zero", "centred"))
    return [
        make_node("Cast", [weights], [widened], to=onnx.TensorProto.FLOAT),
        make_node("Cast", [zero_point], [zero], to=onnx.TensorProto.FLOAT),
        make_node("Sub", [widened, zero], [centred]),
        make_node("MatMul", [levels, centred], node.output),
    ]


def probe_graph() -> bytes:
    """A convolution and a product, which on CUDA need cuDNN and cuBLAS."""
    image, result = (
        make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in ("image", "result")
    )
    kernel = onnx.numpy_helper.from_array(np.ones((1, 1, 3, 3), np.float32), "kernel")
    nodes = [
        make_node("Conv", ["image", "kernel"], ["sums"]),
        make_node("MatMul", ["sums", "sums"], ["result"]),
    ]
    graph = make_graph(nodes, "probe", [image], [result], [kernel])
    return make_model(graph, ir_version=8, opset_imports=[make_opsetid("", 17)]).SerializeToString()


def without_integers(network: bytes) -> bytes:
    model = onnx.load_from_string(network)
    graph, restate = model.graph, {"DynamicQuantizeLinear": _rounded, "MatMulInteger": _product}
    nodes = [new for node in graph.node for new in restate.get(node.op_type, lambda n: [n])(node)]
    del graph.node[:]
    graph.node.extend(nodes)
    graph.initializer.extend(
        onnx.numpy_helper.from_array(np.array(value, np.float32), name)
        for name, value in CONSTANTS.items()
    )
    return model.SerializeToString()
