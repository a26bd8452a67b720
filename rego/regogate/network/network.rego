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
well_set if {
	check.between(settings.shortest_prefix.ipv4, 0, 32)
	check.between(settings.shortest_prefix.ipv6, 0, 128)
	check.at_most(0, settings.automatic.blocks_per_hour)
	check.at_most(0, settings.automatic.ban_seconds)
	every list in [settings.protected, settings.protected_rules, settings.protected_aliases] {
		is_array(list)
		every entry in list {
			is_string(entry)
		}
	}
	every network in _protected_networks {
		net.cidr_is_valid(network)
	}
}

_protected_networks := [_with_length(entry) | some entry in settings.protected; is_string(entry)]

_family(network) := "ipv6" if {
	contains(network, ":")
} else := "ipv4"

_with_length(network) := network if {
	contains(network, "/")
} else := concat("/", [network, {"ipv4": "32", "ipv6": "128"}[_family(network)]])
