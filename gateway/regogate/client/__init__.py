"""A typed client for the agent port."""

from regogate.client.asynchronous import AsyncClient
from regogate.client.blocking import Client
from regogate.client.errors import ClientError, NoAnswer, RequestRefused, ToolError
from regogate.client.formats import ToolFormat
from regogate.protocol.calls import Answer, Reason, Status

__all__ = [
    "Answer",
    "AsyncClient",
    "Client",
    "ClientError",
    "NoAnswer",
    "Reason",
    "RequestRefused",
    "Status",
    "ToolError",
    "ToolFormat",
]
