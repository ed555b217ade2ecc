"""Makes each entry of a file true, through the action that the admin uses for it."""

from collections.abc import Callable
from contextlib import nullcontext
from itertools import groupby
from typing import Any

from django.db import transaction

from apps.agents.configuration.singles import SINGLE
from apps.agents.saving import delete_agent, save_agent
from apps.agents.text.reading import Path
from apps.tools.checking import Submission
from apps.tools.profiles import delete_profile
from apps.tools.profiles_auth import save_auth_profile
from apps.tools.profiles_mtls import save_certificate_profile
from apps.tools.saving import Batch, changing_tools
from apps.workspaces.access import Actor
from apps.workspaces.models import Workspace
from konektor.services.errors import Refusal
from konektor.services.executor.definition import Auth, ToolDefinition

Step = Callable[[Any], object]  # A tool's takes a Batch, and any other the Actor.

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


_SAVE: dict[str, Callable[[Actor, dict[str, Any], Any], object]] = {
    "auth_profiles": _save_auth_profile,
    "mtls_profiles": _save_mtls_profile,
    "agents": save_agent,
}
_DELETE: dict[str, Callable[[Actor, Any], None]] = {
    "auth_profiles": delete_profile,
    "mtls_profiles": delete_profile,
    "agents": delete_agent,
}


def saving(workspace: Workspace, path: Path, settings: dict[str, Any], stored: Any) -> Step:
    if path[0] in SINGLE:
        return lambda actor: SINGLE[path[0]].save(actor, settings)
    named = settings | {"slug" if path[0] == "agents" else "name": path[1]}
    if path[0] == "tools":
        submission = Submission(named, workspace.limits)
        return lambda batch: Batch.save(batch, submission, stored)
    return lambda actor: _SAVE[path[0]](actor, named, stored)


def deleting(path: Path, stored: Any) -> Step:
    if path[0] == "tools":
        return lambda batch: Batch.delete(batch, stored)
    return lambda actor: _DELETE[path[0]](actor, stored)


def settle(actor: Actor, steps: dict[Path, Step]) -> dict[Path, Refusal]:
    """Tries what was refused again while anything succeeds, which finds an order that works.

    A write waits for its look-up, a new tool for the room that a deleted one leaves.
    """
    refused: dict[Path, Refusal] = {}
    for are_tools, paths in groupby(steps, lambda path: path[0] == "tools"):
        with changing_tools(actor) if are_tools else nullcontext(actor) as doer:
            for path in paths:
                try:
                    with nullcontext() if are_tools else transaction.atomic():
                        steps[path](doer)
                except Refusal as refusal:
                    refused[path] = refusal
    if 0 < len(refused) < len(steps):
        return settle(actor, {path: steps[path] for path in refused})
    return refused
