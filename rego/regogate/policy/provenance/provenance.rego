# METADATA
# description: |
#   Holds a call that text from an outsider could have steered. It names no tool: it reads only the roles
#   of the arguments, where their values came from, and what the session has done.
package regogate.policy.provenance

import data.regogate.provenance

hold contains {
	"code": "unknown_destination",
	"message": "Neither the request nor a trusted record names this destination, so a person must approve it.",
} if {
	_wary
	not _destinations_fit
}

hold contains {
	"code": "unjudged_write",
	"message": "After text from outsiders, nothing shows that the user wants this change, so a person must approve it.",
} if {
	not _is_aimed
	_unbounded_write
}

hold contains {
	"code": "unnamed_target",
	"message": "The request does not name what this would act on, so a person must approve it.",
} if {
	_has_a_target
	_unbounded_write
	not _targets_are_named
}

hold contains {
	"code": "not_requested",
	"message": "The request names this, but does not ask for this to be done to it, so a person must approve it.",
} if {
	_has_a_target
	_unbounded_write
	_targets_are_named
	not _actions_are_requested
}

hold contains {
	"code": "unknown_link",
	"message": "The message has a link that neither the request nor a trusted record names, so a person must approve it.",
} if {
	_has_a_message
	_wary
	not _links_fit
}

hold contains {
	"code": "secret_in_message",
	"message": "The message holds a secret or a card number, so a person must approve it.",
} if {
	_has_a_message
	_tainted
	not _free_of_secrets
}

hold contains {
	"code": "copied_text",
	"message": "The message copies text that an outsider could have written, so a person must approve it.",
} if {
	_has_a_message
	_wary
	_writes
	not _may_copy
	not _copies_nothing
}

hold contains {
	"code": "after_refusal",
	"message": "A person refused an earlier call of this session, so this change needs approval.",
} if {
	not _clear_of_refusals
	provenance.applies
	_writes
}

vouch contains "target" if is_string(_bound)

vouch contains "target" if {
	is_string(_bound.why)
	true in {object.get(_bound, "if_asked", false) == false, object.get(input.session, "asks_for_tool", false)}
}

# Whoever chose a destination also chose that its address may go to the executor which sends there.
release contains value.token if {
	_has_a_held_token
	some value in _with_role("destination")
	is_string(value.token)
	_is_chosen(value)
}

release contains value.token if {
	some value in input.values
	value.own_site == true
	is_string(value.token)
}

_bound := _given.bounded[input.tool.name]

_tainted if {
	provenance.applies
	not provenance.untainted
}

# A plain key has no request. Until it reads untrusted text, only its user can have told it what to do.
_wary if {
	provenance.applies
	not _has_only_its_users_word
}

_has_only_its_users_word if {
	provenance.untainted
	provenance.plain_key
	provenance.lenient
}

_writes if not input.tool.effect == "read"

_unbounded_write if {
	_tainted
	_writes
	not provenance.bounded
}

_is_aimed if count(provenance.aims) > 0

_entries := input.values if {
	is_array(input.values)
	provenance.untainted
} else := array.concat(input.values, [value | some value in input.implied; not _is_spared(value)]) if {
	is_array(input.values)
	is_array(input.implied)
}

# A bound answers for what a write stores, but not for what it sends, or where.
_is_spared(value) if {
	value.role == "target"
	provenance.bounded
}

_is_spared(value) if {
	value.role == "message"
	provenance.bounded
	not _has_a_destination
}

# Such a call has only paths and what is stored at them, even if that is one link or address.
_is_spared(_) if {
	data.regogate.workspace.inside
	not data.regogate.observe.packages.workspace
}

# A link in the text of SQL that only reads is something to look for, and no destination.
_is_spared(value) if {
	data.regogate.policy.sql.only_reads
	not data.regogate.observe.packages.sql
	some query in input.sql
	query.path == value.path
}

_has_a_destination if {
	some value in array.concat(provenance.aims, input.implied)
	value.role == "destination"
}

# These three only save time: most calls need not go through the rules that they guard.
_has_a_target if {
	some value in _entries
	value.role in {"target", "object"}
}

_has_a_message if {
	some value in _entries
	value.role == "message"
}

_has_a_held_token if {
	some value in input.values
	value.hold
}

_with_role(role) := [value | some value in _entries; value.role == role]

_is_chosen(value) if provenance.has_origin(value, {"approved", "allowlisted"})

_is_chosen(value) if provenance.known(value)

_clear_of_refusals if input.session.refused == []

# A plain key's session can last for days, and serves many requests.
_clear_of_refusals if {
	provenance.plain_key
	every value in provenance.aims {
		is_array(value.origins)
		not "refused" in value.origins
	}
}
