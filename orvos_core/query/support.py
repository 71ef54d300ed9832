"""What a program can say, and `evaluate` cannot answer."""

from collections.abc import Callable

from orvos_core.query.program import (
    Affordance,
    Filter,
    Measure,
    Motion,
    Node,
    Relate,
    Relation,
    walk,
)
from orvos_core.query.reading import read_out
from orvos_core.types.errors import UnsupportedQueryError

_FORESIGHT = "what is about to be grasped is not predicted"
_RELATIONS = {
    Relation.ABOUT_TO_BE_GRASPED_BY: _FORESIGHT,
    Relation.SAME_COLOUR_AS: "two objects' colours are not compared; name the colour",
    Relation.SAME_SHAPE_AS: "two objects' shapes are not compared; name the shape",
    Relation.SAME_KIND_AS: "two objects' kinds are not compared; name the kind",
}


def check_evaluable(target: Node, has_depth: Callable[[], object]) -> None:
    """Raises `UnsupportedQueryError`. Depth may be waited for, so it is asked only if needed."""
    for node in walk(target):
        match node:
            case Affordance():
                raise _refusal(node, "a place to act on is not found; name a part, as a handle")
            case Filter(motion=Motion.ABOUT_TO_BE_GRASPED):
                raise _refusal(node, _FORESIGHT)
            case Relate() if node.relation in _RELATIONS:
                raise _refusal(node, _RELATIONS[node.relation])
            case Relate() if node.when and node.relation.value.endswith(("_than", "_as")):
                raise _refusal(node, "objects are compared as they are now")
            case Measure() if not has_depth():
                raise _refusal(node, "metres need depth, and this frame has none")


def _refusal(node: Node, cause: str) -> UnsupportedQueryError:
    return UnsupportedQueryError(f"cannot evaluate {read_out(node)}: {cause}")
