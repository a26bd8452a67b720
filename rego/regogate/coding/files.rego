package regogate.coding

import data.regogate.check
import data.regogate.coding.lists
import data.regogate.workspace

# `_uses` has a pair for each entry of `input.paths`, with what the call does there: read, list, write or unknown.
_doubts contains ["outside_workspace", _quoted(min(_outside), "A path")] if count(_outside) > 0

_doubts contains ["protected_file", ""] if {
	some [entry, "write"] in _uses
	some folder in _folders
	check.resolved_inside(entry, folder)
	not workspace.unprotected(entry, folder)
}

_doubts contains ["possible_credentials", "a test's files"] if {
	some [entry, does] in _uses
	does != "list"
	_is_a_fixture(entry)
	some place in _places(entry)
	_forbidden_place(place, entry)
}

_outside contains object.get(entry, "value", "") if {
	some [entry, does] in _uses
	not _is_within_reach(entry, does)
}

# With `name/..`, `mkdir -p` makes that folder on its way.
_outside contains entry.value if {
	some [entry, "write"] in _uses
	regex.match(`(^|/)([^/.]|\.[^/.]|\.\.[^/])[^/]*/(\.?/)*\.\.(/|$)`, entry.value)
}

_forbidden contains code if {
	some [entry, does] in _uses
	does != "list"
	not _is_a_note(entry)
	some place in _places(entry)
	code := _forbidden_place(place, entry)
	not _is_excused(code, entry, does)
}

_forbidden contains "destructive_command" if {
	some [entry, "write"] in _uses
	some place in _places(entry)
	regex.match(lists.denied.devices, place)
}

_forbidden_place(place, entry) := "own_settings" if {
	_is_an_own_file(place)
} else := "own_settings" if {
	regex.match(_settings_pattern, place)
} else := "credential_file" if {
	_is_a_credential(place)
	not _is_known_to_hold_none(entry)
} else := "credential_file" if {
	entry.has_secret
	regex.match(`(?i)/\.git/(.*/)?config$`, place)
}

_is_an_own_file(place) if _is_below_any(place, _own_files_in_reach)

# An agent may keep the workspace, as a worktree, within its own folder.
_is_an_own_file(place) if {
	_is_below_any(place, _own_files)
	not _is_below_any(place, _folders)
	not _is_an_instruction(place)
}

_is_an_instruction(place) if regex.match(lists.files.instructions, trim_prefix(place, _home))

# A word that names no file, as in `kubectl get secrets`, `git commit -m "Add .env"` or `sed -i s/process.env/a/`.
_is_excused("credential_file", entry, does) if {
	true in {does == "unknown", [does, endswith(entry.value, "/secrets")] == ["write", true]}
	not regex.match(`^(\S*/)?(\.\w[\w-]*|\.env\S*|id_\S*)(/\S*)?$`, entry.value)
	not entry.kind
	entry.resolved
	count(entry.places) == 1
	_is_on_this_disk
}

_is_excused("credential_file", entry, _) if _is_a_fixture(entry)

_is_on_this_disk if {
	some entry in input.paths
	[entry.value, entry.kind] == [".", "folder"]
}

_is_a_fixture(entry) if {
	_is_inside(entry)
	every place in entry.places {
		regex.match(lists.files.fixtures, _within_its_folder(place))
		not _is_a_users_credential(place)
	}
}

# A folder of source files, a certificate, or a `.npmrc` with no token.
_is_known_to_hold_none(entry) if {
	_is_inside(entry)
	some sign in [{"kind": "folder", "sensitive": []}, {"has_secret": false}]
	object.filter(entry, sign) == sign
	every place in entry.places {
		not _is_a_users_credential(place)
	}
}

_is_a_credential(place) if _is_a_users_credential(place)

_is_a_credential(place) if regex.match(lists.files.system_credentials, place)

_is_a_credential(place) if {
	regex.match(_credentials_pattern, place)
	not regex.match(_exceptions_pattern, place)
	regex.match(_credentials_pattern, _within_its_folder(place))
}

_is_a_users_credential(place) if _is_below_any(place, _users_places)

