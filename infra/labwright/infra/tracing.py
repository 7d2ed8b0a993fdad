"""One trace for each run. Its id derives from the run, so every service knows it and no event holds it."""

import hashlib
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime

import structlog
from opentelemetry import context, trace
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from labwright.contracts.lifecycle import RunFinished, RunStarted
from labwright.infra.entries import Entry

chosen_ids: ContextVar[trace.SpanContext | None] = ContextVar("chosen_ids", default=None)
_propagator = TraceContextTextMapPropagator()
_tracer = trace.get_tracer("labwright")


def is_exported() -> bool:
    named = (os.environ.get(f"OTEL_EXPORTER_OTLP_{part}ENDPOINT") for part in ("", "TRACES_", "METRICS_"))
    return any(named) and os.environ.get("OTEL_SDK_DISABLED", "").lower() != "true"


def headers() -> dict[str, str]:
    """They make a child step's span a child of this one."""
    carrier: dict[str, str] = {}
    if trace.get_current_span().is_recording():
        _propagator.inject(carrier)
    return carrier


def root_of(started: RunStarted) -> trace.SpanContext:
    digest = hashlib.sha256(f"trace {started.run} {started.secret}".encode()).digest()
    ids = int.from_bytes(digest[:16]), int.from_bytes(digest[16:24])
    return trace.SpanContext(*ids, is_remote=True, trace_flags=trace.TraceFlags(trace.TraceFlags.SAMPLED))


@contextmanager
def span(name: str, parent: context.Context | None = None, **attributes: str | float) -> Iterator[trace.Span]:
    """An error's message may quote a prompt, so only its class is kept."""
    with _tracer.start_as_current_span(
        name, parent, attributes=attributes, record_exception=False, set_status_on_exception=False
    ) as current:
        try:
            yield current
        except Exception as error:
            current.set_status(trace.StatusCode.ERROR, type(error).__name__)
            raise


@contextmanager
def within(started: RunStarted, service: str) -> Iterator[None]:
    root = root_of(started)
    named = {"service": service, "run": started.run, "trace_id": trace.format_trace_id(root.trace_id)}
    token = context.attach(trace.set_span_in_context(trace.NonRecordingSpan(root)))
    try:
        with structlog.contextvars.bound_contextvars(**named):
            yield
    finally:
        context.detach(token)


@contextmanager
def step(started: RunStarted, service: str, entry: Entry) -> Iterator[trace.Span]:
    attributes = {"labwright.run": entry.run, "labwright.step": entry.step, "labwright.service": service}
    with within(started, service), structlog.contextvars.bound_contextvars(step=entry.step):
        parent = _propagator.extract(entry.headers, context.get_current())
        with span(f"{service} {entry.event.type}", parent, **attributes) as current:
            yield current


def close(started: RunStarted, began: str, finished: RunFinished) -> None:
    """The root span is sent last, since no one process lives as long as a run."""
    token = chosen_ids.set(root_of(started))
    attributes = {"labwright.run": started.run, "labwright.outcome": finished.outcome}
    since = int(datetime.fromisoformat(began).timestamp() * 1e9)
    _tracer.start_span(started.task, context.Context(), attributes=attributes, start_time=since).end()
    chosen_ids.reset(token)


def describe(attributes: Mapping[str, str | float]) -> None:
    trace.get_current_span().set_attributes(attributes)
