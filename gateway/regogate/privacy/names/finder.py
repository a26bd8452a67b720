"""Texts in, findings out. Shares one model among all calls, and does not have it read a passage twice."""

import asyncio
import hashlib
import secrets
from collections import OrderedDict
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from typing import Self, TypeVar

from regogate.config.tokens import NamesConfig
from regogate.privacy.detection import Finding
from regogate.privacy.detection.findings import Hit, settle
from regogate.privacy.detection.page import Page
from regogate.privacy.names.passages import Passage, passages
from regogate.privacy.names.process import ModelProcess, Unscanned
from regogate.privacy.names.spans import Span

T = TypeVar("T")

BATCH_CHARACTERS = 1000
_INLINE_CHARACTERS = 4096
_CACHED_PASSAGES = 50_000
_SPLITTING = ThreadPoolExecutor(2, "names")

_Split = dict[str, tuple[Page, list[Passage]]]


class TooMuchProse(Unscanned):
    """There is more than the model may be asked to read at once."""


class NameFinder:
    """Runs for as long as its `async with` block. Entering raises `SetupError` if the model can't be loaded."""

    def __init__(self, config: NamesConfig) -> None:
        self._process, self._limit = ModelProcess(config), config.max_characters
        self._long_turn = asyncio.Lock()
        # It holds positions under keyed hashes, and no text.
        self._cache: OrderedDict[bytes, list[Span]] = OrderedDict()
        self._cache_key = secrets.token_bytes(32)

    async def __aenter__(self) -> Self:
        await self._process.__aenter__()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._process.__aexit__()

    @property
    def kinds(self) -> frozenset[str]:
        """The kinds that the model has labels for."""
        return self._process.kinds

    async def find(self, texts: Collection[str], tenant: str = "") -> dict[str, list[Finding]]:
        """Return the findings in each text that has any, in order and without overlaps, or raise `Unscanned`."""
        is_long = len(texts) > _INLINE_CHARACTERS or sum(map(len, texts)) > _INLINE_CHARACTERS
        split, distinct = await _run(lambda: self._split(texts), in_a_thread=is_long)
        spans = await self._read(distinct, tenant)
        return await _run(lambda: _findings(split, spans), in_a_thread=is_long)

    def forget(self) -> None:
        """Let go of what earlier texts held."""
        self._cache.clear()

    def _split(self, texts: Collection[str]) -> tuple[_Split, list[str]]:
        split: _Split = {}
        distinct: set[str] = set()
        size = 0
        for text in texts:
            page = Page(text)
            for passage in passages(page.text):
                split.setdefault(text, (page, []))[1].append(passage)
                size += 0 if passage.text in distinct else len(passage.text)
                distinct.add(passage.text)
                if size > self._limit:
                    raise TooMuchProse(
                        f"There are more than {self._limit:,} characters of prose to check for names "
                        "(tokens.names.max_characters). Use less at a time."
                    )
        return split, sorted(distinct, key=lambda text: (len(text), text))

    async def _read(self, texts: list[str], tenant: str) -> dict[str, list[Span]]:
        spans: dict[str, list[Span]] = {}
        unread = self._unread(texts, tenant, spans)
        for number, batch in enumerate(_batches(unread)):
            # Long texts take turns for one place in the queue, so a short one waits for a single batch of theirs.
            async with self._long_turn if number else nullcontext():
                if still_unread := list(self._unread(batch, tenant, spans)):
                    for text, found in zip(still_unread, await self._process.read(still_unread), strict=True):
                        spans[text] = self._cache[self._key(text, tenant)] = found
            while len(self._cache) > _CACHED_PASSAGES:
                self._cache.popitem(last=False)
        return spans

    def _unread(self, texts: list[str], tenant: str, spans: dict[str, list[Span]]) -> Iterator[str]:
        """Return the passages that are not in the cache, and put the others in `spans`."""
        for text in texts:
            if (key := self._key(text, tenant)) in self._cache:
                self._cache.move_to_end(key)
                spans[text] = self._cache[key]
            else:
                yield text

    def _key(self, text: str, tenant: str) -> bytes:
        # By tenant, or a quick answer would tell one what another has read.
        both = f"{tenant}\0{text}".encode(errors="surrogatepass")
        return hashlib.blake2b(both, key=self._cache_key, digest_size=16).digest()


def find_names(texts: Sequence[str], model: str, **settings: object) -> list[list[Finding]]:
    """Start a model, and return what it finds in each text. `settings` are the other keys of `tokens.names`."""
    config = NamesConfig.model_validate({"model": model, "max_characters": 10**9} | settings)

    async def find() -> dict[str, list[Finding]]:
        async with NameFinder(config) as finder:
            return await finder.find(set(texts))

    found = asyncio.run(find())
    return [found.get(text, []) for text in texts]


async def _run(work: Callable[[], T], *, in_a_thread: bool) -> T:
    return await asyncio.get_running_loop().run_in_executor(_SPLITTING, work) if in_a_thread else work()


def _batches(texts: Iterator[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for text in texts:
        batch.append(text)
        if (size := size + len(text)) >= BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _findings(split: _Split, spans: dict[str, list[Span]]) -> dict[str, list[Finding]]:
    findings = {}
    for text, (page, parts) in split.items():
        hits: list[Hit] = []
        for part in parts:
            for first, last, kind in spans[part.text]:
                start, end = part.place(first), part.place(last)
                if "\0" not in (plain := page.text[start:end]) and (kind != "person" or part.admits(plain)):
                    hits.append((*page.raw_span(start, end), kind, plain))
        settle(settled := list[Hit](), hits)
        if settled:
            findings[text] = [
                Finding(start, end, kind, value or text[start:end]) for start, end, kind, value in settled
            ]
    return findings
