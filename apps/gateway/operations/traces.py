"""Spans as OpenTelemetry traces, over OTLP/HTTP."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import partial

from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import SERVICE_NAME, OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from apps.workspaces.runtime.trail import Facts, SpanKind, Watcher, trail

_ROLES = {
    "request": trace.SpanKind.SERVER,
    "run": trace.SpanKind.CONSUMER,
    "model call": trace.SpanKind.CLIENT,
    "tool call": trace.SpanKind.CLIENT,
}
# A fact that is not named here, such as the client's address, stays out of traces.
_ATTRIBUTES = {
    "method": "http.request.method",
    "route": "http.route",
    "status": "http.response.status_code",
    "conversation_id": "gen_ai.conversation.id",
    "model": "gen_ai.request.model",
    "prompt_tokens": "gen_ai.usage.input_tokens",
    "completion_tokens": "gen_ai.usage.output_tokens",
    "tool": "gen_ai.tool.name",
    "call_id": "gen_ai.tool.call.id",
    "outcome": "konektor.outcome",
    "error": "error.type",
}
_propagator = TraceContextTextMapPropagator()


@asynccontextmanager
async def tracing() -> AsyncIterator[Watcher]:
    # Not the global provider: libraries would add spans of their own, with addresses and values.
    resource = Resource.create({SERVICE_NAME: "konektor"}).merge(OTELResourceDetector().detect())
    provider = TracerProvider(resource=resource, shutdown_on_exit=False)
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    try:
        yield partial(_traced, provider.get_tracer("konektor"))
    finally:
        await asyncio.to_thread(provider.shutdown)


@contextmanager
def _traced(tracer: trace.Tracer, kind: SpanKind, facts: Facts) -> Iterator[None]:
    outer = trail.get()
    parent = _propagator.extract({"traceparent": outer.traceparent})
    span = tracer.start_span(kind, parent, _ROLES[kind])
    carrier: dict[str, str] = {}
    _propagator.inject(carrier, trace.set_span_in_context(span))
    trail.set(outer._replace(traceparent=carrier.get("traceparent", "")))
    try:
        yield
    finally:
        trail.set(outer)
        if outer.request_id:
            span.set_attribute("konektor.request_id", outer.request_id)
        _end(span, kind, facts)


def _end(span: trace.Span, kind: SpanKind, facts: Facts) -> None:
    span.set_attributes({_ATTRIBUTES[name]: facts[name] for name in facts.keys() & _ATTRIBUTES})
    if kind == "request":
        span.update_name(f"{facts['method']} {facts['route']}")
    went_wrong = facts.get("status", 0) >= 500 or facts.get("outcome") in ("failed", "unknown")
    if went_wrong or "error" in facts:
        span.set_status(trace.StatusCode.ERROR)
    span.end()
