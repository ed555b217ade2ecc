"""An agent as text: a second view of the same rows."""

import re
from collections.abc import Iterable
from typing import Any

from django.db import transaction

from apps.agents.models import SETTINGS, Agent
from apps.agents.saving import AgentSerializer, no_such_tool, save_agent
from apps.agents.text.mistakes import Mistake, Mistaken
from apps.agents.text.reading import Document, FromEnvironment, Path, lines_of, read
from apps.agents.text.writing import one_line, write
from apps.tools.models import Tool
from apps.workspaces.access import Actor
from apps.workspaces.api.errors import validated
from apps.workspaces.models import Scope, Workspace
from konektor.services.errors import Refusal

EVERY_TOOL = "all"
MOST_CHARACTERS = 200_000

_TOOLS_KEY = re.compile(r"""(tools|"tools"|'tools')\s*:""")
_NEXT_KEY = re.compile(r"[^\s#-]")
_ITEM = re.compile(r" *(?=- )")


def by_name(tools: Iterable[Tool]) -> list[Tool]:
    return sorted(tools, key=lambda tool: tool.name.casefold())


def tools_of(workspace: Workspace) -> list[Tool]:
    return by_name(Tool.objects.filter(workspace=workspace).defer("secrets"))


def signature(tool: Tool) -> str:
    """As the model is offered it, so without the values that come from the customer."""
    inputs = ", ".join(
        f"{one.name}{'' if one.required else '?'}: {one.type}"
        for one in tool.definition.parameters
        if not one.source
    )
    text = f"{tool.wire_name}({inputs}) -> {tool.definition.return_type or 'object'}"
    return "".join(filter(str.isprintable, text))


def definition_of(agent: Agent) -> str:
    settings = {name: getattr(agent, name) for name in SETTINGS}
    if agent.all_tools:
        return f"{write(settings)}tools: {EVERY_TOOL}  # Every enabled tool, later ones too.\n"
    items = [f"  {_item(tool)}" for tool in by_name(agent.tools.defer("secrets"))]
    return write(settings) + "\n".join(["tools:", *items, ""])


def mistakes_in(actor: Actor, text: str) -> list[Mistake]:
    try:
        _compile(actor, text)
    except Mistaken as mistaken:
        return mistaken.mistakes
    return []


@transaction.atomic
def save_definition(actor: Actor, agent: Agent, text: str, revision: int | None = None) -> Agent:
    actor.workspace.revise()  # So that no tool is renamed between the check and the save.
    expected = {} if revision is None else {"revision": revision}
    return save_agent(actor, _compile(actor, text) | expected, agent)


def agent_values(document: Document, path: Path, value: Any, tools: list[str]) -> dict[str, Any]:
    """For save_agent. What the text leaves out takes its default. Mistakes go in the document."""
    given = document.mapping(path, value, [*SETTINGS, "tools"])
    settings = {name: field.get_default() for name, field in SETTINGS.items()}
    for name in SETTINGS.keys() & given.keys():
        if isinstance(given[name], dict | list | FromEnvironment):
            message = f'{name}: Give one plain value, in "quotes" if it starts with a sign.'
            document.note((*path, name), message)
        else:
            settings[name] = given[name] or ""
    if not settings["name"]:
        del settings["name"]
        if not given.get("name"):
            document.note((*path, "name"), "Give the agent a name, like `name: Assistant`.")
    try:
        validated(AgentSerializer(partial=True), settings)
    except Refusal as refusal:
        document.note_refusal(path, refusal)
    return settings | _tool_values(document, (*path, "tools"), given.get("tools"), tools)


def with_tool(text: str, tool: Tool) -> tuple[str, int, str]:
    """The text with that tool listed, the number of its line, and what to tell the writer.

    Only the `tools` part is read, so a half-written line elsewhere is not in the way.
    """
    lines = lines_of(text.rstrip())
    start, end = _tools_span(lines)
    listed = read("\n" * start + "\n".join(lines[start:end]))
    given = listed.value.get("tools") if isinstance(listed.value, dict) else None
    names = given if isinstance(given, list) else [] if given in (None, EVERY_TOOL) else [given]
    for index, name in enumerate(names):
        if str(name).casefold() == tool.name.casefold():
            line = listed.keys.get(("tools", str(index)), (start + 1,))[0]
            return text, line, f"“{tool.name}” is already listed."
    note = f"Inserted “{tool.name}”."
    if indents := [found[0] for line in lines[start:end] if (found := _ITEM.match(line))]:
        part = [*lines[start:end], indents[0] + _item(tool)]
    else:
        kept = [f"  - {one_line(name)}" for name in names if isinstance(name, str)]
        part = ["tools:", *kept, f"  {_item(tool)}"]
    if given == EVERY_TOOL:
        note += " It replaces “all”: once saved, the agent uses only the tools listed."
    return "\n".join([*lines[:start], *part, *lines[end:], ""]), start + len(part), note


def _item(tool: Tool) -> str:
    return f"- {one_line(tool.name)}  # {signature(tool)}"


def _tools_span(lines: list[str]) -> tuple[int, int]:
    """Without the blank lines and comments that follow it."""
    start = next((at for at, line in enumerate(lines) if _TOOLS_KEY.match(line)), len(lines))
    end = min(start + 1, len(lines))
    for at, line in enumerate(lines[end:], end):
        if _NEXT_KEY.match(line) and not line.startswith("]"):
            break
        if line.strip() and not line.lstrip().startswith("#"):
            end = at + 1
    return start, end


def _compile(actor: Actor, text: str) -> dict[str, Any]:
    actor.require(Scope.CONFIGURE)
    if len(text) > MOST_CHARACTERS:
        raise Mistaken([Mistake(1, 1, f"A definition has at most {MOST_CHARACTERS:,} characters.")])
    document = read(text)
    names = Tool.objects.filter(workspace=actor.workspace).values_list("name", flat=True)
    values = agent_values(document, (), document.value, list(names))
    document.check()
    return values


def _tool_values(document: Document, path: Path, given: Any, known: list[str]) -> dict[str, Any]:
    if given == EVERY_TOOL:
        return {"all_tools": True}
    if not isinstance(given, list | None):
        document.note(
            path, f"tools: Write `{EVERY_TOOL}`, or one `- Tool name` on each line below."
        )
        return {}
    folded, names = {name.casefold() for name in known}, dict[str, str]()
    for index, name in enumerate(given or []):
        at = (*path, str(index))
        if not isinstance(name, str):
            document.note(at, 'Give the name of a tool, in "quotes" if it holds a colon.')
        elif (key := name.strip().casefold()) not in folded:
            document.note(at, no_such_tool(name, known), "unknown_tool")
        elif key in names:
            document.note(at, f"“{name}” is listed twice. Keep one of the two.")
        else:
            names[key] = name
    return {"all_tools": False, "tools": list(names.values())}
