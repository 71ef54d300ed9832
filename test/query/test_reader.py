"""Exclusions, questions, names, slips and doubt; and what the reader's tags build."""

import json

import pytest

from orvos_core import OrvosError, parse
from orvos_core.query.json_form import to_json
from orvos_core.query.program import Describe, Program
from orvos_core.query.reader import model, quantities
from orvos_core.query.reader.building import build
from orvos_core.query.reader.model import misfit
from orvos_core.reasoners.escalate.wanted import wanted_by
from orvos_core.tools.fitting.reader.notation import from_line
from test.query.test_parsing import rows

TARGETS = """
    any bowl but the green one => [bowl] but not [green bowl]
    the bowl that's anything but green => [bowl] but not [green bowl]
    the bowls minus the green one => all of ([bowl] but not [green bowl])
    ignore the green bowl, get the drill => [drill]
    the left bowl, no, the right => [bowl] on the right
    pick the left bowl unless it is green => ([bowl] on the left) but not [green bowl]
    not only the drill but also the green bowl => [drill] and [green bowl]
    Where can I find the pink bowl? => [pink bowl]
    What can I use to wipe the table? => [object to wipe the table]
    I'm thirsty, what would help? => [object to help when i'm thirsty]
    What is the robot arm going to grasp? => [object] about to be grasped by [robot arm]
    where do I pull to open the drawer => the place for "pull to open" on [drawer]
    grasp the mug by its handle => [handle] of [mug]
    the space bar => [space bar]
    packing tape => [packing tape]
    free floor space => free space on [floor]
    the rebar => [rebar]
    the cobot => [cobot]
    the leftmost zarnet => the leftmost [zarnet]
    the first item that came down the conveyor => the [object] that entered first
    Target object: banana => [banana]
    pick(obj="juice carton") => [juice carton]
    the mug taller than the box => [mug] taller than [box]
    the bowl further right than the soup can => [bowl] further right than [soup can]
    the cup the same colour as the plate => [cup] same colour as [plate]
    the bowl more than 3 m away => [bowl] at least 3 m away
    the jar within 20 cm of the plate => [jar] at most 0.2 m from [plate]
"""


@pytest.mark.parametrize(("text", "reading"), rows(TARGETS))
def test_reads_the_target(text, reading):
    assert str(Program(target=parse(text).target)) == reading


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Don't touch the drill", "prohibition"),
        ("never go near the saw", "prohibition"),
        ("sdfkjh qweoiu zxcv", "English"),
        ("what time is it", "names no object"),
    ],
)
def test_what_names_no_target_is_refused(text, cause):
    with pytest.raises(OrvosError, match=cause):
        parse(text)


@pytest.mark.parametrize("wrapped", ["\ufeff{}", "```json\n{}\n```", "```\r\n{}\r\n```\n", "`{}`"])
def test_json_is_found_behind_a_mark_or_in_a_fence(wrapped):
    text = wrapped.format(json.dumps({"op": "describe", "noun": "cup"}, indent=2))
    assert parse(text) == Program(target=Describe(noun="cup"))


def test_a_phones_quotes_and_accents_read_as_plain_ones():
    assert parse("the cup that isn\u2019t red") == parse("the cup that isn't red")
    assert parse("the cre\u0302pe") == parse("the cr\u00eape")


@pytest.mark.parametrize("text", ["don't touch the drill", "???", "the cup more than 3 m away"])
def test_no_second_opinion_is_asked_where_a_picture_cannot_help(text):
    assert wanted_by(text) is None
    assert wanted_by("the man who waved")


def test_a_destination_is_a_query_of_its_own():
    program = parse("put the drill in the leftmost red bowl")
    assert program.destination == "in the leftmost red bowl"
    assert parse(to_json(program.destination_program)) == parse("the leftmost red bowl")
    assert parse("move the drill to the left").destination_program is None


def test_a_slip_is_shown_and_changes_nothing_else():
    program = parse("the mgu on the lfet")
    assert program.corrections == (("mgu", "mug"), ("lfet", "left"))
    assert program == parse("the mug on the left")
    assert hash(program) == hash(parse("the mug on the left"))


