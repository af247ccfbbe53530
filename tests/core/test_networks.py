"""What a network may reach, and where it runs."""

import os
import subprocess
import sys
from contextlib import suppress
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import napari_shadow as ns
from napari_shadow.core import networks
from napari_shadow.core.backend import CPU, Device
from napari_shadow.core.graph_check import check_self_contained
from napari_shadow.core.model import IlluminationModel, Viewing

onnx = pytest.importorskip("onnx")
IMAGE = np.ones((4, 4), np.float32)


def routes(message, seen=()):
    """Every chain of fields that leads to a tensor, from ONNX's own schema."""
    if message.name == "TensorProto":
        yield ()
    elif seen.count(message.name) < 2:
        for field in message.fields:
            if field.message_type:
                for rest in routes(field.message_type, (*seen, message.name)):
                    yield field.name, *rest


def with_tensor(route, **fields):
    part = model = onnx.ModelProto()
    for name in route:
        part = getattr(part, name)
        part = part.add() if hasattr(part, "add") else part
    part.CopyFrom(onnx.TensorProto(name="weights", **fields))
    return np.frombuffer(model.SerializeToString(), np.uint8)


@pytest.fixture
def graph():
    from napari_shadow.core.float_graph import probe_graph

    return np.frombuffer(probe_graph(), np.uint8)


def test_external_data_is_refused_wherever_a_tensor_can_be():
    found = list(routes(onnx.ModelProto.DESCRIPTOR))
    assert ("functions", "node", "attribute", "g", "sparse_initializer", "indices") in found
    for route in found:
        check_self_contained(with_tensor(route, data_location=0, raw_data=b"\x70\x01"))
        for fields in ({"data_location": 1}, {"external_data": [{"key": "location"}]}):
            with pytest.raises(ns.ShadowError, match="external data"):
                check_self_contained(with_tensor(route, **fields))


def test_a_model_file_that_names_another_file_is_refused_as_it_loads(tmp_path, graph):
    part = IlluminationModel(graph, Viewing(16, 300, 1))
    vars(part)["network"] = with_tensor(("graph", "initializer"), data_location=1)
    ns.Model("illumination", 1, illumination=part).save(tmp_path / "m")
    with pytest.raises(ns.ShadowError, match="external data"):
        ns.load_model(tmp_path / "m")


@given(st.binary(max_size=3), st.integers(0, 30))
def test_whatever_passes_the_check_has_no_external_data_for_protobuf_either(noise, place):
    from google.protobuf.message import DecodeError

    data = with_tensor(("graph", "initializer"), data_location=1).tobytes()
    data = data[:place] + noise + data[place + len(noise) :]
    with suppress(ns.ShadowError, DecodeError):
        check_self_contained(np.frombuffer(data, np.uint8))
        assert not any(t.data_location for t in onnx.load_from_string(data).graph.initializer)


def test_a_network_that_does_not_fit_gives_a_sentence(graph):
    with pytest.raises(ns.ShadowError, match="network is damaged"):
        networks.run_network(graph, CPU, other=IMAGE)


def test_running_a_network_leaves_no_telemetry_in_the_home_folder(tmp_path):
    hidden = ("CI", "GITHUB_ACTIONS", "ORT_DISABLE_TELEMETRY", "XDG_CACHE_HOME")
    environment = {k: v for k, v in os.environ.items() if k not in hidden} | {"HOME": str(tmp_path)}
    # The first line fails before the runtime is imported, so that a failure sends nothing.
    code = """import os, napari_shadow as ns; assert os.environ['ORT_DISABLE_TELEMETRY'] == '1'
import numpy as np; ns.detect(np.zeros((32, 32, 3), np.uint8))"""
    subprocess.run([sys.executable, "-c", code], env=environment, check=True)
    assert [path for path in tmp_path.rglob("*") if "onnxruntime" in path.name] == []


@pytest.fixture
def gpu_build(monkeypatch):
    """Stands in for onnxruntime-gpu. Its sessions compute on the CPU, whatever they say."""
    import onnxruntime

    build = SimpleNamespace(loads=True, error=None, runs=0)

    class Session(onnxruntime.InferenceSession):
        def __init__(self, graph, options, providers, **others):
            self.on_gpu = len(providers) > 1 and build.loads
            super().__init__(graph, options, providers=[networks.CPU_PROVIDER], **others)

        def get_providers(self):
            return [networks.GPU_PROVIDER] * self.on_gpu + [networks.CPU_PROVIDER]

        def run(self, *arguments):
            if self.on_gpu and build.error:
                raise build.error
            build.runs += self.on_gpu
            return super().run(*arguments)

    monkeypatch.setattr(onnxruntime, "InferenceSession", Session)
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [networks.GPU_PROVIDER])
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: print("Failed to load"))
    networks.network_device.cache_clear()
    yield build
    networks.network_device.cache_clear()


@pytest.mark.parametrize(
    ("loads", "error", "said", "runs"),
    [
        (True, None, "cuda, because", 2),
        (False, None, "cpu, because ONNX Runtime could not load", 0),
        (True, RuntimeError("CUDNN failure 1002"), "cpu, because ONNX Runtime cannot compute", 0),
    ],
)
def test_networks_run_where_they_are_said_to(gpu_build, graph, capsys, loads, error, said, runs):
    gpu_build.loads, gpu_build.error = loads, error
    assert str(networks.network_device()).startswith(said)
    assert (networks.run_network(graph, Device("cuda", ""), image=IMAGE)["result"] == 162).all()
    assert (gpu_build.runs, capsys.readouterr().out) == (runs, "")


def test_a_later_fall_back_to_the_cpu_is_told(gpu_build, graph):
    assert networks.network_device().name == "cuda"
    gpu_build.loads = False
    with pytest.warns(UserWarning, match="runs on the CPU"):
        networks.run_network(graph, Device("cuda", ""), image=IMAGE)
