"""Whether two sentences name the same thing, by their programs and the everyday nouns."""

from collections.abc import Hashable, Iterator
from typing import cast

from orvos_core.perception.vocabulary import NOUNS, PEOPLE, SYNONYMS
from orvos_core.query.program import Describe, Filter, Frozen, Node, PartOf, Program, Rank, children

_KNOWN = {*NOUNS, *SYNONYMS}


def meaning(program: Program) -> Hashable:
    """Equal for paraphrases. A command means its target, and "on the left" means "leftmost"."""
    return _frozen(program.target)


def kinds(node: Node) -> Iterator[str]:
    """The kinds of thing that it speaks of, each under one name."""
    plain = _plain(node)
    if isinstance(plain, Describe) and plain.noun:
        yield plain.noun
    for child in children(plain):
        yield from kinds(child)


def _frozen(value: object) -> Hashable:
    if isinstance(value, tuple):
        return tuple(map(_frozen, value))
    if not isinstance(value, Frozen):
        return value
    return tuple(_frozen(field) for _, field in _plain(cast(Node, value)))


def _plain(node: Node) -> Node:
    match node:
        case Rank() | Filter():
            return node.model_copy(update={"soft": False})
        case PartOf(whole=Describe(noun=str(whole), looks=(), details=())):
            # "The robot's arm".
            if (name := f"{whole} {node.part.noun}") in _KNOWN:
                return _plain(node.part.model_copy(update={"noun": name}))
        case Describe(noun=str(noun)):
            looks = node.looks
            if looks and f"{looks[-1]} {noun}" in _KNOWN:  # "A robotic arm".
                looks, noun = looks[:-1], f"{looks[-1]} {noun}"
            noun = noun if noun in PEOPLE else SYNONYMS.get(noun, noun)
            return node.model_copy(update={"noun": noun, "looks": tuple(sorted(looks))})
    return node
