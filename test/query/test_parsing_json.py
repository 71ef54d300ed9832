"""Queries written as JSON, and `orvos parse`."""

import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orvos_core import OrvosError, parse
from orvos_core.api.errors import UnsupportedQueryError
from orvos_core.query import json_form
from orvos_core.query.program import Describe, Program
from test.query.test_parsing import EXAMPLES

DOCS = Path(__file__).parents[2] / "docs"
CUP = {"op": "describe", "noun": "cup"}


def nested(depth):
    return '{"op":"count","of":' * depth + json.dumps(CUP) + "}" * depth


def test_every_program_survives_json():
    for text, _ in EXAMPLES:
        assert parse(json_form.to_json(parse(text))) == parse(text)


def test_a_bare_node_is_the_target():
    assert parse(f"  {json.dumps(CUP)}") == Program(target=Describe(noun="cup"))


@pytest.mark.parametrize(
    ("query", "named"),
    [
        ('{"op": "describe"', "not valid JSON"),
        ({}, "at target: Field required"),
        ({"op": "describe", "nuon": "cup"}, "at nuon"),
        ({"op": "describe", "noun": ""}, "at noun"),
        ({"target": {"op": "rank", "of": CUP, "by": "best"}}, "at target.by"),
        ({"op": "count", "of": {"op": "find"}}, "at of.op: should be one of describe"),
        ({"op": "relate", "of": CUP, "relation": "between", "anchors": [CUP]}, "two anchors"),
        ({"version": 2, "target": CUP}, "at version"),
        ('{"op": "describe", "noun": "\\ud800"}', "at noun"),
        (nested(30), "nests more than"),
        (nested(380), "nests more than"),
        ('{"op":' + "[" * 7000, "JSON|nests"),
        (
            {"op": "or", "items": [{"op": "or", "items": [{"op": "describe"}] * 16}] * 16},
            "200 nodes",
        ),
    ],
    ids=lambda value: str(value)[:30],
)
def test_malformed_json_names_the_field(query, named):
    with pytest.raises(UnsupportedQueryError, match=named):
        parse(query if isinstance(query, str) else json.dumps(query))


KEYS = st.sampled_from(["op", "of", "target", "noun", "items", "by", "number", "a\nb"])
LEAVES = st.sampled_from(["describe", "count", "or", "left", "", None, 1, -1, 1e400, True])
VALUES = st.recursive(LEAVES, lambda v: st.lists(v, max_size=3) | st.dictionaries(KEYS, v))


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.dictionaries(KEYS, VALUES, max_size=3))
def test_any_json_gives_a_program_or_a_refusal(data):
    with suppress(OrvosError):
        assert str(parse(json.dumps(data)))


def test_the_published_schema_is_current():
    assert json.loads((DOCS / "program.schema.json").read_text()) == json.loads(json_form.schema())


def test_the_documented_examples_are_queries():
    blocks = (DOCS / "programs.md").read_text().split("```json")[1:]
    assert [parse(block.split("```")[0]) for block in blocks]


def orvos_parse(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "orvos_core.cli", "parse", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    lines = done.stderr.splitlines()
    imported = {line.split("|")[-1].strip() for line in lines if line.startswith("import time")}
    assert not imported & {"torch", "transformers"}
    return done.returncode, done.stdout, [x for x in lines if not x.startswith("import time")]


def test_the_command_prints_a_query_and_its_reading_and_loads_no_model():
    code, out, errors = orvos_parse("grab the cups")
    assert json.loads(out) == {"target": {"op": "count", "of": CUP}, "action": "grab"}
    assert (code, errors) == (0, ["all of [cup]; action: grab"])


def test_the_command_prints_the_schema():
    assert orvos_parse("--schema")[:2] == (0, json_form.schema() + "\n")


def test_the_command_refuses_in_one_line():
    assert orvos_parse("") == (2, "", ["orvos: the query is empty"])
