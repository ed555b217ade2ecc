"""Calls as the inbox shows them: a line for one that ran by itself, a card for the others."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import cached_property, partial
from uuid import UUID

from django.db.models import Q
from django.template.loader import render_to_string
from django.utils import timezone

from apps.activity.finding import in_sectors
from apps.activity.models import ON_A_CARD, UNDER_WAY, Call, CallStatus
from apps.inbox.models import Conversation, Kind, Message
from apps.inbox.pages.lists import APPROVAL, View, calls_in, conversations_of, counted, tab_of
from apps.inbox.pages.reasons import why_in_words
from apps.tools.calls.card_facts import CardFacts, Value, facts_of
from apps.tools.models import Approval
from apps.workspaces.access import Actor
from apps.workspaces.revisions import current_workspace
from apps.workspaces.runtime import rows

ON_THE_BOARD = 10
MOST_KEPT = 20
LATEST_MESSAGES = 3
EARLIER_WRITES = 5
EARLIER_WITHIN = timedelta(days=90)

NEEDS_A_PERSON = (*ON_A_CARD, CallStatus.UNKNOWN)
_WRITES = Q(is_write=True, status__in=(*NEEDS_A_PERSON, *UNDER_WAY, CallStatus.SUCCEEDED))


@dataclass
class Shown:
    call: Call
    card: Approval | None
    conversation: Conversation | None
    messages: list[Message] = field(default_factory=list)
    earlier: list[Call] = field(default_factory=list)
    twin: Call | None = None
    approved_by_me: bool = False
    is_followed: bool = False  # It was reopened, or sent again.
    clock_stops: bool = False  # Closed time lies between now and its deadline.

    @property
    def created_at(self) -> datetime:
        return self.call.created_at

    @property
    def needs_a_person(self) -> bool:
        return self.is_undecided or self.call.status == CallStatus.UNKNOWN

    @property
    def is_undecided(self) -> bool:
        return self.card is not None and self.call.status in ON_A_CARD

    @property
    def why(self) -> str:
        return why_in_words(self.card) if self.card else ""

    @property
    def has_later_message(self) -> bool:
        return any(message.created_at > self.call.created_at for message in self.messages)

    @cached_property
    def facts(self) -> CardFacts | None:
        """None where only the call's masked values may be shown: nobody needs the real ones now."""
        if self.card is None or (self.card.frozen["masked"] and not self.needs_a_person):
            return None
        return facts_of(self.card)

    @property
    def editable(self) -> list[Value]:
        return [value for value in self.facts.values if value.editable] if self.facts else []


def show(actor: Actor, calls: list[Call]) -> list[Shown]:
    named = rows.in_bulk(Approval, {call.approval_id for call in calls} - {None})
    # Code that waits for a call that it made names that call's card, which is not its own.
    cards = {(key, card.call_id): card for key, card in named.items()}
    conversations = conversations_of(calls)
    shown = [
        Shown(call, cards.get((call.approval_id, call.pk)), conversations.get(call.conversation_id))
        for call in calls
    ]
    followed = {call.follows for call in calls}
    for each in shown:
        if each.card:
            each.card.call = each.call  # Or each card would fetch it again.
        each.is_followed = each.call.pk in followed
        if each.needs_a_person:
            _add_background(actor, each)
    return shown


def board(actor: Actor, view: View, on_screen: list[str]) -> list[Shown]:
    """Cards that are on screen stay after they close, to show how they ended."""
    kept = set()
    for text in on_screen[-MOST_KEPT:]:
        with suppress(ValueError):
            kept.add(UUID(text))
    calls = {call.pk: call for call in calls_in(actor, view, ON_THE_BOARD)}
    for call in rows.in_bulk(Call, kept - calls.keys()).values():
        if call.workspace_id == actor.workspace.pk and actor.covers(call.sector):
            calls[call.pk] = call
    return show(actor, [calls[key] for key in sorted(calls)])


@dataclass(frozen=True)
class Drawn:
    html: str
    waiting: str  # How many cards wait now.
    approvers: list[str]  # The ids of members whose yes is still waiting for another.


def drawn_card(actor: Actor, call_id: str) -> Drawn | None:
    """As on the board. None if the call has been erased since."""
    actor = replace(actor, workspace=current_workspace(actor.workspace.pk))
    call = rows.first(Call, id=call_id, workspace_id=actor.workspace.pk)
    if call is None:
        return None
    [shown] = show(actor, [call])
    context = {"actor": actor, "shown": shown, "linked": True, "place": "?"}
    with timezone.override(actor.workspace.time_zone):
        html = render_to_string("inbox/card.html", context)
    approvers = shown.card.approvers if shown.card and shown.is_undecided else []
    return Drawn(html, counted(tab_of(actor, APPROVAL).count), [one["id"] for one in approvers])


def _add_background(actor: Actor, shown: Shown) -> None:
    """Its queries are compiled once, since every live update runs them for each card."""
    if shown.conversation:
        shown.messages = rows.select(
            Message,
            conversation_id=shown.conversation.pk,
            kind=Kind.CUSTOMER,
            order_by="-position",
            limit=LATEST_MESSAGES,
        )[::-1]
    shown.earlier = _earlier_writes(actor, shown.call)
    if card := shown.card:
        shown.twin = card.twin if card.twin and actor.covers(card.twin.sector) else None
        me = str(actor.member.pk) if actor.member else None
        shown.approved_by_me = any(approver["id"] == me for approver in card.approvers)
        if card.expires_at and card.expires_at > (now := timezone.now()):
            open_time = actor.workspace.hours.open_between(now, card.expires_at)
            shown.clock_stops = open_time < card.expires_at - now


def _earlier_writes(actor: Actor, call: Call) -> list[Call]:
    """Also those asked for since, as long as they have happened or still may."""
    writes = _WRITES & in_sectors(actor)
    latest = partial(rows.select, Call, writes, limit=EARLIER_WRITES + 1)
    found = []
    if call.conversation_id:
        found += latest(conversation_id=call.conversation_id, order_by="-id")
    if call.customer_id:
        found += latest(
            workspace_id=call.workspace_id,
            customer_id=call.customer_id,
            created_at__gt=call.created_at - EARLIER_WITHIN,
            order_by="-created_at",
        )
    others = {write for write in found if write.pk not in (call.pk, call.parent_id)}
    return sorted(others, key=lambda write: write.pk, reverse=True)[:EARLIER_WRITES]
