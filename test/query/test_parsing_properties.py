"""What must hold of any sentence. Each test draws its own from a fixed seed."""

import random
import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orvos_core import OrvosError, parse
from orvos_core.query.json_form import to_json
from orvos_core.query.language import lexicon
from orvos_core.query.program import Count, Describe, Not, Relate, walk
from test.query.test_parsing import EXAMPLES
from test.query.test_parsing_events import EVENTS

NOUNS = ["cup", "dog", "worker", "tissue box", "marker", "bicycle", "eggplant"]
LOOKS = ["", "", "red ", "wooden ", "dark blue ", "leftmost ", "small ", "moving "]
TAILS = [
    *("", " on the left", " with a stripe", " on the desk", " that is shiny", " facing away"),
    *(" behind the kettle", " closest to us", " labelled 85", " that has stopped", " in the bowl"),
    *(" holding a spoon", " on the floor near the chair", " second from the right"),
]
LEADS = ["", "", "pick up ", "please find ", "park behind ", "there is "]
seeded = settings(max_examples=150, derandomize=True, deadline=None, database=None)


def sentences(seed, number=150):
    """Each as its parts: the words before the article, the looks, the noun and what follows."""
    chance = random.Random(seed)
    return [tuple(map(chance.choice, (LEADS, LOOKS, NOUNS, TAILS))) for _ in range(number)]


def count(kind, text):
    return sum(isinstance(node, kind) for node in walk(parse(text).target))


@pytest.mark.parametrize(
    "negation",
    [
        " without a lid",
        " with no lid",
        " that is not green",
        ", not next to a plate",
        " but not green",
    ],
)
def test_a_negation_adds_an_exclusion_and_is_never_left_in_a_detail(negation):
    for lead, looks, noun, tail in sentences(1, 60):
        text = f"{lead}the {looks}{noun}{tail}"
        assert count(Not, text + negation) > count(Not, text), text
        described = [n for n in walk(parse(text + negation).target) if isinstance(n, Describe)]
        said = " ".join(words for node in described for words in (*node.looks, *node.details))
        assert not {"no", "not", "without"} & {*said.split()}, text


def test_a_count_goes_outermost_and_changes_nothing_else():
    for lead, looks, noun, tail in sentences(2):
        plural = noun + ("es" if noun.endswith("x") else "s")
        one = parse(f"{lead}the {looks}{noun}{tail}").target
        assert parse(f"{lead}the three {looks}{plural}{tail}").target == Count(of=one, number=3)


@pytest.mark.parametrize("relation", ["next to", "to the left of", "under", "in front of"])
def test_a_relation_adds_a_node(relation):
    for lead, looks, noun, tail in sentences(3, 60):
        text = f"{lead}the {looks}{noun}{tail}"
        assert count(Relate, f"{text} {relation} the laptop") > count(Relate, text), text


def test_every_word_is_in_the_program_or_is_a_word_of_the_grammar():
    """Shuffled phrases make sentences that nobody planned for."""
    open_classes = ("EVERYDAY", "PERSON", "COLOUR", "GARMENT", "ACCESSORY", "COMPOUND", "NOMINAL")
    every = [entry for some in lexicon.entries().values() for entry in some]
    grammar = {w for e in every if e.word_class not in open_classes for w in e.words}
    chance = random.Random(4)
    joints = ["", "", ",", " and", " that is", " or", ". It is"]
    extras = [*TAILS[1:], " wearing a scarf", " without a zebra", " of the teapot", " purple"]
    for lead, looks, noun, _ in sentences(4, 500):
        tails = [chance.choice(joints) + extra for extra in chance.sample(extras, 3)]
        text = f"{lead}the {looks}{noun}{''.join(tails)}"
        with suppress(OrvosError):
            written = to_json(parse(text))
            for word in re.findall(r"\w+", text.lower()):
                forms = {word, *(form for some in lexicon.lemmas(word).values() for form in some)}
                assert forms & grammar or any(form in written for form in forms), (text, word)


WORDS = sorted({word for text, _ in [*EXAMPLES, *EVENTS] for word in text.split()})


@seeded
@given(st.text(max_size=500) | st.lists(st.sampled_from(WORDS), max_size=60).map(" ".join))
def test_any_text_gives_a_program_that_survives_json_or_one_line(text):
    try:
        program = parse(text)
    except OrvosError as error:
        assert len(str(error).splitlines()) == 1  # noqa: PT017
    else:
        assert str(program)
        assert len(to_json(program)) > 8000 or parse(to_json(program)) == program


@pytest.mark.parametrize(
    "unit", ["a", "on", "red and", "the cup on", "cup except", "xqzvbn cup", "was", "cup i put up"]
)
def test_the_longest_query_is_quick(unit):
    parse("the mgu")
    start = time.process_time()
    with suppress(OrvosError):
        parse((f"{unit} " * 250)[:500])
    assert time.process_time() - start < 0.5


def test_threads_agree():
    texts = [text for text, _ in EXAMPLES]
    with ThreadPoolExecutor(4) as pool:
        assert [str(program) for program in pool.map(parse, texts)] == [r for _, r in EXAMPLES]
