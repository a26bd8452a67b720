"""Prometheus metrics. Label values come from the config, the pins and the policy, and a few local tools' names."""

import math
import time
from bisect import bisect_left
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import accumulate

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Metric,
    ProcessCollector,
    disable_created_metrics,
)
from prometheus_client.core import HistogramMetricFamily

from regogate.protocol.permits import LOCAL, is_local

STAGES = ("validate", "facts", "policy", "record", "execute", "finish", "total")
MAX_REASON_CODES = MAX_LOCAL_TOOLS = 200

_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)
_GAUGES_THAT_ADD_UP = (
    "regogate_calls_in_flight",
    "process_virtual_memory_bytes",
    "process_resident_memory_bytes",
    "process_open_fds",
    "process_max_fds",
)

Snapshot = list[tuple[str, str, str, list[tuple[str, dict[str, str], float]]]]
"""Each metric's name, help, type and samples."""


class _Timings:
    """One stage's histogram. Only the event loop adds to it, so it does without the library's slow locks."""

    def __init__(self) -> None:
        self.counts, self.total = [0] * (len(_BUCKETS) + 1), 0.0

    def observe(self, seconds: float) -> None:
        self.counts[bisect_left(_BUCKETS, seconds)] += 1
        self.total += seconds


@dataclass(eq=False)
class _Stages:
    timings: dict[str, _Timings]

    def collect(self) -> Iterator[Metric]:
        family = HistogramMetricFamily("regogate_stage_seconds", "Time in each stage.", labels=["stage"])
        bounds = [*(str(float(bound)) for bound in _BUCKETS), "+Inf"]
        for name, each in self.timings.items():
            family.add_metric([name], list(zip(bounds, accumulate(each.counts), strict=True)), each.total)
        yield family


class Metrics:
    """One gateway's metrics."""

    def __init__(self) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def counter(name: str, text: str, *labels: str) -> Counter:
            return Counter(f"regogate_{name}", text, labels, registry=registry)

        def gauge(name: str, text: str, *labels: str) -> Gauge:
            return Gauge(f"regogate_{name}", text, labels, registry=registry)

        decisions = counter("decisions", "Recorded verdicts, by their first reason.", "tool", "effect", "reason")
        outcomes = counter("outcomes", "How held and dispatched calls ended.", "tool", "status")
        self._decisions, self._outcomes = cache(decisions.labels), cache(outcomes.labels)
        self._would_be = counter(
            "would_be_decisions", "Verdicts that observing replaced with another.", "tool", "effect", "reason"
        )
        self._observed = gauge("observed", "How many agents, and how many packages, are not enforced.", "kind")
        self.refused_requests = counter("refused_requests", "Requests turned away before a verdict.", "code")
        self.policy_failures = counter("policy_failures", "Calls denied because OPA gave no verdict.", "reason")
        self.store_failures = counter("store_failures", "Attempts to record a call that failed.")
        self.in_flight = gauge("calls_in_flight", "Calls being judged or run.")
        self.policy_build_failing = gauge("policy_build_failing", "1 while the policy folder has a broken edit.")
        self.policy_answering = gauge("policy_answering", "1 if the latest test query to OPA got a decision.")
        self._replays = counter("replays", "Retries that were answered from an earlier call.", "tool")
        self.webhook_failures = counter("webhook_failures", "Attempts to send a notice that failed.")
        self.stream_lag = gauge("audit_stream_lag_records", "Records that the stream has not yet delivered.")
        self.stream_failures = counter("audit_stream_failures", "Attempts to write the stream that failed.")
        self.retention_removed = counter("retention_removed", "Rows that retention removed.", "table")
        self.retention_failing = gauge("retention_failing", "1 if the latest run of retention ended in an error.")
        self.retention_held_back = gauge("retention_held_back", "1 while an unfinished call keeps old records.")
        self._pending = gauge("approvals_pending", "Calls that wait for people.")
        self._oldest = gauge("approvals_oldest_seconds", "How long the oldest of them has waited.")
        self._unknown = gauge("calls_unknown", "Writes whose outcome is not known.")
        self.config_stale = gauge("config_stale", "1 while some of the config file is not in force.")
        self._revision = gauge("policy_info", "The revision in OPA's latest answer.", "revision")
        self.stage = {name: _Timings() for name in STAGES}
        registry.register(_Stages(self.stage))
        self._reason_codes: set[str] = set()
        self._local_tools: set[str] = set()
        self._live_revision: str | None = None

    def snapshot(self) -> Snapshot:
        """Return the present values."""
        return [
            (each.name, each.documentation, each.type, [(one.name, one.labels, one.value) for one in each.samples])
            for each in self.registry.collect()
        ]

    def decided(self, tool: str, effect: str, reason: str) -> None:
        """Count a verdict."""
        self._decisions(self._tool(tool), effect, self._label(reason)).inc()

    def would_have_decided(self, tool: str, effect: str, reason: str) -> None:
        """Count the other verdict that a call would have got with nothing observed."""
        self._would_be.labels(self._tool(tool), effect, self._label(reason)).inc()

    def ended(self, tool: str, status: str) -> None:
        """Count an outcome."""
        self._outcomes(self._tool(tool), status).inc()

    def replayed(self, tool: str) -> None:
        """Count a retry."""
        self._replays.labels(self._tool(tool)).inc()

    def _tool(self, name: str) -> str:
        """Local tools are capped, since their callers name them."""
        if not is_local(name):
            return name
        if len(self._local_tools) < MAX_LOCAL_TOOLS:
            self._local_tools.add(name)
        return name if name in self._local_tools else LOCAL

    def _label(self, reason: str) -> str:
        """Codes are capped, in case a policy builds them from arguments."""
        if len(self._reason_codes) < MAX_REASON_CODES:
            self._reason_codes.add(reason)
        return reason if reason in self._reason_codes else "other"

    def saw_observed(self, principals: Collection[str], packages: Collection[str]) -> None:
        """Show how many are observed. Not which: an agent's name can be a person's, and a package's an agent's."""
        self._observed.labels("principal").set(math.inf if "*" in principals else len(principals))
        self._observed.labels("package").set(len(packages))

    def saw_backlog(self, pending: int, oldest: float | None, unknown: int) -> None:
        """Show what is waiting for people."""
        self._pending.set(pending)
        self._oldest.set(time.time() - oldest if oldest else 0)
        self._unknown.set(unknown)

    def saw_revision(self, revision: str | None) -> None:
        """Show `revision`, and no other, as live."""
        if revision != self._live_revision:
            self._live_revision = revision
            self._revision.clear()
            if revision:
                self._revision.labels(revision).set(1)


@dataclass(frozen=True)
class Totals:
    """The metrics of all workers as those of one gateway. A gauge that shows a state takes its highest value."""

    snapshots: list[Snapshot]

    def collect(self) -> Iterator[Metric]:
        """Yield each metric, as a registry does."""
        found: dict[tuple[str, str, str], dict[tuple[str, tuple[tuple[str, str], ...]], list[float]]] = {}
        for snapshot in self.snapshots:
            for name, text, kind, samples in snapshot:
                series = found.setdefault((name, text, kind), {})
                for sample, labels, value in samples:
                    series.setdefault((sample, tuple(labels.items())), []).append(value)
        for (name, text, kind), series in found.items():
            metric, adds_up = Metric(name, text, kind), kind != "gauge" or name in _GAUGES_THAT_ADD_UP
            for (sample, pairs), values in series.items():
                metric.add_sample(sample, dict(pairs), sum(values) if adds_up else max(values))
            yield metric
