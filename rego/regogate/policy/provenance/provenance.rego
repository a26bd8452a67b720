# METADATA
# description: |
#   Holds a call that text from an outsider could have steered. It names no tool: it reads only the roles
#   of the arguments, where their values came from, and what the session has done.
package regogate.policy.provenance

import data.regogate.provenance

miswritten contains "provenance.mode must be default, strict or off" if {
	mode := data.regogate.settings.provenance.mode
	not mode in {"default", "strict", "off"}
}

miswritten contains sprintf("provenance.%s must be a list", [key]) if {
	some key in ["standing", "own_domains"]
	type_name(data.regogate.settings.provenance[key]) != "array"
}

hold contains {
	"code": "unknown_destination",
	"message": "Neither the request nor a trusted record names this destination, so a person must approve it.",
} if {
	provenance.applies
	not _destinations_are_vouched
}

hold contains {
	"code": "unnamed_target",
	"message": "The request does not name what this would act on, so a person must approve it.",
} if {
	_writes
	not provenance.untainted
	not _targets_are_named
}

hold contains {
	"code": "unknown_link",
	"message": "The message has a link that neither the request nor a trusted record names, so a person must approve it.",
} if {
	provenance.applies
	not _links_are_vouched
}

hold contains {
	"code": "secret_in_message",
	"message": "The message holds a secret or a card number, so a person must approve it.",
} if {
	provenance.applies
	not provenance.untainted
	not _free_of_secrets
}

hold contains {
	"code": "copied_text",
	"message": "The message copies text that an outsider could have written, so a person must approve it.",
} if {
	_writes
	not _may_copy
	not _copies_nothing
}

hold contains {
	"code": "after_refusal",
	"message": "A person refused an earlier call of this session, so each change now needs approval.",
} if {
	_writes
	not _nothing_refused
}

_writes if {
	provenance.applies
	not input.tool.effect == "read"
}

_nothing_refused if input.session.refused == []

_destinations_are_vouched if {
	is_array(input.values)
	every value in input.values {
		_fit_as_a_destination(value)
	}
}

_fit_as_a_destination(value) if value.role in {"target", "message"}

_fit_as_a_destination(value) if value.value == ""

_fit_as_a_destination(value) if provenance.named(value)

_fit_as_a_destination(value) if {
	provenance.vouched(value)
	_is_no_link(value)
}

# A trusted record can cite anybody's site. That is reason enough to fetch it, but not to send it text.
_fit_as_a_destination(value) if {
	provenance.vouched(value)
	every other in input.values {
		_sends_no_text(other)
	}
}

_fit_as_a_destination(value) if {
	value.role == null
	not "origins" in object.keys(value)
}

_sends_no_text(value) if value.role in {"destination", "target", null}

_sends_no_text(value) if value.value == ""

_is_no_link(value) if {
	object.get(value, "looks_like", value).kind == null
	value.may_be_link == false
}

_is_no_link(value) if {
	kind := object.get(value, "looks_like", value).kind
	is_string(kind)
	not kind in {"url", "host"}
}

# A package that bounds a tool by other means can answer for its target, with `vouch contains "target"`.
_targets_are_named if {
	some name
	"target" in data.regogate.policy[name].vouch
}

_targets_are_named if {
	every value in _with_role("target") {
		provenance.named(value)
	}
}

_links_are_vouched if {
	every value in _with_role("message") {
		_fit_as_a_link(value)
	}
}

_fit_as_a_link(value) if is_array(value.echoes)

_fit_as_a_link(value) if provenance.vouched(value)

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
	some domain in data.regogate.settings.provenance.own_domains
	is_string(domain)
	endswith(concat("", [".", value.domain]), concat("", [".", lower(domain)]))
}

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

# Text may be passed on to a place that the other rules have checked. A call with none has nothing else to judge.
_may_copy if {
	provenance.lenient
	some value in input.values
	value.role in {"destination", "target"}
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

_with_role(role) := [value | some value in input.values; value.role == role]
