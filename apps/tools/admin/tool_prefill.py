"""Opens the add form filled with an unsaved tool. Its secrets wait, encrypted, in the session."""

from collections.abc import Mapping
from dataclasses import dataclass
from secrets import token_urlsafe
from typing import Any

from cryptography.fernet import InvalidToken
from django.http import HttpRequest, HttpResponseRedirect
from django.urls import reverse

from apps.workspaces.fields import STORED_DEPTH, cipher
from apps.workspaces.signed_in import actor_of
from konektor.services import jsontext
from konektor.services.executor.definition import ToolDefinition
from konektor.services.executor.parsing import parse_definition
from konektor.services.executor.secrets import secret_slots, split_secrets
from konektor.services.net.egress import AddressRefused, origin_of

_SESSION_KEY = "tool_drafts"
_MOST_DRAFTS = 5  # One for each open tab; the oldest gives way.


@dataclass(frozen=True, repr=False)
class Draft:
    definition: ToolDefinition  # With its secrets left blank.
    secrets: dict[str, str]

    def secrets_for(self, edited: ToolDefinition) -> dict[str, str]:
        """By field path. Like stored secrets, they do not follow the tool to another address."""
        pairs = zip(_origins(self.definition), _origins(edited), strict=True)
        if any(before and before != after for before, after in pairs):
            return {}
        slots = secret_slots(edited)
        return {slots[slot]: secret for slot, secret in self.secrets.items() if slot in slots}


def open_prefilled(request: HttpRequest, definition: Mapping[str, Any]) -> HttpResponseRedirect:
    """Raises Refusal when `definition` is not in the format of a tool. It need not be complete."""
    sealed = cipher().encrypt(jsontext.dump_bytes(parse_definition(definition).as_json()))
    key = token_urlsafe(9)
    drafts = [*request.session.get(_SESSION_KEY, []), [_owned(request, key), sealed.decode()]]
    request.session[_SESSION_KEY] = drafts[-_MOST_DRAFTS:]
    return HttpResponseRedirect(f"{reverse('admin:tools_tool_add')}?draft={key}")


def find_draft(request: HttpRequest) -> Draft | None:
    sealed = dict(request.session.get(_SESSION_KEY, [])).get(_asked_for(request), "")
    try:
        data = jsontext.loads(cipher().decrypt(sealed), max_depth=STORED_DEPTH)
    except InvalidToken:
        return None
    return Draft(*split_secrets(ToolDefinition.model_validate(data)))


def forget_draft(request: HttpRequest) -> None:
    if drafts := request.session.get(_SESSION_KEY):
        request.session[_SESSION_KEY] = [one for one in drafts if one[0] != _asked_for(request)]


def _asked_for(request: HttpRequest) -> str:
    return _owned(request, request.GET.get("draft", ""))


def _owned(request: HttpRequest, key: str) -> str:
    return f"{actor_of(request).workspace.slug}/{key}"


def _origins(definition: ToolDefinition) -> list[str]:
    return [_origin(definition.url), _origin(definition.auth.token_url)]


def _origin(url: str) -> str:
    """Blank for an import that names no host yet."""
    try:
        return origin_of(url)
    except AddressRefused:
        return ""
