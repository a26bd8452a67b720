"""Declaring an executor: its tools, the facts behind them, and its connection to the back end."""

import re
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypedDict, TypeVar, Unpack, get_args, overload

from pydantic import BaseModel, ConfigDict

from regogate.executor.blanking import Blanker
from regogate.executor.calls import Call
from regogate.executor.connection import HttpSettings
from regogate.executor.schema import AsyncFunction, TypedFunction
from regogate.filesystem.paths import FileSystem
from regogate.protocol.errors import SetupError
from regogate.protocol.manifest import Effect, Manifest, Operation
from regogate.protocol.wire import Json, JsonObject

ENTRY_POINTS = "regogate.executors"
"""The group in which a package lists its executor types."""

Function = TypeVar("Function", bound=AsyncFunction)
Connect = TypeVar("Connect", bound=Callable[[Any, Mapping[str, str]], AsyncIterator[Any]])


class NoSettings(BaseModel):
    """The settings of an executor that has none."""

    model_config = ConfigDict(extra="forbid")


class Code(Protocol):
    """What runs for a tool or a fact."""

    @property
    def name(self) -> str:
        """What policy calls it, if it is a fact."""

    @property
    def parameters(self) -> Collection[str]:
        """Those of a tool's arguments that `bind_own` passes on."""

    def bind(self, arguments: JsonObject, call: Call[Any]) -> Awaitable[Any]:
        """Return the call, not yet started."""

    def bind_own(self, arguments: JsonObject, call: Call[Any]) -> Awaitable[Any]:
        """Like `bind`, with only those of a tool's arguments that it takes."""

    def encode(self, result: Any) -> Json:
        """Return what it returned as JSON."""


@dataclass(frozen=True)
class Tool:
    """An operation, and the code behind it."""

    operation: Operation
    function: Code
    facts: Sequence[Code]
    reconciler: Code | None
    earlier_pins: Sequence[str] = ()
    """The digests of definitions that admit no call that this one does not, so that a pin of one holds too."""


class ToolOptions(TypedDict, total=False):
    """What `@executor.tool` takes. Functions among them get the tool's arguments by name, and must only read."""

    effect: Effect
    """`write` by default."""
    permission: str
    """`<service>.<function name>` by default."""
    facts: Sequence[AsyncFunction]
    """Policy sees each one's result under its name."""
    resource: Sequence[str]
    """Calls that agree in these arguments run one at a time, from their facts to their outcome."""
    moves_money: bool
    """An identical call within five minutes is taken for a retry, even if other writes came between."""
    reconcile: AsyncFunction
    """Asked about an unknown or accepted call. It returns the tool's result, or raises `NoEffect` or `Accepted`."""
    earlier_pins: Sequence[str]
    """The digests of earlier definitions whose pins still hold, because the tool has only been added to."""


