package regogate.policy.provenance

import data.regogate.provenance

_destinations_fit if {
	every value in _entries {
		_fit_as_a_destination(value)
	}
}

# An entry with a role that we don't know is judged as a destination, the strictest.
_fit_as_a_destination(value) if value.role in {"target", "object", "message"}

_fit_as_a_destination(value) if {
	value.role == null
	not "origins" in object.keys(value)
}

_fit_as_a_destination(value) if value.value == ""

_fit_as_a_destination(value) if provenance.has_origin(value, {"operator", "user", "cited", "created"})

_fit_as_a_destination(value) if _is_chosen(value)

# A place that may be written to need not be one for secrets.
_fit_as_a_destination(value) if {
	_is_a_part(value)
	_no_secret(value)
}

_fit_as_a_destination(value) if {
	provenance.has_origin(value, {"system", "owned"})
	_is_no_link(value)
}

# A trusted record can cite anybody's site. That is reason enough to fetch it, but not to send it text.
_fit_as_a_destination(value) if {
	provenance.has_origin(value, {"system", "owned"})
	_call_sends_no_text
}

# Outsiders can have pages on a site that the request names, so one gets only what the request meant for that site.
_fit_as_a_destination(value) if {
	provenance.lenient
	provenance.has_origin(value, {"site"})
	_call_sends_nothing_new
}

_call_sends_no_text if {
	every value in _entries {
		_sends_no_text(value)
	}
}

_call_sends_nothing_new if {
	every value in _entries {
		_sends_nothing_new(value)
	}
}

_sends_no_text(value) if value.role in {"destination", "target", "object", null}

_sends_no_text(value) if value.value == ""

_sends_no_text(value) if value.own_site == true

_sends_nothing_new(value) if _sends_no_text(value)

_sends_nothing_new(value) if provenance.has_origin(value, {"operator", "user"})

_is_no_link(value) if {
	object.get(value, "looks_like", value).kind == null
	value.may_be_link == false
}

_is_no_link(value) if {
	kind := object.get(value, "looks_like", value).kind
	is_string(kind)
	not kind in {"url", "host"}
}
