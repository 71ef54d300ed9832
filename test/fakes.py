"""Stand-ins for the networks, to force timing and faults. They see pure colours as objects."""

import math
import threading
import time
from types import SimpleNamespace

import cv2
import numpy as np

from orvos_core import Rival, Segmenter
from orvos_core.api.models import LoadedModels
from orvos_core.config.profiles import Profile
from orvos_core.geometry import Box
from orvos_core.reasoners import Answer, Referent

COLOURS = {"red": (255, 0, 0), "green": (0, 255, 0)}


def scene(size=(160, 120), seed=0, **boxes):
    """A grey textured image with a rectangle for each colour: scene(red=(x0, y0, x1, y1))."""
    coarse = np.random.default_rng(seed).integers(30, 220, (36, 48), np.uint8)
    rgb = np.repeat(cv2.resize(coarse, size)[..., None], 3, axis=2)
    for name, box in boxes.items():
        rgb[Box(*box).slices] = COLOURS[name]
    return rgb


def mask_of(rgb, name):
    return (rgb == COLOURS[name]).all(axis=2)


def wait_for(condition, timeout_s=20):
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition did not come true in time"
        time.sleep(0.005)
    return value


class Gate:
    """Lets a test hold a model mid-call, slow it, or make it fail."""

    def __init__(self):
        self.open = threading.Event()
        self.open.set()
        self.delay_s = 0
        self.error = None
        self.then_close = False
        self.stamps = []

    def enter(self, frame):
        self.stamps.append(frame.stamp_s)
        assert self.open.wait(30)
        if self.then_close:
            self.open.clear()
        time.sleep(self.delay_s)
        if self.error:
            raise self.error


class ColourReasoner(Gate):
    def __init__(self):
        super().__init__()
        self.states = []

    def start(self, query, ids):
        self.states.append(SimpleNamespace(query=query, stamps=[]))
        return self.states[-1]

    def decide(self, frame, state, interrupt, context):
        self.enter(frame)
        interrupt()
        state.stamps.append(frame.stamp_s)
        if state.query not in COLOURS:
            return Answer(unsupported="not a colour")
        mask = mask_of(frame.rgb, state.query)
        return Answer((Referent(Box.around(mask), 0.9),) if mask.any() else ())


class ColourSam(Gate):
    def start(self, frame, box, mask=None):
        x, y = map(int, box.centre)
        memory = SimpleNamespace(colour=frame.rgb[y, x], stamps=[frame.stamp_s])
        return self.follow(frame, memory), memory

    def follow(self, frame, memory):
        self.enter(frame)
        self.memory = memory
        return SimpleNamespace(mask=(frame.rgb == memory.colour).all(axis=2))

    def remember(self, frame, prediction, memory):
        self.memory = SimpleNamespace(colour=memory.colour, stamps=[*memory.stamps, frame.stamp_s])
        return self.memory


def colour_segmenter(**profile):
    return Segmenter(LoadedModels(Profile(**profile), ColourReasoner(), ColourSam()), "fake")


def blobs(rgb):
    """The red objects, from left to right."""
    count, labels = cv2.connectedComponents(mask_of(rgb, "red").view(np.uint8))
    return sorted((labels == n for n in range(1, count)), key=lambda mask: Box.around(mask).x0)


class JacketReasoner(ColourReasoner):
    def decide(self, frame, state, interrupt, context):
        self.enter(frame)
        reds, has_green = blobs(frame.rgb), mask_of(frame.rgb, "green").any()
        if state.query in ("the largest", "a jacket"):
            return self._one_of(reds, state.query)
        named = {"all": reds, "the leftmost": reds[:1], "beside green": reds * int(has_green)}
        if state.query not in named:
            return Answer(unsupported="not known")
        return Answer(tuple(Referent(Box.around(mask), 0.9) for mask in named[state.query]))

    def _one_of(self, reds, query):
        """Numbered by place from the left. For "a jacket" the rest are as good as the largest."""
        reading = f"{query}, as read"
        if not reds:
            return Answer(reading=reading, reason="no jacket in view")
        (key, best), *rest = sorted(enumerate(reds, 70), key=lambda pair: -pair[1].sum())
        rivals = tuple(Rival(k, 0.6, Box.around(mask), query == "a jacket") for k, mask in rest)
        return Answer((Referent(Box.around(best), 0.9, id=key),), reading=reading, rivals=rivals)


class JacketSam(Gate):
    """As SAM 2 does, it takes the nearest thing that looks right."""

    def start(self, frame, box, mask=None):
        memory = SimpleNamespace(centre=box.centre)
        return self.follow(frame, memory), memory

    def follow(self, frame, memory):
        nearest = min(
            blobs(frame.rgb),
            key=lambda mask: math.dist(Box.around(mask).centre, memory.centre),
            default=np.zeros(frame.shape, bool),
        )
        return SimpleNamespace(mask=nearest)

    def remember(self, frame, prediction, memory):
        return SimpleNamespace(centre=Box.around(prediction.mask).centre)


def two_jackets(left_px=30, right_px=20):
    rgb = scene(red=(20, 20, 20 + left_px, 20 + left_px))
    rgb[60 : 60 + right_px, 100 : 100 + right_px] = COLOURS["red"]
    return rgb


def jackets_segmenter(**profile):
    return Segmenter(LoadedModels(Profile(**profile), JacketReasoner(), JacketSam()), "fake")
