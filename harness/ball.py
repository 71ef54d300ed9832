"""A red ball before a wall, with exact depth."""

import numpy as np

from harness.fakes import COLOURS, scene
from orvos_core import Depth, Intrinsics

INTRINSICS = Intrinsics(300.0, 310.0, 158.0, 122.0)
WALL_M = 2.0


def ball(centre=(0.15, -0.08, 0.8), radius=0.06):
    """An image, its depth, and the points of the ball that the camera sees."""
    fx, fy, cx, cy = INTRINSICS
    v, u = np.indices((240, 320))
    rays = np.dstack([(u - cx) / fx, (v - cy) / fy, np.ones_like(u)])
    a, b = (rays**2).sum(axis=2), rays @ centre
    discriminant = b**2 - a * (np.dot(centre, centre) - radius**2)
    hit = discriminant > 0
    metres = np.where(hit, (b - np.sqrt(discriminant.clip(0))) / a, WALL_M).astype(np.float32)
    rgb = scene((320, 240))
    rgb[hit] = COLOURS["red"]
    return rgb, Depth(metres, INTRINSICS), (rays * metres[..., None])[hit]
