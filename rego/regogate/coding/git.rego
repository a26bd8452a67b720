package regogate.coding

# A file that git no longer tracks is still in its history, where a wildcard could find it.
_doubts contains ["wide_search", "whatever the pattern matches in the repository's history"] if {
	some index, parsed in _parsed
	_commands[index].name == "git"
	_is_a_search(parsed)
	some word in _files[index]
	regex.match(`[*?\[\\]`, word.text)
	not strings.any_suffix_match(word.text, _source_endings)
}

# With a folder outside its repository, `git diff` compares what is on the disk.
_doubts contains ["wide_search", "files that git does not track"] if {
	some index, parsed in _parsed
	parsed.name == "git diff"
	_narrowed_git(index).folders > 1
	some word in _files[index]
	regex.match(`^[/~]|(^|/)\.\.(/|$)`, word.text)
}

_doubts contains ["possible_credentials", "a remote's URL"] if {
	some entry in input.paths
	entry.search == "remotes"
	entry.sensitive != []
}

_doubts contains ["unclear_command", concat(" ", [_quoted(found.name, "a file"), "may choose what it runs"])] if {
	some entry in input.paths
	entry.search in {"repository", "toolchain"}
	some found in entry.sensitive
}

_names_a_hash(parsed) if {
	some word in _with_role(parsed, {"operand"})
	regex.match(`(?i)(^|-g)[0-9a-f]{4,}($|\^\{|\.\.)`, word.text)
}

_narrowed_git(index) := {
	"kinds": {"file", "unseen"},
	"skips": set(),
	"includes": [path | some path in paths; are_globs],
	"within": within | {"/nothing" | _shows_named_files(parsed)},
	"names_files": [1 | some path in paths; some each in _entries(index, path); not each.kind == "file"] == [],
	"folders": count({at |
		some at, word in _files[index]
		some each in _entries(index, word.text)
		each.kind == "folder"
	}),
} if {
	parsed := _parsed[index]
	paths := [word.text |
		not _names_a_hash(parsed)
		end := min({place | some place, word in parsed.words; word.role == "end"})
		some word in array.slice(parsed.words, end + 1, count(parsed.words))
	]
	are_globs := [path | some path in paths; not regex.match(`^[\w./-]*\*\.[a-z]+$`, path)] == []
	within := {place |
		[path | some path in paths; regex.match(`[*?\[\\:]`, path)] == []
		some path in paths
		some entry in _entries(index, path)
		some place in _places(entry)
	}
}

# As in `git show HEAD:src/app.py`. The names are judged as those of files.
_shows_named_files(parsed) if {
	parsed.name == "git show"
	operands := _with_role(parsed, {"operand"})
	count(operands) > 0
	every word in operands {
		regex.match(`^[\w./~^-]+:\.?\w[\w./-]*$`, word.text)
	}
}

# As in `git diff -- . ':!*.lock'`.
_is_an_exclusion(parsed, text) if {
	parsed.spec.subcommand
	regex.match(`^:(!|\^|\(exclude\))`, text)
	not contains(text, "..")
}
