"""What the inbox's buttons post to. Each calls one action."""

from collections.abc import Callable
from typing import Any

from django.http import HttpRequest
from django.urls import reverse

from apps.inbox import actions
from apps.inbox.pages.base import button, fields_under, number_in
from apps.inbox.runs.suggestion import suggest_reply
from apps.tools.calls import deciding, settling
from apps.tools.calls.card_facts import arguments_from
from apps.workspaces.access import Actor
from apps.workspaces.runtime.process import run_on_loop
from konektor.services.errors import Refusal

LONGEST_REASON = 1_000
VALUE_PREFIX = "value."


@button
def change(
    request: HttpRequest, actor: Actor, id: str, action: Callable[[Actor, str], object]
) -> None:
    action(actor, id)


@button
def write(
    request: HttpRequest, actor: Actor, id: str, action: Callable[[Actor, str, str], object]
) -> None:
    action(actor, id, request.POST.get("text", ""))


@button
def assign(request: HttpRequest, actor: Actor, id: str) -> None:
    actions.assign(actor, id, request.POST.get("member"))


@button
def mark_read(request: HttpRequest, actor: Actor, id: str) -> None:
    actions.mark_read(actor, id, _number(request, "position"))


@button
def suggest(request: HttpRequest, actor: Actor, id: str) -> dict[str, str]:
    return {"text": run_on_loop(suggest_reply(actor, id))}


@button
def approve(request: HttpRequest, actor: Actor, id: str) -> None:
    version = _number(request, "version")
    deciding.approve(actor, id, arguments=_edits(request, actor, id), version=version)


@button
def edit(request: HttpRequest, actor: Actor, id: str) -> None:
    deciding.edit(actor, id, _edits(request, actor, id), _number(request, "version"))


@button
def reject(request: HttpRequest, actor: Actor, id: str) -> None:
    reason = request.POST.get("reason", "").replace("\x00", "").strip()
    if len(reason) > LONGEST_REASON:
        detail = f"Shorten the reason to {LONGEST_REASON:,} characters."
        raise Refusal("invalid", detail, field="reason")
    deciding.reject(actor, id, reason)


@button
def reopen_card(request: HttpRequest, actor: Actor, id: str) -> dict[str, str]:
    return {"address": reverse("inbox:card", args=[settling.reopen(actor, id).pk])}


@button
def settle(
    request: HttpRequest, actor: Actor, id: str, verdict: settling.Settlement
) -> dict[str, str] | None:
    call = settling.settle(actor, id, verdict)
    return {"address": reverse("inbox:call", args=[call.pk])} if verdict == "send_again" else None


def _edits(request: HttpRequest, actor: Actor, card_id: str) -> dict[str, Any]:
    typed = fields_under(VALUE_PREFIX, request.POST)
    return arguments_from(deciding.access_card(actor, card_id), typed) if typed else {}


def _number(request: HttpRequest, name: str) -> int:
    number = number_in(request.POST.get(name))
    if number is None:
        raise Refusal("invalid", f"The page sent no {name}. Reload it, and try again.", field=name)
    return number
