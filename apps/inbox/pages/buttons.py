"""What the inbox's buttons post to. Each calls one action."""

from collections.abc import Callable

from django.http import HttpRequest

from apps.inbox import actions
from apps.inbox.pages.base import button, number_in
from apps.inbox.runs.suggestion import suggest_reply
from apps.tools.calls import deciding
from apps.workspaces.access import Actor
from apps.workspaces.runtime.process import run_on_loop
from konektor.services.errors import Refusal

LONGEST_REASON = 1_000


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
    deciding.approve(actor, id)


@button
def reject(request: HttpRequest, actor: Actor, id: str) -> None:
    reason = request.POST.get("reason", "").replace("\x00", "").strip()
    if len(reason) > LONGEST_REASON:
        detail = f"Shorten the reason to {LONGEST_REASON:,} characters."
        raise Refusal("invalid", detail, field="reason")
    deciding.reject(actor, id, reason)


def _number(request: HttpRequest, name: str) -> int:
    number = number_in(request.POST.get(name))
    if number is None:
        raise Refusal("invalid", f"The page sent no {name}. Reload it, and try again.", field=name)
    return number
