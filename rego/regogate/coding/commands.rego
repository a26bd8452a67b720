package regogate.coding

import data.regogate.coding.lists

_doubts contains ["unclear_command", concat(", ", [reason | some reason in _script.unknown])] if {
	_tool.does == "run"
	count(_script.unknown) > 0
}

_doubts contains ["unclear_command", "it could not be read"] if {
	_tool.does == "run"
	not _is_read
}

_doubts contains ["unclear_command", "it sets a variable that programs may read"] if {
	_tool.does == "run"
	some name in _script.variables
	not regex.match(`^([a-z][a-z0-9]*|[A-Z])$`, name)
}

# The disk was looked at before any of it ran.
_doubts contains ["unclear_command", "it changes files, and also searches them or has a glob"] if {
	_tool.does == "run"
	some [written, "write"] in _uses
	not startswith(written.value, "/dev/")
	some entry in input.paths
	true in {entry.word.is_glob, object.get(entry, "search", "") == "disk"}
}

_doubts contains doubt if {
	_tool.does == "run"
	some index, _ in _commands
	doubt := _doubt_about(index)
}

_is_read if {
	is_string(_arguments.command)
	is_array(_script.unknown)
	is_array(_commands)
	every value in object.filter(_arguments, ["dir_path", "directory", "workdir"]) {
		_is_a_plain_folder(value)
	}
}

_is_a_plain_folder(value) if value == null

_is_a_plain_folder(value) if {
	is_string(value)
	not regex.match(`%[0-9a-fA-F]{2}|^[@~\s]|^file:|\s$`, value)
}

_doubt_about(index) := ["unlisted_command", _quoted(_commands[index].name, "A command")] if {
	not _is_listed(index)
} else := ["unclear_command", "it has a value that is known only when it runs"] if {
	not _is_written_out(index)
} else := ["unlisted_command", _quoted(_commands[index].name, "A command")] if {
	not _runs_plainly(index)
}

_is_listed(index) if _is_a_line(index)

_is_listed(index) if {
	command := _commands[index]
	regex.replace(command.program.value, `^/(usr/(local/)?|opt/homebrew/)?bin/`, "") == command.name
	not command.program.glob
	parsed := _parsed[index]
	not parsed.spec.unlisted
	not _only_wraps(parsed.spec, command)
	_has_listed_options(parsed)
	_has_listed_operands(parsed.spec, [word.text | some word in _with_role(parsed, {"operand"})])
	_has_plain_scripts(parsed)
	_only_lists(parsed)
	_copies_one_file(index)
	_patches_named_files(index)
}

_only_wraps(spec, command) if {
	spec.wraps
	not command.wraps
}

_is_a_line(index) if {
	command := _commands[index]
	words := array.concat([command.program], command.arguments)
	line := concat("", [concat("", [replace(_text(word), " ", "\t"), " "]) | some word in words])
	some listed in _lines
	_is_the_line(listed, line)
}

_lines := array.concat(lists.commands.lines, _listed("commands"))

_is_the_line(listed, line) if line == concat("", [listed, " "])

_is_the_line(listed, line) if {
	endswith(listed, " *")
	startswith(line, trim_suffix(listed, "*"))
}

_has_listed_options(parsed) if parsed.spec.prints

_has_listed_options(parsed) if {
	every word in parsed.words {
		word.role != "unknown"
		not _may_be_an_option(word)
	}
}

# If the option before it took no value after all, it would be one.
_may_be_an_option(word) if {
	word.role == "value"
	word.looks != "operand"
	not regex.match(`^-[0-9]+[a-zA-Z]?$`, word.text)
	word.option != "-e"
}

_may_be_an_option(word) if word.looks in {"takes", "end"}

_has_listed_operands(spec, operands) if {
	count(operands) <= object.get(spec, "most", count(operands))
	regex.match(object.get(spec, "first", ""), concat("", array.slice(operands, 0, 1)))
	every operand in operands {
		regex.match(object.get(spec, "each", ""), operand)
	}
}

_only_lists(parsed) if not parsed.spec.lists

_only_lists(parsed) if _with_role(parsed, {"operand"}) == []

_only_lists(parsed) if {
	some word in _with_role(parsed, {"flag"})
	_has(parsed.spec.lists, word.text)
}

_copies_one_file(index) if not _parsed[index].spec.copies

