"""Loads the models of the `select` reasoner."""

from orvos_core.config.select import SelectConfig
from orvos_core.model.runtime import Runtime
from orvos_core.model.sam2 import Sam2Base
from orvos_core.reasoners.select.detector import Detector
from orvos_core.reasoners.select.judge import Judge
from orvos_core.reasoners.select.reasoner import SelectReasoner
from orvos_core.reasoners.select.views import Outliner


def load_select(
    config: SelectConfig, runtime: Runtime, sam: Sam2Base, outline: Outliner
) -> SelectReasoner:
    return SelectReasoner(config, Detector(config, runtime), Judge(config.judge, runtime), outline)
