"""What a tool takes from the description that its MCP server gives of it."""

import hashlib
import json
from typing import Any

from konektor.services.errors import Refusal
from konektor.services.executor.cutting import shorten
from konektor.services.executor.definition import Parameter, Pin, ToolDefinition
from konektor.services.executor.parsing import parse_definition
from konektor.services.limits import Limits


def digest_of(pin: Pin) -> str:
    """Staff tick or accept by this, so that what is stored is what they saw."""
    return hashlib.sha256(json.dumps(pin.model_dump(), sort_keys=True).encode()).hexdigest()


def pinned_to(definition: ToolDefinition, pin: Pin, limits: Limits) -> dict[str, Any]:
    """The settings that change when a tool takes this pin. What staff wrote stays."""
    assert definition.mcp
    old = definition.mcp.pinned
    ours = definition.description
    if not ours or (old and ours == shorten(old.description.strip(), len(ours))):
        ours = shorten(pin.description.strip(), limits.description_characters)
    parameters = definition.parameters
    if old or not parameters:
        parameters = _merged(parameters, _parameters_of(old) if old else {}, _parameters_of(pin))
    mcp = definition.mcp.model_copy(update={"tool": pin.name, "pinned": pin, "paused": False})
    return {
        "mcp": mcp.model_dump(),
        "description": ours,
        "parameters": [parameter.model_dump(by_alias=True) for parameter in parameters],
    }


def _parameters_of(pin: Pin) -> dict[str, Parameter]:
    parsed = parse_definition({"name": "Pin", "input_schema": pin.input_schema})
    return {parameter.name: parameter for parameter in parsed.parameters}


def _merged(
    ours: list[Parameter], before: dict[str, Parameter], after: dict[str, Parameter]
) -> list[Parameter]:
    merged = []
    for parameter in ours:
        old, new = before.get(parameter.name), after.get(parameter.name)
        if old == new:
            merged.append(parameter)
        elif new:
            merged.append(_changed(parameter, old, new))
        elif parameter.source:
            # Under a new name, it would be the model's to choose.
            raise Refusal(
                "invalid",
                f"The server no longer takes “{parameter.name}”, which holds {parameter.source}. "
                "Rename that parameter as the server has, or remove it, and then accept.",
            )
    known = {parameter.name for parameter in ours}
    return merged + [
        new
        for name, new in after.items()
        if name not in known and (name not in before or new.required > before[name].required)
    ]


def _changed(ours: Parameter, old: Parameter | None, new: Parameter) -> Parameter:
    """Only what the server has changed is taken over, so that a limit which staff set survives."""
    fields = ("type", "required", "description", "choices", "json_schema")
    changes = {
        name: getattr(new, name)
        for name in fields
        if old is None or getattr(old, name) != getattr(new, name)
    }
    return ours.model_copy(update=changes)
