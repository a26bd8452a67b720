package regogate.coding

# A search has `entries` of `input.paths`, the `kinds` of their `sensitive` that it opens, what it `skips`, and the
# globs that it `includes`. It may have `excludes`, and for git the places that it keeps `within`.
_doubts contains ["wide_search", subject] if {
	some search in _searches
	subjects := {_subject(found) | some found in _below(search); _could_print(search, found)}
	subject := max(subjects)
}

_doubts contains ["wide_search", "files that were not looked at"] if {
	some search in _searches
	some entry in search.entries
	entry.kind == "folder"
	not entry.sensitive
	not _is_in_no_repository(search, entry)
}

_doubts contains ["wide_search", "the agent's own settings"] if {
	some search in _searches
	some entry in search.entries
	some place in entry.places
	regex.match(_settings_folder, place)
}

_forbidden contains "credential_file" if {
	some search in _searches
	some wildcard in search.includes
	_is_a_credential(concat("", ["/", trim_right(wildcard, "*")]))
}

# There, `git diff` compares two folders.
_is_in_no_repository(search, entry) if {
	entry.search in {"git", "history"}
	search.folders < 2
}

_subject(found) := concat("", [_quoted(found.name, "a file"), ", which may hold credentials"]) if {
	found.kind in {"file", "own", "named"}
} else := concat(" ", ["files that were not checked for credentials, at", _quoted(found.name, "an unusual name")])

_below(search) := {found | some entry in search.entries; some found in entry.sensitive} | {found |
	some entry in search.entries
	entry.kind == "folder"
	some found in _unlooked_for(entry)
}

# The hook looks only for the shipped names. The user's own are taken to be there.
_unlooked_for(entry) := {{"kind": "named", "name": name, "skipped": ["hidden" | startswith(name, ".")]} |
	some name in _users_names
} | {{"kind": "own", "name": name, "place": file, "skipped": ["hidden" | regex.match(`(^|/)\.`, name)]} |
	some file in (_users_places | _own_secrets)
	some place in entry.places
	_is_below_any(file, [place])
	name := substring(file, count(_as_a_folder(place)), -1)
}

# Settings that hold a key are among `sensitive`.
_own_secrets contains file if {
	some file in _own_files_in_reach
	not regex.match(_settings_pattern, file)
	not regex.match(`/(site-packages/|pyvenv\.cfg$|bin/python[\d.]*$|policy$|\.(claude|codex|gemini)$)`, file)
}

_could_print(search, found) if {
	_matters(search, found)
	not _is_left_out(search, found)
}

_matters(_, found) if found.kind in {"own", "named"}

_matters(search, found) if {
	found.kind != "file"
	found.kind in search.kinds
}

_matters(_, found) if {
	found.kind == "file"
	_forbidden_place(found.place, {"has_secret": true})
}

_is_left_out(search, found) if {
	some why in found.skipped
	why in search.skips
}

_is_left_out(search, found) if {
	count(search.includes) > 0
	found.kind in {"file", "link", "odd"}
	not endswith(found.name, "/")
	every wildcard in search.includes {
		not _may_match(wildcard, found)
	}
}

# Source files are no credentials, wherever they are.
_is_left_out(search, found) if {
	count(search.includes) > 0
	_is_no_source(search, found)
	every wildcard in search.includes {
		[[_, endings]] := regex.find_all_string_submatch_n(`\.\{?([a-z,]+)\}?$`, wildcard, 1)
		regex.match(`^[\w*./-]*\.([a-z]+|\{[a-z,]+\})$`, wildcard)
		{concat("", [".", ending]) | some ending in split(endings, ",")} - _source_endings == set()
	}
}

_is_left_out(search, found) if {
	search.includes == []
	found.kind != "named"
	parts := split(found.name, "/")
	some [what, wildcard] in search.excludes
	some place, part in parts
	what in {"any", {true: "file", false: "folder"}[place == (count(parts) - 1)]}
	regex.match(`^[\w.*-]+$`, wildcard)
	part != "."
	regex.match(sprintf("^%s$", [_as_regex(wildcard)]), part)
}

