"""One request from the tool form: a JSON object of the text in each of its controls."""

from typing import Any

from django.http import HttpRequest
from django.template.loader import render_to_string

from apps.tools.admin.tool_controls import Filler
from apps.tools.admin.tool_form import Submission, damaged
from apps.tools.admin.tool_prefill import find_draft
from apps.tools.mcp_servers import pin_for
from apps.tools.models import Tool
from apps.tools.saving import check_tool, filled
from apps.workspaces.access import Actor
from apps.workspaces.runtime.process import run_on_loop
from konektor.services import jsontext


class Editing:
    def __init__(self, request: HttpRequest, actor: Actor, tool: Tool | None) -> None:
        self.request, self.actor, self.tool = request, actor, tool
        try:
            posted = jsontext.loads(request.body)
        except ValueError:
            raise damaged() from None
        if not isinstance(posted, dict) or not all(isinstance(t, str) for t in posted.values()):
            raise damaged()
        self.form = Submission(posted)

    def text(self, name: str) -> str:
        return self.form.posted.get(name, "")

    def definition(self) -> dict[str, Any]:
        """As typed, with a draft's secrets in the fields that were left blank."""
        data = self.form.finished()
        draft = None if self.tool else find_draft(self.request)
        if not (draft and draft.secrets):
            return data
        checked = check_tool(self.actor.workspace, data, draft)
        return filled(checked.definition, checked.secrets)

    def pinned(self) -> dict[str, Any]:
        """The definition to save or test. An MCP tool that has no pin gets one from its server."""
        data = self.definition()
        return data | run_on_loop(pin_for(self.actor, data, self.tool))

    def redrawn(self, changes: dict[str, Any]) -> dict[str, Any]:
        """The form drawn anew, and the keys whose fields the browser should take from it."""
        context = Filler(self.actor.workspace, {}).context(self.form.base | changes)
        html = render_to_string("tools/form/sections.html", context)
        return {"html": html, "keys": [*changes, "base"]}
