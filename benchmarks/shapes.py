"""Generated clips of coloured discs, with queries that need no past, a short one or a long one.

The three discs arrive one a frame, in frames 0 to 2. On each later frame one moves right.
"""

import random
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from orvos_core.datasets import Dataset, Expression, Video

SIDE, RADIUS, FRAMES, FPS = 64, 8, 8, 4.0
FIRST_FRAME_OUT_OF_CONTEXT = 6
"""From here on, four context frames show all three discs and nothing of their arrival."""
COLOURS = {"red": (255, 0, 0), "green": (0, 255, 0), "blue": (0, 0, 255), "yellow": (255, 255, 0)}
_LANES = (11, 32, 53)
_PLACES = range(10, 55, 11)


class Shapes(Dataset):
    def __init__(self, split: str, clips: int) -> None:
        self.root = Path(split)
        self.videos = {name: _video(name) for name in (f"{split}-{i}" for i in range(clips))}

    def image_file(self, video, frame):
        raise NotImplementedError("these frames are drawn, not read")

    def image(self, video, frame):
        rgb = np.full((SIDE, SIDE, 3), 64, np.uint8)
        for colour, centre in _script(video)[0][int(frame)].items():
            cv2.circle(rgb, centre, RADIUS, COLOURS[colour], -1)
        return rgb

    def truth(self, video, expression_id, frame):
        centres, referents = _script(video)
        mask = np.zeros((SIDE, SIDE), np.uint8)
        if centre := centres[int(frame)].get(referents[expression_id][int(frame)]):
            cv2.circle(mask, centre, RADIUS, 1, -1)
        return mask > 0

    def facts(self, video, frame):
        """Two numbers a colour: whether its disc is in view, and if so how far right."""
        centres = _script(video)[0][int(frame)]
        rows = [
            (1, centres[c][0] / _PLACES.step - 2.5) if c in centres else (-1, 0) for c in COLOURS
        ]
        return np.ravel(rows).astype(np.float32)

    def check(self, video):
        _script(video)


class Stills(Shapes):
    """Single frames with the colour query alone: nothing in them is about time."""

    def __init__(self, split: str, clips: int) -> None:
        super().__init__(split, clips)
        for number, video in enumerate(self.videos.values()):
            video.frames = [video.frames[number % FRAMES]]
            video.expressions = {"colour": video.expressions["colour"]}


def _video(name):
    colour = _script(name)[1]["colour"][0]
    expressions = {
        "colour": Expression(exp=f"the {colour} one", category="colour"),
        "moving": Expression(exp="the one that is moving", category="motion"),
        "first": Expression(exp="the one that came first", category="long-range"),
        "last": Expression(exp="the one that came last", category="long-range"),
    }
    return Video(frames=[str(t) for t in range(FRAMES)], expressions=expressions, fps=FPS)


@cache
def _script(name):
    """Each frame's centres by colour, and each query's colour by frame."""
    rng = random.Random(name)
    arrivals = rng.sample(list(COLOURS), 3)
    lanes = dict(zip(arrivals, rng.sample(_LANES, 3), strict=True))
    places = {colour: rng.choice(_PLACES[:-2]) for colour in arrivals}
    centres, movers, mover = [], [], None
    for t in range(FRAMES):
        if t >= 3:
            mover = rng.choice([colour for colour in arrivals if places[colour] < _PLACES[-1]])
            places[mover] += _PLACES.step
        centres.append({colour: (places[colour], lanes[colour]) for colour in arrivals[: t + 1]})
        movers.append(mover)
    return centres, {
        "colour": [rng.choice(list(COLOURS))] * FRAMES,
        "moving": movers,
        "first": [arrivals[0]] * FRAMES,
        "last": [arrivals[min(t, 2)] for t in range(FRAMES)],
    }
