"""Everything that a call lets out, with tokens for its real values. The recorders take nothing else."""

import logging
from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from regogate.core import hashes, reason_codes
from regogate.core.call import Permit, Prepared
from regogate.core.decision import Case, hides_the_object
from regogate.core.question import Decision
from regogate.core.recall import Recalled
from regogate.identity.callers import Session
from regogate.ledger.audit.chain import abridged
from regogate.ledger.counters import Claim
from regogate.ledger.keyring import Keyring
from regogate.privacy.names import TooMuchProse, Unscanned
from regogate.privacy.vault import json_text
from regogate.privacy.vault.service import Read, Vault, scan, size_of
from regogate.privacy.vault.tokenizer import Tokenizer
from regogate.privacy.vault.values import Deposit
from regogate.protocol import blocks
from regogate.protocol.calls import Reason, Refusal
from regogate.protocol.execution import Outcome, Progress
from regogate.protocol.wire import Json, JsonObject
from regogate.runtime.scheduling import INLINE_BYTES
from regogate.sessions.provenance import lessons
from regogate.sessions.provenance.lessons import Lesson
from regogate.sessions.state import SessionStates
from regogate.tools.arguments import Action
from regogate.tools.catalog import Catalog
from regogate.tools.shape import Shape
from regogate.tools.token_syntax import NAME_LENGTH, shaped
from regogate.tools.tool import Tool
from regogate.tools.values import ValueEntry

log = logging.getLogger(__name__)

_MAX_TOOL_NAME = 64
_MAX_LABEL = 200
_MOST_RULES = 50
_BLOCKS = Shape(blocks.SCHEMA)
_TOO_LONG = "[withheld: too much prose to check for names]"
_NOT_HIDDEN = "Real values could not be hidden"


@dataclass(frozen=True, slots=True)
class SafeCase:
    """A call and what policy said about it, fit for the agent and the audit log."""

    case: Case
    tool: str
    arguments: Json = None
    revision: str | None = None
    deposit: Deposit = field(default_factory=Deposit)
    is_small: bool = False

    @classmethod
    def withheld(cls, prepared: Prepared, error: Exception) -> "SafeCase":
        """Return the denial of a call that could not be tokenized."""
        reason = Reason(code="tokenizing_failed", message=f"{_NOT_HIDDEN}, so nothing ran. {_why(error)}Tell the user.")
        return cls(Case(Decision(effect="deny", reasons=[reason])), prepared.tool.name if prepared.tool else "unknown")


@dataclass(frozen=True, slots=True)
class SafeOutcome:
    """An outcome, fit for the agent and the audit log."""

    outcome: Outcome
    hints: dict[str, str] = field(default_factory=dict)
    deposit: Deposit = field(default_factory=Deposit)
    lesson: Lesson | None = None
    is_small: bool = False

    @classmethod
    def withheld(cls, outcome: Outcome, error: Exception) -> "SafeOutcome":
        """Return the true status of an outcome that could not be tokenized, and nothing else of it."""
        message = f"{_NOT_HIDDEN}, so the result is withheld. {_why(error)}".rstrip()
        reason = Reason(code="tokenizing_failed", message=message)
        return cls(Outcome(status=outcome.status, reasons=[reason], is_answer=outcome.is_answer))


