"""Who is at the other end of the widget, and whether they are let in."""

import hashlib
import time
from dataclasses import dataclass
from typing import Any
from uuid import UUID

import jwt
from rest_framework.exceptions import ValidationError

from apps.agents.models import Agent
from apps.inbox.widget.models import Widget
from apps.workspaces.api.errors import as_refusal
from apps.workspaces.api.serializers import CustomerField
from apps.workspaces.models import Workspace
from apps.workspaces.revisions import per_revision
from apps.workspaces.runtime import rows
from konektor.services.errors import Forbidden
from konektor.services.policy.customers import VERIFIED_BY, usable

LONGEST_LIFE_DAYS = 31
_NOT_VALUES = ("sub", "exp", "iat", "nbf", "iss", "aud", "jti", VERIFIED_BY)


@dataclass(frozen=True, slots=True)
class Site:
    """A widget that is on, reached from one of its origins."""

    workspace: Workspace
    widget: Widget
    agent: Agent


@dataclass(frozen=True, slots=True)
class Visitor:
    site: Site
    customer: dict[str, Any]  # Only what the shop signed.
    key: UUID  # A one-way digest of their token and their signed id.

    @property
    def conversation_name(self) -> str:
        return f"visitor-{self.key.hex[:24]}"


def access_site(slug: str, origin: str) -> Site:
    workspace = rows.first(Workspace, slug=slug)
    widget = _widget_of(workspace) if workspace else None
    if not (workspace and widget and widget.enabled and widget.agent and origin in widget.origins):
        detail = "The chat is off, or this site is not listed on Konektor's Chat widget page."
        raise Forbidden("site_not_listed", detail)
    return Site(workspace, widget, widget.agent)


def admit(site: Site, token: str, identity: str) -> Visitor:
    """One token leads to another conversation for each signed customer, and for a guest."""
    customer = _signed_customer(identity, site.widget.secret) if identity else {}
    digest = hashlib.sha256(f"{site.widget.pk} {token} {customer.get('id', '')}".encode()).digest()
    return Visitor(site, customer, UUID(bytes=digest[:16]))


@per_revision
def _widget_of(workspace: Workspace) -> Widget | None:
    return Widget.objects.filter(workspace=workspace).select_related("agent").first()


def _signed_customer(identity: str, secret: str) -> dict[str, Any]:
    claims = _claims(identity, secret)
    values = {name: value for name, value in claims.items() if name not in _NOT_VALUES}
    try:
        customer = dict(CustomerField().run_validation(values | {"id": claims["sub"]}))
    except ValidationError as error:
        raise _refused(as_refusal(error).detail) from None
    if "id" not in usable(customer):
        raise _refused("Its `sub` is empty or zero. For a guest, give no identity.")
    return customer


def _claims(identity: str, secret: str) -> dict[str, Any]:
    if not secret:
        raise _refused("Make a signing secret on Konektor's Chat widget page.")
    try:
        claims = jwt.decode(
            identity,
            secret,
            algorithms=["HS256"],
            # Shops number their customers, and their clocks may run ahead of ours.
            options={
                "require": ["exp", "sub"],
                "verify_sub": False,
                "verify_iat": False,
                "verify_aud": False,
            },
        )
    except (jwt.InvalidTokenError, TypeError, OverflowError) as error:  # An `exp` that is no time.
        raise _refused(f"{error}.") from None
    if int(claims["exp"]) > time.time() + LONGEST_LIFE_DAYS * 86_400:
        raise _refused(f"Give `exp` in seconds, at most {LONGEST_LIFE_DAYS} days from now.")
    return claims


def _refused(why: str) -> Forbidden:
    return Forbidden("identity_refused", f"The signed identity was refused. {why}")
