"""What real cameras add to a rendering: changes of light, and noise in colour, depth and pose."""

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

LIGHTS = ("steady", "step", "dark", "bands")
DARK_S = 1.0
GRAIN = 2.0
"""In levels of 255."""
DEPTH_NOISE = 0.003
"""In metres at 1 m. It grows with the square of the distance, as a stereo camera's does."""
EDGE_M = 0.03
DRIFT_M, DRIFT_RAD, JUMP_M = 0.0005, 0.0005, 0.1


class Sensor:
    def __init__(self, chance, light, seconds=20):
        self.chance, self.light = chance, light
        self.change_s, self.gain = chance.uniform(3, seconds - 2), chance.choice([0.5, 0.7, 1.4])
        self.jump_s = chance.uniform(3, 18) if chance.random() < 0.25 else np.inf
        self.error = np.zeros(6)

    def colour(self, rgb, stamp_s):
        rows, since_s = np.linspace(0, 1, len(rgb))[:, None, None], stamp_s - self.change_s
        gain = {
            "steady": 1,
            "step": self.gain if since_s >= 0 else 1,
            "dark": 0.04 if 0 <= since_s < DARK_S else 1,
            "bands": 0.85 + 0.15 * np.sin(2 * np.pi * (3 * rows + 1.3 * stamp_s)),
        }[self.light]
        grain = GRAIN * self.chance.standard_normal(rgb.shape, np.float32)
        return np.clip(rgb * np.float32(gain) + grain, 0, 255).astype(np.uint8)

    def depth(self, metres):
        """With holes along the edges."""
        noise = DEPTH_NOISE * metres**2 * self.chance.standard_normal(metres.shape, np.float32)
        steps = cv2.morphologyEx(metres, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
        return np.where(steps > EDGE_M * metres, 0, metres + noise)

    def pose(self, pose, stamp_s):
        """It drifts, and may jump once, as when a map closes a loop."""
        self.error += self.chance.normal(0, [DRIFT_M] * 3 + [DRIFT_RAD] * 3)
        measured = pose.copy()
        measured[:3, 3] += self.error[:3] + np.array([JUMP_M * (stamp_s >= self.jump_s), 0, 0])
        measured[:3, :3] = Rotation.from_rotvec(self.error[3:]).as_matrix() @ pose[:3, :3]
        return measured
