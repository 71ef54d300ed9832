"""Loads the models of the `select` reasoner."""

from orvos_core.config.select import SelectConfig
from orvos_core.model.runtime import Runtime
from orvos_core.model.sam2 import Sam2Base
from orvos_core.reasoners.select.perception.eyes import Eyes
from orvos_core.reasoners.select.perception.views import Outliner
from orvos_core.reasoners.select.reasoner import SelectReasoner


def load_select(
    config: SelectConfig, runtime: Runtime, sam: Sam2Base, outline: Outliner
) -> SelectReasoner:
    return SelectReasoner(config, Eyes.load(config, runtime, outline))
