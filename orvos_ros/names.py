"""How several cameras and named queries extend the names of topics and parameters."""

from collections.abc import Sequence


def parts(names: Sequence[str]) -> list[str]:
    """A single camera or query adds nothing."""
    return list(names) if len(names) > 1 else [""]


def topic(*pieces: str) -> str:
    return "/".join(filter(None, pieces))


def query_parameter(name: str) -> str:
    return f"{name}.query" if name else "query"


def camera_parameter(camera: str, name: str) -> str:
    return f"{camera}.{name}" if camera else name
