"""Clips of things that are cut from photos, and that move and bend in front of another photo."""

import json
from collections import defaultdict
from typing import NamedTuple

import cv2
import numpy as np
from scipy.interpolate import PchipInterpolator

from benchmarks.identity.sensors import LIGHTS, Sensor
from orvos_core.datasets import rle, tracked
from orvos_core.perception.vocabulary import BACKDROP
from orvos_core.types.geometry import Box, bounds, pixel_grid
from orvos_core.video.images import read_rgb

SIZE = np.array([512, 384])
FPS, SECONDS = 8, 10
LEAST_AREA_PX = 2500


class Cutout(NamedTuple):
    name: str
    rgb: np.ndarray
    mask: np.ndarray


class Photos:
    """Those of one split of COCO, but for any that a trial shows."""

    def __init__(self, data, split):
        self.folder = data / "coco" / split
        records = json.loads((data / f"coco/annotations/instances_{split}.json").read_bytes())
        trials = {path.stem[-12:].lstrip("0") for path in data.glob("people/images/*")}
        self.images = {one["id"]: one for one in records["images"] if str(one["id"]) not in trials}
        names = {one["id"]: one["name"] for one in records["categories"]}
        self.things, self.loose = defaultdict(list), defaultdict(list)
        for one in sorted(records["annotations"], key=lambda one: -one["area"]):
            name, image = names[one["category_id"]], self.images.get(one["image_id"])
            if image and not one["iscrowd"] and name not in BACKDROP:
                self.things[one["image_id"]].append(one | {"name": name})
                if one["area"] > max(LEAST_AREA_PX, np.prod(one["bbox"][2:]) / 3):
                    self.loose[name].append(one | {"name": name})

    def scenery(self, chance, names):
        """A photo and its things' numbers, which go on from those of `names`."""
        id_ = chance.choice([*self.things])
        rgb = read_rgb(self.folder / self.images[id_]["file_name"])
        ids = np.zeros(rgb.shape[:2], np.uint8)
        for one in self.things[id_]:
            names.append(one["name"])
            ids[rle.decode(one["segmentation"], ids.shape, "")] = len(names)
        return rgb, ids

    def cutout(self, one):
        rgb = read_rgb(self.folder / self.images[one["image_id"]]["file_name"])
        mask = rle.decode(one["segmentation"], rgb.shape[:2], "")
        place = Box.around(mask).slices
        return Cutout(one["name"], rgb[place], mask[place])

    def cast(self, chance):
        """Three of a kind, of which two may be twins or differ only in colour, and two others."""
        every = [one for some in self.loose.values() for one in some]
        kind = self.loose[chance.choice(every)["name"]]
        chosen = [*chance.permutation(kind)[:3], *chance.choice(every, 2)]
        first, *rest = map(self.cutout, chosen)
        alike = [first, first._replace(rgb=first.rgb[..., ::-1]), rest[0], rest[0]]
        return [first, alike[chance.integers(len(alike))], *rest[1:]]


def wandering(chance, low, high, step_s):
    """A smooth path through random values, which rests at some."""
    times = np.cumsum([0, *chance.uniform(step_s / 2, 2 * step_s, 24)])
    values = chance.uniform(low, high, (len(times), *np.shape(low)))
    for number in np.flatnonzero(chance.random(len(times) - 1) < 0.35):
        values[number + 1] = values[number]
    return PchipInterpolator(times, values)


