from typing import cast

from konektor.services.executor.definition import Auth, Environment, ToolDefinition
from konektor.services.executor.urls import split_url


def in_environment(definition: ToolDefinition, environment: str) -> ToolDefinition:
    """The tool with that environment's base address and auth profile. Itself, if it has none."""
    settings = definition.environment_settings.get(cast(Environment, environment))
    if settings is None or not (settings.base_url or settings.profile):
        return definition
    changes: dict[str, object] = {}
    if settings.base_url:
        origin = split_url(definition.url)[0]
        changes["url"] = settings.base_url.rstrip("/") + definition.url.removeprefix(origin)
    if settings.profile:
        changes["auth"] = Auth(kind="profile", profile=settings.profile)
    return definition.model_copy(update=changes)
