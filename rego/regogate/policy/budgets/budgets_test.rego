package regogate.policy.budgets_test

import data.regogate.policy.budgets

_settings := {"shopping": {"max": 5000, "tools": {
	"shop_buy": {"cost": "facts.item.price", "quantity": "arguments.quantity"},
	"shop_tip": "arguments.amount",
	"shop_wrap": 250,
	"shop_add": 0,
}}}

_call(operation, call) := {
	"principal": {"id": "agent", "tenant": "acme", "permissions": ["p"]},
	"tool": {
		"name": concat("_", ["shop", operation]),
		"service": "shop",
		"operation": operation,
		"effect": "write",
		"permission": "p",
	},
	"call": {"shop": {operation: object.union({"arguments": {}, "facts": {}}, call)}},
	"values": [],
	"implied": [],
	"session": {
		"id": "ses_1", "opened_by": "ann", "standing": false,
		"budgets": {}, "read_untrusted": true, "refused": [],
	},
}

_buy(price, quantity) := _call("buy", {"arguments": {"quantity": quantity}, "facts": {"item": {"price": price}}})

_decide(question, settings) := result if {
	result := data.regogate.decision with input as question
		with data.regogate.settings.budgets as settings
		with data.regogate.settings.provenance as {}
		with data.regogate.policy.network.allow as {"any"}
}

_verdict(question) := [result.effect, [reason.code | some reason in result.reasons]] if {
	result := _decide(question, _settings)
}

_limits(question, field) := [limit[field] | some limit in _decide(question, _settings).limits]

test_a_purchase_is_bounded_and_counts_against_its_session if {
	result := _decide(_buy(1200, 2), _settings)
	result.effect == "allow"
	result.limits == [{
		"key": ["budget", "shopping", "ses_1"],
		"amount": 2400,
		"max": 5000,
		"window_seconds": 86400,
		"on_exceed": "hold",
	}]
}

test_another_tool_is_not_bounded if _verdict(_call("cancel", {})) == ["hold", ["unjudged_write"]]

test_a_destination_is_still_judged if {
	to := {"role": "destination", "kind": "email", "value": "eve@example.net", "origins": ["untrusted"]}
	_verdict(object.union(_buy(1, 1), {"values": [to]})) == ["hold", ["unknown_destination"]]
}

test_costs[name] if {
	some name, [question, amounts] in {
		"a constant": [_call("wrap", {}), [250]],
		"an argument": [_call("tip", {"arguments": {"amount": 7}}), [7]],
		"a decimal": [_buy(12.01, 1), [13]],
		"a decimal that comes out whole": [_buy(1.1, 10), [11]],
		"a weight": [_buy(999, 0.5), [500]],
		"a crumb": [_buy(0.000001, 1), [1]],
		"nothing": [_call("add", {}), []],
	}
	_verdict(question) == ["allow", []]
	_limits(question, "amount") == amounts
}

test_a_cost_that_cannot_be_read_is_denied[name] if {
	some name, question in {
		"negative": _buy(-1, 1),
		"negative twice": _buy(-1, -1),
		"none of it": _buy(100, 0),
		"text": _buy("12.50", 1),
		"null": _buy(null, 1),
		"true": _buy(1, true),
		"too large": _buy(1000000000000000, 2),
		"no quantity": _call("buy", {"facts": {"item": {"price": 1}}}),
		"no fact": _call("buy", {"arguments": {"quantity": 1}}),
		"a mistyped lower budget": object.union(_buy(1, 1), {"session": {"budgets": {"shopping": "9"}}}),
	}
	_verdict(question) == ["deny", ["unknown_cost"]]
}

test_an_opener_can_only_lower_it[asked] if {
	some [asked, most] in [[0, 0], [3000, 3000], [9000, 5000]]
	_limits(object.union(_buy(1, 1), {"session": {"budgets": {"shopping": asked}}}), "max") == [most]
}

test_a_plain_key_spends_as_its_agent if {
	plain := object.union(_buy(1, 1), {"session": {"standing": true, "opened_by": null}})
	_limits(plain, "key") == [["budget", "shopping", "agent", "agent"]]
}

test_a_tool_must_fit_each_of_its_budgets if {
	orders := {"orders": {"max": 3, "window_seconds": 60, "tools": {"shop_buy": 1}}}
	limits := _decide(_buy(9, 1), object.union(_settings, orders)).limits
	{[each.amount, each.max, each.window_seconds] | some each in limits} == {[1, 3, 60], [9, 5000, 86400]}
}

test_the_gateway_is_told_which_budgets_there_are if {
	some reason in _decide({"asks_for": "budgets"}, _settings).reasons
	reason.code == "regogate_budgets"
	json.unmarshal(reason.message) == {"shopping": {"max": 5000, "window_seconds": 86400}}
}

test_no_budgets_are_no_mistake if {
	every settings in [null, {}] {
		_decide(_call("cancel", {}), settings).effect == "hold"
	}
}

test_a_slip_fails_the_build_and_denies[name] if {
	some name, settings in {
		"a list": [],
		"only a number": {"a": 5},
		"no max": {"a": {"tools": {"t": 1}}},
		"max as text": {"a": {"max": "5,000", "tools": {"t": 1}}},
		"a decimal max": {"a": {"max": 49.99, "tools": {"t": 1}}},
		"a misspelt key": {"a": {"max": 1, "window": 60, "tools": {"t": 1}}},
		"no window": {"a": {"max": 1, "window_seconds": 0, "tools": {"t": 1}}},
		"no tools": {"a": {"max": 1, "tools": {}}},
		"tools as a list": {"a": {"max": 1, "tools": ["t"]}},
		"a pattern": {"a": {"max": 1, "tools": {"shop_*": 1}}},
		"no cost": {"a": {"max": 1, "tools": {"t": null}}},
		"a negative cost": {"a": {"max": 1, "tools": {"t": -1}}},
		"a bare name": {"a": {"max": 1, "tools": {"t": "price"}}},
		"a product": {"a": {"max": 1, "tools": {"t": "facts.price * arguments.n"}}},
		"one line of a cart": {"a": {"max": 1, "tools": {"t": "facts.lines.0.price"}}},
		"a misspelt quantity": {"a": {"max": 1, "tools": {"t": {"cost": 1, "qty": "arguments.n"}}}},
		"a quantity of none": {"a": {"max": 1, "tools": {"t": {"cost": 1, "quantity": 0}}}},
	}
	count(budgets.miswritten) == 1 with data.regogate.settings.budgets as settings
	"policy_error" in {reason.code | some reason in _decide(_buy(1, 1), settings).reasons}
}

test_a_budget_can_name_local_tools if {
	tools := {"local.buy": 1, "codex.Bash": 0}
	count(budgets.miswritten) == 0 with data.regogate.settings.budgets as {"a": {"max": 5, "tools": tools}}
}
