package regogate.coding

_has_plain_scripts(parsed) if not parsed.spec.pattern

_has_plain_scripts(parsed) if parsed.spec.pattern == "text"

_has_plain_scripts(parsed) if {
	_has_its_scripts_first(parsed)
	operand := [word.text | word := parsed.words[_pattern_at(parsed)]]
	every script in array.concat(operand, _values(parsed, {"-e"})) {
		_is_plain(parsed.spec.pattern, script)
	}
}

# On macOS, the operand before an `-e` would be the script.
_has_its_scripts_first(parsed) if {
	order := concat("", [{true: "e", false: "f"}[word.role != "operand"] |
		some word in parsed.words
		true in {word.role == "operand", object.get(word, "option", "") == "-e"}
	])
	not contains(order, "fe")
}

# Addresses, `s` with harmless flags, and the commands that only print. That leaves out `e`, `r` and `w`.
_is_plain("sed", script) if regex.match(_sed, script)

# awk writes and starts programs with `print >`, `print |`, `getline` and `system`, and opens what `ARGV` names.
_is_plain("awk", script) if {
	not regex.match(`(?s)print.*[>|]|system|getline|extension|ENVIRON|ARG[CV]|SYMTAB|FUNCTAB|@|\\\r?\n`, script)
}

_is_plain("jq", script) if not regex.match(`(^|[^.\w])(env|import|include|modulemeta)\b|\bENV\b`, script)

_sed := sprintf(`^([\s;{}!,$+~0-9pdqnNPDgGhHx=]|/%s/I?|(%s)[gIip0-9]*([;}\n]|$))*$`, [
	_sed_text("/"),
	concat("|", [sprintf(`s[%s]%s[%s]%s[%s]`, [mark, text, mark, text, mark]) |
		some mark in ["/", "|", "#", ":", ","]
		text := _sed_text(mark)
	]),
])

# Versions of sed differ in whether the mark ends a text within brackets, so it must not be there.
_sed_text(mark) := replace(`([^@\\\[\n]|\\[^\n]|\[\^?([^@\]\[\\\n^]|\\[a-z]|\[:[a-z]+:\])+\])*`, "@", mark) if {
	mark != ":"
} else := `[^:\\\[\n]*`
