"""A room seen by a camera that moves, with exact depth. z is up, and the wall is at y = 4 m."""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from harness.ball import INTRINSICS
from harness.fakes import COLOURS
from orvos_core import Depth, Intrinsics
from orvos_core.types.geometry import pixel_grid

_TEXTURE = np.random.default_rng(0).integers(30, 220, (128, 128), np.uint8)
_LOOKING_ALONG_Y = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])


class Block(NamedTuple):
    centre: tuple
    size: tuple = (0.12, 0.12, 0.12)
    yaw_deg: float = 0
    colour: str = "red"

    @property
    def rotation(self):
        return Rotation.from_euler("z", self.yaw_deg, degrees=True).as_matrix()


def camera_at(x=0.0, y=0.0, z=0.5, yaw_deg=0.0, pitch_deg=-15.0):
    """The optical frame's pose. With no yaw it faces the wall, and a positive one turns it left."""
    pose, turn = np.eye(4), Rotation.from_euler("xz", [pitch_deg, yaw_deg], degrees=True)
    pose[:3, :3], pose[:3, 3] = turn.as_matrix() @ _LOOKING_ALONG_Y, (x, y, z)
    return pose


@cache
def _lens(zoom, distortion):
    """A flat depth image, and each pixel's ray."""
    intrinsics = Intrinsics(*np.multiply(INTRINSICS, zoom).tolist())
    flat = Depth(np.ones((240 * zoom, 320 * zoom), np.float32), intrinsics, distortion)
    return flat, flat.points(pixel_grid(flat.metres).reshape(-1, 2), flat.metres.ravel())


def view(pose, *blocks, distortion=None, zoom=1):
    """The image, and its depth."""
    flat, own_rays = _lens(zoom, distortion)
    rays, eye, shape = pose[:3, :3] @ own_rays.T + 1e-9, pose[:3, 3:], flat.metres.shape
    # Rays that meet neither the floor nor the wall end on a far dome.
    hits = np.stack([-eye[2] / rays[2], (4 - eye[1]) / rays[1], 6 + 0 * rays[0]])
    metres = np.where(hits > 0, hits, np.inf).min(axis=0)
    x, y, z = ((eye + rays * metres) * 8).reshape(3, *shape).astype(np.float32)
    grey = cv2.remap(_TEXTURE, x, y + z, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
    rgb = np.repeat(grey.reshape(-1, 1), 3, axis=1)
    for block in blocks:
        start, along = block.rotation.T @ (eye - np.c_[list(block.centre)]), block.rotation.T @ rays
        first, second = ((side * np.c_[list(block.size)] / 2 - start) / along for side in (-1, 1))
        near, far = np.minimum(first, second).max(axis=0), np.maximum(first, second).min(axis=0)
        is_hit = (near > 0) & (near < far) & (near < metres)
        metres[is_hit], rgb[is_hit] = near[is_hit], COLOURS[block.colour]
    return rgb.reshape(*shape, 3), replace(flat, metres=metres.reshape(shape).astype(np.float32))
