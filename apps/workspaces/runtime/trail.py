"""Which request some work is for, and the spans of it that an operator may watch."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from contextvars import Context, ContextVar
from typing import Any, Literal, NamedTuple, TypeVar

T = TypeVar("T")

SpanKind = Literal["request", "run", "model call", "tool call"]
# These leave the process, so they never hold a path, a value, a message or a secret.
Facts = dict[str, Any]
Watcher = Callable[[SpanKind, Facts], AbstractContextManager[object]]


class Trail(NamedTuple):
    request_id: str = ""  # Empty for what the sweeper starts.
    traceparent: str = ""  # The span that the work is in, as W3C Trace Context writes it.


trail: ContextVar[Trail] = ContextVar("trail", default=Trail())  # noqa: B039

# Each is entered around every span, and finds the facts complete when it is left.
watchers: list[Watcher] = []


def fresh_context() -> Context:
    """Holds the present trail and nothing else."""
    context = Context()
    context.run(trail.set, trail.get())
    return context


def carried(work: Callable[[], T]) -> Callable[[], T]:
    """The same work, for another thread to run on the present trail."""
    present = trail.get()

    def run() -> T:
        token = trail.set(present)
        try:
            return work()
        finally:
            trail.reset(token)

    return run


def span(kind: SpanKind, **facts: Any) -> AbstractContextManager[Facts]:
    return _watched(kind, facts) if watchers else nullcontext(facts)


@contextmanager
def _watched(kind: SpanKind, facts: Facts) -> Iterator[Facts]:
    with ExitStack() as stack:
        for watcher in watchers:
            stack.enter_context(watcher(kind, facts))
        try:
            yield facts
        except BaseException as error:
            facts["error"] = type(error).__name__  # Its text may quote a customer.
            raise
