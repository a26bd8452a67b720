package regogate.coding

import data.regogate.check
import data.regogate.coding.lists
import data.regogate.workspace

# `_uses` has a pair for each entry of `input.paths`, with what the call does there: read, list, write or unknown.
_doubts contains ["outside_workspace", ""] if {
	some [entry, does] in _uses
	not _is_within_reach(entry, does)
}

# With `name/..`, `mkdir -p` makes that folder on its way.
_doubts contains ["outside_workspace", ""] if {
	some [entry, "write"] in _uses
	regex.match(`(^|/)([^/.]|\.[^/.]|\.\.[^/])[^/]*/(\.?/)*\.\.(/|$)`, entry.value)
}

_doubts contains ["protected_file", ""] if {
	some [entry, "write"] in _uses
	some folder in _folders
	check.resolved_inside(entry, folder)
	not workspace.unprotected(entry, folder)
}

_forbidden contains code if {
	some [entry, does] in _uses
	does != "list"
	not _is_a_note(entry)
	not _is_a_mere_word(entry, does)
	some place in _places(entry)
	code := _forbidden_place(place, entry)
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
	not _is_a_folder_of_source(entry)
}

_is_an_own_file(place) if _is_below_any(place, _own_files_in_reach)

# An agent may keep the workspace, as a worktree, within its own folder.
_is_an_own_file(place) if {
	_is_below_any(place, _own_files)
	not _is_below_any(place, _folders)
}

# As in `kubectl get secrets`.
_is_a_mere_word(entry, "unknown") if {
	regex.match(`^[a-z]+$`, entry.value)
	not entry.kind
	entry.resolved
	count(entry.places) == 1
}

_is_a_folder_of_source(entry) if {
	entry.kind == "folder"
	entry.sensitive == []
	_is_inside(entry)
}

_is_a_credential(place) if _is_below_any(place, _users_places)

_is_a_credential(place) if regex.match(lists.files.system_credentials, place)

_is_a_credential(place) if {
	regex.match(_credentials_pattern, place)
	not regex.match(_exceptions_pattern, place)
	regex.match(_credentials_pattern, _within_its_folder(place))
}

_is_a_credential(place) if {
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
	check.resolved_inside(entry, _home)
	every place in entry.places {
		regex.match(lists.files.notes, trim_prefix(place, check.real_folder(entry, _home)))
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
