"""What was last asked of the node. It outlives a deactivation, a cleanup and the process."""

from typing import Literal

from pydantic import BaseModel

from orvos_core import OrvosError, parse
from orvos_core.config.queries import Query, is_json
from orvos_core.query.program import Pick, walk


class Intent(BaseModel):
    """For one named query."""

    query: Query
    locks: dict[str, int] = {}
    """The locked id, by camera."""
    only_on: str | None = None
    """The camera whose object the query points at."""

    def query_for(self, camera: str) -> Query:
        if self.only_on in (None, camera):
            return self.query
        return Query(self.query.text, f"it points at an object of the camera {self.only_on}")

    def without_ids(self) -> "Intent":
        """For a node whose ids begin again, and would name other objects."""
        if not points(self.query):
            return self
        return Intent(query=Query(self.query.text, "the object that it pointed at is forgotten"))


class Intents(BaseModel):
    version: Literal[1] = 1
    queries: dict[str, Intent]
    parameters: dict[str, str | float] = {}
    """Those that were changed while the node ran."""


def points(query: Query) -> bool:
    """Whether it picks an object by its id or its place in an image."""
    if query.refusal or not is_json(query.text):
        return False
    try:
        return any(isinstance(node, Pick) for node in walk(parse(query.text).target))
    except OrvosError:
        return False
