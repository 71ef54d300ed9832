"""The inputs that 0.2.0's files were made from. Each is put together in a copy of `files/`."""

import json
import os
import shutil
from pathlib import Path

import PIL.Image

from harness.fakes import two_jackets
from test.golden.support import read_json

_MODIFIED_S = 1_700_000_000


def _dated(folder):
    """`segment` knows its input by names, sizes and times, and git keeps no times."""
    for path in folder.iterdir():
        os.utime(path, (_MODIFIED_S, _MODIFIED_S))
    return str(folder)


def footage_with_a_bad_image():
    folder = Path(shutil.copytree("new_footage", "spoilt"))
    (folder / "01.png").write_text("junk")
    return _dated(folder)


def footage_with_a_rival():
    """A bitmap's size depends on no compressor."""
    (folder := Path("jackets")).mkdir()
    for number in range(4):
        PIL.Image.fromarray(two_jackets()).save(folder / f"{number}.bmp")
    return _dated(folder)


def set_with_faults():
    """The first clip has a query that was never taught, and the second a bad frame."""
    folder = Path(shutil.copytree("labelled", "faulty"))
    meta = read_json(folder / "meta_expressions.json")
    del meta["videos"]["footage-002"]
    meta["videos"]["footage-000"]["expressions"]["1"]["exp"] = "the blue one"
    (folder / "meta_expressions.json").write_text(json.dumps(meta))
    (folder / "JPEGImages/footage-001/00002.jpg").write_text("junk")
    return str(folder)
