"""A model behind an OpenAI-compatible server."""

import base64
import os
import re
from collections.abc import Callable, Sequence
from concurrent.futures import wait
from typing import Any

import anyio
import cv2
import openai
from anyio.from_thread import start_blocking_portal
from pydantic import BaseModel, Field, ValidationError

from orvos_core.config.ground import KEY_VARIABLE, GroundConfig
from orvos_core.reasoners.ground.replies import box_schema
from orvos_core.reasoners.ground.vlm import (
    Ask,
    ContextOverflowError,
    NoAnswerError,
    Part,
    Reply,
    VlmQuestion,
    quote,
)
from orvos_core.runtime.turns import out_of_turn
from orvos_core.types.errors import OrvosError

_JPEG_QUALITY = 90
_OPENINGS = 5
_POLL_S = 0.1
_HEADERS = {"host", "accept", "content-type", "content-length", "user-agent"}
_OVERFLOW = re.compile(
    r"context[ _](length|size|window)|available context|maximum model length", re.IGNORECASE
)
"""As Ollama, llama.cpp and vLLM word it."""


class _Token(BaseModel):
    token: str
    logprob: float = Field(le=1e-3)
    top_logprobs: list["_Token"] | None = None


class _Logprobs(BaseModel):
    content: list[_Token] | None = None


class _Message(BaseModel):
    content: str | None = None
    refusal: str | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None
    logprobs: _Logprobs | None = None


class _Completion(BaseModel):
    """The client's own types are not validated."""

    choices: list[_Choice] = Field(min_length=1)


class RemoteVlm:
    def __init__(self, config: GroundConfig) -> None:
        self.token_px = 28 if config.convention == "pixels" else 32
        self._config = config
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        # An error would repeat these escaped, where `quote` could not find the key.
        if re.search(r"""[^ -~]|["'\\]""", self._key):
            raise OrvosError(f"{KEY_VARIABLE} must be plain ASCII, with no quote or backslash")

    def show(self, scene: Sequence[Part], interrupt: Callable[[], object]) -> Ask:
        shown = [_content(part) for part in scene]

        def ask(question: VlmQuestion) -> Reply:
            interrupt()
            # On a thread of its own, so that an unwanted request can be hung up on.
            with out_of_turn(), start_blocking_portal() as portal:
                job = portal.start_task_soon(self._post, self._request(shown, question))
                while not wait([job], _POLL_S).done:
                    interrupt()
            return _reply(job.result())

        return ask

    def _request(self, shown: list[dict[str, Any]], question: VlmQuestion) -> dict[str, Any]:
        request: dict[str, Any] = {
            "model": self._config.model,
            "messages": [{"role": "user", "content": [*shown, *map(_content, question.parts)]}],
            "temperature": 0,
            "max_tokens": question.max_tokens,
        }
        if question.max_boxes and self._config.json_schema:
            schema = {"name": "boxes", "schema": box_schema(question.max_boxes)}
            request["response_format"] = {"type": "json_schema", "json_schema": schema}
        if not question.max_boxes and self._config.logprobs:
            request |= {"logprobs": True, "top_logprobs": _OPENINGS}
        return request

    async def _post(self, request: dict[str, Any]) -> str:
        config = self._config
        direct = openai.DefaultAsyncHttpxClient(
            trust_env=False, follow_redirects=False, event_hooks={"request": [self._sign]}
        )
        kind = NoAnswerError
        try:
            # The client's own timeout is for each read, and its retries would send an old frame.
            async with openai.AsyncOpenAI(
                base_url=config.server, api_key="-", timeout=None, max_retries=0, http_client=direct
            ) as client:
                with anyio.fail_after(config.timeout_s):
                    return await client.post("/chat/completions", body=request, cast_to=str)
        except TimeoutError:
            fault = f"gave no answer in {config.timeout_s:g} s"
        except openai.APIStatusError as error:
            hint = f" (check {KEY_VARIABLE})" if error.status_code in (401, 403) else ""
            fault = f"answered {error.status_code}{hint}: {quote(error.response.text)}"
            if _OVERFLOW.search(error.response.text):
                kind = ContextOverflowError
        except openai.APIError as error:
            fault = f"cannot be reached: {quote(str(error.__cause__ or error))}"
        # Outside the handlers, so that no traceback holds what the server sent back.
        raise kind(f"the server {config.server} {fault}")

    async def _sign(self, request: Any) -> None:
        """The client adds headers from OPENAI_* variables, which were set for someone else."""
        for name in set(request.headers) - _HEADERS:
            del request.headers[name]
        if self._key:
            request.headers["authorization"] = f"Bearer {self._key}"


def _content(part: Part) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    bgr = cv2.cvtColor(part, cv2.COLOR_RGB2BGR)
    jpeg = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes()
    url = f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"
    return {"type": "image_url", "image_url": {"url": url}}


def _reply(body: str) -> Reply:
    try:
        choice = _Completion.model_validate_json(body).choices[0]
    except ValidationError:
        raise NoAnswerError(f"the server's reply is not a chat completion: {quote(body)}") from None
    if choice.message.refusal or choice.finish_reason == "content_filter":
        raise NoAnswerError(f"the model refused: {quote(choice.message.refusal or 'filtered')}")
    tokens = choice.logprobs and choice.logprobs.content
    openings = (tokens[0].top_logprobs if tokens else None) or []
    return Reply(choice.message.content or "", [(one.token, one.logprob) for one in openings])
