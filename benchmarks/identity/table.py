"""A simulated arm at a table of objects, drawn from a seed."""

import xml.etree.ElementTree as ET
from functools import partial
from typing import NamedTuple

import numpy as np
from robosuite.environments.manipulation.manipulation_env import ManipulationEnv
from robosuite.models import objects
from robosuite.models.arenas import TableArena
from robosuite.models.tasks import ManipulationTask
from robosuite.utils.mjcf_utils import xml_path_completion
from scipy.spatial.transform import Rotation

CONTROL_HZ = 20
TOP_M = 0.8
BIN_M = np.array([0.17, 0.17, 0.07])
COLOURS = {
    "red": (0.8, 0.1, 0.1, 1),
    "green": (0.1, 0.6, 0.2, 1),
    "blue": (0.1, 0.2, 0.8, 1),
    "yellow": (0.9, 0.8, 0.1, 1),
}
PLAIN = {
    "block": partial(objects.BoxObject, size=(0.02, 0.024, 0.024)),
    "cylinder": partial(objects.CylinderObject, size=(0.02, 0.035)),
}
TEXTURED = {
    "can": objects.CanObject,
    "milk carton": objects.MilkObject,
    "cereal box": objects.CerealObject,
    "bread": objects.BreadObject,
    "lemon": objects.LemonObject,
    "bottle": objects.BottleObject,
}
PLACES_M = [(x, y) for x in (-0.15, 0, 0.15) for y in (-0.15, 0, 0.15)]
BIN_PLACE_M = 0, 0.32
SETTLING_S, STEP_S = 2.0, 1.2
CARRYING_M = TOP_M + 0.25
OPEN, SHUT = -1, 1


class Stock(NamedTuple):
    """What a table is drawn from."""

    arms: tuple[str, ...]
    tops: tuple[str, ...]
    things: tuple[str, ...]


