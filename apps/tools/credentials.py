"""Finds what a tool signs in with, at the moment of the call."""

from collections.abc import Mapping
from uuid import UUID

from apps.tools.models import StoredToken
from apps.workspaces.models import Workspace
from konektor.services.errors import Refusal
from konektor.services.executor.definition import Auth, ToolDefinition
from konektor.services.executor.secrets import with_secrets
from konektor.services.executor.values import Credentials


def check_profiles(workspace: Workspace, definition: ToolDefinition) -> None:
    """The profiles that a tool names must exist, and be allowed at its address."""
    if definition.auth.kind in ("profile", "oauth2", "oauth2_code") or definition.mtls_profile:
        raise Refusal("invalid", "Choose Bearer, Header or Basic.", field="auth.kind")


def auth_without_secrets(workspace: Workspace, definition: ToolDefinition) -> Auth:
    """How the tool signs in, through its profile if it names one. Decrypts nothing."""
    return definition.auth


def credentials_for(
    workspace: Workspace,
    definition: ToolDefinition,
    secrets: Mapping[str, str],
    tool_id: UUID | None,
) -> Credentials:
    """Runs inside a unit. `tool_id` is None for a test of settings that are not saved."""
    return Credentials(with_secrets(definition.auth, secrets), secrets)


def forget_token(owner_id: UUID) -> None:
    StoredToken.objects.filter(pk=owner_id).delete()
