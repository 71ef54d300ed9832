"""Stand-ins for the networks, to force timing and faults. They see pure colours as objects."""

import json
import math
import threading
import time
from types import SimpleNamespace

import cv2
import numpy as np

from orvos_core import Rival, Segmenter, parse
from orvos_core.config.profiles import Profile
from orvos_core.engine.models import LoadedModels
from orvos_core.perception.vocabulary import NOUNS
from orvos_core.reasoners import Answer
from orvos_core.tracking.listing import described, remembered
from orvos_core.tracking.objects import Crop
from orvos_core.tracking.referent import Referent
from orvos_core.tracking.sightings import Detection
from orvos_core.types.geometry import Box

COLOURS = {"red": (255, 0, 0), "green": (0, 255, 0)}
LABELS = {"red": "cup", "green": "bottle"}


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


def blobs(rgb, name="red"):
    """The objects of one colour, from left to right."""
    count, labels = cv2.connectedComponents(mask_of(rgb, name).view(np.uint8))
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


def colour_in(rgb, box):
    return max(COLOURS, key=lambda name: mask_of(rgb[box.slices], name).sum())


class BlobSightings:
    faint = np.zeros((0, 4), np.float32)

    def __init__(self, frame):
        self._picture = frame.picture
        body = np.zeros(frame.shape, bool) if frame.self_mask is None else frame.self_mask
        masks = (mask for name in COLOURS for mask in blobs(frame.rgb, name))
        self.proposals = [Box.around(mask) for mask in masks if body[mask].mean() <= 0.5]

    def detection(self, box):
        label = LABELS[self.evidence(box)]
        scores = np.array([noun == label for noun in NOUNS], np.float32)
        return Detection(box, 0.9, scores, self.crop(box).embedding(), False)

    def evidence(self, box):
        return colour_in(self._picture.rgb, box)

    def crop(self, box):
        embedding = np.array(COLOURS[self.evidence(box)], np.float32) / 255
        return Crop(self._picture, box, lambda: embedding)


class BlobDetector(Gate):
    """A red blob is a cup, and a green one a bottle."""

    def __call__(self, frame, interrupt):
        self.enter(frame)
        interrupt()
        return BlobSightings(frame)


class SceneReasoner(ColourReasoner):
    """Takes "red" for every red object, "the leftmost red" for one, and `{"id": 7}`."""

    def decide(self, frame, state, interrupt, context):
        self.enter(frame)
        interrupt()
        state.stamps.append(frame.stamp_s)
        query, objects = state.query, sorted(context.scene.objects, key=lambda one: one.box.x0)
        if query.startswith("{"):
            chosen = [one for one in objects if one.id == json.loads(query)["id"]]
        elif (name := query.removeprefix("the leftmost ")) in COLOURS:
            chosen = [one for one in objects if one.label == LABELS[name]]
            chosen = chosen if name == query else chosen[:1]
        else:
            return Answer(unsupported="not a colour")
        referents = (Referent(o.box, 0.9, None, o.id, not o.misses, o.label) for o in chosen)
        return Answer(tuple(referents), reading=f"{query}, as read")


class BlobSam(Gate):
    """Takes the nearest blob of the prompt's colour. `stamps` has one entry for each pass."""

    def __init__(self):
        super().__init__()
        self.drift_px = 0
        """Each step's mask slides this much further to the right, until the next prompt."""
        self.is_blind = False
        """It follows nothing, though prompts still work."""
        self.is_stuck = False
        """It repeats its last mask, whatever the frame shows."""

    def start(self, frame, box, mask=None):
        self.enter(frame)
        name = colour_in(frame.rgb, box)
        if mask is None:
            inside = np.zeros(frame.shape, bool)
            inside[box.slices] = True
            touched = (blob for blob in blobs(frame.rgb, name) if (blob & inside).any())
            # As SAM 2 does, it outlines something even in an empty box.
            mask = max(touched, key=lambda blob: (blob & inside).sum(), default=inside)
        prediction = SimpleNamespace(mask=mask, off_px=0)
        return prediction, self.remember(frame, prediction, SimpleNamespace(name=name))

    def follow(self, frame, memory):
        self.enter(frame)
        centre, off_px = Box.around(memory.mask).centre, memory.off_px + self.drift_px
        nearest = min(
            [] if self.is_blind else blobs(frame.rgb, memory.name),
            key=lambda mask: math.dist(Box.around(mask).centre, centre),
            default=np.zeros(frame.shape, bool),
        )
        mask = memory.mask if self.is_stuck else np.roll(nearest, off_px, axis=1)
        return SimpleNamespace(mask=mask, off_px=off_px)

    def remember(self, frame, prediction, memory):
        return SimpleNamespace(name=memory.name, **vars(prediction))


def scene_segmenter(**profile):
    """With the real scene. Its gates are `models.detect`, `models.reasoner` and `models.sam`."""
    models = LoadedModels(Profile(**profile), SceneReasoner(), BlobSam(), BlobDetector())
    return Segmenter(models, "fake")


class CommandReasoner(SceneReasoner):
    """Takes sentences about the cup and the bottle, and recalls those that are out of sight."""

    def decide(self, frame, state, interrupt, context):
        program = parse(state.query)
        named = [o for o in context.scene.objects if o.label == program.target.noun]
        gone = [o for o in remembered(context.scene) if o.label == program.target.noun]
        if program.last_seen and gone and not named:
            return Answer(last_seen=described(gone[0], gone[0].place, in_view=False))
        return Answer(tuple(Referent.of(one, 0.9, one.id) for one in named))


def command_segmenter():
    return Segmenter(LoadedModels(Profile(), CommandReasoner(), BlobSam(), BlobDetector()), "fake")
