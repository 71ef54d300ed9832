"""A stream under random frames, stamps, queries, locks, resets and model faults."""

import gc
import time

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

from harness.fakes import COLOURS, colour_segmenter, mask_of, scene, scene_segmenter
from orvos_core import State
from orvos_core.video.frames import Frame

SIZES = (96, 72), (120, 72)
TRACKED_S, REASONED_S, GRACE_FRAMES = 0.5, 1.0, 5
MAX_FRAMES = 80
SLACK_S = 0.1
"""A stamp that repeats or jitters still takes a frame's time."""


def frames_alive():
    return sum(type(thing) is Frame for thing in gc.get_objects())


class Streaming(RuleBasedStateMachine):
    def __init__(self, make, pacing):
        super().__init__()
        self.frames_before = frames_alive()
        segmenter = make(max_tracked_age_s=TRACKED_S, max_reasoned_age_s=REASONED_S)
        models = segmenter.models
        self.gates = list(filter(None, [models.detect, models.reasoner, models.sam]))
        self.stream, self.is_live = segmenter.stream("red", pacing), pacing == "live"
        self.query, self.locked, self.result = "red", None, None
        self.stamp_s, self.size, self.seed, self.lefts = (
            1000.0,
            SIZES[0],
            0,
            {"red": 10, "green": 50},
        )
        self.rgb, self.sequence = None, 0
        self.views = []
        """The first and last stamps of each run of equal images."""
        self.owners, self.unseen = {}, dict.fromkeys(COLOURS, 0)

    @rule(frames=st.integers(1, 10), speed=st.integers(-2, 2))
    def play(self, frames, speed):
        for _ in range(frames):
            self.lefts = {name: min(max(x + speed, 0), 70) for name, x in self.lefts.items()}
            self.step(1 / 30)

    @rule(elapsed_s=st.sampled_from([0, -0.001, -5, 0.3, 0.7, 5]))
    def skip(self, elapsed_s):
        self.step(1 / 30)
        self.sequence += elapsed_s < -1
        self.step(elapsed_s)

    @rule(name=st.sampled_from(list(COLOURS)), left=st.integers(0, 70))
    def take_or_put(self, name, left):
        if self.lefts.pop(name, None) is None:
            self.lefts[name] = left
        self.play(GRACE_FRAMES + 2, 0)

    @rule(size=st.sampled_from(SIZES), seed=st.integers(0, 1))
    def cut_or_resize(self, size, seed):
        self.sequence += size != self.size
        self.size, self.seed = size, seed
        self.step(1 / 30)

    @rule(query=st.sampled_from(["red", "green", "mauve", ""]))
    def ask(self, query):
        self.stream.set_query(query)
        if query != self.query:
            self.query, self.locked, self.result = query, None, None
        self.play(4, 0)

    @rule()
    def lock(self):
        """Not a precondition, which live would depend on timing."""
        self.play(4, 0)
        if self.result.present:
            self.stream.lock(self.result.instances[0])
            self.locked = self.result.instances[0].id

    @rule()
    def unlock(self):
        self.stream.unlock()
        self.locked = None

    @rule()
    def reset(self):
        self.stream.reset()
        self.sequence, self.result = self.sequence + 1, None

    @rule(index=st.integers(0, 2), hangs=st.booleans(), frames=st.sampled_from([2, 10, 40]))
    def break_a_model(self, index, hangs, frames):
        gate = self.gates[index % len(self.gates)]
        if hangs and self.is_live:
            gate.open.clear()
        else:
            gate.error = RuntimeError("out of memory")
        for speed in (1, -1):
            self.play(frames // 2, speed)
        gate.error = None
        gate.open.set()

    def step(self, elapsed_s):
        tops = {"red": 8, "green": 42}
        boxes = {name: (x, tops[name], x + 20, tops[name] + 20) for name, x in self.lefts.items()}
        rgb, last = scene(self.size, self.seed, **boxes), self.rgb
        self.rgb, self.stamp_s = rgb, self.stamp_s + elapsed_s
        if elapsed_s < -1:
            self.views.clear()
        is_same = self.views and np.array_equal(last, rgb)
        self.views.append((self.views.pop()[0] if is_same else self.stamp_s, self.stamp_s))
        self.unseen = {name: 0 if name in boxes else n + 1 for name, n in self.unseen.items()}
        result = self.result = self.stream.step(rgb, self.stamp_s)
        time.sleep(0.002 * self.is_live)

        assert (result.query, result.stamp_s, result.shape) == (
            self.query,
            self.stamp_s,
            rgb.shape[:2],
        )
        assert result.locked == self.locked
        assert (result.state is State.NO_QUERY) == (not self.query)
        if result.present:
            self.check_present(result, elapsed_s)

    def check_present(self, result, elapsed_s):
        assert elapsed_s
        assert self.unseen[self.query] <= GRACE_FRAMES
        (other,) = COLOURS.keys() - {self.query}
        assert (result.mask & mask_of(self.rgb, other)).sum() < result.mask.sum() / 2
        ages = [
            (result.tracked_age, TRACKED_S),
            (result.reasoned_age * (not self.locked), REASONED_S),
        ]
        for age_s, limit_s in ages:
            assert age_s <= limit_s or self.has_been_still(age_s, limit_s)
        for instance in result.instances:
            assert self.locked in (None, instance.id)
            owner = self.query, self.sequence
            assert self.owners.setdefault(instance.id, owner) == owner

    def has_been_still(self, age_s, limit_s):
        """Whether the view stayed as the model saw it until within the limit."""
        return any(
            began_s - SLACK_S <= self.stamp_s - age_s
            and self.stamp_s - ended_s <= limit_s + SLACK_S
            for began_s, ended_s in self.views
        )

    def teardown(self):
        held = frames_alive() - self.frames_before
        self.stream.close()
        assert held < MAX_FRAMES


@pytest.mark.parametrize("make", [colour_segmenter, scene_segmenter])
@pytest.mark.parametrize("pacing", ["lockstep", "live"])
def test_a_stream_keeps_its_promises(pacing, make):
    gc.freeze()  # So that counting frames does not go through all that torch has made.
    try:
        quick = settings(max_examples=12, stateful_step_count=20)
        run_state_machine_as_test(lambda: Streaming(make, pacing), settings=quick)
    finally:
        gc.unfreeze()
