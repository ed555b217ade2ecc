"""Which values of a tool are secret, and how they are kept apart from it."""

import re
from collections.abc import Mapping, Sequence

from konektor.services.errors import Refusal
from konektor.services.executor.definition import (
    Auth,
    BodySecret,
    Header,
    QueryPair,
    ToolDefinition,
)

SecretPair = Header | QueryPair | BodySecret

_GROUPS = ("headers", "query", "body_secrets")
_OAUTH = ("token_url", "client_id", "client_auth", "scopes")
_OPEN_FIELDS = {
    "header": ("name",),
    "query": ("name",),
    "basic": ("username",),
    "wsse": ("username",),
    "oauth2": _OAUTH,
    "oauth2_code": (*_OAUTH, "authorize_url"),
    "profile": ("profile",),
}
_SECRET_FIELD = {
    "bearer": "token",
    "header": "value",
    "query": "value",
    "basic": "password",
    "wsse": "password",
    "oauth2": "client_secret",
    "oauth2_code": "client_secret",
}
_CREDENTIAL = re.compile(
    r"token|secret|passw|passphrase|credential|signature|authori[sz]ation|authentication|cookie"
    r"|(api|app|access|private|auth|license|subscription)_?key|session_?id"
    r"|(^|_)(key|auth|pass|pwd|sig|jwt|hmac|session|appid)$"
)
_SURELY_CREDENTIAL = re.compile(
    r"(authorization|(api|access|auth|app|application|client|consumer|secret|private|license"
    r"|subscription|master|functions)key|secret(id)?|passw(or)?d|pwd|passphrase|credentials?"
    r"|(api|access|auth|bearer|private|refresh|session|security|csrf|xsrf)token)$"
)
_HARMLESS = re.compile(
    r"idempoten|(page|next|continuation|pagination|sort|partition|meta|max)_?(token|key)"
    r"|(token|signature|authori[sz]ation|authentication)_?(type|method|version|required)"
)


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[^A-Za-z0-9]+", "_", name).lower().strip("_")


def is_credential_name(name: str) -> bool:
    words = snake_case(name)
    return bool(_CREDENTIAL.search(words)) and not _HARMLESS.search(words)


def is_surely_credential(name: str) -> bool:
    """Stricter than the rule for headers: in a query or a body, `externalKey` is a plain value."""
    return bool(_SURELY_CREDENTIAL.search(re.sub(r"[^a-z]", "", name.lower())))


def credentials_among(names: Sequence[str]) -> set[int]:
    """Their places among a body's fields. A bare `Key` is one only next to a `Password`."""
    sure = {place for place, name in enumerate(names) if is_surely_credential(name)}
    keys = (place for place, name in enumerate(names) if name.lower() == "key")
    return sure | {place for place in keys if place - 1 in sure or place + 1 in sure}


def missing_secret(field: str | None = None) -> Refusal:
    detail = "The token, password or key is missing. Enter it for this kind of authentication."
    return Refusal("missing_secret", detail, field=field)


def secret_field(auth: Auth) -> str | None:
    """Basic auth with no username keeps an API key in `token`, and sends it as the username."""
    return "token" if auth.kind == "basic" and not auth.username else _SECRET_FIELD.get(auth.kind)


def auth_slots(auth: Auth) -> list[str]:
    return [f"auth.{name}"] if (name := secret_field(auth)) else []


def split_auth(auth: Auth) -> tuple[Auth, dict[str, str]]:
    kept = {name: getattr(auth, name) for name in _OPEN_FIELDS.get(auth.kind, ())}
    name = secret_field(auth)
    secret = getattr(auth, name) if name else ""
    return Auth(kind=auth.kind, **kept), {f"auth.{name}": secret} if secret else {}


def with_secrets(auth: Auth, secrets: Mapping[str, str]) -> Auth:
    name = secret_field(auth)
    secret = secrets.get(f"auth.{name}")
    return auth.model_copy(update={name: secret}) if name and secret else auth


def slot_of(pair: SecretPair) -> str:
    if isinstance(pair, BodySecret):
        return f"body.{pair.name}"
    return f"headers.{pair.name.lower()}" if isinstance(pair, Header) else f"query.{pair.name}"


def secret_pairs(definition: ToolDefinition) -> dict[str, SecretPair]:
    """By field path."""
    return {
        f"{group}.{index}.value": pair
        for group in _GROUPS
        for index, pair in enumerate(getattr(definition, group))
        if _is_secret(pair)
    }


def split_secrets(definition: ToolDefinition) -> tuple[ToolDefinition, dict[str, str]]:
    auth, secrets = split_auth(definition.auth)
    pairs = secret_pairs(definition).values()
    secrets |= {slot_of(pair): pair.value for pair in pairs if pair.value}
    return definition.model_copy(update={"auth": auth, **filled_pairs(definition, {})}), secrets


def filled_pairs(
    definition: ToolDefinition, secrets: Mapping[str, str]
) -> dict[str, list[SecretPair]]:
    """Each of its lists of pairs, holding these secrets and no others."""
    return {
        group: [
            pair.model_copy(update={"value": secrets.get(slot_of(pair), "")})
            if _is_secret(pair)
            else pair
            for pair in getattr(definition, group)
        ]
        for group in _GROUPS
    }


def _is_secret(pair: SecretPair) -> bool:
    return isinstance(pair, BodySecret) or pair.secret


def secret_slots(definition: ToolDefinition) -> dict[str, str]:
    """Each slot that the tool needs -> the field in which it is entered."""
    slots = {slot: slot for slot in auth_slots(definition.auth)}
    return slots | {slot_of(pair): field for field, pair in secret_pairs(definition).items()}
