"""Compiled graphs on the real OpenVINO, and the folder that keeps them."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from safetensors.torch import save_file

from harness.fakes import scene
from orvos_core import Camera, OrvosError
from orvos_core.config.profiles import TrackerConfig
from orvos_core.runtime import openvino, store
from orvos_core.runtime.device import Runtime
from orvos_core.runtime.graphs import Compiling, Int8
from orvos_core.runtime.pretrained import Pretrained
from orvos_core.tracking.sam2.encoder import Sam2Base
from orvos_core.tracking.sam2.memory import choose_cells
from orvos_core.tracking.sam2.model import Sam2
from orvos_core.types.geometry import Box

RUNTIME = Runtime.choose("cpu", "float32", compiled=True)
IMAGE = torch.rand(1, 3, 8, 8, generator=torch.Generator().manual_seed(0))


def convolution(folder, seed=0):
    torch.manual_seed(seed)
    network = torch.nn.Conv2d(3, 4, 3).requires_grad_(False)
    save_file(network.state_dict(), folder / "model.safetensors")
    return network


class Plain(torch.nn.Module):
    def __init__(self, network):
        super().__init__()
        self.network = network

    def forward(self, pixels):
        return (self.network(pixels),)


class Fickle(Plain):
    """A trace keeps the first call's factor."""

    calls = 0

    def forward(self, pixels):
        Fickle.calls += 1
        return (self.network(pixels) * (1 if Fickle.calls == 1 else 2),)


@pytest.fixture(autouse=True)
def kept(tmp_path, monkeypatch):
    monkeypatch.setenv("ORVOS_CACHE", str(tmp_path / "kept"))
    return tmp_path / "kept"


def graph_of(network, folder, part=Plain, runtime=RUNTIME, **how):
    return Pretrained(str(folder), runtime, lambda *_: network).graph(part, Compiling(**how))


def agrees(network, folder, image=IMAGE, part=Plain, **how):
    (output,) = graph_of(network, folder, part, **how)(image)
    return torch.allclose(output, part(network)(image)[0], atol=1e-5)


def test_a_graph_is_exported_once_for_images_of_any_size(tmp_path, kept):
    network, free, image = convolution(tmp_path), ((2, 3),), torch.rand(1, 3, 11, 5)
    assert agrees(network, tmp_path, free_axes=free)
    (output,) = graph_of(None, tmp_path, free_axes=free)(image)
    assert torch.allclose(output, network(image), atol=1e-5)
    assert len(list(kept.iterdir())) == 1


@pytest.mark.skipif(not torch.cpu._is_vnni_supported(), reason="this CPU has no int8 instructions")
@pytest.mark.parametrize("is_calibrated", [True, False])
def test_int8_is_close_to_float32_in_a_third_of_the_disk_and_says_nothing(
    tmp_path, kept, capfd, is_calibrated
):
    torch.manual_seed(0)
    layers = torch.nn.Linear(256, 512), torch.nn.GELU(), torch.nn.Linear(512, 256)
    network, samples = (
        torch.nn.Sequential(*layers).requires_grad_(False),
        torch.randn(9, 1, 32, 256),
    )
    save_file(network.state_dict(), tmp_path / "model.safetensors")
    int8 = Int8((lambda: ([one] for one in samples[1:])) if is_calibrated else None)
    runtime = Runtime.choose("cpu", "int8", compiled=True)
    (output,) = graph_of(network, tmp_path, runtime=runtime, int8=int8)(samples[0])
    assert 0 < (output - network(samples[0])).norm() < 0.05 * output.norm()
    (path,) = kept.iterdir()
    assert path.stat().st_size < (tmp_path / "model.safetensors").stat().st_size / 3
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("device", "precision", "compiled", "cause"),
    [
        ("cpu", "int8", False, "int8 runs on OpenVINO"),
        ("npu", "auto", False, "needs compile"),
        ("npu", "auto", True, "OpenVINO sees none"),
        ("intel-gpu", "auto", True, "OpenVINO sees none"),
    ],
)
def test_what_the_machine_cannot_run_is_refused(monkeypatch, device, precision, compiled, cause):
    monkeypatch.setattr(openvino.ov.Core, "available_devices", ["CPU"])
    with pytest.raises(OrvosError, match=cause):
        Runtime.choose(device, precision, compiled=compiled)


@pytest.mark.parametrize(
    ("device", "how", "placed"),
    [
        ("intel-gpu", {}, "GPU"),
        ("intel-gpu", {"free_axes": ((2, 3),)}, "GPU"),
        ("intel-gpu", {"exact": True}, "CPU"),
        ("npu", {}, "NPU"),
        ("npu", {"free_axes": ((2, 3),)}, "CPU"),
    ],
)
def test_an_accelerator_gets_the_graphs_that_it_can_run(tmp_path, monkeypatch, device, how, placed):
    core, asked = openvino._core, set()

    class OnTheCpu:
        def __getattr__(self, name):
            def call(first, second, *rest):
                if name == "get_property":
                    return core.get_property("CPU", second)
                asked.add(second)
                return getattr(core, name)(first, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})

            return call

    monkeypatch.setattr(openvino.ov.Core, "available_devices", ["CPU", "GPU.0", "NPU"])
    monkeypatch.setattr(openvino, "_core", OnTheCpu())
    runtime = Runtime.choose(device, "auto", compiled=True)
    assert agrees(convolution(tmp_path), tmp_path, runtime=runtime, **how)
    assert (str(runtime), asked) == (f"{device} int8", {placed})


