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
	not regex.match(`^([a-z][a-z0-9_]*|[A-Z])$`, replace(name, "npm_", "NPM"))
}

# The words of an assignment, a `for` or a `case` are no command's, but `set -x` or `${a?$B}` prints them.
_doubts contains ["unclear_command", "it reads a variable from the environment"] if {
	_tool.does == "run"
	is_string(_arguments.command)
	text := regex.replace(concat(" ", {_arguments.command} | _inner_scripts), `\\+\n`, "")
	true in {count(_script.variables) > 0, regex.match(`\bcase\s`, text)}
	own := {name | some name in _script.variables; regex.match(lists.commands.own_variables, name)}
	rest := regex.replace(text, _printable, " ")
	some [_, name] in regex.find_all_string_submatch_n(`\$\{?#?([A-Za-z_]\w*)`, rest, -1)
	not name in own
}

# The disk was looked at before any of it ran.
_doubts contains ["unclear_command", "it changes files, and also searches them or has a glob"] if {
	_tool.does == "run"
	some [written, "write"] in _uses
	not startswith(written.value, "/dev/")
	some entry in input.paths
	true in {entry.word.is_glob, object.get(entry, "search", "") in {"disk", "names"}}
}

_doubts contains doubt if {
	_tool.does == "run"
	some index, _ in _commands
	doubt := _doubt_about(index)
}

_inner_scripts contains _text(word) if {
	some command in _commands
	command.wraps
	some word in array.concat(command.arguments, [redirection.target | some redirection in command.redirections])
}

_is_read if {
	is_string(_arguments.command)
	is_array(_script.unknown)
	is_array(_commands)
	every value in object.filter(_arguments, ["dir_path", "directory", "workdir"]) {
		_is_a_plain_folder(value)
	}
}

_is_a_plain_folder(null)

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

_is_listed(index) if _asks_for_help(index)

_is_listed(index) if {
	command := _commands[index]
	forms := strings.replace_n(lists.lines.parts, concat("|", lists.lines.arguments[command.program.value]))
	regex.match(concat("", ["^(", forms, ")$"]), concat(" ", _spelt(command.arguments)))
}

_is_listed(index) if {
	command := _commands[index]
	is_string(command.program.value)
	regex.replace(command.program.value, `^/(usr/(local/)?|opt/homebrew/)?bin/`, "") == command.name
	not command.program.glob
	parsed := _parsed[index]
	not parsed.spec.unlisted
	not _only_wraps(parsed.spec, command)
	_has_listed_options(parsed)
	not _changes_its_mode(parsed)
	not _may_name_its_output(parsed)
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
	some listed in _listed("commands")
	command := _commands[index]
	_is_the_line(listed, concat(" ", array.flatten([_spelt([command.program]), _spelt(command.arguments), ""])))
}

_spelt(words) := [replace(_text(word), " ", "\t") | some word in words]

_described := object.keys(lists.commands.programs) | {name | some name in split(lists.lines.described, " ")}

_asks_for_help(index) if {
	command := _commands[index]
	_spelt(command.arguments) in {["--help"], ["--version"]}
	command.program.value == command.name
	command.name in _described
}

_is_the_line(listed, line) if line == concat("", [listed, " "])

_is_the_line(listed, line) if {
	endswith(listed, " *")
	startswith(line, trim_suffix(listed, "*"))
}

_has_listed_options(parsed) if parsed.spec.prints

_has_listed_options(parsed) if {
	every word in parsed.words {
		true in {word.role != "unknown", object.get(parsed.spec, "any_option", false)}
		not _may_be_an_option(word)
		not _may_be_a_path(word)
	}
}

_changes_its_mode(parsed) if {
	_has_option(parsed, parsed.spec.search.modes)
	_has_option(parsed, parsed.spec.search.unless)
}

# `xxd a -p` writes the file `-p`, and so does `uniq a -c` on macOS.
_may_name_its_output(parsed) if {
	[parsed.spec.most, parsed.spec.operands] == [1, "read"]
	some word in array.slice(parsed.words, 0, count(parsed.words) - 1)
	word.role == "operand"
}

# On macOS, what follows an operand is one too, and a folder may be named `-n`.
_may_be_a_path(word) if {
	word.role in {"flag", "unknown"}
	contains(word.text, "/..")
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
	not endswith(target.text, "/")
	every entry in _entries(index, source.text) {
		entry.kind == "file"
	}
	every entry in _entries(index, target.text) {
		entry.resolved
		count(entry.places) == 1
		not entry.kind == "folder"
	}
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

_runs_plainly(index) if {
	command := _commands[index]
	not command.background
	every name, word in command.environment {
		is_string(word.value)
		regex.match(lists.commands.environment, concat("=", [name, word.value]))
	}
}
