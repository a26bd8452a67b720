# METADATA
# description: |
#   The gateway holds a call that takes a token from one executor's results to another executor.
#   The setting `tokens.receivers` names the executors between which that needs no person.
package regogate.policy.tokens

miswritten contains "tokens must have the one key `receivers`, as in `tokens: {receivers: {git: [files]}}`" if {
	_ = data.regogate.settings.tokens
	not _has_known_keys
}

miswritten contains "tokens.receivers must map executors to lists of executors, as in `git: [files]`" if {
	type_name(_receivers) != "object"
}

miswritten contains sprintf("tokens.receivers.%s must be a list of executors, as in `[files]`", [receiver]) if {
	is_object(_receivers)
	some receiver, sources in _receivers
	not _lists_names(sources)
}

release contains value.token if {
	count(_sources) > 0
	some value in input.values
	is_array(value.returned_by)
	some source in array.concat(value.returned_by, ["*"])
	source in _sources
}

# That permission says that the agent's own process may see values from executors.
release contains value.token if {
	input.tool.local == true
	"local.reveal" in input.principal.permissions
	some value in input.values
	is_string(value.token)
}

_receivers := data.regogate.settings.tokens.receivers

# The executors whose values this call's executor may receive.
_sources contains source if {
	is_string(input.tool.executor)
	some receiver in [input.tool.executor, "*"]
	_lists_names(_receivers[receiver])
	some source in _receivers[receiver]
}

_has_known_keys if {
	is_object(data.regogate.settings.tokens)
	object.remove(data.regogate.settings.tokens, ["receivers"]) == {}
}

_lists_names(sources) if {
	is_array(sources)
	every source in sources {
		is_string(source)
		regex.match(`^(\*|[^\s*,]+)$`, source)
	}
}
