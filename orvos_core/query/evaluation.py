"""Runs a program on a scene."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from orvos_core.config.select import SelectConfig
from orvos_core.query import conditions, reasons
from orvos_core.query.conditions import Context
from orvos_core.query.describing import Describer
from orvos_core.query.inspector import Found, Inspector
from orvos_core.query.program import (
    And,
    Count,
    Describe,
    Filter,
    Node,
    Not,
    Or,
    PartOf,
    Program,
    Rank,
    Region,
    Relate,
    walk,
)
from orvos_core.query.ranker import log_chance, rank
from orvos_core.query.reading import read_out
from orvos_core.query.selection import Candidate, Memory, RivalCandidate, Selection, Verdict
from orvos_core.query.weights import Weights, shipped
from orvos_core.scene.objects import Scene, TrackedObject

_MAX_VERIFIED = 3
"""Objects shown to the VLM for one answer."""
_CLOSE_CALL = 1.5
_TAKEOVER = 2.0
_RIVAL = 3.0
_TIE = 0.7
_MAX_RIVALS = 5
_SAME_OBJECT_IOU = 0.7


def evaluate(
    program: Program,
    scene: Scene,
    inspector: Inspector,
    config: SelectConfig = SelectConfig(),  # noqa: B008  It is frozen.
    past: Memory | None = None,
    weights: Weights | None = None,
) -> Selection:
    """`past` is the last selection's memory. Neither it nor the scene's objects change."""
    context = Context(scene, inspector, config, past or Memory())
    run = _Run(context, weights or shipped())
    while True:
        outcome = run.select(program.target)
        doubts = [id_ for id_ in run.doubts if id_ not in run.verified]
        if not doubts or len(run.verified) == _MAX_VERIFIED:
            break
        context = replace(context, memory=Memory(), notes=set())
        run = _Run(context, run.weights, (*run.verified, doubts[0]), run.shortlists)
    return Selection(
        tuple(outcome.chosen),
        tuple(outcome.rivals),
        tuple(outcome.candidates),
        tuple(run.anchors.values()),
        "; ".join([read_out(program), *sorted(context.notes)]),
        outcome.reason,
        context.memory,
    )


@dataclass(frozen=True)
class _Outcome:
    chosen: list[Candidate]
    candidates: list[Candidate]
    reason: str = ""
    rivals: Sequence[RivalCandidate] = ()


@dataclass
class _Run:
    """One pass over the tree, with the VLM spent on some objects."""

    context: Context
    weights: Weights
    verified: tuple[int, ...] = ()
    shortlists: dict[Describe, list[TrackedObject]] = field(default_factory=dict)
    doubts: list[int] = field(default_factory=list)
    """Objects on which the VLM could change the selection, the most telling first."""
    anchors: dict[tuple[Node, int], Candidate] = field(default_factory=dict)
    _described: dict[Describe, list[Candidate]] = field(default_factory=dict)

    def select(self, node: Node) -> _Outcome:
        if isinstance(node, And):
            return _joined([self.select(item) for item in node.items])
        if isinstance(node, Count) and isinstance(node.of, And):
            return _joined([self.select(Count(of=item)) for item in node.of.items])
        inner, number = (node.of, node.number) if isinstance(node, Count) else (node, 1)
        ranked = self._ranked(inner, self.candidates(inner, number))
        passing = [one for one in ranked if one.passes]
        if number == 1:
            outcome = self._one(node, ranked, passing)
        else:
            self.doubts += [i for one in ranked[:number] for i in sorted(one.in_doubt)]
            chosen = passing[:number] if len(passing) >= (number or 1) else []
            reason = "" if chosen else reasons.why_not(inner, ranked, number)
            outcome = _Outcome(chosen, ranked, reason, _rivals(chosen, passing[len(chosen) :]))
        self.context.memory.chosen[node] = frozenset(one.object.id for one in outcome.chosen)
        return outcome

    def candidates(
        self, node: Node, number: int | None = 1, nested: bool = False
    ) -> list[Candidate]:
        """Every plausible object with its verdicts. `number` are wanted; None is all."""
        context = self.context
        match node:
            case Describe():
                found = self._describe(node, number is None and not nested)
            case Filter():
                found = conditions.filtered(node, self.candidates(node.of, number, nested), context)
            case Relate():
                subjects = self.candidates(node.of, number, nested)
                anchors = [self._anchors(anchor, bool(subjects)) for anchor in node.anchors]
                found = conditions.related(node, subjects, anchors, number, context)
            case Rank():
                subjects = self.candidates(node.of, None, nested or number is not None)
                found = conditions.ordered(node, subjects, number, nested, context)
            case Not():
                subjects = self.candidates(node.of, number, nested)
                found = conditions.excluding(node, subjects, self.candidates(node.excluded))
            case Or():
                found = self._any(node, number, nested)
            case PartOf():
                found = self._parts(node)
            case Region():
                found = _found(node.surface, context.inspector.region(node))
            case Count(number=None):
                found = self.candidates(node.of, None)
            case _:
                found = self.select(node).chosen
        gone = {one.id for one in context.scene.gone} & context.past.passed.get(node, frozenset())
        context.memory.passed[node] = frozenset([*gone, *(c.object.id for c in found if c.passes)])
        return found

    def _describe(self, wanted: Describe, everything: bool) -> list[Candidate]:
        if wanted not in self._described:
            context = self.context
            past = {
                i: belief for (node, i), belief in context.past.beliefs.items() if node == wanted
            }
            describer = Describer(
                wanted,
                context.scene,
                context.inspector,
                context.config,
                self.weights,
                past,
                self.verified,
            )
            if wanted not in self.shortlists:
                self.shortlists[wanted] = describer.shortlist(everything)
            scored = describer.candidates(self.shortlists[wanted])
            beliefs = {one.id: past[one.id] for one in context.scene.gone if one.id in past}
            beliefs |= {one.object.id: belief for one, belief in scored}
            context.memory.beliefs |= {(wanted, id_): belief for id_, belief in beliefs.items()}
            self._described[wanted] = [one for one, _ in scored]
        return self._described[wanted]

    def _anchors(self, node: Node, are_needed: bool) -> conditions.Anchors:
        ranked = self._ranked(node, self.candidates(node)) if are_needed else []
        self.anchors |= {(node, one.object.id): one for one in ranked}
        return conditions.Anchors(ranked, reasons.why_not(node, ranked))

    def _any(self, node: Or, number: int | None, nested: bool) -> list[Candidate]:
        found: list[Candidate] = []
        for item in node.items:
            if node.ordered and any(one.verdicts[0].passes for one in found):
                break
            found += self.candidates(item, number, nested)
        return _each_once(sorted(found, key=lambda one: (not one.passes, -one.weight)))

    def _parts(self, node: PartOf) -> list[Candidate]:
        wholes = self.select(node.whole)
        name = node.part.noun or ""
        found = [
            part
            for whole in wholes.chosen
            for part in _found(name, self.context.inspector.parts(node, whole.object), whole.score)
        ]
        self.context.missing[node] = wholes.reason
        return found

    def _ranked(self, node: Node, candidates: list[Candidate]) -> list[Candidate]:
        return rank(node, candidates, self.context.scene.view, self.weights)

    def _one(self, node: Node, ranked: list[Candidate], passing: list[Candidate]) -> _Outcome:
        """The best. One that holds the mask keeps it until another is far better."""
        lead = max((one.preference for one in passing or ranked), default=0)
        close = [one for one in ranked if one.preference > lead - _CLOSE_CALL]
        self.doubts += [id_ for one in close for id_ in sorted(one.in_doubt)]
        if len(close) > 1 and len(close[0].verdicts) > 1 and close[0].features.get("lag", 0) <= 0:
            self.doubts += [one.object.id for one in close[:2]]
        if not passing:
            return _Outcome([], ranked, reasons.why_not(node, ranked))
        held = self.context.past.chosen.get(node, frozenset())
        margin = 0 if any(map(conditions.is_an_order, walk(node))) else _TAKEOVER
        best = max(passing, key=lambda one: one.preference + margin * (one.object.id in held))
        return _Outcome([best], ranked, "", _rivals([best], [c for c in passing if c is not best]))


def _found(name: str, found: Found, whole_score: float = 1) -> list[Candidate]:
    return [
        Candidate(
            one,
            (Verdict(name, chance, chance > 0.5, chance),),
            chance * whole_score,
            {"kind": log_chance(chance)},
        )
        for one, chance in found
    ]


def _rivals(chosen: list[Candidate], others: list[Candidate]) -> list[RivalCandidate]:
    if not chosen:
        return []
    last = chosen[-1].preference
    close = [one for one in others if one.preference > last - _RIVAL][:_MAX_RIVALS]
    return [RivalCandidate(one, abs(one.preference - last) < _TIE) for one in close]


def _each_once(candidates: Sequence[Candidate]) -> list[Candidate]:
    kept: list[Candidate] = []
    for one in candidates:
        if all(one.object.box.iou(other.object.box) < _SAME_OBJECT_IOU for other in kept):
            kept.append(one)
    return kept


def _joined(outcomes: list[_Outcome]) -> _Outcome:
    """A list gives what there is of it."""
    chain = itertools.chain.from_iterable
    chosen = _each_once(list(chain(outcome.chosen for outcome in outcomes)))
    ids = {one.object.id for one in chosen}
    rivals = [r for r in chain(o.rivals for o in outcomes) if r.candidate.object.id not in ids]
    return _Outcome(
        chosen,
        list(chain(outcome.candidates for outcome in outcomes)),
        "; ".join(outcome.reason for outcome in outcomes if outcome.reason),
        rivals,
    )
