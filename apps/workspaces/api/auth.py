from collections.abc import Mapping

from rest_framework.authentication import BaseAuthentication
from rest_framework.request import Request

from apps.workspaces.access import Actor
from apps.workspaces.keys import authenticate


def actor_from_headers(headers: Mapping[str, str]) -> Actor:
    scheme, _, token = headers.get("authorization", "").strip().partition(" ")
    secret = headers.get("x-api-key") or (token if scheme.lower() == "bearer" else "")
    # A key has no spaces, and is often pasted with “Bearer” into a field that adds its own.
    return authenticate(secret.strip().rpartition(" ")[2], headers.get("x-tenant-id", "").strip())


class KeyAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[None, Actor]:
        return None, actor_from_headers(request.headers)
