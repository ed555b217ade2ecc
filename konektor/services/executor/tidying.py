"""Gives a definition, as people type and paste it, its one clean form. Doing so twice is safe."""

import re
from typing import Any, TypeVar
from urllib.parse import unquote_plus

from konektor.services.errors import Refusal, at_field
from konektor.services.executor import templates
from konektor.services.executor.arguments import TYPE_WORDS, converted
from konektor.services.executor.body_secrets import names_used
from konektor.services.executor.definition import (
    Auth,
    BodySecret,
    Header,
    Mcp,
    Parameter,
    QueryPair,
    ToolDefinition,
)
from konektor.services.executor.graphql_documents import read_operation
from konektor.services.executor.schemas import Inliner, stated_schema
from konektor.services.executor.secrets import is_credential_name, secret_pairs
from konektor.services.executor.urls import split_url, with_query
from konektor.services.net.egress import origin_of

PairT = TypeVar("PairT", Header, QueryPair)

_BEARER = re.compile(r"^(authorization:\s*)?(bearer\s+)+", re.IGNORECASE)
# Secret keys that their providers take as the username: Stripe, Xendit, Midtrans, Omise.
_SECRET_KEY = re.compile(r"[sr]k_|xnd_|(SB-)?Mid-server-|skey_")
_FRAME = re.compile(r"\b(bearer|basic|token|apikey)\b|\w+=", re.IGNORECASE)
_CHOICE_TYPES = {"string": (str,), "number": (int, float), "integer": (int,)}


def tidy_definition(definition: ToolDefinition) -> ToolDefinition:
    if definition.kind == "code":
        definition = _as_code(definition)
    if definition.mcp:
        definition = _with_mcp(definition, definition.mcp)
    url, moved = _without_credentials(definition.url)
    again = {pair.name for pair in moved}
    query = [pair for pair in definition.query if pair.value or pair.name not in again]
    changes: dict[str, Any] = {
        "url": url,
        "query": [_tidy_pair(pair) for pair in (*query, *moved)],
        "headers": [_tidy_pair(header) for header in definition.headers],
        "body_secrets": _with_those_used(definition),
        "auth": tidy_auth(definition.auth),
        "response_parts": list(dict.fromkeys(filter(None, definition.response_parts))),
        "sectors": list(dict.fromkeys(" ".join(name.split()) for name in definition.sectors)),
        "environments": list(dict.fromkeys(definition.environments)),
        "parameters": [
            tidy_parameter(parameter, f"parameters.{index}.")
            for index, parameter in enumerate(definition.parameters)
        ],
    }
    if definition.given_schema and definition.given_schema == stated_schema(changes["parameters"]):
        changes["given_schema"] = None
    if definition.graphql or definition.soap:
        changes["method"] = "POST"
    if definition.graphql:
        changes["reads_only"] = read_operation(definition.graphql).only_reads
    tidy = definition.model_copy(update=changes)
    _refuse_filled_secrets(tidy)
    return tidy


def _with_those_used(definition: ToolDefinition) -> list[BodySecret]:
    """A secret that a template names is listed, as one that is still to be entered."""
    listed = {secret.name for secret in definition.body_secrets}
    unlisted = (name for name in names_used(definition) if name and name not in listed)
    return [*definition.body_secrets, *(BodySecret(name=name) for name in unlisted)]


def _refuse_filled_secrets(definition: ToolDefinition) -> None:
    """Here, since later checks may see the secrets blank. Other braces in a secret are text."""
    fillable = {parameter.name for parameter in definition.parameters} | {templates.CALL_KEY}
    for field, pair in secret_pairs(definition).items():
        if not isinstance(pair, BodySecret) and fillable.intersection(
            templates.names_in(pair.value)
        ):
            detail = "A secret cannot hold a {name} part. Send the key and the value apart."
            raise Refusal("invalid", detail, field=field)


def _as_code(definition: ToolDefinition) -> ToolDefinition:
    """Its first host is its address, which its secrets are bound to. Running it sends nothing."""
    hosts = []
    for index, host in enumerate(filter(None, definition.hosts)):
        with at_field(f"hosts.{index}"):
            hosts.append(origin_of(host if "://" in host else f"https://{host}"))
    changes = {
        "hosts": list(dict.fromkeys(hosts)),
        "url": hosts[0] if hosts else "",
        "method": "GET",
        "code": definition.code.replace("\r\n", "\n"),
        "entry_function": definition.entry_function or "run",
    }
    return definition.model_copy(update=changes)