@dataclass
class Disclosure:
    """Tokenizes decisions, outcomes and people's notes."""

    vault: Vault
    states: SessionStates
    keyring: Keyring
    catalog: Catalog

    async def case(self, prepared: Prepared, said: Decision | Refusal, revision: str | None) -> SafeCase:
        """Return what `decide` is given, and what is recorded about the call."""
        call, tool, action, facts = prepared.call, prepared.tool, prepared.action, prepared.facts or {}
        session, state = call.session, prepared.state or await self.states.load(call.session)
        decision = Decision(effect="deny", reasons=[said.reason]) if isinstance(said, Refusal) else said
        detail = said.detail if isinstance(said, Refusal) else None
        is_missing = None in facts.values() and not isinstance(said, Refusal)
        decisions = [decision, decision.would] if decision.would else [decision]
        if hides_the_object(decision, is_missing=is_missing):  # The session must not get tokens for what is in it.
            decisions = [*map(_with_codes_alone, decisions)]
        arguments, values = (action.arguments, action.values) if action else (call.request.arguments, [])
        name, texts = tool.name if tool else call.request.tool, [*map(_texts_of, decisions)]
        own_codes = {said.reason.code} if isinstance(said, Refusal) else reason_codes.SHIPPED

        tokenizer = self.states.tokenizer(state)
        hide_arguments: Callable[[Tokenizer, Json, Shape | None], Json] = Tokenizer.hide
        if tokenizer.recognised:
            await self.vault.find_names(tokenizer, [name, detail, texts])
            try:
                await self.vault.find_names(tokenizer, arguments)
            except TooMuchProse:
                # Only the record would have shown them, and that is no reason to refuse what policy allows.
                hide_arguments = _withhold

        def hide() -> tuple[Json, ...]:
            _add_known_values(tokenizer, values, tool, facts)
            # Text is cut only afterwards, since half of a value would not be recognised.
            return (
                abridged(hide_arguments(tokenizer, arguments, tool.arguments if tool else None)),
                name if tool else tokenizer.hide(name)[:_MAX_TOOL_NAME],
                detail and abridged(tokenizer.hide(detail)),
                tokenizer.hide(texts),
            )

        size = size_of([arguments, name, detail, texts, facts])
        arguments, name, detail, hidden = await scan(hide, size)
        digest = (
            hashes.approval(self.keyring, action, prepared.hashes.judged, facts) if action and prepared.hashes else None
        )
        effect, case = tool.definition.effect if tool else "write", None
        for each, its_texts in zip(decisions[::-1], hidden[::-1], strict=True):
            said, claims = self._with_texts(each, session.tenant, own_codes, its_texts)
            case = Case(said, claims, effect, values, is_missing, digest, detail, unobserved=case)
        assert case  # noqa: S101
        deposit = await self.vault.deposit(session, state.tokens, call.id, tokenizer)
        return SafeCase(case, name, arguments, revision, deposit, size <= INLINE_BYTES)

    async def outcome(self, prepared: Prepared, action: Action, outcome: Outcome) -> SafeOutcome:
        """Return what is recorded and said about an outcome, and what the session learns from it."""
        session, tool, facts = prepared.call.session, action.tool, prepared.facts or {}
        # Other calls may have taught the session values while this one ran.
        state = await (self.states.refresh(prepared.state) if prepared.state else self.states.load(session))
        # What a tool's config lets its result show does not extend to reasons, which go into the audit log.
        for_result = self.states.tokenizer(state, result_of=tool.name)
        for_reasons = self.states.tokenizer(state) if outcome.reasons else for_result
        for_result.escaped_kinds = (
            None if tool.executor in self.catalog.keeping else self.vault.kinds(self.catalog.kinds)
        )
        if (local := prepared.call.local) and local.tokens:
            passed_on = shaped(self.vault.kinds(self.catalog.kinds)).finditer(" ".join(local.tokens))
            for_result.unescaped = {each[0] for each in passed_on}
        outcome, media = _without_media(outcome, tool)
        await self.vault.find_names(for_result, [outcome.result, outcome.content], lambda: _as_it_is_read(outcome))
        await self.vault.find_names(for_reasons, _messages(outcome.reasons))

        def hide() -> tuple[Outcome, Lesson, Read]:
            _add_known_values(for_result, action.values, tool, facts, were_sent=outcome.may_have_run)
            result, content = _hide_result(for_result, outcome, tool.result)
            if media and content:
                content = [
                    blocks.with_data(each, media[at]) if at in media else each for at, each in enumerate(content)
                ]
            if outcome.reasons:
                _add_known_values(for_reasons, action.values, tool, facts)
            reasons, marks = self._reasons(for_reasons, outcome.reasons), set()
            user = session.principal.acts_for
            history = prepared.history if prepared.policy_input else None  # A reconciled call comes without either.
            lesson = lessons.of_outcome(state.marker, for_result.detected, action, outcome, history, user)
            if for_result.passages:
                rules = self.vault.rules(session, tool.executor, for_result)
                marks = rules.marks_of(for_result.passages, action.given(), for_result.evident)
            names = {name[:NAME_LENGTH] for name in for_result.put_out | for_reasons.put_out}
            hidden = outcome.model_copy(update={"reasons": reasons, "result": result, "content": content})
            return hidden, lesson, Read(tool.executor, names, marks)

        size = size_of([outcome.result, outcome.content, outcome.reasons, action.values, facts, action.arguments])
        hidden, lesson, read = await scan(hide, size)
        deposit = await self.vault.deposit(session, state.tokens, prepared.call.id, for_result, for_reasons, read=read)
        return SafeOutcome(
            hidden,
            for_result.hints() | for_reasons.hints(),
            deposit,
            state.news_in(lesson, prepared.history),
            size <= INLINE_BYTES and not media,
        )

    async def progress(self, permit: Permit, progress: Progress) -> Progress:
        """Return a notice of progress with tokens, whose values are stored."""
        if not (text := progress.message):
            return progress
        hidden = await self._said(permit.prepared.call.session, permit.action.tool.executor, text, permit)
        return progress.model_copy(update={"message": hidden})

    async def instructions(self, session: Session, executor: str, text: str) -> str:
        """Return an executor's instructions with tokens, whose values are stored."""
        try:
            return await self._said(session, executor, text)
        except Exception as error:  # Few clients try again to connect, so not even the store's outage may stop it.
            log_withheld(f"the instructions of `{executor}` are withheld", error)
            return f"[{_NOT_HIDDEN}, so they are withheld.]"

    async def _said(self, session: Session, executor: str, text: str, during: Permit | None = None) -> str:
        """Tokenize a text of an executor's that no commit of a call goes with."""
        state = await self.states.load(session)
        tokenizer, tool = self.states.tokenizer(state), during.action.tool if during else None
        values, facts = (during.action.values, during.prepared.facts or {}) if during else ([], {})
        await self.vault.find_names(tokenizer, text)

        def hide() -> str:
            _add_known_values(tokenizer, values, tool, facts)
            return str(tokenizer.hide(text))

        hidden = await scan(hide, size_of([text, values, facts]))
        read = Read(executor, {name[:NAME_LENGTH] for name in tokenizer.put_out})
        subject = during.prepared.call.id if during else session.id
        await self.vault.keep(await self.vault.deposit(session, state.tokens, subject, tokenizer, read=read))
        return hidden

    async def note(self, call: Recalled, text: str) -> tuple[str, Deposit]:
        """Return a note on a call. Its writer saw the real arguments and facts, and may quote them."""
        tokenizer = self.states.tokenizer(await self.states.load(call.session))
        await self.vault.find_names(tokenizer, text.strip())

        def hide() -> str:
            _add_known_values(tokenizer, call.asked.values, self.catalog.get(call.stored.tool), call.facts)
            return str(tokenizer.hide(text.strip()))

        hidden = await scan(hide, size_of([text, call.asked.values, call.facts]))
        return hidden, await self.vault.deposit(call.session, {}, call.stored.id, tokenizer)

    def _with_texts(
        self, decision: Decision, tenant: str, own_codes: Collection[str], texts: list[Json]
    ) -> tuple[Decision, list[Claim]]:
        """Return a decision with the tokenized form of its `_texts_of`, and what its limits ask of their counters."""
        codes, messages, keys, names = texts
        # A code becomes a metric's label, so one that a rule built from a value is dropped.
        reasons = [
            Reason(code=each.code if each.code == code or each.code in own_codes else "other", message=abridged(text))
            for each, code, text in zip(decision.reasons, codes, messages, strict=True)
        ]
        claims = [
            limit.claim(limit.counter(self.keyring, tenant), tenant, key[:_MAX_LABEL])
            for limit, key in zip(decision.limits, keys, strict=True)
        ]
        rules = {
            head: [(_package(rule) + name)[:_MAX_LABEL] for rule, name in zip(rules, some, strict=False)]
            for (head, rules), some in zip(decision.rules.items(), names, strict=True)
            if some
        }
        return decision.model_copy(update={"reasons": reasons, "rules": rules}), claims

    def _reasons(self, tokenizer: Tokenizer, reasons: list[Reason]) -> list[Reason]:
        messages = tokenizer.hide(_messages(reasons))
        return [
            Reason(
                code=each.code if self.vault.scanner.mask(each.code) == each.code else "other", message=abridged(text)
            )
            for each, text in zip(reasons, messages, strict=True)
        ]


