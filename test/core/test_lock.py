"""Identity among look-alikes: under a lock, and when answers are late."""

import itertools
import time
from dataclasses import replace

import pytest

from harness.fakes import (
    COLOURS,
    BlobDetector,
    BlobSam,
    SceneReasoner,
    jackets_segmenter,
    scene,
    scene_segmenter,
    wait_for,
)
from orvos_core import Segmenter, State
from orvos_core.config.profiles import Profile
from orvos_core.engine.models import LoadedModels
from orvos_core.reasoners import Context
from orvos_core.tracking.scene import SceneTracker
from orvos_core.types.geometry import Box

SIDE = 20


def jackets(*corners, **others):
    rgb = scene((320, 120), **others)
    for x, y in corners:
        rgb[Box(x, y, x + SIDE, y + SIDE).slices] = COLOURS["red"]
    return rgb


class Player:
    """Live, each view is shown until the tracker has seen it."""

    def __init__(self, query, pacing="live", make=jackets_segmenter, **profile):
        self.segmenter = make(**profile)
        self.stream, self.is_live = self.segmenter.stream(query, pacing), pacing == "live"
        self._period_s = 0.01 if self.is_live else 0.3
        self._stamps = itertools.count(0, self._period_s)

    def skip(self, seconds):
        self._stamps = itertools.count(next(self._stamps) + seconds, self._period_s)

    def step(self, rgb):
        return self.stream.step(rgb, next(self._stamps))

    def show(self, rgb):
        result, tracked = self.step(rgb), self.stream.counts.tracked
        for _ in range(60 * self.is_live):
            if self.stream.counts.tracked > tracked + 2:
                break
            time.sleep(0.003)
            result = self.step(rgb)
        return result

    def until(self, rgb, lefts):
        return wait_for(lambda: places(result := self.step(rgb)) == lefts and result)


def places(result):
    return [instance.box.x0 for instance in result.instances]


@pytest.fixture(params=["lockstep", "live"])
def play(request):
    players = []
    yield lambda query, *make: players.append(Player(query, request.param, *make)) or players[-1]
    players[0].stream.close()


def test_a_second_red_jacket_cannot_steal_the_robot(play):
    player = play("the leftmost")
    (first,) = player.until(jackets((200, 50)), [200]).instances
    player.stream.lock(first)
    for _ in range(5):
        result = player.show(jackets((200, 50), (40, 50)))
        assert ([i.id for i in result.instances], places(result)) == ([first.id], [200])

    player.until(jackets((40, 50)), [])
    result = player.show(jackets((40, 50)))
    assert result.reason == f"the locked instance {first.id} is out of sight"
    wait_for(lambda: "is lost" in (r := player.step(jackets((40, 50)))).reason or r.present)
    result = player.show(jackets((200, 50), (40, 50)))
    assert result.state is State.ABSENT
    assert result.reason == f"the locked instance {first.id} is lost"
    player.stream.unlock()
    player.until(jackets((200, 50), (40, 50)), [40])


def test_the_mug_stays_the_target_when_the_laptop_beside_it_leaves(play):
    player, mug = play("beside green"), (100, 50)
    (instance,) = player.until(jackets(mug, green=(125, 40, 165, 70)), [100]).instances
    player.stream.lock(instance)
    player.segmenter.models.reasoner.error = RuntimeError("it must not be needed")
    for x in range(100, 130, 4):
        assert places(player.show(jackets((x, 50)))) == [pytest.approx(x, abs=4)]
    player.segmenter.models.reasoner.error = None
    player.stream.set_query("the leftmost")
    player.until(jackets((128, 50), (10, 50)), [10])


def test_with_no_scene_a_lock_outlasts_a_blink_but_not_a_long_gap_or_a_reset():
    stream, view = jackets_segmenter().stream("the leftmost"), jackets((100, 50))
    for ending in (lambda t: stream.step(jackets(), t), lambda t: stream.reset()):
        stream.unlock()
        stream.lock(stream.step(view, 0).instances[0])
        assert "out of sight" in stream.step(jackets(), 1).reason
        assert stream.step(view, 2).present
        assert stream.step(view, 100).present
        ending(104)
        assert "is lost" in stream.step(view, 105).reason


def test_a_lock_straight_after_an_unlock_holds(play):
    player, view = play("the leftmost"), jackets((100, 50))
    (instance,) = player.until(view, [100]).instances
    player.stream.lock(instance)
    player.stream.unlock()
    player.stream.lock(instance)
    result = player.show(jackets((100, 50), (10, 50)))
    assert (result.locked, places(result)) == (instance.id, [100])


def test_a_look_alike_that_touches_the_object_is_not_taken_into_its_mask(play):
    player = play("the leftmost red", scene_segmenter)
    (instance,) = player.until(jackets((100, 50), (140, 50)), [100]).instances
    player.stream.lock(instance)
    for x in range(140, 121, -6):
        assert places(player.show(jackets((100, 50), (x, 50)))) == [100]
    assert wait_for(lambda: "out of sight" in player.show(jackets((100, 50), (120, 50))).reason)
    results = [player.show(jackets((100, 50), (126, 50))) for _ in range(12)]
    assert all(places(result) in ([], [100]) for result in results)
    if not player.is_live:  # Live, the scene may have mixed up the twins, and then it stays absent.
        assert results[-1].instances[0].area == pytest.approx(SIDE**2, rel=0.1)


class RareNameReasoner(SceneReasoner):
    """Finds its objects itself, as `select` does for a name that the camera's scene lacks."""

    def start(self, query, ids):
        state = super().start(query, ids)
        state.tracker = SceneTracker(BlobDetector(), Profile().select, ids)
        return state

    def decide(self, frame, state, interrupt, context):
        own = state.tracker.update(frame)
        return replace(super().decide(frame, state, interrupt, Context(own)), scene=own)


