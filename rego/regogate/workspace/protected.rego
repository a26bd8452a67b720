package regogate.workspace

import data.regogate.check

# Programs run or obey these without being asked to. New ones appear all the time, and nearly all are hidden.
_protected := [
	".*",
	# Agents
	"AGENT.md", "AGENTS*.md", "CLAUDE*.md", "GEMINI.md", "QWEN.md", "WARP.md", "SKILL.md", "*.instructions.md",
	"mcp.json", "mcp_config.json", "*mcp_settings.json", "claude_desktop_config.json", "opencode.json*",
	# Editors, shells and hooks
	"*.code-workspace", "mise.toml", "mise.*.toml", "rust-toolchain*", "lefthook*", "*.git", "githooks", "git-hooks",
	# CI
	"Jenkinsfile*", "azure-pipelines*", "bitbucket-pipelines.yml", "cloudbuild.*", "buildspec.y*ml", "appveyor.yml",
	# Installed code
	"node_modules", "site-packages", "venv", "__pycache__", "sitecustomize.py", "usercustomize.py",
	# This gateway
	"regogate.yaml", "regogate.db*", "tools.lock.json", "policy/regogate", "secrets",
]

_unprotected := [
	".gitignore", ".gitkeep", ".dockerignore", ".prettierignore", ".editorconfig",
	".env.example", ".env.sample", ".env.template",
]

# METADATA
# description: An entry of `input.paths` is no protected file of this folder, as it is written or where it leads.
unprotected(entry, folder) if {
	every name in _names(entry, folder) {
		_is_unprotected(name)
	}
}

# METADATA
# description: A regular expression for the paths that have one of these names in them, in which `*` is any text.
pattern(names) := sprintf(`(?i)/(%s)(/|$)`, [strings.replace_n({"\n": "|", "*": "[^/]*"}, escaped)]) if {
	lines := concat("\n", [trim(name, "/") | some name in names])
	escaped := regex.replace(lines, `[\\.+?()|\[\]{}^$]`, `\$0`)
}

_is_open(entry, folder) if {
	every name in _names(entry, folder) {
		_is_unprotected(name)
		_takes_nothing_along(entry, name)
	}
}

# What the entry is called within the folder: as it is written, and at each place that it leads to.
_names(entry, folder) := {trim_prefix(place, root) | some place in entry.places; startswith(place, root)} | written if {
	root := trim_right(check.real_folder(entry, folder), "/")
	start := trim_right(folder, "/")
	written := {trim_prefix(entry.absolute, start) | startswith(entry.absolute, start)}
}

_takes_nothing_along(entry, _) if entry.is_base == true

_takes_nothing_along(_, _) if _leaves_files_alone

# What one folder of the call holds may end up in any other.
_takes_nothing_along(entry, name) if {
	name != ""
	is_array(entry.contents)
	every content in _contents {
		_is_unprotected(concat("/", [name, content]))
	}
}

_contents contains content if {
	some entry in input.paths
	some content in entry.contents

	# Nearly every folder of some projects has these. No call could write them, and they are made anew.
	not regex.match(`(^|/)(__pycache__(/[^/.][^/]*\.pyc)?|\.DS_Store)$`, content)
}

_is_unprotected(name) if {
	rest := regex.replace(name, _unprotected_pattern, "/_/")
	not regex.match(_protected_pattern, rest)

	# Git takes any folder with such a file for a repository, and runs what its `config` says.
	not regex.match(`(?i)/head$`, rest)
}

_protected_pattern := pattern(array.concat(_protected, _listed("protected")))

_unprotected_pattern := pattern(array.concat(_unprotected, _listed("unprotected")))
