"""Sends traces and metrics by OTLP over HTTP, as OpenTelemetry's own variables say. It is slow to import."""

import os
from importlib.metadata import version

from opentelemetry import metrics, trace
from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.id_generator import RandomIdGenerator

from labwright.infra.tracing import chosen_ids


class _Ids(RandomIdGenerator):
    def generate_trace_id(self) -> int:
        return chosen.trace_id if (chosen := chosen_ids.get()) else super().generate_trace_id()

    def generate_span_id(self) -> int:
        return chosen.span_id if (chosen := chosen_ids.get()) else super().generate_span_id()


def start(name: str) -> None:
    """A signal with no endpoint is not sent, since the exporter would try a default one."""
    named = {
        "service.name": os.environ.get("OTEL_SERVICE_NAME", name),
        "service.version": version("labwright"),
    }
    resource = Resource.create(named | {"service.instance.id": os.urandom(8).hex()})
    if _has_endpoint("TRACES"):
        tracers = TracerProvider(resource=resource, id_generator=_Ids())
        tracers.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
        trace.set_tracer_provider(tracers)
    if _has_endpoint("METRICS"):
        metrics.set_meter_provider(
            MeterProvider([PeriodicExportingMetricReader(OTLPMetricExporter())], resource)
        )


def _has_endpoint(signal: str) -> bool:
    return any(os.environ.get(f"OTEL_EXPORTER_OTLP_{part}ENDPOINT") for part in ("", f"{signal}_"))
