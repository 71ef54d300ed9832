"""Says which condition left nothing to select."""

from collections.abc import Sequence

from orvos_core.perception.vocabulary import indefinite
from orvos_core.query.describing import condition_names
from orvos_core.query.inflection import plural
from orvos_core.query.program import (
    And,
    Describe,
    Node,
    Or,
    PartOf,
    Pick,
    Region,
    children,
    subject_of,
)
from orvos_core.query.selection import Candidate


def why_not(node: Node, candidates: Sequence[Candidate], number: int | None = 1) -> str:
    """Such as "2 bowls, neither is red". Empty if enough of them pass."""
    left = [one for one in candidates if one.verdicts[0].passes]
    if not left:
        return f"no {_kind(node)} in view"
    kind, met = subject_of(node).noun or "object", list[str]()
    for step in range(1, max(len(one.verdicts) for one in left)):
        verdicts = {one: one.verdicts[step] for one in left if step < len(one.verdicts)}
        passing = [one for one in left if one not in verdicts or verdicts[one].passes]
        names = [verdict.condition for verdict in verdicts.values()][:1]
        if not passing:
            if all(verdict.failure for verdict in verdicts.values()):
                return verdicts[left[0]].failure
            none = {1: "and it is not", 2: "neither is"}.get(len(left), "none is")
            none = "but none" if names[0].startswith("that ") else none
            return f"{_counted(len(left), kind, met)}, {none} {names[0]}"
        left, met = passing, met + [name for name in names if name != indefinite(kind)]
    is_short = len(left) < (number or 1)
    return f"only {_counted(len(left), kind, met)}, not {number}" if is_short else ""


def _counted(count: int, kind: str, met: list[str]) -> str:
    counted = f"{count} {kind if count == 1 else plural(kind)}"
    met = [name.removeprefix("that ").removeprefix("was ") for name in met]
    return f"{counted} ({', '.join(met)})" if met else counted


def _kind(node: Node) -> str:
    match node:
        case Describe():
            return condition_names(node)[0]
        case Region():
            return f"free space on {indefinite(node.surface)}" if node.free else node.surface
        case Pick():
            return "such object"
        case PartOf():
            return f"{node.part.noun} of {indefinite(_kind(node.whole))}"
        case And() | Or():
            return " or ".join(dict.fromkeys(map(_kind, node.items)))
    return _kind(children(node)[0])
