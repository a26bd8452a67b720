"""The vault as the rest of the gateway uses it: tokenize on the way out, look up on the way in."""

import asyncio
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

from regogate.config.tokens import TokensConfig
from regogate.identity.directory import Session
from regogate.ledger.keyring import Keyring
from regogate.ledger.store import MAX_ROWS, Row, Store, Transaction
from regogate.privacy.names import NameFinder, Unscanned
from regogate.privacy.restoring import Rules, with_holds
from regogate.privacy.vault import values
from regogate.privacy.vault.lexicon import Lexicon
from regogate.privacy.vault.recognised import Recognised, texts_in
from regogate.privacy.vault.scanner import Scanner, splice
from regogate.privacy.vault.tokenizer import EVERY_KIND, Tokenizer
from regogate.privacy.vault.values import Deposit
from regogate.protocol import wire
from regogate.protocol.wire import Json
from regogate.runtime.scheduling import INLINE_BYTES, Scheduler, current_owner
from regogate.tools import tokens
from regogate.tools.arguments import Action
from regogate.tools.tokens import Issued, Value

T = TypeVar("T")

_FEW = 16
_MASK_SECONDS = 3
_CACHED_SESSIONS = 1024
_BYTES_PER_VALUE = 32
_SCANNING = Scheduler("tokenizer")


@dataclass
class _Memory:
    """What a session has learned. It is cached before it is read, so that no commit falls between the two."""

    lexicon: Lexicon = field(default_factory=Lexicon)
    is_loaded: bool = False
    version: Row | None = None
    """On a shared store, how its rows stood when they were read."""

    def add(self, learned: list[Value]) -> None:
        for value in learned:
            self.lexicon.learn(value)


@dataclass(frozen=True)
class Read:
    """Where a session read some values, which decides where their tokens may go."""

    source: str
    """An executor, or `values.REQUEST`."""
    names: Collection[str]
    surroundings: Collection[tuple[str, bytes]]


