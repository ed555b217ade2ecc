"""Makes one named entry of a file true, through the action that the admin uses for it."""

from collections.abc import Callable
from typing import Any

from apps.agents.saving import delete_agent, save_agent
from apps.tools.profiles import delete_profile
from apps.tools.profiles_auth import save_auth_profile
from apps.tools.profiles_mtls import save_certificate_profile
from apps.tools.saving import delete_tool, save_tool
from apps.workspaces.access import Actor
from konektor.services.executor.definition import Auth, ToolDefinition

KNOWN_SETTINGS = {
    "auth_profiles": ["hosts", "auth"],
    "mtls_profiles": ["hosts", "certificate", "key", "passphrase", "ca"],
    "tools": [*(name for name in ToolDefinition.model_fields if name != "name"), "input_schema"],
}


def _save_auth_profile(actor: Actor, settings: dict[str, Any], stored: Any) -> None:
    # The action keeps what it is not given, but in a file what is left out is the default.
    auth = settings.get("auth") or {}
    whole = Auth().model_dump() | auth if isinstance(auth, dict) else auth
    save_auth_profile(actor, {"hosts": []} | settings | {"auth": whole}, stored)


def _save_mtls_profile(actor: Actor, settings: dict[str, Any], stored: Any) -> None:
    save_certificate_profile(actor, {"hosts": [], "certificate": "", "ca": ""} | settings, stored)


SAVE: dict[str, Callable[[Actor, dict[str, Any], Any], object]] = {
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
