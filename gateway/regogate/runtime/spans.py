"""OpenTelemetry spans, when the `tracing` extra is installed and an OTLP endpoint is set.

A span holds names and ids, never an argument, a result or an exception's text.
"""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from regogate.protocol import tracing
from regogate.protocol.errors import SetupError

ENDPOINTS = ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")


class Stage:
    """A timed block. What is put in the dict that it yields becomes its span's attributes."""

    def __init__(self, took: Callable[[float], None], spans: "Spans", name: str) -> None:
        self._took, self._span = took, spans.span(f"regogate.{name}") if spans.are_sent else None

    def __enter__(self) -> dict[str, str]:
        self._started = time.perf_counter()
        return self._span.__enter__() if self._span else {}

    def __exit__(self, *_: object) -> None:
        if self._span:
            self._span.__exit__(None, None, None)
        self._took(time.perf_counter() - self._started)


class Spans:
    """Makes spans, or nothing. Either way the agent's trace context is carried on."""

    def __init__(self) -> None:
        self.are_sent = any(map(os.environ.get, ENDPOINTS))
        if not self.are_sent:
            return
        try:
            from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
            from opentelemetry.sdk.resources import Resource
            from opentelemetry.sdk.trace import TracerProvider
            from opentelemetry.sdk.trace.export import BatchSpanProcessor
            from opentelemetry.trace import set_span_in_context
            from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator
        except ImportError:
            raise SetupError("an OTLP endpoint is set, but the extra `tracing` is not installed") from None
        name = os.environ.get("OTEL_SERVICE_NAME", "regogate")
        self._provider = TracerProvider(resource=Resource.create({"service.name": name}), shutdown_on_exit=False)
        self._provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
        self._tracer, self._context_of = self._provider.get_tracer("regogate"), set_span_in_context
        self._propagator = TraceContextTextMapPropagator()

    @contextmanager
    def span(self, name: str) -> Iterator[dict[str, str]]:
        """Yield the attributes of a child of the current span."""
        attributes: dict[str, str] = {}
        span, carrier = self._tracer.start_span(name, self._propagator.extract(tracing.headers())), dict[str, str]()
        self._propagator.inject(carrier, self._context_of(span))
        outer = tracing.current.set(carrier.get("traceparent"))
        try:
            yield attributes
        finally:
            tracing.current.reset(outer)
            span.set_attributes(attributes)
            span.end()

    def close(self) -> None:
        """Send the spans that are left."""
        if self.are_sent:
            self._provider.shutdown()
