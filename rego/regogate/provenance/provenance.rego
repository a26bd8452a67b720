# METADATA
# description: Conditions on where values came from, for the package `provenance` and for rules of your own.
package regogate.provenance

# METADATA
# description: The rules on provenance apply to this call. They do unless the settings or the session say otherwise.
applies if {
	not _switched_off
	not _exempt
}

# METADATA
# description: The default setting is in force, and not the strict one.
lenient if _settings.mode in {"default", "off"}

# METADATA
# description: The agent calls under its own key. Its session has no request, so nothing in it is named.
plain_key if {
	input.session.standing == true
	input.session.opened_by == null
}

# METADATA
# description: The session has read nothing that an outsider could have written.
untainted if input.session.read_untrusted == false

# METADATA
# description: An entry of `input.values` that the operator's request or the user names, or that a person has approved.
named(value) if has_origin(value, {"operator", "user", "approved"})

# METADATA
# description: An entry that is named, or that came from a field which no outsider can write.
vouched(value) if has_origin(value, {"operator", "user", "approved", "system"})

# METADATA
# description: A package answers for this write by other means than its origins, with `vouch contains "target"`.
bounded if {
	some name
	"target" in data.regogate.policy[name].vouch
	not data.regogate.observe.packages[name]
}

# METADATA
# description: The entries that say what the call is aimed at, by roles that someone gave its arguments.
aims := [value |
	some value in input.values
	value.role in {"destination", "target", "object"}
	not value.value == ""
]

# METADATA
# description: People have approved all that the call is aimed at, for this agent and tool and from now on.
allowlisted if {
	count(aims) > 0
	every value in aims {
		has_origin(value, {"allowlisted"})
	}
	every value in input.implied {
		_needs_no_other_entry(value)
	}
}

# METADATA
# description: An entry has one of these origins.
has_origin(value, origins) if {
	is_array(value.origins)
	some origin in value.origins
	origin in origins
}

default _given := {}

_given := data.regogate.settings.provenance if is_object(data.regogate.settings.provenance)

_settings := object.union({"mode": "default", "standing": ["*"]}, _given)

_switched_off if _settings.mode == "off"

_exempt if {
	_settings.standing != ["*"]
	plain_key
	is_string(input.principal.id)
	is_array(_settings.standing)
	count({input.principal.id, "*"} & {id | some id in _settings.standing}) == 0
}

# Those rules let run only what is harmless whoever asked for it.
_exempt if {
	input.tool.local == true # This line only saves time.
	data.regogate.policy.coding.judges
}

_needs_no_other_entry(value) if value.role == "message"

_needs_no_other_entry(value) if has_origin(value, {"allowlisted"})
