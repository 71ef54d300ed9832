"""What `orvos segment` leaves on disk: the results' bag, and files that were cut short."""

import json
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import PIL.Image
import pytest
from rosbags.highlevel import AnyReader

from harness.bags import Shot, write_bag
from harness.fakes import colour_segmenter, mask_of, scene
from orvos_core import OrvosError
from orvos_core.cli.segment import run
from orvos_core.tools import recording
from orvos_core.video.sources import open_footage

RED = scene(red=(20, 20, 40, 40))


def messages(path):
    with AnyReader([path]) as reader:
        return [
            (connection.topic, time_ns, reader.deserialize(data, connection.msgtype))
            for connection, time_ns, data in reader.messages()
        ]


def assert_readable(out, least):
    lines = [json.loads(line) for line in (out / "results.jsonl").read_text().splitlines()]
    assert len(lines) >= least
    assert len(list(open_footage(str(out / "overlay.mp4")).frames)) >= len(lines) - 2
    assert {np.asarray(PIL.Image.open(path)).max() for path in out.glob("masks/0/*")} == {255}


@pytest.fixture
def bag(tmp_path):
    shots = [Shot(RED if t != 2 else scene(), 1_700_000_000.123456789 + t / 10) for t in range(6)]
    return write_bag(tmp_path / "run", "mcap", {"/camera": shots})


@pytest.mark.parametrize(
    ("queries", "prefix"), [(["red"], "/orvos"), (["green", "red"], "/orvos/q1")]
)
def test_a_bag_gets_a_bag_of_results_with_its_own_headers_and_times(bag, tmp_path, queries, prefix):
    run(colour_segmenter(), open_footage(str(bag), fps=5), queries, tmp_path / "out")
    written = messages(tmp_path / "out/bag")
    masks, present, query = (
        [(t, m) for topic, t, m in written if topic == f"{prefix}/{name}"]
        for name in ("mask", "present", "active_query")
    )
    assert [(t, str(m.header)) for t, m in masks] == [
        (t, str(m.header)) for _, t, m in messages(bag)[::2]
    ]
    assert np.array_equal(masks[0][1].data.reshape(120, 160), mask_of(RED, "red") * 255)
    assert [m.data for _, m in present + query] == [True, False, True, "red"]


def test_a_disk_that_fills_leaves_every_file_readable(bag, tmp_path, monkeypatch):
    free = iter([1e9] * 4 + [1e5])
    monkeypatch.setattr(recording.shutil, "disk_usage", lambda _: SimpleNamespace(free=next(free)))
    with pytest.raises(OrvosError, match=r"disk is full.* first 4 frames"):
        run(colour_segmenter(), open_footage(str(bag)), ["red"], tmp_path / "out")
    assert sum(topic == "/orvos/mask" for topic, _, _ in messages(tmp_path / "out/bag")) == 4
    assert len(list(open_footage(str(tmp_path / "out/overlay.mp4")).frames)) == 4


@pytest.mark.parametrize(
    "mishap",
    [
        "t == 20 and os._exit(9)",
        "t == 20 and signal.default_int_handler(2, None)",
        "resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))",
        "resource.setrlimit(resource.RLIMIT_FSIZE, (20_050, 20_050))",
    ],
    ids=["killed", "interrupted", "no room", "less room"],
)
def test_a_run_that_is_cut_short_leaves_what_it_wrote_readable(tmp_path, mishap):
    code = f"""if True:
        import os, pathlib, resource, signal
        from orvos_core.tools.recording import Recording
        from orvos_core.video.sources import Footage
        from harness.fakes import colour_segmenter, scene
        frames = ((scene(red=(20, 20, 40, 40)), t / 10) for t in range(1000))
        out = pathlib.Path({str(tmp_path)!r})
        streams = [colour_segmenter().stream("red")]
        for t, _ in enumerate(Recording(streams, Footage(frames, 10, None), out, {{}}).results()):
            {mishap}
    """
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode
    assert_readable(tmp_path, least=10)