class Vault:
    """Real values, each under a token that is good only in the sessions it was issued to."""

    def __init__(self, config: TokensConfig, store: Store, keyring: Keyring, names: NameFinder | None = None) -> None:
        self._config, self._store, self._keyring, self._names = config, store, keyring, names
        self.scanner = Scanner(config)
        self._learned: OrderedDict[str, _Memory] = OrderedDict()

    async def issued(self, session: Session, holder: Json, kinds: Iterable[str] = ()) -> Issued:
        """Return the session's values for the tokens anywhere in `holder`."""
        names = tokens.names_in(holder if isinstance(holder, str) else wire.dumps(holder).decode())
        read = partial(values.issued, keyring=self._keyring, session=session.id, names=names)
        found = await self._store.read(read, brief=len(names) <= _FEW) if names else Issued({})
        return replace(found, custom_kinds=self.kinds(kinds))

    def kinds(self, declared: Iterable[str]) -> frozenset[str]:
        """Return the kinds that tools declare, and those of the config."""
        return self.scanner.custom_kinds.union(declared)

    async def tokenizer(self, session: Session, *, result_of: str | None = None) -> Tokenizer:
        """Return a tokenizer for the session. For a tool's result, that tool's own settings apply."""
        if self._store.is_shared:  # Another gateway may have learned a value since, or erased one.
            version = await self._store.read(lambda view: values.learned_version(view, session.id))
            if self._learned.get(session.id, _Memory()).version != version:
                self._learned[session.id] = _Memory(version=version)
        memory = self._learned.setdefault(session.id, _Memory())
        self._learned.move_to_end(session.id)
        if len(self._learned) > _CACHED_SESSIONS:
            self._learned.popitem(last=False)
        if not memory.is_loaded:
            await self._store.read(lambda view: memory.add(values.learned(view, self._keyring, session.id)))
            memory.is_loaded = True
        shown = self._config.shown_by(result_of)
        tokenizer = Tokenizer(self.scanner, self._keyring, session.tenant, memory.lexicon, shown)
        tokenizer.recognised = self._recognised(session.tenant, shown)
        return tokenizer

    async def find_names(self, tokenizer: Tokenizer, subject: Json, view: Callable[[], Json] | None = None) -> None:
        """Have the model, if there is one, read what `tokenizer` is about to hide. Raises `Unscanned`.

        That is `subject`, or what `view` makes of it.
        """
        if tokenizer.recognised:
            texts = await self.scan(lambda: set(texts_in(view() if view else subject)), subject)
            await tokenizer.recognised.read(texts)

    async def mask(self, note: str) -> str:
        """Like `Scanner.mask`, with the model's findings too. It does not fail or wait long: a freeze must not."""
        masked = self.scanner.mask(note)
        if not (recognised := self._recognised("", self._config.unsafe_show)):
            return masked
        try:
            await asyncio.wait_for(recognised.read({masked}), _MASK_SECONDS)
        except (Unscanned, TimeoutError):
            return "[withheld: it could not be checked for names]"
        return splice(masked, ((each, f"[{each.kind}]") for each in recognised.added_to([], masked)))

    def rules(self, session: Session, executor: str, tokenizer: Tokenizer) -> Rules:
        """Return the rules for restoring the session's tokens towards one executor."""
        key = self._keyring.digest("surroundings", session.id.encode())
        return Rules(executor, key, tokenizer.detected, tokenizer.holds_a_secret)

    async def with_holds(self, session: Session, action: Action) -> Action:
        """Return the action with a `hold` on each of its tokens that needs a person's approval to be restored."""
        if not action.guarded:
            return action
        rules = self.rules(session, action.tool.executor, await self.tokenizer(session))
        objections = await self.scan(lambda: rules.objections(action.guarded, action.given()), action.arguments)
        wanted = [*{mark for each in objections for mark in each.answered_by}]
        read = partial(values.surroundings, session=session.id, wanted=wanted)
        known = await self._store.read(read, brief=len(wanted) <= _FEW) if wanted else set()
        return replace(action, values=with_holds(action.values, rules.executor, action.guarded, objections, known))

    async def scan(self, work: Callable[[], T], subject: Json) -> T:
        """Run `work` on `subject`, in a thread unless that is small, so that other calls keep being answered."""
        return await _SCANNING.run(current_owner.get(), work, len(wire.dumps(subject)))

    async def deposit(
        self, session: Session, subject: str, *tokenizers: Tokenizer, read: Read | None = None
    ) -> Deposit:
        """Return the values for the caller to `put` in its own transaction. If they are many, most are stored here."""
        count = sum(len(each.values) for each in tokenizers)
        gather = partial(_gather, session, subject, tokenizers)
        deposit = await _SCANNING.run(current_owner.get(), gather, count * _BYTES_PER_VALUE if count > MAX_ROWS else 0)
        deposit = replace(deposit, remember=partial(self._remember, session.id))
        if read:
            deposit = replace(deposit, source=read.source, sourced=read.names)
        values, marks = deposit.values, sorted(read.surroundings) if read else []
        while len(values) > MAX_ROWS or len(marks) > MAX_ROWS:
            await self._put_now(replace(deposit, values=values[-MAX_ROWS:], surroundings=marks[-MAX_ROWS:]))
            del values[-MAX_ROWS:], marks[-MAX_ROWS:]
        return replace(deposit, surroundings=marks)

    def put(self, transaction: Transaction, deposit: Deposit) -> None:
        """Store a deposit. Raises `Collision`."""
        values.put(transaction, self._keyring, deposit)

    def drop_caches(self) -> None:
        """Let go of every value held in memory."""
        self._learned.clear()
        if self._names:
            self._names.forget()

    def _recognised(self, tenant: str, shown: frozenset[str]) -> Recognised | None:
        if not self._names or EVERY_KIND in shown or not (kinds := self._names.kinds - shown):
            return None
        return Recognised(self._names, tenant, kinds)

    async def _put_now(self, deposit: Deposit) -> None:
        await self._store.write(lambda transaction: self.put(transaction, deposit))

    def _remember(self, session: str, learned: list[Value]) -> None:
        # The cache may have been dropped and read again since the call learned these.
        if memory := self._learned.get(session):
            memory.add(learned)


def is_small(subject: Json) -> bool:
    """Whether work on `subject` is too little to be worth a thread."""
    return len(wire.dumps(subject)) <= INLINE_BYTES


def _gather(session: Session, subject: str, tokenizers: Sequence[Tokenizer]) -> Deposit:
    # Roughly in the order of the index, so that each commit touches few pages. One sort would hold the interpreter.
    shelves: dict[str, dict[str, Value]] = defaultdict(dict)
    for each in tokenizers:
        for name, value in each.values.items():
            shelves[name[:2]][name] = value
    found = [value for shelf in sorted(shelves) for value in shelves[shelf].values()]
    learned, shown = (
        {name for each in tokenizers for name in each.learned},
        {name for each in tokenizers for name in each.put_out},
    )
    return Deposit(session.tenant, session.id, subject, found, learned, shown)
