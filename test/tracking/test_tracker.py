"""Which object is which, and what each is."""

import pytest

from harness.sprites import BLUE, GREEN, RED, Sprite, Stage
from orvos_core.perception.vocabulary import NOUNS
from orvos_core.types.geometry import Box

HERE, FAR = Box(40, 40, 80, 80), Box(220, 150, 260, 190)


def in_view(stage):
    return sorted(one.id for one in stage.scene.objects)


def test_an_id_follows_its_object_and_not_another_in_the_same_place():
    stage = Stage(cup=Sprite("cup", HERE)).step().play(3, cup=(6, 0))
    stage.sprites = {"bottle": Sprite("bottle", stage.sprites["cup"].box, GREEN)}
    assert (stage.step().ids, in_view(stage)) == ({"cup": [1], "bottle": [2]}, [2])


@pytest.mark.parametrize("lower_px", [50, 24, 10])
def test_look_alikes_that_cross_end_with_their_own_ids(lower_px):
    stage = Stage(a=Sprite("cup", HERE), b=Sprite("cup", HERE.moved(160, lower_px))).step()
    stage.play(16, a=(10, 0), b=(-10, 0))
    assert not {*stage.ids["a"]} & {*stage.ids["b"]}
    assert {one.id: one.box for one in stage.scene.objects} == {
        1: stage.shown["a"],
        2: stage.shown["b"],
    }


def test_a_look_alike_that_comes_to_where_it_stood_does_not_take_its_id():
    stage = Stage(a=Sprite("cup", HERE.moved(56, 0)), b=Sprite("cup", HERE)).play(3)
    assert stage.play(10, a=(8, 0), b=(8, 0)).ids == {"a": [1], "b": [2]}


@pytest.mark.parametrize("speed_px", [0, 8])
def test_an_object_outlives_missed_detections_but_not_its_pixels(speed_px):
    stage = Stage(cup=(cup := Sprite("cup", HERE))).play(2, cup=(speed_px, 0))
    cup.is_detected = False
    assert in_view(stage.play(3, cup=(speed_px, 0))) == [1]
    assert (stage["cup"].misses, stage["cup"].box) == (3, pytest.approx(cup.box, abs=3))
    cup.is_detected = True
    assert (stage.play(1, cup=(speed_px, 0)).ids, stage["cup"].misses) == ({"cup": [1]}, 0)
    stage.sprites.clear()
    assert (in_view(stage.step()), [one.id for one in stage.scene.gone]) == ([], [1])


@pytest.mark.parametrize(
    ("start", "move"),
    [((-40, 90), (8, 0)), ((320, 90), (-8, 0)), ((90, -40), (0, 8)), ((90, 240), (0, -8))],
    ids=["left", "right", "top", "bottom"],
)
def test_what_enters_by_an_edge_has_one_id(start, move):
    stage = Stage(cup=Sprite("cup", Box(0, 0, 40, 40).moved(*start))).step().play(9, cup=move)
    assert (stage.ids, in_view(stage), stage.scene.gone) == ({"cup": [1]}, [1], ())


def test_a_pan_away_and_back_changes_no_id():
    stage = Stage(near=Sprite("cup", HERE), far=Sprite("cup", HERE.moved(330, 0))).step()
    assert in_view(stage.play(10, pan_px=12)) == [2]
    assert in_view(stage.play(10, pan_px=-12)) == [1]
    assert stage.ids == {"near": [1], "far": [2]}


@pytest.mark.parametrize("is_detected", [True, False], ids=["a book", "an unknown thing"])
def test_look_alikes_keep_their_ids_as_something_passes_in_front(is_detected):
    cups = {name: Sprite("cup", (x, 100, x + 30, 140)) for name, x in (("a", 100), ("b", 170))}
    stage = Stage(**cups, book=Sprite("book", (10, 70, 70, 170), BLUE, is_detected)).play(2)
    assert stage.play(5, book=(15, 0))["a"] in stage.scene.gone
    stage.play(10, book=(15, 0))
    assert (stage.ids["a"], stage.ids["b"], stage.scene.gone) == ([1], [2], ())


@pytest.mark.parametrize(("away_s", "ids"), [(1, [1]), (29, [1]), (90, [1, 3])])
def test_one_that_returns_beside_a_look_alike_is_known_for_a_while(away_s, ids):
    stage = Stage(cup=Sprite("cup", HERE), twin=Sprite("cup", FAR)).play(3)
    cup = stage.sprites.pop("cup")
    stage.play(4).step(away_s)
    cup.box, stage.sprites["cup"] = FAR.moved(-55, 0), cup
    assert stage.play(2).ids == {"cup": ids, "twin": [2]}


