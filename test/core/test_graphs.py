"""Compiled graphs on the real OpenVINO, and the folder that keeps them."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from safetensors.torch import save_file

from orvos_core import Camera
from orvos_core.config.profiles import TrackerConfig
from orvos_core.geometry import Box
from orvos_core.perception.tracking.encoder import Sam2Base
from orvos_core.perception.tracking.memory import choose_cells
from orvos_core.perception.tracking.sam2 import Sam2
from orvos_core.runtime import openvino
from orvos_core.runtime.device import Runtime
from orvos_core.runtime.graphs import compile_graph
from orvos_core.runtime.openvino import OpenVinoGraph
from test.fakes import scene

RUNTIME = Runtime.choose("cpu", "float32", compiled=True)
IMAGE = torch.rand(1, 3, 8, 8, generator=torch.Generator().manual_seed(0))


class Blur(torch.nn.Module):
    def __init__(self, folder, seed=0):
        super().__init__()
        torch.manual_seed(seed)
        self.convolution = torch.nn.Conv2d(3, 4, 3).requires_grad_(False)
        save_file(self.state_dict(), folder / "model.safetensors")

    def forward(self, pixels):
        return (self.convolution(pixels),)


class Fickle(Blur):
    """A trace keeps the first call's factor."""

    calls = 0

    def forward(self, pixels):
        Fickle.calls += 1
        return (self.convolution(pixels) * (1 if Fickle.calls == 1 else 2),)


@pytest.fixture(autouse=True)
def kept(tmp_path, monkeypatch):
    monkeypatch.setenv("ORVOS_CACHE", str(tmp_path / "kept"))
    return tmp_path / "kept"


def agrees(module, folder, image=IMAGE, sized=True):
    (output,) = compile_graph(module, str(folder), RUNTIME, sized)(image)
    return torch.allclose(output, module(image)[0], atol=1e-5)


def test_a_graph_is_exported_once_for_images_of_any_size(tmp_path, kept, monkeypatch):
    assert agrees(Blur(tmp_path), tmp_path, sized=False)
    monkeypatch.setattr(OpenVinoGraph, "_export", None)
    assert agrees(Blur(tmp_path), tmp_path, torch.rand(1, 3, 11, 5), sized=False)
    assert len(list(kept.iterdir())) == 1


def test_two_threads_are_in_one_graph_at_once_and_each_gets_its_own_output(tmp_path, monkeypatch):
    module, images = Blur(tmp_path), [IMAGE, 1 - IMAGE]
    graph = compile_graph(module, str(tmp_path), RUNTIME)
    graph(IMAGE)
    infer, both, requests = openvino._infer, threading.Barrier(2, timeout=20), []

    def together(request, inputs):
        requests.append(request)
        both.wait()
        return infer(request, inputs)

    monkeypatch.setattr(openvino, "_infer", together)
    with ThreadPoolExecutor(2) as pool:
        outputs = list(pool.map(graph, images * 3))
    for (output,), image in zip(outputs, images * 3, strict=True):
        assert torch.allclose(output, module(image)[0], atol=1e-5)
    assert len(set(map(id, requests))) == 2


def test_new_weights_in_the_same_folder_and_a_cut_file_are_exported_again(tmp_path, kept):
    assert agrees(Blur(tmp_path), tmp_path)
    (path,) = kept.iterdir()
    whole = path.read_bytes()
    path.write_bytes(whole[:-10])
    assert agrees(Blur(tmp_path), tmp_path)
    assert path.stat().st_size == pytest.approx(len(whole), abs=5)
    assert agrees(Blur(tmp_path, seed=1), tmp_path)


def test_a_folder_that_cannot_be_written_is_a_warning(tmp_path, kept, caplog):
    kept.write_text("a file is in the way")
    assert agrees(Blur(tmp_path), tmp_path)
    assert "ORVOS_CACHE" in caplog.text


def test_an_export_that_disagrees_with_torch_is_neither_used_nor_kept(tmp_path, kept, caplog):
    assert agrees(Fickle(tmp_path), tmp_path)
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

    def compile_whole(base, part):
        return torch.compile(part.forward, dynamic=False, fullgraph=True, backend=count)

    monkeypatch.setattr(Sam2Base, "compile", compile_whole)
    sam = Sam2(Sam2Base(bases["sam2"], 128, Runtime.choose("cpu", "float32")), TrackerConfig())
    sam.warm_up()
    camera = Camera()
    _, memory = sam.start(camera.observe(scene(), 0), Box(20, 20, 60, 60))
    for t in range(1, 5):
        frame = camera.observe(scene((200, 100), t), t)
        memory = sam.remember(frame, sam.follow(frame, memory), memory)
    assert len(graphs) == 5  # Encoder, memoriser, follower, and decoders for a box and a point.
