"""Answers `evaluate`'s questions about pixels with the networks."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple
from weakref import WeakKeyDictionary, ref

from orvos_core.perception.crops import View
from orvos_core.perception.models import PerceptionModels
from orvos_core.perception.observation import Observation
from orvos_core.perception.positions import surface_of
from orvos_core.perception.segments import Segment, share_covered
from orvos_core.perception.text_reader import text_match
from orvos_core.query import gate
from orvos_core.query.inspector import Found
from orvos_core.query.program import Describe, PartOf, Pick, Region
from orvos_core.reasoners.select.features import Evidence, GateFeatures, Readings
from orvos_core.reasoners.select.pointing import NotThereError, pointed_at
from orvos_core.reasoners.select.sightings import NetworkSightings
from orvos_core.reasoners.select.wording import Wording
from orvos_core.tracking.events.log import ObjectHistory
from orvos_core.tracking.objects import Crop, Look, Scene, TrackedObject
from orvos_core.types.geometry import Box, Floats, Vector
from orvos_core.types.surface import Surface, rotated
from orvos_core.video.frames import OWN_BODY_SHARE, Frame

_MAX_SEGMENT_IDS = 1024
_MAX_VERDICTS = 512
_VERDICT_S, _SETTLED_VERDICT_S = 4.0, 30.0
_PAST_HANDICAP = 1.0


class _Verdicts(NamedTuple):
    crop: "ref[Crop]"
    time_s: float
    values: dict[str, float]


class Notebook:
    """What one stream's inspectors share.

    The camera's pictures hold what any query has computed. This holds what this one has asked
    for, so that what it finds worth a look never depends on the others.
    """

    def __init__(self, models: PerceptionModels, ids: Iterator[int]) -> None:
        self._models = models
        self._wordings: dict[Describe, Wording] = {}
        self.own_id = lru_cache(_MAX_SEGMENT_IDS)(lambda _: next(ids))
        self.readings: WeakKeyDictionary[Crop, Readings] = WeakKeyDictionary()
        self.past: WeakKeyDictionary[Look, dict[Describe, Evidence]] = WeakKeyDictionary()
        self._verdicts: dict[int, _Verdicts] = {}
        self.picked: dict[Pick, int | str] = {}
        """The id that each box or point meant, or why it meant none."""

    def verdicts_on(self, one: TrackedObject, crop: Crop, time_s: float) -> dict[str, float]:
        """They last while its crop does, and for a few seconds at least.

        What it is changes less than how it looks, so a yes to its kind lasts longer.
        """
        kept, kinds = self._verdicts.pop(one.id, None), [w.kind for w in self._wordings.values()]
        is_settled = kept and all(text in kinds and odds > 0 for text, odds in kept.values.items())
        lasts_s = _SETTLED_VERDICT_S if is_settled else _VERDICT_S
        if (
            not kept
            or not kept.values
            or (kept.crop() is not crop and time_s - kept.time_s > lasts_s)
        ):
            kept = _Verdicts(ref(crop), time_s, kept.values if kept and not kept.values else {})
        self._verdicts[one.id] = kept
        if len(self._verdicts) > _MAX_VERDICTS:
            del self._verdicts[next(iter(self._verdicts))]
        return kept.values

    def forget(self, ids: Iterable[int]) -> None:
        for id_ in ids:
            self._verdicts.pop(id_, None)

    def wording(self, wanted: Describe) -> Wording:
        if wanted not in self._wordings:
            self._wordings[wanted] = Wording.of(wanted, self._models)
        return self._wordings[wanted]


@dataclass(frozen=True)
class NetworkInspector:
    frame: Frame
    scene: Scene
    sightings: NetworkSightings
    notebook: Notebook
    interrupt: Callable[[], object]
    _features: dict[tuple[Describe, TrackedObject], GateFeatures] = field(default_factory=dict)

    @property
    def seen(self) -> Observation:
        return self.sightings.seen

    def feature(self, name: str, wanted: Describe, one: TrackedObject) -> float:
        return self._features_of(wanted, one).value(name)

    def has_feature(self, name: str, wanted: Describe, one: TrackedObject) -> bool:
        features = self._features_of(wanted, one)
        if name == "crop":
            crop = features.crop if gate.has_traits(wanted) else features.clearest
            return View.ALONE in self.notebook.readings.get(crop, ())
        texts = {"verified": features.wording.kind, "traits_verified": features.wording.whole}
        return texts[name] in features.verdicts

    def expect(self, wanted: Describe, objects: Sequence[TrackedObject]) -> None:
        models = self.seen.models
        if not models.encoder.batches:
            return
        each = [self._features_of(wanted, one) for one in objects]
        shown = [(features.clearest, View.ALONE) for features in each]
        if gate.has_traits(wanted):
            shown += [(features.crop, view) for features in each for view in View]
        self.interrupt()
        Observation.embed_together(
            (Observation(models, crop.picture), crop.box, view)
            for crop, view in dict.fromkeys(shown)
        )

    def embedding(self, one: TrackedObject) -> Floats:
        self.interrupt()
        return (one.crop or self.sightings.crop(one.box)).embedding()

    def surface(self, one: TrackedObject) -> Surface | None:
        def measure() -> Surface | None:
            if not (depth := self.frame.depth()):
                return None
            self.interrupt()
            return surface_of(self.seen.outline(one.box) if one.mask is None else one.mask, depth)

        return self.seen.memo(("surface", one), measure)

    def up(self) -> Vector | None:
        pose = self.frame.spatial.fixed_pose()
        return None if pose is None else rotated((0, 0, 1), pose.T)

    def text_match(self, text: str, one: TrackedObject) -> float:
        self.interrupt()
        crop = one.crop or self.sightings.crop(one.box)
        return text_match(text, Observation(self.seen.models, crop.picture).writing(crop.box))

    def is_own_body(self, one: TrackedObject) -> bool:
        body = self.frame.self_mask
        if body is None or not body[one.box.slices].any():
            return False
        self.interrupt()
        return share_covered(self.seen.outline(one.box), body) > OWN_BODY_SHARE

    def parts(self, wanted: PartOf, whole: TrackedObject) -> Found:
        self.interrupt()
        name = wanted.part.noun or ""
        return self._found((wanted, whole.id), self.seen.parts(whole.box, whole.label, name), whole)

    def region(self, wanted: Region) -> Found:
        self.interrupt()
        return self._found(
            wanted, self.seen.region(wanted.surface, wanted.free, self.frame.depth())
        )

    def pointed_at(self, pick: Pick) -> TrackedObject | str:
        picked = self.notebook.picked
        if pick.id is None and pick not in picked:
            try:
                found = pointed_at(pick, self.scene, self.frame, self.seen)
            except NotThereError as error:
                picked[pick] = str(error)
            else:
                if isinstance(found, Box):
                    history, id_ = ObjectHistory(self.scene.time_s), self.notebook.own_id(pick)
                    found = TrackedObject(id_, found, found, history)
                    picked[pick] = id_
                    return replace(found, crop=self.sightings.crop(found.box))
                picked[pick] = found.id
        if isinstance(wanted := pick.id or picked[pick], str):
            return wanted
        is_gone = pick.id is None or any(one.id == wanted for one in self.scene.gone)
        why = f"object {wanted} is out of sight" if is_gone else f"the scene has no object {wanted}"
        return next((one for one in self.scene.objects if one.id == wanted), why)

    def _features_of(self, wanted: Describe, one: TrackedObject) -> GateFeatures:
        if (wanted, one) not in self._features:
            crop = one.crop or self.sightings.crop(one.box)
            evidence, clearest = self._clearest(wanted, one)
            self._features[wanted, one] = GateFeatures(
                self.seen,
                self.notebook.wording(wanted),
                one.box,
                evidence,
                clearest or crop,
                crop,
                self.notebook.readings,
                self.notebook.verdicts_on(one, crop, self.scene.time_s),
                self.interrupt,
            )
        return self._features[wanted, one]

    def _clearest(self, wanted: Describe, one: TrackedObject) -> tuple[Evidence, Crop | None]:
        """This frame's, unless two past looks show the kind far better: a closed laptop is one."""
        wording = self.notebook.wording(wanted)
        now = Evidence.of(self.seen, self.seen.detections, wording, one.box)
        is_unseen = one.misses or one in self.scene.gone
        if len(one.looks) < 2 - bool(is_unseen):
            return now, None
        past = []
        for look in one.looks:
            known = self.notebook.past.setdefault(look, {})
            if wanted not in known:
                known[wanted] = Evidence.of(self.seen, look.evidence, wording, look.box)
            past.append((known[wanted], look.crop))
        second = sorted(past, key=lambda pair: pair[0].strength)[-2:][0]
        is_clearer = second[0].strength > now.strength + _PAST_HANDICAP * (not is_unseen)
        return second if is_clearer else (now, None)

    def _found(
        self, key: Hashable, segments: Sequence[Segment], whole: TrackedObject | None = None
    ) -> Found:
        """A part moves with its whole. Parts keep their ids by their order from the left."""
        history = whole.history if whole else ObjectHistory(0)
        likely = sorted((one for one in segments if one.score > 0.5), key=lambda one: one.box.x0)
        id_of = self.notebook.own_id
        return [
            (TrackedObject(id_of((key, place)), box, box, history, mask=mask), score)
            for place, (box, mask, score) in enumerate(likely or segments[:1])
        ]
