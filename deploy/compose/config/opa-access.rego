# METADATA
# description: OPA's API answers the gateway's query and nothing else, so no request can change policy.
package system.authz

default allow := false

allow if {
	input.method == "POST"
	input.path == ["v1", "data", "regogate", "decision"]
	object.keys(input.params) == {"provenance", "strict-builtin-errors"}
}
