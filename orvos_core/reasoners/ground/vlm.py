"""What the reasoner needs of a vision-language model, in this process or behind a server."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from orvos_core.config.ground import KEY_VARIABLE
from orvos_core.types.geometry import Image

Part = str | Image
_QUOTED_CHARS = 200


class NoAnswerError(Exception):
    """The model gave nothing usable, which says nothing of what is in view."""


class ContextOverflowError(NoAnswerError):
    """The prompt is longer than the server's context."""


@dataclass(frozen=True)
class VlmQuestion:
    parts: Sequence[Part]
    max_tokens: int
    max_boxes: int = 0
    """Above zero, the reply is to be a JSON list of boxes."""


@dataclass(frozen=True)
class Reply:
    text: str
    openings: Sequence[tuple[str, float]] = ()
    """The likeliest first tokens and their log probabilities, if the model tells them."""


Ask = Callable[[VlmQuestion], Reply]


class Vlm(Protocol):
    @property
    def token_px(self) -> int:
        """Pictures whose sides are multiples of this are read at their own size."""

    def show(self, scene: Sequence[Part], interrupt: Callable[[], object], /) -> Ask:
        """Each question is one message that begins with `scene`, and sees no other question."""


def quote(text: str) -> str:
    """A model's or a server's words, made fit for a log."""
    if key := os.environ.get(KEY_VARIABLE, "").strip():
        text = text.replace(key, "[key]")
    return repr(text[:_QUOTED_CHARS])
