from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from apps.workspaces.access import fetch
from apps.workspaces.api.base import Endpoint
from apps.workspaces.api.serializers import IssuedKeySerializer, KeySerializer
from apps.workspaces.keys import issue_key, revoke_key
from apps.workspaces.models import ApiKey, Scope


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
