"""A workspace's configuration as plain values, with its secrets kept apart."""

from typing import Any

from django.db.models import Prefetch

from apps.agents.configuration.singles import SINGLE, Entry, filled
from apps.agents.definition import EVERY_TOOL, by_name
from apps.agents.models import SETTINGS, Agent
from apps.agents.text.reading import Path
from apps.agents.text.writing import write
from apps.tools.models import AuthProfile, CertificateProfile, Tool
from apps.workspaces.access import Actor
from apps.workspaces.changing import prepared_ahead
from apps.workspaces.models import Scope, Workspace
from konektor.services.executor.definition import Part, ToolDefinition

NAMED: dict[str, Any] = {
    "auth_profiles": AuthProfile,
    "mtls_profiles": CertificateProfile,
    "tools": Tool,
    "agents": Agent,
}


Snapshot = dict[Path, Entry]  # By `("model",)` or `("tools", NAME)`.


def export_configuration(actor: Actor) -> str:
    actor.require(Scope.CONFIGURE)
    with prepared_ahead(actor.workspace, snapshot) as entries:
        pass  # The revision has not moved, so the file never holds half of a change.
    return as_text(entries)


def snapshot(workspace: Workspace) -> Snapshot:
    """`workspace` must be freshly read."""
    entries: Snapshot = {(name,): single.read(workspace) for name, single in SINGLE.items()}
    for section, kind in NAMED.items():
        rows = kind.objects.filter(workspace=workspace)
        if kind is Agent:
            rows = rows.prefetch_related(Prefetch("tools", Tool.objects.only("name")))
        named = {row.slug if kind is Agent else row.name: _entry(row) for row in rows}
        ordered = sorted(named, key=lambda name: (name.casefold(), name))
        entries |= {(section, name): named[name] for name in ordered}
    return entries


def as_text(entries: Snapshot) -> str:
    sections = {name: entries[name,].settings for name in SINGLE} | {
        section: {path[1]: entry.settings for path, entry in entries.items() if path[0] == section}
        for section in NAMED
    }
    return "\n".join(write({name: settings}) for name, settings in sections.items())


def _entry(row: AuthProfile | CertificateProfile | Tool | Agent) -> Entry:
    match row:
        case AuthProfile():
            return Entry({"hosts": row.hosts, "auth": _chosen(row.auth)}, row.secrets, row)
        case CertificateProfile():
            settings = filled(hosts=row.hosts, certificate=row.certificate, ca=row.ca)
            return Entry(settings, row.key, row)
        case Tool():
            return Entry(_chosen(row.definition), row.secrets, row)
    chosen = {
        name: getattr(row, name)
        for name, field in SETTINGS.items()
        if getattr(row, name) != field.get_default()
    }
    tools = [tool.name for tool in by_name(row.tools.all())]
    return Entry(chosen | filled(tools=EVERY_TOOL if row.all_tools else tools), row=row)


def _chosen(part: Part) -> dict[str, Any]:
    settings = part.model_dump(mode="json", by_alias=True, exclude_defaults=True)
    if isinstance(part, ToolDefinition):
        del settings["name"]  # It is the entry's key.
    return settings
