"""What two readings of a sentence must share to count as the same reading."""

from collections.abc import Hashable

from orvos_core.query.program import (
    And,
    Describe,
    Filter,
    Node,
    Or,
    PartOf,
    Program,
    Region,
    children,
)
from orvos_core.query.reader.spans import WORD

_JOINING = {"a", "an", "the", "that", "is", "and", "with", "in", "on", "of", "to", ",", "-"}
_NESTED = {"of", "anchors", "excluded", "soft", "action"}


def gist(program: Program | None) -> Hashable:
    """Of its target alone. None stands for a refusal.

    The order of conditions, whether one is soft, where a caption is split and where a purpose
    ends do not count.
    """
    return _facts(program.target) if program else None


def _facts(node: Node) -> frozenset[Hashable]:
    match node:
        case Describe():
            caption = " ".join([node.noun or "", *node.looks, *node.details])
            head = (bool(node.purpose), *(node.noun or "").split()[-1:])
            return frozenset({head, *WORD.findall(caption)} - _JOINING)
        case Region():
            return _facts(Describe(noun=node.surface)) | {("region", node.free)}
        case PartOf():
            return _facts(node.part) | {("of", _facts(node.whole))}
        case And() | Or():
            return frozenset([(node.op, frozenset(map(_facts, node.items)))])
        case Filter(soft=True):
            return _facts(node.of)
    inner, *others = [*map(_facts, children(node))] or [frozenset()]
    fields = tuple(value for name, value in node if name not in _NESTED)
    return inner | {(fields, frozenset(others))}