def log_withheld(what: str, error: Exception) -> None:
    """Log why something could not be tokenized."""
    if isinstance(error, Unscanned):
        log.error("%s: %s", what, error)
    else:
        log.error("%s, because it could not be tokenized", what, exc_info=error)


def _why(error: Exception) -> str:
    """Other errors may quote real values."""
    return f"{error} " if isinstance(error, Unscanned) else ""


def _withhold(tokenizer: Tokenizer, arguments: Json, shape: Shape | None) -> Json:
    """Return a marker for arguments that the model did not read. The rules do, since a reason may quote them."""
    recognised, tokenizer.recognised = tokenizer.recognised, None
    tokenizer.hide(arguments, shape)
    tokenizer.recognised = recognised
    return _TOO_LONG


def _texts_of(decision: Decision) -> list[Json]:
    """Return all in a decision that a rule may have built from a value. Its package's name never is."""
    names = [[name.removeprefix(_package(name)) for name in some[:_MOST_RULES]] for some in decision.rules.values()]
    codes = [each.code for each in decision.reasons]
    return [codes, _messages(decision.reasons), [each.name for each in decision.limits], names]


def _package(rule: str) -> str:
    """Return the start of a rule's name up to its slash, if that can be a package."""
    package, slash, _ = rule.partition("/")
    return package + slash if slash and package.isidentifier() else ""


