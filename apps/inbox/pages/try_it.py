"""/inbox/try/: a member plays the customer, with the team's side of it alongside."""

import secrets
from typing import Any

from django.db import transaction
from django.http import HttpRequest, HttpResponse, QueryDict
from rest_framework.exceptions import ValidationError

from apps.agents.models import DEFAULT_AGENT
from apps.agents.roster import roster_of
from apps.inbox.actions import typed_text
from apps.inbox.intake import accept_message
from apps.inbox.models import ROLES, Channel, Conversation, Message
from apps.inbox.pages import lists
from apps.inbox.pages.base import button, fields_under, page, render_live
from apps.inbox.pages.timeline import timeline_of
from apps.workspaces.access import Actor
from apps.workspaces.api.serializers import MOST_CUSTOMER_VALUES, CustomerField
from apps.workspaces.models import Scope
from konektor.services.errors import Refusal

# The chat's name stays in the session, so nobody can speak as a customer that another set up.
SESSION_KEY = "try_it"
PREFIX = "customer."
USUAL_VALUES = {"name": "Name", "id": "Customer id", "email": "E-mail", "phone": "Phone"}
MOST_SUGGESTIONS = 8


@page
def try_it(request: HttpRequest, actor: Actor) -> HttpResponse:
    conversation = _chat(request, actor)
    given = _customer_values(request.GET)
    context: dict[str, Any] = {
        "title": "Try it",
        "waiting_count": lists.tab_of(actor, lists.APPROVAL).count,
        "conversation": conversation,
        "agents": [agent.row for agent in roster_of(actor.workspace).by_slug.values()],
        "chosen_agent": request.GET.get("agent", DEFAULT_AGENT),
        "may_identify": actor.may(Scope.IDENTIFY),
        "customer_fields": [
            (PREFIX + name, USUAL_VALUES.get(name, name), given.get(name, ""))
            for name in USUAL_VALUES | given
        ],
        "given": given,
        "suggestions": [text for text in request.GET.getlist("say") if text][:MOST_SUGGESTIONS],
    }
    if conversation:
        timeline = context["timeline"] = timeline_of(actor, conversation)
        context["chat"] = [
            entry
            for entry in timeline.entries
            if isinstance(entry, Message) and entry.kind in ROLES
        ]
    return render_live(request, actor, "inbox/try_it.html", context)


@button
def say(request: HttpRequest, actor: Actor) -> None:
    text = typed_text(actor, request.POST.get("text", ""), "message")
    customer = _verified(actor, _customer_values(request.POST))
    name = request.session.get(SESSION_KEY) or f"try-{secrets.token_hex(6)}"
    with transaction.atomic():
        accept_message(
            actor.workspace,
            name,
            text,
            channel=Channel.TRY_IT,
            customer=customer,
            agent=request.POST.get("agent"),
        )
    request.session[SESSION_KEY] = name


@button
def start_again(request: HttpRequest, actor: Actor) -> None:
    request.session.pop(SESSION_KEY, None)


def _chat(request: HttpRequest, actor: Actor) -> Conversation | None:
    return Conversation.objects.filter(
        workspace=actor.workspace, channel=Channel.TRY_IT, name=request.session.get(SESSION_KEY, "")
    ).first()


def _customer_values(sent: QueryDict) -> dict[str, str]:
    return {name: text.strip() for name, text in fields_under(PREFIX, sent).items() if text.strip()}


def _verified(actor: Actor, values: dict[str, str]) -> dict[str, Any]:
    """Tools take these as proof of who the customer is."""
    if values:
        actor.require(Scope.IDENTIFY)
    try:
        return dict(CustomerField().run_validation(values))
    except ValidationError:
        detail = f"Give at most {MOST_CUSTOMER_VALUES} customer values, of 255 characters at most."
        raise Refusal("invalid", detail, field="customer") from None
