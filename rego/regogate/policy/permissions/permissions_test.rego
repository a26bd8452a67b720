package regogate.policy.permissions_test

import data.regogate.policy.permissions

test_the_permission_of_the_tool_passes if {
	count(permissions.deny) == 0 with input as {"principal": {"permissions": ["a.b"]}, "tool": {"permission": "a.b"}}
}

test_anything_else_is_denied[name] if {
	some name, call in {
		"another permission": {"principal": {"permissions": ["a.c"]}, "tool": {"permission": "a.b"}},
		"no permissions": {"principal": {}, "tool": {"permission": "a.b"}},
		"a tool that names none": {"principal": {"permissions": ["a.b"]}, "tool": {}},
	}
	denials := permissions.deny with input as call
	[reason.code | some reason in denials] == ["missing_permission"]
}
