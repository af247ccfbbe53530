"""From PyTorch to the bytes of an ONNX graph, which is how a model file stores a network."""

import io
import tempfile
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic

OPSET = 20


def to_onnx(
    network: torch.nn.Module, inputs: dict[str, torch.Tensor], outputs: list[str]
) -> onnx.ModelProto:
    axes = {name: {2: f"{name}_rows", 3: f"{name}_columns"} for name in [*inputs, *outputs]}
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.eval(),
            tuple(inputs.values()),
            buffer,
            input_names=list(inputs),
            output_names=outputs,
            dynamic_axes=axes,
            opset_version=OPSET,
            dynamo=False,
        )
    return onnx.load_from_string(buffer.getvalue())


def fuse_attention(heads: int) -> None:
    """From now on, export attention as the runtime's own, which never holds all scores at once."""

    def attention(graph, query, key, value, *_):
        def reshaped(tensor, shape):
            return graph.op("Reshape", tensor, graph.op("Constant", value_t=torch.tensor(shape)))

        def by_token(tensor):
            return graph.op("Transpose", tensor, perm_i=[0, 2, 1, 3])

        inputs = (reshaped(by_token(tensor), [0, 0, -1]) for tensor in (query, key, value))
        mixed = graph.op("com.microsoft::MultiHeadAttention", *inputs, num_heads_i=heads)
        return by_token(reshaped(mixed, [0, 0, heads, -1])).setType(query.type())

    torch.onnx.register_custom_op_symbolic("aten::scaled_dot_product_attention", attention, OPSET)


def quantise(graph: onnx.ModelProto) -> onnx.ModelProto:
    """Matrix weights in 7 bits: with 8, CPUs without VNNI overflow in their sums."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "network.onnx"
        quantize_dynamic(
            graph,
            path,
            op_types_to_quantize=["MatMul"],
            per_channel=True,
            reduce_range=True,
            weight_type=QuantType.QInt8,
        )
        return onnx.load(path)


def halve_weights(graph: onnx.ModelProto) -> onnx.ModelProto:
    """Store large float weights in 16 bits. The runtime widens them again as it loads."""
    for tensor in graph.graph.initializer:
        values, name = onnx.numpy_helper.to_array(tensor), tensor.name
        if values.dtype == np.float32 and values.size > 2048:
            tensor.CopyFrom(onnx.numpy_helper.from_array(values.astype(np.float16), f"{name}_16"))
            widen = onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            graph.graph.node.insert(0, widen)
    return graph


def as_array(graph: onnx.ModelProto) -> np.ndarray:
    del graph.graph.value_info[:]
    return np.frombuffer(graph.SerializeToString(), np.uint8)
