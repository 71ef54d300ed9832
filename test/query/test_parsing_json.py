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
from orvos_core.query import json_form
from orvos_core.query.program import (
    Describe,
    Filter,
    Motion,
    Order,
    Program,
    Rank,
    Relate,
    Relation,
    When,
)
from orvos_core.types.errors import UnsupportedQueryError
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
    ("query", "reading"),
    [
        ({"id": 7}, "object 7"),
        ({"target": {"id": 7}, "action": "grab"}, "object 7; action: grab"),
        (
            {"box": [1, 2, 30.5, 40], "stamp_s": 12.5},
            "the object in the box (1, 2, 30.5, 40) at 12.5 s",
        ),
        ({"point": [3, 4]}, "the object at the point (3, 4)"),
        ({"op": "pick", "point": [3, 4], "stamp": 0}, "the object at the point (3, 4) at 0 s"),
        (
            {"point": [3, 4], "stamp": {"sec": 1700000000, "nanosec": 250000000}},
            "the object at the point (3, 4) at 1700000000.25 s",
        ),
        (
            {"op": "relate", "of": CUP, "relation": "next_to", "anchors": [{"id": 7}]},
            "[cup] next to (object 7)",
        ),
    ],
)
def test_a_pick_needs_no_op(query, reading):
    program = parse(json.dumps(query))
    assert str(program) == reading
    assert parse(json_form.to_json(program)) == program


def test_every_value_has_a_reading_of_its_own():
    cup, times = Describe(noun="cup"), (None, *When)
    nodes = [Filter(of=cup, motion=motion) for motion in Motion]
    nodes += [Rank(of=cup, by=order, when=when) for order in Order for when in times]
    nodes += [
        Relate(of=cup, relation=one, anchors=(cup,) * (1 + (one is Relation.BETWEEN)), when=when)
        for one in Relation
        for when in times
    ]
    assert len({str(Program(target=node)) for node in nodes}) == len(nodes)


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
        ({"id": "7"}, "at id"),
        ({"id": 7, "noun": "cup"}, "at noun"),
        ({"id": 7, "point": [1, 2]}, "one of id, box and point"),
        ({"stamp": 3}, "one of id, box and point"),
        ({"box": [5, 5, 1, 9]}, "x0 < x1"),
        ({"op": "count", "of": {"box": [1, 2, 3]}}, "at of.box"),
        ('{"point": [1, NaN]}', "at point"),
        ({"point": [1, 2], "stamp": 1, "stamp_s": 1}, "both stamp and stamp_s"),
        *(
            ({"point": [1, 2], "stamp": stamp}, "at stamp")
            for stamp in ("now", True, 10**400, {"sec": 1}, {"sec": 1, "nanosec": 10**9})
        ),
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


KEYS = st.sampled_from(
    ["op", "of", "target", "noun", "items", "by", "number", "id", "stamp", "a\nb"]
)
LEAVES = st.sampled_from(["describe", "count", "or", "left", "", None, 1, -1, 1e400, True])
VALUES = st.recursive(LEAVES, lambda v: st.lists(v, max_size=3) | st.dictionaries(KEYS, v))


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.dictionaries(KEYS, VALUES, max_size=3))
def test_any_json_gives_a_program_or_a_refusal(data):
    with suppress(OrvosError):
        assert str(parse(json.dumps(data)))


def test_the_published_schema_is_current():
    assert json.loads((DOCS / "program.schema.json").read_text()) == json.loads(json_form.schema())
    assert json.loads(json_form.schema())["type"] == "object"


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
    program = json.loads(out)
    assert program.pop("confidence") > 0.9
    assert program == {"target": {"op": "count", "of": CUP}, "action": "grab"}
    assert (code, errors) == (0, ["all of [cup]; action: grab"])


def test_the_command_prints_the_schema():
    assert orvos_parse("--schema")[:2] == (0, json_form.schema() + "\n")


def test_the_command_refuses_in_one_line():
    assert orvos_parse("") == (2, "", ["orvos: the query is empty"])
