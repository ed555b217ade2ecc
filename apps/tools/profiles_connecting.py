"""Connecting an auth profile to an account: OAuth's authorization code, with PKCE."""

import re
import secrets
import time
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, Literal

from django.conf import settings
from django.contrib.sessions.backends.base import SessionBase
from django.db import transaction
from django.urls import reverse
from django.utils.crypto import salted_hmac

from apps.tools.credentials import forget_token
from apps.tools.models import AuthProfile, StoredToken
from apps.tools.profiles import begin_change
from apps.tools.tokens import Held
from apps.workspaces import audit
from apps.workspaces.access import Actor, fetch
from apps.workspaces.models import Scope
from apps.workspaces.runtime.process import network, run_on_loop
from konektor.services.errors import Conflict, Refusal
from konektor.services.executor import oauth

CONNECT_SECONDS = 600
_SESSION_KEY = "connecting"

Status = Literal["connected", "not_connected", "reconnect"]


def redirect_address() -> str:
    return settings.KONEKTOR_URL + reverse("admin:tools_authprofile_callback")


def status_of(profile: AuthProfile) -> Status | None:
    """None for the kinds that need no connecting."""
    if profile.auth.kind != "oauth2_code":
        return None
    row = StoredToken.objects.filter(pk=profile.pk).first()
    if row is None or not (row.token or row.revoked):
        return "not_connected"
    held = Held.of(row)
    return "connected" if held.refresh_token or held.works() else "reconnect"


def start_connecting(actor: Actor, profile: AuthProfile, session: SessionBase) -> str:
    """The provider's page, to which the browser goes next."""
    actor.require(Scope.CONFIGURE)
    check_connectable(profile)
    state, verifier = secrets.token_urlsafe(32), secrets.token_urlsafe(64)
    session[_SESSION_KEY] = _attempts(session) | {
        state: {
            "profile": str(profile.pk),
            "settings": _digest(profile),
            "verifier": verifier,
            "until": time.time() + CONNECT_SECONDS,
        }
    }
    return oauth.authorization_url(profile.auth, redirect_address(), state, verifier)


def finish_connecting(actor: Actor, answer: Mapping[str, Any], session: SessionBase) -> AuthProfile:
    """`answer` is the query with which the provider sent the browser back."""
    attempts = _attempts(session)
    attempt = attempts.pop(answer.get("state", ""), None)
    if attempt is None:
        detail = "This sign-in has expired or was started elsewhere. Choose Connect again."
        raise Refusal("invalid_state", detail)
    session[_SESSION_KEY] = attempts
    session.save()  # Spent now, not once the token address has answered.
    profile = fetch(actor, AuthProfile, attempt["profile"])
    _check_unchanged(profile, attempt["settings"])
    if not (code := answer.get("code")):
        error = answer.get("error", "")
        named = f" ({error})" if re.fullmatch(r"[a-z_]{1,40}", error) else ""
        raise Refusal("access_denied", f"Access was not granted{named}. Choose Connect to retry.")
    auth, verifier = profile.auth_with_secrets, attempt["verifier"]
    token = run_on_loop(oauth.exchange_code(network, auth, code, verifier, redirect_address()))
    _keep(actor, profile, Held.issued(token))
    return profile


def supply_refresh_token(actor: Actor, profile: AuthProfile, refresh_token: str) -> None:
    """For a grant that was obtained elsewhere. The next call redeems it."""
    check_connectable(profile)
    _keep(actor, profile, Held(refresh_token=refresh_token))


@transaction.atomic
def disconnect(actor: Actor, profile: AuthProfile) -> None:
    begin_change(actor, profile)
    check_connectable(profile)
    forget_token(profile.pk)
    audit.record(actor, "disconnected", profile)


def check_connectable(profile: AuthProfile) -> None:
    if profile.auth.kind != "oauth2_code":
        detail = "Only a profile that signs in with an authorization code has a connection."
        raise Conflict("not_connectable", detail)


@transaction.atomic
def _keep(actor: Actor, profile: AuthProfile, held: Held) -> None:
    _check_unchanged(begin_change(actor, profile), _digest(profile))
    forget_token(profile.pk)
    StoredToken.objects.create(id=profile.pk, workspace=actor.workspace, token=asdict(held))
    audit.record(actor, "connected", profile)


def _attempts(session: SessionBase) -> dict[str, Any]:
    started = session.get(_SESSION_KEY, {})
    return {state: each for state, each in started.items() if each["until"] > time.time()}


def _digest(profile: AuthProfile) -> str:
    sign_in = f"{profile.auth_with_secrets.model_dump_json()} {profile.origins}"
    return salted_hmac(_SESSION_KEY, sign_in, algorithm="sha256").hexdigest()


def _check_unchanged(profile: AuthProfile | None, digest: str) -> None:
    if profile is None or _digest(profile) != digest:
        raise Conflict("stale", "The profile was changed in the meantime. Connect it again.")
