"""The networks together. What they make of a scene is computed once for all queries."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Protocol, TypeVar

from orvos_core.camera import Frame
from orvos_core.config.select import SelectConfig
from orvos_core.geometry import Box, Image
from orvos_core.model.runtime import Runtime
from orvos_core.reasoners.select.naming import NOUN_TEXTS
from orvos_core.reasoners.select.perception.detector import Detector
from orvos_core.reasoners.select.perception.finder import Finder
from orvos_core.reasoners.select.perception.judge import Judge
from orvos_core.reasoners.select.perception.matcher import Matcher
from orvos_core.reasoners.select.perception.views import Outliner, View, cut_out
from orvos_core.reasoners.select.perception.zero_shot import ZeroShotDetector

SeenT = TypeVar("SeenT", covariant=True)


class Looker(Hashable, Protocol[SeenT]):
    def look(self, crop: Image) -> SeenT: ...


@dataclass(frozen=True, eq=False)
class Eyes:
    detector: Detector
    finder: Finder
    matcher: Matcher
    judge: Judge
    zero_shot: ZeroShotDetector | None
    outline: Outliner

    @classmethod
    def load(cls, config: SelectConfig, runtime: Runtime, outline: Outliner) -> "Eyes":
        if runtime.device.type != "cpu":  # Compiling would take minutes, to save milliseconds.
            runtime = replace(runtime, compiled=False)
        extra = config.zero_shot_detector
        return cls(
            Detector(config, runtime),
            Finder(config.finder, NOUN_TEXTS, runtime),
            Matcher(config.matcher, NOUN_TEXTS, runtime),
            Judge(config.judge, runtime),
            ZeroShotDetector(extra, runtime) if extra else None,
            outline,
        )

    def look(self, network: Looker[SeenT], frame: Frame, box: Box, view: View) -> SeenT:
        scene = frame.scene
        return scene.shared(
            (network, box, view), lambda: network.look(cut_out(scene, box, view, self.outline))
        )
