"""What a stream's own masks add to the camera's scene."""

from dataclasses import replace

import pytest

from orvos_core.reasoners.select.following import with_followed
from orvos_core.tracking.events.log import EventKind, ObjectHistory
from orvos_core.tracking.objects import Scene, TrackedObject
from orvos_core.types.geometry import Box

HERE, NEAR, FAR = Box(20, 20, 60, 60), Box(30, 20, 70, 60), Box(200, 20, 240, 60)


def one(id_, box, history=None, **fields):
    return TrackedObject(id_, box, box, history or ObjectHistory(0), **fields)


def scene(*objects, gone=()):
    return Scene(Box(0, 0, 320, 240), 1, objects, gone)


def places(seen):
    return {one.id: one.box for one in seen.objects}


def test_an_object_that_the_scene_has_lost_stays_where_its_mask_is():
    cup = one(1, HERE)
    seen = with_followed(scene(gone=(cup,)), {1: NEAR}, scene(cup))
    assert (places(seen), seen.gone, seen.objects[0].misses) == ({1: NEAR}, (), 1)


@pytest.mark.parametrize(
    ("misses", "mask", "expected"),
    [(0, FAR, HERE), (2, NEAR, HERE), (2, FAR, FAR)],
    ids=["detected", "a guess that agrees", "a guess that does not"],
)
def test_a_mask_overrules_only_a_guess(misses, mask, expected):
    cup = one(1, HERE, misses=misses)
    assert places(with_followed(scene(cup), {1: mask}, scene(cup))) == {1: expected}


def test_a_later_track_on_it_takes_its_id_and_its_past():
    past = ObjectHistory(0, first_box=HERE).with_event(EventKind.MOVED, 1)
    since = ObjectHistory(2).with_event(EventKind.ENTERED, 2).with_event(EventKind.STOPPED, 3)
    cup = one(1, HERE, past)
    now = scene(one(5, NEAR, since), gone=(cup,))
    (joined,) = with_followed(now, {1: NEAR.moved(2, 0)}, scene(cup)).objects
    assert (joined.id, joined.box, joined.history.first_box) == (1, NEAR, HERE)
    assert [e.kind for e in joined.history.events] == [EventKind.MOVED, EventKind.STOPPED]


def test_a_mask_that_has_jumped_to_another_object_brings_nothing_back():
    cup, twin = one(1, HERE), one(2, FAR)
    now = scene(twin, gone=(cup,))
    assert with_followed(now, {1: FAR}, scene(cup, twin)) == now


def test_nor_does_one_of_what_was_leaving_or_was_never_seen():
    leaving = replace(one(1, Box(0, 20, 15, 60)), extent=Box(-25, 20, 15, 60))
    now = scene(gone=(leaving,))
    for before in (scene(leaving), scene(), None):
        assert with_followed(now, {1: leaving.box}, before) == now
