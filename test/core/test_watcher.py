"""When a camera's scene is updated between its periods."""

import pytest

from harness.fakes import BlobSightings, scene, scene_segmenter
from orvos_core import Camera, State
from orvos_core.reasoners import Answer
from orvos_core.tracking.objects import Crop
from orvos_core.tracking.referent import Referent
from orvos_core.types.geometry import Box
from orvos_core.video.frames import Picture


def view(x, seed=0):
    return scene(seed=seed, red=(x, 20, x + 30, 50), green=(90, 60, 120, 90))


@pytest.fixture
def segmenter(monkeypatch):
    """It also takes "moving", which has to wait for a measure of motion."""
    segmenter = scene_segmenter(reason_period_s=1)
    reasoner, decide = segmenter.models.reasoner, segmenter.models.reasoner.decide

    def with_motion(frame, state, interrupt, context):
        if state.query != "moving":
            return decide(frame, state, interrupt, context)
        moving = (one for one in context.scene.objects if one.history.moving)
        referents = tuple(Referent(one.box, 0.9, id=one.id) for one in moving)
        return Answer(referents, undecided=not context.scene.motion)

    monkeypatch.setattr(reasoner, "decide", with_motion)
    return segmenter


def test_a_motion_query_answers_on_each_shots_second_frame_with_no_detector(segmenter):
    stream, views = segmenter.stream("moving"), [view(20), view(24), view(60, 1), view(64, 1)]
    results = [stream.step(rgb, i / 8) for i, rgb in enumerate(views)]
    assert [result.state for result in results] == [State.SEARCHING, State.PRESENT] * 2
    assert [one.box.x0 for result in results for one in result.instances] == [24, 64]
    assert segmenter.models.detect.stamps == [0, 0.25]


def test_frames_too_close_to_show_motion_are_waited_out(segmenter):
    stream = segmenter.stream("moving")
    states = [stream.step(view(20 + i), i / 30).state for i in range(4)]
    assert states == [State.SEARCHING] * 3 + [State.PRESENT]


def test_a_query_that_has_its_answer_is_not_asked_again_for_a_glance(segmenter):
    stream = segmenter.stream("red")
    assert all(stream.step(view(20 + 4 * i), i / 8).present for i in range(4))
    assert segmenter.models.reasoner.stamps == [0]


def test_look_again_updates_the_scene_once_on_the_next_frame(segmenter):
    camera = segmenter.stream().new_camera()
    for i in range(6):
        if i == 3:
            camera.look_again()
        camera.observe(view(20 + 2 * i), i / 8)
    assert segmenter.models.detect.stamps == [0, 0.375]
    assert (camera.listing.stamp_s, camera.objects[0].box.x0) == (0.375, 26)


def test_a_failure_to_embed_ahead_fails_no_result(monkeypatch):
    def failing(sightings, box):
        return Crop(Picture(view(20)), box, lambda: tried.append(box) or 1 / 0)

    tried, detection = [], BlobSightings(Camera().observe(view(20), 0)).detection
    known = {box: detection(box) for box in (Box(20, 20, 50, 50), Box(90, 60, 120, 90))}
    monkeypatch.setattr(BlobSightings, "detection", lambda _, box: known[box])
    monkeypatch.setattr(BlobSightings, "crop", failing)
    stream = scene_segmenter().stream("red")
    assert all(stream.step(view(20), second).present for second in range(6))
    assert sorted(tried) == sorted(known)