def _with_codes_alone(decision: Decision) -> Decision:
    reasons = [Reason(code=each.code, message="") for each in decision.reasons]
    rules = {head: names for head, names in decision.rules.items() if head == "deny"}
    return decision.model_copy(update={"effect": "deny", "reasons": reasons, "limits": [], "rules": rules})


def _messages(reasons: list[Reason]) -> list[str]:
    return [each.message for each in reasons]


def _without_media(outcome: Outcome, tool: Tool) -> tuple[Outcome, dict[int, str]]:
    """Take out the data that the tool's pin lets pass unscanned, and return it by the place of its block."""
    if not (tool.definition.unsafe_show and outcome.content):
        return outcome, {}
    found = enumerate(map(blocks.media_of, outcome.content))
    media = {at: each[1] for at, each in found if each and each[0] in tool.definition.unsafe_show}
    content = [blocks.with_data(each, "") if at in media else each for at, each in enumerate(outcome.content)]
    return outcome.model_copy(update={"content": content}), media


def _as_it_is_read(outcome: Outcome) -> Json:
    """Return what `_hide_result` scans, which for a text that is JSON is its members."""
    parts = [outcome.result]
    for block in outcome.content or ():
        text = blocks.text_of(block)
        parts += [block] if text is None else [blocks.with_text(block, ""), json_text.parsed(text) or text]
    return parts


def _hide_result(tokenizer: Tokenizer, outcome: Outcome, shape: Shape) -> tuple[Json, list[JsonObject] | None]:
    if not (content := outcome.content):
        return tokenizer.hide(outcome.result, shape), content
    texts = {place: text for place, block in enumerate(content) if (text := blocks.text_of(block)) is not None}
    result, hidden = tokenizer.hide_with_texts(outcome.result, shape, [*texts.values()])
    rest = tokenizer.hide(
        [blocks.with_text(each, "") if place in texts else each for place, each in enumerate(content)], _BLOCKS
    )
    for place, text in zip(texts, hidden, strict=True):
        rest[place] = blocks.with_text(rest[place], text)
    return result, rest


def _add_known_values(
    tokenizer: Tokenizer, values: list[ValueEntry], tool: Tool | None, facts: JsonObject, *, were_sent: bool = False
) -> None:
    """Tell the tokenizer of the real values that the call has been near: restored tokens, and declared facts."""
    for value in values:
        if value["token"] and value["kind"]:
            # A back end that was sent a value in free text may return it later, where no detector would find it.
            for_good = were_sent and bool(value.get("embedded"))
            tokenizer.insist(value["kind"], str(value["value"]), value.get("written"), for_good=for_good)
            for word in value.get("joined", ()):
                tokenizer.insist(value["kind"], word, for_good=for_good)
    for name, shape in tool.fact_shapes.items() if tool else ():
        tokenizer.notice(facts.get(name), shape)
