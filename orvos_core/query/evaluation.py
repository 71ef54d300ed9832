"""Runs a program on a scene."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from orvos_core.config.select import SelectConfig
from orvos_core.query import conditions, gate, measuring, reasons, relating
from orvos_core.query.conditions import Facts
from orvos_core.query.describing import Describer
from orvos_core.query.inspector import Found, Inspector
from orvos_core.query.ordering import EVENTS
from orvos_core.query.past import DEEDS, tells_of_handling
from orvos_core.query.program import (
    And,
    Count,
    Describe,
    Filter,
    Measure,
    Node,
    Not,
    Or,
    PartOf,
    Pick,
    Program,
    Rank,
    Region,
    Relate,
    children,
    walk,
)
from orvos_core.query.ranker import log_chance, rank
from orvos_core.query.reading import read_out
from orvos_core.query.selection import (
    Candidate,
    RivalCandidate,
    Selection,
    SelectionMemory,
    Verdict,
)
from orvos_core.query.weights import Weights, shipped
from orvos_core.tracking.objects import Scene, TrackedObject
from orvos_core.tracking.overlaps import overlapping

_CLOSE_CALL = 1.5
_TAKEOVER = 2.0
_RIVAL = 3.0
_TIE = 1.0
_NOTABLE = 0.4
_MAX_RIVALS = 5


def evaluate(
    program: Program,
    scene: Scene,
    inspector: Inspector,
    config: SelectConfig = SelectConfig(),  # noqa: B008  It is frozen.
    past: SelectionMemory | None = None,
    weights: Weights | None = None,
    settled: Mapping[Describe, Mapping[int, float]] | None = None,
) -> Selection:
    """The program must have passed `check_evaluable`.

    `past` is the last selection's memory. Neither it nor the scene's objects change.
    `settled` has descriptions that need no judging: the chance of each id that matches.
    """
    context = Facts(scene, inspector, config, past or SelectionMemory(), settled or {})
    run = _Run(context, weights or shipped(), program.target)
    while True:
        outcome = run.select(program.target)
        doubts = [id_ for id_ in run.doubts if id_ not in run.verified]
        if not doubts or len(run.verified) >= config.max_verified:
            break
        context = replace(context, memory=SelectionMemory(), notes=set())
        run = _Run(context, run.weights, run.target, (*run.verified, doubts[0]), run.shortlists)
    return Selection(
        tuple(outcome.chosen),
        tuple(outcome.rivals),
        tuple(outcome.candidates),
        tuple(run.anchors.values()),
        "; ".join([read_out(program), *sorted(context.notes | scene.notes)]),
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

    context: Facts
    weights: Weights
    target: Node
    verified: tuple[int, ...] = ()
    shortlists: dict[Describe, list[TrackedObject]] = field(default_factory=dict)
    doubts: list[int] = field(default_factory=list)
    """Objects on which the VLM could change the selection, the most telling first."""
    anchors: dict[tuple[Node, int], Candidate] = field(default_factory=dict)
    failures: dict[Node, str] = field(default_factory=dict)
    """Why what was pointed at is not in view."""
    _described: dict[Describe, list[Candidate]] = field(default_factory=dict)

    def select(self, node: Node) -> _Outcome:
        if isinstance(node, And):
            return _joined([self.select(item) for item in node.items])
        if isinstance(node, Count) and isinstance(node.of, And):
            return _joined([self.select(Count(of=item)) for item in node.of.items])
        inner, number = (node.of, node.number) if isinstance(node, Count) else (node, 1)
        ranked = self._ranked(
            inner, list(filter(self._may_be_meant, self.candidates(inner, number)))
        )
        passing = [one for one in ranked if one.passes]
        if number == 1:
            outcome = self._one(node, ranked, passing)
        else:
            self.doubts += [i for one in ranked[:number] for i in sorted(one.in_doubt)]
            chosen = passing[:number] if len(passing) >= (number or 1) else []
            reason = "" if chosen else self._why_not(inner, ranked, number)
            outcome = _Outcome(chosen, ranked, reason, _rivals(chosen, passing[len(chosen) :]))
        ids, past = frozenset(one.object.id for one in outcome.chosen), self.context.past
        # What has left the view is still preferred when it returns, if no other was chosen since.
        self.context.memory.chosen[node] = ids or past.chosen.get(node, ids)
        return outcome

    def candidates(
        self, node: Node, number: int | None = 1, nested: bool = False
    ) -> list[Candidate]:
        """Every plausible object with its verdicts. `number` are wanted; None is all.

        A node is `nested` if an order above it picks among those that pass.
        """
        context = self.context
        match node:
            case Describe():
                found = self._describe(node)
            case Filter():
                found = conditions.filtered(node, self.candidates(node.of, number, nested), context)
            case Relate():
                subjects = self._contenders(node, self.candidates(node.of, number, nested))
                anchors = [self._anchors(anchor, bool(subjects)) for anchor in node.anchors]
                found = relating.related(node, subjects, anchors, number, context)
            case Measure():
                subjects = self.candidates(node.of, number, nested)
                anchors = [self._anchors(anchor, bool(subjects)) for anchor in node.anchors]
                found = measuring.measured(node, subjects, anchors, context)
            case Rank():
                subjects = self.candidates(node.of, None, nested or number is not None)
                subjects = self._contenders(node, subjects)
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
            case Pick():
                found = self._picked(node)
            case Count(number=None):
                found = self.candidates(node.of, None)
            case _:
                found = self.select(node).chosen
        gone = {one.id for one in context.scene.gone} & context.past.passed.get(node, frozenset())
        context.memory.passed[node] = frozenset([*gone, *(c.object.id for c in found if c.passes)])
        return found

    def _may_be_meant(self, one: Candidate) -> bool:
        return not (one.object in self.context.scene.gone or self._is_own_body(one))

    def _contenders(self, node: Rank | Relate, subjects: list[Candidate]) -> list[Candidate]:
        """The robot's own body takes no place in an order that picks the target."""
        if conditions.is_an_order(node) and any(node is own for own in _of_the_target(self.target)):
            return [one for one in subjects if not self._is_own_body(one)]
        return subjects

    def _is_own_body(self, one: Candidate) -> bool:
        return one.is_possible and self.context.inspector.is_own_body(one.object)

    def _describer(self, wanted: Describe) -> Describer:
        context = self.context
        past = {i: belief for (node, i), belief in context.past.beliefs.items() if node == wanted}
        is_unique = wanted not in _shared(self.target)
        scene = context.scene
        if wanted in _recalled(self.target):
            storied = [one for one in scene.gone if _is_notable(one)]
            scene = replace(scene, objects=(*scene.objects, *storied))
        is_handled = any(map(tells_of_handling, walk(self.target)))
        seen = scene, context.inspector, context.config
        return Describer(wanted, *seen, self.weights, past, self.verified, is_unique, is_handled)

    def _describe(self, wanted: Describe) -> list[Candidate]:
        if (chances := self.context.settled.get(wanted)) is not None:
            objects = self._describer(wanted).scene.objects
            return _found(
                wanted.noun or "", [(o, chances[o.id]) for o in objects if o.id in chances]
            )
        if wanted not in self._described:
            describer, context = self._describer(wanted), self.context
            if wanted not in self.shortlists:
                self.shortlists[wanted] = describer.shortlist(wanted in _plural(self.target))
                context.inspector.expect(wanted, self.shortlists[wanted])
            scored, past = describer.candidates(self.shortlists[wanted]), describer.past
            beliefs = {one.id: past[one.id] for one in context.scene.gone if one.id in past}
            beliefs |= {one.object.id: belief for one, belief in scored}
            context.memory.beliefs |= {(wanted, id_): belief for id_, belief in beliefs.items()}
            self._described[wanted] = [one for one, _ in scored]
        return self._described[wanted]

    def _anchors(self, node: Node, are_needed: bool) -> conditions.Anchors:
        ranked = self._ranked(node, self.candidates(node)) if are_needed else []
        self.anchors |= {(node, one.object.id): one for one in ranked}
        return conditions.Anchors(ranked, self._why_not(node, ranked))

    def _any(self, node: Or, number: int | None, nested: bool) -> list[Candidate]:
        found: list[Candidate] = []
        for item in node.items:
            if node.ordered and any(one.verdicts[0].passes for one in found):
                break
            found += self.candidates(item, number, nested)
        return _each_once(sorted(found, key=lambda one: (not one.passes, -one.weight)))

    def _picked(self, node: Pick) -> list[Candidate]:
        found = self.context.inspector.pointed_at(node)
        if isinstance(found, str):
            self.failures[node] = found
            return []
        return [replace(one, noun="") for one in _found("object", [(found, 1.0)])]

    def _why_not(self, node: Node, ranked: list[Candidate], number: int | None = 1) -> str:
        failure = self.failures.get(next(n for n in walk(node) if not children(n)))
        return failure or reasons.why_not(node, ranked, number)

    def _parts(self, node: PartOf) -> list[Candidate]:
        found = [
            part
            for whole in self.select(node.whole).chosen
            for part in _found(
                node.part.noun or "", self.context.inspector.parts(node, whole.object), whole.score
            )
        ]
        if not gate.has_traits(node.part):
            return found
        verdicts = map(self._describer(node.part).traits_verdict, (one.object for one in found))
        return [
            replace(one, score=one.score * verdict.chance).given(
                verdict, traits=log_chance(verdict.chance)
            )
            for one, verdict in zip(found, verdicts, strict=True)
        ]

    def _ranked(self, node: Node, candidates: list[Candidate]) -> list[Candidate]:
        return rank(node, candidates, self.context.scene.view, self.weights)

    def _one(self, node: Node, ranked: list[Candidate], passing: list[Candidate]) -> _Outcome:
        """The ranker's best, if the gate passes any. A holder stays until another is far better."""
        eligible = [one for one in ranked if one.is_possible]
        close = [c for c in eligible if c.preference > eligible[0].preference - _CLOSE_CALL]
        hopeful = close if passing else sorted(ranked, key=lambda one: -one.weight)
        self.doubts += [id_ for one in hopeful for id_ in sorted(one.in_doubt)]
        if len(close) > 1:
            self.doubts += [one.object.id for one in close[:2]]
        if not passing:
            return _Outcome([], ranked, self._why_not(node, ranked))
        held = self.context.past.chosen.get(node, frozenset())
        margin = 0 if any(map(conditions.is_an_order, walk(node))) else _TAKEOVER

        def standing(one: Candidate) -> float:
            holds = one.object.id in held and one.passes
            return one.preference + holds * margin * min(2 * one.score, 1)

        best = max(eligible, key=standing)
        return _Outcome([best], ranked, "", _rivals([best], [c for c in passing if c is not best]))


