"""The sections of which a workspace has exactly one. An app above this one may add its own."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

from apps.agents.connection import chosen_endpoint, connection_of, require_key, store_connection
from apps.workspaces import preferences
from apps.workspaces.access import Actor
from apps.workspaces.models import WIDGET_TOKENS, Workspace
from konektor.services.agent.model import OPENROUTER
from konektor.services.errors import Refusal
from konektor.services.opening_hours import CLOSED_DATES, WEEKDAYS

Settings = dict[str, Any]

_MODEL_LENGTHS = {"base_url": 500, "name": 200, "api_key": 4_000}
_USUAL_BUDGET = {"widget_tokens": WIDGET_TOKENS, "dollars": None}


@dataclass(frozen=True)
class Entry:
    settings: Settings
    secrets: object = None  # Only ever compared.
    row: Any = None  # Of an entry that has a name.


@dataclass(frozen=True)
class Single:
    known: Collection[str]
    read: Callable[[Workspace], Entry]
    save: Callable[[Actor, Settings], object]


def filled(**settings: Any) -> Settings:
    return {name: value for name, value in settings.items() if value}


def without_defaults(settings: Settings, defaults: Settings) -> Settings:
    return {name: settings[name] for name in defaults if settings[name] != defaults[name]}


def with_defaults(settings: Settings, defaults: Settings) -> Settings:
    """The actions keep what they are not given, but in a file what is left out is the default."""
    return defaults | {name: value for name, value in settings.items() if value is not None}


def _read_workspace(workspace: Workspace) -> Entry:
    return Entry({"name": workspace.name, "time_zone": workspace.time_zone})


def _save_workspace(actor: Actor, settings: Settings) -> None:
    preferences.change_workspace(actor, {name: value or "" for name, value in settings.items()})


def _read_hours(workspace: Workspace) -> Entry:
    return Entry(filled(**preferences.hours_json(workspace)))


def _save_hours(actor: Actor, settings: Settings) -> None:
    preferences.change_hours(actor, filled(**settings))


def _read_budget(workspace: Workspace) -> Entry:
    return Entry(without_defaults(preferences.budget_json(workspace), _USUAL_BUDGET))


def _save_budget(actor: Actor, settings: Settings) -> None:
    preferences.change_budget(actor, with_defaults(settings, _USUAL_BUDGET))


def _read_model(workspace: Workspace) -> Entry:
    model = connection_of(workspace)
    address = "" if model.base_url == OPENROUTER else model.base_url
    return Entry(filled(base_url=address, name=model.name), model.api_key)


def _save_model(actor: Actor, settings: Settings) -> None:
    """Without the Model page's check of the key: no request may leave inside a transaction."""
    given = {name: settings.get(name) or "" for name in _MODEL_LENGTHS}
    for name, most in _MODEL_LENGTHS.items():
        if not isinstance(given[name], str) or len(given[name]) > most or "\0" in given[name]:
            raise Refusal("invalid", f"Give text of at most {most:,} characters.", field=name)
    stored, address = connection_of(actor.workspace), given["base_url"] or OPENROUTER
    endpoint = chosen_endpoint(stored, address, given["api_key"], given["name"].strip())
    if endpoint != stored.endpoint():
        require_key(endpoint)
        store_connection(actor, endpoint)


SINGLE = {
    "workspace": Single(["name", "time_zone"], _read_workspace, _save_workspace),
    "opening_hours": Single([*WEEKDAYS, CLOSED_DATES], _read_hours, _save_hours),
    "budget": Single(_USUAL_BUDGET, _read_budget, _save_budget),
    "model": Single(_MODEL_LENGTHS, _read_model, _save_model),
}
