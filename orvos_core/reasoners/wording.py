"""For the reasoners that put a query to a language model."""

from orvos_core.config.queries import is_json
from orvos_core.query.parsing import parse


def as_words(query: str) -> str:
    """A sentence as it is, and JSON as its reading. Raises `UnsupportedQueryError` if malformed."""
    if not is_json(query):
        return query
    # No model was taught on a reading's square brackets.
    return str(parse(query)).replace("[", "").replace("]", "")
