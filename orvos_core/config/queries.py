"""A query as people type it, or as a planner writes it in JSON."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from orvos_core.types.errors import OrvosError

MAX_QUERY_CHARS = 500
MAX_JSON_CHARS = 8000
_SHORT_CHARS = 120
_LISTED = 8
_CONTROL = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x1f\x7f]")
"""A terminal's colour codes, and characters that would cut a ROS string short."""
_UNSEEN = re.compile("[\ufeff\u200b]")
"""A byte order mark, and a space of no width."""
_FENCED = re.compile(r"(```|`|~~~) *(?:json *)?(\{.*)\1", re.IGNORECASE)
"""JSON as a language model gives it, in a Markdown fence."""
_UNDECODED = re.compile("[\ud800-\udfff\ufffd]")
"""What Python and ROS put in place of bytes that are not UTF-8."""
_STRING_OR_SPACE = re.compile(r'("(?:\\.|[^"\\])*"?)| +')


class Query(NamedTuple):
    """A query from a sender that no exception could reach, such as a topic's publisher."""

    text: str
    refusal: str = ""
    """Why it cannot be used. The text is then only for showing."""

    @classmethod
    def received(cls, text: str) -> "Query":
        try:
            return cls(clean_query(text))
        except OrvosError as error:
            return cls(printable(text[:MAX_JSON_CHARS]), str(error))


def is_json(query: str) -> bool:
    return query.startswith("{")


def clean_query(text: str) -> str:
    """The query with its white space and control characters made plain. Empty means no query."""
    query = _CONTROL.sub(" ", _UNSEEN.sub("", text)).strip()
    if len(text) <= MAX_JSON_CHARS and (fenced := _FENCED.fullmatch(query)):
        query = fenced[2].strip()
    kind, limit = ("JSON query", MAX_JSON_CHARS) if is_json(query) else ("query", MAX_QUERY_CHARS)
    if len(text) > limit:
        raise OrvosError(f"the {kind} has {len(text)} characters; the limit is {limit}")
    if undecoded := _UNDECODED.search(text):
        raise OrvosError(f"the {kind} is not valid UTF-8 at character {undecoded.end()}")
    if is_json(query):
        return _STRING_OR_SPACE.sub(lambda match: match[1] or " ", query)
    return " ".join(query.split())


def printable(text: str) -> str:
    """Safe for a log, a terminal and a ROS string."""
    return _UNDECODED.sub("\ufffd", _CONTROL.sub(" ", text))


def shortened(query: str) -> str:
    """For a caption or a line of a log."""
    return query if len(query) <= _SHORT_CHARS else f"{query[: _SHORT_CHARS - 3]}..."


def listed(queries: Sequence[str]) -> str:
    """The first few, for a message."""
    more = len(queries) - _LISTED
    return ", ".join(f'"{one}"' for one in queries[:_LISTED]) + f" and {more} more" * (more > 0)


def plain_wording(query: str) -> str:
    """Equal for queries that differ only in case or in the punctuation around them."""
    return unicodedata.normalize("NFKC", query).casefold().strip(" .!?\"'")
