package regogate.policy.provenance

import data.regogate.provenance

_targets_are_named if {
	every value in _with_role("target") {
		_is_named(value, {"operator", "user"})
	}
	every value in _with_role("object") {
		_is_named(value, {"operator", "user", "owned"})
	}
}

_actions_are_requested if {
	every value in _with_role("target") {
		_is_requested(value)
	}
}

_is_named(value, origins) if provenance.has_origin(value, origins)

_is_named(value, _) if _is_settled(value)

_is_requested(value) if value.requested == true

_is_requested(value) if _is_settled(value)

_is_settled(value) if provenance.has_origin(value, {"created", "allowlisted"})

# Approving one action on an object approves no other.
_is_settled(value) if input.tool.name in value.sources.approved

_is_settled(value) if _is_a_part(value)

# A value within a text, such as a name in a path or the host of a link, is judged as part of that text.
_is_a_part(value) if {
	value.embedded == true
	[value.path, value.role] in _wholes
}

_wholes contains [value.path, value.role] if {
	some value in _entries
	not value.embedded
}
