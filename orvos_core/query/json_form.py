"""A query written as JSON."""

import json

from pydantic import ValidationError

from orvos_core.api.errors import UnsupportedQueryError
from orvos_core.query.program import Frozen, Node, Program, children

MAX_DEPTH = 24
MAX_NODES = 200
_OPS = "describe filter relate rank count and or not part_of region"


def from_json(text: str) -> Program:
    try:
        data = json.loads(text)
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
    return json.dumps(Program.model_json_schema(), indent=2)
