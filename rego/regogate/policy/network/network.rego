# METADATA
# description: |
#   On CrowdSec, WireGuard and OPNsense an agent may read, and block one public address at a time.
#   Every other change waits for a person, and none may touch a protected network or a very wide range.
package regogate.policy.network

import data.regogate.check
import data.regogate.network

# A site with none of these back ends may leave the whole section out.
miswritten := network.mistakes if network.settings

allow contains "network" if network.call

deny contains {
	"code": "policy_error",
	"message": "Policy is miswritten: a key under `network` in settings/data.yaml is missing or malformed.",
} if {
	network.call
	not network.well_set
}

deny contains network.protected if {
	_judged
	not _unprotected
}

deny contains network.too_wide if {
	_judged
	not _narrow
}

hold contains {"code": "network_probe", "message": "A probe or a backup needs a person's approval."} if {
	network.call
	input.tool.operation in {"ping_host", "traceroute_host", "port_probe", "backup_configuration"}
}

hold contains {"code": "network_change", "message": "This change to the network needs a person's approval."} if {
	network.call
	not _reads
	not _automatic
}

limit contains {
	"key": "automatic blocks",
	"amount": 1,
	"max": object.get(network.settings.automatic, "blocks_per_hour", null),
	"window_seconds": 3600,
	"on_exceed": "hold",
} if {
	_blocks
}

# A scanner is known only from a log. What may be blocked unattended is bounded above.
vouch contains "target" if _blocks

_reads if input.tool.effect == "read"

_blocks if input.call.opnsense.block_ip

_blocks if input.call.crowdsec.ban

_automatic if {
	input.call.opnsense.block_ip
	_one_public_address
}

_automatic if {
	check.between(input.call.crowdsec.ban.arguments.duration_seconds, 1, network.settings.automatic.ban_seconds)
	_one_public_address
}

_one_public_address if {
	count(_targets) == 1
	some target in _targets
	target.scope == "public"
	[target.version, target.prefix_length] in {[4, 32], [6, 128]}
}

# Lifting a block is left to the approver, since it is how a protected address gets out of one.
_judged if {
	network.call
	network.well_set
	not _reads
	not input.call.crowdsec.unban
	not input.call.opnsense.unblock_ip
}

_unprotected if {
	every networks in _touched {
		network.unprotected(networks)
	}
}

_narrow if {
	every networks in _touched {
		network.narrow(networks)
	}
}

_touched := {object.get(target, "networks", null) | some target in _targets} | {_indirect} if {
	_names_what_it_blocks
	is_array(input.values)
	every value in input.values {
		is_object(value)
	}
}

# Addresses that the call names through an alias or an interface, or that the executor would pick.
_indirect := network.call.facts.networks

_indirect := [] if {
	not "networks" in object.keys(network.call.facts)
	not _must_have_them
}

_must_have_them if {
	input.tool.operation in {
		"add_client", "add_site", "add_alias", "set_alias", "import_alias",
		"add_nat_outbound", "add_nat_port_forward", "add_nat_one_to_one",
		"wireguard_add_server", "wireguard_set_server", "wireguard_toggle_server",
		"wireguard_add_client", "wireguard_set_client", "wireguard_toggle_client",
	}
}

_names_what_it_blocks if not _blocks

_names_what_it_blocks if count(_targets) > 0

# Every address counts, unless its role says that it is only contacted or mentioned.
_targets contains value if {
	some value in input.values
	_is_address(value)
	not object.get(value, "role", null) in {"destination", "message"}
}

_is_address(value) if value.kind in {"ip", "cidr"}

_is_address(value) if value.networks
