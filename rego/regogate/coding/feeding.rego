package regogate.coding

# `find … | xargs grep`, `find … -exec grep` and `grep … $(find …)` are searches of find's folders, if nothing else
# can supply a name. `git ls-files` may stand in the place of `find`.
_fed contains index if {
	some index, command in _commands
	_parsed[index].spec.fed
	parsed := _parsed[index]
	not _is_a_search(parsed)
	feeders := [name | some name in command.wrappers; name in {"find", "xargs"}]
	array.concat(feeders, ["$" | some word in parsed.words; _is_a_listing(word)]) == [_feeder]
	command.directories == _commands[_find_at].directories
}

_is_a_listing(word) if {
	not word.is_known
	regex.match(`^\$\((find|git ls-files)( [\w ./*'"!-]*)?\)$`, word.text)
}

_searches contains {
	"entries": _searched_by_find,
	"kinds": (({"file", "unseen", "link"} | {"odd" | _splits_names}) | {"wildcard" | _feeder == "$"}),
	"skips": set(),
	"includes": [name | _keeps_to_names; some name in _found_names],
} if {
	count(_fed) > 0
}

_find_at := index if [index] := [place | some place, parsed in _parsed; parsed.name in {"find", "git ls-files"}]

_xargs_at := index if [index] := [place | some place, command in _commands; command.name == "xargs"]

_find := _parsed[_find_at]

# Its arguments without the values of its tests, each with a space after it.
_find_line := concat("", [concat("", [word.text, " "]) | some word in _find.words; word.role != "value"])

_feeder := "find" if {
	_has_plain_folders
	regex.match(`^[^ ]*( [^ ]+)* ?-exec $`, _find_line)
	strings.count(_find_line, "-exec ") == 1
} else := "$" if {
	_has_plain_folders
	not regex.match(`-(exec|printf|print0|ls|z) `, _find_line)
	some parsed in _parsed
	some word in parsed.words
	_is_a_listing(word)
} else := "xargs" if {
	_has_plain_folders
	not regex.match(`-(exec|printf|ls) `, _find_line)
	not _commands[_find_at].piped
	_commands[_xargs_at].piped
	_find_at < _xargs_at
	every index, command in array.slice(_commands, 0, _xargs_at + 1) {
		_adds_no_name(index, command)
		every redirection in command.redirections {
			[redirection.mode, redirection.target.value] == ["write", "/dev/null"]
		}
	}
}

_has_plain_folders if {
	_find.name == "git ls-files"
	regex.match(`^git ls-files( -z| --| [\w*][\w*./-]*)*$`, _line(_commands[_find_at]))
	not contains(_find_line, "..")
}

_has_plain_folders if {
	_find.name == "find"
	every word in _with_role(_find, {"operand"}) {
		regex.match(`^([\w./~][\w./-]*|[()!])$`, word.text)
	}
}

_adds_no_name(index, _) if index in {_find_at, _xargs_at}

_adds_no_name(index, command) if {
	index < _find_at
	true in {command.name == "cd", command.wraps}
}

# These pass whole lines on.
_adds_no_name(index, command) if {
	index > _find_at
	regex.match(`^(sort( -[ru])?|head( -n)?( -?[0-9]+)?|grep( -[vEiF]+)* [^ -][^ ]*)$`, _line(command))
}

_searched_by_find := _looked_through(_find_at, {"names"}) if {
	_find.name == "git ls-files"
} else := entries if {
	entries := {entry |
		some word in _files[_find_at]
		not word.text in {"(", ")", "!"}
		some entry in _entries(_find_at, word.text)
	}
	count(entries) > 0
} else := _entries(_find_at, ".")

_splits_names if {
	_feeder != "find"
	not _passes_names_whole
}

_passes_names_whole if {
	_feeder == "xargs"
	_xargs_at == _find_at + 1
	endswith(_find_line, "-print0 ")
	_has_option(_parsed[_xargs_at], `^(-r?0|--null)`)
}

_found_names := [word.text | some word in _with_role(_find, {"operand"})] if {
	_find.name == "git ls-files"
	regex.match(`^(-z |-- |\*\.\w+ )*$`, _find_line)
} else := [word.text |
	some place, word in _find.words
	word.role == "value"
	word.option in {"-name", "-iname"}
	not _is_negated(place)
]

_is_negated(place) if _find.words[place - 2].text in {"!", "-not"}

# Whatever it finds has one of those names, unless an action comes early, or an `-o` leads round them.
_keeps_to_names if {
	unpruned := regex.replace(_find_line, `^([^ ()!-]\S* )*-i?path -prune -o (.*-(print0?|exec) )$`, "$2")
	not regex.match(`-print0? .|(!|-not) (\(|-i?name -or? )`, unpruned)
	not regex.match(`(^| )-or? `, regex.replace(unpruned, `-i?name( -or? -i?name)+`, "-name"))
}
