package regogate.policy.provenance_test

_opened := {"standing": false, "opened_by": "ann", "read_untrusted": true, "refused": []}

_held(effect, values, session, settings) := {entry.code | some entry in entries} if {
	entries := data.regogate.policy.provenance.hold with input as {
		"principal": {"id": "agent"},
		"tool": {"effect": effect},
		"values": values,
		"session": object.union(_opened, session),
	}
		with data.regogate.settings.provenance as settings
}

_value(role, origins) := {"role": role, "kind": null, "origins": origins}

_inside(kind, origins) := {"role": "message", "kind": kind, "value": "a.example", "origins": origins}

_copy := {"role": "message", "kind": null, "origins": [], "echoes": ["attachment"]}

_cited := {"role": "destination", "kind": "url", "origins": ["system"]}

_place(may_be_link) := object.union(_value("destination", ["system"]), {"may_be_link": may_be_link})

_named := _value("destination", ["operator", "untrusted"])

test_a_write[name] if {
	some name, [values, session, expected] in {
		"with no role": [[{"role": null, "kind": "ip"}], {}, set()],
		"to a named place": [[_named], {}, set()],
		"to a recorded place": [[_value("destination", ["system"])], {}, set()],
		"to a recorded address, with text": [[object.union(_cited, {"kind": "email"}), _copy], {}, set()],
		"that fetches a recorded link": [[_cited], {}, set()],
		"that fetches one, with an empty message": [[_cited, object.union(_copy, {"value": ""})], {}, set()],
		"with text, to a place that is no link": [[_place(false), _copy], {}, set()],
		"with text, to one that may be": [[_place(true), _copy], {}, {"unknown_destination"}],
		"with text, to one that does not say": [[_place(null), _copy], {}, {"unknown_destination"}],
		"that posts to a recorded link": [[_cited, _copy], {}, {"unknown_destination"}],
		"to an approved place": [[_value("destination", ["approved"])], {}, set()],
		"to a ticket's place": [[_named, _value("destination", ["untrusted"])], {}, {"unknown_destination"}],
		"to a made-up place": [[_value("destination", [])], {"read_untrusted": false}, {"unknown_destination"}],
		"on a named target": [[_value("target", ["operator"])], {}, set()],
		"on a listed target": [[_value("target", ["system"])], {}, {"unnamed_target"}],
		"on one, with nothing read": [[_value("target", ["system"])], {"read_untrusted": false}, set()],
		"with a recorded link": [[_inside("url", ["system"])], {}, set()],
		"with a ticket's link": [[_inside("host", ["untrusted"])], {}, {"unknown_link"}],
		"with a machine's name": [[object.union(_inside("host", []), {"value": "db01"})], {}, set()],
		"with a name": [[_inside("person", ["untrusted"])], {}, set()],
		"with a secret": [[_inside("secret", ["operator"])], {}, {"secret_in_message"}],
		"with one, and nothing read": [[_inside("secret", [])], {"read_untrusted": false}, set()],
		"that only copies": [[_copy], {}, {"copied_text"}],
		"that copies to a named place": [[_named, _copy], {}, set()],
		"after a refusal": [[], {"refused": ["a_b"]}, {"after_refusal"}],
	}
	_held("write", values, session, {}) == expected
}

test_a_link_to_our_own_domain_needs_no_origin[domain] if {
	some domain, holds in {"corp.example": 0, "web01.corp.example": 0, "notcorp.example": 1, "corp.example.net": 1}
	link := object.union(_inside("url", []), {"domain": domain})
	count(_held("write", [link], {}, {"own_domains": ["Corp.example"]})) == holds
}

test_a_read_is_held_only_for_its_destination if {
	_held("read", [_value("target", []), _copy], {"refused": ["a_b"]}, {}) == set()
	_held("read", [_value("destination", [])], {}, {}) == {"unknown_destination"}
}

test_the_strict_setting_holds_every_copy if _held("write", [_named, _copy], {}, {"mode": "strict"}) == {"copied_text"}

test_where_the_rules_apply[name] if {
	standing := {"standing": true, "opened_by": null}
	some name, [session, settings, applies] in {
		"with no settings": [{}, null, true],
		"switched off": [{}, {"mode": "off"}, false],
		"a standing session": [standing, {}, false],
		"one that opted in": [standing, {"standing": ["agent"]}, true],
		"all of them": [standing, {"standing": ["*"]}, true],
		"another's": [standing, {"standing": ["other"]}, false],
	}
	count(_held("write", [_value("destination", [])], session, settings)) == to_number(applies)
}

test_a_slip_in_the_settings_is_named if {
	slips := {"mode": false, "standing": "agent"}
	count(data.regogate.policy.provenance.miswritten) == 2 with data.regogate.settings.provenance as slips
}
