package regogate.policy.provenance

import data.regogate.provenance

_links_fit if {
	every value in _with_role("message") {
		_fit_as_a_link(value)
	}
}

_fit_as_a_link(value) if is_array(value.echoes)

_fit_as_a_link(value) if provenance.has_origin(value, {"operator", "user", "system", "approved", "allowlisted"})

_fit_as_a_link(value) if {
	is_string(value.kind)
	not value.kind in {"url", "host"}
}

_fit_as_a_link(value) if {
	value.kind == "host"
	is_string(value.value)
	indexof(value.value, ".") == -1
}

_fit_as_a_link(value) if {
	is_string(value.domain)
	some domain in _given.own_domains
	is_string(domain)
	endswith(concat("", [".", value.domain]), concat("", [".", lower(domain)]))
}

_fit_as_a_link(value) if provenance.known(value)

_free_of_secrets if {
	every value in _with_role("message") {
		_no_secret(value)
	}
}

_no_secret(value) if is_array(value.echoes)

_no_secret(value) if {
	is_string(value.kind)
	not value.kind in {"secret", "card"}
}

_no_secret(value) if value.own_site == true

# Text may be passed on to a place that the other rules have checked. A call with none has nothing else to judge.
_may_copy if {
	provenance.lenient
	_is_aimed
}

_copies_nothing if {
	every value in _with_role("message") {
		_is_no_copy(value)
	}
}

_is_no_copy(value) if value.echoes == []

_is_no_copy(value) if {
	is_string(value.kind)
	not "echoes" in object.keys(value)
}

# Or else a plain key could write nothing for the rest of the day, once it has read more than it can remember.
_is_no_copy(value) if {
	value.echoes == ["unrecorded"]
	provenance.plain_key
	provenance.lenient
}
