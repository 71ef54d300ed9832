"""Loads the weights once and opens streams on them."""

import sys
from pathlib import Path

from orvos_core.config.profiles import PACINGS, Profile, resolve_profile
from orvos_core.errors import OrvosError
from orvos_core.live import LiveStream
from orvos_core.scheduling import Workers, limit_threads
from orvos_core.stream import LockstepStream, Parts, Stream


class Segmenter:
    def __init__(self, parts: Parts, runtime: str) -> None:
        self.parts = parts
        self.runtime = runtime
        """The device and precision in use, such as "cpu float32"."""
        self._workers = Workers(parts.profile.threads)

    @classmethod
    def load(
        cls, model: str | Path = "auto", device: str = "auto", cache: str | Path | None = None
    ) -> "Segmenter":
        """`model` is a profile's name or YAML file, or a checkpoint's folder or hub id.

        The first call downloads weights and compiles them. `cache` is a folder that keeps the
        networks' outputs, for repeated trials on the same footage.
        """
        # These take seconds to import, which --help should not wait for.
        try:
            import torch

            from orvos_core.assembly import assemble
            from orvos_core.model.runtime import Runtime
        except ImportError as error:
            raise OrvosError(
                f"{sys.executable} cannot import {error.name or error}; activate the environment "
                "that orvos was installed in with pip, and run `orvos doctor`"
            ) from error

        profile = resolve_profile(model, device, torch.cuda.is_available())
        if profile.threads:
            limit_threads(profile.threads)
        folder = Path(cache) if cache else None
        runtime = Runtime.choose(profile.device, profile.precision, folder, profile.compile)
        return cls(assemble(profile, runtime), str(runtime))

    @property
    def settings(self) -> dict[str, object]:
        """All that the results depend on, as JSON."""
        weights = {"weights": self.parts.weights} if self.parts.weights else {}
        unused = {"select", "ground", "threads"} - {self.profile.reasoner}
        profile = self.profile.model_dump(exclude=unused, exclude_none=True)
        return {"profile": profile, "runtime": self.runtime, **weights}

    @property
    def reasoner(self) -> str:
        """What answers the queries, such as "ground (Qwen/Qwen3-VL-4B-Instruct)"."""
        profile, ground = self.profile, self.profile.ground
        if profile.reasoner == "ground":
            return f"ground ({ground.model}{f' at {ground.server}' if ground.server else ''})"
        return f"learned ({profile.checkpoint})" if profile.checkpoint else profile.reasoner

    @property
    def profile(self) -> Profile:
        return self.parts.profile

    def stream(self, query: str = "", pacing: str = "lockstep") -> Stream:
        """A stream with its own history. `lockstep` waits for the models; `live` never does."""
        if pacing not in PACINGS:
            raise OrvosError(f"unknown pacing {pacing!r}: use {' or '.join(PACINGS)}")
        if pacing == "live":
            return LiveStream(self.parts, query, self._workers)
        return LockstepStream(self.parts, query)
