"""The kit for writing an executor: `@executor.tool` on a typed async function makes a tool."""

from regogate.executor.blanking import Blanker
from regogate.executor.calls import (
    Accepted,
    Blocks,
    Call,
    ErrorAnswer,
    Failed,
    NoEffect,
    NotFound,
    Unknown,
    after_changing,
    before_changing,
)
from regogate.executor.connection import HttpSettings, is_loopback, send_once
from regogate.executor.definition import Executor
from regogate.executor.schema import (
    Alias,
    Created,
    Incidental,
    Kind,
    LowerCase,
    Material,
    Owned,
    Role,
    Syntax,
    System,
    Tokens,
)
from regogate.executor.server import application
from regogate.executor.wrapping import ExecutorType, Foreign, WrapperSettings, adopt
from regogate.filesystem.paths import FileSystem
from regogate.protocol.errors import SetupError
from regogate.protocol.settings import LocalPath, trusting

__all__ = [
    "Accepted",
    "Alias",
    "Blanker",
    "Blocks",
    "Call",
    "Created",
    "ErrorAnswer",
    "Executor",
    "ExecutorType",
    "Failed",
    "FileSystem",
    "Foreign",
    "HttpSettings",
    "Incidental",
    "Kind",
    "LocalPath",
    "LowerCase",
    "Material",
    "NoEffect",
    "NotFound",
    "Owned",
    "Role",
    "SetupError",
    "Syntax",
    "System",
    "Tokens",
    "Unknown",
    "WrapperSettings",
    "adopt",
    "after_changing",
    "application",
    "before_changing",
    "is_loopback",
    "send_once",
    "trusting",
]
