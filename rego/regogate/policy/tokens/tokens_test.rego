package regogate.policy.tokens_test

import data.regogate.policy.tokens

_values := [
	{"token": "IP_a", "returned_by": ["files"]},
	{"token": "IP_b", "returned_by": ["crm", "files"]},
	{"token": "IP_c", "returned_by": ["crm"]},
	{"token": "IP_d", "returned_by": "files"},
	{"token": null, "role": "target"},
]

_released(receivers) := result if {
	result := tokens.release with input as {"tool": {"executor": "git"}, "values": _values}
		with data.regogate.settings.tokens as {"receivers": receivers}
}

_mistakes(settings) := result if {
	result := tokens.miswritten with data.regogate.settings.tokens as settings
}

test_an_executor_receives_what_its_listed_sources_returned[name] if {
	some name, [receivers, expected] in {
		"nothing listed": [{}, set()],
		"one source": [{"git": ["files"]}, {"IP_a", "IP_b"}],
		"the other way round": [{"files": ["git"]}, set()],
		"another receiver": [{"fetch": ["*"]}, set()],
		"any source": [{"git": ["*"]}, {"IP_a", "IP_b", "IP_c"}],
		"any receiver": [{"*": ["crm"]}, {"IP_b", "IP_c"}],
		"both lines": [{"*": ["crm"], "git": ["files"]}, {"IP_a", "IP_b", "IP_c"}],
		"a miswritten list": [{"git": {"not": "files"}}, set()],
	}
	_released(receivers) == expected
}

test_well_written_settings_pass[name] if {
	some name, settings in {
		"no key": {},
		"no receiver": {"receivers": {}},
		"names and stars": {"receivers": {"git": ["files", "*"], "*": []}},
	}
	_mistakes(settings) == set()
}

test_miswritten_settings_are_reported[name] if {
	some name, settings in {
		"a list": ["git"],
		"false": false,
		"a misspelt key": {"recievers": {}},
		"a list of receivers": {"receivers": ["git"]},
		"nothing after the key": {"receivers": null},
		"a bare name": {"receivers": {"git": "files"}},
		"a number": {"receivers": {"git": [1]}},
		"a pattern": {"receivers": {"git": ["file*"]}},
		"no comma": {"receivers": {"git": ["files crm"]}},
	}
	count(_mistakes(settings)) == 1
}

test_only_a_local_caller_that_may_reveal_receives_any_token if {
	asked := {"tool": {"local": true}, "principal": {"permissions": ["local.reveal"]}, "values": _values}
	tokens.release == {"IP_a", "IP_b", "IP_c", "IP_d"} with input as asked
	count(tokens.release) == 0 with input as object.union(asked, {"tool": {"local": false}})
	count(tokens.release) == 0 with input as object.union(asked, {"principal": {"permissions": ["local.call"]}})
}
