"""What an admin does with the widget."""

import secrets
from collections.abc import Mapping
from typing import Any

from django.db import transaction

from apps.agents.models import DEFAULT_AGENT, Agent
from apps.inbox.widget.models import Widget
from apps.inbox.widget.shapes import WidgetSerializer, settings_of
from apps.inbox.widget.texts import TEXTS
from apps.workspaces import audit
from apps.workspaces.access import Actor
from apps.workspaces.api.errors import validated
from apps.workspaces.models import Scope
from apps.workspaces.runtime.live import announce
from konektor.services.errors import Refusal


def access_widget(actor: Actor) -> Widget:
    """Every workspace has one, which is stored once it is changed."""
    actor.require(Scope.CONFIGURE)
    stored = Widget.objects.filter(workspace=actor.workspace).first()
    return stored or Widget(workspace=actor.workspace, agent=_agent(actor, DEFAULT_AGENT))


@transaction.atomic
def change_widget(actor: Actor, data: Mapping[str, Any]) -> Widget:
    widget = _held(actor)
    before, values = _audited(widget), validated(WidgetSerializer(partial=True), data)
    widget.enabled = values.get("enabled", widget.enabled)
    widget.origins = values.get("origins", widget.origins)
    widget.colour = values.get("colour", widget.colour)
    if "agent" in values:
        widget.agent = _agent(actor, values["agent"]) if values["agent"] else None
    texts = widget.texts | values.get("texts", {})
    widget.own_texts = {n: text for n, text in texts.items() if text not in ("", TEXTS[n].default)}
    if widget.enabled and not widget.origins:
        raise Refusal("invalid", "List at least one site, or turn the chat off.", field="origins")
    if widget.enabled and not widget.agent:
        raise Refusal("invalid", "Choose an agent, or turn the chat off.", field="agent")
    if _audited(widget) != before:
        _store(widget)
        audit.record(actor, "changed", widget, before=before, after=_audited(widget))
    return widget


@transaction.atomic
def renew_secret(actor: Actor) -> Widget:
    """Identities that were signed with the old one stop working at once."""
    widget = _held(actor)
    widget.secret = secrets.token_hex(32)
    _store(widget)
    audit.record(actor, "renewed the secret of", widget)
    return widget


def _held(actor: Actor) -> Widget:
    actor.workspace.revise()  # Makes concurrent changes take turns.
    return access_widget(actor)


def _store(widget: Widget) -> None:
    widget.save()
    announce({"type": "widget.changed"}, widget.pk)  # Open sockets are admitted again.


def _agent(actor: Actor, slug: str) -> Agent:
    agent = Agent.objects.filter(workspace=actor.workspace, slug=slug).first()
    if agent is None:
        raise Refusal("unknown_agent", f"There is no agent “{slug}”.", field="agent")
    return agent


def _audited(widget: Widget) -> dict[str, Any]:
    return settings_of(widget) | widget.texts
