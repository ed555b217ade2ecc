"""Runs a tool's Python in pydantic-monty, from its start to its first unanswered host call.

Nothing of a run is kept in a worker, so a slow API or a waiting card holds none. To go on, the code
is run again with the answers so far, the same clock and the same randomness, and arrives at the
same place: a restart or an upgrade loses nothing. A snapshot in memory only saves that time.
"""

import ast
import asyncio
import hashlib
import hmac
import random
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from konektor.services import jsontext
from konektor.services.errors import Refusal
from konektor.services.executor.code.checks import check_imports, entry_function
from konektor.services.executor.code.results import as_json
from konektor.services.executor.cutting import shorten
from konektor.services.executor.definition import ToolDefinition

if TYPE_CHECKING:
    from pydantic_monty import (
        AsyncFunctionSnapshot,
        AsyncMonty,
        AsyncMontySession,
        MontyError,
        PrintCallback,
    )

CPU_SECONDS = 2
MEMORY_BYTES = 64 * 1024 * 1024
PRINTED_CHARACTERS = 64_000
HOST_CALLS = 20
WORKERS = 4
QUEUE_SECONDS = 20

HOST_FUNCTIONS = ("call_tool", "http")
_SCRIPT = "tool.py"
_SNAPSHOT_BYTES = 256 * 1024  # Many runs can wait at once. A larger one is run again instead.
_OVER_A_CAP: dict[type, tuple[str, str]] = {
    TimeoutError: ("code_timeout", f"The code ran for more than {CPU_SECONDS} seconds."),
    MemoryError: ("code_memory", f"The code used more than {MEMORY_BYTES >> 20} MB."),
}


@dataclass(frozen=True, slots=True)
class HostCall:
    function: str
    args: list[Any]
    kwargs: dict[str, Any]

    @property
    def digest(self) -> str:
        asked = jsontext.dump_bytes([self.function, self.args, self.kwargs])
        return hashlib.sha256(asked).hexdigest()


@dataclass(frozen=True, slots=True)
class HostAnswer:
    digest: str  # Of the call that it answers.
    at: float  # The code's clock moves on to this.
    value: Any = None
    error: str = ""


@dataclass(frozen=True, slots=True)
class Returned:
    value: Any


@dataclass(frozen=True, slots=True)
class Start:
    arguments: Mapping[str, Any]
    seed: str
    at: float


@dataclass
class Sandbox:
    """Belongs to one event loop. Its worker processes start on first use."""

    _pool: "AsyncMonty | None" = None
    _starting: asyncio.Lock = field(default_factory=asyncio.Lock)
    _stack: AsyncExitStack = field(default_factory=AsyncExitStack)

    async def session(self, seed: str) -> "AsyncMontySession":
        return (await self._started()).checkout(
            script_name=_SCRIPT,
            limits={"max_feed_duration_secs": CPU_SECONDS, "max_memory": MEMORY_BYTES},
            os_policy={"datetime": "call_host", "sleep": "zero", "random_start": {"seed": seed}},
        )

    async def close(self) -> None:
        self._pool = None
        await self._stack.aclose()

    async def _started(self) -> "AsyncMonty":
        from pydantic_monty import AsyncMonty

        async with self._starting:
            if self._pool is None:
                pool = AsyncMonty(
                    max_processes=WORKERS,
                    checkout_timeout=QUEUE_SECONDS,
                    execution_clock="cpu",
                    request_timeout=QUEUE_SECONDS,
                )
                self._pool = await self._stack.enter_async_context(pool)
            return self._pool


