"""`orvos teach`, with a tiny checkpoint as the teacher."""

import json
import shutil

import PIL.Image
import pytest
from typer.testing import CliRunner

from harness.teaching import QUERIES, recipe_settings, squares
from orvos_core import OrvosError, Segmenter
from orvos_core.cli import app
from orvos_core.datasets import open_dataset
from orvos_core.paper.checkpoint import WEIGHTS
from orvos_core.tools.teaching import split


@pytest.fixture
def teach(bases, checkpoint, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "recording").mkdir()
    for t in range(15):
        PIL.Image.fromarray(squares(2, t)[0]).save(f"recording/{t:02d}.png")
    (tmp_path / "r.yaml").write_text(json.dumps(recipe_settings(bases)))

    def teach(*options, queries=QUERIES):
        fixed = ["--model", str(checkpoint), "--recipe", "r.yaml", "--out", "pupil"]
        asked = [f"--query={query}" for query in queries]
        arguments = ["teach", "recording", *asked, *fixed, *options]
        return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout

    return teach


def test_it_labels_trains_scores_and_resumes(teach, tmp_path):
    printed = teach()
    assert "3 held-out frames" in printed
    (row,) = (line for line in printed.splitlines() if "the red one" in line)
    assert float(row.split("│")[3]) > 0.8  # The teacher, on its own labels.
    assert (tmp_path / "pupil/labels/sheets/recording-000/0.jpg").is_file()
    weights = (tmp_path / "pupil" / WEIGHTS).read_bytes()
    assert "step 3: loss" not in teach()
    assert (tmp_path / "pupil" / WEIGHTS).read_bytes() == weights
    assert "at step 5" in teach("--steps", "5")
    assert Segmenter.load("pupil", "cpu").stream("the blue one").step(squares(2, 0)[0], 0).problem
    with pytest.raises(OrvosError, match="was labelled with queries"):
        teach(queries=["the red one"])


def test_bad_input_is_refused_before_anything_is_written(teach, tmp_path):
    with pytest.raises(OrvosError, match=r"--query.*--auto"):
        teach(queries=[])
    (tmp_path / "pupil").mkdir()
    (tmp_path / "pupil/mine.txt").touch()
    with pytest.raises(OrvosError, match="already exists"):
        teach()
    assert [path.name for path in (tmp_path / "pupil").iterdir()] == ["mine.txt"]


def test_a_query_with_no_label_stops_it_before_training(teach, tmp_path):
    teach("--steps", "1")
    shutil.rmtree(tmp_path / "pupil/labels/Annotations/recording-000/1")
    with pytest.raises(OrvosError, match="no sure label shows 'the green one'"):
        teach()


def test_auto_names_its_need_of_select(teach):
    with pytest.raises(OrvosError, match="--auto needs the select reasoner"):
        teach("--auto")


def test_of_many_clips_whole_ones_are_held_out(site):
    corpus = split(open_dataset(site))
    assert {reel.name for reel in corpus.validation} == {"v3", "v8", "v13"}
    assert len(corpus.trained_on) == 13
    with pytest.raises(OrvosError, match="at least 10 frames"):
        split(open_dataset(site, ["v1"]))
