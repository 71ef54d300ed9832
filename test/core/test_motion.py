from orvos_core.camera import Camera
from orvos_core.config.select import SelectConfig
from orvos_core.geometry import Box
from orvos_core.reasoners.select import motion
from orvos_core.reasoners.select.candidates import Candidates, Verdict
from orvos_core.reasoners.select.detector import Proposal
from test.fakes import scene
from test.photos import cups_on_gravel


def test_the_cameras_own_motion_is_removed():
    # The camera follows the first cup, so in the image only the second one moves.
    camera = Camera()
    camera.observe(cups_on_gravel(60, 400)[:, :600], 0)
    frame = camera.observe(cups_on_gravel(76, 400)[:, 16:616], 0.25)
    boxes = [Box(60, 80, 220, 240), Box(384, 80, 544, 240)]
    followed, resting = motion.Flow(frame, motion.baseline(frame)).speeds(boxes)
    assert resting < SelectConfig().min_speed < 0.3 < followed < 0.5


def test_a_verdict_follows_its_object_and_not_another_in_the_same_place():
    camera, candidates = Camera(), Candidates()

    def see(t, colour, x):
        box = Box(x, 20, x + 40, 60)
        frame = camera.observe(scene(**{colour: box}), t)
        return candidates.update(frame, [Proposal(box, 1, {})])[0]

    first = see(0, "red", 20)
    verdict = first.verdict = Verdict(3, 0, first.look)
    moved = see(1, "red", 26)
    assert (moved.id, moved.verdict) == (first.id, verdict)
    assert see(2, "green", 26).verdict is None
