from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from apps.inbox.widget import actions
from apps.inbox.widget.shapes import WidgetSerializer, widget_json
from apps.workspaces.api.base import Endpoint
from apps.workspaces.models import Scope


class Settings(Endpoint):
    scopes = (Scope.CONFIGURE,)
    serializer_class = WidgetSerializer

    def get(self, request: Request) -> Response:
        return Response(widget_json(actions.access_widget(self.actor)))

    def patch(self, request: Request) -> Response:
        return Response(widget_json(actions.change_widget(self.actor, self.data)))


class Secret(Endpoint):
    scopes = (Scope.CONFIGURE,)

    @extend_schema(request=None, responses=WidgetSerializer)
    def post(self, request: Request) -> Response:
        """Makes the secret that signs identities, in place of any other, and shows it once."""
        widget = actions.renew_secret(self.actor)
        return Response(widget_json(widget) | {"secret": widget.secret})
