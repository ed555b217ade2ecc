"""Every rule that one tool must meet. The slow ones need no database, so they can run first."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from apps.tools import references
from apps.tools.credentials import check_profiles
from apps.tools.models import Tool
from apps.workspaces.fields import is_hint
from apps.workspaces.models import Workspace
from apps.workspaces.runtime.process import egress
from konektor.services.errors import Refusal
from konektor.services.executor.checks import check_definition
from konektor.services.executor.definition import ToolDefinition
from konektor.services.executor.lifting import lift_secrets
from konektor.services.executor.parsing import parse_definition
from konektor.services.executor.secrets import secret_slots, split_secrets
from konektor.services.limits import Limits
from konektor.services.net.egress import origin_of
from konektor.services.policy.checks import check_policy
from konektor.services.policy.environments import in_environment


@dataclass(frozen=True)
class CheckedTool:
    definition: ToolDefinition  # With its secrets left blank.
    secrets: dict[str, str]


class Submission:
    """A whole definition, checked as far as it can be alone. Make it before a transaction opens.

    What is wrong with it is raised only by `checked`.
    """

    def __init__(self, data: Mapping[str, Any], limits: Limits) -> None:
        self._data, self._limits = data, limits
        self._outcome: CheckedTool | Refusal
        try:
            self._outcome = _check_alone(data, limits)
        except Refusal as refusal:
            self._outcome = refusal

    def checked(self, workspace: Workspace, stored: Tool | None) -> CheckedTool:
        """Against the workspace as it is now. A blank secret keeps the one that `stored` has."""
        if workspace.limits != self._limits:
            return Submission(self._data, workspace.limits).checked(workspace, stored)
        if isinstance(self._outcome, Refusal):
            raise self._outcome
        definition, typed = self._outcome.definition, self._outcome.secrets
        _check_profiles_everywhere(workspace, definition)
        references.check_lookup(workspace, definition)
        return CheckedTool(definition, _complete_secrets(definition, typed, stored))


def _check_alone(data: Mapping[str, Any], limits: Limits) -> CheckedTool:
    whole = lift_secrets(parse_definition(data))
    check_definition(whole, limits, egress)
    definition, typed = split_secrets(whole)
    check_policy(definition, egress)
    return CheckedTool(definition, typed)


def _check_profiles_everywhere(workspace: Workspace, definition: ToolDefinition) -> None:
    check_profiles(workspace, definition)
    for environment in definition.environment_settings:
        try:
            check_profiles(workspace, in_environment(definition, environment))
        except Refusal as refusal:
            field = f"environment_settings.{environment}.profile"
            raise Refusal(refusal.code, refusal.detail, field=field) from None


def _complete_secrets(
    definition: ToolDefinition, typed: Mapping[str, str], stored: Tool | None
) -> dict[str, str]:
    moved = stored is not None and _destinations(stored.definition) != _destinations(definition)
    kept = stored.secrets if stored and not moved else {}
    secrets, missing = {}, {}
    for slot, path in secret_slots(definition).items():
        value = typed.get(slot, "")
        secrets[slot] = kept.get(slot, "") if not value or is_hint(value) else value
        if not secrets[slot]:
            missing[path] = [
                "The address has changed, so enter this secret again."
                if stored and moved and slot in stored.secrets
                else f"Enter the secret “{slot.removeprefix('body.')}” that the body uses."
                if slot.startswith("body.")
                else "Enter the token, key or password that your system expects here."
            ]
    if missing:
        raise Refusal("missing_secret", next(iter(missing.values()))[0], fields=missing)
    return secrets


def _destinations(definition: ToolDefinition) -> tuple[str, ...]:
    """Everywhere that a tool's own secrets, or tokens bought with them, are sent."""
    urls = (definition.url, definition.auth.token_url)
    return tuple(origin_of(url) if url else "" for url in urls)
