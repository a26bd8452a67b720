package regogate.coding

import data.regogate.coding.lists

_script := script if {
	some script in input.shell
	script.path == ["command"]
}

_commands := _script.commands

# METADATA
# description: Each command's entry in the list, as `spec`, and its words, each with a `role`.
_parsed[index] := _parse(command) if some index, command in _commands

_parse(command) := {"name": name, "spec": spec, "words": _with_roles(rest, spec)} if {
	outer := _spec(command.name)
	outer.subcommands
	words := _with_roles(command.arguments, outer)
	at := min({place | some place, word in words; word.role == "operand"})
	every word in array.slice(words, 0, at) {
		word.role in {"flag", "takes", "value"}
		_is_one_word(word)
	}
	name := concat(" ", [command.name, words[at].text])
	spec := object.union(_spec(name), {"subcommand": true})
	rest := array.slice(command.arguments, at + 1, count(words))
} else := {"name": command.name, "spec": spec, "words": _with_roles(command.arguments, spec)} if {
	spec := _spec(command.name)
} else := {"name": command.name, "spec": _unlisted, "words": _with_roles(command.arguments, {})}

_unlisted := {"unlisted": true, "operands": "read"}

_spec(name) := object.union_n([{"operands": "read"}, object.union_n(like), spec]) if {
	spec := lists.commands.programs[name]
	like := [other | other := lists.commands.programs[spec.like]]
}

_is_one_word(word) if {
	word.is_known
	not word.is_glob
}

# A word's role is operand, flag, takes (an option whose value is next), value, end (`--`) or unknown.
_with_roles(arguments, spec) := [object.union(_word(argument), _role(kinds, place, end)) |
	some place, argument in arguments
] if {
	options := {
		"flags": object.get(spec, "flags", ""),
		"values": object.get(spec, "values", ""),
		"long": concat("", [" ", object.get(spec, "long", ""), " "]),
	}
	kinds := [_kind(_text(argument), options) | some argument in arguments]
	end := min({place | some place, kind in kinds; kind.role == "end"} | {count(kinds)})
}

_word(argument) := {
	"text": _text(argument),
	"is_known": is_string(object.get(argument, "glob", argument.value)),
	"is_glob": "glob" in object.keys(argument),
}

_text(word) := word.glob if {
	is_string(word.glob)
} else := word.value if {
	is_string(word.value)
} else := object.get(word, "text", "")

_role(kinds, place, end) := {"role": "operand"} if {
	place > end
} else := {"role": "value", "option": kinds[place - 1].option, "looks": kinds[place].role} if {
	kinds[place - 1].role == "takes"
} else := {"role": "value", "option": "--arg", "looks": kinds[place].role} if {
	kinds[place - 2].option in {"--arg", "--argjson"} # These of jq take two.
	kinds[place - 2].role == "takes"
} else := kinds[place]

_kind(text, options) := {"role": "operand"} if {
	not regex.match(`^-[^-]|^--($|[^-])`, text)
} else := {"role": "end"} if {
	text == "--"
} else := {"role": "takes", "option": text} if {
	not regex.match(`[ =]`, text)
	contains(options.long, concat("", [" ", text, "= "]))
} else := {"role": "flag", "option": text} if {
	not regex.match(`[ =]`, text)
	contains(options.long, concat("", [" ", text, " "]))
} else := {"role": "flag", "option": name, "attached": value} if {
	[[_, name, value]] := regex.find_all_string_submatch_n(`(?s)^(--[\w-]+)=(.*)$`, text, 1)
	some ending in [" ", "= "]
	contains(options.long, concat("", [" ", name, ending]))
} else := _short(trim_left(substring(text, 1, -1), options.flags), options.values)

# What is left of a group of short options, once those that take no value are gone from its start.
_short(rest, values) := {"role": "flag"} if {
	rest == ""
} else := {"role": "unknown"} if {
	not contains(values, substring(rest, 0, 1))
} else := {"role": "takes", "option": concat("", ["-", rest])} if {
	count(rest) == 1
} else := {"role": "flag", "option": concat("", ["-", substring(rest, 0, 1)]), "attached": substring(rest, 1, -1)}

_with_role(parsed, roles) := [word | some word in parsed.words; word.role in roles]

_has_option(parsed, pattern) if {
	some word in parsed.words
	word.role in {"flag", "takes"}
	regex.match(pattern, word.text)
}

_values(parsed, options) := [value |
	some word in parsed.words
	word.option in options
	some value in array.concat([word.attached | word.attached], [word.text | word.role == "value"])
]

# The place of the operand that is a pattern or a script, if there is one.
_pattern_at(parsed) := min({place | some place, word in parsed.words; word.role == "operand"}) if {
	parsed.spec.pattern
	not _has_its_pattern_elsewhere(parsed)
} else := -1

_has_its_pattern_elsewhere(parsed) if {
	parsed.name != "fd"
	some word in parsed.words
	word.option in {"-e", "--regexp", "--files"}
}

# METADATA
# description: The words of each command that name files. With an option that is not listed, any may.
_files[index] := [word | some place, word in parsed.words; _is_a_file(parsed, place, pattern_at)] if {
	some index, parsed in _parsed
	pattern_at := _pattern_at(parsed)
}

_is_a_file(parsed, place, pattern_at) if {
	not parsed.spec.operands == "text"
	parsed.words[place].role == "operand"
	place != pattern_at
	text := parsed.words[place].text
	text != "-"
	not _is_an_exclusion(parsed, text)
}

_is_a_file(parsed, place, pattern_at) if {
	place == pattern_at
	some word in parsed.words
	word.role == "unknown"
}

# Programs differ in what they take for a value: macOS ends options at the first operand, and `head -5c` has none.
_is_a_file(parsed, place, _) if {
	word := parsed.words[place]
	word.role == "value"
	not parsed.spec.takes_text
	not parsed.spec.operands in {"text", "list"}
	not _is_a_pattern(parsed, word)
	not regex.match(`^(\W?|-[0-9]+)$`, word.text)
}

_is_a_pattern(parsed, word) if {
	parsed.spec.pattern
	word.option == "-e"
}

# The entries of `input.paths` for a command's word, one for each folder that it may run in.
_entries(index, text) := object.get(_by_word, [[index, text]], set())

_by_word[[index, entry.value]] contains entry if {
	some entry in input.paths
	entry.word.in_patch == false
	some index in entry.word.commands
}
