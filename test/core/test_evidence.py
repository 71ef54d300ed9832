"""`PRESENT` is backed by the frame's own pixels, and by a camera that is really delivering."""

import itertools

import cv2
import numpy as np
import pytest
from skimage import data as pictures

from harness.fakes import colour_segmenter, mask_of, scene, scene_segmenter, wait_for
from orvos_core import Camera, Instance, Source, State
from orvos_core.engine.backlog import Backlog
from orvos_core.tracking.continuity import LastSeen
from orvos_core.types.geometry import Box
from orvos_core.video.images import read_rgb

RED, BARE = scene(red=(60, 40, 100, 80)), scene()
DEADLINE = 6


def noisy(rgb, seed=0):
    return (rgb + np.random.default_rng(seed).normal(0, 5, rgb.shape)).clip(0, 255).astype(np.uint8)


class Rig:
    """A stream at 30 Hz that has found the red object."""

    def __init__(self, make, pacing):
        segmenter = make()
        self.gates = segmenter.models.reasoner, segmenter.models.sam
        self.stream, self.stamp_s = segmenter.stream("red", pacing), 100.0
        self.until(RED, State.PRESENT)

    def step(self, rgb, elapsed_s=1 / 30):
        self.stamp_s += elapsed_s
        return self.stream.step(rgb, self.stamp_s)

    def until(self, rgb, state):
        return wait_for(lambda: (result := self.step(rgb)).state is state and result)

    def hold(self):
        """Both models are stuck on frames that still show the object."""
        views = itertools.cycle([scene(red=(x, 40, x + 40, 80)) for x in (61, 62, 63)])
        for gate in self.gates:
            gate.open.clear()
            calls = len(gate.stamps)
            wait_for(lambda g=gate, n=calls: self.step(next(views), 0.01) and len(g.stamps) > n)
        assert self.step(RED).present

    def release(self):
        for gate in self.gates:
            gate.open.set()


@pytest.fixture(params=[colour_segmenter, scene_segmenter])
def open_rig(request):
    rigs = []
    yield lambda pacing: rigs.append(Rig(request.param, pacing)) or rigs[-1]
    for rig in rigs:
        rig.release()
        rig.stream.close()


@pytest.fixture(params=["lockstep", "live"])
def rig(request, open_rig):
    return open_rig(request.param)


@pytest.mark.parametrize(("stall_s", "allowed"), [(0, DEADLINE - 1), (1, 0), (5, 0)])
def test_a_target_that_is_taken_away_is_dropped_and_late_work_does_not_bring_it_back(
    open_rig, stall_s, allowed
):
    rig = open_rig("live")
    rig.hold()
    rig.stamp_s += stall_s
    results = [rig.step(BARE) for _ in range(DEADLINE)]
    rig.release()
    answers = rig.stream.counts.reasoned
    wait_for(lambda: results.append(rig.step(BARE)) or rig.stream.counts.reasoned > answers + 2)
    assert not any(result.present for result in results[allowed:])
    rig.until(RED, State.PRESENT)


def test_a_stall_with_the_target_still_there_changes_nothing(rig):
    assert rig.step(RED, 5).present


def test_a_tracker_that_repeats_its_mask_is_not_believed(rig):
    rig.gates[1].is_stuck = True
    results = [rig.step(BARE) for _ in range(30)]
    assert not any(result.present for result in results[DEADLINE - 1 :])


SHADED = np.linspace((70, 20, 15), (150, 60, 40), 160)[None].repeat(120, 0).astype(np.uint8)


@pytest.mark.parametrize("cover", [BARE * 0, noisy(BARE * 0 + 8), noisy(SHADED), BARE * 0 + 255])
def test_a_covered_lens_is_absent_and_says_so(rig, cover):
    for result in [rig.step(cover) for _ in range(DEADLINE)]:
        assert (result.state, result.reason) == (State.ABSENT, "the view is blocked or blank")
    rig.until(RED, State.PRESENT)


def test_a_dim_view_or_one_small_thing_on_a_plain_wall_is_not_blocked():
    wall = np.full((480, 640, 3), 200, np.uint8)
    wall[200:212, 300:312] = 150
    views = pictures.coffee() // 12, noisy(pictures.coffee() // 6), wall, noisy(wall)
    assert [Camera().observe(view, 0).is_blocked for view in views] == [False] * 4


def test_a_repeated_stamp_is_stale_until_a_new_one_comes(rig):
    for result in [rig.step(RED, 0) for _ in range(3)]:
        assert (result.state, "repeated" in result.reason) == (State.STALE, True)
    assert rig.step(RED).present
    assert rig.stream.camera.counts.repeated_stamps == 3


def test_the_same_bytes_under_new_stamps_go_on_and_are_counted(rig):
    counts = rig.stream.camera.counts
    before = counts.repeated_images
    assert all(rig.step(RED).present for _ in range(5))
    rig.step(scene(red=(60, 10, 100, 80)))
    assert (counts.repeated_images - before, counts.repeated_stamps) == (5, 0)


def test_a_new_query_may_be_asked_of_the_same_image_and_stamp():
    stream = scene_segmenter().stream("green")
    assert stream.step(RED, 5).state is State.ABSENT
    stream.set_query("red")
    assert stream.step(RED, 5).present


def test_jitter_keeps_the_target_and_a_rewind_is_counted(rig):
    (instance,) = rig.step(RED).instances
    for _ in range(10):
        for result in (rig.step(RED, -0.001), rig.step(RED, 2 / 30 + 0.001)):
            assert [one.id for one in result.instances] == [instance.id]
    assert rig.stream.camera.counts.rewinds == 0
    rig.step(RED, -2)
    assert rig.until(RED, State.PRESENT).instances[0].id != instance.id
    assert rig.stream.camera.counts.rewinds == 1


