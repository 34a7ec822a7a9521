"""Sends a journal's trace with OpenTelemetry's SDK, which reads the standard variables."""

import hashlib
import logging
import os
from collections.abc import Sequence
from importlib.metadata import entry_points, version
from typing import Any

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import ReadableSpan, TracerProvider, sampling
from opentelemetry.sdk.trace.export import SpanExporter, SpanExportResult
from opentelemetry.sdk.trace.id_generator import IdGenerator
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from greensand.orchestrator.reports.trace import TraceSpan, spans_of
from greensand.orchestrator.reports.wording import printable
from greensand.orchestrator.runtime.errors import InvalidInput
from greensand.orchestrator.runtime.journal import Entry
from greensand.orchestrator.runtime.secrets import redact
from greensand.orchestrator.stages.result import Started

_BATCH_SPANS, _BATCH_CHARACTERS = 512, 1_000_000  # Collectors commonly take 4 MB.
_CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"

# The exporter logs each try, which Python would print in the middle of a run.
logging.getLogger("opentelemetry").addHandler(logging.NullHandler())


class TraceIds(IdGenerator):
    """They follow from the journal, so every process of a run and every report gives the same."""

    def __init__(self, entries: Sequence[Entry], traceparent: str = "") -> None:
        first = next((entry for entry in entries if isinstance(entry.message, Started)), None)
        if not (first and isinstance(started := first.message, Started)):
            raise InvalidInput("The run has not begun, so it has no trace yet.")
        self._seed = f"{started.run_id} {first.time}"
        carrier = {"traceparent": traceparent.strip() or started.traceparent}
        self._outer = TraceContextTextMapPropagator().extract(carrier, Context())
        outer = trace.get_current_span(self._outer).get_span_context()
        self.trace_id = outer.trace_id or self._number("trace", 16)
        self.next_key = ""

    def is_sampled(self) -> bool:
        sampler = TracerProvider(shutdown_on_exit=False).sampler
        decision = sampler.should_sample(self._outer, self.trace_id, "").decision
        return decision is sampling.Decision.RECORD_AND_SAMPLE

    def parent_of(self, span: TraceSpan) -> Context:
        if not span.parent:
            return self._outer
        parent = trace.SpanContext(self.trace_id, self._number(span.parent, 8), is_remote=False)
        return trace.set_span_in_context(trace.NonRecordingSpan(parent), Context())

    def generate_trace_id(self) -> int:
        return self.trace_id

    def generate_span_id(self) -> int:
        return self._number(self.next_key, 8)

    def _number(self, key: str, size: int) -> int:
        return int.from_bytes(hashlib.sha256(ascii((self._seed, key)).encode()).digest()[:size])


class OtlpCollector:
    def __init__(self) -> None:
        names = ("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "OTEL_EXPORTER_OTLP_PROTOCOL")
        protocol = next(filter(None, map(os.environ.get, names)), "")
        kind = "grpc" if protocol.strip().lower() == "grpc" else "http"
        found = entry_points(group="opentelemetry_traces_exporter", name=f"otlp_proto_{kind}")
        if not found:
            raise InvalidInput(f"Traces need opentelemetry-exporter-otlp-proto-{kind}. Install it.")
        try:
            self._exporter: SpanExporter = next(iter(found)).load()()
        except Exception as error:
            raise InvalidInput(redact(f"An OTEL_EXPORTER_* variable is wrong: {error}")) from None

    def takes(self, spans: Sequence[ReadableSpan] = ()) -> bool:
        return self._exporter.export(spans) is SpanExportResult.SUCCESS

    def send(self, entries: Sequence[Entry], ids: TraceIds, since: int = 0) -> bool:
        about = {"service.name": "greensand", "service.version": version("greensand")}
        provider = TracerProvider(
            sampling.ALWAYS_ON,
            Resource.create(about).merge(OTELResourceDetector().detect()),
            shutdown_on_exit=False,
            id_generator=ids,
        )
        tracer = provider.get_tracer("greensand")
        captures = os.environ.get(_CAPTURE, "").lower() in ("true", "span_only", "span_and_event")
        batch: list[ReadableSpan] = []
        size = 0
        for span in spans_of(entries, since):
            content = span.content if captures else {}
            size += sum(map(len, content.values()))
            batch.append(_recorded(span, content, tracer, ids))
            if len(batch) >= _BATCH_SPANS or size >= _BATCH_CHARACTERS:
                if not self.takes(batch):
                    return False
                batch, size = [], 0
        return not batch or self.takes(batch)

    def close(self) -> None:
        self._exporter.shutdown()


def _recorded(
    span: TraceSpan, content: dict[str, str], tracer: trace.Tracer, ids: TraceIds
) -> ReadableSpan:
    attributes: dict[str, Any] = span.attributes | content | {"error.type": span.error or None}
    ids.next_key = span.key
    made = tracer.start_span(
        printable(span.name),
        ids.parent_of(span),
        trace.SpanKind.CLIENT if span.is_request else trace.SpanKind.INTERNAL,
        {
            name: printable(value) if isinstance(value, str) else value
            for name, value in attributes.items()
            if value is not None
        },
        start_time=round(span.start * 1e9),
    )
    if span.error:
        made.set_status(trace.StatusCode.ERROR)
    made.end(round(max(span.start, span.end) * 1e9))
    if not isinstance(made, ReadableSpan):
        raise InvalidInput("OTEL_SDK_DISABLED is set, so no trace is made. Unset it.")
    return made
