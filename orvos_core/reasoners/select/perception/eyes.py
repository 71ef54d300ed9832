"""The networks together. What they make of a frame is computed once for all queries."""

from dataclasses import dataclass

from torch import Tensor

from orvos_core.camera import Frame
from orvos_core.config.select import SelectConfig
from orvos_core.geometry import Box
from orvos_core.model.runtime import Runtime
from orvos_core.reasoners.select.perception.detector import Detector
from orvos_core.reasoners.select.perception.finder import Finder
from orvos_core.reasoners.select.perception.judge import Judge
from orvos_core.reasoners.select.perception.matcher import Matcher
from orvos_core.reasoners.select.perception.views import Outliner, View, picture
from orvos_core.reasoners.select.perception.zero_shot import ZeroShotDetector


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
        extra = config.zero_shot_detector
        return cls(
            Detector(config, runtime),
            Finder(config.finder, runtime),
            Matcher(config.matcher, runtime),
            Judge(config.judge, runtime),
            ZeroShotDetector(extra, runtime) if extra else None,
            outline,
        )

    def look(self, network: Matcher | Judge, frame: Frame, box: Box, view: View) -> Tensor:
        return frame.shared(
            (network, box, view), lambda: network.look(picture(frame, box, view, self.outline))
        )
