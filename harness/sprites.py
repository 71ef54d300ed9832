"""Textured rectangles on a textured ground, and a detector that boxes what shows of each."""

import itertools
import zlib
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from orvos_core.config.select import SelectConfig
from orvos_core.perception.vocabulary import NOUNS
from orvos_core.tracking.objects import Crop
from orvos_core.tracking.scene import SceneTracker
from orvos_core.tracking.sightings import Detection
from orvos_core.types.geometry import Box, bounds
from orvos_core.video.frames import FrameSource

RED, GREEN, BLUE = (230, 30, 30), (30, 210, 40), (40, 60, 240)
YELLOW, SKIN, PURPLE = (240, 220, 30), (240, 170, 120), (150, 30, 200)
STEP_S = 0.25
_LEAST_SHOWN = 0.3
_GROUND_CELL_PX = 8


@dataclass
class Sprite:
    """Two with the same noun and colour look exactly alike."""

    noun: str
    box: Box
    colour: tuple = RED
    is_detected: bool = True
    taken_for: str = ""
    """What the detector now calls it, if not its noun."""
    objectness: float = 0.9

    def __post_init__(self):
        self.box = Box(*self.box)


@cache
def _texture(colour):
    shades = np.random.default_rng(colour).uniform(0.55, 1, (6, 6, 1))
    return (shades * colour).astype(np.uint8)


@cache
def _ground(seed, width, height):
    cells = height // _GROUND_CELL_PX + 2, width // _GROUND_CELL_PX + 2
    coarse = np.random.default_rng(seed).integers(40, 210, cells, np.uint8)
    return np.repeat(cv2.resize(coarse, (width, height))[..., None], 3, axis=2)


@cache
def _descriptor(noun):
    vector = np.random.default_rng(zlib.crc32(noun.encode())).normal(size=64)
    return (vector / np.linalg.norm(vector)).astype(np.float32)


class MadeSightings:
    faint = np.zeros((0, 4), np.float32)

    def __init__(self, frame, sprites):
        """`sprites` are by their boxes."""
        self._picture, self._sprites, self.proposals = frame.keyframe, sprites, list(sprites)

    def detection(self, box):
        sprite, scores = self._sprites[box], np.zeros(len(NOUNS), np.float32)
        scores[NOUNS.index(sprite.taken_for or sprite.noun)] = 1
        return Detection(
            box, sprite.objectness, scores, _descriptor(sprite.noun), sprite.noun == "robot arm"
        )

    def evidence(self, box):
        return self._sprites[box].noun

    def crop(self, box):
        return Crop(self._picture, box, lambda: _descriptor(""))


class Stage:
    """Sprites by name, the last in front, seen by a real `SceneTracker`."""

    def __init__(self, size=(320, 240), **sprites):
        self.size, self.sprites = size, sprites
        self.pan_px, self.ground, self.stamp_s = 0, 0, -STEP_S
        self.gain = 1
        """Of the light: one number, or one for each row."""
        self.tracker = SceneTracker(self.detect, SelectConfig(), itertools.count(1))
        self.ids = {}
        """Every id that each sprite has had."""
        self._source = FrameSource()

    def observe(self, after_s=STEP_S):
        """The next frame, which the tracker is not given."""
        (width, height), self.stamp_s = self.size, self.stamp_s + after_s
        rgb = np.roll(_ground(self.ground, 2 * width, height), -self.pan_px, 1)[:, :width].copy()
        owners, places = np.full((height, width), -1), {}
        for number, (name, sprite) in enumerate(self.sprites.items()):
            box = Box(*map(round, sprite.box.moved(-self.pan_px, 0)))
            if (seen := box.intersect(bounds(rgb))).area:
                pixels = cv2.resize(_texture(sprite.colour), (box.width, box.height))
                rgb[seen.slices] = pixels[seen.moved(-box.x0, -box.y0).slices]
                owners[seen.slices], places[name] = number, (number, seen, box.area)
        self.shown = {}
        for name, (number, seen, area) in places.items():
            own = owners[seen.slices] == number
            if own.sum() >= _LEAST_SHOWN * area:
                self.shown[name] = Box.around(own).moved(seen.x0, seen.y0)
        rgb = (rgb * np.reshape(self.gain, (-1, 1, 1))).clip(0, 255).astype(np.uint8)
        self.frame = self._source.observe(rgb, self.stamp_s)
        return self.frame

    def step(self, after_s=STEP_S):
        self.scene = self.tracker.update(self.observe(after_s))
        by_box = {one.box: one.id for one in self.scene.objects if not one.misses}
        for name, box in self.shown.items():
            if box in by_box and by_box[box] not in self.ids.setdefault(name, []):
                self.ids[name].append(by_box[box])
        return self

    def play(self, steps, pan_px=0, **moves):
        """Each named sprite goes (x, y) pixels a step."""
        for _ in range(steps):
            self.pan_px += pan_px
            for name, move in moves.items():
                self.sprites[name].box = self.sprites[name].box.moved(*move)
            self.step()
        return self

    def __getitem__(self, name):
        """The object with the sprite's first id, in view or not."""
        (one,) = (o for o in (*self.scene.objects, *self.scene.gone) if o.id == self.ids[name][0])
        return one

    def events(self, name):
        """Such as "TOUCHED hand", oldest first."""
        names = {id_: f" {name}" for name, ids in self.ids.items() for id_ in ids}
        return [e.kind.name + names.get(e.other, "") for e in self[name].history.events]

    def detect(self, frame, interrupt):
        interrupt()
        shown = {box: self.sprites[name] for name, box in self.shown.items()}
        return MadeSightings(frame, {box: one for box, one in shown.items() if one.is_detected})
