"""Loads the model of the `ground` reasoner, or points it at a server."""

from orvos_core.config.ground import GroundConfig
from orvos_core.reasoners.ground.budget import PARAMETERS, budget_gb, count_parameters, need_gb
from orvos_core.reasoners.ground.reasoner import GroundReasoner
from orvos_core.runtime.device import Runtime
from orvos_core.runtime.hub import pretrained
from orvos_core.types.errors import OrvosError


def load_ground(config: GroundConfig, runtime: Runtime, with_select: bool) -> GroundReasoner:
    """`with_select` keeps room in the budget for `select`'s models."""
    # Both are slow to import, and a robot with no server never loads the client.
    if config.server:
        from orvos_core.reasoners.ground.remote import RemoteVlm

        return GroundReasoner(config, RemoteVlm(config))
    from orvos_core.reasoners.ground.local import LocalVlm

    assert config.model
    if not (parameters := PARAMETERS.get(config.model)):
        with pretrained(config.model) as folder:
            parameters = count_parameters(folder)
    need = need_gb(parameters, config, runtime, with_select)
    if need > (budget := budget_gb(config, runtime.device)):
        company = " with select" if with_select else ""
        way_out = "escalate to false" if with_select else "reasoner to select"
        raise OrvosError(
            f"{config.model}{company} needs {need:.1f} GB on {runtime}, and {budget:.1f} GB is "
            f"allowed and free; raise ground.memory_gb, name a ground.server, or set {way_out}"
        )
    return GroundReasoner(config, LocalVlm(config.model, runtime))
