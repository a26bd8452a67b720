"""What an agent or an approver sees of decisions and alerts."""

from typing import Annotated

from pydantic import BaseModel

from regogate.executor import Kind, Material, System
from regogate_agents.crowdsec.lapi import Alert, Decision, Event

Address = Annotated[str, Kind("ip", "cidr")]
User = Annotated[str, Kind("user")]

_MOST_IN_AN_ALERT = 20  # A community blocklist is one alert with many thousands of decisions.


class Subject(BaseModel):
    """Whom a decision or an alert is about. One field is set."""

    address: Address | None = None
    place: str | None = None
    """A country, an autonomous system, or a blocklist."""
    user: User | None = None

    @classmethod
    def of(cls, scope: str, value: str) -> "Subject":
        """Return the subject. CrowdSec lets anyone make up a scope, so an unfamiliar one is hidden."""
        if scope.lower() in ("ip", "range"):
            return cls(address=value)
        return cls(place=value or scope) if scope.lower() in ("country", "as") or not value else cls(user=value)


class DecisionView(BaseModel):
    """A decision that is in force."""

    decision_id: Annotated[int, Material()]
    alert_id: int
    subject: Annotated[Subject, Material()]
    type: str
    origin: str
    scenario: str
    seconds_left: int

    @classmethod
    def of(cls, alert: Alert, decision: Decision) -> "DecisionView":
        """Return the view of one of an alert's decisions."""
        return cls(
            **decision.model_dump(include={"type", "origin", "scenario"}),
            decision_id=decision.id,
            alert_id=alert.id,
            subject=Subject.of(decision.scope, decision.value),
            seconds_left=round(decision.seconds_left),
        )


class EventView(BaseModel):
    """What was read from a log line."""

    timestamp: str
    service: str | None = None
    log_type: str | None = None
    source_ip: Address | None = None
    target_user: User | None = None
    target_fqdn: Annotated[str, Kind("host")] | None = None
    http_path: str | None = None

    @classmethod
    def of(cls, event: Event) -> "EventView":
        """Return the listed fields of an event."""
        return cls.model_validate({pair.key: pair.value for pair in event.meta} | {"timestamp": event.timestamp})


class AlertView(BaseModel):
    """An alert, with the first of its decisions that are in force."""

    alert_id: Annotated[int, Material()]
    created_at: Annotated[str, System(), Material()]
    scenario: str
    message: str
    subject: Annotated[Subject, Material()]
    country: str | None
    network_owner: str | None
    events_count: int
    decisions_count: int
    decisions: list[DecisionView]
    events: list[EventView]

    @classmethod
    def of(cls, alert: Alert, *, with_events: bool = False) -> "AlertView":
        """Return the view of an alert."""
        active = [decision for decision in alert.decisions if decision.active]
        return cls(
            **alert.model_dump(include={"created_at", "scenario", "message", "events_count"}),
            alert_id=alert.id,
            subject=Subject.of(alert.source.scope, alert.source.value),
            country=alert.source.cn,
            network_owner=alert.source.as_name,
            decisions_count=len(active),
            decisions=[DecisionView.of(alert, decision) for decision in active[:_MOST_IN_AN_ALERT]],
            events=[EventView.of(event) for event in alert.events[:_MOST_IN_AN_ALERT] if with_events],
        )
