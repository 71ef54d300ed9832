"""One program over one stream: add what only its names find to the scene, and evaluate."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from weakref import proxy

from orvos_core.config.select import SelectConfig
from orvos_core.perception.detections import distinct
from orvos_core.perception.models import PerceptionModels
from orvos_core.perception.observation import Observation
from orvos_core.perception.tiles import TileScan
from orvos_core.query.evaluation import evaluate
from orvos_core.query.program import Count, Describe, Program, Rank, walk
from orvos_core.query.recall import recall
from orvos_core.query.selection import Selection, SelectionMemory
from orvos_core.reasoners import Context
from orvos_core.reasoners.select.features import kind_logits
from orvos_core.reasoners.select.following import lasting_ids, with_followed
from orvos_core.reasoners.select.inspector import NetworkInspector, Notebook
from orvos_core.reasoners.select.sightings import NetworkSightings
from orvos_core.tracking.config import TRACKING
from orvos_core.tracking.objects import Scene, TrackedObject
from orvos_core.tracking.scene import SceneTracker
from orvos_core.types.geometry import Box
from orvos_core.video.frames import Frame

_NAMED_BOXES = 8
_NAMED_BOXES_OF_MANY = 100


class Search:
    def __init__(
        self, program: Program, models: PerceptionModels, config: SelectConfig, ids: Iterator[int]
    ) -> None:
        self.program, self._models, self._config = program, models, config
        nodes = list(walk(program.target))
        self._described = list(dict.fromkeys(n for n in nodes if isinstance(n, Describe)))
        is_many = any(isinstance(n, Count | Rank) or getattr(n, "text", None) for n in nodes)
        self._most_named = _NAMED_BOXES_OF_MANY if is_many else _NAMED_BOXES
        search = proxy(self)  # A cycle would keep its pictures until the next collection.
        self._tracker = SceneTracker(lambda *_: search._sightings, config, ids)
        self._sightings: NetworkSightings
        self._notebook = Notebook(models, ids)
        self._scan = TileScan()
        self._memory = SelectionMemory()
        self.shown_ids: dict[int, int] = {}
        """For the last selection's objects."""
        self.recalled: TrackedObject | None = None
        """Where the program asks for it and nothing in view fits: the last seen that did."""
        self._doubted: set[int] = set()
        self.scene: Scene | None = None
        """As the last selection saw it."""
        self._notes: frozenset[str] = frozenset()

    def look(
        self, frame: Frame, context: Context, interrupt: Callable[[], object]
    ) -> tuple[Scene, NetworkInspector]:
        """The camera's scene, with what this stream alone sees on its frame."""
        assert context.scene
        tiles = self._scan.held(frame.shot_id)
        seen = Observation.of(self._models, frame.keyframe).with_tiles(tiles)
        self._sightings = self._named(seen, context.scene, interrupt)
        own = self._tracker.update(frame, known=context.scene.motion)
        return self._view(frame, context, own, interrupt)

    def select(self, frame: Frame, context: Context, interrupt: Callable[[], object]) -> Selection:
        own_ids = {shown: own for own, shown in self.shown_ids.items()}
        followed = {own_ids.get(id_, id_): box for id_, box in context.followed.items()}
        self._doubt({own_ids.get(id_, id_) for id_ in context.refuted})
        context = Context(context.scene, followed)
        assert context.scene
        scene, inspector = self.look(frame, context, interrupt)
        selection = evaluate(self.program, scene, inspector, self._config, self._memory)
        if tiles := self._closer_looks(selection, frame):
            seen = inspector.seen.with_tiles(tiles)
            self._sightings = self._named(seen, context.scene, interrupt)
            own = self._tracker.extend(frame, self._sightings)
            scene, inspector = self._view(frame, context, own, interrupt)
            selection = evaluate(self.program, scene, inspector, self._config, self._memory)
        chosen = [one.object for one in selection.chosen]
        self._memory, self.recalled = selection.memory, None
        if self.program.last_seen and not chosen:
            self.recalled = recall(self.program, scene, inspector, self._config)
        self._doubted &= {o.id for o in (*scene.objects, *scene.gone)} - {o.id for o in chosen}
        self.scene = replace(scene, objects=(*scene.objects, *chosen))
        self.shown_ids = lasting_ids(selection, followed, self.shown_ids, scene.time_s)
        self._scan.hold(scene.view, [one.box for one in chosen])
        return selection

    def _doubt(self, ids: set[int]) -> None:
        """Until each is chosen again, it is judged by the present frame and not by its past."""
        self._doubted |= ids
        beliefs = {key: one for key, one in self._memory.beliefs.items() if key[1] not in ids}
        self._memory = replace(self._memory, beliefs=beliefs)
        self._notebook.forget(ids)

    def _view(
        self, frame: Frame, context: Context, own: Scene, interrupt: Callable[[], object]
    ) -> tuple[Scene, NetworkInspector]:
        shared = context.scene
        assert shared
        # Of two tracks on one object the camera's counts, unless the other is being followed.
        order = sorted((*shared.objects, *own.objects), key=lambda o: o.id not in context.followed)
        is_own = set(own.objects).__contains__
        twins = {
            max(a, b, key=order.index)
            for a in own.objects
            for b in shared.objects
            if a.box.iou(b.box) >= TRACKING.same_box_iou
        }
        leaving = [one for one in shared.gone if one.share_in_view < 1]
        twins |= {one for one in own.objects if any(map(one.nests, leaving))}
        scene = replace(
            shared,
            objects=tuple(o for o in sorted(order, key=is_own) if o not in twins),
            gone=(*shared.gone, *own.gone),
            notes=shared.notes | own.notes | self._notes,
        )
        scene = with_followed(scene, context.followed, self.scene)
        objects = (
            replace(one, looks=(), crop=None) if one.id in self._doubted else one
            for one in scene.objects
        )
        scene = replace(scene, objects=tuple(objects))
        return scene, NetworkInspector(frame, scene, self._sightings, self._notebook, interrupt)

    def _closer_looks(self, selection: Selection, frame: Frame) -> list[Box]:
        """Where to look for a description that nothing fits."""
        met = {wanted for (wanted, _), belief in selection.memory.beliefs.items() if belief.matches}
        unmet = [wanted for wanted in self._described if wanted not in met]
        if selection.chosen or not unmet:
            return []
        seen, wording = self._sightings.seen, self._notebook.wording(unmet[0])
        return self._scan.next(seen.picture.rgb, wording.own_colours, frame.time_s)

    def _named(
        self, seen: Observation, scene: Scene, interrupt: Callable[[], object]
    ) -> NetworkSightings:
        """The best boxes for the program's names, and the tiles' own, that the scene lacks."""
        for tile in seen.tiles:
            interrupt()
            seen.detect(tile, interrupt)
        named: list[Box] = []
        self._notes = frozenset()
        for wanted in self._described:
            if not (wanted.noun or wanted.purpose or wanted.looks):
                continue
            wording = self._notebook.wording(wanted)
            best = seen.detections.best_boxes(kind_logits(seen, wording), self._most_named)
            if len(best) == _NAMED_BOXES_OF_MANY:
                self._notes |= {f"at the limit of {len(best)} of a kind, so some may be left out"}
            named += best
            if detector := self._models.zero_shot:
                propose = partial(detector.propose, seen.picture.rgb, wording.with_looks)
                named += seen.picture.shared((detector, wording.with_looks), propose)
        if seen.tiles:
            named = seen.detections.proposals(self._config.min_objectness, named)
        known = [one.box for one in scene.objects]
        return NetworkSightings(seen, distinct(named, kept=known)[len(known) :])
