"""Generated clips of three discs, with queries that need no past, a short one or a long one.

Each disc has a lane. In every frame but the first, one of them steps left or right.
"""

import random
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from orvos_core.datasets import Dataset, Expression, Video

SIDE, RADIUS, FPS = 64, 8, 4.0
CONTEXT_FRAMES = 4
COLOURS = {"red": (255, 0, 0), "green": (0, 255, 0), "blue": (0, 0, 255), "yellow": (128, 127, 0)}
"""They, and the veil, are equally bright."""
LANES = {"top": 11, "middle": 32, "bottom": 53}
_VEIL = (85, 85, 85)
_PLACES = range(10, 55, 11)
_WORDINGS = {"left": "the left ones", "motion": "the one that is moving"}


class Task(NamedTuple):
    kinds: tuple[str, ...]
    frames: int = 8
    veil_chance: float = 0.0
    """That a spell begins in which all the discs are grey."""
    veil_frames: tuple[int, int] = 1, CONTEXT_FRAMES - 1
    recolours: bool = False
    """Whether the discs have new colours in each frame that is not veiled."""
    arrives: bool = False
    """Whether the discs come one by one in the first frames, so that some pictures have fewer."""


TASKS = {
    "plain": Task(("colour", "motion")),
    "veiled": Task(("colour",), veil_chance=0.6),
    "flickering": Task(("colour",), veil_chance=0.6, recolours=True),
    "long": Task(("colour",), 56, 0.4, (4, 10), recolours=True),
    "prelude": Task(("colour",), 992, 0.4, (4, 10), recolours=True),
    "stills": Task(("colour", "lane", "left"), 4, 0.3, arrives=True),
}


class Moment(NamedTuple):
    discs: tuple[tuple[int, tuple[int, int, int]] | None, ...]
    """The place and colour of each lane's."""
    referents: dict[str, list[int]]
    """The lanes that each kind of query names."""
    veiled_for: int


class Shapes(Dataset):
    def __init__(self, tasks: Sequence[str], split: str, clips: int) -> None:
        """The clips take the tasks in turn."""
        self.root = Path(split)
        names = (f"{tasks[i % len(tasks)]}-{split}-{i}" for i in range(clips))
        self.videos = {name: _video(name) for name in names}

    def image_file(self, video, frame):
        raise NotImplementedError("these frames are drawn, not read")

    def image(self, video, frame):
        rgb = np.full((SIDE, SIDE, 3), 16, np.uint8)
        for y, disc in zip(LANES.values(), moment(video, frame).discs, strict=True):
            if disc:
                cv2.circle(rgb, (disc[0], y), RADIUS, disc[1], -1)
        return rgb

    def truth(self, video, expression_id, frame):
        discs, referents, _ = moment(video, frame)
        shown = (i for i in referents[expression_id] if discs[i])
        return _drawn(tuple((discs[i][0], [*LANES.values()][i]) for i in shown))

    def facts(self, video, frame):
        """For each lane: whether it has a disc, how far right that is, and its colour."""
        rows = [
            (
                1,
                (disc[0] - SIDE / 2) / _PLACES.step,
                *(2 * (disc[1] == c) for c in COLOURS.values()),
            )
            if disc
            else (-1, 0, *[0] * len(COLOURS))
            for disc in moment(video, frame).discs
        ]
        return np.array(rows, np.float32)

    def check(self, video):
        _script(video)


class Stills(Shapes):
    """Single frames, asked for by colour or by place: nothing in them is about time."""

    def __init__(self, split: str, clips: int) -> None:
        super().__init__(["stills"], split, clips)
        for number, (name, video) in enumerate(self.videos.items()):
            video.frames = [video.frames[number % len(video.frames)]]
            if moment(name, video.frames[0]).veiled_for:
                del video.expressions["colour"]


def moment(video, frame):
    return _script(video)[1][int(frame)]


@cache
def _drawn(centres):
    mask = np.zeros((SIDE, SIDE), np.uint8)
    for centre in centres:
        cv2.circle(mask, centre, RADIUS, 1, -1)
    return mask > 0


def _video(name):
    wordings, moments = _script(name)
    expressions = {kind: _expression(wordings[kind], kind) for kind in _task(name).kinds}
    frames = [str(t) for t in range(len(moments))]
    return Video.model_construct(frames=frames, expressions=expressions, fps=FPS)


@cache
def _expression(wording, kind):
    return Expression(exp=wording, category=kind)


def _task(name):
    return TASKS[name.partition("-")[0]]


@cache
def _script(name):
    """Each kind's query, and the moments."""
    rng, task = random.Random(name), _task(name)
    colours = rng.sample(list(COLOURS), 3)
    arrivals = rng.sample(range(3), 3) if task.arrives else []
    places = [rng.choice(_PLACES) for _ in LANES]
    colour, lane = rng.choice(list(COLOURS)), rng.randrange(3)
    moments, veiled_for, spell = [], 0, 0
    for t in range(task.frames):
        is_under_way = t >= max(len(arrivals), 1)
        movers = [rng.randrange(3)] if is_under_way else []
        for i in movers:
            places[i] = rng.choice([x for x in _PLACES if abs(x - places[i]) == _PLACES.step])
        if not spell and is_under_way and rng.random() < task.veil_chance:
            spell = rng.randint(*task.veil_frames)
        if veiled_for < spell:
            veiled_for += 1
        else:
            veiled_for = spell = 0
            colours = rng.sample(list(COLOURS), 3) if task.recolours else colours
        discs = tuple(
            (x, _VEIL if veiled_for else COLOURS[own]) if i not in arrivals[t + 1 :] else None
            for i, (x, own) in enumerate(zip(places, colours, strict=True))
        )
        referents = {
            "colour": [i for i, own in enumerate(colours) if own == colour],
            "lane": [lane],
            "left": [i for i, x in enumerate(places) if x <= SIDE / 2],
            "motion": movers,
        }
        moments.append(Moment(discs, referents, veiled_for))
    wordings = {"colour": f"the {colour} one", "lane": f"the {[*LANES][lane]} one"}
    return _WORDINGS | wordings, moments
