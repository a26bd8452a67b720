# METADATA
# description: Whether a call is ordinary work inside one of the folders that the setting `workspace` lists.
package regogate.workspace

import data.regogate.check

# METADATA
# description: The call has a path, all its paths are in one folder and not protected, and it only works on those.
inside if {
	some folder in _worked_in
	every entry in input.paths {
		_is_open(entry, folder)
	}
}

# METADATA
# description: The tokens for a part of the folder's own path, such as its user's name, in ordinary work there.
folder_tokens contains value.token if {
	some folder in _worked_in
	some value in input.values
	is_string(value.token)
	value.path in _paths
	contains(folder, object.get(value, "written", value.value))
}

_worked_in contains folder if {
	count(folders) > 0
	is_array(input.paths)
	count(input.paths) > 0
	_is_ordinary
	some folder in folders
	every entry in input.paths {
		check.resolved_inside(entry, folder)

		# With `name/..`, a tool may make that folder on its way, and the verdict would tell what is there.
		not regex.match(`(?i)(^|/)([^/.]|\.[^/.]|\.\.[^/])[^/]*/(\.?/)*\.\.(/|$)|^file:.*%2[ef]`, entry.value)
	}
}

_settings := data.regogate.settings.workspace

_listed(key) := [entry | some entry in _settings[key]]

# METADATA
# description: The folders that the setting lists for this call's executor, agent and tenant.
# scope: document
folders contains entry if {
	some entry in _listed("folders")
	is_string(entry)
}

folders contains entry.path if {
	some entry in _listed("folders")
	_covers(entry, "executors", input.tool.executor)
	_covers(entry, "agents", input.principal.id)
	_covers(entry, "tenants", input.principal.tenant)
}

_covers(entry, key, _) if {
	is_object(entry)
	not key in object.keys(entry)
}

_covers(entry, key, name) if name in entry[key]
