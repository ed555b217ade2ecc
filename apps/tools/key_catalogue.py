"""The catalogue as an outside agent sees it through its API key."""

from typing import Any

from apps.activity.models import Origin
from apps.tools.catalogue import Caller, LiveTool, catalogue_of
from apps.workspaces.access import Actor
from apps.workspaces.models import ApiKey, Scope
from konektor.services.policy.customers import Customer


def as_caller(key: ApiKey, origin: Origin, customer: Customer) -> Caller:
    return Caller(origin, key.pk, key.name, None, key.environment, key.sector, customer)


def tools_of_key(actor: Actor) -> list[LiveTool]:
    key = actor.key
    assert key, "Only keys call from outside."
    catalogue = catalogue_of(actor.workspace)
    caller = as_caller(key, Origin.REST, key.customer or {})
    names_customers = actor.may(Scope.IDENTIFY) and not key.customer
    return catalogue.open_to(caller) if names_customers else catalogue.offered_to(caller)


def entry_of(tool: LiveTool) -> dict[str, Any]:
    """What it does and takes, and nothing of where it goes or how it is guarded."""
    definition = tool.definition
    return {
        "id": tool.row.pk,
        "name": tool.row.name,
        "wire_name": tool.row.wire_name,
        "description": definition.description,
        "mode": definition.effective_mode,
        "reads_only": not definition.is_write,
        "input_schema": tool.prepared.input_schema,
        "output_schema": definition.output_schema,
    }