# A link that is moved can come to lead anywhere, and a folder takes names that the command does not show.
_copies_one_file(index) if {
	[source, target] := _files[index]
	every entry in _entries(index, source.text) {
		entry.kind == "file"
	}
	every entry in _entries(index, target.text) {
		entry.resolved
		count(entry.places) == 1
		not entry.kind == "folder"
	}
	not endswith(target.text, "/")
}

_patches_named_files(index) if not _parsed[index].spec.patches

_patches_named_files(index) if {
	command := _commands[index]
	not command.piped
	count(command.arguments) + count(command.redirections) == 1
	some entry in input.paths
	entry.word.in_patch
	index in entry.word.commands
}

_is_written_out(index) if {
	command := _commands[index]
	every folder in command.directories {
		_is_one_word(_word(folder))
	}
	every word in _parsed[index].words {
		_is_clear(index, word)
	}
	every word in _files[index] {
		_is_resolved(index, word)
	}
	every redirection in command.redirections {
		_is_a_clear_redirection(index, redirection)
	}
	count(_entries(index, ".")) > 0
}

_is_clear(_, word) if _is_one_word(word)

_is_clear(index, word) if {
	word.is_glob
	count(_entries(index, word.text)) > 0
	every entry in _entries(index, word.text) {
		_expands_harmlessly(index, word, entry)
	}
}

_is_clear(index, word) if _stands_for_files(index, word)

# What a command prints is judged with that command. Unquoted, it would be matched against files.
_is_clear(index, word) if {
	_parsed[index].spec.prints
	regex.match(`^("[^"\\]*"|\$[\w?]+)$`, word.text)
	known := sprintf(`\$(\?|(%s)\b|\{(%s)\}|\([^(])`, [lists.commands.printable, lists.commands.printable])
	not regex.match(`[$\x60]`, regex.replace(word.text, known, ""))
}

_expands_harmlessly(_, _, entry) if {
	is_array(entry.places)
	not entry.matches
}

# It becomes several words, so it must stand where any number may.
_expands_harmlessly(index, word, entry) if {
	spec := _parsed[index].spec
	count(object.keys(spec) & {"most", "first", "each", "patches"}) == 0
	not spec.operands == "write"
	word in array.concat(_files[index], [word | spec.prints])
	not _is_the_pattern(index, word)
	not strings.any_prefix_match(entry.matches, "-")
}

_is_the_pattern(index, word) if {
	parsed := _parsed[index]
	parsed.words[_pattern_at(parsed)] == word
}

_is_resolved(index, word) if count(_entries(index, word.text)) > 0

_is_resolved(index, word) if _stands_for_files(index, word)

_is_resolved(index, word) if {
	word.text == ""
	_parsed[index].spec.operands == "list"
}

_stands_for_files(index, word) if {
	not word.is_known
	regex.match(`^<\([^()]*\)$`, word.text)
	_is_a_reader(index, word)
}

_stands_for_files(index, word) if {
	not word.is_known
	word.text in {"{}", "…"}
	_is_a_reader(index, word)
	index in _fed
}

_is_a_reader(index, word) if {
	word.role == "operand"
	not _is_the_pattern(index, word)
	spec := _parsed[index].spec
	count(object.keys(spec) & {"unlisted", "most", "first", "each"}) == 0
	spec.operands in {"read", "list"}
}

_is_a_clear_redirection(_, redirection) if {
	redirection.mode in {"descriptor", "text"}
	is_string(redirection.target.value)
}

_is_a_clear_redirection(index, redirection) if {
	redirection.mode in {"read", "write"}
	not redirection.target.glob
	count(_entries(index, redirection.target.value)) > 0
}

_runs_plainly(index) if {
	command := _commands[index]
	not command.background
	every name, word in command.environment {
		is_string(word.value)
		regex.match(lists.commands.environment, concat("=", [name, word.value]))
	}
}

_uses contains [entry, does] if {
	some index, words in _files
	does := _does(index)
	some word in words
	some entry in _entries(index, word.text)
}

_uses contains [entry, "list"] if {
	some index, parsed in _parsed
	not parsed.spec.operands == "text"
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

# With `name/..`, `mkdir -p` makes that folder on its way.
_doubts contains ["outside_workspace", ""] if {
	some [entry, "write"] in _uses
	regex.match(`(^|/)([^/.]|\.[^/.]|\.\.[^/])[^/]*/(\.?/)*\.\.(/|$)`, entry.value)
}

_does(index) := "read" if {
	_parsed[index].name == "find"
	true in {_commands[index].wraps, count(_fed) > 0, count(_with_role(_parsed[index], {"unknown"})) > 0}
} else := _parsed[index].spec.operands
