"""A query's text, in English or JSON, to its `Program`."""

import unicodedata
from copy import copy
from functools import lru_cache

from orvos_core.config.queries import clean_query, is_json
from orvos_core.query.json_form import check_size, from_json
from orvos_core.query.program import Program
from orvos_core.types.errors import OrvosError, UnsupportedQueryError

_PLAIN_MARKS = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2011\u2013", "''\"\"---")


def parse(text: str) -> Program:
    """Text that starts with `{` is the program as JSON. Raises `UnsupportedQueryError`."""
    try:
        if not is_json(text := clean_query(text)):
            text = clean_query(unicodedata.normalize("NFC", text).translate(_PLAIN_MARKS))
    except OrvosError as error:
        raise UnsupportedQueryError(str(error)) from None
    if not text:
        raise UnsupportedQueryError("the query is empty")
    program = from_json(text) if is_json(text) else _from_english(text)
    if isinstance(program, UnsupportedQueryError):
        raise copy(program)  # The cached one would gather tracebacks.
    check_size(program.target)
    return program


@lru_cache(maxsize=1024)
def _from_english(text: str) -> Program | UnsupportedQueryError:
    """Or why it is refused: a stream asks again for each answer."""
    from orvos_core.query.reader.model import shipped  # JSON needs none of its libraries.

    return shipped().program(text)