class Executor:
    """The tools of one back end.

    `service` is the name that policy knows them by. `credentials` names the environment variables
    without which the executor refuses to start. `settings` is the model of its `settings:` in the config.
    One that `discovers` its tools has them only once it has connected.
    """

    def __init__(
        self,
        service: str,
        *,
        credentials: Sequence[str] = (),
        settings: type[BaseModel] = NoSettings,
        discovers: bool = False,
    ) -> None:
        if not re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", service):
            raise SetupError(f"the service name {service!r} may hold only letters, digits, `_` and `-`")
        self.service = service
        self.credentials = list(credentials)
        self.settings = settings
        self.discovers = discovers
        self.tools: dict[str, Tool] = {}
        self.wraps = False
        """Whether its tools are another system's, which applies their defaults itself."""
        self.as_user = False
        """Whether it acts as the person behind each call, and so is sent their token as `Call.user_token`."""
        self.file_system: FileSystem | None = FileSystem(is_shared=not issubclass(settings, HttpSettings))
        """How its tools see this machine's files, or None if their paths are another system's."""
        self.secrets_folder: Path | None = None
        """The config's, for credentials that it obtains and must keep."""
        self.obtains_credentials = False
        """Whether it gets credentials while it runs, as by a login."""
        self.blanker = Blanker(())
        """Keeps credentials out of its reports. Add those that it obtains while it runs."""
        self.patience_seconds: float | None = None
        """After this long a read is cancelled, and a write is reported as `unknown` while it goes on."""
        self.instructions = ""
        """What a model should know about using its tools. It is pinned with them."""
        self.resource_changes: Callable[[Call[Any]], int] = lambda _: 0
        """Returns a number that changes whenever the caller's list of MCP resources does."""
        self.is_served = False
        """Whether it is opened to take orders, and not to be pinned or checked."""
        self.discover: Callable[[], Awaitable[object]] | None = None
        """Set while it lacks its tools because its back end is down. It tries again, or raises `Failed`."""
        self.checker: AsyncFunction | None = None
        self.open: Callable[[Any, Mapping[str, str]], AbstractAsyncContextManager[Any]] = lambda *_: nullcontext()

    @overload
    def tool(self, function: Function, /) -> Function: ...

    @overload
    def tool(self, /, **options: Unpack[ToolOptions]) -> Callable[[Function], Function]: ...

    def tool(
        self, function: Function | None = None, /, **options: Unpack[ToolOptions]
    ) -> Function | Callable[[Function], Function]:
        """Make a typed async function a tool. Its docstring is the description that the model reads."""
        effect, reconcile = options.get("effect", "write"), options.get("reconcile")
        if effect not in get_args(Effect) or not (function is None or callable(function)):
            raise SetupError('write `@executor.tool(effect="read")`, where the effect is read, write or irreversible')
        if unknown := options.keys() - ToolOptions.__annotations__.keys():
            raise SetupError(
                f"`@executor.tool` has no `{min(unknown)}`; it has {', '.join(ToolOptions.__annotations__)}"
            )

        def register(function: Function) -> Function:
            typed, readers = TypedFunction(function), [TypedFunction(fact) for fact in options.get("facts", ())]
            reconciler, resource = reconcile and TypedFunction(reconcile), list(options.get("resource", ()))
            if typed.name in self.tools:
                raise SetupError(f"`{self.service}` has two tools named `{typed.name}`; rename one")
            if extra := set(resource) - set(typed.parameters):
                raise SetupError(f"`resource` lists `{min(extra)}`, which is not an argument of `{typed.name}`")
            for reader in filter(None, [*readers, reconciler]):
                if extra := set(reader.parameters) - set(typed.parameters):
                    raise SetupError(f"`{reader.name}` takes `{min(extra)}`, but `{typed.name}` does not")
            operation = Operation(
                description=typed.description,
                effect=effect,
                permission=options.get("permission") or f"{self.service}.{typed.name}",
                arguments=typed.arguments_schema(),
                result=typed.result_schema(),
                facts={reader.name: reader.result_schema() for reader in readers},
                resource=resource,
                moves_money=options.get("moves_money", False),
                reconciles=reconciler is not None,
            )
            self.tools[typed.name] = Tool(operation, typed, readers, reconciler, options.get("earlier_pins", ()))
            return function

        return register if function is None else register(function)

    def connect(self, function: Connect) -> Connect:
        """Register an async generator of `(settings, credentials)`. What it yields is each call's `client`."""
        self.open = asynccontextmanager(function)
        return function

    def check(self, function: Function) -> Function:
        """Register an async function of the client that `regogate doctor` runs.

        It raises if the back end is unfit. It may return a text for `doctor` to show, such as the back end's release.
        """
        self.checker = function
        return function

    def manifest(self) -> Manifest:
        """Return what `regogate tools pin` records."""
        operations = {name: tool.operation for name, tool in self.tools.items()}
        return Manifest(
            service=self.service,
            credentials=self.credentials,
            wraps=self.wraps,
            as_user=self.as_user,
            instructions=self.instructions,
            operations=operations,
        )
