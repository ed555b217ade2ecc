"""Code tools. Each host call is a call of its own, on the usual path, with its own card."""

import secrets
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any
from uuid import UUID

import httpx

from apps.activity.models import OPEN, Call, CallStatus
from apps.tools import events
from apps.tools.calls import cards, sending, twins
from apps.tools.calls.intents import Intent, Unavailable, add_hidden, intend, new_call
from apps.tools.calls.lookups import look_up
from apps.tools.calls.path import Opened, open_call, store_refused
from apps.tools.calls.proposals import code_terms
from apps.tools.calls.records import Reading
from apps.tools.calls.reports import IN_DOUBT, report
from apps.tools.calls.sending import Departure, deliver, depart, finish
from apps.tools.catalogue import catalogue_of
from apps.tools.models import CodeRun
from apps.workspaces.revisions import current_workspace
from apps.workspaces.runtime import lifespan, rows
from apps.workspaces.runtime.database import unit
from apps.workspaces.runtime.sweeper import lease_end
from apps.workspaces.runtime.tasks import broker, enqueue
from konektor.services import jsontext
from konektor.services.errors import Refusal
from konektor.services.executor.code.sandbox import (
    HostAnswer,
    HostCall,
    Program,
    Returned,
    Sandbox,
    Start,
)
from konektor.services.executor.code.tools import http_arguments
from konektor.services.executor.judging import Judge
from konektor.services.executor.scrubbing import Scrubber
from konektor.services.executor.values import Outcome
from konektor.services.net.client import Answer
from konektor.services.policy.masks import masked_texts

sandbox = Sandbox()


async def run_code(departure: Departure) -> Outcome | None:
    """None when the code has paused for a person, or another process has taken it up."""
    parent, started = departure.intent, time.monotonic()
    run = await unit(_journal_of, parent)
    program = Program(sandbox, parent.tool.definition, Start(**run.start))
    answers: list[HostAnswer] = []
    try:
        while (new := await unit(_answers_or_pause, parent.call, run, len(answers))) is not None:
            answers += new
            step = await program.advance(answers)
            if isinstance(step, Returned):
                outcome = _judged(departure, step)
                break
            if not await _make_call(parent, run, step):
                return None
        else:
            return None
    except Refusal as refusal:
        outcome = Outcome(
            "failed", refusal.code, refusal.detail, note=await unit(_writes_made, parent.call)
        )
    printed = f"\n\nPrinted:\n{program.printed}" if program.printed else ""
    milliseconds = round(1000 * (time.monotonic() - started))
    return replace(outcome, preview=outcome.preview + printed, duration_ms=milliseconds)


def queue_again(call: Call) -> bool:
    """Goes on with a code run, if this call is one. Replaying it sends nothing twice."""
    if not CodeRun.objects.filter(call=call).update(awaiting=None):
        return False
    rows.update(call, status=CallStatus.APPROVED, lease_until=lease_end(), resumed=True, code="")
    enqueue(resume_code, str(call.pk))
    return True


@broker.task("resume_code")
async def resume_code(call_id: str) -> None:
    if departure := await unit(_claim, UUID(call_id)):
        await deliver(departure)


def _claim(call_id: UUID) -> Departure | None:
    call = rows.one(Call, id=call_id, lock=True)
    if call.status != CallStatus.APPROVED:
        return None
    workspace = current_workspace(call.workspace_id)
    try:
        caller, tool = cards.standing_code(workspace, call)
        departure = depart(
            replace(intend(workspace, caller, tool, call.unmasked("arguments")), call=call)
        )
    except Refusal as refusal:
        finish(
            call,
            CallStatus.VOIDED,
            code=refusal.code,
            reason=refusal.detail,
            note=_writes_made(call),
        )
        return None
    rows.update(call, status=call.status, lease_until=call.lease_until)
    return departure


@events.call_finished.subscribe
def _wake_code(call: Call) -> None:
    if call.parent_id is None and not call.approval_id and not call.is_write:
        return
    for run in rows.select(CodeRun, awaiting=call.pk):
        parent = rows.one(Call, id=run.call_id, lock=True)
        if parent.status != CallStatus.WAITING:
            continue
        if call.status == CallStatus.UNKNOWN:  # The code cannot go on until that is settled.
            rows.update(parent, code=IN_DOUBT)
        elif call.status == CallStatus.VOIDED:
            finish(
                parent,
                CallStatus.VOIDED,
                code=call.code,
                reason=call.reason,
                note=_writes_made(parent),
            )
        else:
            queue_again(parent)


def _journal_of(parent: Intent) -> CodeRun:
    arguments = jsontext.loads(parent.proposal.request.body or "")
    start = {"arguments": arguments, "seed": secrets.token_hex(16), "at": time.time()}
    digest = code_terms(parent.tool.definition)
    stored = rows.first(CodeRun, call_id=parent.call.pk)
    return stored or rows.insert(CodeRun(call_id=parent.call.pk, code_digest=digest, start=start))


