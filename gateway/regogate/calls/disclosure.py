"""Everything that a call lets out, with tokens for its real values. The ledger takes nothing else."""

from dataclasses import dataclass, field

from regogate.audit.chain import abridged
from regogate.calls.call import Call, Permit
from regogate.calls.limits import Claim, counter_of
from regogate.calls.recall import Recalled
from regogate.catalog.tools import Tool
from regogate.policy.decision import Effect, Requirement, Verdict
from regogate.protocol.calls import Reason
from regogate.protocol.execution import Outcome
from regogate.protocol.wire import Json, JsonObject
from regogate.provenance import lessons
from regogate.provenance.lessons import Lesson
from regogate.provenance.marks import Marker
from regogate.vault.keyring import Keyring
from regogate.vault.service import Vault, is_small
from regogate.vault.tokenizer import Tokenizer
from regogate.vault.values import Deposit

_MAX_TOOL_NAME = 64
_MAX_LABEL = 200
_NOT_HIDDEN = "Real values could not be hidden"


@dataclass(frozen=True, slots=True)
class SafeVerdict:
    """A verdict and its call, fit for the agent and the audit log."""

    effect: Effect
    reasons: list[Reason]
    tool: str
    arguments: Json = None
    detail: str | None = None
    revision: str | None = None
    deposit: Deposit | None = None
    claims: list[Claim] = field(default_factory=list)
    approvals: list[Requirement] = field(default_factory=list)
    is_small: bool = False

    @classmethod
    def withheld(cls, call: Call) -> "SafeVerdict":
        """Return the denial of a call that could not be tokenized."""
        reason = Reason(code="tokenizing_failed", message=f"{_NOT_HIDDEN}, so nothing ran. Tell the user.")
        return cls("deny", [reason], call.tool.name if call.tool else "unknown")


@dataclass(frozen=True, slots=True)
class SafeOutcome:
    """An outcome, fit for the agent and the audit log."""

    outcome: Outcome
    hints: dict[str, str] = field(default_factory=dict)
    deposit: Deposit | None = None
    lesson: Lesson | None = None
    is_small: bool = False

    @classmethod
    def withheld(cls, outcome: Outcome) -> "SafeOutcome":
        """Return the true status of an outcome that could not be tokenized, and nothing else of it."""
        return cls(Outcome.because(outcome.status, "tokenizing_failed", f"{_NOT_HIDDEN}, so the result is withheld."))


@dataclass
class Disclosure:
    """Tokenizes verdicts, outcomes and people's notes."""

    vault: Vault
    keyring: Keyring

    async def verdict(self, call: Call, verdict: Verdict) -> SafeVerdict:
        """Return what is recorded and said about a verdict."""
        tokenizer, tool = await self.vault.tokenizer(call.session), call.tool
        arguments = call.action.arguments if call.action else call.request.arguments
        name = tool.name if tool else call.request.tool

        keys = [each.name for each in verdict.limits]

        def hide() -> tuple[Json, ...]:
            _acquaint(tokenizer, call.action.values if call.action else [], tool, call.facts)
            # Text is cut only afterwards, since half of a value would not be recognised.
            return (
                abridged(tokenizer.hide(arguments, tool.arguments if tool else None)),
                name if tool else tokenizer.hide(name)[:_MAX_TOOL_NAME],
                self._reasons(tokenizer, verdict.reasons),
                verdict.detail and abridged(tokenizer.hide(verdict.detail)),
                [label[:_MAX_LABEL] for label in tokenizer.hide(keys)],
            )

        subject = [arguments, name, verdict.reasons, verdict.detail, keys, call.facts]
        arguments, name, reasons, detail, labels = await self.vault.scan(hide, subject)
        claims = [
            Claim(*counter_of(self.keyring, call.principal.tenant, limit), label, limit)
            for limit, label in zip(verdict.limits, labels, strict=True)
        ]
        deposit = await self.vault.deposit(call.session, call.id, tokenizer)
        grounds = (detail, verdict.revision, deposit, claims, verdict.approvals)
        return SafeVerdict(verdict.effect, reasons, name, arguments, *grounds, is_small(subject))

    async def outcome(self, permit: Permit, outcome: Outcome) -> SafeOutcome:
        """Return what is recorded and said about an outcome, and what the session learns from it."""
        session, action, facts = permit.session, permit.action, permit.facts
        # What a tool's config lets its result show does not extend to reasons, which go into the audit log.
        for_result = await self.vault.tokenizer(session, result_of=action.tool.name)
        for_reasons = await self.vault.tokenizer(session) if outcome.reasons else for_result

        def hide() -> tuple[Outcome, Lesson]:
            _acquaint(for_result, action.values, action.tool, facts)
            result = for_result.hide(outcome.result, action.tool.result)
            if outcome.reasons:
                _acquaint(for_reasons, action.values, action.tool, facts)
            reasons, marker = self._reasons(for_reasons, outcome.reasons), Marker(self.keyring, session.id)
            lesson = lessons.of_outcome(marker, for_result.detected, action, outcome, permit.history)
            return Outcome(status=outcome.status, reasons=reasons, result=result), lesson

        hidden, lesson = await self.vault.scan(hide, subject := [outcome.result, outcome.reasons, action.values, facts])
        deposit = await self.vault.deposit(session, permit.grant.call, for_result, for_reasons)
        return SafeOutcome(hidden, for_result.hints() | for_reasons.hints(), deposit, lesson, is_small(subject))

    async def note(self, call: Recalled, tool: Tool | None, text: str) -> tuple[str, Deposit]:
        """Return a note on a call. Its writer saw the real arguments and facts, and may quote them."""
        tokenizer = await self.vault.tokenizer(call.session)

        def hide() -> str:
            _acquaint(tokenizer, call.values, tool, call.facts)
            return str(tokenizer.hide(text.strip()))

        hidden = await self.vault.scan(hide, [text, call.values, call.facts])
        return hidden, await self.vault.deposit(call.session, call.stored.id, tokenizer)

    def _reasons(self, tokenizer: Tokenizer, reasons: list[Reason]) -> list[Reason]:
        # A code becomes a metric's label, so one that a policy built from a value is dropped.
        return [
            Reason(
                code=each.code if self.vault.scanner.mask(each.code) == each.code else "other", message=abridged(text)
            )
            for each, text in zip(reasons, tokenizer.hide([each.message for each in reasons]), strict=True)
        ]


def _acquaint(tokenizer: Tokenizer, values: list[JsonObject], tool: Tool | None, facts: JsonObject) -> None:
    """Tell the tokenizer of the real values that the call has been near: restored tokens, and declared facts."""
    for value in values:
        if value["token"]:
            tokenizer.insist(value["kind"], str(value["value"]))
    for name, shape in tool.fact_shapes.items() if tool else ():
        tokenizer.notice(facts.get(name), shape)