class Actor:
    """It wanders in and out of the view, turns and bends, and may be gone for a while."""

    def __init__(self, cutout, chance):
        self.cutout, life = cutout, chance.choice([0.1, 0.6, 1])
        self.side_px = chance.uniform(0.12, 0.45) * SIZE[1]
        self.path = wandering(chance, [-0.15, 0], [1.15, 1], chance.choice([1.5, 2.5, 4]))
        self.pose = wandering(chance, [-life] * 7, [life] * 7, 1)
        self.gone_s = chance.uniform(-3, 9) + np.array([0, chance.uniform(0.5, 6)])
        self.leap_s, self.is_turned = chance.choice([0, 5]), chance.random() < life / 2
        self.phases = chance.uniform(0, 2 * np.pi, 2)

    def stand(self, chance):
        """It stays where it is, and there may be far to one side."""
        place, pose = chance.uniform([-0.6, 0.15], [1.6, 0.85]), self.pose(0)
        self.path, self.pose, self.gone_s = lambda _: place, lambda _: pose, (np.inf, np.inf)
        self.side_px = chance.choice([0.15, 0.2]) * SIZE[1]

    def draw(self, rgb, ids, number, stamp_s, shift_px):
        if self.gone_s[0] <= stamp_s < self.gone_s[1]:
            return
        is_back, (_, own, mask) = stamp_s >= self.gone_s[1], self.cutout
        centre = self.path(stamp_s + is_back * self.leap_s) * SIZE + shift_px
        zoom, turn, squash, *bend, light, tint = self.pose(stamp_s + is_back * self.leap_s)
        scale = self.side_px / np.sqrt(mask.size) * np.exp(zoom * 0.4)
        reach = scale * np.hypot(*mask.shape) * 0.7
        window = Box(*map(round, [*centre - reach, *centre + reach])).intersect(bounds(rgb))
        if not window.area:
            return
        places = (pixel_grid(ids[window.slices]) + window[:2] - centre) / self.side_px
        places += 0.12 * np.array(bend) * np.sin(5 * places[..., ::-1] + self.phases + 6 * tint)
        places = places @ cv2.getRotationMatrix2D((0, 0), 20 * turn, self.side_px / scale)[:, :2]
        places[..., 0] *= np.exp(squash * 0.4) * (-1 if is_back and self.is_turned else 1)
        places = (places + np.array(mask.shape[::-1]) / 2).astype(np.float32)
        inside = cv2.remap(mask.view(np.uint8), places, None, cv2.INTER_NEAREST) > 0
        gains = np.exp(0.3 * light + 0.06 * tint * np.array([1, 0, -1]))
        pixels = cv2.remap(own, places, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        rgb[window.slices][inside] = (pixels[inside] * gains).clip(0, 255)
        ids[window.slices][inside] = number


def record(photos, name, number, out, is_row=False):
    """One clip. The camera stands, pans or shakes, and may cut to another photo.

    In a row, twins stand still while the camera sweeps past them.
    """
    kind = "row" if is_row else "collage"
    chance, folder = np.random.default_rng(number), out / f"{name}-{number:03}-{kind}"
    actors = [Actor(cutout, chance) for cutout in photos.cast(chance)]
    names, light = [one.cutout.name for one in actors], LIGHTS[number % len(LIGHTS)]
    sensor, sway = Sensor(chance, light, SECONDS), chance.choice([0, 0, 0.4, 1, 1])
    view = wandering(chance, [0.5 - sway / 2] * 3, [0.5 + sway / 2] * 3, 2)
    shake_px, cut_s = chance.choice([0, 0, 2, 5]), chance.uniform(3, 30)
    if is_row:
        for actor, twin in zip(actors, [0, 0, 0, -1, -1], strict=False):
            actor.cutout = actors[twin].cutout
            actor.stand(chance)
        sway, cut_s, names = 3, np.inf, [one.cutout.name for one in actors]
        ends = chance.permutation([0.15, 0.85])[[0, 1, 0]]
        view = PchipInterpolator([0, 5, 10], [(x, chance.uniform(0.45, 0.55), 0.5) for x in ends])
    sceneries, stamps = [photos.scenery(chance, names) for _ in range(2)], []
    for index in range(FPS * SECONDS):
        stamps.append(stamp_s := index / FPS)
        photo, owners = sceneries[stamp_s >= cut_s]
        *place, zoom = view(stamp_s)
        extent = np.array(owners.shape[::-1])
        scale = max(SIZE / extent) * (1.1 + sway * (0.6 + zoom / 2))
        corner = place * (extent * scale - SIZE) + chance.normal(0, shake_px, 2)
        warp = np.column_stack([np.eye(2) * scale, -corner])
        rgb = cv2.warpAffine(photo, warp, SIZE, borderMode=cv2.BORDER_REPLICATE)
        ids = cv2.warpAffine(owners, warp, SIZE, flags=cv2.INTER_NEAREST)
        for own, actor in enumerate(actors, 1):
            acted_s = stamp_s + 12 * (stamp_s >= cut_s)
            actor.draw(rgb, ids, own, acted_s, (extent * scale - SIZE) / 2 - corner)
        tracked.write_frame(folder, index, sensor.colour(rgb, stamp_s), ids, None)
    frames = [{"stamp_s": stamp_s, "held": []} for stamp_s in stamps]
    kinds = {"camera": kind, "light": light}
    tracked.write_index(folder, kinds=kinds, names=names, intrinsics=None, frames=frames)
