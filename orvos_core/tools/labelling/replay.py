"""Answers queries on a clip whose objects are settled. Their conditions see the past alone."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np

from orvos_core.config.select import SelectConfig
from orvos_core.perception.vocabulary import AGENTS, NOUNS, head_of, meanings
from orvos_core.query import gate
from orvos_core.query.evaluation import evaluate
from orvos_core.query.inspector import Inspector
from orvos_core.query.motions import needs_motion
from orvos_core.query.past import tells_of_handling
from orvos_core.query.program import Describe, Filter, PartOf, Pick, Program, Region, walk
from orvos_core.query.selection import SelectionMemory
from orvos_core.tools.labelling.clips import JpegClip
from orvos_core.tools.labelling.doubt import Label
from orvos_core.tools.labelling.objects import ClipObject, Matches
from orvos_core.tracking.objects import Crop, Scene, TrackedObject
from orvos_core.tracking.scene import SceneTracker
from orvos_core.tracking.sightings import Detection
from orvos_core.types.geometry import Box, Floats
from orvos_core.types.result import State
from orvos_core.video.frames import Frame, FrameSource

_SURE, _POSSIBLE = 0.99, 0.6
_SAME_BOX_IOU = 0.5


def lasting_descriptions(program: Program) -> list[Describe] | None:
    """What must be settled to answer it. None if it asks about looks that may come and go."""
    nodes = list(walk(program.target))
    wanted = [node for node in nodes if isinstance(node, Describe)]
    needs_pixels = any(
        isinstance(node, PartOf | Region | Pick) or (isinstance(node, Filter) and node.text)
        for node in nodes
    )
    if needs_pixels or any(d.details or gate.states_of(d) or not gate.kind_gate(d) for d in wanted):
        return None
    if any(map(tells_of_handling, nodes)):
        wanted += [Describe(noun=noun) for noun in sorted(AGENTS)]
    return wanted


class _Step(NamedTuple):
    scene: Scene
    objects: dict[int, ClipObject]
    """By their ids in the scene."""


class TrueScenes:
    """The scenes of a camera whose detectors are never wrong."""

    def __init__(
        self, clip: JpegClip, fps: float, matches: Mapping[Describe, Matches], config: SelectConfig
    ) -> None:
        self._matches, self._config = matches, config
        nouns = {one: d.noun for d, m in matches.items() for one in m.possible}
        nouns |= {one: d.noun for d, m in matches.items() for one in m.sure}
        tracker = SceneTracker(lambda frame, _: _Settled(frame, nouns), config, itertools.count(1))
        source, self._steps = FrameSource(), list[_Step]()
        known: dict[int, ClipObject] = {}
        for index, rgb in enumerate(clip.images()):
            scene = tracker.update(source.observe(rgb, index / fps))
            boxes = {one: one.outlines[index].box for one in nouns if index in one.outlines}
            known = {one.id: known[one.id] for one in scene.gone if one.id in known}
            for one, box in boxes.items():
                nearest = max(scene.objects, key=lambda o: o.box.iou(box), default=None)
                if nearest and nearest.box.iou(box) >= _SAME_BOX_IOU:
                    known[nearest.id] = one
            self._steps.append(_Step(_without_pictures(scene), known))

    def labels(self, program: Program) -> list[Label]:
        """A frame is unsure if a tie, a near miss or a doubtful object could change its label."""
        wanted = [node for node in walk(program.target) if isinstance(node, Describe)]
        doubted = set().union(*(self._matches[one].doubted for one in wanted))
        answers = list(self._answers(program, wanted, with_possible=False))
        has_possible = any(self._matches[one].possible for one in wanted)
        others = self._answers(program, wanted, with_possible=True) if has_possible else answers
        labels = []
        for index, ((chosen, is_open), (other, _)) in enumerate(zip(answers, others, strict=True)):
            outlines = [one.outlines[index] for one in chosen if index in one.outlines]
            is_unsure = is_open or chosen != other or (not outlines and index in doubted)
            state = State.PRESENT if outlines else State.ABSENT
            labels.append(Label(state, float(is_unsure != bool(outlines)), outlines))
        return labels

    def _answers(
        self, program: Program, wanted: Sequence[Describe], with_possible: bool
    ) -> Iterator[tuple[set[ClipObject], bool]]:
        """Each frame's referents, and whether the answer is a guess."""
        chances = {
            one: dict.fromkeys(self._matches[one].possible * with_possible, _POSSIBLE)
            | dict.fromkeys(self._matches[one].sure, _SURE)
            for one in wanted
        }
        memory, inspector = SelectionMemory(), cast(Inspector, _NoPixels())
        for index, (scene, objects) in enumerate(self._steps):
            settled = {
                one: {id_: own[o] for id_, o in objects.items() if o in own}
                for one, own in chances.items()
            }
            selection = evaluate(program, scene, inspector, self._config, memory, settled=settled)
            memory, shown = selection.memory, set(objects.values())
            is_missed = any(
                index in o.outlines and o not in shown for own in chances.values() for o in own
            )
            is_early = needs_motion(program.target) and not scene.motion
            is_open = is_missed or is_early or any(rival.tied for rival in selection.rivals)
            yield {objects[one.object.id] for one in selection.chosen}, is_open


class _Settled:
    """The settled objects of one frame, as `Sightings`. No two of them look alike."""

    faint = np.zeros((0, 4), np.float32)

    def __init__(self, frame: Frame, nouns: Mapping[ClipObject, str | None]) -> None:
        self._picture, self._looks = frame.picture, np.eye(len(nouns), dtype=np.float32)
        self._seen = {
            one.outlines[frame.index].box: (number, noun)
            for number, (one, noun) in enumerate(nouns.items())
            if frame.index in one.outlines
        }
        self.proposals = list(self._seen)

    def detection(self, box: Box) -> Detection:
        number, noun = self._nearest(box)
        label = next(iter(meanings(head_of(noun))), "") if noun else ""
        scores = np.array([label == one for one in NOUNS], np.float32)
        return Detection(box, _SURE, scores, self._looks[number], label == "robot arm")

    def evidence(self, box: Box) -> None:
        return None

    def crop(self, box: Box) -> Crop:
        look: Floats = self._looks[self._nearest(box)[0]]
        return Crop(self._picture, box, lambda: look)

    def _nearest(self, box: Box) -> tuple[int, str | None]:
        return self._seen.get(max(self._seen, key=box.iou, default=box), (0, None))


class _NoPixels:
    """All that is asked of an `Inspector` once the descriptions are settled."""

    def surface(self, one: TrackedObject) -> None:
        return None

    def is_own_body(self, one: TrackedObject) -> bool:
        return False


def _without_pictures(scene: Scene) -> Scene:
    def bare(objects: Sequence[TrackedObject]) -> tuple[TrackedObject, ...]:
        return tuple(
            replace(one, crop=None, looks=tuple(replace(look, crop=None) for look in one.looks))
            for one in objects
        )

    return replace(scene, objects=bare(scene.objects), gone=bare(scene.gone))
