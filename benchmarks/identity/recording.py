"""Films an episode at the table with a fixed, a moving and a wrist camera."""

import cv2
import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks.identity.sensors import LIGHTS, Sensor
from benchmarks.identity.table import CONTROL_HZ, TOP_M, Stock, Table
from orvos_core.datasets import tracked

SPLITS = {
    "design": Stock(
        ("Panda", "Kinova3"),
        ("ceramic", "light-wood", "gray-felt", "steel-scratched", "wood-tiles"),
        ("can", "milk carton", "bread", "lemon", "block"),
    ),
    "aside": Stock(
        ("UR5e", "IIWA"),
        ("dark-wood", "gray-woodgrain", "cream-plaster"),
        ("can", "cereal box", "bottle", "bread", "cylinder"),
    ),
}
"""Those that are set aside have arms, table tops and three things of their own."""
CAMERAS = {"fixed": "frontview", "moving": "sideview", "wrist": "robot0_eye_in_hand"}
WIDTH, HEIGHT, FPS = 640, 480, 10
MIDDLE = np.array([0, 0, TOP_M + 0.05])
ABSENCES_S = 3, 10
TURNING_S = 1.5
TO_OPTICAL = np.diag([1, -1, -1])
"""MuJoCo's cameras look along -z, with y up."""


class Staging:
    """Where the outside cameras and the screen are. Each camera loses sight of things once."""

    def __init__(self, chance):
        self.fixed, self.moving = chance.uniform((-0.9, 0.5, 0.85), (0.9, 0.9, 1.1), (2, 3))
        self.starts_s, self.absence_s = chance.uniform(2, 8, 2), chance.choice(ABSENCES_S)
        self.sway_hz, self.side = chance.uniform(0.05, 0.15), chance.choice([-1, 1])

    def set(self, model, data, stamp_s):
        screened, turned = (self._away(stamp_s - start_s) for start_s in self.starts_s)
        eye = aim(model.camera(CAMERAS["fixed"]), *self.fixed)
        sway = np.sin(2 * np.pi * self.sway_hz * stamp_s * np.array([1, 1.7, 0.6]))
        orbit = self.moving + sway * (0.4, 0.08, 0.1)
        aim(model.camera(CAMERAS["moving"]), *orbit, pan=self.side * 1.2 * turned)
        facing = Rotation.from_euler("z", self.fixed[0])
        beside = facing.apply((0, self.side * (0.03 + 0.5 * (1 - screened)), 0))
        screen = model.body("screen").mocapid
        data.mocap_pos[screen] = (eye + MIDDLE) / 2 + beside if screened else (0, 0, -1)
        data.mocap_quat[screen] = facing.as_quat(scalar_first=True)
        mujoco.mj_kinematics(model, data)
        mujoco.mj_camlight(model, data)

    def _away(self, since_s):
        """Rises to 1, stays there for the absence, and falls."""
        times = np.cumsum([0, TURNING_S, self.absence_s, TURNING_S])
        return np.interp(since_s, times, [0, 1, 1, 0])


def aim(camera, azimuth, elevation, distance_m, pan=0):
    """At the middle of the table, but for the pan. Gives its position."""
    turn = Rotation.from_euler("xz", [np.pi / 2 - elevation, azimuth + np.pi / 2])
    camera.pos = MIDDLE + turn.apply((0, 0, distance_m))
    camera.quat = (Rotation.from_euler("z", pan) * turn).as_quat(scalar_first=True)
    return camera.pos


def owners(table, model):
    """The number in `ids` of each geom, and last that of no geom."""
    numbers = {thing.root_body: number for number, thing in enumerate(table.things, 1)}
    numbers |= {"world": 0, "table": 0, "screen": tracked.SCREEN}

    def owner(body):
        part = tracked.GRIPPER if model.body(body).name.startswith("gripper") else tracked.ARM
        return numbers.get(model.body(model.body_rootid[body]).name, part)

    return np.array([*map(owner, model.geom_bodyid), 0], np.uint8)


def rendered(renderer, data, camera):
    """Colour, depth and geoms, without the shapes that are only for collisions."""
    options = mujoco.MjvOption()
    options.geomgroup[0] = options.sitegroup[:] = 0
    renderer.update_scene(data, camera, options)
    renderer.scene.flags[mujoco.mjtRndFlag.mjRND_REFLECTION] = False
    rgb = cv2.GaussianBlur(renderer.render(), (3, 3), 0.6)
    renderer.enable_depth_rendering()
    depth_m = renderer.render()
    renderer.enable_segmentation_rendering()
    geoms = renderer.render()[..., 0]
    renderer.disable_segmentation_rendering()
    return rgb, depth_m, geoms


def optical_pose(camera):
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = camera.xmat.reshape(3, 3) @ TO_OPTICAL, camera.xpos
    return pose


def record(split, number, out):
    """Three clips. The same split and number give the same episode."""
    table = Table(SPLITS[split], seed=number + 10**6 * [*SPLITS].index(split))
    model, data, light = table.sim.model._model, table.sim.data._data, LIGHTS[number % len(LIGHTS)]
    staging, ids_of = Staging(table.chance), owners(table, model)
    sensors = {kind: Sensor(table.chance, light) for kind in CAMERAS}
    folders = {kind: out / f"{split}-{number:03}-{kind}" for kind in CAMERAS}
    frames = {kind: [] for kind in CAMERAS}
    model.vis.quality.offsamples = 0  # Several samples to a pixel would blend the ids.
    with mujoco.Renderer(model, HEIGHT, WIDTH) as renderer:
        for step, _ in enumerate(table.play()):
            if step % (CONTROL_HZ // FPS):
                continue
            staging.set(model, data, stamp_s := step / CONTROL_HZ)
            truth = table.states() | {"positions": [[*table.position(t)] for t in table.things]}
            for kind, sensor in sensors.items():
                rgb, depth_m, geoms = rendered(renderer, data, CAMERAS[kind])
                images = sensor.colour(rgb, stamp_s), ids_of[geoms], sensor.depth(depth_m)
                tracked.write_frame(folders[kind], len(frames[kind]), *images)
                pose = optical_pose(data.camera(CAMERAS[kind]))
                poses = {"pose": sensor.pose(pose, stamp_s).tolist(), "true_pose": pose.tolist()}
                frames[kind].append({"stamp_s": stamp_s} | poses | truth)
    for kind, folder in folders.items():
        focal = HEIGHT / 2 / np.tan(np.radians(model.camera(CAMERAS[kind]).fovy[0]) / 2)
        tracked.write_index(
            folder,
            kinds={"camera": kind, "light": light, "arm": table.robots[0].name},
            names=table.names,
            intrinsics=[focal, focal, (WIDTH - 1) / 2, (HEIGHT - 1) / 2],
            frames=frames[kind],
        )
