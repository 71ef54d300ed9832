"""English about time and handling, against its reading."""

import random
from contextlib import suppress

import pytest

from orvos_core import parse
from orvos_core.query.json_form import to_json
from orvos_core.types.errors import UnsupportedQueryError
from test.query.test_parsing import rows

AGENTLESS = """
    the block that got picked up => [block] that was picked up
    the bottle being picked up => [bottle] being held
    the bottle someone is holding => [bottle] being held
    the cup she just lifted => the [cup] that was picked up last
    the can you picked up => [can] that was picked up
    the last bottle anyone touched => the [bottle] that was touched last
    the second thing to be set down => the [object] that was put down 2nd
    the most recently lifted object => the [object] that was picked up last
    which cup was moved? => [cup] that has moved
    the cup that just moved => the [cup] that moved last
    the bottle that has stayed where it was => [bottle] that has never moved
    the mug that is no longer where it was => [mug] that has moved
    the cup that was picked up or pushed => ([cup] that was picked up) or ([cup] that has moved)
"""
AGENTS = """
    the block the gripper just put down => [block] that was put down by [gripper] last
    what did the robot pick up? => [object] that was picked up by [robot]
    the cup the man in red was holding => [cup] that was picked up by [man in red]
    the box pushed by the robot => [box] that was moved by [robot]
    the cup I put down by the laptop => ([cup] that was put down) next to [laptop]
    the object the robot is pushing on => [object] touching [robot]
    the block in contact with the gripper => [block] touching [gripper]
    whatever the gripper has hold of => all of ([object] held by [gripper])
    the toy clamped in the gripper => [toy] held by [gripper]
    whoever touched the laptop last => [object] that touched [laptop] last
    the first person to pick a bottle up => [person] that picked up [bottle] first
    the second block the robot lifted =>
        the ([block] that was picked up by [robot]) that was picked up 2nd
"""
HOLDERS = """
    the cup that the ball went under => [cup] that took in [ball]
    under which cup did the ball disappear? => [cup] that took in [ball]
    the cup hiding the ball => [cup] that took in [ball]
    the cup with the ball hidden under it => [cup] that took in [ball]
    where did the ball go? => [object] that took in [ball]
    the bowl the robot put the block into =>
        [bowl] that took in ([block] that was put down by [robot])
    the box the tissue came out of => [box] that let out [tissue]
    the cup that was put on the tray => [cup] that went into [tray]
    the last item taken out of the bag => [object] that came out of [bag] last
    the object that was lifted off the table => [object from the table] that was picked up
    the object that was dragged across the table => [object on the table] that has moved
"""
EARLIER = """
    the cup that started on the right => [cup] on the right at first
    the cup that was on the left => [cup] on the left before
    the cup that used to be next to the laptop on the left =>
        [cup] next to ([laptop] on the left) before
    the block that was nearest the camera at the start => the nearest [block] at first
    the cup that was in the middle before the shuffle => [cup] in the middle at first
    the cup that was on the left and is now on the right => ([cup] on the left before) on the right
    the book that began on the shelf => [book] on [shelf] at first
    the bowl the apple was originally in => [bowl] containing [apple] at first
    the block that was touching the bowl at first => [block] touching [bowl] at first
    the cup that was between the other two => [cup] between [cup] and [cup] before
    the cup that is no longer on the tray => ([cup] on [tray] before) but not ([cup] on [tray])
"""
ARRIVALS = """
    the new bottle => the [bottle] that entered last
    the bottle that was added first => the [bottle] that entered first
    the bottle that wasn't there before => [bottle] that has entered
    the bottle that was there from the beginning => [bottle] but not ([bottle] that has entered)
    the bottle that was present at the start => [bottle] but not ([bottle] that has entered)
    the dog that left the frame and came back => [dog] that has come back
    the car that's coming at us => [car] approaching
"""
NEGATIONS = """
    the cup that was never touched => [cup] but not ([cup] that was touched)
    the cup left untouched => [cup] but not ([cup] that was touched)
    the cup no one has moved => [cup] that has never moved
    which block didn't the robot touch? => [block] but not ([block] that was touched by [robot])
    the cup neither touched nor moved =>
        ([cup] but not ([cup] that was touched)) that has never moved
    the cup that was touched but not lifted =>
        ([cup] that was touched) but not ([cup] that was picked up)
    the cup that is no longer held => ([cup] that was picked up) but not ([cup] being held)
"""
COMMANDS = """
    put down the block => [block]; action: put down
    hand me the cup I just put down => the [cup] that was put down last; action: hand
    put the cup I dropped in the bowl =>
        [cup] that was put down; action: put; destination: in the bowl
    put the block that came out of the box on the tray =>
        [block] that came out of [box]; action: put; destination: on the tray
    take the cup that was moved and put it in the sink =>
        [cup] that has moved; action: take; destination: in the sink; context: put it
    Grab the cup. It was just moved. => the [cup] that moved last; action: grab
"""
PICTURES = """
    a man lifting a box => [man lifting a box]
    a man holding an umbrella => [man] holding [umbrella]
    a cup placed on a tray => [cup] on [tray]
    the spoon that was left in the bowl => [spoon] in [bowl]
    the man with his arm raised => [man with his arm raised]
    a cart pulled by a horse => [cart pulled by a horse]
    the blanket covering the bed => [blanket covering the bed]
    a new car => [new car]
    something you put flowers in => [object that you put flowers in]
    the tool used to pick up the food => [tool used to pick up the food]
"""
TABLES = (AGENTLESS, AGENTS, HOLDERS, EARLIER, ARRIVALS, NEGATIONS, COMMANDS, PICTURES)
EVENTS = [row for table in TABLES for row in rows(table)]


@pytest.mark.parametrize(("text", "reading"), EVENTS)
def test_reads(text, reading):
    program = parse(text)
    assert str(program) == reading
    assert parse(to_json(program)) == program


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("the door the man opened", "opened"),
        ("the person who last used the laptop", "last used"),
        ("the cup that almost got picked up", "almost"),
        ("the block the robot tried to pick up", "tried"),
        ("the cup that was moved twice", "twice"),
        ("the cup that was moved after the bowl", "after the bowl"),
        ("the cup that was lifted to reveal the ball", "to reveal"),
        ("the cup that was red at first", "red at first"),
        ("the man who put on a hat", "put"),
    ],
)
def test_what_no_node_holds_is_refused(text, named):
    with pytest.raises(UnsupportedQueryError, match=named):
        parse(text)


def test_spliced_sentences_give_a_program_or_a_refusal():
    chance, sentences = random.Random(5), [text.split() for text, _ in EVENTS]
    for _ in range(150):
        first, second = chance.sample(sentences, 2)
        words = first[: chance.randint(0, len(first))] + second[chance.randrange(len(second)) :]
        with suppress(UnsupportedQueryError):
            assert str(parse(" ".join(words)))


@pytest.mark.parametrize(
    "text",
    [
        "Where did you last see the red mug?",
        "where did you see the red mug last",
        "where was the red mug last seen",
        "tell me where the robot last saw the red mug",
        "the last place you saw the red mug",
        "the last known position of the red mug",
        "the red mug that you last saw",
    ],
)
def test_a_question_of_where_it_was_last_seen_names_the_object(text):
    program = parse(text)
    assert (program.target, program.last_seen) == (parse("the red mug").target, True)
    assert str(program) == "[red mug], or where it was last seen"
    assert not parse("the last mug on the left").last_seen
