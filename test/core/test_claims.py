"""One run at a time in an output folder."""

import errno
import subprocess
import sys

import pytest

from orvos_core import OrvosError, files
from orvos_core.files import claimed

HOLD = """
import pathlib, sys
from orvos_core.files import claimed
with claimed(pathlib.Path(sys.argv[1])):
    print(flush=True)
    input()
"""


def test_a_second_run_is_refused_by_any_name_until_the_first_is_killed(tmp_path):
    out, link = tmp_path / "out", tmp_path / "link"
    link.symlink_to(out)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLD, out], **pipes) as first:
        first.stdout.readline()
        for name in (out, link):
            with pytest.raises(OrvosError, match="another run is writing to"), claimed(name):
                pass
        first.kill()
    with claimed(out):
        assert not list(out.iterdir())


def test_only_the_folders_that_were_made_and_left_empty_go(tmp_path):
    with pytest.raises(KeyboardInterrupt), claimed(tmp_path / "a/b"):
        raise KeyboardInterrupt
    with claimed(tmp_path):
        assert not list(tmp_path.iterdir())
    with claimed(tmp_path / "a/b"):
        (tmp_path / "a/b/result").touch()
    assert [path.name for path in sorted(tmp_path.rglob("*"))] == ["a", "b", "result"]


def test_a_file_is_refused_and_kept(tmp_path):
    (tmp_path / "out").write_text("mine")
    with pytest.raises(OrvosError, match="is not a folder"), claimed(tmp_path / "out"):
        pass
    assert (tmp_path / "out").read_text() == "mine"


def test_a_file_system_with_no_locks_takes_a_run(tmp_path, monkeypatch):
    def unsupported(*_, **__):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(files, "lock_descriptor", unsupported)
    with claimed(tmp_path / "out"):
        assert (tmp_path / "out").is_dir()
