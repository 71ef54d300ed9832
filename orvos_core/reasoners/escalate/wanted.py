"""Which queries can have a second opinion, and how they are put."""

from typing import NamedTuple

from orvos_core.config.queries import is_json
from orvos_core.query.parsing import parse
from orvos_core.query.program import And, Count, Measure, Node, Or, Pick, children, walk
from orvos_core.reasoners.wording import as_words
from orvos_core.types.errors import NoTargetError, UnsupportedQueryError


class Wanted(NamedTuple):
    words: str
    is_singular: bool
    """False also where the sentence could not be read."""


def wanted_by(query: str) -> Wanted | None:
    """None for malformed JSON, and where a picture leaves nothing to judge.

    That is a query that points, that measures in metres, or that asks for no object.
    """
    try:
        target = parse(query).target
    except NoTargetError:
        return None
    except UnsupportedQueryError:
        return None if is_json(query) else Wanted(query, is_singular=False)
    if any(isinstance(node, Pick | Measure) for node in walk(target)):
        return None
    return Wanted(as_words(query), not _is_several(target))


def _is_several(node: Node) -> bool:
    subjects = children(node) if isinstance(node, Or) else children(node)[:1]
    return isinstance(node, Count | And) or any(map(_is_several, subjects))
