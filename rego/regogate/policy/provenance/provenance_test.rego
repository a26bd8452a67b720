package regogate.policy.provenance_test

_opened := {"standing": false, "opened_by": "ann", "read_untrusted": true, "refused": []}

_held(effect, values, session, settings) := {entry.code | some entry in entries} if {
	entries := data.regogate.policy.provenance.hold with input as {
		"principal": {"id": "agent", "tenant": "acme"},
		"tool": {"effect": effect, "name": "a_b"},
		"call": {"a": {"b": {"facts": {"sent": [{"to": ["Cy@example.net"], "cc": ["eve@example.net"]}]}}}},
		"values": [value | some value in values; not value.implied],
		"implied": [value | some value in values; value.implied],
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

_page := object.union(_cited, {"origins": ["site"]})

_implied(value) := object.union(value, {"implied": true})

_approved_for(tool) := object.union(_value("target", ["approved"]), {"sources": {"approved": [tool]}})

test_a_write[name] if {
	some name, [values, session, expected] in {
		"with no role": [[{"role": null, "kind": "ip"}], {}, {"unjudged_write"}],
		"with none, and nothing read": [[], {"read_untrusted": false}, set()],
		"with an empty destination": [[object.union(_named, {"value": ""})], {}, {"unjudged_write"}],
		"with only an implied one": [[_implied(_named)], {}, {"unjudged_write"}],
		"with a second, implied one": [[_named, _implied(_value("destination", []))], {}, {"unknown_destination"}],
		"with an implied message": [[_named, _implied(_inside("url", []))], {}, {"unknown_link"}],
		"with one, and nothing untrusted": [[_named, _implied(_inside("url", []))], {"read_untrusted": false}, set()],
		"that fetches a page of a named site": [[_page], {}, set()],
		"that posts to one": [[_page, _copy], {}, {"unknown_destination"}],
		"that signs in on one": [[_page, object.union(_inside("secret", []), {"own_site": true})], {}, set()],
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
		"on a requested target": [[object.union(_value("target", ["operator"]), {"requested": true})], {}, set()],
		"on one that is only named": [[_value("target", ["operator"])], {}, {"not_requested"}],
		"on one that the session made": [[_value("target", ["created"])], {}, set()],
		"on one that the user owns": [[_value("target", ["owned"])], {}, {"unnamed_target"}],
		"on an object that the user owns": [[_value("object", ["owned"])], {}, set()],
		"on a listed object": [[_value("object", ["system"])], {}, {"unnamed_target"}],
		"on a target approved for this tool": [[_approved_for("a_b")], {}, set()],
		"on one approved for another": [[_approved_for("a_c")], {}, {"unnamed_target"}],
		"on a listed target": [[_value("target", ["system"])], {}, {"unnamed_target"}],
		"on one, with nothing read": [[_value("target", ["system"])], {"read_untrusted": false}, set()],
		"with a recorded link": [[_named, _inside("url", ["system"])], {}, set()],
		"with a ticket's link": [[_named, _inside("host", ["untrusted"])], {}, {"unknown_link"}],
		"with a machine's name": [[_named, object.union(_inside("host", []), {"value": "db01"})], {}, set()],
		"with a name": [[_named, _inside("person", ["untrusted"])], {}, set()],
		"with a secret": [[_named, _inside("secret", ["operator"])], {}, {"secret_in_message"}],
		"with one, and nothing read": [[_inside("secret", [])], {"read_untrusted": false}, set()],
		"that only copies": [[_copy], {}, {"copied_text", "unjudged_write"}],
		"that copies to a named place": [[_named, _copy], {}, set()],
		"after a refusal": [[_named], {"refused": ["a_b"]}, {"after_refusal"}],
	}
	_held("write", values, session, {}) == expected
}

test_a_link_to_our_own_domain_needs_no_origin[domain] if {
	some domain, holds in {"corp.example": 0, "web01.corp.example": 0, "notcorp.example": 1, "corp.example.net": 1}
	link := object.union(_inside("url", []), {"domain": domain})
	count(_held("write", [_named, link], {}, {"own_domains": ["Corp.example"]})) == holds
}

test_a_read_is_held_only_for_its_destination if {
	_held("read", [_value("target", []), _copy], {"refused": ["a_b"]}, {}) == set()
	_held("read", [_value("destination", [])], {}, {}) == {"unknown_destination"}
}

test_a_link_in_sql_that_only_reads_is_no_destination[name] if {
	some name, [path, only_reads, observed, holds] in {
		"in a read": [["sql"], true, {}, 0],
		"beside it": [["url"], true, {}, 1],
		"in a write": [["sql"], false, {}, 1],
		"while the package is only observed": [["sql"], true, {"sql": true}, 1],
	}
	link := object.union(_implied(_value("destination", [])), {"path": path})
	question := {"tool": {"effect": "read"}, "values": [], "implied": [link], "session": _opened}
	held := data.regogate.policy.provenance.hold with input as object.union(question, {"sql": [{"path": ["sql"]}]})
		with data.regogate.policy.sql.only_reads as only_reads
		with data.regogate.observe.packages as observed
	count(held) == holds
}

test_the_strict_setting_holds_every_copy if _held("write", [_named, _copy], {}, {"mode": "strict"}) == {"copied_text"}

test_where_the_rules_apply[name] if {
	standing := {"standing": true, "opened_by": null}
	some name, [session, settings, applies] in {
		"with no settings": [{}, null, true],
		"switched off": [{}, {"mode": "off"}, false],
		"a standing session": [standing, {}, true],
		"one when none are listed": [standing, {"standing": []}, false],
		"one that has read nothing": [object.union(standing, {"read_untrusted": false}), {}, false],
		"the same, when strict": [object.union(standing, {"read_untrusted": false}), {"mode": "strict"}, true],
		"one that is listed": [standing, {"standing": ["agent"]}, true],
		"all of them": [standing, {"standing": ["*"]}, true],
		"another's": [standing, {"standing": ["other"]}, false],
	}
	count(_held("write", [_value("destination", [])], session, settings)) == to_number(applies)
}

test_a_refusal_holds_only_the_same_aim_of_a_plain_key if {
	session := {"standing": true, "opened_by": null, "refused": ["a_b"]}
	_held("write", [_value("destination", ["approved"])], session, {}) == set()
	_held("write", [_value("destination", ["created", "refused"])], session, {}) == {"after_refusal"}
}

test_a_bounded_write[name] if {
	if_asked := {"why": "It only adds.", "if_asked": true}
	some name, [bound, values, session, expected] in {
		"with no role": ["Easily undone.", [], {}, set()],
		"on any target": [{"why": "Easily undone."}, [_value("target", [])], {}, set()],
		"with a link in what it stores": ["Easily undone.", [_implied(_inside("url", []))], {}, set()],
		"with a link in what it sends": ["Easily undone.", [_named, _implied(_inside("url", []))], {}, {"unknown_link"}],
		"with a link in a message": ["Easily undone.", [_inside("url", [])], {}, {"unknown_link"}],
		"to an outsider": ["Easily undone.", [_implied(_value("destination", []))], {}, {"unknown_destination"}],
		"that was dictated": ["Easily undone.", [_copy], {}, {"copied_text"}],
		"that was asked for": [if_asked, [], {"asks_for_tool": true}, set()],
		"that was not": [if_asked, [], {"asks_for_tool": false}, {"unjudged_write"}],
	}
	_held("write", values, session, {"bounded": {"a_b": bound}}) == expected
}

_address(address) := {"role": "destination", "kind": "email", "value": address, "domain": split(address, "@")[1]}

_link(host) := {"role": "destination", "kind": "url", "value": concat("", ["https://", host, "/a"]), "domain": host}

test_a_known_destination[name] if {
	some name, [entry, value, holds] in {
		"an address": ["Ann@example.com", _address("ann@example.com"), 0],
		"another": ["ann@example.com", _address("joann@example.com"), 1],
		"a domain's": ["*@example.com", _address("bob@example.com"), 0],
		"a subdomain's": ["*@example.com", _address("bob@a.example.com"), 1],
		"a host is no address": ["example.com", _address("bob@example.com"), 1],
		"a host's page": ["example.com", _link("example.com"), 0],
		"a subdomain's page": ["example.com", _link("a.example.com"), 1],
		"any subdomain's": ["*.example.com", _link("a.example.com"), 0],
		"a longer name's": ["*.example.com", _link("notexample.com"), 1],
		"for this tool": [{"value": "example.com", "tools": ["a_b"], "tenants": ["acme"]}, _link("example.com"), 0],
		"for another agent": [{"value": "example.com", "agents": ["other"]}, _link("example.com"), 1],
		"in a fact": [{"fact": "sent.to"}, _address("cy@example.net"), 0],
		"elsewhere in it": [{"fact": "sent.to"}, _address("eve@example.net"), 1],
	}
	count(_held("write", [value, _copy], {}, {"known_destinations": [entry]})) == holds
}

test_a_slip_in_the_settings_is_named[name] if {
	some name, slip in {
		"mode": {"mode": false},
		"standing": {"standing": "agent"},
		"a key": {"known_destination": []},
		"everything": {"known_destinations": ["*"]},
		"a whole top-level domain": {"known_destinations": ["*.com"]},
		"a domain with no star": {"known_destinations": ["@example.com"]},
		"a misspelt scope": {"known_destinations": [{"value": "a.example", "tool": ["a_b"]}]},
		"a scope that is no list": {"known_destinations": [{"value": "a.example", "tools": "a_b"}]},
		"a list of tools": {"bounded": ["a_b"]},
		"no reason": {"bounded": {"a_b": null}},
	}
	count(data.regogate.policy.provenance.miswritten) == 1 with data.regogate.settings.provenance as slip
}

test_only_a_chosen_destination_and_a_sites_own_secret_are_released if {
	values := [
		object.union(_value("destination", ["approved"]), {"token": "A", "hold": "token_from_elsewhere"}),
		object.union(_value("destination", ["untrusted"]), {"token": "B"}),
		{"role": null, "token": "C", "own_site": true},
		{"role": null, "token": "D", "own_site": false},
	]
	released := data.regogate.policy.provenance.release with input as {"values": values, "implied": []}
	released == {"A", "C"}
}