def _of_the_target(node: Node) -> Iterator[Node]:
    """Those that tell of the target itself, and not of an anchor or of what is excluded."""
    yield node
    for child in children(node)[: None if isinstance(node, And | Or) else 1]:
        yield from _of_the_target(child)


def _shared(target: Node) -> Iterator[Node]:
    """Those that several objects may fit, as a further condition or a count is laid on them."""
    for node in walk(target):
        if isinstance(node, Rank | Relate | Measure | Count) or (
            isinstance(node, Filter) and not node.soft
        ):
            yield from node.of.items if isinstance(node.of, Or) else [node.of]


def _is_notable(one: TrackedObject) -> bool:
    return bool(one.history.events) and one.score > _NOTABLE and len(one.looks) != 1


def _recalled(target: Node) -> Iterator[Node]:
    """Those that an event is told of, which may since have gone from view.

    The last to be put down is still the last once it is hidden, and no other takes its place.
    """
    for node in walk(target):
        is_by_event = isinstance(node, Rank) and node.by in EVENTS
        if isinstance(node, Rank | Relate) and (node.when or is_by_event):
            yield from walk(node.of)
        if isinstance(node, Relate) and node.relation in DEEDS:
            yield from walk(node.anchors[0])


def _plural(target: Node) -> Iterator[Node]:
    """Those of which no match may be passed over."""
    for node in walk(target):
        is_read = isinstance(node, Filter) and node.text
        if is_read or (isinstance(node, Count) and node.number != 1):
            yield from walk(node)


