"""The widget's section in `konektor export` and `konektor apply`."""

from apps.agents.configuration.singles import (
    SINGLE,
    Entry,
    Settings,
    Single,
    with_defaults,
    without_defaults,
)
from apps.agents.models import DEFAULT_AGENT
from apps.inbox.widget.actions import change_widget
from apps.inbox.widget.models import USUAL_COLOUR, Widget
from apps.inbox.widget.shapes import settings_of
from apps.inbox.widget.texts import TEXTS
from apps.workspaces.access import Actor
from apps.workspaces.models import Workspace
from konektor.services.errors import Refusal

_DEFAULTS = {
    "enabled": False,
    "origins": [],
    "agent": DEFAULT_AGENT,
    "colour": USUAL_COLOUR,
    "texts": {},
}


def _read(workspace: Workspace) -> Entry:
    widget = Widget.objects.filter(workspace=workspace).select_related("agent").first()
    if widget is None:
        return Entry({})
    # Without its agent it is off, and a file must not read as if it had the default one.
    lost = {} if widget.agent else {"enabled": False, "agent": ""}
    return Entry(
        without_defaults(settings_of(widget) | {"texts": widget.own_texts} | lost, _DEFAULTS)
    )


def _save(actor: Actor, settings: Settings) -> None:
    if settings.get("colour", USUAL_COLOUR) is None:
        raise Refusal("invalid", 'Put it in "quotes", since # starts a comment.', field="colour")
    whole = with_defaults(settings, _DEFAULTS)
    if isinstance(whole["texts"], dict):
        whole["texts"] = with_defaults(whole["texts"], dict.fromkeys(TEXTS, ""))
    change_widget(actor, whole)


SINGLE["widget"] = Single(_DEFAULTS, _read, _save)
