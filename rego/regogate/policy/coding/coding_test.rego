package regogate.policy.coding_test

import data.regogate.policy.coding

test_other_calls_are_left_alone if {
	_verdict(object.remove(_shell(["ls"]), ["local"]), {}) == []
}

test_it_can_be_switched_off if {
	_verdict(_shell(["make"]), {}) == ["allow", "unlisted_command"]
	_verdict(_shell(["make"]), {"enabled": false}) == []
}

test_a_listed_command_runs_with_just_its_words if {
	_verdict(_shell(["make", "test"]), {"commands": ["make test"]}) == ["allow"]
	_verdict(_shell(["make", "test", "deploy"]), {"commands": ["make test"]}) == ["allow", "unlisted_command"]
	_verdict(_shell(["make", "test", "deploy"]), {"commands": ["make test *"]}) == ["allow"]
}

test_a_denied_command_is_denied_with_any_other_words if {
	settings := {"commands": ["terraform *"], "denied_commands": ["terraform destroy"]}
	_verdict(_shell(["terraform", "-chdir=a", "destroy"]), settings) == ["allow", "denied_command"]
	_verdict(_shell(["terraform", "plan"]), settings) == ["allow"]
}

test_listed_tools_and_the_gateways_own_run if {
	_verdict(_call("mcp__docs__find", {}), {}) == ["allow", "unlisted_tool"]
	_verdict(_call("mcp__docs__find", {}), {"tools": ["mcp__docs__*"]}) == ["allow"]
	_verdict(_call("WebSearch", {}), {"tools": ["WebSearch"]}) == ["allow"]
	_verdict(_call("mcp__gate__pay", {}), {"gateway_servers": ["gate"]}) == ["allow"]
}

test_credentials_can_be_added_and_taken_away if {
	every entry in ["prod.yaml", "~/shop/prod.yaml", "/home/ann/shop"] {
		_verdict(_shell(["cat", "prod.yaml"]), {"credentials": [entry]}) == ["allow", "credential_file"]
	}
	_verdict(_shell(["cat", ".env.test"]), {}) == ["allow", "credential_file"]
	_verdict(_shell(["cat", ".env.test"]), {"not_credentials": [".env.test"]}) == ["allow"]
}

test_a_search_takes_the_users_credentials_to_be_there if {
	every entry in ["prod.yaml", "~/shop/prod.yaml"] {
		_verdict(_search({}), {"credentials": [entry]}) == ["allow", "wide_search"]
		_verdict(_search({"glob": "*.py"}), {"credentials": [entry]}) == ["allow"]
	}
	_verdict(_search({}), {"credentials": ["~/elsewhere"]}) == ["allow"]
}

test_a_search_waits_for_what_nobody_looked_at if {
	unseen := [{"name": "big/", "place": "/home/ann/shop/big", "kind": "unseen", "skipped": []}]
	_verdict(_seeing({}, unseen), {}) == ["allow", "wide_search"]
	_verdict(_seeing({"type": "py"}, unseen), {}) == ["allow"]
	_verdict(json.remove(_search({}), ["paths/0/sensitive"]), {}) == ["allow", "wide_search"]
}

test_a_shell_call_that_was_not_read_waits if {
	_verdict(_call("Bash", {"command": "ls"}), {}) == ["allow", "unclear_command"]
}

test_miswritten_settings_are_named if {
	mistakes := [
		0, {"comands": []}, {"enabled": "no"}, {"commands": "make"}, {"commands": ["make; ls"]},
		{"commands": ["*"]}, {"credentials": ["~/*.pem"]}, {"tools": ["*"]}, {"denied_commands": [1]},
	]
	every settings in mistakes {
		count(coding.miswritten) == 1 with data.regogate.settings.coding as settings
	}
	right := {"commands": ["./gradlew test *"], "credentials": ["~/.config/a", "*.license"], "tools": null}
	count(coding.miswritten) == 0 with data.regogate.settings.coding as right
}

_verdict(question, settings) := sort({"allow" | some _ in sets[0]} | {reason.code | some reason in sets[1]}) if {
	sets := [coding.allow, union({coding.deny, coding.hold})] with input as question
		with data.regogate.settings.coding as settings
}

_call(tool, arguments) := {
	"tool": {"local": true, "operation": tool},
	"call": {"local": {tool: {"arguments": arguments}}},
	"local": {"hook": "claude-code", "cwd": "/home/ann/shop", "project": "/home/ann/shop", "home": "/home/ann"},
}

_shell(words) := object.union(_call("Bash", {"command": concat(" ", words)}), {
	"shell": [{"path": ["command"], "unknown": [], "variables": [], "commands": [{
		"name": words[0],
		"program": {"value": words[0]},
		"arguments": [{"value": word} | some word in array.slice(words, 1, count(words))],
		"environment": {},
		"redirections": [],
		"wrappers": [],
		"directories": [{"value": "."}],
	}]}],
	"paths": [object.union(_path(word), {"word": {"commands": [0], "in_patch": false, "is_glob": false}}) |
		some word in array.concat(["."], words)
	],
})

_search(arguments) := _seeing(arguments, [])

_seeing(arguments, sensitive) := object.union(
	_call("Grep", arguments),
	{"paths": [object.union(_path("."), {"kind": "folder", "search": "disk", "sensitive": sensitive})]},
)

_path(name) := {"value": name, "resolved": true, "absolute": place, "places": [place], "links": []} if {
	place := trim_suffix(concat("/", ["/home/ann/shop", name]), "/.")
}
