from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from apps.tools.api.shapes import (
    ForeignToolInput,
    PreviewSerializer,
    ReplayedPageSerializer,
    RulesInputSerializer,
    SavedTool,
    ToolAsSeen,
    ToolChanges,
    ToolFilterSerializer,
    ToolsAsSeen,
    TrialInputSerializer,
    TrialSerializer,
)
from apps.tools.calls import circuits
from apps.tools.calls.trials import preview, run_test
from apps.tools.calls.verdicts import try_rules
from apps.tools.catalogue import LiveTool
from apps.tools.importers.foreign import ready_to_save
from apps.tools.key_catalogue import entry_of, tools_of_key
from apps.tools.mcp_servers import pin_for
from apps.tools.models import Tool
from apps.tools.saving import change_tool, delete_tool, save_tool, with_changes, with_hints
from apps.workspaces.access import Actor, fetch
from apps.workspaces.api.base import AsyncRequest, Endpoint
from apps.workspaces.models import Scope
from apps.workspaces.runtime.database import aside
from konektor.services.errors import Missing


def tool_json(tool: Tool) -> dict[str, Any]:
    return {
        "id": tool.pk,
        "wire_name": tool.wire_name,
        **with_hints(tool),
        "input_schema": LiveTool(tool).prepared.input_schema,
        "circuit": circuits.state_of(tool),
        "revision": tool.revision,
    }


async def _save(request: AsyncRequest, tool: Tool | None) -> dict[str, Any]:
    actor, given = await request.actor(), request.data
    if tool and given.get("id") == str(tool.pk):
        del given["id"]  # Any other is a foreign one.
    data = await aside(ready_to_save, given)
    data |= await pin_for(actor, data, tool)
    return await aside(lambda: tool_json(save_tool(actor, data, tool)))


class Catalogued(Endpoint):
    scopes = {
        "GET": (Scope.CONFIGURE, Scope.CALL),
        **dict.fromkeys(("POST", "PUT", "PATCH", "DELETE"), (Scope.CONFIGURE,)),
    }


class Tools(Catalogued):
    @extend_schema(
        operation_id="tools_list", parameters=[ToolFilterSerializer], responses=ToolsAsSeen
    )
    def get(self, request: Request) -> Response:
        """Without the scope `configure`, only what this key may use, and only its schemas."""
        if ToolFilterSerializer().run_validation(request.query_params.dict()):
            found = [tool.function for tool in tools_of_key(self.actor)]
        elif not self.actor.may(Scope.CONFIGURE):
            found = [entry_of(tool) for tool in tools_of_key(self.actor)]
        else:
            tools = Tool.objects.filter(workspace=self.actor.workspace)
            return self.page(tools.prefetch_related("circuits"), tool_json)
        return Response({"results": found, "next": None})

    @extend_schema(request=ForeignToolInput, responses={201: SavedTool})
    async def post(self, request: AsyncRequest) -> Response:
        return Response(await _save(request, None), 201)


class OneTool(Catalogued):
    @extend_schema(responses=ToolAsSeen)
    def get(self, request: Request, id: str) -> Response:
        tool = fetch(self.actor, Tool, id)
        if self.actor.may(Scope.CONFIGURE):
            return Response(tool_json(tool))
        for usable in tools_of_key(self.actor):
            if usable.row.pk == tool.pk:
                return Response(entry_of(usable))
        raise Missing("tool")

    @extend_schema(request=ForeignToolInput, responses=SavedTool)
    async def put(self, request: AsyncRequest, id: str) -> Response:
        return Response(await _save(request, await request.act(fetch, Tool, id)))

    @extend_schema(request=ToolChanges, responses=SavedTool)
    async def patch(self, request: AsyncRequest, id: str) -> Response:
        """Changes the fields that are given. A blank secret keeps the stored one."""
        tool = await request.act(fetch, Tool, id)
        actor, changes = await request.actor(), request.data
        if changes.get("mcp") or changes.get("enabled"):
            changes |= await pin_for(actor, with_changes(tool, changes), tool)
        return Response(await aside(lambda: tool_json(change_tool(actor, tool, changes))))

    @extend_schema(responses={204: None})
    def delete(self, request: Request, id: str) -> Response:
        delete_tool(self.actor, fetch(self.actor, Tool, id))
        return Response(status=204)


class ResetCircuit(Endpoint):
    scopes = (Scope.CONFIGURE,)

    @extend_schema(request=None, responses=SavedTool)
    def post(self, request: Request, id: str) -> Response:
        tool = fetch(self.actor, Tool, id)
        circuits.reset(self.actor, tool)
        return Response(tool_json(tool))


class Preview(Endpoint):
    scopes = (Scope.CONFIGURE,)

    @extend_schema(request=TrialInputSerializer, responses=PreviewSerializer)
    def post(self, request: Request) -> Response:
        """The request that a tool would send, with its secrets hidden. Nothing is sent."""
        given = TrialInputSerializer().run_validation(request.data)
        where = {key: given[key] for key in ("environment", "customer")}
        return Response(preview(self.actor, given["tool"], given["arguments"], **where))


class Test(Endpoint):
    scopes = (Scope.CONFIGURE,)

    @extend_schema(request=TrialInputSerializer, responses=TrialSerializer)
    async def post(self, request: AsyncRequest) -> Response:
        """Sends one real request. With the `id` of a saved tool, blank secrets are its own."""

        def read(actor: Actor) -> tuple[dict[str, Any], Tool | None]:
            given = TrialInputSerializer().run_validation(request.data)
            tool_id = given["tool"].get("id")
            return given, fetch(actor, Tool, str(tool_id)) if tool_id else None

        given, stored = await request.act(read)
        definition, arguments = given.pop("tool"), given.pop("arguments")
        actor = await request.actor()
        definition |= await pin_for(actor, definition, stored)
        trial = await run_test(actor, definition, arguments, stored=stored, **given)
        return Response(TrialSerializer(trial).data)


class TryRules(Endpoint):
    scopes = (Scope.CONFIGURE,)

    @extend_schema(request=RulesInputSerializer, responses=ReplayedPageSerializer)
    def post(self, request: Request, id: str) -> Response:
        """What these rules, or else the saved ones, would have done with recent calls."""
        changes = RulesInputSerializer().run_validation(request.data)
        replayed = try_rules(self.actor, fetch(self.actor, Tool, id), changes)
        return Response(ReplayedPageSerializer({"results": replayed, "next": None}).data)
