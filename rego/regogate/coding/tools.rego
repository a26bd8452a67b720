package regogate.coding

import data.regogate.coding.lists

_doubts contains ["unlisted_tool", _quoted(input.tool.operation, "of this name")] if not _is_a_known_call

_doubts contains ["outside_workspace", "A path"] if {
	_tool.does in {"read", "write", "list", "search"}
	not _names_its_files
}

_doubts contains ["unnamed_link", ""] if {
	_tool.does == "fetch"
	not _fetches_the_users_links
}

_uses contains [entry, does] if {
	_tool.does in {"read", "write", "list", "search"}
	does := replace(_tool.does, "search", "read")
	some entry in input.paths
}

# Another server's tool waits anyway, but must not be approved for a credential file.
_uses contains [entry, "unknown"] if {
	not _tool
	some entry in input.paths
	not entry.word
}

_searches contains {
	"entries": [entry | some entry in input.paths],
	"kinds": {"file", "unseen"} | {kind | _tool.follows; some kind in _links},
	"skips": {skip | some skip in _tool.skips; not _tool_has_a_glob},
	"includes": array.concat(_tool_globs, [each | some each in _of_type(_arguments.type)]),
} if {
	_tool.does == "search"
}

# Claude Code splits its `glob` at spaces and commas. A glob brings back what is ignored.
_tool_globs := [include |
	some name, parts in {"glob": `([^\s,{]|\{[^}]*\}?)+`, "include_pattern": `(?s).+`}
	is_string(_arguments[name])
	some part in regex.find_n(parts, _arguments[name], -1)
	not startswith(part, "!")
	include := {true: "*", false: part}[regex.match(`!\S*,`, _arguments[name])]
]

_tool_has_a_glob if count(_tool_globs) > 0

_is_a_known_call if {
	_tool.does == "bookkeeping"
	not _tool.arguments
}

_is_a_known_call if {
	is_string(_tool.arguments)
	known := {name | some name in split(_tool.arguments, " ")} | {"wait_for_previous"}
	every value in object.remove(_arguments, known) {
		value in {false, null, ""}
	}
}

_names_its_files if {
	count(input.paths) > 0
	not _may_edit_another_file
	every value in object.filter(_arguments, ["file_path", "notebook_path", "path", "dir_path"]) {
		_is_a_plain_path(value)
	}
	every pattern in _tool_patterns {
		is_string(pattern)
		not regex.match(`\.\.|\\|[{,(|]\s*[/~.]|^[~@\s]`, pattern)
	}
}

_is_a_plain_path(value) if value in {null, ""}

# Gemini CLI decodes a path, and drops an `@` before it.
_is_a_plain_path(value) if {
	is_string(value)
	not regex.match(`%[0-9a-fA-F]{2}|^@`, value)
}

_tool_patterns contains _arguments.pattern if _tool.does == "list"

_tool_patterns contains pattern if some pattern in _arguments.include

# For a relative path that leads nowhere, Gemini CLI looks for a file whose path ends that way.
_may_edit_another_file if {
	input.tool.operation == "replace"
	some entry in input.paths
	not startswith(entry.value, "/")
	not entry.kind
}

_fetches_the_users_links if {
	links := {link | is_string(_arguments.prompt); some link in regex.find_n(`\S*://\S*`, _arguments.prompt, -1)}
	fetched := {_arguments.url | _arguments.url} | {trim_right(link, ".,;:!?") | some link in links; not _arguments.url}
	count(fetched) > 0
	fetched - {value.value | some value in input.implied; "user" in value.origins} == set()
}

_of_type(name) := [concat("", ["*", ending]) | some ending in split(lists.files.source[name], " ")] if {
	lists.files.source[name]
} else := ["*" | is_string(name); name != ""]
