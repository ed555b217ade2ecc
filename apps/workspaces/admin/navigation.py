"""The sidebar. Each app adds its own links from its admin module."""

from dataclasses import dataclass
from typing import Any, Literal

from django.http import HttpRequest
from django.urls import reverse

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


links: list[Link] = []


def sidebar(request: HttpRequest) -> list[dict[str, Any]]:
    actor = actor_of(request)
    shown = sorted((link for link in links if actor.may(link.scope)), key=lambda link: link.order)
    sections = []
    for group in GROUPS:
        items = [
            {"title": link.title, "icon": link.icon, "link": reverse(link.url_name)}
            for link in shown
            if link.group == group
        ]
        if items:
            sections.append({"title": group, "items": items})
    return sections