def _with_mcp(definition: ToolDefinition, mcp: Mcp) -> ToolDefinition:
    """Its server is its address, and it is a write until staff say that it only reads."""
    url, credentials = _without_credentials(mcp.url)
    changes: dict[str, Any] = {"url": url}
    if mcp.pinned and mcp.pinned.name != (mcp.tool or definition.name):
        changes |= {"pinned": None, "paused": False}
    tidy = {"mcp": mcp.model_copy(update=changes)}
    if definition.kind == "mcp":
        return definition.model_copy(update={**tidy, "url": mcp.url, "method": "POST"})
    if credentials or "@" in split_url(url)[0]:
        detail = "While the code runs, this address cannot keep its key or password. Remove that."
        raise Refusal("invalid", detail, field="mcp.url")
    return definition.model_copy(update=tidy)


def tidy_auth(auth: Auth) -> Auth:
    secrets = ("token", "value", "password", "client_secret")
    changes: dict[str, Any] = {name: getattr(auth, name).strip() for name in secrets}
    changes["token"] = _BEARER.sub("", changes["token"])
    changes["scopes"] = [word for scope in auth.scopes for word in scope.split()]
    key_as_username = _SECRET_KEY.match(auth.username) or auth.username.endswith(":")
    if auth.kind == "basic" and (key_as_username or (changes["password"] and not auth.username)):
        login = f"{auth.username.removesuffix(':')}:{changes['password']}".removesuffix(":")
        changes |= {"username": "", "password": "", "token": login}
    return auth.model_copy(update=changes)


def tidy_parameter(parameter: Parameter, prefix: str) -> Parameter:
    schema, kind = parameter.json_schema, parameter.json_type
    if schema:
        schema = Inliner(schema, f"{prefix}schema").inline(schema)
    item_kind: Any = kind
    if kind == "array":
        items = (schema or {}).get("items")
        item_kind = items.get("type") if isinstance(items, dict) else None
    choices = [_choice(choice, item_kind) for choice in parameter.choices]
    if kind != "array" and any(type(c) not in _CHOICE_TYPES.get(kind, ()) for c in choices):
        detail = "Only text, numbers and lists can have fixed choices. Remove them."
        if kind in _CHOICE_TYPES:
            detail = f"Each fixed choice must be {TYPE_WORDS[kind]}, like the parameter."
        raise Refusal("invalid", detail, field=f"{prefix}choices")
    currency = parameter.currency.upper()
    if currency and not re.fullmatch("[A-Z]{3}", currency):
        detail = "Give the currency as its three-letter code, like USD or IDR."
        raise Refusal("invalid", detail, field=f"{prefix}currency")
    changes = {
        "json_schema": schema or None,
        "choices": list(dict.fromkeys(choices)),
        "currency": currency,
    }
    return parameter.model_copy(update=changes)


def _choice(choice: str | int | float, kind: Any) -> Any:
    if kind == "string":
        return templates.as_text(choice)
    return converted(choice, kind) if kind in ("number", "integer") else choice


def _tidy_pair(pair: PairT) -> PairT:
    if pair.value is None:
        return pair.model_copy(update={"value": ""}) if pair.secret else pair
    secret = pair.secret or _is_credential(pair.name, pair.value)
    value = pair.value.strip() if secret or isinstance(pair, Header) else pair.value
    return pair.model_copy(update={"secret": secret, "value": value})


def _is_credential(name: str, value: str) -> bool:
    """Beside a placeholder, only fixed text that could be a key counts: `Bearer {token}` is not."""
    if not is_credential_name(name):
        return False
    text = templates.split(value)
    return not text.names or bool(re.search(r"\w{6}", _FRAME.sub(" ", " ".join(text.fixed))))


def _without_credentials(url: str) -> tuple[str, list[QueryPair]]:
    origin, path, query = split_url(url)
    kept, moved = [], []
    for pair in query.split("&"):
        name, _, value = pair.partition("=")
        name = unquote_plus(name).strip()
        # A "+" in a key is far more often Base64 than a space.
        value = unquote_plus(value.replace("+", "%2B"))
        if value and len(name) <= 128 and "\0" not in name + value and _is_credential(name, value):
            moved.append(QueryPair(name=name, value=value, secret=True))
        else:
            kept.append(pair)
    return (with_query(origin + path, kept) if moved else url), moved