class Program:
    """One run of a code tool, while this process attends to it."""

    def __init__(self, sandbox: Sandbox, definition: ToolDefinition, start: Start) -> None:
        self._sandbox, self._definition, self._start = sandbox, definition, start
        self._paused: tuple[bytes, _Host] | None = None
        self.printed = ""  # So far, also when the code has failed.

    async def advance(self, answers: Sequence[HostAnswer]) -> Returned | HostCall:
        """`answers` are all that it has had. Raises Refusal, with the line, if the code fails."""
        import pydantic_monty as monty

        check_imports(self._definition.code)
        self.printed = self.printed if self._paused else ""
        try:
            async with (
                asyncio.timeout(None) as stop,
                await self._sandbox.session(self._start.seed) as session,
            ):
                step = await self._run(session, partial(self._print, stop), answers)
        except monty.MontyError as error:
            raise _explained(error, self._definition.code) from None
        except TimeoutError:
            if stop.expired():
                raise _printed_too_much() from None
            raise Refusal("code_busy", "Too much code is running at once. Try again.") from None
        if stop.when() is not None:  # It ended before it could be stopped.
            raise _printed_too_much()
        return step

    def _print(self, stop: asyncio.Timeout, _stream: str, text: str) -> None:
        """An error raised here would leave the worker printing until its time is up."""
        if stop.when() is None:
            if len(self.printed) + len(text) > PRINTED_CHARACTERS:
                stop.reschedule(0)
            self.printed = (self.printed + text)[:PRINTED_CHARACTERS]

    async def _run(
        self, session: "AsyncMontySession", output: "PrintCallback", answers: Sequence[HostAnswer]
    ) -> Returned | HostCall:
        from pydantic_monty import AsyncFunctionSnapshot, MontyComplete

        if self._paused:
            (snapshot, host), self._paused = self._paused, None
            state = await session.load_snapshot(snapshot, print_callback=output)
        else:
            host, inputs = _Host(self._start), {"__arguments__": dict(self._start.arguments)}
            source = _with_entry_call(self._definition)
            state = await session.feed_start(source, inputs=inputs, print_callback=output)
        while not isinstance(state, MontyComplete):
            if not isinstance(state, AsyncFunctionSnapshot):
                state = await state.resume_auto()
            elif isinstance(answer := host.answer(state, answers), HostCall):
                if len(snapshot := await session.dump()) <= _SNAPSHOT_BYTES:
                    self._paused = snapshot, host
                return answer
            else:
                state = await (state.resume(answer) if answer else state.resume_auto())
        return Returned(as_json(state.output, "its result"))


class _Host:
    """Everything that the code can reach. The rest, files and the environment too, is refused."""

    def __init__(self, start: Start) -> None:
        self._now, self._asked = start.at, 0
        ids = random.Random(f"uuid {start.seed}")
        self._helpers: dict[str, Callable[..., Any]] = {
            "url_quote": lambda text: quote(text, safe=""),
            "hmac_sha256": lambda key, text: hmac.new(
                key.encode(), text.encode(), "sha256"
            ).hexdigest(),
            "uuid4": lambda: str(uuid.UUID(int=ids.getrandbits(128), version=4)),
            "time.time": lambda *_: self._now,
            "date.today": lambda: datetime.fromtimestamp(self._now, UTC).date(),
            "datetime.now": self._datetime_now,
        }

    def answer(self, call: "AsyncFunctionSnapshot", answers: Sequence[HostAnswer]) -> Any:
        """What to resume with; None to refuse it; or a HostCall that has no answer yet."""
        name = call.function_name
        if name not in (*HOST_FUNCTIONS, *self._helpers):
            return None
        given = as_json([call.args, call.kwargs], f"a value for {name}()")  # Bounds a helper's too.
        if name in HOST_FUNCTIONS:
            return self._replayed(HostCall(name, *given), answers)
        try:
            return {"return_value": self._helpers[name](*call.args, **call.kwargs)}
        except (TypeError, AttributeError, ValueError):
            return {"exception": TypeError(f"{name}() cannot take these arguments")}

    def _replayed(self, asked: HostCall, answers: Sequence[HostAnswer]) -> Any:
        if self._asked == HOST_CALLS:
            raise Refusal("code_calls", f"The code made more than {HOST_CALLS} calls.")
        if self._asked == len(answers):
            return asked
        stored = answers[self._asked]
        if stored.digest != asked.digest:
            raise Refusal(
                "code_diverged",
                "On resuming, the code asked for something else, so it was stopped.",
            )
        self._asked, self._now = self._asked + 1, stored.at
        return (
            {"exception": RuntimeError(stored.error)}
            if stored.error
            else {"return_value": stored.value}
        )

    def _datetime_now(self, tz: Any = None) -> datetime:
        now = datetime.fromtimestamp(self._now, tz or UTC)
        return now if tz else now.replace(tzinfo=None)


def _with_entry_call(definition: ToolDefinition) -> str:
    entry = entry_function(definition)
    awaited = "await " if isinstance(entry, ast.AsyncFunctionDef) else ""
    return f"{definition.code}\n\n{awaited}{entry.name}(**__arguments__)"


def _printed_too_much() -> Refusal:
    return Refusal("code_memory", f"The code printed more than {PRINTED_CHARACTERS:,} characters.")


def _explained(error: "MontyError", source: str) -> Refusal:
    from pydantic_monty import MontyRuntimeError, MontySyntaxError

    if not isinstance(error, MontyRuntimeError | MontySyntaxError):
        return Refusal("code_error", "The code was stopped: it overran its time or its memory.")
    lines = [frame.line for frame in error.traceback() if frame.line <= source.count("\n") + 1]
    said = shorten(error.display("type-msg").replace("\0", ""), 1_000)
    code, detail = _OVER_A_CAP.get(type(error.exception()), ("code_error", said))
    return Refusal(code, f"Line {lines[-1]}: {detail}" if lines else detail)
