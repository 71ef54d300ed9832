"""Queries that are too long, not UTF-8 or JSON, in Python and on the command line."""

import json
import sys

import pytest

from harness.fakes import colour_segmenter, scene
from orvos_core import OrvosError, Segmenter, State
from orvos_core.cli import main
from orvos_core.config.queries import Query, clean_query

RED = scene(red=(20, 20, 40, 40))
REFUSED = {
    "the query has 501 characters; the limit is 500": "x" * 501,
    "the JSON query has 8001 characters; the limit is 8000": "{" + " " * 7999 + "}",
    "the query is not valid UTF-8 at character 4": b"caf\xe9".decode(errors="surrogateescape"),
    "the query is not valid UTF-8 at character 1": b"\xe9clair".decode(errors="replace"),
}


@pytest.mark.parametrize("ensure_ascii", [True, False])
def test_cleaning_leaves_json_meaning_the_same(ensure_ascii):
    value = {"text": 'A  "1\\  \u00a0\u2028\n\t', "list": [" a  b "] * 100}
    query = clean_query(f"\r\n {json.dumps(value, indent=4, ensure_ascii=ensure_ascii)}\n")
    assert json.loads(query) == value
    assert (query[:10], clean_query(query)) == ('{ "text": ', query)


@pytest.mark.parametrize("cause", REFUSED)
def test_bad_text_raises_or_as_a_received_query_ends_the_old_one(cause):
    stream = colour_segmenter().stream("red")
    with pytest.raises(OrvosError, match=cause):
        stream.set_query(REFUSED[cause])
    assert stream.step(RED, 0).present
    stream.set_query(Query.received(REFUSED[cause]))
    result = stream.step(RED, 1)
    assert (result.state, result.reason, result.mask.any()) == (State.UNSUPPORTED, cause, False)
    assert result.query.encode()
    stream.set_query(" ")
    assert stream.step(RED, 2).reason == "the query is empty"


@pytest.mark.parametrize("command", ["segment", "label"])
@pytest.mark.parametrize("cause", [*REFUSED, "empty", "JSON"])
def test_commands_refuse_in_one_line_before_loading_models(
    command, cause, tmp_path, monkeypatch, capsys
):
    query = (REFUSED | {"empty": " ", "JSON": '{"target": '})[cause]
    out = tmp_path / "out"
    monkeypatch.delattr(Segmenter, "load")
    monkeypatch.setattr(sys, "argv", ["orvos", command, "in", "--query", query, "--out", str(out)])
    with pytest.raises(SystemExit, match="2"):
        main()
    (line,) = capsys.readouterr().err.splitlines()
    assert (cause in line, out.exists()) == (True, False)
