package regogate.policy.coding

miswritten contains "coding must have keys, as in `coding: {commands: [make test]}`" if {
	not type_name(data.regogate.settings.coding) in {"object", "null"}
	_ = data.regogate.settings.coding
}

miswritten contains sprintf("coding has no setting `%s`; it has enabled, %s", [key, known]) if {
	some key in ((object.keys(_given) - object.keys(_forms)) - {"enabled"})
	known := concat(", ", sort(object.keys(_forms)))
}

miswritten contains "coding.enabled must be true or false" if type_name(_given.enabled) != "boolean"

miswritten contains sprintf("coding.%s must be a list", [key]) if {
	some key in object.keys(_forms)
	not type_name(object.get(_given, key, [])) in {"array", "null"}
}

miswritten contains sprintf("coding.%s, entry %d: write %s", [key, place + 1, form.advice]) if {
	some key, form in _forms
	is_array(_given[key])
	some place, entry in _given[key]
	not _has_the_form(entry, form)
}

default _given := {}

_given := data.regogate.settings.coding if is_object(data.regogate.settings.coding)

_forms := {
	"commands": {
		"pattern": `^[\w./+-]+( [^\s*"'$;&|<>\x60\\]+)*( \*)?$`,
		"advice": "one command with no quotes, such as `make test`, with ` *` at its end for any further arguments",
	},
	"denied_commands": {
		"pattern": `^[\w.+-]+( [^\s*"'$;&|<>\x60\\]+)*$`,
		"advice": "a program's name and any words that it must have, such as `terraform destroy`, with no `*`",
	},
	"credentials": {
		"pattern": `^(~?(/\.?[^/*\\.][^/*\\]*)+|[^/!~\s\\?{,][^\\?{,]*)$`,
		"advice": "a path from `/` or `~/` with no `*`, or a name such as `*.license`",
	},
	"not_credentials": {"pattern": `^[^/!~\s\\?{,][^\\?{,]*$`, "advice": "the end of a path, such as `tests/*.pem`"},
	"tools": {"pattern": `^[\w.:-]+\*?$`, "advice": "a tool's name as the agent has it, which may end with `*`"},
	"gateway_servers": {"pattern": `^[\w-]+$`, "advice": "the name of an MCP server"},
}

_has_the_form(entry, form) if {
	is_string(entry)
	regex.match(form.pattern, entry)
	not regex.match(`\*\*|//|\s$|(^|/)\.\.(/|$)|/\./`, entry)
}
