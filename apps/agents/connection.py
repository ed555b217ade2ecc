"""Choosing the workspace's model, and listing the ones on offer."""

from contextlib import suppress
from typing import Any

from apps.agents.models import ModelConnection
from apps.workspaces import audit
from apps.workspaces.access import Actor
from apps.workspaces.fields import is_hint, secret_hint
from apps.workspaces.models import Scope, Workspace
from apps.workspaces.runtime.database import unit
from apps.workspaces.runtime.process import egress, network, spawn
from konektor.services.agent.model import (
    OPENROUTER,
    KeyRefused,
    ListedModel,
    ModelClient,
    ModelEndpoint,
    ModelError,
)
from konektor.services.errors import Refusal
from konektor.services.executor.definition import Auth
from konektor.services.executor.tidying import tidy_auth
from konektor.services.net.egress import AddressRefused, origin_of

LABEL_SECONDS = 5  # A shutdown waits for this look-up.


def connection_of(workspace: Workspace) -> ModelConnection:
    """An unsaved one with the defaults, if staff have chosen nothing yet."""
    stored = ModelConnection.objects.filter(workspace=workspace).first()
    return stored or ModelConnection(workspace=workspace)


def connection_json(connection: ModelConnection) -> dict[str, Any]:
    return {
        "base_url": connection.base_url,
        "api_key": secret_hint(connection.api_key) if connection.api_key else "",
        "name": connection.name,
        "supports_tools": connection.supports_tools,
    }


def chosen_endpoint(
    stored: ModelConnection, base_url: str, api_key: str, name: str
) -> ModelEndpoint:
    """A blank key keeps the stored one, but only at the address that it was given for."""
    base_url = _tidy_address(base_url or stored.base_url)
    api_key = tidy_auth(Auth(kind="bearer", token=api_key.strip().strip("\"'"))).token
    if not api_key or is_hint(api_key):
        if stored.api_key and origin_of(base_url) != origin_of(stored.base_url):
            detail = (
                "Enter your OpenRouter key."
                if base_url == OPENROUTER
                else "The address has changed, so enter its key. If it needs none, type any word."
            )
            raise Refusal("missing_secret", detail, field="api_key")
        api_key = stored.api_key
    if not (api_key.isascii() and api_key.isprintable()):
        detail = "A key holds only plain letters, digits and signs. Copy it again."
        raise Refusal("invalid", detail, field="api_key")
    return ModelEndpoint(base_url, api_key, name)


async def list_models(endpoint: ModelEndpoint) -> list[ListedModel]:
    return await ModelClient(network, endpoint).list_models()


async def models_on_offer(
    actor: Actor, *, base_url: str = "", api_key: str = ""
) -> list[ListedModel]:
    """The live list of a server that need not be saved yet."""
    actor.require(Scope.CONFIGURE)
    endpoint = chosen_endpoint(await unit(connection_of, actor.workspace), base_url, api_key, "")
    listed = await list_models(endpoint)
    await unit(_note_tool_support, actor.workspace, endpoint, listed)
    return listed


async def save_connection(
    actor: Actor, *, base_url: str = "", api_key: str = "", name: str = ""
) -> ModelConnection:
    actor.require(Scope.CONFIGURE)
    endpoint = chosen_endpoint(await unit(connection_of, actor.workspace), base_url, api_key, name)
    require_key(endpoint)
    if endpoint.is_openrouter:
        await _check_key(endpoint)
    connection = await unit(store_connection, actor, endpoint)
    if not endpoint.name:
        return connection
    learning = spawn(_learn_tool_support(actor.workspace, endpoint))
    if not endpoint.is_openrouter:
        return connection  # Its server may well be down, so nobody waits for its list.
    await learning
    return await unit(connection_of, actor.workspace)


def require_key(endpoint: ModelEndpoint) -> None:
    if endpoint.is_openrouter and not endpoint.api_key:
        raise Refusal("missing_secret", "Enter your OpenRouter key.", field="api_key")


async def _check_key(endpoint: ModelEndpoint) -> None:
    try:
        await ModelClient(network, endpoint).check_key()
    except KeyRefused:
        detail = "OpenRouter does not accept this key. Copy it again from openrouter.ai/keys."
        raise Refusal("key_refused", detail, field="api_key") from None
    except ModelError as error:
        detail = f"The key could not be checked, so nothing was saved. {error.detail}"
        raise Refusal("key_unchecked", detail, field="api_key") from None


async def _learn_tool_support(workspace: Workspace, endpoint: ModelEndpoint) -> None:
    with suppress(ModelError):
        listed = await ModelClient(network, endpoint).list_models(LABEL_SECONDS)
        await unit(_note_tool_support, workspace, endpoint, listed)


def _note_tool_support(
    workspace: Workspace, source: ModelEndpoint, listed: list[ListedModel]
) -> None:
    connection = connection_of(workspace)  # Staff may have saved another since the list was asked.
    chosen = next((model for model in listed if model.id == connection.name), None)
    if connection.base_url != source.base_url or chosen is None:
        return
    if chosen.supports_tools != connection.supports_tools:
        connection.supports_tools = chosen.supports_tools
        connection.save(update_fields=["supports_tools"])


def store_connection(actor: Actor, endpoint: ModelEndpoint) -> ModelConnection:
    connection = connection_of(actor.workspace)
    before = {"base_url": connection.base_url, "name": connection.name}
    after = {"base_url": endpoint.base_url, "name": endpoint.name}
    new_key = connection.api_key != endpoint.api_key
    if connection.base_url != endpoint.base_url:
        connection.notice = ""  # It is about the server, whichever name the model is given.
    if before != after:
        connection.supports_tools = None
    connection.base_url, connection.api_key = endpoint.base_url, endpoint.api_key
    connection.name = endpoint.name
    connection.save()
    noted = after | {"new_secrets": ["api_key"] if new_key else []}
    audit.record(actor, "changed", connection, before=before, after=noted)
    return connection


def _tidy_address(text: str) -> str:
    try:
        url = egress.check(text.strip().rstrip("/").removesuffix("/chat/completions"))
        if url.query or url.fragment:
            raise AddressRefused("a model's address has no ? or # part")
    except AddressRefused as refusal:
        raise Refusal(refusal.code, refusal.detail, field="base_url") from None
    return OPENROUTER if origin_of(url) == origin_of(OPENROUTER) else str(url).rstrip("/")
