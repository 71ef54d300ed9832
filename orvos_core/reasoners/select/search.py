"""One program over one stream: detect, track, evaluate, and look closer if nothing is found."""

import itertools
from collections.abc import Callable
from functools import partial

from orvos_core.config.select import SelectConfig
from orvos_core.geometry import Box
from orvos_core.perception.models import PerceptionModels
from orvos_core.perception.observation import Observation
from orvos_core.perception.tiles import TileScan
from orvos_core.query.evaluation import evaluate
from orvos_core.query.motions import SEEN_IN_ONE_FRAME
from orvos_core.query.ordering import NEED_MOTION
from orvos_core.query.program import Count, Describe, Filter, Program, Rank, walk
from orvos_core.query.selection import Memory, Selection
from orvos_core.reasoners.select.features import kind_logits
from orvos_core.reasoners.select.inspector import Glossary, NetworkInspector
from orvos_core.scene.objects import Scene
from orvos_core.scene.tracker import SceneTracker
from orvos_core.video.frames import Frame

_NAMED_BOXES = 8
_NAMED_BOXES_OF_MANY = 100


class Search:
    def __init__(self, program: Program, models: PerceptionModels, config: SelectConfig) -> None:
        self.program, self._models, self._config = program, models, config
        nodes = list(walk(program.target))
        self._described = list(dict.fromkeys(n for n in nodes if isinstance(n, Describe)))
        motions = [n for n in nodes if isinstance(n, Filter) and n.motion]
        motions = [n for n in motions if n.motion not in SEEN_IN_ONE_FRAME]
        by_motion = any(isinstance(n, Rank) and n.by in NEED_MOTION for n in nodes)
        self.needs_motion = by_motion or any(not n.soft for n in motions)
        """Whether one frame is too few."""
        is_many = any(isinstance(n, Count | Rank) or getattr(n, "text", None) for n in nodes)
        self._most_named = _NAMED_BOXES_OF_MANY if is_many else _NAMED_BOXES
        ids = itertools.count(1)
        self._tracker = SceneTracker(config, ids, by_motion or bool(motions))
        self._glossary = Glossary(models, ids)
        self._scan = TileScan()
        self._memory = Memory()

    def look(self, frame: Frame, interrupt: Callable[[], object]) -> tuple[Scene, NetworkInspector]:
        """Bring the scene up to this frame."""
        seen = Observation.of(self._models, frame.keyframe).with_tiles(
            self._scan.held(frame.shot_id)
        )
        inspector = NetworkInspector(frame, seen, self._glossary, interrupt)
        boxes = self._proposals(seen, interrupt)
        scene = self._tracker.update(frame, boxes, seen.detect().objects, inspector.embedding)
        return scene, inspector

    def select(self, frame: Frame, interrupt: Callable[[], object]) -> Selection:
        scene, inspector = self.look(frame, interrupt)
        selection = evaluate(self.program, scene, inspector, self._config, self._memory)
        if tiles := self._closer_looks(selection, inspector.seen):
            seen = inspector.seen.with_tiles(tiles)
            inspector = NetworkInspector(frame, seen, self._glossary, interrupt)
            scene = self._tracker.extend(frame, self._proposals(seen, interrupt))
            selection = evaluate(self.program, scene, inspector, self._config, self._memory)
        self._memory = selection.memory
        self._tracker.watch(scene, selection.memory.of_interest, inspector.embedding)
        self._scan.hold(scene.view, [one.object.box for one in selection.chosen])
        return selection

    def _closer_looks(self, selection: Selection, seen: Observation) -> list[Box]:
        """Where to look for a description that nothing fits."""
        met = {wanted for (wanted, _), belief in selection.memory.beliefs.items() if belief.matches}
        unmet = [wanted for wanted in self._described if wanted not in met]
        if selection.chosen or not unmet:
            return []
        return self._scan.next(seen.picture.rgb, self._glossary.wording(unmet[0]).own_colours)

    def _proposals(self, seen: Observation, interrupt: Callable[[], object]) -> dict[Box, str]:
        """With their labels. Beside what any query would see are the best boxes for its names."""
        for tile in (None, *seen.tiles):
            interrupt()
            seen.detect(tile)
        named: list[Box] = []
        for wanted in self._described:
            if not (wanted.noun or wanted.purpose or wanted.looks):
                continue
            wording = self._glossary.wording(wanted)
            named += seen.detections.best_boxes(kind_logits(seen, wording), self._most_named)
            if detector := self._models.zero_shot:
                propose = partial(detector.propose, seen.picture.rgb, wording.with_looks)
                named += seen.picture.shared((detector, wording.with_looks), propose)
        boxes = seen.detections.proposals(self._config.min_objectness, named)
        return {box: seen.class_scores(box).label for box in boxes}
