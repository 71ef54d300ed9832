"""English of every kind, against its reading."""

import csv
from pathlib import Path

import pytest

from benchmarks import wordings
from orvos_core import parse
from orvos_core.query.program import (
    Describe,
    Not,
    Order,
    Program,
    Rank,
    Relate,
    Relation,
    subject_of,
)
from orvos_core.types.errors import UnsupportedQueryError


def rows(table):
    lines = table.replace("\n        ", " ").strip().splitlines()
    return [line.strip().split(" => ") for line in lines]


NAMES = """
    The RED cup. => [red cup]
    the tissue box => [tissue box]
    the tank top => [tank top]
    the start button => [start button]
    a first aid kit => [first aid kit]
    the gray scissors => [grey scissors]
    the orange => [orange]
    the orange can => [orange can]
    the yellow object => [yellow object]
    a black and white dog => [black and white dog]
    the cup that is red => [red cup]
    cars in black => all of [car in black]
    bowl of apples and pears => [bowl of apples and pears]
    a slice of pizza => [slice of pizza]
    the kombucha next to the Nespresso machine => [kombucha] next to [nespresso machine]
    the mgu on the lfet => [mug] on the left; "mgu" read as "mug"; "lfet" read as "left"
    the bannana => [banana]; "bannana" read as "banana"
    the girrafe => [giraffe]; "girrafe" read as "giraffe"
    the bmw => [bmw]
    put the cup in the bowl for me => [cup]; action: put; destination: in the bowl
    throw away the can behind the mug => [can] behind [mug]; action: throw away
    a big and red bus => large [red bus]
    a person crossing over obstacles => [person crossing over obstacles] preferably moving
"""
DETAILS = """
    a woman in a red top => [woman in a red top]
    a dog with big ears => [dog with big ears]
    a cup on a small table => [cup on a small table]
    the dog facing left => [dog facing left]
    a man jumping over a bench => [man jumping over a bench]
    a couch next to the wall => [couch next to the wall]
    a man looking at the dog on the left => [man looking at the dog on the left]
    an adult with glasses caresses a cat => [adult with glasses, caresses a cat]
    plant in the red pot => [plant] in [red pot]
    the steel fridge covered in papers => [steel fridge covered in papers]
    man back to us => [man back to us]
    a person wearing a blue jacket with writing on the back =>
        [person wearing a blue jacket with writing on the back]
    the man with a tattoo on his arm => [man with a tattoo on his arm]
"""
TERSE = """
    left guy => [guy] on the left
    man left => [man] on the left
    far right person => the rightmost [person]
    woman blue shirt => [woman in a blue shirt]
    black hat guy => [guy in a black hat]
    second from right => the 2nd rightmost [object]
    holding umbrella => [person] holding [umbrella]
    blue shirt on left => ([person in a blue shirt] or else [blue shirt]) on the left
    donut at 3 o clock => [donut] on the right
    lady on left blue shirty => [lady in a blue shirty] on the left
    guy on right red shirt => [guy in a red shirt] on the right
    orange top => [person in an orange top] or else [orange top]
    curly ponytail => [person with a curly ponytail]
    beard => [person with a beard]
    the beard => [beard]
    black shirt showing back =>
        [person in a black shirt, showing back] or else [black shirt showing back]
    bottom row second from the right => the 2nd rightmost [object bottom row]
"""
ORDERS = """
    left-most cup => the leftmost [cup]
    the cup in the top left corner => [cup] at the top left
    the 3rd bottle from the right => the 3rd rightmost [bottle]
    the last cup from the left => the rightmost [cup]
    the second cup => the 2nd leftmost [cup]
    the biggest cup on the left => the largest ([cup] on the left)
    the small green cup => small [green cup]
    the cyclist closest to us => the nearest [cyclist]
    the car in front of me => [car] in front
    the cup in the background => [cup] at the back
    the man in a red shirt on the left => [man in a red shirt] on the left
    the cup in the second position from the right => the 2nd rightmost [cup]
    the second and third cups from the right =>
        (the 2nd rightmost [cup]) and (the 3rd rightmost [cup])
    the cup at the leftmost position => the leftmost [cup]
"""
RELATIONS = """
    the bowl on the table behind the drill => [bowl on the table] behind [drill]
    the can on top of the other can => [can] on [can]
    the cup on the left table => [cup] on ([table] on the left)
    the bowl with a spoon in it => [bowl] containing [spoon]
    the object the gripper is holding => [object] held by [gripper]
    a bowl that a cat is in => [bowl] containing [cat]
    the cup between the yellow and blue blocks => [cup] between [yellow block] and [blue block]
    the cup behind and to the left of the jar => ([cup] behind [jar]) left of [jar]
    there is a cup in front of an adult in red => [cup] in front of [adult in red]
    the pen in the cup on the book => [pen] in ([cup] on [book])
    the metal pot on the left stove => [metal pot] on ([stove] on the left)
    knife in hand => [knife] held by [hand]
    the cup in the hand of the man => [cup] held by [man]
    man with knife in hand => [man] holding [knife]
    the cup next to two blocks => [cup next to two blocks] next to [block]
    the cup next to the plate and two forks =>
        ([cup next to two forks] next to [plate]) next to [fork]
    the car in front of or behind the bus => ([car] in front of [bus]) or ([car] behind [bus])
"""
NEGATIONS = """
    person without a helmet => [person] but not [person with a helmet]
    the boy with no helmet => [boy] but not [boy with a helmet]
    the cup that doesn't have a handle => [cup] but not [cup with a handle]
    the non-white mug => [mug] but not [white mug]
    the cup that is not on the left => [cup] but not ([cup] on the left)
    the cup that is neither red nor blue => ([cup] but not [red cup]) but not [blue cup]
    all bowls apart from the white one => all of ([bowl] but not [white bowl])
    anything but the cup => [object] but not [cup]
    the empty bowl => [bowl] but not ([bowl] containing [object])
    the bowl that is not empty => [bowl] containing [object]
    the cup without anything in it => [cup] but not ([cup] containing [object])
    the cup that nobody is holding => [cup] but not ([cup] being held)
    the other cup => [cup] but not (1 of [cup])
    a person who is neither standing, sitting, walking, nor skateboarding =>
        ((([person] but not [person standing]) but not [person sitting]) but not [person walking])
        but not [person skateboarding]
    the empty plate that is not being used as a lid to cover the pot =>
        ([plate] but not ([plate] supporting [object])) but not [plate used as a lid to cover the
        pot]
    the woman with neither a hat nor a bag =>
        ([woman] but not [woman with a hat]) but not [woman with a bag]
    the man with no hat, glasses or tie =>
        (([man] but not [man with a hat]) but not [man with glasses]) but not [man with a tie]
    the cat that is not lying on the bed or the sofa =>
        [cat] but not [cat lying on the bed or the sofa]
    the animal that is neither a cat nor a dog => ([animal] but not [cat]) but not [dog]
    the fruit that is not an apple, a pear or a banana =>
        (([fruit] but not [apple]) but not [pear]) but not [banana]
    the animal that is not a cat and is next to the sofa => ([animal] next to [sofa]) but not [cat]
    the dog that is not moving or barking => ([dog] not moving) but not [dog barking]
    the car that is not parked near the tree => [car] but not (([car] not moving) next to [tree])
    the car not in front of or behind the bus =>
        ([car] but not ([car] in front of [bus])) but not ([car] behind [bus])
    the zebra that is not eating grass in the field =>
        [zebra] but not [zebra eating grass in the field]
    the man not smiling in a red shirt => [man] but not [man smiling in a red shirt]
    the cup not next to two blocks => [cup] but not [cup next to two blocks]
    pizza above dip not on side of dip => ([pizza] above [dip]) but not ([pizza] next to [dip])
    the man without a hat, sitting or standing =>
        ([man sitting or standing] preferably not moving) but not [man with a hat]
    the man who is not a child but a cook => [cook man] but not [child]
"""
SETS = """
    the two bowls => 2 of [bowl]
    whoever is moving => all of ([person] moving)
    one of the two bananas => [banana]
    drill, bowl => [drill] and [bowl]
    the mugs and the drill => (all of [mug]) and [drill]
    the left and right cups => ([cup] on the left) and ([cup] on the right)
    the cup or the bowl => [cup] or [bowl]
    the red or blue cup => [red cup] or [blue cup]
"""
MOTIONS = """
    the parked car => [car] not moving
    the oncoming car => [car] approaching
    the car that is still moving => [car] moving
    the robot that isn\u2019t moving => [robot] not moving
    the car that stopped => [car] that has stopped
    the second ball to move => the [ball] that moved 2nd
    a horse running => [horse running] preferably moving
    the ball rolling towards the goal => [ball rolling towards the goal] preferably moving
"""
WRITING = """
    the bottle labelled 85 => [bottle] that says "85"
    the can that says cashwes => [can] that says "cashwes"
    the block with the letter M => [block] that says "M"
    player number 12 on the left => ([player] that says "12") on the left
    the sign that says "No Left Turn" => [sign] that says "No Left Turn"
    a baseball player wearing blue and the number twenty eight =>
        [baseball player wearing blue] that says "28"
"""
PIECES = """
    the mug's handle => [handle] of [mug]
    the cap of the left bottle => [cap] of ([bottle] on the left)
    the wheels of the bicycle => all of ([wheel] of [bicycle])
    the table => [table]
    the table top => the region of [table top]
    free space on the table => free space on [table]
    the nose of a red , small airplane with sparky written on it =>
        [nose] of (small ([red airplane] that says "sparky"))
"""
COMMANDS = """
    put the drill in the bowl => [drill]; action: put; destination: in the bowl
    Move the banana to the right => [banana]; action: move; destination: to the right
    pick up the cup on the left => [cup] on the left; action: pick up
    could you hand me the purple cup please => [purple cup]; action: hand
    take the marker out of the cup => [marker] in [cup]; action: take
    slow down, then park behind the suv => [suv]; action: park behind; context: slow down
    grab the cup, do not hit the bowls => [cup]; action: grab; context: do not hit the bowls
    Grab a block. It is behind the mug. => [block] behind [mug]; action: grab
    pick a block but don't pick the red one => [block] but not [red block]; action: pick
    follow that van until it stops => [van]; action: follow; context: until it stops
    what is the man holding? => [object] held by [man]
    pick up red helmet => [red helmet]; action: pick up
    move the mug on the left to the tray =>
        [mug] on the left; action: move; destination: to the tray
    don't pick the red cup, pick the blue one => [blue cup] but not [red cup]; action: pick
    pour the water from the bottle into the cup =>
        [bottle]; action: pour the water from; destination: into the cup
"""
TABLES = (NAMES, DETAILS, TERSE, ORDERS, RELATIONS, NEGATIONS, SETS, MOTIONS, WRITING, PIECES)
EXAMPLES = [row for table in (*TABLES, COMMANDS) for row in rows(table)]


