import gzip
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.support.commands import TINY, events_in, until
from tests.support.providers.exchange import KEYS

QUICK = (
    "seed_ideas=1",
    "first_ideas=1",
    "idea_rounds=1",
    "subset_seeds=2",
    "full_seeds=2",
    "tuning_trials=0",
)


@pytest.fixture
def collector():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            server.received.append(
                (self.path, gzip.decompress(body) if self.headers["content-encoding"] else body)
            )
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.received = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.deployment
def test_one_trace_follows_a_study_through_every_step_call_and_job_without_prompts(terminal, collector):
    terminal.env["OTEL_EXPORTER_OTLP_ENDPOINT"] = f"http://127.0.0.1:{collector.server_port}"
    journal = terminal.folder / "journal"
    with (
        journal.open("w") as errors,
        terminal.start("up", "--model", "openai:local", "--json", stderr=errors) as lab,
    ):
        try:
            lab.stdout.readline()
            terminal.json(
                "submit", TINY, "--name", "seen", *(word for each in QUICK for word in ("--bound", each))
            )
            until(lambda: terminal.json("runs")["runs"][0]["outcome"], 250, every=2)
        finally:
            lab.terminate()
    terminal.json("export", "seen", "--out", "out")
    events = events_in(terminal.folder / "out")
    traces = (
        ExportTraceServiceRequest.FromString(body)
        for path, body in collector.received
        if path == "/v1/traces"
    )
    spans = {
        span.span_id: span
        for sent in traces
        for each in sent.resource_spans
        for scope in each.scope_spans
        for span in scope.spans
    }
    (trace,) = {span.trace_id.hex() for span in spans.values()}
    assert [span.name for span in spans.values() if span.parent_span_id not in spans] == ["study"]
    names = [span.name for span in spans.values()]
    assert sum(
        any(each.key == "labwright.cost" for each in span.attributes) for span in spans.values()
    ) == sum(each["type"] == "ModelCalled" for each in events)
    assert names.count("scheduler RunJob") == sum(each["type"] == "JobFinished" for each in events)
    command = next(span for span in spans.values() if span.name == "scheduler RunCommand")
    assert spans[command.parent_span_id].name.startswith("coding ")

    sent = (
        ExportMetricsServiceRequest.FromString(body)
        for path, body in collector.received
        if path == "/v1/metrics"
    )
    metrics = {
        metric.name
        for one in sent
        for each in one.resource_metrics
        for scope in each.scope_metrics
        for metric in scope.metrics
    }
    assert metrics >= {
        f"labwright.{name}"
        for name in ("queue.waiting", "step.duration", "job.duration", "model.tokens", "model.cost")
    }
    everything = b"".join(body for _, body in collector.received)
    assert not re.search(f"{KEYS['openai']}|group means|USED".encode(), everything, re.IGNORECASE)
    answered = [json.loads(line) for line in journal.read_text().splitlines() if '"answered"' in line]
    assert answered and all(
        (line["run"], line["trace_id"]) == ("seen", trace) and line["step"] for line in answered
    )
