"""For the reasoners that put a query to a language model."""

from orvos_core.config.queries import is_json
from orvos_core.query.parsing import parse


def as_words(query: str) -> str:
    """A sentence as it is, and JSON as its reading. Raises `UnsupportedQueryError` if malformed."""
    return str(parse(query)) if is_json(query) else query