@pytest.mark.parametrize(("text", "reading"), EXAMPLES)
def test_reads(text, reading):
    assert str(parse(text)) == reading


def test_nor_excludes_a_second_place():
    reading = "[red bowl] but not ([red bowl] on ([counter] or [stove]))"
    assert str(parse("a red bowl that is not on the counter nor the stove")) == reading


def test_a_name_is_not_respelt_for_a_colour_inside_it():
    assert str(parse("the gray stingray")) == "[grey stingray]"


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("suitcase part visible", Describe(noun="suitcase", details=("part visible",))),
        ("chair barely visible", Describe(noun="chair", details=("barely visible",))),
        ("half eaten fruit", Describe(noun="fruit", looks=("half eaten",))),
    ],
)
def test_the_noun_is_only_the_name_of_the_object(text, meant):
    assert parse(text).target == meant


def test_what_is_excluded_is_the_whole_positive_reading():
    cup = Describe(noun="cup", looks=("red",))
    beside = Relate(of=cup, relation=Relation.NEXT_TO, anchors=(Describe(noun="plate"),))
    expected = Rank(of=Not(of=cup, excluded=beside), by=Order.LEFT)
    assert parse("the leftmost red cup that is not next to the plate") == Program(target=expected)


@pytest.mark.parametrize(
    ("text", "noun", "purpose"),
    [
        ("something to drink from", None, "to drink from"),
        ("something you can sit on", None, "that you can sit on"),
        ("the animal that barks", "animal", "that barks"),
        ("the one that can fly", None, "that can fly"),
        ("a tool for cutting paper", "tool", "for cutting paper"),
        ("the machine that is racing", "machine", None),
        ("a cat that purrs", "cat", None),
    ],
)
def test_knowledge_tells_the_kind_only_when_the_noun_does_not(text, noun, purpose):
    target = subject_of(parse(text).target)
    assert (target.noun, target.purpose) == (noun, purpose)


