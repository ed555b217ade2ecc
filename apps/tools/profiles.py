"""What auth profiles and mTLS profiles share: names, hosts, the tools that use them, the audit."""

import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, TypeVar
from uuid import UUID

from django.db import transaction
from pydantic import BeforeValidator, Field

from apps.tools.credentials import forget_token, references_to
from apps.tools.models import AuthProfile, Tool
from apps.tools.models.profiles import Profile
from apps.workspaces import audit, outbox
from apps.workspaces.access import Actor, fetch
from apps.workspaces.models import Scope, Workspace
from apps.workspaces.runtime.process import egress
from konektor.services.errors import Conflict, Refusal
from konektor.services.executor.definition import Name, Part
from konektor.services.net.egress import origin_of, parse_url

P = TypeVar("P", bound=Profile)

MOST_HOSTS = 50


def _listed(hosts: Any) -> Any:
    return re.findall(r"[^\s,;]+", hosts) if isinstance(hosts, str) else hosts


class ProfileSettings(Part):
    name: Name
    hosts: Annotated[list[str], BeforeValidator(_listed)] = Field(
        description="Where it may be sent: host names, or any address on each."
    )


def begin_change(actor: Actor, profile: P | None) -> P | None:
    """The profile as it is now. Concurrent changes, of tools too, take turns from here on."""
    actor.require(Scope.CONFIGURE)
    actor.workspace.revise()
    return fetch(actor, type(profile), profile.pk) if profile else None


def origins_of(hosts: list[str], *, schemes: tuple[str, ...] = ("https", "http")) -> list[str]:
    typed = [host.strip() for host in hosts if host.strip()]
    if not 0 < len(typed) <= MOST_HOSTS:
        detail = f"Name 1 to {MOST_HOSTS} hosts that this may be sent to, like api.shop.example."
        raise Refusal("invalid", detail, field="hosts")
    try:
        return list(dict.fromkeys(origin for host in typed for origin in _origins(host, schemes)))
    except Refusal as refusal:
        raise Refusal(refusal.code, refusal.detail, field="hosts") from None


def _origins(host: str, schemes: tuple[str, ...]) -> list[str]:
    if "*" in host.partition("://")[2].partition("/")[0] or host.startswith("*"):
        raise Refusal("address_refused", "Wildcards cannot be used. Name each host in full.")
    if "://" in host:
        url = egress.check(host)
        if url.scheme not in schemes:
            raise Refusal("address_refused", "A certificate works only with https:// addresses.")
        return [origin_of(url)]
    # A host that the operator listed may be plain HTTP, and its name alone does not say.
    urls = [parse_url(f"{scheme}://{host}") for scheme in schemes]
    listed = [url for url in urls if egress.is_listed(url)]
    return [origin_of(egress.check(url)) for url in listed or urls[:1]]


def check_name(profile: Profile, name: str) -> None:
    """`profile` still has its old name, or none."""
    everyone = type(profile)._base_manager.filter(workspace=profile.workspace)
    others = everyone.exclude(pk=profile.pk).values_list("name", flat=True)
    if name.casefold() in map(str.casefold, others):
        detail = f"Another profile is already called “{name}”. Choose a different name."
        raise Refusal("name_taken", detail, field="name")
    if profile.name and profile.name != name:
        _check_unused(profile, "renamed")


def record_change(
    actor: Actor, profile: Profile, before: dict[str, Any] | None, after: dict[str, Any]
) -> None:
    audit.record(actor, "changed" if before else "created", profile, before=before, after=after)
    outbox.rights_changed.emit(actor.workspace)


@transaction.atomic
def delete_profile(actor: Actor, profile: Profile) -> None:
    stored = begin_change(actor, profile)
    assert stored
    _check_unused(stored, "deleted")
    audit.record(actor, "deleted", stored, before={"name": stored.name, "hosts": stored.hosts})
    forget_token(stored.pk)
    stored.delete()
    outbox.rights_changed.emit(actor.workspace)


def names_of(model: type[Profile], workspace: Workspace) -> list[str]:
    return sorted(model._base_manager.filter(workspace=workspace).values_list("name", flat=True))


def tools_by_name(workspace_id: UUID) -> list[Tool]:
    return list(Tool.objects.filter(workspace=workspace_id).defer("secrets").order_by("name"))


def tools_using(profile: Profile, among: list[Tool] | None = None) -> list[Tool]:
    """A list of profiles passes `among`, to read the workspace's tools only once."""
    key = "profile" if isinstance(profile, AuthProfile) else "mtls_profile"
    tools = tools_by_name(profile.workspace_id) if among is None else among
    wanted = set(references_to(profile))
    return [tool for tool in tools if wanted.intersection(_named(tool.stored_definition, key))]


def _named(settings: Mapping[str, Any], key: str) -> Iterator[str]:
    """Bodies and schemas are passed over: a `profile` in them is the API's own word."""
    if name := settings.get(key):
        yield name.casefold()
    for inner in (settings.get("auth"), *(settings.get("environment_settings") or {}).values()):
        yield from _named(inner, key) if inner else ()


def _check_unused(profile: Profile, fate: str) -> None:
    if tools := tools_using(profile):
        names = ", ".join(f"“{tool.name}”" for tool in tools)
        raise Conflict(
            "profile_in_use",
            f"“{profile.name}” cannot be {fate} while these tools use it: {names}. "
            "Give them another profile first.",
        )
