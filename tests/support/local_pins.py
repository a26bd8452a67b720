"""Pins of local tools, as someone would have reviewed them."""

from regogate.protocol.manifest import Manifest, Operation


def _tool(effect, **arguments):
    schema = {"type": "object", "properties": arguments, "required": [*arguments][:1], "additionalProperties": False}
    return Operation(description="", effect=effect, permission="local.call", arguments=schema, result={})


_TEXT = {"type": "string"}
_OPERATIONS = {
    "send_letter": _tool("write", to=_TEXT | {"x-kind": "email", "x-role": "destination"}, copies={"type": "integer"}),
    "look_up": _tool("read", word=_TEXT, command=_TEXT | {"enum": ["define", "translate"]}),
}
PINS = {"local": Manifest(service="local", wraps=True, operations=_OPERATIONS)}
