"""The API keys page."""

import json
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from apps.workspaces.access import Actor, fetch
from apps.workspaces.admin.forms import KeyForm, submit
from apps.workspaces.admin.navigation import Link, links
from apps.workspaces.api.errors import validated
from apps.workspaces.api.serializers import KeySerializer
from apps.workspaces.keys import issue_key, revoke_key
from apps.workspaces.models import ApiKey, Scope
from apps.workspaces.pages import admin_page, ask_to_confirm, render_page

links.append(Link("Workspace", 20, "API keys", "key", "admin:api_keys", Scope.CONFIGURE))
links.append(Link("Workspace", 95, "API reference", "menu_book", "api-docs", Scope.CONFIGURE))

_SCOPES: dict[str, str] = {
    Scope.CONVERSE: "Send customers' messages and read the replies. For a chat bridge.",
    Scope.CALL: "Use tools over REST and MCP, and see its own calls. For an outside agent.",
    Scope.IDENTIFY: "Say which customer a call is for. Only for a program that has checked.",
    Scope.DECIDE: "Approve and reject cards, though never its own.",
    Scope.READ: "Read every call in Activity.",
    Scope.CONFIGURE: "Act as an admin: tools, agents, webhooks, members and keys. "
    "No environment, sector or customer confines such a key.",
}
# A harmless first request for each scope that allows one.
_FIRST_REQUESTS: dict[str, str] = {
    Scope.CALL: "tools",
    Scope.CONFIGURE: "tools",
    Scope.READ: "calls",
    Scope.DECIDE: "approvals?status=pending",
}


@admin_page("keys/", name="api_keys", scope=Scope.CONFIGURE)
def key_list(request: HttpRequest, actor: Actor) -> HttpResponse:
    keys = ApiKey.objects.filter(workspace=actor.workspace).order_by("-pk")
    context = {"title": "API keys", "keys": keys, "mcp": _mcp_settings("YOUR_KEY")}
    return render_page(request, "workspaces/keys.html", context)


@admin_page("keys/new/", name="new_api_key", scope=Scope.CONFIGURE)
def create(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = KeyForm(request.POST or None)
    if issued := submit(form, lambda data: issue_key(actor, **validated(KeySerializer(), data))):
        key, secret = issued
        # Shown in this very answer: a redirect would need the key to be stored.
        context: dict[str, Any] = {
            "title": key.name,
            "secret": secret,
            "curl": _curl(key, secret),
            "mcp": _mcp_settings(secret) if Scope.CALL in key.scopes else None,
        }
        return render_page(request, "workspaces/key_issued.html", context)
    context = {"title": "New API key", "form": form, "scopes": _SCOPES}
    return render_page(request, "workspaces/key_form.html", context)


@admin_page("keys/<id>/revoke/", name="revoke_api_key", scope=Scope.CONFIGURE)
def revoke(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    key = fetch(actor, ApiKey, id)
    if request.method == "POST":
        revoke_key(actor, key)
        messages.success(request, f"The key “{key}” no longer works.")
        return redirect("admin:api_keys")
    effect = "Programs that use this key stop working at once. This cannot be undone."
    return ask_to_confirm(request, f"Revoke “{key}”?", effect, verb="Revoke", back="admin:api_keys")


def _curl(key: ApiKey, secret: str) -> str | None:
    api, header = f"{settings.KONEKTOR_URL}/api/v1", f"-H 'X-API-Key: {secret}'"
    for scope, address in _FIRST_REQUESTS.items():
        if scope in key.scopes:
            return f"curl '{api}/{address}' \\\n  {header}"
    if Scope.CONVERSE not in key.scopes:
        return None
    message = """-H 'Prefer: wait=30' --json '{"conversation": "first", "text": "Hello"}'"""
    return f"curl '{api}/messages' \\\n  {header} \\\n  {message}"


def _mcp_settings(secret: str) -> str:
    server = {
        "type": "http",
        "url": f"{settings.KONEKTOR_URL}/mcp",
        "headers": {"Authorization": f"Bearer {secret}"},
    }
    return json.dumps({"mcpServers": {"konektor": server}}, indent=2)
