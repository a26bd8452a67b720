"""Every route of the two ports, with what it takes and gives. The console's pages are for browsers, and left out."""

from dataclasses import dataclass
from typing import Any

from compatibility import replies
from compatibility.replies import Answer, Error, RpcReply
from regogate.edges.api import requests
from regogate.edges.api.operator import Approving
from regogate.ledger.audit import search
from regogate.operations.sessions import Opening
from regogate.protocol import permits
from regogate.protocol.calls import CallRequest

TEXT = "text/plain"


@dataclass(frozen=True)
class Route:
    """`replies` is the model of a 200, or by status, a description and any number of models."""

    line: str
    name: str
    summary: str
    replies: Any
    body: Any = None
    query: Any = None
    headers: tuple[str, ...] = ()
    needs_key: bool = True


_ANSWERS = {
    200: ("Dispatched: `succeeded`, `failed` or `unknown`", Answer),
    202: ("`pending` or `running`", Answer),
    403: ("`denied`, `rejected` or `expired`; or the request is forbidden", Answer, Error),
    422: ("`denied` for the caller's own mistake", Answer),
}
_PERMITS = {
    200: ("`permitted`; or an earlier call that is `succeeded`, `failed` or `unknown`", replies.Permit),
    202: ("`pending`; or `running`, since its permit was handed out", replies.Permit),
    403: ("`denied`, `rejected` or `expired`; or the request is forbidden", replies.Permit, Error),
    422: ("`denied` for the caller's own mistake", replies.Permit),
}
_ASKED = _PERMITS | {428: ("Nothing was judged yet: resolve `query`, and send that as `paths`", replies.PathsNeeded)}
_REPORTED = {200: ("The outcome, with tokens", Answer), 409: ("No permit was given, or it has another outcome", Error)}
_RPC = {
    200: ("A result, or an error", RpcReply),
    202: ("A notification was taken",),
    400: ("The message or the request is malformed", RpcReply, Error),
    404: ("There is no such method", RpcReply),
}
_READINESS = {200: ("Ready", replies.Readiness), 503: ("Not ready", replies.Readiness)}
_APPROVED = {
    200: ("The call was dispatched", replies.Ruling),
    202: ("The call still waits, or runs; or with the reason `approved`, its agent may collect it", replies.Ruling),
    409: (
        "The call went stale; or it is frozen, is not pending, has another digest, or can't be kept",
        replies.Ruling,
        Error,
    ),
}
_METADATA = "Learn where to get a token for {}. Served only if `identity.agents` is set"
_WELL_KNOWN = "GET /.well-known/oauth-protected-resource"
_CALL_HEADERS = ("Idempotency-Key", "traceparent")

# fmt: off
AGENT = [
    Route("POST /v1/calls", "call", "Call a tool", _ANSWERS, body=CallRequest, headers=_CALL_HEADERS),
    Route("GET /v1/calls/{id}", "get_call", "Look up one of the session's calls, waiting up to 60 seconds for its end",
          _ANSWERS, query=requests.CallQuery),
    Route("POST /v1/permits", "ask_for_permit", "Ask whether a local tool may run",
          _ASKED, body=permits.PermitRequest, headers=_CALL_HEADERS),
    Route("GET /v1/permits/{id}", "collect_permit", "Collect a held call's permit, waiting up to 60 seconds for it",
          _PERMITS, query=requests.CallQuery),
    Route("POST /v1/permits/{id}/outcome", "report_outcome", "Report how a permitted call ended",
          _REPORTED, body=permits.Report),
    Route("POST /v1/session/messages", "add_message", "Tell the session of a text that the model will read",
          replies.Tokenized, body=permits.SessionMessage),
    Route("GET /v1/tools", "list_tools", "List the caller's tools, ready to hand to a model",
          replies.Tools, query=requests.ToolsQuery),
    Route("POST /mcp", "mcp", "Speak MCP over Streamable HTTP", _RPC, body=replies.RpcRequest, headers=_CALL_HEADERS),
    Route("GET /mcp", "mcp_changes", "Hear of changes to MCP's lists", {200: ("A stream of server-sent events",)}),
    Route("GET /healthz", "health", "See that the process is alive", replies.Health, needs_key=False),
    Route("GET /readyz", "readiness", "See that OPA decides and the store takes a write", _READINESS, needs_key=False),
    Route(_WELL_KNOWN, "resource_metadata", _METADATA.format("this port"), replies.ResourceMetadata, needs_key=False),
    Route(f"{_WELL_KNOWN}/mcp", "mcp_resource_metadata", _METADATA.format("MCP"),
          replies.ResourceMetadata, needs_key=False),
]
OPERATOR = [
    Route("GET /v1/approvals", "list_approvals", "List the held calls that the caller can decide", replies.Approvals),
    Route("GET /v1/approvals/{id}", "get_approval", "Show one held call", replies.Approval),
    Route("POST /v1/approvals/{id}/approve", "approve", "Approve a held call", _APPROVED, body=Approving),
    Route("POST /v1/approvals/{id}/reject", "reject", "Reject a held call", Answer, body=requests.Vote),
    Route("GET /v1/allowlist", "list_allowlist", "List the values that were approved from now on", replies.Allowlist),
    Route("DELETE /v1/allowlist/{id}", "revoke", "End an entry, as an `allowlister` or `admin`", replies.Revoked),
    Route("GET /v1/calls", "list_calls", "List the oldest 1,000 calls that are unknown, or running",
          replies.Calls, query=requests.CallsQuery),
    Route("POST /v1/calls/{id}/settle", "settle", "Settle an unknown call, as an `admin`",
          Answer, body=requests.Settlement),
    Route("GET /v1/limits", "list_limits", "List what is used and left of up to 1,000 limits", replies.Limits),
    Route("GET /v1/freezes", "list_freezes", "List the freezes in force", replies.Freezes),
    Route("POST /v1/freeze", "freeze", "Stop writes, as an `admin`", replies.Freezes, body=requests.Freezing),
    Route("POST /v1/unfreeze", "unfreeze", "Lift a freeze, as an `admin`", replies.Freezes, body=requests.Scope),
    Route("POST /v1/sessions", "open_session", "Open a session, as a `requester`", replies.Opened, body=Opening),
    Route("GET /v1/sessions", "list_sessions", "List the sessions that have not ended", replies.Sessions),
    Route("DELETE /v1/sessions/{id}", "close_session", "End a session, as its opener or an `admin`", replies.Closed),
    Route("POST /v1/sessions/{id}/reveal", "reveal", "Put real values in a text, as the opener or a `revealer`",
          replies.Revealed, body=requests.Text),
    Route("POST /v1/vault/forget", "forget", "Erase a value, as an `admin`", replies.Forgotten, body=requests.Erasure),
    Route("POST /v1/vault/rotate", "rotate", "Rotate the encryption key, as an `admin` of every tenant",
          replies.Rotated),
    Route("GET /v1/audit", "list_records", "Search the audit log, as an `auditor`",
          replies.Records, query=search.Query),
    Route("GET /v1/audit/checkpoint", "checkpoint", "Sign the log as it stands, as an `auditor`", replies.Checkpoint),
    Route("POST /v1/audit/prune", "prune", "Apply retention now, as an `admin` of every tenant", replies.Pruned),
    Route("GET /metrics", "metrics", "Scrape Prometheus metrics", TEXT, needs_key=False),
]
# fmt: on
PORTS = {"agent": AGENT, "operator": OPERATOR}
