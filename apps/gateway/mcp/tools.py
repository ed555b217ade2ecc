"""What `tools/list` and `tools/call` do."""

from collections.abc import Mapping
from typing import Any

from rest_framework import serializers

from apps.activity.finding import access_call, is_own
from apps.activity.models import Call, Origin
from apps.gateway.calling import (
    begin_call,
    caller_of,
    complete_call,
    wait_for_call,
)
from apps.gateway.mcp import shapes
from apps.gateway.mcp.shapes import USUAL_WAIT_SECONDS, Json
from apps.tools.calls.intents import Intent
from apps.tools.calls.path import Opened
from apps.tools.calls.twins import last_sending
from apps.tools.key_catalogue import tools_of_key
from apps.workspaces.access import Actor
from apps.workspaces.api.base import AsyncRequest
from apps.workspaces.api.errors import validated
from apps.workspaces.api.serializers import CustomerField
from apps.workspaces.runtime.database import unit
from konektor.services.errors import Missing
from konektor.services.executor.arguments import ArgumentChecker
from konektor.services.executor.wire_names import STATUS_TOOL
from konektor.services.policy.customers import key_of


class MetaSerializer(serializers.Serializer[Any]):
    """What the client's program, and never its model, may add to a call."""

    customer = CustomerField(required=False, allow_null=True)
    idempotency_key = serializers.CharField(required=False, allow_null=True, max_length=255)


_meta = MetaSerializer()
_status_arguments = ArgumentChecker(shapes.STATUS_PARAMETERS)


async def list_tools(request: AsyncRequest) -> list[Json]:
    tools = await request.act(tools_of_key)
    return [*map(shapes.listing_of, tools), shapes.STATUS_LISTING]


async def call_tool(
    request: AsyncRequest, name: str, arguments: Any, meta: Mapping[str, Any]
) -> Json:
    if name == STATUS_TOOL:
        call, seconds = await request.act(_asked_about, arguments, meta)
        call = await wait_for_call(call, seconds)
    else:
        begun = await request.act(_begin, name, arguments, meta)
        call = await complete_call(begun, USUAL_WAIT_SECONDS)
    if call.code == "resent":
        call = await wait_for_call(await unit(last_sending, call), USUAL_WAIT_SECONDS)
    return shapes.result_of(call)


def _begin(actor: Actor, name: str, arguments: Any, meta: Mapping[str, Any]) -> Opened | Intent:
    return begin_call(actor, Origin.MCP, name, arguments, **_read(meta))


def _asked_about(actor: Actor, arguments: Any, meta: Mapping[str, Any]) -> tuple[Call, int]:
    given = _status_arguments.check(arguments, with_sources=False)
    call = access_call(actor, given["call_id"].strip())
    customer = caller_of(actor, Origin.MCP, _read(meta).get("customer")).customer
    if not is_own(actor, call) or (customer and call.customer_id not in (None, key_of(customer))):
        raise Missing("call")
    return call, given.get("wait_seconds", USUAL_WAIT_SECONDS)


def _read(meta: Mapping[str, Any]) -> dict[str, Any]:
    return {} if _meta.fields.keys().isdisjoint(meta) else validated(_meta, meta)
