"""A scene of coloured squares, and a `select` that says what a test tells it to."""

from types import SimpleNamespace

import numpy as np

from harness.fakes import ColourSam
from orvos_core import Rival, Segmenter
from orvos_core.config.profiles import Profile
from orvos_core.engine.models import LoadedModels
from orvos_core.perception.vocabulary import NOUNS
from orvos_core.query.parsing import parse
from orvos_core.reasoners import Answer
from orvos_core.reasoners.escalate.reasoner import EscalatingReasoner
from orvos_core.reasoners.ground.loading import load_ground
from orvos_core.tracking.objects import Crop
from orvos_core.tracking.referent import Referent
from orvos_core.tracking.sightings import Detection
from orvos_core.types.errors import UnsupportedQueryError
from orvos_core.types.geometry import Box

LABELS = {(255, 0, 0): "cup", (0, 255, 0): "bottle"}
"""The detector misses every other colour."""
REFUSED = "la tasse rouge sur la table"


def detect(frame, interrupt):
    masks = {label: (frame.rgb == colour).all(axis=2) for colour, label in LABELS.items()}
    labels = {Box.around(mask): label for label, mask in masks.items() if mask.any()}

    def detection(box):
        scores = np.array([noun == labels[box] for noun in NOUNS], np.float32)
        return Detection(box, 0.9, scores, scores, False)

    return SimpleNamespace(
        proposals=list(labels),
        faint=np.zeros((0, 4), np.float32),
        detection=detection,
        evidence=lambda box: None,
        crop=lambda box: Crop(frame.keyframe, box, lambda: np.ones(1, np.float32)),
    )


class ToldSelect:
    """It chooses the cup, with the rest as rivals, and refuses what the real one refuses."""

    is_doubtful = True

    def start(self, query, ids):
        return query

    def decide(self, frame, query, interrupt, context):
        try:
            reading = str(parse(query))
        except UnsupportedQueryError as error:
            return Answer(unsupported=str(error))
        objects = context.scene.objects
        return Answer(
            tuple(Referent(one.box, 0.5, id=one.id) for one in objects if one.label == "cup"),
            reading=reading,
            rivals=tuple(Rival(one.id, 0.4, one.box) for one in objects if one.label != "cup"),
            is_doubtful=self.is_doubtful,
        )


def escalating(ground, runtime=None):
    profile = Profile(reasoner="select", escalate=True, ground=ground)
    reasoner = EscalatingReasoner(ToldSelect(), load_ground(ground, runtime, with_select=True))
    return Segmenter(LoadedModels(profile, reasoner, ColourSam(), detect), "fake")
