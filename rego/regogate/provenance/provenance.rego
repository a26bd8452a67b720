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
# description: The session has read nothing that an outsider could have written.
untainted if input.session.read_untrusted == false

# METADATA
# description: An entry of `input.values` that the operator's request names, or that a person has approved.
named(value) if _from(value, {"operator", "approved"})

# METADATA
# description: An entry that is named, or that came from a field which no outsider can write.
vouched(value) if _from(value, {"operator", "approved", "system"})

_from(value, origins) if {
	is_array(value.origins)
	some origin in value.origins
	origin in origins
}

default _given := {}

_given := data.regogate.settings.provenance if is_object(data.regogate.settings.provenance)

_settings := object.union({"mode": "default", "standing": []}, _given)

_switched_off if _settings.mode == "off"

# A standing session has no request, so nothing in it is named.
_exempt if {
	input.session.standing == true
	input.session.opened_by == null
	is_string(input.principal.id)
	is_array(_settings.standing)
	count({input.principal.id, "*"} & {id | some id in _settings.standing}) == 0
}
