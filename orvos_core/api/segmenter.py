"""Loads the weights once and opens streams on them."""

import os
import sys
from pathlib import Path

from orvos_core.api.stream import Stream
from orvos_core.config.profiles import PACINGS, Profile, resolve_profile
from orvos_core.engine.models import LoadedModels
from orvos_core.engine.workers import Workers, limit_threads
from orvos_core.types.errors import OrvosError


class Segmenter:
    def __init__(self, models: LoadedModels, runtime: str) -> None:
        self.models = models
        self.runtime = runtime
        """The device and precision in use, such as "cpu float32"."""
        self._workers = Workers(models.profile.threads, on_cuda=runtime.startswith("cuda"))

    @classmethod
    def load(
        cls, model: str | Path = "auto", device: str = "auto", cache: str | Path | None = None
    ) -> "Segmenter":
        """`model` is a profile's name or YAML file, or a checkpoint's folder or hub id.

        The first call downloads weights and compiles them. `cache` is a folder that keeps the
        networks' outputs, for repeated trials on the same footage.
        """
        # Otherwise torch's idle threads spin on the cores that the next network needs.
        os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
        # These take seconds to import, which --help should not wait for.
        try:
            import torch

            from orvos_core.engine.assembly import assemble
            from orvos_core.runtime.device import Runtime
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
        weights = {"weights": self.models.weights} if self.models.weights else {}
        unused = {"select", "ground", "escalate", "threads"} - {
            self.profile.reasoner,
            self.profile.fallback,
        }
        if self.profile.escalate is True:
            unused -= {"ground", "escalate"}
        unused.add("watch")  # A run's queries are set from its first frame.
        profile = self.profile.model_dump(exclude=unused, exclude_none=True)
        return {"profile": profile, "runtime": self.runtime, **weights}

    @property
    def reasoner(self) -> str:
        """What answers the queries, such as "ground (Qwen/Qwen3-VL-4B-Instruct)"."""
        profile, ground = self.profile, self.profile.ground
        if profile.uses_ground:
            name = f"ground ({ground.model}{f' at {ground.server}' if ground.server else ''})"
            return f"select, escalating to {name}" if profile.escalate is True else name
        if profile.checkpoint:
            fallback = f", falling back to {profile.fallback}" if profile.fallback else ""
            return f"learned ({profile.checkpoint}){fallback}"
        return profile.reasoner

    @property
    def profile(self) -> Profile:
        return self.models.profile

    def stream(self, query: str = "", pacing: str = "lockstep") -> Stream:
        """A stream with its own history. `lockstep` waits for the models; `live` never does."""
        if pacing not in PACINGS:
            raise OrvosError(f"unknown pacing {pacing!r}: use {' or '.join(PACINGS)}")
        return Stream(self.models, query, self._workers if pacing == "live" else None)
