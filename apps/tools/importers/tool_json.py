"""Tool JSON: ours, Orkeia's and Kernel's. A tool that still lacks something says what."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from apps.tools.importers.density import check_json_density
from apps.tools.importers.drafts import DistinctNames
from apps.tools.importers.foreign import in_our_words
from apps.tools.importers.openapi.document import without_fence
from apps.tools.importers.results import Candidate, Choice, Imported, Skipped
from apps.workspaces.runtime.process import egress
from konektor.services import jsontext
from konektor.services.errors import Refusal
from konektor.services.executor.checks import check_definition
from konektor.services.executor.code.checks import check_code, check_imports
from konektor.services.executor.cutting import shorten
from konektor.services.executor.definition import ToolDefinition
from konektor.services.executor.parsing import parse_definition
from konektor.services.executor.scrubbing import MASK
from konektor.services.executor.secrets import auth_slots, secret_slots, split_secrets
from konektor.services.limits import Limits
from konektor.services.policy.checks import check_policy

MOST_TOOLS = 1_000

_ACROSS_PROPERTIES = ("oneOf", "anyOf", "not", "if", "dependentRequired", "dependentSchemas")
_KNOWN = {*ToolDefinition.model_fields, "input_schema"}


def read_tool_json(text: str, limits: Limits) -> Imported:
    imported, operations = Imported([], []), DistinctNames(" #")
    for number, given in enumerate(_listed(text), 1):
        name = given.get("name") if isinstance(given, dict) else None
        named = shorten(name.strip(), 128) if isinstance(name, str) else ""
        operation = operations.claim(named or f"Tool {number}")
        try:
            imported.candidates.append(_candidate(operation, given, limits))
        except Refusal as refusal:
            imported.skipped.append(Skipped(operation, refusal.detail))
    return imported


def _listed(text: str) -> list[Any]:
    check_json_density(text)
    try:
        found = jsontext.loads(without_fence(text))
    except ValueError as error:
        line = error.lineno if isinstance(error, json.JSONDecodeError) else None
        cause = f"line {line} has a mistake" if line else error
        detail = f"This is not JSON: {cause}. Check its commas, brackets and straight quotes."
        raise Refusal("import_unreadable", detail, field="text") from None
    if isinstance(found, dict):
        wrapped = (found[key] for key in ("tools", "results") if isinstance(found.get(key), list))
        found = next(wrapped, [found])
    if not (isinstance(found, list) and found):
        detail = "This holds no tools. Give one tool as an object, or a list of them."
        raise Refusal("import_empty", detail, field="text")
    if len(found) > MOST_TOOLS:
        detail = f"An import can have {MOST_TOOLS:,} tools. Import a part of the list."
        raise Refusal("import_too_large", detail, field="text")
    return found


def _candidate(operation: str, given: Any, limits: Limits) -> Candidate:
    if not isinstance(given, dict):
        raise Refusal("invalid", "A tool is a JSON object with a name.")
    fields = in_our_words(given)
    definition = parse_definition({key: fields[key] for key in fields if key in _KNOWN})
    tool = _without_hints(definition)
    notes = [*_lacks(tool, limits), *_losses(fields)]

    def build(choices: Mapping[str, Choice]) -> ToolDefinition:
        if choices:
            detail = "Tool JSON has no inputs to assign. Change its parameters instead."
            raise Refusal("invalid_choice", detail, field="choices")
        return tool

    return Candidate(operation, [], list(dict.fromkeys(notes)), build)


def _without_hints(definition: ToolDefinition) -> ToolDefinition:
    """`GET /tools` shows a secret as ••••wxyz, which is no secret to save."""
    blank, secrets = split_secrets(definition)
    is_hinted = any(secret.startswith(MASK) for secret in secrets.values())
    return blank if is_hinted else definition


def _lacks(definition: ToolDefinition, limits: Limits) -> Iterator[str]:
    mcp, essentials = definition.mcp, []
    if definition.code and mcp and not definition.runs:
        essentials.append("It has both code and an MCP server. Choose which one runs.")
    if mcp and not mcp.url:
        essentials.append("It lacks the address of its MCP server.")
    if not (definition.code or mcp or definition.url):
        essentials.append(
            "It lacks an address. Enter the URL of your endpoint, and if that changes data, its "
            "method: a GET runs without approval."
        )
    try:
        if definition.code:
            check_code(definition)
            check_imports(definition.code)
    except Refusal as refusal:
        essentials.append(f"It lacks runnable code. {refusal.detail}")
    yield from essentials or _first_refusal(definition, limits)
    if mcp and not mcp.tool:
        yield (
            "It lacks the name of the server's tool. Left blank, that is the one named like this "
            "tool, or the server's only one."
        )
    if secret_slots(definition).keys() - split_secrets(definition)[1].keys():
        what = "token, key or password" if auth_slots(definition.auth) else "secret values"
        yield f"It lacks its {what}, which no export holds."


def _first_refusal(definition: ToolDefinition, limits: Limits) -> Iterator[str]:
    try:
        check_definition(definition, limits, egress)
        check_policy(split_secrets(definition)[0], egress)
    except Refusal as refusal:
        yield refusal.detail


def _losses(fields: Mapping[str, Any]) -> Iterator[str]:
    if unknown := [shorten(key, 40) for key in fields if key not in _KNOWN][:20]:
        yield f"Left out, as a tool has no such setting: {', '.join(unknown)}."
    schema = fields.get("input_schema")
    if not schema or fields.get("parameters") is not None:
        return
    if unchecked := [shorten(key, 40) for key in schema if key in _ACROSS_PROPERTIES]:
        yield (
            "The input schema becomes one parameter for each property, so what it says of them "
            f"together is kept but not checked: {', '.join(unchecked)}."
        )
