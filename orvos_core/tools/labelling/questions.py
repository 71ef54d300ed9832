"""Writes queries for a clip, from its objects' kinds, colours, places, relations and events."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from orvos_core.perception.vocabulary import AGENTS
from orvos_core.query.inflection import plural
from orvos_core.query.program import Describe
from orvos_core.tools.labelling.objects import ClipObject, Matches

_TEMPLATES: dict[str, list[tuple[str, ...]]] = {
    "kind": [("the {0}", "a {0}", "find the {0}")],
    "several": [("the {0}", "all the {0}", "all of the {0}")],
    "colour": [("the {1} {0}", "the {0} that is {1}", "a {1} {0}")],
    "place": [
        ("the leftmost {0}", "the {0} on the left", "the left {0}"),
        ("the rightmost {0}", "the {0} on the right", "the right {0}"),
        ("the largest {0}", "the biggest {0}"),
    ],
    "event": [
        ("the {0} that is moving", "the moving {0}", "whichever {0} is moving"),
        ("the {0} that has moved", "the {0} that was moved"),
    ],
    "handling": [("the {0} being held", "the {0} that is being held")],
    "relation": [
        ("the {0} left of the {1}", "the {0} to the left of the {1}"),
        ("the {0} right of the {1}", "the {0} to the right of the {1}"),
        ("the {0} next to the {1}", "the {0} beside the {1}"),
    ],
}


class Question(NamedTuple):
    category: str
    wordings: tuple[str, ...]
    """They all mean the same."""


def questions(matches: Mapping[Describe, Matches]) -> Iterator[Question]:
    """Every query worth trying. Its labels decide whether it is kept."""
    single, shown = [], []
    for wanted, own in matches.items():
        name = " ".join([*wanted.looks, wanted.noun or ""])
        if wanted.looks:
            yield from _worded("colour", wanted.noun or "", *wanted.looks)
        else:
            yield from _worded("kind", name)
        if _most_at_once(own.sure) == 1 and not (wanted.looks and wanted.noun in single):
            single.append(name)
        if wanted.looks or not own.sure:
            continue
        shown.append(name)
        yield from _worded("event", name)
        if name not in AGENTS:
            yield from _worded("handling", name)
        if _most_at_once(own.sure) > 1:
            yield from _worded("several", plural(name))
            yield from _worded("place", name)
    for name, anchor in itertools.product(shown, single):
        if not anchor.endswith(name):
            yield from _worded("relation", name, anchor)


def _worded(category: str, *words: str) -> Iterator[Question]:
    for templates in _TEMPLATES[category]:
        wordings = (template.format(*words) for template in templates)
        yield Question(category, tuple(re.sub(r"^a(?= [aeiou])", "an", w) for w in wordings))


def _most_at_once(objects: Sequence[ClipObject]) -> int:
    return max(Counter(frame for one in objects for frame in one.outlines).values(), default=0)
