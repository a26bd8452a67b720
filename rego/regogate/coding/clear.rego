package regogate.coding

import data.regogate.coding.lists

# All that a command gets is known, and each file among it was resolved.
_is_written_out(index) if {
	count(_entries(index, ".")) > 0
	command := _commands[index]
	every folder in command.directories {
		_is_a_known_folder(folder)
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
}

_is_a_known_folder(folder) if _is_one_word(_word(folder))

_is_a_known_folder(folder) if {
	folder.text == "$PWD"
	_stays_at_the_top
}

_top := `"$(git rev-parse --show-toplevel)"`

# Its only `cd` is to the top of the repository, where it is already.
_stays_at_the_top if {
	[index] := [place | some place, command in _commands; command.name in {"cd", "pushd", "popd"}]
	_spelt(_commands[index].arguments) == [replace(_top, " ", "\t")]
	some entry in _entries(index, ".git")
	entry.kind in {"file", "folder"}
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
	_is_printable(word)
}

# As in `for f in *.py; do echo "== $f"; done`.
_is_clear(index, word) if {
	_parsed[index].spec.prints
	regex.match(`^"[^"\\]*"$`, word.text)
	_reads_only_its_own_variables
}

_is_printable(word) if {
	regex.match(`^("[^"\\]*"|\$[\w?]+)$`, word.text)
	not regex.match(`[$\x60]`, regex.replace(word.text, _printable, ""))
}

_reads_only_its_own_variables if {
	is_string(_arguments.command)
	own := {concat("", ["$", name]) | some name in _script.variables; regex.match(`^[a-z]+$`, name)}
	rest := regex.replace(_arguments.command, _printable, " ")
	{each | some each in regex.find_n(`\$[\w\\]*|\x60`, rest, -1)} - own == set()
	every command in _commands {
		command.wrappers == []
	}
}

_printable := replace(`\$(\?|(@)\b|\{(@)\}|\(\s*[a-z<])`, "@", lists.commands.printable)

# One that is aimed at hidden files, as `.e*` is, waits even if it finds none.
_expands_harmlessly(index, word, entry) if {
	is_array(entry.places)
	not entry.matches
	true in {_parsed[index].spec.operands == "list", regex.match(`(^|/)\.[^/]*[*?\[][^/]*$`, word.text) == false}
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
	_is_filled_in(word)
	_is_a_reader(index, word)
	index in _fed
}

_stands_for_files(index, word) if {
	word.text == _top
	_commands[index].name == "cd"
	_stays_at_the_top
}

# A commit's hash. What git may then print is looked for in all of the history.
_stands_for_files(index, word) if {
	not word.is_known
	word.role == "operand"
	_parsed[index].name in {"git diff", "git log", "git show", "git rev-list"}
	regex.match(_a_commit, word.text)
}

# As in `[ -z "$(git status --porcelain)" ]`.
_stands_for_files(index, word) if {
	_commands[index].name in {"test", "[", "[["}
	regex.match(`^-[nz] "[^ "\\@]*"( \]\]?)?$`, concat(" ", _spelt(_commands[index].arguments)))
	_is_printable(word)
}

_a_commit := `^"?\$\(git (merge-base|rev-parse)( (HEAD|main|master|develop|origin/\w+))+\)(\.\.\.?HEAD)?"?$`

_is_filled_in(word) if word.text in {"{}", "'{}'", `"{}"`, "…"}

_is_filled_in(word) if _is_a_listing(word)

_is_a_reader(index, word) if {
	word.role == "operand"
	not _is_the_pattern(index, word)
	spec := _parsed[index].spec
	count(object.keys(spec) & {"unlisted", "most", "first", "each"}) == 0
	spec.operands != "write"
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
