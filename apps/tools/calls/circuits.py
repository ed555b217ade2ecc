"""Circuit breakers: after failures in a row a tool rests, and then lets one probe through."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from apps.tools.catalogue import LiveTool
from apps.tools.models import Circuit, Tool
from apps.workspaces import audit
from apps.workspaces.access import Actor
from apps.workspaces.models import Scope
from apps.workspaces.runtime import rows
from konektor.services.errors import Refusal
from konektor.services.executor.sending import longest_seconds


def admit(tool: LiveTool, environment: str) -> None:
    if tool.definition.circuit_breaker is None:
        return
    circuit = rows.first(Circuit, tool_id=tool.row.pk, environment=environment, lock=True)
    if circuit is None or circuit.open_until is None:
        return
    now = timezone.now()
    if circuit.open_until > now:
        raise Refusal(
            "circuit_open",
            f"Your system failed {circuit.failures} times in a row, so this tool is resting and "
            "sent nothing. It will try again by itself; staff can also reset it on its page.",
        )
    # This call is the probe. Others stay out until it has reported, or can no longer.
    rows.update(circuit, open_until=now + timedelta(seconds=longest_seconds(tool.definition)))


def report(tool: LiveTool, environment: str, *, unhealthy: bool) -> None:
    breaker = tool.definition.circuit_breaker
    if breaker is None:
        return
    circuits = Circuit.objects.filter(tool=tool.row.pk, environment=environment)
    if not unhealthy:
        circuits.delete()
    elif Tool.objects.filter(pk=tool.row.pk).exists():
        circuit, _ = circuits.select_for_update().get_or_create(
            tool=tool.row, environment=environment
        )
        circuit.failures += 1
        if circuit.failures >= breaker.failure_threshold:
            circuit.open_until = timezone.now() + timedelta(milliseconds=breaker.reset_ms)
        circuit.save()


def state_of(tool: Tool) -> str | None:
    """`closed`, `open`, or `half_open` when the next call will be a probe. None if it has none."""
    if tool.definition.circuit_breaker is None:
        return None
    ends = [circuit.open_until for circuit in tool.circuits.all() if circuit.open_until]
    if not ends:
        return "closed"
    return "open" if max(ends) > timezone.now() else "half_open"


@transaction.atomic
def reset(actor: Actor, tool: Tool) -> None:
    actor.require(Scope.CONFIGURE)
    tool.circuits.all().delete()
    audit.record(actor, "reset the breaker of", tool)
