"""Scenes whose truth is known, and an inspector that tells it as the networks would."""

from dataclasses import dataclass, field
from functools import cache

import numpy as np

from orvos_core.config.select import SelectConfig
from orvos_core.perception.vocabulary import AGENTS, head_of, meanings
from orvos_core.query.evaluation import evaluate
from orvos_core.query.parsing import parse
from orvos_core.tracking.events.log import ObjectHistory
from orvos_core.tracking.objects import Scene, TrackedObject
from orvos_core.types.geometry import Box
from orvos_core.types.surface import Surface

VIEW, FOCAL_PX = Box(0, 0, 640, 480), 500
KIND = {
    # Each feature's value for another kind of thing, and for the kind.
    "detected": (0, 1),
    "missed": (1, 0),
    "found": (-8, -0.5),
    "found_lead": (-5, 2),
    "found_rank": (-6, 0),
    "matched": (-12, -3),
    "matched_lead": (-5, 3),
    "verified": (-3, 3),
}
TRAITS = {
    "traits_found": (-3, 1),
    "traits_gain": (-6, 3),
    "traits_fit": (-12, -2),
    "traits_similarity": (-12, -2),
    "traits_verified": (-3, 3),
}


@cache
def _meanings(noun):
    return meanings(head_of(noun))


@dataclass
class Thing:
    noun: str
    box: tuple
    traits: str = ""
    text: str = ""
    metres: float | None = None
    look: int = 0
    sureness: float = 1
    """From 0 to 1: how plainly the detectors and the crop show its kind."""
    history: ObjectHistory = field(default_factory=lambda: ObjectHistory(0))
    is_own_body: bool = False


class MadeInspector:
    def __init__(self, things):
        self.things, self.crops, self.verified = things, set(), set()
        self.in_view, self.gravity_up = (), None

    def feature(self, name, wanted, one):
        thing = self.things[one.id]
        if name in ("verified", "traits_verified"):
            self.verified.add(one.id)
        if name in ("matched", "traits_similarity"):
            self.crops.add(one.id)
        if name in KIND:
            low, high = KIND[name]
            fits = not wanted.noun or thing.noun in _meanings(wanted.noun)
            return low + (high - low) * fits * (1 if name == "verified" else thing.sureness)
        if name in TRAITS:
            words = [phrase.split()[-1] for phrase in (*wanted.looks, *wanted.details)]
            return TRAITS[name][set(words) <= set(thing.traits.split())]
        return {"objectness": 4, "confidence": 1}.get(name, 0)

    def has_feature(self, name, wanted, one):
        return name == "crop" and one.id in self.crops

    def expect(self, wanted, objects):
        assert {one.id for one in objects} <= self.things.keys()

    def embedding(self, one):
        """Things with the same `look` are alike, and no others."""
        return np.eye(1, 256, (self.things[one.id].look or one.id) % 256)[0]

    def surface(self, one):
        """A flat one that faces the camera, and is as far from it as its thing says."""
        if not (metres := self.things[one.id].metres):
            return None
        ray = np.array([*np.subtract(one.box.centre, VIEW.centre) / FOCAL_PX, 1])
        centre = ray * metres / np.linalg.norm(ray)
        extent = np.array([one.box.width, one.box.height, 0]) * centre[2] / FOCAL_PX
        grid = np.mgrid[-0.5:0.5:9j, -0.5:0.5:9j, 0:1].reshape(3, -1).T
        return Surface((centre + grid * extent).astype(np.float32), tuple(centre), tuple(extent))

    def up(self):
        return self.gravity_up

    def text_match(self, text, one):
        return float(text == self.things[one.id].text)

    def is_own_body(self, one):
        return self.things[one.id].is_own_body

    def pointed_at(self, pick):
        return next((one for one in self.in_view if one.id == pick.id), "it is not there")

    def parts(self, wanted, whole):
        box = whole.box.padded(-whole.box.width / 3, -whole.box.height / 3)
        self.things[100 + whole.id] = Thing(wanted.part.noun, box, self.things[whole.id].traits)
        return [(TrackedObject(100 + whole.id, box, box, whole.history), 0.9)]

    def region(self, wanted):
        return []


class Table:
    """Things by name. `ask` remembers its last selection, as a stream does."""

    def __init__(self, config=None, **things):
        self.things, self.gone, self.config = things, {}, config or SelectConfig()
        self.inspector, self.time_s, self._memories = MadeInspector({}), 0, {}
        self._ids = {name: id_ for id_, name in enumerate(things, 1)}

    def ask(self, query):
        self.time_s += 0.25
        scene = Scene(VIEW, self.time_s, self._objects(self.things), self._objects(self.gone))
        past, self.inspector.in_view = self._memories.get(query), scene.objects
        self.last = evaluate(parse(query), scene, self.inspector, self.config, past)
        self._memories[query] = self.last.memory
        return self.names(self.last.chosen)

    def id_of(self, name):
        return self._ids.setdefault(name, len(self._ids) + 1)

    def names(self, candidates):
        ids = {one.object.id for one in candidates}
        return " ".join(name for name, id_ in self._ids.items() if id_ in ids)

    def _objects(self, things):
        objects = []
        for name, thing in things.items():
            id_, box = self.id_of(name), Box(*thing.box)
            self.inspector.things[id_] = thing
            is_agent = thing.noun in AGENTS
            objects.append(
                TrackedObject(id_, box, box, thing.history, thing.noun, 0.9, is_agent, not is_agent)
            )
        return tuple(objects)