class Table(ManipulationEnv):
    """Six things, of which two are twins and two differ only in colour; a bin; and a screen."""

    def __init__(self, stock, seed):
        self.chance = chance = np.random.default_rng(seed)
        self.top, arm = chance.choice(stock.tops), str(chance.choice(stock.arms))
        twin, *others = chance.choice([n for n in stock.things if n in TEXTURED], 3, replace=False)
        plain = chance.choice([name for name in stock.things if name in PLAIN])
        alike = [f"{colour} {plain}" for colour in chance.choice([*COLOURS], 2, replace=False)]
        self.names = [*map(str, (twin, twin, *others, *alike)), "bin"]
        self.things = [made(name, f"thing{number}") for number, name in enumerate(self.names)]
        super().__init__(
            arm,
            use_camera_obs=False,
            has_offscreen_renderer=False,
            control_freq=CONTROL_HZ,
            ignore_done=True,
            seed=seed,
        )
        self._lay()

    def _load_model(self):
        super()._load_model()
        robot, arena = self.robots[0].robot_model, TableArena(table_full_size=(0.8, 1.0, 0.05))
        robot.set_base_xpos(robot.base_xpos_offset["table"](0.8))
        top = arena.asset.find("texture[@name='tex-ceramic']")
        top.set("file", xml_path_completion(f"textures/{self.top}.png"))
        screen = ET.SubElement(arena.worldbody, "body", name="screen", mocap="true", pos="0 0 -1")
        unfelt = {"contype": "0", "conaffinity": "0", "group": "1"}
        ET.SubElement(screen, "geom", unfelt, type="box", size=".003 .08 .2", material="walls_mat")
        self.model = ManipulationTask(arena, [robot], self.things)

    def reward(self, action=None):
        return 0

    def _lay(self):
        places = self.chance.permutation(PLACES_M) + self.chance.uniform(-0.02, 0.02, (9, 2))
        count, side = len(self.things) - 1, self.chance.choice([-1, 1])
        self.free_places = list(places[count:])
        yaws = [*self.chance.uniform(-np.pi, np.pi, count), 0]
        places = [*places[:count], side * np.array(BIN_PLACE_M)]
        for thing, place, yaw in zip(self.things, places, yaws, strict=True):
            height = TOP_M - thing.bottom_offset[2] + 0.002
            turn = Rotation.from_euler("z", yaw).as_quat(scalar_first=True)
            self.sim.data.set_joint_qpos(thing.joints[0], [*place, height, *turn])
        self.sim.forward()
        self._upright = self._hand()[1]
        for _ in self._go((-0.1, 0, CARRYING_M), OPEN, SETTLING_S):
            pass

    def position(self, thing):
        return self.sim.data.get_body_xpos(thing.root_body).copy()

    def states(self):
        """The numbers of the things of which each holds, counted from 1."""
        gripper, bin_ = self.robots[0].gripper["right"], self.things[-1]

        def is_in_bin(thing):
            off = np.abs(self.position(thing) - self.position(bin_))
            return thing is not bin_ and (off < BIN_M * (0.5, 0.5, 1)).all()

        tests = {
            "touched": partial(self.check_contact, gripper),
            "held": partial(self._check_grasp, gripper),
            "in_bin": is_in_bin,
        }
        numbered = [*enumerate(self.things, 1)]
        return {name: [n for n, thing in numbered if test(thing)] for name, test in tests.items()}

    def play(self):
        """The arm moves one thing to a free place and another into the bin. Yields at each step.

        Grasps are by friction, so some fail. `states` tells what really happened.
        """
        yield from self._go(self._hand()[0], OPEN)
        first, second = (self.things[n] for n in self.chance.permutation(len(self.things) - 1)[:2])
        yield from self._move(first, self.free_places[0])
        yield from self._move(second, self.position(self.things[-1])[:2])
        yield from self._go((-0.15, 0, CARRYING_M + 0.05), OPEN, 2 * STEP_S)

    def _move(self, thing, place):
        x, y, z = self.position(thing)
        grip_m = max(z, 2 * z - TOP_M - 0.03)
        self._upright = self._across(thing)
        yield from self._go((x, y, CARRYING_M), OPEN, 1.5 * STEP_S)
        yield from self._go((x, y, grip_m), OPEN)
        yield from self._go((x, y, grip_m), SHUT, 0.8)
        yield from self._go((x, y, CARRYING_M + 0.05), SHUT)
        yield from self._go((*place, CARRYING_M + 0.05), SHUT, 1.5 * STEP_S)
        yield from self._go((*place, grip_m + 0.015), SHUT)
        yield from self._go((*place, grip_m + 0.015), OPEN, 0.8)
        yield from self._go((*place, CARRYING_M), OPEN)

    def _across(self, thing):
        """The hand pointing down, with the least turn that shuts it on the thing's narrow side."""
        axes = self.sim.data.get_body_xmat(thing.root_body)
        narrow = axes[:, np.argmin(thing.get_bounding_box_half_size()[:2])]
        shutting = self._upright.as_matrix()[:, 0]
        yaw, wanted = np.arctan2(shutting[1], shutting[0]), np.arctan2(narrow[1], narrow[0])
        yaw += (wanted - yaw + np.pi / 2) % np.pi - np.pi / 2
        return Rotation.from_euler("xz", [np.pi, yaw])

    def _hand(self):
        site, data = self.robots[0].eef_site_id["right"], self.sim.data
        return data.site_xpos[site].copy(), Rotation.from_matrix(data.site_xmat[site].reshape(3, 3))

    def _go(self, goal, grip, seconds=STEP_S):
        start, steps = self._hand()[0], round(seconds * CONTROL_HZ)
        for step in range(1, steps + 1):
            position, turn = self._hand()
            wanted = start + (goal - start) * min(1.4 * step / steps, 1)
            # The controller takes shares of 5 cm and of half a radian.
            shift, spin = (wanted - position) / 0.025, (self._upright * turn.inv()).as_rotvec()
            self.step(np.clip([*shift, *spin, grip], -1, 1))
            yield


def made(name, key):
    if name == "bin":
        return objects.Bin(key, BIN_M, transparent_walls=False)
    if name in TEXTURED:
        return TEXTURED[name](key)
    colour, kind = name.split()
    return PLAIN[kind](key, rgba=COLOURS[colour])
