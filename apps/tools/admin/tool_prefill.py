"""Opens the add form filled with an unsaved tool. Its secrets wait, encrypted, in the session."""

from collections.abc import Mapping
from secrets import token_urlsafe
from typing import Any

from cryptography.fernet import InvalidToken
from django.http import HttpRequest, HttpResponseRedirect
from django.urls import reverse

from apps.tools.models import Tool
from apps.workspaces.fields import STORED_DEPTH, cipher
from apps.workspaces.signed_in import actor_of
from konektor.services import jsontext
from konektor.services.executor.definition import ToolDefinition
from konektor.services.executor.parsing import parse_definition
from konektor.services.executor.secrets import split_secrets
from konektor.services.net.egress import AddressRefused, origin_of

_SESSION_KEY = "tool_drafts"
_MOST_DRAFTS = 5  # One for each open tab; the oldest gives way.


def open_prefilled(request: HttpRequest, definition: Mapping[str, Any]) -> HttpResponseRedirect:
    """Raises Refusal when `definition` is not in the format of a tool. It need not be complete."""
    sealed = cipher().encrypt(jsontext.dump_bytes(parse_definition(definition).as_json()))
    key = token_urlsafe(9)
    drafts = [*request.session.get(_SESSION_KEY, []), [_owned(request, key), sealed.decode()]]
    request.session[_SESSION_KEY] = drafts[-_MOST_DRAFTS:]
    return HttpResponseRedirect(f"{reverse('admin:tools_tool_add')}?draft={key}")


def find_draft(request: HttpRequest) -> Tool | None:
    """The draft that the page's address names, as a tool that is never saved."""
    sealed = dict(request.session.get(_SESSION_KEY, [])).get(_asked_for(request), "")
    try:
        data = jsontext.loads(cipher().decrypt(sealed), max_depth=STORED_DEPTH)
    except InvalidToken:
        return None
    definition, secrets = split_secrets(ToolDefinition.model_validate(data))
    usable = secrets if _has_addresses(definition) else {}
    return Tool(stored_definition=definition.as_json(), secrets=usable)


def forget_draft(request: HttpRequest) -> None:
    if drafts := request.session.get(_SESSION_KEY):
        request.session[_SESSION_KEY] = [one for one in drafts if one[0] != _asked_for(request)]


def _asked_for(request: HttpRequest) -> str:
    return _owned(request, request.GET.get("draft", ""))


def _owned(request: HttpRequest, key: str) -> str:
    return f"{actor_of(request).workspace.slug}/{key}"


def _has_addresses(definition: ToolDefinition) -> bool:
    """A secret is bound to its address, so one that came without any is asked for again."""
    try:
        return all(
            origin_of(url) for url in (definition.url, definition.auth.token_url or definition.url)
        )
    except AddressRefused:
        return False