def _answers_or_pause(parent: Call, run: CodeRun, known: int) -> list[HostAnswer] | None:
    answers = []
    for step in run.steps[known:]:
        call = twins.last_sending(rows.one(Call, id=step["call"]))
        call = rows.one(Call, id=call.pk, lock=True)
        if not step["draft"] and call.status in (*OPEN, CallStatus.UNKNOWN):
            rows.update(run, awaiting=call.pk)
            rows.update(
                parent,
                only_if={"status": CallStatus.SENDING},
                status=CallStatus.WAITING,
                lease_until=None,
                approval_id=call.approval_id,
                code=IN_DOUBT if call.status == CallStatus.UNKNOWN else "",
            )
            events.call_waiting.emit(parent)
            return None
        add_hidden(parent, masked_texts(call.unmasked("result"), call.result))
        answers.append(_answer(step, call))
    return answers


def _answer(step: dict[str, Any], call: Call) -> HostAnswer:
    if step["draft"]:
        return HostAnswer(step["digest"], call.created_at.timestamp(), {"status": "draft"})
    at = (call.finished_at or call.created_at).timestamp()
    if call.status != CallStatus.SUCCEEDED:
        return HostAnswer(step["digest"], at, error=report(call))
    return HostAnswer(step["digest"], at, call.unmasked("result"))


async def _make_call(parent: Intent, run: CodeRun, asked: HostCall) -> bool:
    child = await unit(_intend, parent, asked)
    reading = await look_up(child) if isinstance(child, Intent) else None
    opened = await unit(_open, parent, run, asked, child, reading)
    if opened and opened.departure:
        await deliver(opened.departure)
    return opened is not None


def _intend(parent: Intent, asked: HostCall) -> Intent | Refusal:
    workspace, caller = current_workspace(parent.workspace.pk), parent.caller
    try:
        if asked.function == "http":
            arguments = http_arguments(*asked.args, **asked.kwargs)
            tool = parent.tool.for_request(arguments)
        else:
            name, arguments = _tool_arguments(*asked.args, **asked.kwargs)
            found = catalogue_of(workspace).find(name)
            if found is None or found.definition.kind == "code":
                raise Unavailable(name)
            tool = found
        if caller.reads_only and not tool.is_plain_read:
            return Refusal("reads_only", "In a test or a reply suggestion, code can only read.")
        return intend(workspace, caller, tool, arguments, parent=parent)
    except Refusal as refusal:
        return refusal
    except (TypeError, AttributeError, ValueError, httpx.InvalidURL):
        return Refusal("code_error", f"{asked.function}() cannot take these arguments.")


def _tool_arguments(
    name: str, arguments: dict[str, Any] | None = None, /, **more: Any
) -> tuple[str, Any]:
    return name.strip(), (arguments or {}) | more


def _open(
    parent: Intent, run: CodeRun, asked: HostCall, child: Intent | Refusal, reading: Reading | None
) -> Opened | None:
    """The call and its place in the journal commit together, so a replay never repeats it."""
    if rows.one(CodeRun, id=run.pk, lock=True).steps != run.steps:
        return None
    if isinstance(child, Intent):
        # Under different keys, an outside caller means different writes, the code's too.
        if key := parent.call.idempotency_key:
            child.call.idempotency_key = f"{parent.call.pk}/{len(run.steps)}/{key}"[:255]
        opened = open_call(child, reading)
    else:
        call = new_call(parent.workspace, parent.caller, f"{asked.function}()", None)
        call.parent_id = parent.call.pk
        opened = Opened(
            store_refused(call, Refusal(child.code, parent.masks.anything(child.detail)))
        )
    step = {
        "digest": asked.digest,
        "call": str(opened.call.pk),
        "draft": opened.call.status == CallStatus.DRAFT,
    }
    rows.update(run, steps=[*run.steps, step])
    return opened


def _judged(departure: Departure, returned: Returned) -> Outcome:
    """A result is picked, checked and cut like any answer."""
    intent, screen = departure.intent, departure.screen
    limits, body = intent.workspace.limits, jsontext.dump_bytes(returned.value)
    too_large = len(body) > limits.answer_bytes and not intent.tool.definition.response_parts
    answer = Answer(200, httpx.Headers({"content-type": "application/json"}), body, too_large)
    judge = Judge(intent.tool.prepared, limits, screen if screen.is_needed else None)
    return replace(judge.of_answer(answer, Scrubber([])), http_status=None)


def _writes_made(parent: Call) -> str:
    made = Call.objects.filter(parent_id=parent.pk, is_write=True, status=CallStatus.SUCCEEDED)
    names = ", ".join(made.values_list("tool_name", flat=True))
    return f"Before it stopped, these changes were made: {names}." if names else ""


@asynccontextmanager
async def _closing_sandbox() -> AsyncIterator[None]:
    yield
    await sandbox.close()


lifespan.services.append(_closing_sandbox)
sending.runners["code"] = run_code