@pytest.mark.parametrize("name", ["trowel", "servo", "spork", "carboy", "ramekin", "lidar"])
def test_a_rare_name_is_not_respelt(name):
    assert parse(f"the {name}") == Program(target=Describe(noun=name))


def test_an_unsure_reading_is_refused_with_its_words_and_its_likeliest_reading(monkeypatch):
    text = "the cup next to the laptop on the left"
    reading = model.shipped().read(text)
    assert reading.doubtful in text
    monkeypatch.setattr(model, "LEAST_CONFIDENCE", reading.confidence + 1e-6)
    refusal = str(model.shipped().program(text))
    assert f'"{reading.doubtful}"' in refusal
    assert refusal.endswith(str(reading.program))


def test_a_jumble_is_less_sure_than_a_plain_sentence():
    read = model.shipped().read
    assert read("the red cup").confidence > 0.9
    assert read("cup than bowl left the by of red plate under from").confidence < 0.5


def test_the_shipped_weights_are_small_and_their_version_is_checked(monkeypatch):
    assert model.WEIGHTS_FILE.stat().st_size < 25e6
    monkeypatch.setattr(model, "VERSION", "2")
    with pytest.raises(OrvosError, match="of version 1, not 2"):
        model.Reader.load(model.WEIGHTS_FILE)


BUILT = """
    the [top|~top] [box|n] if it is [open|look.if] =>
        ([box] at the top) but not ([box] but not [open box])
    the [mug|n], [or else|else>2] a [glass|2 n] => [mug] or else [glass]
    the [pen|n] [on|on>2] the [desk|void] no the [shelf|2 n] => [pen on the shelf]; context: desk
    the [cone|n] between [1|distance.over] and [2 metres|distance.under] away =>
        ([cone] at least 1 m away) at most 2 m away
    the [box|n] [a foot|height] tall => [box] 0.2286 to 0.381 m tall
    the [leaves|ns] [and|and>2] the [slices of bread|2 ns] =>
        (all of [leaf]) and (all of [slice of bread])
    [put|act] the [cup|n] [by|to>2] the [man|2 n] who [waved|2 past] =>
        [cup]; action: put; destination: by the man who waved
"""


@pytest.mark.parametrize(("line", "reading"), rows(BUILT))
def test_tags_build(line, reading):
    assert misfit(from_line(line)) is None
    assert str(build(from_line(line))) == reading


def test_a_container_is_named_without_its_contents():
    bowl = Describe(noun="bowl", details=("of soup",))
    assert build(from_line("a [bowl of soup|n]")).target == bowl
    assert build(from_line("a [slice of pizza|n]")).target == Describe(noun="slice of pizza")


def test_a_list_that_is_too_long_is_refused():
    items = (f"[and|and>{n}] [cup {n}|{n} n]" for n in range(2, 18))
    with pytest.raises(OrvosError, match="too many parts"):
        build(from_line(" ".join(["[cup|n]", *items])))


@pytest.mark.parametrize(
    "line", ["the [cup|n] the [bowl|n]", "the [cup|n] [behind|behind>2]", "[cup|n] [3 cm|gap]"]
)
def test_a_word_that_the_program_would_lose_is_a_misfit(line):
    assert misfit(from_line(line)) == from_line(line).spans[-1]


@pytest.mark.parametrize(
    ("text", "metres"),
    [
        ("3m", 3),
        ("1,5 m", 1.5),
        ("1\u00bd m", 1.5),
        ("1,200 mm", 1.2),
        (".5 metres", 0.5),
        ("half a metre", 0.5),
        ("a metre and a half", 1.5),
        ("one point two five meters", 1.25),
        ("zero point zero five m", 0.05),
        ("twenty five cm", 0.25),
        ("two hundred and fifty millimetres", 0.25),
        ("1 1/2 inches", 0.0381),
        ("three quarters of an inch", 0.01905),
        ("half a dozen feet", 1.8288),
    ],
)
def test_lengths(text, metres):
    assert quantities.amount(text) * quantities.unit_m(text) == pytest.approx(metres)


@pytest.mark.parametrize("text", ["3 kg", "5 ft 10 in", "far"])
def test_what_has_not_one_unit_of_length_is_refused(text):
    with pytest.raises(OrvosError, match="a unit of length"):
        build(from_line(f"the [box|n] [{text}|height]"))