def test_the_store_prunes_its_longest_unused_and_no_other_file(kept, monkeypatch):
    monkeypatch.setattr(store, "MAX_BYTES", 3500)
    entries = [store.Entry("part", number) for number in range(4)]
    for entry in entries[:3]:
        entry.keep(torch.zeros(250))
    (kept / "mine.safetensors").write_bytes(bytes(9000))
    for number, path in enumerate([*(entry._path for entry in entries[:3]), *kept.glob("mine*")]):
        os.utime(path, (number, number))
    entries[0].read()
    entries[3].keep(torch.zeros(250))
    assert [entry.read() is not None for entry in entries] == [True, False, True, True]
    assert (kept / "mine.safetensors").exists()


def test_two_threads_are_in_one_graph_at_once_and_each_gets_its_own_output(tmp_path, monkeypatch):
    module, images = convolution(tmp_path), [IMAGE, 1 - IMAGE]
    graph = graph_of(module, tmp_path)
    graph(IMAGE)
    infer, both, requests = openvino.ov.InferRequest.infer, threading.Barrier(2, timeout=20), []

    def together(request, *inputs, **options):
        requests.append(request)
        both.wait()
        return infer(request, *inputs, **options)

    monkeypatch.setattr(openvino.ov.InferRequest, "infer", together)
    with ThreadPoolExecutor(2) as pool:
        outputs = list(pool.map(graph, images * 3))
    for (output,), image in zip(outputs, images * 3, strict=True):
        assert torch.allclose(output, module(image), atol=1e-5)
    assert len(set(map(id, requests))) == 2


def test_new_weights_in_the_same_folder_and_a_cut_file_are_exported_again(tmp_path, kept):
    assert agrees(convolution(tmp_path), tmp_path)
    (path,) = kept.iterdir()
    whole = path.read_bytes()
    path.write_bytes(whole[:-10])
    assert agrees(convolution(tmp_path), tmp_path)
    assert path.stat().st_size == pytest.approx(len(whole), abs=5)
    assert agrees(convolution(tmp_path, seed=1), tmp_path)


def test_a_folder_that_cannot_be_written_is_a_warning(tmp_path, kept, caplog):
    kept.write_text("a file is in the way")
    assert agrees(convolution(tmp_path), tmp_path)
    assert "ORVOS_CACHE" in caplog.text


def test_an_export_that_disagrees_with_torch_is_neither_used_nor_kept(tmp_path, kept, caplog):
    assert agrees(convolution(tmp_path), tmp_path, part=Fickle)
    assert "gets Fickle wrong" in caplog.text
    assert not kept.exists()


def test_openvino_comes_without_its_analytics():
    code = (
        "import orvos_core.runtime.openvino, openvino.tools.ovc.telemetry_utils as t; print(t.tm)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "telemetry_stub" in done.stdout


@pytest.mark.parametrize("side_px", [16, 100, 300, 448])
def test_memory_keeps_cells_at_the_object_and_weighs_the_rest_up(side_px):
    mask = torch.zeros(1, 1, 448, 448)
    mask[..., :side_px, :side_px] = 1
    cells, weights = choose_cells(mask, 256)
    assert len(set(cells.tolist())) == 256
    assert weights.exp().sum() == pytest.approx(28 * 28, rel=0.1)
    if side_px <= 100:
        assert mask[0, 0, ::16, ::16].flatten()[cells].sum() == mask[..., ::16, ::16].sum()


def test_torch_compile_takes_each_part_of_the_tracker_whole_and_once(bases, monkeypatch):
    graphs = []

    def count(graph, inputs):
        graphs.append(graph)
        return graph

    def compile_whole(model, part, how, **options):
        module = part(model.network, **options)
        whole = torch.compile(module.forward, dynamic=False, fullgraph=True, backend=count)
        whole.prepare = whole
        return whole

    monkeypatch.setattr(Pretrained, "graph", compile_whole)
    sam = Sam2(Sam2Base(bases["sam2"], 128, Runtime.choose("cpu", "float32")), TrackerConfig())
    sam.warm_up()
    camera = Camera()
    _, memory = sam.start(camera.observe(scene(), 0), Box(20, 20, 60, 60))
    for t in range(1, 5):
        frame = camera.observe(scene((200, 100), t), t)
        memory = sam.remember(frame, sam.follow(frame, memory), memory)
    assert len(graphs) == 6  # Encoder, prompter, memoriser, follower, and two decoders.
