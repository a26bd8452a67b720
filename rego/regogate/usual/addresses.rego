package regogate.usual

# METADATA
# description: |
#   A link, a host, an IP address, a network or some e-mail addresses, in one of `forms`. Each host is exactly one
#   of `domains`, with its port if it has one, or is in `networks`, or with `public` is any public one.
#   With `vouched`, any public one fits if the request, a trusted field or an approval named this very address.
#   A text that parsers could read in two ways, such as a link with a user's name, fits nothing.
# scope: document
known_address(value, bound) if _has_known_hosts(value, bound)

known_address(value, bound) if listed(value, bound)

known_address(value, bound) if {
	bound.vouched == true
	_has_known_hosts(value, {"forms": bound.forms, "public": true})
	some part in ["values", "implied"]
	some given_value in input[part]
	given_value.value == value
	is_array(given_value.origins)
	some origin in given_value.origins
	origin in {"operator", "user", "approved", "allowlisted", "system"}
}

_has_known_hosts(value, bound) if {
	is_string(value)

	# `lower` would turn a dotted capital I into an i, which is another host's letter.
	found := _read(lower(replace(value, "\u0130", "\u0131")))
	found.form in bound.forms
	every host in found.hosts {
		_is_known(host, bound)
	}
}

_read(text) := {"form": match[1], "hosts": [match[2]]} if {
	some match in _matches(`^([a-z][a-z0-9+]*)://((?:[a-z0-9_.-]+|\[[0-9a-f:]+\])(?::[0-9]+)?)(?:[/?#]\S*)?$`, text)
} else := {"form": "email", "hosts": hosts} if {
	contains(text, "@")
	parts := regex.split(`[,;]`, text)
	hosts := [_mail_domain(trim(part, " ")) | some part in parts]
	count(hosts) == count(parts)
} else := {"form": "host", "hosts": [text]} if {
	regex.match(`^([0-9.]+|[0-9a-f]*:[0-9a-f]*:[0-9a-f:]*)(/[0-9]+)?$`, text)
} else := {"form": "host", "hosts": [match[1]]} if {
	some match in _matches(`^([a-z0-9_.-]+(?::[0-9]+)?)(?:/\S*)?$`, text)
}

_mail_domain(text) := concat("", [match[1], match[2]]) if {
	some match in _matches(`^(?:[\w.+'=-]+@([a-z0-9.-]+)|[^<>@\r\n]*<[\w.+'=-]+@([a-z0-9.-]+)>)$`, text)
}

_matches(pattern, text) := regex.find_all_string_submatch_n(pattern, text, 1)

_is_known(host, bound) if host in bound.domains

_is_known(host, bound) if {
	own := _network(host)
	some network in bound.networks
	net.cidr_contains(network, own)
}

_is_known(host, bound) if {
	bound.public == true
	_is_public(host)
}

_network(host) := network if {
	address := regex.replace(host, `^(?:\[(.*)\]|([0-9.]+))(?::[0-9]+)?$`, "$1$2")
	network := _with_length(address)
	net.cidr_is_valid(network)
}

_with_length(address) := address if {
	contains(address, "/")
} else := concat("/", [address, "128"]) if {
	contains(address, ":")
} else := concat("/", [address, "32"])

_is_public(host) if {
	own := _network(host)
	regex.match(`^([0-9]+\.|[23][0-9a-f]{3}:)`, own)
	every network in _not_public {
		not net.cidr_intersects(network, own)
	}
}

_is_public(host) if {
	name := regex.replace(host, `:[0-9]+$`, "")
	regex.match(`^([a-z0-9_-]+\.)+(xn--[a-z0-9-]+|[a-z]{2,})$`, name)
	not regex.match(`\.(localhost|localdomain|local|internal|intranet|lan|home|corp|svc|arpa|onion)$`, name)
	not name in _inner_names
}

_not_public := [
	"0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12",
	"192.0.0.0/24", "192.168.0.0/16", "198.18.0.0/15", "224.0.0.0/3", "2001::/32", "2002::/16",
]

# The gateway knows more of them, such as 10.0.0.1.nip.io.
_inner_names contains about.domain if {
	some part in ["values", "implied"]
	some value in input[part]
	about := object.get(value, "looks_like", value)
	about.scope != "public"
}