def rare_name_segmenter(**profile):
    def detect_nothing(frame, interrupt):
        seen = BlobDetector()(frame, interrupt)
        seen.proposals = []
        return seen

    models = LoadedModels(Profile(**profile), RareNameReasoner(), BlobSam(), detect_nothing)
    return Segmenter(models, "fake")


either_id = pytest.mark.parametrize("make", [scene_segmenter, rare_name_segmenter])


@either_id
def test_a_mask_that_slides_onto_a_look_alike_is_not_shown(make):
    segmenter = make(reason_period_s=0)
    stream = segmenter.stream("the leftmost red")
    stream.lock(stream.step(jackets((100, 50), (124, 50)), 0).instances[0])
    segmenter.models.sam.drift_px = 24
    results = [stream.step(jackets((100, 50 + 4 * n), (124, 50 + 4 * n)), n / 5) for n in (1, 2, 3)]
    assert all(places(result) in ([], [100]) for result in results)
    assert any("out of sight" in result.reason for result in results)


@either_id
def test_a_lock_resumes_after_ten_seconds_beside_another(play, make):
    player = play("the leftmost red", make)
    (instance,) = player.until(jackets((100, 50)), [100]).instances
    player.stream.lock(instance)
    for _ in range(3):
        player.show(jackets((100, 50)))
    player.until(jackets(), [])
    for _ in range(4):
        player.skip(2.5)
        result = player.show(jackets(green=(100, 50, 120, 70)))
        assert result.reason == f"the locked instance {instance.id} is out of sight"
    result = player.until(jackets((130, 50), green=(100, 50, 120, 70)), [130])
    assert (result.locked, result.instances[0].id) == (instance.id, instance.id)


def test_a_lock_stays_absent_when_two_come_back_that_cannot_be_told_apart():
    player = Player("the leftmost red", "lockstep", scene_segmenter)
    player.stream.lock(player.until(jackets((100, 50)), [100]).instances[0])
    for view in [jackets((100, 50))] * 5 + [jackets()] * 30:
        player.step(view)
    assert not any(player.step(jackets((70, 50), (130, 50))).present for _ in range(20))


def test_a_lock_is_lost_once_the_scene_has_forgotten_its_object():
    player = Player("the leftmost red", "lockstep", scene_segmenter)
    player.stream.lock(player.until(jackets((100, 50)), [100]).instances[0])
    assert "out of sight" in [player.step(jackets()) for _ in range(20)][-1].reason
    player.skip(60)
    assert "is lost" in [player.step(jackets((100, 50), (10, 50))) for _ in range(3)][-1].reason


def test_a_lock_resumes_after_the_tracker_has_failed(play):
    player = play("the leftmost red", scene_segmenter)
    player.stream.lock(player.until(jackets((100, 50)), [100]).instances[0])
    player.segmenter.models.sam.error = RuntimeError("out of memory")
    wait_for(lambda: player.step(jackets((104, 50))).state is State.ERROR)
    player.segmenter.models.sam.error = None
    assert player.until(jackets((104, 50), (10, 50)), [104]).locked


def test_a_lock_outlasts_a_failure_of_the_scene(play):
    player = play("the leftmost red", scene_segmenter)
    player.stream.lock(player.until(jackets((100, 50)), [100]).instances[0])
    player.segmenter.models.detect.error = RuntimeError("out of memory")
    wait_for(lambda: player.step(jackets((102, 50))) and player.stream.camera.listing.note)
    assert places(player.show(jackets((104, 50)))) == [104]


@pytest.mark.parametrize("is_first_answer", [True, False])
def test_look_alikes_that_cross_while_an_answer_is_ten_seconds_late_keep_their_identity(
    is_first_answer,
):
    player = Player("the leftmost", max_reasoned_age_s=45)
    reasoner, start = player.segmenter.models.reasoner, jackets((40, 30), (240, 60))
    ids = None if is_first_answer else [player.until(start, [40]).instances[0].id]
    reasoner.open.clear()
    asked = len(reasoner.stamps)
    wait_for(lambda: player.step(start) and len(reasoner.stamps) > asked)
    player._stamps = itertools.count(next(player._stamps), 0.1)
    for x in range(0, 201, 2):
        end = jackets((40 + x, 30), (240 - x, 60))
        player.step(end)
        time.sleep(0.004)

    # That one answer comes, and no other.
    player._stamps, answers = itertools.count(next(player._stamps), 0.01), player.stream.counts
    reasoned, reasoner.then_close = answers.reasoned, True
    reasoner.open.set()
    wait_for(lambda: player.step(end) and answers.reasoned > reasoned)
    result = wait_for(lambda: places(shown := player.show(end)) and shown)
    assert result.reasoned_age > 10
    assert places(result) == [pytest.approx(240, abs=3)]
    assert ids in (None, [result.instances[0].id])
    player.stream.close()
    reasoner.open.set()


def test_a_lock_outlasts_an_answer_that_was_under_way_and_fails():
    player, view = Player("the leftmost red", make=scene_segmenter), jackets((100, 50))
    (instance,) = player.until(view, [100]).instances
    reasoner = player.segmenter.models.reasoner
    reasoner.open.clear()
    asked = len(reasoner.stamps)
    wait_for(lambda: player.step(view) and len(reasoner.stamps) > asked)
    player.stream.lock(instance)
    reasoner.error = RuntimeError("out of memory")
    reasoner.open.set()
    with player.segmenter.stream("red", "live") as behind_it:
        wait_for(lambda: behind_it.step(view, 0).state is State.ERROR)
    assert places(player.show(jackets((104, 50)))) == [104]
    player.stream.close()
