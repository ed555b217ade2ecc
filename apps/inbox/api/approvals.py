from collections.abc import Callable

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from apps.inbox.api.shapes import ApprovalFilterSerializer, EditSerializer, RejectionSerializer
from apps.inbox.turns import wait_for_follow_up
from apps.tools.api.approval_shapes import ApprovalSerializer, approval_json
from apps.tools.calls.deciding import access_card, approve, edit, reject, visible_cards
from apps.tools.calls.settling import reopen
from apps.tools.models import Approval
from apps.workspaces.access import Actor
from apps.workspaces.api.base import AsyncRequest, Endpoint
from apps.workspaces.api.schema import PREFER_WAIT
from apps.workspaces.models import Scope

_edit = EditSerializer()  # Building one costs more than using it.


class DecideEndpoint(Endpoint):
    scopes = (Scope.DECIDE,)


class Approvals(DecideEndpoint):
    @extend_schema(
        operation_id="approvals_list",
        parameters=[ApprovalFilterSerializer],
        responses=ApprovalSerializer(many=True),
    )
    def get(self, request: Request) -> Response:
        wanted = ApprovalFilterSerializer().run_validation(request.query_params.dict())
        return self.page(visible_cards(self.actor).filter(**wanted), approval_json)


class OneApproval(DecideEndpoint):
    @extend_schema(responses=ApprovalSerializer)
    def get(self, request: Request, id: str) -> Response:
        return Response(approval_json(access_card(self.actor, id)))

    @extend_schema(request=EditSerializer, responses=ApprovalSerializer)
    def patch(self, request: Request, id: str) -> Response:
        """Edits the values without approving them."""
        given = _edit.run_validation(request.data)
        return Response(
            approval_json(edit(self.actor, id, given["arguments"] or {}, given["version"]))
        )


class Approve(DecideEndpoint):
    @extend_schema(request=EditSerializer, responses=ApprovalSerializer, parameters=[PREFER_WAIT])
    async def post(self, request: AsyncRequest, id: str) -> Response:
        """Stays pending while it needs two members. Answers 409 once the card is closed."""
        return await _decide(
            request, lambda actor: approve(actor, id, **_edit.run_validation(request.data))
        )


class Reopen(DecideEndpoint):
    @extend_schema(request=None, responses={201: ApprovalSerializer})
    def post(self, request: Request, id: str) -> Response:
        """Makes a new card from an expired one."""
        return Response(approval_json(reopen(self.actor, id)), 201)


class Reject(DecideEndpoint):
    @extend_schema(
        request=RejectionSerializer, responses=ApprovalSerializer, parameters=[PREFER_WAIT]
    )
    async def post(self, request: AsyncRequest, id: str) -> Response:
        """The agent is told the reason."""

        def act(actor: Actor) -> Approval:
            return reject(
                actor, id, RejectionSerializer().run_validation(request.data)["reason"] or ""
            )

        return await _decide(request, act)


async def _decide(request: AsyncRequest, act: Callable[[Actor], Approval]) -> Response:
    card = await request.act(act)
    if request.wait_seconds():
        await wait_for_follow_up(card, request.wait_seconds())
    return Response(approval_json(card))
