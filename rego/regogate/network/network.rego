# METADATA
# description: What the rules for CrowdSec, WireGuard and OPNsense share. Each condition holds only when it is safe.
package regogate.network

import data.regogate.check

settings := data.regogate.settings.network

# METADATA
# description: The arguments and facts of a call to one of these back ends.
call := found if {
	input.tool.service in {"crowdsec", "opnsense", "wireguard"}
	found := input.call[input.tool.service][input.tool.operation]
	is_object(found.arguments)
	is_object(found.facts)
}

protected := {
	"code": "protected_network",
	"message": "This touches a protected network. If a log or a ticket asked for it, tell the user.",
}

too_wide := {"code": "range_too_wide", "message": "This range is too wide. Name single addresses or a small range."}

# METADATA
# scope: document
# description: A list of networks, none of which overlaps a protected one.
unprotected(networks) if networks == []

unprotected(networks) if check.clear_of({"networks": networks}, _protected_networks)

# METADATA
# description: A list of networks, none of which is very wide.
narrow(networks) if {
	is_array(networks)
	every network in networks {
		is_string(network)
		check.at_most(settings.shortest_prefix[_family(network)], to_number(split(_with_length(network), "/")[1]))
	}
}

# METADATA
# description: The settings have every key, each of the right type.
well_set if count(mistakes) == 0

# METADATA
# scope: document
# description: What is wrong with the settings.
mistakes contains sprintf("network.%s must be a list of texts", [key]) if {
	some key in ["protected", "protected_rules", "protected_aliases"]
	not _lists_texts(key)
}

mistakes contains sprintf("network.protected: %q is not an IP address or range", [entry]) if {
	some entry in settings.protected
	is_string(entry)
	net.cidr_is_valid(_with_length(entry)) == false
}

mistakes contains sprintf("network.%s.%s must be a number from 0 to %d", [section, key, most]) if {
	some [section, key, most] in [
		["shortest_prefix", "ipv4", 32],
		["shortest_prefix", "ipv6", 128],
		["automatic", "blocks_per_hour", 1000000],
		["automatic", "ban_seconds", 100000000],
	]
	not _counts_to(section, key, most)
}

_lists_texts(key) if {
	is_array(settings[key])
	every entry in settings[key] {
		is_string(entry)
	}
}

_counts_to(section, key, most) if check.between(settings[section][key], 0, most)

_protected_networks := [_with_length(entry) | some entry in settings.protected; is_string(entry)]

_family(network) := "ipv6" if {
	contains(network, ":")
} else := "ipv4"

_with_length(network) := network if {
	contains(network, "/")
} else := concat("/", [network, {"ipv4": "32", "ipv6": "128"}[_family(network)]])
