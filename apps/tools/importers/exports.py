"""A tool as JSON that imports again as the same tool, but for its secrets.

A foreign format gets its own keys first, and then any setting for which it has none, in ours.
"""

from collections.abc import Iterable
from typing import Any

from apps.tools.importers.foreign import RENAMED
from konektor.services.errors import Refusal
from konektor.services.executor.definition import ToolDefinition
from konektor.services.executor.parsing import parse_definition
from konektor.services.executor.schemas import stated_schema
from konektor.services.executor.secrets import split_secrets

FORMATS = {"konektor": "Konektor", "orkeia": "Orkeia", "kernel": "Kernel"}

_ALWAYS = {
    "orkeia": ("name", "description", "sectors", "publisher", "enabled", "environments"),
    "kernel": ("name", "description"),
}


def export_tool(definition: ToolDefinition, format: str) -> dict[str, Any]:
    definition = split_secrets(definition)[0]
    whole = definition.as_json()
    if format == "konektor":
        return whole
    data = {key: whole[key] for key in _ALWAYS[format]}
    if definition.parameters or format == "kernel":
        data["input_schema"] = input_schema_of(definition)
    data |= _stated(definition)
    if _gives_the_parameters(data.get("input_schema"), definition):
        data.pop("parameters", None)
    names = RENAMED if format == "orkeia" else {"external_id": "id"}
    return {names.get(key, key): value for key, value in data.items()}


def export_tools(definitions: Iterable[ToolDefinition], format: str) -> dict[str, Any]:
    """Look-ups come before the writes that name them, so the list can be saved in its order."""
    ordered = sorted(definitions, key=lambda one: (one.lookup is not None, one.name.casefold()))
    return {"tools": [export_tool(definition, format) for definition in ordered]}


def input_schema_of(definition: ToolDefinition) -> dict[str, Any]:
    """As it was imported, while that still describes the parameters."""
    if definition.given_schema and _gives_the_parameters(definition.given_schema, definition):
        return definition.given_schema
    return stated_schema(definition.parameters)


def _stated(definition: ToolDefinition) -> dict[str, Any]:
    stated = definition.model_dump(mode="json", by_alias=True, exclude_defaults=True)
    stated.pop("given_schema", None)
    if definition.code:
        stated["entry_function"] = definition.entry_function
    if definition.mcp:
        stated["mcp"]["transport"] = definition.mcp.transport
    if definition.kind != "http":  # These follow from its hosts, or from its server.
        stated.pop("url", None)
        stated.pop("method", None)
    return stated


def _gives_the_parameters(schema: dict[str, Any] | None, definition: ToolDefinition) -> bool:
    try:
        read = parse_definition({"name": "-", "input_schema": schema})
    except Refusal:
        return False
    return read.parameters == definition.parameters
