package regogate.coding

# What a script does at each of its paths.
_uses contains [entry, does] if {
	some index, words in _files
	does := _does(index)
	some word in words
	some entry in _entries(index, word.text)
}

_uses contains [entry, "list"] if {
	some index, parsed in _parsed
	_uses_its_folder(parsed)
	some entry in _entries(index, ".")
}

_uses contains [entry, "list"] if {
	some entry in input.paths
	entry.word.is_glob
	entry.matches
}

_uses contains [entry, redirection.mode] if {
	some index, command in _commands
	some redirection in command.redirections
	redirection.mode in {"read", "write"}
	some entry in _entries(index, _text(redirection.target))
}

_uses contains [entry, "write"] if {
	some entry in input.paths
	entry.word.in_patch
}

_uses_its_folder(parsed) if parsed.spec.operands != "text"

_uses_its_folder(parsed) if parsed.spec.subcommand

_does(index) := "read" if {
	_parsed[index].name == "find"
	true in {_commands[index].wraps, count(_fed) > 0, count(_with_role(_parsed[index], {"unknown"})) > 0}
} else := "unknown" if {
	count(object.keys(_parsed[index].spec) & {"unlisted", "subcommands"}) > 0
} else := _parsed[index].spec.operands
