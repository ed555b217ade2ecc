from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from apps.inbox.webhooks import actions
from apps.inbox.webhooks.models import Webhook
from apps.inbox.webhooks.shapes import (
    DeliveryFilterSerializer,
    DeliverySerializer,
    WebhookSerializer,
    WebhookWithSecretSerializer,
)
from apps.workspaces.access import fetch
from apps.workspaces.api.base import Endpoint
from apps.workspaces.models import Scope


def _answer(webhook: Webhook, secret: str | None = None, *, status: int = 200) -> Response:
    shown = WebhookSerializer().to_representation(webhook)
    return Response(shown | ({"secret": secret} if secret else {}), status)


class Webhooks(Endpoint):
    scopes = (Scope.CONFIGURE,)

    @extend_schema(operation_id="webhooks_list", responses=WebhookSerializer(many=True))
    def get(self, request: Request) -> Response:
        return self.page(actions.webhooks_of(self.actor), WebhookSerializer().to_representation)

    @extend_schema(request=WebhookSerializer, responses={201: WebhookWithSecretSerializer})
    def post(self, request: Request) -> Response:
        return _answer(*actions.create_webhook(self.actor, self.data), status=201)


class OneWebhook(Endpoint):
    scopes = (Scope.CONFIGURE,)
    serializer_class = WebhookSerializer

    def get(self, request: Request, id: str) -> Response:
        return _answer(fetch(self.actor, Webhook, id))

    @extend_schema(responses=WebhookWithSecretSerializer)
    def patch(self, request: Request, id: str) -> Response:
        """A URL with another scheme, host or port gets a new secret."""
        return _answer(*actions.change_webhook(self.actor, id, self.data))

    def delete(self, request: Request, id: str) -> Response:
        actions.delete_webhook(self.actor, id)
        return Response(status=204)


class Secret(Endpoint):
    scopes = (Scope.CONFIGURE,)

    @extend_schema(request=None, responses=WebhookWithSecretSerializer)
    def post(self, request: Request, id: str) -> Response:
        """Makes a new secret. The old one signs nothing more."""
        return _answer(*actions.renew_secret(self.actor, id))


class Deliveries(Endpoint):
    scopes = (Scope.CONFIGURE,)

    @extend_schema(parameters=[DeliveryFilterSerializer], responses=DeliverySerializer(many=True))
    def get(self, request: Request, id: str) -> Response:
        filters = DeliveryFilterSerializer().run_validation(request.query_params)
        found = actions.deliveries_of(fetch(self.actor, Webhook, id)).filter(**filters)
        return self.page(found, DeliverySerializer().to_representation)


class Resend(Endpoint):
    scopes = (Scope.CONFIGURE,)

    @extend_schema(request=None, responses={202: DeliverySerializer})
    def post(self, request: Request, id: str, delivery: str) -> Response:
        """Sends it again at once, under the same id."""
        return Response(DeliverySerializer(actions.resend(self.actor, id, delivery)).data, 202)
