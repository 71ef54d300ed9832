"""What the scene logs as things come, go, move and are handled."""

import pytest

from harness.sprites import BLUE, GREEN, PURPLE, SKIN, YELLOW, Sprite, Stage
from orvos_core.tracking.events.log import MAX_EVENTS, EventKind, ObjectHistory
from orvos_core.types.geometry import Box

CUP = Box(100, 120, 140, 160)
PICKED_UP = ["MOVED", "TOUCHED hand", "PICKED_UP hand"]


def test_what_is_there_from_the_start_and_stays_has_no_events():
    stage = Stage(cup=Sprite("cup", CUP)).play(3).play(6, pan_px=8).play(3)
    assert stage.events("cup") == []


def test_what_a_detector_notices_late_has_not_entered():
    stage = Stage(late=Sprite("cup", CUP, is_detected=False)).play(2)
    stage.sprites = {"late": Sprite("cup", CUP), "new": Sprite("book", CUP.moved(90, 0), BLUE)}
    assert (stage.step().events("late"), stage.events("new")) == ([], ["ENTERED"])


def test_a_move_and_its_stop_have_their_times_and_the_place_before():
    stage = Stage(cup=Sprite("cup", CUP)).play(5).play(4, cup=(8, 0)).play(4)
    history = stage["cup"].history
    assert [e[:2] for e in history.events] == [(EventKind.MOVED, 1), (EventKind.STOPPED, 2)]
    stage.play(3, cup=(0, -8))
    assert stage["cup"].history.first_box == CUP
    assert stage["cup"].history.earlier_box == CUP.moved(32, 0)


def test_one_that_enters_leaves_and_returns_has_it_all_in_its_log():
    stage = Stage(cup=Sprite("cup", (-40, 100, 0, 140))).step().play(8, cup=(10, 0)).play(3)
    assert sorted(stage.events("cup")) == ["ENTERED", "MOVED", "STOPPED"]
    assert stage.play(9, cup=(-10, 0)).play(4).events("cup")[3:] == ["MOVED", "LEFT"]
    assert stage.play(8, cup=(10, 0)).events("cup")[5] == "RETURNED"
    assert stage.ids == {"cup": [1]}


def test_a_ball_goes_behind_a_box_and_has_not_left():
    box = Sprite("box", (150, 90, 240, 180), BLUE)
    stage = Stage(ball=Sprite("sports ball", (90, 120, 120, 150)), box=box).play(2)
    assert stage.play(9, ball=(9, 0)).play(4).events("ball")[:2] == ["MOVED", "WENT_INTO box"]
    assert "LEFT" not in stage.events("ball")
    assert stage.events("box") == []


def hand_over_a_cup(noun="hand", **others):
    """The hand has come down onto the cup's upper edge."""
    hand = Sprite(noun, (95, 10, 145, 60), SKIN)
    return Stage(**others, cup=Sprite("cup", CUP), hand=hand).play(5).play(6, hand=(0, 12))


def carry(stage, steps, move):
    return stage.play(steps, cup=move, hand=move)


@pytest.mark.parametrize("noun", ["hand", "robot arm"])
def test_a_cup_is_picked_up_carried_and_put_down(noun):
    stage = carry(hand_over_a_cup(noun, book=Sprite("book", (10, 180, 60, 220), BLUE)), 8, (10, 0))
    history = stage["cup"].history
    assert (history.is_held, history.touched_by) == (True, stage["hand"].id)
    assert set(stage.events("cup")) == set(PICKED_UP)
    history = stage.play(2).play(6, hand=(0, -12)).play(3)["cup"].history
    assert (history.is_held, history.touched_by, history.earlier_box.x0) == (False, None, CUP.x0)
    assert stage.events("cup").count("PUT_DOWN hand") == 1
    assert history.last(EventKind.PICKED_UP) < history.last(EventKind.PUT_DOWN)
    assert (stage.events("book"), stage.ids["cup"]) == ([], [2])


def test_a_hand_that_taps_a_cup_touches_it_and_no_more():
    stage = hand_over_a_cup()
    assert stage["cup"].history.touched_by == stage["hand"].id
    for move in [(0, -8), (0, 8)] * 3:
        stage.play(1, hand=move)
    assert stage.play(6, hand=(0, -12)).play(3).events("cup") == ["TOUCHED hand"]


@pytest.mark.parametrize("speed_px", [10, 30])
@pytest.mark.parametrize("top", [85, 110], ids=["over its top", "over all of it"])
def test_a_hand_that_passes_in_front_moves_nothing(top, speed_px):
    hand = Sprite("hand", (10, top, 70, top + 56), SKIN)
    stage = Stage(cup=Sprite("cup", CUP), hand=hand).play(5)
    stage.play(180 // speed_px, hand=(speed_px, 0)).play(4)
    assert set(stage.events("cup")) <= {"TOUCHED hand"}
    assert (stage.ids["cup"], stage["cup"].box, stage["cup"].history.is_held) == ([1], CUP, False)


def test_a_cup_is_taken_from_one_tray_and_put_in_another():
    trays = {
        "first": Sprite("tray", (75, 100, 165, 185), GREEN),
        "second": Sprite("tray", (195, 100, 285, 185), BLUE),
    }
    stage = carry(hand_over_a_cup(**trays), 12, (10, 0)).play(2).play(6, hand=(0, -12)).play(3)
    holders = [event for event in stage.events("cup") if event.endswith(("first", "second"))]
    assert holders == ["CAME_OUT_OF first", "WENT_INTO second"]
    assert "MOVED" not in stage.events("first") + stage.events("second")


def test_from_the_wrist_what_keeps_its_place_in_a_moving_view_is_held():
    stage = Stage(
        tape=Sprite("tape", (220, 40, 270, 90), YELLOW),
        block=Sprite("toy block", (140, 130, 180, 190), BLUE),
        gripper=Sprite("robot arm", (60, 180, 260, 240), PURPLE),
    ).play(4)
    assert stage.events("block") == []
    stage.play(6, pan_px=8, block=(8, 0), gripper=(8, 0))
    assert stage.events("block") == ["MOVED", "TOUCHED gripper", "PICKED_UP gripper"]
    assert stage["block"].history.is_held
    stage.play(6, pan_px=8, gripper=(8, 0))
    assert (stage.events("block")[-1], stage["block"].history.is_held) == ("PUT_DOWN gripper", 0)
    assert stage.events("tape") == []


def test_a_full_log_keeps_the_first_of_each_kind_and_the_latest():
    history = ObjectHistory(0).with_event(EventKind.ENTERED, 0)
    for time_s in range(1, 200):
        history = history.with_event((EventKind.STOPPED, EventKind.MOVED)[time_s % 2], time_s)
    times = [event.time_s for event in history.events]
    assert times == [0, 1, 2, *range(203 - MAX_EVENTS, 200)]
    assert (history.first(EventKind.MOVED), history.last(EventKind.MOVED)) == (1, 199)
