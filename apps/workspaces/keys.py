"""API keys: issuing, revoking and recognising them."""

import hashlib
import secrets
from collections.abc import Iterable
from typing import Any

from django.db import transaction

from apps.workspaces import audit, outbox
from apps.workspaces.access import Actor
from apps.workspaces.fields import secret_hint
from apps.workspaces.models import ApiKey, Environment, Scope
from apps.workspaces.revisions import current_workspace
from apps.workspaces.runtime import counters, rows
from konektor.services.errors import Forbidden, Refusal, TooMany


@transaction.atomic
def issue_key(
    actor: Actor,
    *,
    name: str,
    scopes: Iterable[str],
    environment: str = Environment.PROD,
    sector: str = "",
    customer: dict[str, Any] | None = None,
) -> tuple[ApiKey, str]:
    """Returns the row and the key itself, which is not stored."""
    actor.require(Scope.CONFIGURE)
    granted = sorted(set(scopes))
    if lacking := [scope for scope in granted if scope not in actor.scopes]:
        raise Forbidden(
            "missing_scope", f"A key grants only scopes that it holds, not {', '.join(lacking)}."
        )
    if customer and not actor.may(Scope.IDENTIFY):
        raise Forbidden("missing_scope", "Fixing a key's customer needs the scope identify.")
    secret = f"knk_{secrets.token_urlsafe(32)}"
    key = ApiKey.objects.create(
        workspace=actor.workspace,
        name=name,
        digest=digest_of(secret),
        hint=secret_hint(secret),
        scopes=granted,
        environment=environment,
        sector=sector,
        customer=customer or None,
    )
    audit.record(actor, "created", key, after=_audited(key))
    return key, secret


@transaction.atomic
def revoke_key(actor: Actor, key: ApiKey) -> None:
    actor.require(Scope.CONFIGURE)
    audit.record(actor, "revoked", key, before=_audited(key))
    key.delete()
    outbox.rights_changed.emit(key.workspace)


def authenticate(secret: str, tenant: str = "") -> Actor:
    """Also counts the request against the key's limit."""
    key = rows.first(ApiKey, digest=digest_of(secret)) if secret else None
    if key is None:
        detail = "Send a valid API key in X-API-Key, or as a bearer token."
        raise Refusal("not_authenticated", detail, status=401)
    workspace = current_workspace(key.workspace_id)
    if tenant and tenant != workspace.slug:
        raise Forbidden("wrong_tenant", "X-Tenant-ID is not the workspace of this key.")
    limit = workspace.limits.requests_per_minute
    if wait := counters.seconds_to_wait(key.digest[:32], limit=limit):
        detail = f"This key reached its limit of {limit:,} requests a minute (requests_per_minute)."
        raise TooMany(detail, retry_after=wait)
    return Actor.of_key(key, workspace)


def digest_of(secret: str) -> str:
    # A key or an invitation is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _audited(key: ApiKey) -> dict[str, Any]:
    return {
        "name": key.name,
        "scopes": key.scopes,
        "environment": key.environment,
        "sector": key.sector,
        "fixed_customer": key.customer is not None,  # History outlives a customer's erasure.
    }