def _found(name: str, found: Found, whole_score: float = 1) -> list[Candidate]:
    return [
        Candidate(
            one,
            (Verdict(name, chance, chance > 0.5, chance),),
            chance * whole_score,
            {"kind": log_chance(chance)},
            noun=name,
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
    objects = dict.fromkeys(one.object for one in candidates)
    near, kept = overlapping(objects, objects), dict[TrackedObject, Candidate]()
    for one in candidates:
        boxes = (other.box for other in near[one.object] if other in kept)
        if all(one.object.box.iou(box) < conditions.SAME_OBJECT_IOU for box in boxes):
            kept[one.object] = one
    return list(kept.values())


def _joined(outcomes: list[_Outcome]) -> _Outcome:
    """A list gives what there is of it."""
    chain = itertools.chain.from_iterable
    chosen = _each_once(list(chain(outcome.chosen for outcome in outcomes)))
    ids = {one.object.id for one in chosen}
    rivals = {r.candidate.object.id: r for r in chain(outcome.rivals for outcome in outcomes)}
    return _Outcome(
        chosen,
        list(chain(outcome.candidates for outcome in outcomes)),
        "; ".join(outcome.reason for outcome in outcomes if outcome.reason),
        [rival for id_, rival in rivals.items() if id_ not in ids],
    )
