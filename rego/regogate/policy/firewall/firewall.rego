# METADATA
# description: |
#   OPNsense's filter rules and aliases. They are judged on facts from the device: the `rule` as it is,
#   the `proposed` rule as it would be, and the `aliases` that would change.
package regogate.policy.firewall

import data.regogate.network

deny contains {
	"code": "protected_rule",
	"message": "This rule is protected, and can't be changed here. If a log or a ticket asked for it, tell the user.",
} if {
	_operation in {"set_filter_rule", "del_filter_rule", "toggle_filter_rule", "move_filter_rule"}
	not _ordinary_rule
}

deny contains {
	"code": "any_to_any",
	"message": "A rule may not go from anywhere to anywhere. Name its source or its destination.",
} if {
	_makes_a_rule
	not _bounded_rule
}

deny contains network.protected if {
	_makes_a_rule
	not _unprotected
}

deny contains network.too_wide if {
	_makes_a_rule
	not _narrow
}

deny contains _protected_alias if {
	_makes_a_rule
	not _lets_no_protected_alias_in
}

deny contains _protected_alias if {
	_operation in {
		"add_alias", "set_alias", "del_alias", "import_alias",
		"add_to_alias", "del_from_alias", "flush_alias",
	}
	not _ordinary_aliases
}

_protected_alias := {
	"code": "protected_alias",
	"message": "This alias is protected. To block or unblock an address, use the tools for that.",
}

_operation := input.tool.operation if {
	input.tool.service == "opnsense"
	network.well_set
}

_facts := network.call.facts

_makes_a_rule if _operation == "add_filter_rule"

# A rule that should not exist can still be switched off.
_makes_a_rule if {
	_operation in {"set_filter_rule", "toggle_filter_rule", "move_filter_rule"}
	not _switched_off
}

_switched_off if _facts.proposed.enabled == false

_bounded_rule if _bounded(_facts.proposed)

_unprotected if {
	network.unprotected(_facts.proposed.source.networks)
	network.unprotected(_facts.proposed.destination.networks)
}

_narrow if {
	network.narrow(_facts.proposed.source.networks)
	network.narrow(_facts.proposed.destination.networks)
}

_ordinary_rule if {
	rule := _facts.rule
	_no_default_deny(rule)
	_uses_no_protected_alias(rule)
	every name in [rule.uuid, rule.description] {
		_unlisted(name, network.settings.protected_rules)
	}
}

# Otherwise blocking an address, which needs nobody, would let it in.
_lets_no_protected_alias_in if _facts.proposed.action in {"block", "reject"}

_lets_no_protected_alias_in if _uses_no_protected_alias(_facts.proposed)

_uses_no_protected_alias(rule) if {
	every side in [rule.source, rule.destination] {
		is_array(side.aliases)
		every alias in side.aliases {
			_unlisted(alias, network.settings.protected_aliases)
		}
	}
}

_ordinary_aliases if {
	is_array(_facts.aliases)
	every alias in _facts.aliases {
		_unlisted(alias.name, network.settings.protected_aliases)
	}
}

_no_default_deny(rule) if rule.action == "pass"

_no_default_deny(rule) if _bounded(rule)

# "Not this network" is as good as anywhere.
_bounded(rule) if {
	some side in [rule.source, rule.destination]
	side.any == false
	side.negated == false
}

_unlisted(name, patterns) if {
	is_string(name)
	every pattern in patterns {
		# Only the star is special, since descriptions hold brackets and question marks.
		literals := [glob.quote_meta(part) | some part in split(lower(pattern), "*")]
		glob.match(concat("*", literals), null, lower(name)) == false
	}
}
