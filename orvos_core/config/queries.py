"""A query as people type it."""

import re
import unicodedata

from orvos_core.errors import OrvosError

MAX_QUERY_CHARS = 500
_CONTROL = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x1f\x7f]")
"""A terminal's colour codes, and characters that would cut a ROS string short."""


def clean_query(text: str) -> str:
    """The query with its white space and control characters made plain. Empty means no query."""
    if len(text) > MAX_QUERY_CHARS:
        raise OrvosError(f"the query has {len(text)} characters; the limit is {MAX_QUERY_CHARS}")
    return " ".join(_CONTROL.sub(" ", text).split())


def plain_wording(query: str) -> str:
    """Equal for queries that differ only in case or in the punctuation around them."""
    return unicodedata.normalize("NFKC", query).casefold().strip(" .!?\"'")
