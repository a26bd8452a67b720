"""Everything that a call lets out, with tokens for its real values. The ledger takes nothing else."""

from dataclasses import dataclass, field

from regogate.audit.chain import abridged
from regogate.calls.call import Call, Permit
from regogate.catalog.arguments import Action
from regogate.policy.decision import Effect, Verdict
from regogate.protocol.calls import Reason
from regogate.protocol.execution import Outcome
from regogate.protocol.wire import Json
from regogate.vault.service import Vault
from regogate.vault.tokenizer import Tokenizer
from regogate.vault.values import Deposit

_MAX_TOOL_NAME = 64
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

    @classmethod
    def withheld(cls, outcome: Outcome) -> "SafeOutcome":
        """Return the true status of an outcome that could not be tokenized, and nothing else of it."""
        return cls(Outcome.because(outcome.status, "tokenizing_failed", f"{_NOT_HIDDEN}, so the result is withheld."))


@dataclass
class Disclosure:
    """Tokenizes verdicts and outcomes."""

    vault: Vault

    async def verdict(self, call: Call, verdict: Verdict) -> SafeVerdict:
        """Return what is recorded and said about a verdict."""
        tokenizer, tool = await self.vault.tokenizer(call.session), call.tool
        arguments = call.action.arguments if call.action else call.request.arguments
        name = tool.name if tool else call.request.tool

        def hide() -> tuple[Json, ...]:
            _insist(tokenizer, call.action)
            if tool and (verdict.reasons or verdict.detail):
                for fact, shape in tool.fact_shapes.items():
                    tokenizer.notice(call.facts.get(fact), shape)
            # Text is cut only afterwards, since half of a value would not be recognised.
            return (
                abridged(tokenizer.hide(arguments, tool.arguments if tool else None)),
                name if tool else tokenizer.hide(name)[:_MAX_TOOL_NAME],
                self._reasons(tokenizer, verdict.reasons),
                verdict.detail and abridged(tokenizer.hide(verdict.detail)),
            )

        arguments, name, reasons, detail = await self.vault.scan(
            hide, [arguments, name, verdict.reasons, verdict.detail]
        )
        deposit = await self.vault.deposit(call.session, call.id, tokenizer)
        return SafeVerdict(verdict.effect, reasons, name, arguments, detail, verdict.revision, deposit)

    async def outcome(self, permit: Permit, outcome: Outcome) -> SafeOutcome:
        """Return what is recorded and said about an outcome."""
        tool = permit.action.tool
        # What a tool's config lets its result show does not extend to reasons, which go into the audit log.
        for_result = await self.vault.tokenizer(permit.session, result_of=tool.name)
        for_reasons = await self.vault.tokenizer(permit.session)

        def hide() -> Outcome:
            _insist(for_result, permit.action)
            result = for_result.hide(outcome.result, tool.result)
            if outcome.reasons:
                _insist(for_reasons, permit.action)
                for fact, shape in tool.fact_shapes.items():
                    for_reasons.notice(permit.facts.get(fact), shape)
            return Outcome(status=outcome.status, reasons=self._reasons(for_reasons, outcome.reasons), result=result)

        hidden = await self.vault.scan(hide, [outcome.result, outcome.reasons])
        deposit = await self.vault.deposit(permit.session, permit.grant.call, for_result, for_reasons)
        return SafeOutcome(hidden, for_result.hints() | for_reasons.hints(), deposit)

    def _reasons(self, tokenizer: Tokenizer, reasons: list[Reason]) -> list[Reason]:
        # A code becomes a metric's label, so one that a policy built from a value is dropped.
        return [
            Reason(
                code=each.code if self.vault.scanner.mask(each.code) == each.code else "other", message=abridged(text)
            )
            for each, text in zip(reasons, tokenizer.hide([each.message for each in reasons]), strict=True)
        ]


def _insist(tokenizer: Tokenizer, action: Action | None) -> None:
    for value in action.values if action else ():
        if value["token"]:
            tokenizer.insist(value["kind"], str(value["value"]))