def test_jitter_leaves_the_time_as_it_would_have_been():
    camera, stamps = Camera(), [7 + t / 30 for t in range(12)]
    stamps[4], stamps[9] = stamps[3] - 0.001, stamps[8] - 0.001
    times = [camera.observe(RED, stamp_s).time_s for stamp_s in stamps]
    assert times == pytest.approx([t / 30 for t in range(12)])


def test_a_still_scene_stays_fresh_on_a_slow_machine_until_it_changes(open_rig):
    rig = open_rig("live")
    counts = rig.stream.counts
    answers = counts.reasoned
    wait_for(lambda: rig.step(RED) and counts.reasoned > answers + 1)
    for gate in rig.gates:
        gate.open.clear()
    results = [rig.step(RED, 1) for _ in range(15)]
    assert all(result.present for result in results)
    assert results[-1].reasoned_age > 10
    stale = rig.step(scene(red=(60, 40, 100, 80), green=(9, 9, 30, 30)), 11)
    assert (stale.state, "raise max_reasoned_age_s" in stale.reason) == (State.STALE, True)


@pytest.mark.parametrize("make", [colour_segmenter, scene_segmenter])
def test_each_of_some_similar_photos_gets_its_own_answer(make):
    photos = [BARE, RED, scene(red=(10, 70, 30, 110)), BARE, scene(red=(120, 10, 132, 22))]
    stream = make(reason_period_s=5).stream("red")
    for t, photo in enumerate(photos):
        result = stream.step(photo, t / 10)
        assert (result.source, result.mask.tolist()) == (
            Source.REASONED,
            mask_of(photo, "red").tolist(),
        )


def test_separate_photos_are_abrupt_and_a_pan_or_a_change_of_light_is_not(data):
    def abrupt(*images):
        camera = Camera()
        return [camera.observe(image, 0).is_abrupt() for image in images][1:]

    assert abrupt(*map(read_rgb, sorted(data.glob("cases/photos/*.jpg")))) == [True, True]
    photo = pictures.coffee()
    assert abrupt(photo[:, :400], photo[:, 20:420], photo[:, 20:420] // 2) == [False, False]


def on_gravel(thing):
    """A grey table, the same with an object on it, and the object's mask."""
    table = np.dstack([cv2.GaussianBlur(pictures.gravel()[:240, :320], (0, 0), 2) // 3 + 80] * 3)
    mask = cv2.ellipse(np.zeros((240, 320), np.uint8), (160, 120), (30, 50), 0, 0, 360, 1, -1) > 0
    looks = {
        "coloured": pictures.coffee()[100:340, 150:470],
        "grey": np.dstack([pictures.brick()[:240, :320] // 2 + 70] * 3),
        "clear": table - 20,
    }
    return table, np.where(mask[..., None], looks[thing], table), mask


@pytest.mark.parametrize(
    ("change", "goes_on"), [("smear", False), ("defocus", True), ("dimmer", True), ("blur", True)]
)
def test_a_step_onto_a_smear_of_the_objects_own_colours_is_a_loss(change, goes_on):
    _, view, mask = on_gravel("coloured")
    smooth = cv2.GaussianBlur(view, (0, 0), 12)
    changed = {
        "smear": np.where(
            cv2.dilate(mask.view(np.uint8), np.ones((9, 9)))[..., None], smooth, view
        ),
        "defocus": cv2.GaussianBlur(view, (0, 0), 3),
        "dimmer": cv2.convertScaleAbs(view, alpha=0.8),
        "blur": np.where(mask[..., None], cv2.blur(view, (7, 1)), view),
    }[change]
    camera, box = Camera(), Box.around(mask)
    before, after = camera.observe(view, 0), camera.observe(changed, 1)
    last, now = LastSeen.on(before, mask, box), LastSeen.on(after, mask, box)
    assert (last.is_smeared_in(now), last.is_continued_by(now, after, box)) == (
        not goes_on,
        goes_on,
    )


def shown(views, mask, late=1):
    """Whether a mask from the first view is shown on each one from `late` on."""
    camera, backlog = Camera(), Backlog()
    frames = [camera.observe(noisy(view, t), t / 30) for t, view in enumerate(views)]
    for frame in frames[:late]:
        backlog.add(frame)
    (carried,) = backlog.catch_up([Instance(1, 1, mask)], frames[0])
    return [bool(backlog.add(frame) or backlog.bring(carried, frame)) for frame in frames[late:]]


@pytest.mark.parametrize("thing", ["coloured", "grey", "clear"])
def test_a_carried_mask_goes_with_its_object(thing):
    table, view, mask = on_gravel(thing)
    views = [view] * 2 + [table] * 12
    assert not any(shown(views, mask)[DEADLINE:])
    assert not any(shown(views, mask, late=8))


@pytest.mark.parametrize("thing", ["coloured", "grey", "clear"])
@pytest.mark.parametrize("change", ["none", "darker", "brighter", "blur", "a finger"])
def test_a_carried_mask_does_not_flicker(thing, change):
    _, view, mask = on_gravel(thing)
    changed = {
        "none": view,
        "darker": view // 2,
        "brighter": cv2.convertScaleAbs(view, alpha=1.5),
        "blur": cv2.blur(view, (11, 1)),
        "a finger": cv2.rectangle(view.copy(), (0, 110), (160, 130), (200, 160, 130), -1),
    }[change]
    assert all(shown([view] * 2 + [changed] * 10, mask))
