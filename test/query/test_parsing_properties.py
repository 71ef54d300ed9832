"""What must hold of any sentence. Each test draws its own from a fixed seed."""

import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orvos_core import OrvosError, parse
from orvos_core.query.json_form import to_json
from orvos_core.query.program import Count, Not, Relate, walk
from orvos_core.query.reader.decoding import TagDecoder
from orvos_core.query.reader.model import LEAST_CONFIDENCE, outcome, shipped
from orvos_core.query.reader.network import Scores
from orvos_core.query.reader.spans import TARGET, Kind, Sentence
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
WORDS = sorted({word for text, _ in [*EXAMPLES, *EVENTS] for word in text.split()})


def targets(seed, wording, number=30):
    """Of sentences that nobody planned for. A few may be refused."""
    chance, found = random.Random(seed), {}
    for _ in range(number):
        text = wording.format(*map(chance.choice, (LEADS, LOOKS, NOUNS, TAILS)))
        with suppress(OrvosError):
            found[text] = parse(text).target
    assert len(found) > 0.7 * number
    return found.items()


@pytest.mark.parametrize(
    "negation", [" without a lid", " that is not green", ", not next to a plate", " but not green"]
)
def test_a_negation_is_never_lost(negation):
    for text, target in targets(1, "{}the {}{}{}" + negation):
        assert any(isinstance(node, Not) for node in walk(target)), text


def test_a_count_goes_outermost():
    found = targets(2, "{}the three {}{}s{}")
    odd = [text for text, target in found if not (isinstance(target, Count) and target.number == 3)]
    assert len(odd) <= 1, odd  # Some are hardly English: "the three cups second from the right".


@pytest.mark.parametrize("relation", ["next to", "to the left of", "under", "in front of"])
def test_a_relation_adds_a_node(relation):
    for text, target in targets(3, f"{{}}the {{}}{{}} {relation} the laptop"):
        assert any(isinstance(node, Relate) for node in walk(target)), text


def test_every_word_is_in_the_program_or_is_an_empty_one():
    chance, reader = random.Random(4), shipped()
    extras = [*TAILS[1:], " wearing a scarf", " without a zebra", " hyacinth", " gloomily"]
    for _ in range(60):
        text = f"the {chance.choice(NOUNS)}{''.join(chance.sample(extras, 3))}"
        tagged = reader.read(text).tagged
        assert {tagged.sentence.words[at] for at in tagged.unmarked()} <= reader.empty, text


def test_a_word_that_the_network_passes_over_is_kept_as_context(monkeypatch):
    monkeypatch.setattr(shipped(), "empty", {"the"})
    assert shipped().read("the cup please").program.context == ("please",)


@settings(max_examples=150)
@given(st.text(max_size=500) | st.lists(st.sampled_from(WORDS), max_size=40).map(" ".join))
def test_any_text_gives_a_program_that_survives_json_or_one_line(text):
    try:
        program = parse(text)
    except OrvosError as error:
        assert len(str(error).splitlines()) == 1  # noqa: PT017
    else:
        assert str(program)
        assert LEAST_CONFIDENCE <= program.confidence <= 1
        assert len(to_json(program)) > 8000 or parse(to_json(program)) == program


@pytest.mark.parametrize(
    "unit", ["a ", ",", "9", "the cup on ", "xqzvbn", "\u0301a", "\u4e00 ", "\ufdfa"]
)
def test_the_longest_query_gives_a_program_or_a_refusal(unit):
    with suppress(OrvosError):
        assert str(parse((unit * 500)[:500]))


def test_any_scores_decode_to_a_tree_and_give_a_program_or_a_refusal():
    rng, tags = np.random.default_rng(0), shipped().tags
    words, programs = [*WORDS, "3", "0", "cm", "1/2", "999", ","], 0
    for _ in range(600):
        sentence = Sentence(" ".join(rng.choice(words, rng.integers(1, 7))))
        count = len(sentence.words)
        shapes = (count, len(tags)), (count, 2), (count, count + 1)
        kinds = np.log(np.eye(len(Kind))[rng.integers(3)] + 1e-9)
        scores = Scores(kinds, *(-rng.exponential(5, shape) for shape in shapes))
        tagged = TagDecoder(sentence, scores, tags).best
        heads = {span.start: span.head for span in tagged.spans}
        for at in heads:
            for _ in heads:
                at = heads.get(at, at)
            assert at == TARGET
        program, refusal = outcome(tagged)
        assert refusal or parse(to_json(program)) == program
        programs += bool(program)
    assert programs > 200


def test_threads_agree():
    texts = [text for text, _ in EXAMPLES[:24]]
    with ThreadPoolExecutor(4) as pool:
        assert [*pool.map(shipped().program, texts)] == [*map(parse, texts)]