def test_paraphrases_read_as_their_plain_wording():
    table = list(csv.DictReader(Path(wordings.FILES[0]).read_text().splitlines()))
    assert len({parse(row["canonical"]) for row in table}) == len(table) / 3
    odd = [r["wording"] for r in table if wordings.outcome(r["wording"], r["canonical"]) != "same"]
    assert odd == ["the person with the cup"]  # "With" is judged from the picture.


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("the person who waved", "waved"),
        ("the cup that fell", "fell"),
        ("the door that was opened earlier", "opened earlier"),
        ("the cup heavier than the plate", "heavier than the plate"),
        ("the heaviest box", "heaviest"),
        ("cars which are faster than ours", "faster than ours"),
        ("the cup that is not", "not"),
        ("the 500 cups", "500"),
        ("slow down", "names no object"),
        ("???", "names no object"),
        ("", "empty"),
        (" \n", "empty"),
        ("cup " * 126, "504 characters"),
        ("the \udcff cup", "UTF-8"),
        *(
            (text, "not in English")
            for text in (
                "die rote Tasse",
                "la tasse rouge à gauche",
                "el hombre con sombrero",
                "masadaki kirmizi bardak",
                "czerwony kubek",
                "красная чашка",
                "赤いカップ",
            )
        ),
    ],
)
def test_a_refusal_is_one_line_that_names_its_cause(text, named):
    with pytest.raises(UnsupportedQueryError, match=named) as caught:
        parse(text)
    assert "\n" not in str(caught.value)
