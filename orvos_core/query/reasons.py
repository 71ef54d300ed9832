"""Says which condition left nothing to select."""

from collections.abc import Sequence

from orvos_core.query.describing import condition_names
from orvos_core.query.program import And, Describe, Node, Or, PartOf, Region, children
from orvos_core.query.selection import Candidate


def why_not(node: Node, candidates: Sequence[Candidate], number: int | None = 1) -> str:
    """ "2 bowls, neither is red". Empty if enough of them pass."""
    left = [one for one in candidates if one.verdicts[0].passes]
    if not left:
        return f"no {_kind(node)} in view"
    kind, met = left[0].verdicts[0].condition, []
    for step in range(1, len(left[0].verdicts)):
        verdicts = {one: one.verdicts[step] for one in left if step < len(one.verdicts)}
        verdict = verdicts[left[0]] if left[0] in verdicts else next(iter(verdicts.values()), None)
        passing = [one for one in left if one not in verdicts or verdicts[one].passes]
        if verdict and not passing:
            if verdict.failure and all(v.failure for v in verdicts.values()):
                return verdict.failure
            none = {1: "and it is not", 2: "neither is"}.get(len(left), "none is")
            return f"{_counted(len(left), kind, met)}, {none} {verdict.condition}"
        left, met = passing, [*met, *([verdict.condition] if verdict else [])]
    return (
        f"only {_counted(len(left), kind, met)}, not {number}" if len(left) < (number or 1) else ""
    )


def _counted(count: int, kind: str, met: list[str]) -> str:
    counted = f"{count} {kind if count == 1 else _plural(kind)}"
    return f"{counted} ({', '.join(met)})" if met else counted


def _plural(kind: str) -> str:
    return "people" if kind == "person" else f"{kind}s"


def _kind(node: Node) -> str:
    match node:
        case Describe():
            return condition_names(node)[0]
        case Region():
            return f"free space on a {node.surface}" if node.free else node.surface
        case PartOf():
            return f"{node.part.noun} of a {_kind(node.whole)}"
        case And() | Or():
            return " or ".join(dict.fromkeys(map(_kind, node.items)))
    return _kind(children(node)[0])
