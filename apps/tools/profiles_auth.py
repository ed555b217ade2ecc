"""Saving auth profiles. The admin and REST both come through here."""

from collections.abc import Mapping
from typing import Any

from django.db import transaction

from apps.tools.credentials import forget_token
from apps.tools.models import AuthProfile
from apps.tools.profiles import ProfileSettings, begin_change, check_name, origins_of, record_change
from apps.workspaces.access import Actor
from apps.workspaces.fields import is_hint, secret_hint
from apps.workspaces.runtime.process import egress
from konektor.services.errors import Refusal
from konektor.services.executor.checks import check_auth
from konektor.services.executor.definition import Auth
from konektor.services.executor.parsing import parse_part
from konektor.services.executor.secrets import auth_slots, missing_secret, split_auth, with_secrets
from konektor.services.net.egress import origin_of

_READ_ONLY = ("id", "connection", "tools")


class _Settings(ProfileSettings):
    auth: dict[str, Any]


@transaction.atomic
def save_auth_profile(
    actor: Actor, changes: Mapping[str, Any], profile: AuthProfile | None = None
) -> AuthProfile:
    """What `changes` leaves out stays as it is, and so does a blank or hinted secret."""
    stored = begin_change(actor, profile)
    before = _settings_of(stored) if stored else None
    settings = parse_part(_Settings, _merged(before or {}, changes))
    origins = origins_of(settings.hosts)
    auth, typed = _checked_auth(settings.auth)
    row = stored or AuthProfile(workspace=actor.workspace)
    check_name(row, settings.name)
    moved = stored is not None and _reaches_further(stored, origins, auth)
    secrets = _complete_secrets(auth, typed, row.secrets, moved)
    if stored and (moved or stored.auth_with_secrets != with_secrets(auth, secrets)):
        forget_token(stored.pk)

    new_secrets = sorted(slot for slot in secrets if secrets[slot] != row.secrets.get(slot))
    row.name, row.origins, row.secrets = settings.name, origins, secrets
    row.stored_auth, row.auth = auth.model_dump(mode="json"), auth
    row.auth_with_secrets = with_secrets(auth, secrets)
    if before != (after := _settings_of(row)) or new_secrets:
        row.save()
        record_change(actor, row, before, after | {"new_secrets": new_secrets})
    return row


def auth_with_hints(profile: AuthProfile) -> Auth:
    """As staff may see it. Sent back unchanged, it keeps the secret."""
    hints = {slot: secret_hint(secret) for slot, secret in profile.secrets.items()}
    return with_secrets(profile.auth, hints)


def _settings_of(profile: AuthProfile) -> dict[str, Any]:
    return {"name": profile.name, "hosts": profile.hosts, "auth": profile.stored_auth}


def _merged(before: dict[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    data = before | {name: value for name, value in changes.items() if name not in _READ_ONLY}
    old, new = before.get("auth"), changes.get("auth")
    if old and isinstance(new, dict) and new.get("kind", old["kind"]) == old["kind"]:
        data["auth"] = old | new
    return data


def _checked_auth(data: Mapping[str, Any]) -> tuple[Auth, dict[str, str]]:
    given = {
        name: value
        for name, value in data.items()
        if value is not None and not (isinstance(value, str) and is_hint(value))
    }
    try:
        auth = parse_part(Auth, given)
    except Refusal as refusal:
        fields = {f"auth.{path}": problems for path, problems in refusal.fields.items()}
        raise Refusal(refusal.code, refusal.detail, fields=fields) from None
    if not auth_slots(auth):
        detail = "Choose how to sign in: bearer, header, query, basic, wsse, oauth2 or oauth2_code."
        raise Refusal("invalid", detail, field="auth.kind")
    check_auth(auth, egress)
    return split_auth(auth)


def _reaches_further(stored: AuthProfile, origins: list[str], auth: Auth) -> bool:
    moved = _sign_in_origins(stored.auth) != _sign_in_origins(auth)
    return moved or not set(origins) <= set(stored.origins)


def _sign_in_origins(auth: Auth) -> list[str]:
    return [origin_of(url) if url else "" for url in (auth.token_url, auth.authorize_url)]


def _complete_secrets(
    auth: Auth, typed: Mapping[str, str], kept: Mapping[str, str], moved: bool
) -> dict[str, str]:
    (slot,) = auth_slots(auth)
    if slot in typed:
        return {slot: typed[slot]}
    if slot not in kept:
        raise missing_secret(slot)
    if moved:
        detail = "This would send the secret somewhere new, so enter it again."
        raise Refusal("missing_secret", detail, field=slot)
    return {slot: kept[slot]}
