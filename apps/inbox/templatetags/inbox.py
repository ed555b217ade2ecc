from datetime import datetime
from typing import Any

from django import template
from django.template.defaultfilters import date
from django.utils import timezone

from apps.activity.models import Call, CallStatus
from apps.inbox.budget import budget_and_use
from apps.inbox.models import Status
from apps.inbox.pages.lists import counted
from apps.tools.calls.card_facts import label_of
from apps.tools.catalogue import catalogue_of
from apps.workspaces.access import Actor
from konektor.services import jsontext
from konektor.services.executor import money

register = template.Library()
register.filter(counted)
register.simple_tag(budget_and_use)

_TONES: dict[str, str] = {
    CallStatus.DRAFT: "is-info",
    CallStatus.WAITING: "is-warn",
    CallStatus.APPROVED: "is-info",
    CallStatus.SENDING: "is-info",
    CallStatus.SUCCEEDED: "is-good",
    CallStatus.FAILED: "is-bad",
    CallStatus.UNKNOWN: "is-bad",
    Status.WAITING_APPROVAL: "is-warn",
    Status.HANDED_OVER: "is-info",
}


@register.filter
def tone(status: str) -> str:
    return _TONES.get(status, "")


@register.filter
def age(moment: datetime) -> str:
    minutes = int((timezone.now() - moment).total_seconds() // 60)
    if minutes < 1:
        return "now"
    if minutes < 60:
        return f"{minutes} min"
    return f"{minutes // 60} h" if minutes < 24 * 60 else date(timezone.localtime(moment), "j M")


@register.filter(expects_localtime=True)
def clock(moment: datetime) -> str:
    return date(moment, "H:i" if moment.date() == timezone.localdate() else "j M Y, H:i")


@register.filter
def as_text(value: Any) -> str:
    return value if isinstance(value, str) else jsontext.dumps(value)


@register.filter
def pairs(values: Any) -> list[tuple[str, str]]:
    """A template's own `.items` would give the value of a key called “items”."""
    if not isinstance(values, dict):
        return []
    return [(name, as_text(value)) for name, value in values.items()]


@register.filter
def values_for(call: Call, actor: Actor) -> Any:
    """Its arguments with amounts as money. A masked one is text, and stays as it is."""
    tools = catalogue_of(actor.workspace).by_id
    tool = tools.get(call.tool_id) if call.tool_id else None
    if tool is None or not isinstance(call.arguments, dict):
        return call.arguments
    return call.arguments | {
        one.name: money.for_people(one, call.arguments[one.name])
        for one in tool.definition.parameters
        if one.type == "money" and type(call.arguments.get(one.name)) in (int, float)
    }


@register.filter
def labelled(values: Any) -> list[tuple[str, str]]:
    return [(label_of(name), text) for name, text in pairs(values)]


@register.filter
def in_brief(values: Any) -> str:
    return ", ".join(f"{name}: {text}" for name, text in labelled(values))[:200]