_is_a_users_credential(place) if {
	count(_users_names) > 0
	regex.match(_users_pattern, place)
}

# A project may itself lie in a folder such as `secrets`.
_within_its_folder(place) := substring(place, max(lengths), -1) if {
	lengths := {count(folder) | some folder in _folders; _is_below_any(place, [folder]); not contains(folder, "/.")}
	count(lengths) > 0
} else := place

_is_within_reach(entry, _) if _is_inside(entry)

_is_within_reach(entry, _) if _is_a_note(entry)

_is_within_reach(entry, does) if {
	does != "write"
	_is_at_home(entry, lists.files.instructions)
}

_is_within_reach(entry, "read") if regex.match(lists.files.public, entry.value)

# `ls` shows only the names in `/tmp`, or in a folder that the workspace is in.
_is_within_reach(entry, "list") if {
	entry.resolved
	entry.value != "."
	listed := {_as_a_folder(each) | some each in (_folders | {"/tmp", "/private/tmp"})}
	every index in entry.word.commands {
		regex.match(`^ls( -[^R -]+| --[^r ]\S*| [^- ]\S*)*$`, _line(_commands[index]))
	}
	every place in entry.places {
		strings.any_prefix_match(listed, _as_a_folder(place))
	}
}

_is_within_reach(entry, _) if {
	entry.word
	entry.value == "/dev/null" # Not /dev/stdout, which opens anew whatever that is connected to.
}

# pnpm and uv install packages as hard links, which count as unresolved.
_is_within_reach(entry, does) if {
	does != "write"
	regex.match(`^[\w@+*./-]+$`, entry.value)
	is_array(entry.places)
	_is_inside(object.union(entry, {"resolved": true}))
	every place in entry.places {
		regex.match(`/(node_modules|site-packages)/`, place)
	}
}

_is_inside(entry) if {
	some folder in _folders
	check.resolved_inside(entry, folder)
}

_is_a_note(entry) if {
	not entry.word
	_is_at_home(entry, lists.files.notes)
}

_is_at_home(entry, pattern) if {
	check.resolved_inside(entry, _home)
	every place in entry.places {
		regex.match(pattern, trim_prefix(place, check.real_folder(entry, _home)))
	}
}

_places(entry) := {place | some place in entry.places} | {entry.absolute} if {
	is_string(entry.absolute)
} else := {place | some place in entry.places} | {entry.value | startswith(entry.value, "/")}

_is_below_any(place, folders) if {
	strings.any_prefix_match(lower(concat("", [place, "/"])), [lower(_as_a_folder(each)) | some each in folders])
}

_as_a_folder(path) := concat("", [trim_right(path, "/"), "/"])

default _home := ""

_home := trim_right(input.local.home, "/") if is_string(input.local.home)

_folders contains trim_right(folder, "/") if some folder in workspace.folders

_folders contains trim_right(input.local.project, "/") if {
	is_string(input.local.project)
	is_string(input.local.home)
	not regex.match(`^/*$|//|/\.\.?(/|$)`, input.local.project)
	not _is_below_any(_home, [input.local.project])
}

_own_files contains file if some file in input.local.own_files

_own_files_in_reach contains file if {
	some file in _own_files
	_is_below_any(file, _folders)
}

_users_places contains regex.replace(entry, `^~`, replace(_home, "$", "$$")) if {
	some entry in _listed("credentials")
	regex.match(`^[~/]`, entry)
}

_users_names := [entry | some entry in _listed("credentials"); not regex.match(`^[~/]`, entry)]

_users_pattern := workspace.pattern(_users_names)

_credentials_pattern := workspace.pattern(lists.files.credentials)

_settings_pattern := workspace.pattern(lists.files.settings)

_source_endings contains ending if {
	some endings in lists.files.source
	some ending in split(endings, " ")
}

_exceptions_pattern := concat("", [trim_suffix(workspace.pattern(names), "(/|$)"), "$"]) if {
	source := [concat("", ["*", ending]) | some ending in _source_endings]
	names := array.flatten([lists.files.not_credentials, _listed("not_credentials"), source])
}
