"""What `suggest` tells its user. Nothing here holds a value that the files could not."""

from dataclasses import dataclass, field

from regogate.policy.suggesting.bounds import calls

OWN_RULES = "own_rules"
"""In `left_to`, for a tool that no setting governs: those under `coding` are only for hooks."""


def advice_for(left_to: str) -> str:
    """Return how to allow some calls of such a tool."""
    return "write a rule of your own" if left_to == OWN_RULES else f"see `{left_to}` in the settings"


@dataclass(frozen=True)
class Apart:
    """Calls of one tool that untrusted text could have steered."""

    tool: str
    calls: int
    codes: list[str]
    domains: dict[str, int]
    examples: list[str]

    def __str__(self) -> str:
        domains = ", ".join(f"{name} ({count:,})" for name, count in self.domains.items())
        about = f"{calls(self.calls)} ({', '.join(self.codes)}){domains and f' to {domains}'}"
        return f"{self.tool}: {about}, such as {', '.join(self.examples)}"


@dataclass(frozen=True)
class Note:
    """Something about one argument."""

    tool: str
    argument: str
    text: str


@dataclass
class Stop:
    """A rule that would deny or hold recorded calls under the new policy."""

    rule: str
    effect: str
    edit: str
    """What to change, if those calls should run."""
    calls: int = 0
    is_exact: bool = True
    """If not, `calls` is estimated from a sample."""
    tools: list[str] = field(default_factory=list)
    example: str = ""


@dataclass
class AgentReport:
    """What was made of one agent's calls."""

    agent: str
    package: str | None
    """None if nothing could be learned."""
    had_a_suggestion: bool
    """If so, that stays in force, and `files` are only to compare it with."""
    calls: int
    tools: dict[str, int]
    not_learned: dict[str, int]
    set_apart: list[Apart]
    left_to: dict[str, str]
    """The tools that can run any command or statement, and so get no `allow`, with the settings that do govern them."""
    left_out: list[Note]
    unconstrained: list[Note]
    files: list[str] = field(default_factory=list)
    stops: list[Stop] = field(default_factory=list)


@dataclass
class Report:
    """What was written, and what a person should know of it."""

    output: str
    source: str
    agents: list[AgentReport]
    skipped_calls: int
    """Those of the agents that one run has no room for."""
    broken_scenarios: list[str] = field(default_factory=list)
    """Those of the source that the new rules make fail."""
    warnings: list[str] = field(default_factory=list)
    observed: list[str] = field(default_factory=list)
    """What the new folder still only observes."""