_is_left_out(search, found) if {
	count(search.within) > 0
	is_string(found.place)
	not _is_below_any(found.place, search.within)
	true in {search.names_files, endswith(found.name, "/") == false}
}

_is_no_source(search, found) if {
	found.kind == "unseen"
	not "link" in search.kinds
}

_is_no_source(_, found) if {
	found.kind in {"own", "named"}
	regex.match(`[^/]\.\w+$`, found.name)
	not strings.any_suffix_match(lower(found.name), _source_endings)
}

_may_match(wildcard, _) if not regex.match(`^[\w.*/-]*(\{[\w.,]+\})?$`, wildcard)

_may_match(wildcard, _) if regex.match(`(\*\*|/)$`, wildcard)

# The grep of macOS matches a glob against the whole path, and git also takes it for a folder.
_may_match(wildcard, found) if {
	regex.match(`^[\w.*/-]*(\{[\w.,]+\})?$`, wildcard)
	last := _as_regex(regex.replace(wildcard, `.*/`, ""))
	some [form, path] in [["(?is)/%s$", found.place], ["(?is)(^|/)%s/", found.name]]
	regex.match(sprintf(form, [last]), path)
}

_as_regex(wildcard) := strings.replace_n({".": `\.`, "*": ".*", "{": "(", ",": "|", "}": ")"}, wildcard)

_searches contains object.union(_narrowed(index), {"entries": _searched(index)}) if {
	some index, parsed in _parsed
	_is_a_search(parsed)
	not _reads_a_pipe(index)
	not _asks_for_help(index)
}

_is_a_search(parsed) if _has_option(parsed, parsed.spec.search.when)

_is_a_search(parsed) if {
	unless := parsed.spec.search.unless
	not _has_option(parsed, unless)
}

# Whatever its options, git prints a file that is named by its hash.
_is_a_search(parsed) if {
	parsed.name == "git show"
	_names_a_hash(parsed)
}

_reads_a_pipe(index) if {
	command := _commands[index]
	command.name == "rg"
	command.piped
	_files[index] == []
	not "xargs" in command.wrappers
	command.redirections == []
}

# The entries that tell what git would find in a command's folder. With none, nobody looked.
_looked_through(index, searches) := entries if {
	entries := {entry | some entry in _entries(index, "."); entry.search in searches}
	count(entries) > 0
} else := {object.remove(entry, ["sensitive"]) | some entry in _entries(index, ".")}

_searched(index) := _looked_through(index, {"git", "history"}) if {
	_commands[index].name == "git"
} else := _entries(index, ".") if {
	_files[index] == []
} else := {entry | some word in _files[index]; some entry in _entries(index, word.text)}

_narrowed(index) := _narrowed_git(index) if {
	_commands[index].name == "git"
} else := {
	"kinds": {"file", "unseen"} | {kind | _follows(parsed); some kind in _links},
	"skips": {why |
		some why, unless in parsed.spec.search.skips
		not _has_option(parsed, unless)
		globs == []
		[why, types != []] != ["hidden", true]
	},
	"includes": array.concat(globs, types),
	"excludes": _excludes(parsed),
} if {
	parsed := _parsed[index]
	globs := _includes(parsed)
	types := [wildcard | some name in _values(parsed, {"-t", "--type"}); some wildcard in _of_type(name)]
}

_links := {"link", "folder_link"}

_follows(parsed) if parsed.spec.search.follows

_follows(parsed) if _has_option(parsed, parsed.spec.search.follows_when)

# After an `--exclude`, grep's `--include` only adds files.
_includes(parsed) := ["*"] if {
	options := [word.option | some word in parsed.words; word.option in {"--include", "--exclude"}]
	options[0] == "--exclude"
	"--include" in options
} else := array.concat(_values(parsed, {"--include"}), [wildcard |
	some wildcard in _values(parsed, {"-g", "--glob", "--iglob"})
	not startswith(wildcard, "!")
])

_excludes(parsed) := ({["file", wildcard] | some wildcard in _values(parsed, {"--exclude"})} | {["folder", wildcard] |
	some wildcard in _values(parsed, {"--exclude-dir"})
}) | {["any", substring(each, 1, -1)] | some each in _values(parsed, {"-g", "--glob"}); startswith(each, "!")}
