package regogate.coding

# What a script does at each of its paths.
_uses contains [entry, does] if {
	some index, words in _files
	some word in words
	does := _does(index, word)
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

_does(index, word) := "read" if {
	_parsed[index].name == "find"
	true in {_commands[index].wraps, count(_fed) > 0, count(_with_role(_parsed[index], {"unknown"})) > 0}
} else := "unknown" if {
	count(object.keys(_parsed[index].spec) & {"unlisted", "subcommands"}) > 0
} else := "unknown" if {
	_parsed[index].spec.operands == "read"
	true in {word.role == "value", count([1 | _is_the_pattern(index, word)]) == 1}
} else := _parsed[index].spec.operands
