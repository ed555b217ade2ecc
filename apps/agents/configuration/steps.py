"""Makes one entry of a file true, through the action that the admin uses for it."""

from collections.abc import Callable
from typing import Any

from apps.agents.connection import chosen_endpoint, store_connection
from apps.agents.models import ModelConnection
from apps.agents.saving import delete_agent, save_agent
from apps.tools.profiles import delete_profile
from apps.tools.profiles_auth import save_auth_profile
from apps.tools.profiles_mtls import save_certificate_profile
from apps.tools.saving import delete_tool, save_tool
from apps.workspaces.access import Actor
from apps.workspaces.preferences import change_workspace
from konektor.services.agent.model import OPENROUTER
from konektor.services.errors import Refusal
from konektor.services.executor.definition import Auth, ToolDefinition

KNOWN_SETTINGS = {
    "workspace": ["name", "time_zone"],
    "model": ["base_url", "name", "api_key"],
    "auth_profiles": ["hosts", "auth"],
    "mtls_profiles": ["hosts", "certificate", "key", "passphrase", "ca"],
    "tools": [*(name for name in ToolDefinition.model_fields if name != "name"), "input_schema"],
}


def _save_workspace(actor: Actor, settings: dict[str, Any], _: object) -> None:
    change_workspace(actor, {name: value or "" for name, value in settings.items()})


def _save_model(actor: Actor, settings: dict[str, Any], stored: ModelConnection) -> None:
    """Without the Model page's check of the key: no request may leave inside a transaction."""
    given = {name: settings.get(name) or "" for name in KNOWN_SETTINGS["model"]}
    for name, most in [("base_url", 500), ("name", 200), ("api_key", 4_000)]:
        if not isinstance(given[name], str) or len(given[name]) > most or "\0" in given[name]:
            raise Refusal("invalid", f"Give text of at most {most:,} characters.", field=name)
    address = given["base_url"] or OPENROUTER
    endpoint = chosen_endpoint(stored, address, given["api_key"], given["name"].strip())
    if endpoint == stored.endpoint():
        return
    if endpoint.is_openrouter and not endpoint.api_key:
        raise Refusal("missing_secret", "Enter your OpenRouter key.", field="api_key")
    store_connection(actor, endpoint)


def _save_auth_profile(actor: Actor, settings: dict[str, Any], stored: Any) -> None:
    # The action keeps what it is not given, but in a file what is left out is the default.
    auth = settings.get("auth") or {}
    whole = Auth().model_dump() | auth if isinstance(auth, dict) else auth
    save_auth_profile(actor, {"hosts": []} | settings | {"auth": whole}, stored)


def _save_mtls_profile(actor: Actor, settings: dict[str, Any], stored: Any) -> None:
    save_certificate_profile(actor, {"hosts": [], "certificate": "", "ca": ""} | settings, stored)


SAVE: dict[str, Callable[[Actor, dict[str, Any], Any], object]] = {
    "workspace": _save_workspace,
    "model": _save_model,
    "auth_profiles": _save_auth_profile,
    "mtls_profiles": _save_mtls_profile,
    "tools": save_tool,
    "agents": save_agent,
}
DELETE: dict[str, Callable[[Actor, Any], None]] = {
    "auth_profiles": delete_profile,
    "mtls_profiles": delete_profile,
    "tools": delete_tool,
    "agents": delete_agent,
}
