from dataclasses import asdict
from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from apps.workspaces import history
from apps.workspaces.access import fetch
from apps.workspaces.api.base import Endpoint
from apps.workspaces.api.serializers import (
    AuditFilterSerializer,
    AuditSerializer,
    AuditWithChangesSerializer,
    InvitationSerializer,
    IssuedInvitationSerializer,
    IssuedKeySerializer,
    KeySerializer,
    MemberSerializer,
    WorkspaceWithLimitsSerializer,
)
from apps.workspaces.invitations import invite, open_invitations, revoke_invitation
from apps.workspaces.keys import issue_key, revoke_key
from apps.workspaces.members import change_member, members_of, remove_member
from apps.workspaces.models import ApiKey, AuditEntry, Invitation, Membership, Scope
from apps.workspaces.preferences import change_workspace, workspace_json


class Keys(Endpoint):
    scopes = (Scope.CONFIGURE,)

    @extend_schema(operation_id="keys_list", responses=KeySerializer(many=True))
    def get(self, request: Request) -> Response:
        keys = ApiKey.objects.filter(workspace=self.actor.workspace)
        return self.page(keys, KeySerializer().to_representation)

    @extend_schema(request=KeySerializer, responses={201: IssuedKeySerializer})
    def post(self, request: Request) -> Response:
        key, secret = issue_key(self.actor, **KeySerializer().run_validation(request.data))
        return Response({**KeySerializer(key).data, "key": secret}, 201)


class Key(Endpoint):
    scopes = (Scope.CONFIGURE,)
    serializer_class = KeySerializer

    def get(self, request: Request, id: str) -> Response:
        return Response(KeySerializer(fetch(self.actor, ApiKey, id)).data)

    def delete(self, request: Request, id: str) -> Response:
        revoke_key(self.actor, fetch(self.actor, ApiKey, id))
        return Response(status=204)


class Members(Endpoint):
    scopes = (Scope.CONFIGURE,)

    @extend_schema(operation_id="members_list", responses=MemberSerializer(many=True))
    def get(self, request: Request) -> Response:
        return self.page(members_of(self.actor.workspace), MemberSerializer().to_representation)


class Member(Endpoint):
    scopes = (Scope.CONFIGURE,)
    serializer_class = MemberSerializer

    def get(self, request: Request, id: str) -> Response:
        return Response(MemberSerializer(fetch(self.actor, Membership, id)).data)

    def patch(self, request: Request, id: str) -> Response:
        """A key counts as an admin: it cannot make, change or remove an owner."""
        member = change_member(self.actor, fetch(self.actor, Membership, id), self.data)
        return Response(MemberSerializer(member).data)

    def delete(self, request: Request, id: str) -> Response:
        remove_member(self.actor, fetch(self.actor, Membership, id))
        return Response(status=204)


class Invitations(Endpoint):
    scopes = (Scope.CONFIGURE,)

    @extend_schema(operation_id="invitations_list", responses=InvitationSerializer(many=True))
    def get(self, request: Request) -> Response:
        waiting = open_invitations().filter(workspace=self.actor.workspace)
        return self.page(waiting, InvitationSerializer().to_representation)

    @extend_schema(request=InvitationSerializer, responses={201: IssuedInvitationSerializer})
    def post(self, request: Request) -> Response:
        invitation, link = invite(self.actor, self.data)
        return Response({**InvitationSerializer(invitation).data, "link": link}, 201)


class OneInvitation(Endpoint):
    scopes = (Scope.CONFIGURE,)
    serializer_class = InvitationSerializer

    def delete(self, request: Request, id: str) -> Response:
        revoke_invitation(self.actor, fetch(self.actor, Invitation, id))
        return Response(status=204)


class OwnWorkspace(Endpoint):
    scopes = (Scope.CONFIGURE,)
    serializer_class = WorkspaceWithLimitsSerializer

    def get(self, request: Request) -> Response:
        return Response(workspace_json(self.actor.workspace))

    def patch(self, request: Request) -> Response:
        """Only an owner can change `limits`, on the Settings page."""
        return Response(workspace_json(change_workspace(self.actor, self.data)))


class Audit(Endpoint):
    scopes = (Scope.CONFIGURE,)

    @extend_schema(
        operation_id="audit_list",
        parameters=[AuditFilterSerializer],
        responses=AuditWithChangesSerializer(many=True),
    )
    def get(self, request: Request) -> Response:
        filters = AuditFilterSerializer().run_validation(request.query_params)
        return self.page(history.entries(self.actor, filters), _entry_json)


def _entry_json(entry: AuditEntry) -> dict[str, Any]:
    changes = [asdict(change) for change in history.changes_in(entry)]
    return {**AuditSerializer(entry).data, "changes": changes}
