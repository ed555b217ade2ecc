from functools import partial
from typing import Any, get_args

from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.activity.api.exporting import ActivityFilterSerializer
from apps.activity.finding import Search, access_call, is_own, own_among
from apps.activity.models import UNDER_WAY, Call, Origin
from apps.activity.serializers import CallSerializer, call_json
from apps.gateway.calling import (
    begin_call,
    complete_call,
    wait_for_call,
)
from apps.tools.calls.intents import Intent
from apps.tools.calls.path import Opened
from apps.tools.calls.settling import Settlement, settle
from apps.tools.calls.verdicts import DENIED
from apps.workspaces.access import Actor
from apps.workspaces.api.base import AsyncRequest, Endpoint
from apps.workspaces.api.schema import PREFER_WAIT
from apps.workspaces.api.serializers import CustomerField
from apps.workspaces.models import Scope
from konektor.services.errors import Refusal

USUAL_WAIT_SECONDS = 30
IDEMPOTENCY_KEY = OpenApiParameter(
    "Idempotency-Key", str, OpenApiParameter.HEADER, description="Makes repeating the request safe."
)


class NewCallSerializer(serializers.Serializer[Any]):
    tool = serializers.CharField(max_length=128)
    arguments = serializers.JSONField(default=dict)
    customer = CustomerField(
        required=False, allow_null=True, help_text="Needs the scope `identify`."
    )


class CallFilterSerializer(ActivityFilterSerializer):
    origin = serializers.ChoiceField(
        Origin.values,
        required=False,
        help_text="Tests that only read are listed only under `test`.",
    )


class SettlementSerializer(serializers.Serializer[Any]):
    verdict = serializers.ChoiceField(get_args(Settlement))


_new_call = NewCallSerializer()  # Building one costs more than using it.


def _for(actor: Actor, call: Call) -> dict[str, Any]:
    """Whoever made a call gets its result as the model would, without the masks of Activity."""
    data = _listed(actor, call)
    return data | {"result": call.unmasked("result")} if is_own(actor, call) else data


def _listed(actor: Actor, call: Call) -> dict[str, Any]:
    data = call_json(call)
    return data | {"reason": ""} if call.code == DENIED.code and not actor.may(Scope.READ) else data


class Calls(Endpoint):
    scopes = {"GET": (Scope.READ, Scope.CALL), "POST": (Scope.CALL,)}

    @extend_schema(
        operation_id="calls_list",
        parameters=[CallFilterSerializer],
        responses=CallSerializer(many=True),
    )
    def get(self, request: Request) -> Response:
        """Activity. A key without the scope `read` sees only its own calls."""
        wanted = CallFilterSerializer().run_validation(request.query_params)
        origin = wanted.pop("origin", None)
        calls = Search(self.actor, wanted).everything()
        calls = calls if self.actor.may(Scope.READ) else own_among(self.actor, calls)
        calls = (
            calls.filter(origin=origin)
            if origin
            else calls.exclude(origin=Origin.TEST, is_write=False)
        )
        return self.page(calls, partial(_listed, self.actor))

    @extend_schema(
        request=NewCallSerializer,
        responses={200: CallSerializer, 202: CallSerializer},
        parameters=[PREFER_WAIT, IDEMPOTENCY_KEY],
    )
    async def post(self, request: AsyncRequest) -> Response:
        """Use a tool. Answers with the result, or with a call that waits for approval."""

        def begin(actor: Actor) -> Opened | Intent:
            given = _new_call.run_validation(request.data)
            return begin_call(
                actor,
                Origin.REST,
                given["tool"],
                given["arguments"],
                customer=given.get("customer"),
                idempotency_key=_idempotency_key(request),
            )

        begun = await request.act(begin)
        call = await complete_call(begun, request.wait_seconds(USUAL_WAIT_SECONDS))
        return Response(_for(await request.actor(), call), 202 if call.status in UNDER_WAY else 200)


class OneCall(Endpoint):
    scopes = (Scope.READ, Scope.CALL)

    @extend_schema(responses=CallSerializer, parameters=[PREFER_WAIT])
    async def get(self, request: AsyncRequest, id: str) -> Response:
        """With `Prefer: wait`, answers when the call has ended or the time is up."""
        call = await wait_for_call(await request.act(access_call, id), request.wait_seconds())
        return Response(_for(await request.actor(), call))


class Settle(Endpoint):
    scopes = (Scope.DECIDE,)

    @extend_schema(request=SettlementSerializer, responses=CallSerializer)
    def post(self, request: Request, id: str) -> Response:
        """Clears a write whose outcome is unknown. `send_again` answers with the new call."""
        verdict = SettlementSerializer().run_validation(request.data)["verdict"]
        return Response(call_json(settle(self.actor, id, verdict)))


def _idempotency_key(request: AsyncRequest) -> str | None:
    key = request.headers.get("idempotency-key", "").strip()
    if len(key) > 255:
        raise Refusal("invalid", "An Idempotency-Key may have 255 characters at most.")
    return key or None
