import sys

import pytest
import torch

from orvos_core import OrvosError, Segmenter
from orvos_core.tools import doctor
from orvos_core.tools.doctor import Level, examine


def findings(model="cpu", device="auto"):
    return dict(examine(model, device, download=False))


@pytest.fixture(autouse=True)
def no_ros(monkeypatch):
    monkeypatch.delenv("AMENT_PREFIX_PATH", raising=False)


def test_it_names_the_models_that_are_not_on_disk(tmp_path):
    (tmp_path / "p.yaml").write_text("select: {judge: lab/never-fetched}")
    found = findings(str(tmp_path / "p.yaml"))
    assert sys.executable in found["interpreter"].fact
    assert (found["ROS"].level, found["models"].level) == (Level.NOTE, Level.FAULT)
    assert "lab/never-fetched" in found["models"].fact
    assert "--download" in found["models"].remedy
    assert "cuda:63 was asked for" in findings(device="cuda:63")["models"].fact


def test_it_notices_a_gpu_that_torch_cannot_use_and_an_old_torch(monkeypatch, tmp_path):
    monkeypatch.setattr(doctor, "_GPU_SIGNS", [tmp_path])
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    level, fact, remedy = findings()["device"]
    assert (level, "torch cannot use" in fact, "Jetson" in remedy) == (Level.FAULT, True, True)
    assert doctor._torch("2.5.0a0+872d972e41.nv24.08").level is Level.FAULT
    assert doctor._torch("2.13.0+cpu").level is Level.OK


def test_it_notices_a_ros_that_was_built_for_another_python(monkeypatch, tmp_path):
    (tmp_path / "rclpy.py").write_text("import rclpy._rclpy_pybind11")
    monkeypatch.setenv("AMENT_PREFIX_PATH", "/opt/ros/jazzy")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    level, fact, remedy = findings()["ROS"]
    assert (level, "_rclpy_pybind11" in fact, "venv" in remedy) == (Level.FAULT, True, True)


def test_a_missing_torch_names_the_interpreter_and_the_remedy(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert findings()["packages"].level is Level.FAULT
    with pytest.raises(OrvosError, match=f"{sys.executable} cannot import torch; activate"):
        Segmenter.load("cpu")


def test_jetpacks_torch_gets_a_remedy_that_keeps_cuda_before_anything_else_is_tried(monkeypatch):
    monkeypatch.setattr(torch, "__version__", "2.5.0a0+872d972e41.nv24.08")
    level, _, remedy = findings()["packages"]
    assert (level, "Do not upgrade it from PyPI" in remedy) == (Level.FAULT, True)
    assert doctor._torch("2.6.0a0+ecf3bae40a.nv25.01").level is Level.OK
