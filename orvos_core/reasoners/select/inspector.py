"""Answers `evaluate`'s questions about pixels with the networks."""

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

from orvos_core.geometry import Floats
from orvos_core.perception.crops import View
from orvos_core.perception.models import PerceptionModels
from orvos_core.perception.observation import Observation
from orvos_core.perception.segments import Segment
from orvos_core.perception.text_reader import text_match
from orvos_core.query.inspector import Found
from orvos_core.query.program import Describe, PartOf, Region
from orvos_core.reasoners.select.features import Features
from orvos_core.reasoners.select.wording import Wording
from orvos_core.scene.depth import surface_of
from orvos_core.scene.history import MotionHistory
from orvos_core.scene.objects import TrackedObject
from orvos_core.video.frames import Frame

_MAX_SEGMENT_IDS = 1024


class Glossary:
    """What one stream's inspectors share: each description's wording, and the ids of segments."""

    def __init__(self, models: PerceptionModels, ids: Iterator[int]) -> None:
        self._models = models
        self._wordings: dict[Describe, Wording] = {}
        self.segment_id = lru_cache(_MAX_SEGMENT_IDS)(lambda _: next(ids))

    def wording(self, wanted: Describe) -> Wording:
        if wanted not in self._wordings:
            self._wordings[wanted] = Wording.of(wanted, self._models)
        return self._wordings[wanted]


@dataclass(frozen=True)
class NetworkInspector:
    frame: Frame
    seen: Observation
    glossary: Glossary
    interrupt: Callable[[], object]

    def feature(self, name: str, wanted: Describe, one: TrackedObject) -> float:
        features = Features(self.seen, self.glossary.wording(wanted), one, self.interrupt)
        return float(self.seen.memo((name, wanted, one), getattr(features, name)))

    def has_feature(self, name: str, wanted: Describe, one: TrackedObject) -> bool:
        wording = self.glossary.wording(wanted)
        keys = {"verified": wording.kind, "traits_verified": wording.whole, "crop": View.ALONE}
        return keys[name] in one.features

    def embedding(self, one: TrackedObject) -> Floats:
        embed = partial(self.seen.embedding, one.box, View.ALONE)
        return one.remembered(View.ALONE, embed, self.interrupt).cpu().numpy()

    def distance_m(self, one: TrackedObject) -> float | None:
        def measure() -> float | None:
            if not (depth := self.frame.depth()):
                return None
            self.interrupt()
            surface = surface_of(
                self.seen.outline(one.box) if one.mask is None else one.mask, depth
            )
            return math.hypot(*surface.position) if surface else None

        return self.seen.memo(("distance", one), measure)

    def text_match(self, text: str, one: TrackedObject) -> float:
        read = partial(self.seen.writing, one.box)
        return text_match(text, one.remembered(text_match, read, self.interrupt))

    def parts(self, wanted: PartOf, whole: TrackedObject) -> Found:
        self.interrupt()
        name = wanted.part.noun or ""
        return self._found((wanted, whole.id), self.seen.parts(whole.box, whole.label, name), whole)

    def region(self, wanted: Region) -> Found:
        self.interrupt()
        return self._found(
            wanted, self.seen.region(wanted.surface, wanted.free, self.frame.depth())
        )

    def _found(
        self, key: Hashable, segments: Sequence[Segment], whole: TrackedObject | None = None
    ) -> Found:
        """A part moves with its whole. Parts keep their ids by their order from the left."""
        history = whole.history if whole else MotionHistory(0)
        likely = sorted((one for one in segments if one.score > 0.5), key=lambda one: one.box.x0)
        id_of = self.glossary.segment_id
        return [
            (TrackedObject(id_of((key, place)), box, box, history, mask=mask), score)
            for place, (box, mask, score) in enumerate(likely or segments[:1])
        ]
