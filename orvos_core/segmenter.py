"""Loads the weights once and opens streams on them."""

from pathlib import Path

from orvos_core.config import PACINGS, Profile, resolve_profile
from orvos_core.errors import OrvosError
from orvos_core.live import LiveStream, Workers
from orvos_core.stream import LockstepStream, Parts, Stream


class Segmenter:
    def __init__(self, parts: Parts, runtime: str) -> None:
        self.parts = parts
        self.runtime = runtime
        """The device and precision in use, such as "cpu float32"."""
        self._workers = Workers()

    @classmethod
    def load(cls, model: str | Path = "auto", device: str = "auto") -> "Segmenter":
        """`model` is `auto`, `cpu`, `gpu` or a YAML profile. The first call downloads weights."""
        # These take seconds to import, which --help and a mistyped path should not wait for.
        import torch

        from orvos_core.model.runtime import Runtime
        from orvos_core.reasoners.select.detector import Detector
        from orvos_core.reasoners.select.judge import Judge
        from orvos_core.reasoners.select.reasoner import SelectReasoner
        from orvos_core.tracking.sam2 import Sam2

        profile = resolve_profile(model, device, torch.cuda.is_available())
        runtime = Runtime.choose(profile.device, profile.precision)
        detector = Detector(profile.select, runtime)
        judge = Judge(profile.select.judge, runtime)
        sam = Sam2(profile.tracker, runtime)
        reasoner = SelectReasoner(profile.select, detector, judge, sam.outline)
        return cls(Parts(profile, reasoner, sam), str(runtime))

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
