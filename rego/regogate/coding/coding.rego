# METADATA
# description: |
#   Why a call from a coding agent's hook is denied, or must wait. The lists that this reads are in `lists/`.
#   Each hold negates a safe condition, so a call of an unforeseen shape waits.
package regogate.coding

import data.regogate.coding.lists

# METADATA
# description: The call comes from a hook, and these rules are switched on.
applies if {
	input.tool.local == true
	is_string(input.tool.operation)
	is_string(input.local.hook)
	not data.regogate.settings.coding.enabled == false
}

# METADATA
# description: The setting `coding.tools` lets the tool run, whatever it does.
trusted_tool if _is_a_users_tool

# METADATA
# description: The reasons to deny the call.
denials contains {"code": code, "message": message} if {
	not _is_the_gateways_tool
	some code in _forbidden
	message := concat(" ", [_denials[code], _final])
}

# METADATA
# description: The reasons why the call waits.
holds contains {"code": code, "message": message} if {
	not _is_the_gateways_tool
	not _is_a_users_tool
	some [code, subject] in _doubts
	message := concat("", [replace(_holds[code], "%s", subject), "."])
}

_final := "No approval lifts this. Do not try another way; tell the user."

_denials := {
	"credential_file": "This would reach credentials. The user can list a file that has none in `coding.not_credentials`.",
	"gateway_key": "This could show the gateway's key, which is in the environment.",
	"own_settings": "This would reach the settings, the key or the gateway that govern this agent.",
	"destructive_command": "This command could destroy data or run unseen code.",
	"denied_command": "The settings forbid this command.",
}

_holds := {
	"unlisted_tool": "The tool %s is not known to be harmless with these arguments, so a person must approve it",
	"unlisted_command": "%s is not known to be harmless as it is used here, so a person must approve it",
	"unclear_command": concat(" ", [
		"What this would do can't be told from its text (%s), so a person must approve it.",
		"Plain commands with their arguments written out may need no approval",
	]),
	"outside_workspace": "%s may lead outside the workspace, so a person must approve it",
	"possible_credentials": "This could reach credentials in %s, so a person must approve it",
	"protected_file": "Other programs run or obey the file that this changes, so a person must approve it",
	"wide_search": concat(" ", [
		"This could print %s, so a person must approve it. To go on without one, name a subfolder or files",
		"(for git, after `--`), search one kind of file, as with `--include='*.py'`, or use `rg`",
	]),
	"unnamed_link": "The user did not give this link, so a person must approve it",
}

_arguments := input.call.local[input.tool.operation].arguments

_tool := lists.tools[input.tool.operation]

_listed(key) := [entry | some entry in data.regogate.settings.coding[key]; is_string(entry)]

_has(words, word) if contains(concat("", [" ", words, " "]), concat("", [" ", word, " "]))

# A name in a message comes from the model or from the disk, and must not pass for the gateway's own words.
_quoted(name, otherwise) := concat("", ["`", name, "`"]) if {
	is_string(name)
	regex.match(`^[\w./+~\[*-]{1,80}$`, name)
} else := otherwise

_is_the_gateways_tool if {
	some server in _listed("gateway_servers")
	form := {"gemini": "mcp_%s_", "claude-code": "mcp__%s__", "codex": "mcp__%s__"}[input.local.hook]
	startswith(input.tool.operation, sprintf(form, [server]))
}

_is_a_users_tool if input.tool.operation in _listed("tools")

_is_a_users_tool if {
	some name in _listed("tools")
	endswith(name, "*")
	startswith(input.tool.operation, trim_suffix(name, "*"))
}
