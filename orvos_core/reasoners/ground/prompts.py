"""What the model is asked."""

import json
import re
from collections.abc import Sequence

from orvos_core.reasoners.ground.history import Still
from orvos_core.reasoners.ground.vlm import Part, VlmQuestion
from orvos_core.types.geometry import Image

_TOKENS_PER_BOX = 64
_VERDICT_TOKENS = 4


def scene(earlier: Sequence[Still], current: Still) -> list[Part]:
    """Times count from the start of the stream, so that a server can reuse what it has read."""
    parts: list[Part] = []
    for still in earlier:
        parts += [f"Earlier frame, at {still.time_s:.1f} seconds:", still.rgb]
    return [*parts, f"Current frame, at {current.time_s:.1f} seconds:", current.rgb]


def objects(lines: Sequence[str]) -> str:
    lead = (
        "A tracker has outlined and numbered these objects in the current frame. "
        "Its labels and events can be wrong, and it can miss objects."
    )
    return "\n".join([lead, *lines, ""])


def locate(query: str, max_boxes: int) -> VlmQuestion:
    text = (
        f"In the current frame, locate every instance of {_as_text(query)}, at most {max_boxes}. "
        "Use earlier frames only to tell what has moved or happened. "
        'Report bbox coordinates in JSON format, as [{"bbox_2d": [x1, y1, x2, y2]}]. '
        "If nothing in the current frame fits the whole description, answer []."
    )
    return VlmQuestion([text], _TOKENS_PER_BOX * (max_boxes + 1), max_boxes)


def verify(query: str, box: Sequence[int], close_up: Image) -> VlmQuestion:
    text = (
        f"In the current frame, does the object in that box fit the description {_as_text(query)} "
        "in every respect? Answer Yes or No."
    )
    parts: list[Part] = [f"Close-up of the box {box} of the current frame:", close_up, text]
    return VlmQuestion(parts, _VERDICT_TOKENS)


def _as_text(query: str) -> str:
    # A server's tokenizer would take <|im_end|>, <image> or [img-0] for its own markers.
    return json.dumps(re.sub(r"([<\[])(?=\S)", r"\1 ", query), ensure_ascii=False)
