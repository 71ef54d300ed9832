"""A query written as JSON."""

import json
from typing import Any

from pydantic import ValidationError

from orvos_core.query.program import Frozen, Node, Program, children
from orvos_core.types.errors import UnsupportedQueryError

MAX_DEPTH = 24
MAX_NODES = 200
_OPS = "describe filter relate measure rank count and or not part_of affordance region pick"
_POINTING = {"id", "box", "point", "stamp", "stamp_s"}
_NANOSECONDS = 10**9


def from_json(text: str) -> Program:
    try:
        data = json.loads(text, object_hook=_pick_in_full)
    except ValueError as error:
        raise UnsupportedQueryError(f"the query is not valid JSON: {error}") from None
    except RecursionError:
        raise UnsupportedQueryError(f"the query nests more than {MAX_DEPTH} nodes") from None
    is_bare = "op" in data
    try:
        return Program.model_validate({"target": data} if is_bare else data)
    except ValidationError as error:
        first = error.errors()[0]
        if len(first["loc"]) > 3 * MAX_DEPTH + 3:
            raise UnsupportedQueryError(f"the query nests more than {MAX_DEPTH} nodes") from None
        path = [str(step) for step in first["loc"][is_bare:] if step not in _OPS.split()]
        cause = first["msg"].removeprefix("Value error, ")
        if first["type"].startswith("union_tag"):
            path, cause = [*path, "op"], f"should be one of {_OPS.replace(' ', ', ')}"
        where = " ".join(".".join(path).split())[:200] or "its top level"
        raise UnsupportedQueryError(f"the JSON query is wrong at {where}: {cause}") from None


def _pick_in_full(data: dict[str, Any]) -> dict[str, Any]:
    """A pick may leave out its `op`, and give its time as `stamp`."""
    if _POINTING.isdisjoint(data) or "target" in data or data.get("op", "pick") != "pick":
        return data
    if "stamp" in data:
        if "stamp_s" in data:
            raise UnsupportedQueryError("the JSON query has both stamp and stamp_s; give one")
        data["stamp_s"] = _seconds(data.pop("stamp"))
    return {"op": "pick", **data}


def _seconds(stamp: object) -> object:
    if stamp is None or type(stamp) in (int, float):
        return stamp
    match stamp:
        case {"sec": int(sec), "nanosec": int(nanosec), **rest} if not rest:
            are_flags = isinstance(sec, bool) or isinstance(nanosec, bool)
            if abs(sec) < 2**32 and 0 <= nanosec < _NANOSECONDS and not are_flags:
                return sec + nanosec / _NANOSECONDS
    raise UnsupportedQueryError(
        "the JSON query is wrong at stamp: should be a number of seconds, or whole numbers "
        '{"sec": ..., "nanosec": ...} with nanosec from 0 to 999999999'
    )


def check_size(target: Node) -> None:
    """Bounds the work that one query can ask for."""
    level, total = [target], 0
    for _ in range(MAX_DEPTH):
        total += len(level)
        if total > MAX_NODES:
            raise UnsupportedQueryError(f"the query has more than {MAX_NODES} nodes")
        level = [child for node in level for child in children(node)]
    if level:
        raise UnsupportedQueryError(f"the query nests more than {MAX_DEPTH} nodes")


def to_json(program: Program, indent: int | None = None) -> str:
    """The shortest JSON that `parse` reads back as this program."""
    return json.dumps(_plain(program), indent=indent, ensure_ascii=False)


def _plain(value: object) -> object:
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    if not isinstance(value, Frozen):
        return value
    fields = type(value).model_fields
    return {k: _plain(v) for k, v in value if k == "op" or v != fields[k].default}


def schema() -> str:
    """Its root is an object, as language models' servers want, and not a reference to one."""
    definitions = Program.model_json_schema()["$defs"]
    return json.dumps({"$defs": definitions, **definitions["Program"]}, indent=2)
