"""The sidebar. Each app adds its own links from its admin module."""

from dataclasses import dataclass
from typing import Any, Literal

from django.http import HttpRequest
from django.urls import reverse

from apps.workspaces.models import Scope
from apps.workspaces.signed_in import actor_of

Group = Literal["Work", "Agent", "Workspace"]
GROUPS: tuple[Group, ...] = ("Work", "Agent", "Workspace")


@dataclass(frozen=True)
class Link:
    group: Group
    order: int
    title: str
    icon: str  # A Material Symbols name.
    url_name: str
    scope: str


links = [Link("Work", 0, "Home", "home", "admin:index", Scope.READ)]


def sidebar(request: HttpRequest) -> list[dict[str, Any]]:
    actor = actor_of(request)
    shown = sorted((link for link in links if actor.may(link.scope)), key=lambda link: link.order)
    addresses = {link: reverse(link.url_name) for link in shown}
    around = [address for address in addresses.values() if _is_within(request.path, address)]
    current = max(around, key=len, default=None)
    sections = []
    for group in GROUPS:
        items = [
            {"title": link.title, "icon": link.icon, "link": address, "active": address == current}
            for link, address in addresses.items()
            if link.group == group
        ]
        if items:
            sections.append({"title": group, "items": items})
    return sections


def _is_within(path: str, address: str) -> bool:
    return path == address or (path.startswith(address) and address != reverse("admin:index"))