def test_after_a_cut_an_id_goes_by_looks_and_not_by_place():
    stage = Stage(cup=Sprite("cup", HERE), book=Sprite("book", FAR, BLUE)).play(3)
    shot_id, stage.ground = stage.frame.shot_id, 1
    stage.sprites = {"cup": Sprite("cup", FAR), "bottle": Sprite("bottle", HERE, GREEN)}
    assert stage.step().frame.shot_id is not shot_id
    assert stage.scene.motion is None
    assert stage.play(4).ids["cup"] == [1]
    assert stage.ids["bottle"][0] > 2
    assert stage["book"] in stage.scene.gone
    assert "MOVED" not in stage.events("cup")


def test_the_last_sliver_of_an_object_is_not_found_anew():
    stage = Stage(box=Sprite("box", (10, 60, 130, 150))).play(2).play(8, pan_px=12)
    assert in_view(stage) == [1]
    stage.sprites["sliver"] = Sprite("box", (106, 60, 130, 150))
    assert in_view(stage.play(1, pan_px=12)) == []


def test_what_an_object_is_comes_from_its_whole_past():
    stage = Stage(laptop=(laptop := Sprite("laptop", HERE, taken_for="book"))).step()
    assert stage["laptop"].label == "book"
    laptop.taken_for = ""
    assert stage.play(12)["laptop"].label == "laptop"
    laptop.taken_for = "book"
    assert stage.play(8)["laptop"].label == "laptop"
    assert stage.play(8)["laptop"].label == "book"


def test_the_first_look_stays_among_a_few_as_an_object_changes():
    stage = Stage(box=(box := Sprite("box", HERE))).step()
    for _ in range(20):
        box.box = box.box.padded(box.box.width / 30, box.box.height / 30).moved(2, 2)
        stage.step(0.5)
    looks = stage["box"].looks
    assert 3 < len(looks) <= 6
    assert looks[0].box == HERE
    assert looks[-1].box.area > 4 * HERE.area


def test_a_crop_lasts_until_the_look_changes():
    stage = Stage(cup=(cup := Sprite("cup", HERE)), book=Sprite("book", FAR, BLUE)).step()
    first, other = stage["cup"].crop, stage["book"].crop
    assert stage.play(6).play(6, cup=(6, 0))["cup"].crop is first
    cup.box = cup.box.padded(6, 6)
    grown = stage.step()["cup"].crop
    assert grown.box == cup.box
    cup.colour = (RED[0] - 70, *RED[1:])
    assert stage.play(5)["cup"].crop is not grown
    assert stage["book"].crop is other


def test_a_scene_is_not_changed_by_the_next():
    stage = Stage(cup=Sprite("cup", HERE)).step()
    before = stage["cup"]
    assert stage.play(2, cup=(6, 0))["cup"].history.moving
    assert (before.box, before.history.moving, len(before.trail)) == (HERE, False, 1)


def test_an_interrupted_update_changes_nothing():
    def interrupt():
        raise TimeoutError

    stage = Stage(cup=Sprite("cup", HERE)).step()
    with pytest.raises(TimeoutError):
        stage.tracker.update(stage.observe(), interrupt=interrupt)
    assert (stage.step().scene.motion.since, len(stage["cup"].trail)) == (0, 2)


def test_the_frames_between_two_updates_carry_a_fast_object_past_its_look_alike():
    stage = Stage(a=(a := Sprite("cup", HERE)), b=Sprite("cup", HERE.moved(60, 50))).play(2)
    between = []
    for _ in range(8):
        a.box = a.box.moved(20, 0)
        between.append(stage.observe())
    scene = stage.tracker.update(between[-1], between)
    assert {one.id: one.box for one in scene.objects} == {1: a.box, 2: HERE.moved(60, 50)}


def test_a_scene_keeps_its_crops_when_a_later_one_lets_their_pictures_go():
    def crops(scene):
        return [look.crop for one in (*scene.objects, *scene.gone) for look in one.looks]

    stage, scenes = Stage(), []
    for number in range(24):
        place = Box(8, 8, 40, 40).moved(50 * (number % 6), 55 * (number // 6))
        stage.sprites = {number: Sprite(NOUNS[number], place, (number * 10, 250 - number * 10, 90))}
        scenes.append((stage.play(2).scene, crops(stage.scene)))
    assert None in crops(stage.scene)
    assert all(crops(scene) == then for scene, then in scenes)
