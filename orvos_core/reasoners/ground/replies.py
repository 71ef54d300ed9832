"""Reads the model's replies. Whatever is not plainly an answer is an error, never "none"."""

import math
import re
from typing import Annotated, Any

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from orvos_core.reasoners.ground.vlm import NoAnswerError, Reply, quote
from orvos_core.types.geometry import Box

_Edge = Annotated[float, Field(strict=True, allow_inf_nan=False)]
_FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL)
_QWEN_FOUND_NONE = "There are none."


class _Found(BaseModel):
    bbox_2d: tuple[_Edge, _Edge, _Edge, _Edge]


_BOXES: TypeAdapter[list[_Found] | _Found] = TypeAdapter(list[_Found] | _Found)


def box_schema(max_boxes: int) -> dict[str, Any]:
    edges = {"type": "array", "items": {"type": "integer"}, "minItems": 4, "maxItems": 4}
    found = {
        "type": "object",
        "properties": {"bbox_2d": edges},
        "required": ["bbox_2d"],
        "additionalProperties": False,
    }
    return {"type": "array", "items": found, "maxItems": max_boxes}


def read_boxes(reply: Reply) -> list[Box]:
    """In the model's coordinates."""
    text = reply.text.strip()
    if text == _QWEN_FOUND_NONE:
        return []
    fenced = _FENCED.search(text)
    try:
        found = _BOXES.validate_json(fenced[1] if fenced else text)
        # Words around an empty list may be a refusal.
        if found or not fenced or fenced[0] == text:
            return [Box(*one.bbox_2d) for one in (found if isinstance(found, list) else [found])]
    except ValidationError:
        pass
    raise NoAnswerError(f"the model's reply is not a list of boxes: {quote(text)}")


def read_score(reply: Reply) -> float:
    """The probability of yes against no; 1 or 0 from a model that tells no probabilities."""
    word = _first_word(reply.text)
    if word not in ("yes", "no"):
        raise NoAnswerError(f"the model's reply is neither yes nor no: {quote(reply.text)}")
    yes, no = (
        sum(math.exp(logprob) for token, logprob in reply.openings if _first_word(token) == side)
        for side in ("yes", "no")
    )
    return yes / (yes + no) if yes + no > 0.5 else float(word == "yes")


def _first_word(text: str) -> str:
    word = re.search(r"\w+", text)
    return word[0].lower() if word else ""
