"""The weights and settings that cameras and streams share."""

import logging
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from orvos_core.config.profiles import Profile
from orvos_core.reasoners import Reasoner
from orvos_core.runtime.watchdog import Watchdog
from orvos_core.tracking.sightings import Detect
from orvos_core.types.errors import first_line

if TYPE_CHECKING:
    from orvos_core.tracking.sam2.model import Sam2

_log = logging.getLogger(__name__)


@dataclass
class Demand:
    queries: int = 0
    """How many have been set. A camera does no work ahead while a new one waits."""


@dataclass(frozen=True, eq=False)
class LoadedModels:
    profile: Profile
    reasoner: Reasoner[Any]
    sam: "Sam2"
    detect: Detect | None = None
    """For the cameras' scenes. Without it the reasoner needs none."""
    weights: str = ""
    """A checkpoint's digest."""
    watchdog: Watchdog = field(default_factory=Watchdog)
    demand: Demand = field(default_factory=Demand)


def describe_failure(error: BaseException) -> str:
    """The `reason` of an `ERROR` result. The traceback goes to the debug log."""
    _log.debug("a model failed", exc_info=error)
    return f"{type(error).__name__}: {first_line(error)}"
