from dataclasses import asdict

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from apps.inbox.notifications import actions
from apps.inbox.notifications.shapes import SlackSerializer, SlackTestSerializer, slack_json
from apps.workspaces.api.base import AsyncRequest, Endpoint
from apps.workspaces.models import Scope


class Slack(Endpoint):
    scopes = (Scope.CONFIGURE,)
    serializer_class = SlackSerializer

    def get(self, request: Request) -> Response:
        return Response(slack_json(actions.access_slack(self.actor)))

    def put(self, request: Request) -> Response:
        """Sets the incoming webhook that is told about waiting cards."""
        return Response(slack_json(actions.set_slack(self.actor, self.data)))

    def delete(self, request: Request) -> Response:
        actions.remove_slack(self.actor)
        return Response(status=204)


class SlackTest(Endpoint):
    scopes = (Scope.CONFIGURE,)

    @extend_schema(request=None, responses=SlackTestSerializer)
    async def post(self, request: AsyncRequest) -> Response:
        """Posts a test message, once."""
        hook = await request.act(actions.access_slack)
        return Response(asdict(await actions.send_test(hook)))
