"""Applies a tool's rules to a call, with what its customer has already done."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Q
from django.utils import timezone

from apps.activity.models import OPEN, Call, CallStatus, Origin
from apps.tools.calls import twins
from apps.tools.calls.proposals import Proposal
from apps.tools.catalogue import LiveTool
from apps.tools.models import Approval, Tool
from apps.workspaces.access import Actor
from apps.workspaces.models import Scope
from apps.workspaces.runtime.process import egress
from konektor.services.errors import Refusal
from konektor.services.executor.definition import ToolDefinition
from konektor.services.executor.parsing import parse_definition
from konektor.services.policy import rules
from konektor.services.policy.checks import check_policy

# A sliding day, so that midnight cannot be used to split an amount.
TODAY = timedelta(hours=24)
RECENT_CALLS = 50

# The rule itself is for staff: a customer who learnt it could aim just under it.
DENIED = Refusal("rule_denied", "The company's rules do not allow this. Nothing was done.")


def verdict_on(tool: LiveTool, call: Call, proposal: Proposal) -> rules.Verdict:
    """The caller holds the workspace's quota lock, so racing calls count each other."""
    return _judge(tool.definition, call, proposal.values, proposal.customer, proposal.record)


@dataclass(frozen=True, slots=True)
class Replayed:
    call: Call
    verdict: rules.Verdict


def try_rules(actor: Actor, tool: Tool, changes: Mapping[str, Any]) -> list[Replayed]:
    """What the tool would have decided on its recent calls, had it had these `rules` and `mode`."""
    actor.require(Scope.CONFIGURE)
    definition = parse_definition(tool.stored_definition | dict(changes))
    check_policy(definition, egress)
    judged = Call.objects.filter(tool_id=tool.pk, number__isnull=False).order_by("-created_at")
    calls = list(judged[:RECENT_CALLS])
    cards = Approval.objects.filter(call__in=calls) if definition.lookup else []
    records = {card.call_id: card.frozen["record"] for card in cards}
    return [
        Replayed(
            call,
            _judge(
                definition,
                call,
                call.unmasked("arguments"),
                call.customer,
                records.get(call.pk),
                before=call.created_at,
            ),
        )
        for call in calls
    ]


def _judge(
    definition: ToolDefinition,
    call: Call,
    values: Mapping[str, Any],
    customer: Mapping[str, Any],
    record: Any,
    before: datetime | None = None,
) -> rules.Verdict:
    today = None
    # With no known customer there is no `today`, so a rule that counts asks a person.
    if call.customer_id and rules.counts_usage(definition):
        earlier = [other.unmasked("arguments") for other in _counted(definition, call, before)]
        today = rules.usage(definition, [*earlier, values])
    return rules.judge(definition, values, customer, today=today, record=record)


def _counted(definition: ToolDefinition, call: Call, before: datetime | None) -> list[Call]:
    """Whatever was sent or may yet be."""
    sent = Q(status__in=(CallStatus.SUCCEEDED, CallStatus.UNKNOWN))
    others = Call.objects.filter(
        customer_id=call.customer_id, tool_id=call.tool_id, environment=call.environment
    ).exclude(Q(pk=call.pk) | Q(origin=Origin.TEST))
    if definition.kind == "code":  # Its own requests share its id, and it can fail after one.
        others, sent = others.filter(parent_id=None), sent | twins.has_written()
    since = (before or timezone.now()) - TODAY
    others = others.filter(Q(status__in=OPEN) | (sent & Q(finished_at__gt=since)))
    others = others.filter(created_at__lt=before) if before else others
    return list(others.only("arguments", "sealed"))
