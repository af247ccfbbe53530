"""From PyTorch to the bytes of an ONNX graph, which is how a model file stores a network."""

import io
import warnings

import numpy as np
import onnx
import torch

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


def halve_weights(graph: onnx.ModelProto) -> None:
    """Store large float weights in 16 bits. The runtime widens them again as it loads."""
    for tensor in graph.graph.initializer:
        values, name = onnx.numpy_helper.to_array(tensor), tensor.name
        if values.dtype == np.float32 and values.size > 4096:
            tensor.CopyFrom(onnx.numpy_helper.from_array(values.astype(np.float16), f"{name}_16"))
            widen = onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            graph.graph.node.insert(0, widen)


def as_array(graph: onnx.ModelProto) -> np.ndarray:
    halve_weights(graph)
    del graph.graph.value_info[:]
    return np.frombuffer(graph.SerializeToString(), np.uint8)
