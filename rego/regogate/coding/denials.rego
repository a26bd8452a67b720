package regogate.coding

import data.regogate.coding.lists

_forbidden contains denied.code if {
	some command in _commands
	is_string(command.name)
	not command.wraps
	some denied in _denied_commands
	_has(denied.programs, _program(command))
	regex.match(denied.arguments, trim_prefix(_line(command), command.name))
}

_forbidden contains "denied_command" if {
	some listed in _listed("denied_commands")
	words := split(listed, " ")
	some command in _commands
	command.name == words[0]
	given := {part | some word in command.arguments; some part in [_text(word), split(_text(word), "=")[0]]}
	{word | some word in array.slice(words, 1, count(words))} - given == set()
}

# A harmless command may search for its name.
_forbidden contains "gateway_key" if {
	count(_commands) > 0
	is_string(_arguments.command)
	regex.match(`REGOGATE_(OPERATOR_)?KEY`, regex.replace(_arguments.command, `["'\\]`, ""))
	some [code, _] in _doubts
	code in {"unlisted_command", "unclear_command", "unlisted_tool"}
}

_forbidden contains "destructive_command" if {
	count(_commands) > 0
	is_string(_arguments.command)
	some match in regex.find_all_string_submatch_n(`([\w:.]+)\s*\|\s*([\w:.]+)\s*&\s*;?\s*\}`, _arguments.command, 10)
	match[1] == match[2]
}

_forbidden contains "destructive_command" if {
	some download in _commands
	download.name in {"curl", "wget"}
	some command in _commands
	_has(lists.denied.interpreters, _program(command))
	_runs_its_input(command)
}

_forbidden contains code if {
	some index, command in _commands
	_has(lists.denied.removing, _program(command))
	some word in _taken_whole(index)
	some entry in _entries(index, word.text)
	some place in (_places(entry) | {regex.replace(entry.absolute, `(/\.?\*+)+$`, "") | is_string(entry.absolute)})
	code := _forbidden_whole(place)
}

_forbidden contains "destructive_command" if {
	some index, command in _commands
	command.name == "rm"
	some word in _taken_whole(index)
	regex.match(`^"?\$(PWD|\{PWD\}|\(pwd\))"?/?\*?$`, word.text)
}

# A file within a word, as in `--file=.env`, `HEAD:.env`, `@.env` or `open(".env")`.
_forbidden contains code if {
	some index, parsed in _parsed
	not parsed.spec.operands in {"text", "list"}
	some word in _suspect_words(index)
	some part in _parts(parsed, word.text)
	code := _forbidden_place(_as_a_place(part), {})
}

# What follows a revision may have any character before it.
_forbidden contains code if {
	some index, parsed in _parsed
	_commands[index].name == "git"
	parsed.spec.subcommand
	parsed.spec.operands == "read"
	some word in _files[index]
	contains(word.text, ":")
	code := _forbidden_place(concat("", ["/", regex.replace(word.text, `[:)]`, "/")]), {})
}

_denied_commands := lists.denied.commands

# As for `mkfs.ext4` and `python3.12`.
_program(command) := regex.replace(lower(command.name), `^(mkfs)\..*|(\.[0-9]+)+$`, "$1") if is_string(command.name)

_line(command) := concat(" ", array.concat([command.name | is_string(command.name)], words)) if {
	words := [regex.replace(_text(word), `\s`, "_") | some word in command.arguments]
}

_runs_its_input(command) if {
	command.piped
	regex.match(`^\S+( -[^cemp ]\S*)*( -| -s .*| /dev/stdin)?$`, _line(command))
}

_runs_its_input(command) if {
	some word in array.concat(command.arguments, [redirection.target | some redirection in command.redirections])
	regex.match(`^"?([$<]\(|\x60)\s*(curl|wget)\b`, word.text)
}

_taken_whole(index) := array.slice(operands, 0, count(operands) - 1) if {
	_commands[index].name == "mv"
	not regex.match(` (-[a-z]*t|--t)`, _line(_commands[index]))
	operands := _with_role(_parsed[index], {"operand"})
} else := _with_role(_parsed[index], {"operand"}) if {
	_takes_folders(_program(_commands[index]), _line(_commands[index]))
}

_takes_folders(name, _) if name in {"mv", "trash"}

_takes_folders(name, line) if {
	name != "find"
	regex.match(` -[a-zA-Z]*[rR]| --r`, line)
}

_takes_folders("find", line) if {
	not regex.match(` -(i?name|i?path|i?regex|empty|[am]time|size|newer)`, line)
	some command in _commands
	true in {contains(line, " -delete"), [command.name, "find" in command.wrappers] == ["rm", true]}
}

_forbidden_whole(place) := "destructive_command" if {
	_is_vital(place)
} else := "own_settings" if {
	some file in _own_files
	_is_below_any(file, [place])
} else := "own_settings" if {
	regex.match(_settings_folder, place)
}

_settings_folder := `(?i)/(\.claude|\.codex|\.gemini|etc/(claude-code|codex|gemini-cli)|ClaudeCode|GeminiCli)$`

_is_vital(place) if regex.match(`^(/[^/]*|/(usr|var)/[^/]+)?$`, place)

_is_vital(place) if {
	some folder in ({concat("", [each, "/.git"]) | some each in _folders} | {_home})
	_is_below_any(folder, [place])
}

_suspect_words(index) := _parsed[index].words if {
	not _has_plain_scripts_at(index)
} else := array.concat(_files[index], _with_role(_parsed[index], {"unknown"}))

_has_plain_scripts_at(index) if _has_plain_scripts(_parsed[index])

_parts(parsed, text) := {match[1] |
	some pattern in array.concat(
		[`^\S*[=:@<)]([^\s=:@<)]+)$`, `^-[a-zA-Z]([./~]\S+)$`, _with_a_variable],
		[`["']([^\s"']+)["']` | _reads_scripts(parsed)],
	)
	not contains(text, "://")
	some match in regex.find_all_string_submatch_n(pattern, text, 50)
} | {match[1] | some match in regex.find_all_string_submatch_n(`file://(/\S+)`, text, 1)}

_with_a_variable := `^"?[^\s"]*[$\x60].*?(/[^\s$"]+)"?$`

_reads_scripts(parsed) if parsed.spec.pattern

_reads_scripts(parsed) if _has(lists.denied.interpreters, _program(parsed))

_as_a_place(part) := part if {
	startswith(part, "/")
} else := concat("", [_home, substring(part, 1, -1)]) if {
	startswith(part, "~/")
} else := concat("/", [object.get(input.local, "cwd", ""), trim_prefix(part, "./")]) if is_string(input.local.cwd)
