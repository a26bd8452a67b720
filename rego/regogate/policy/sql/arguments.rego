package regogate.policy.sql

# The tool may run such a text too, splice it into the SQL, or open a file by that name.
_other_texts contains {"path": path, "name": names[count(names) - 1], "text": text} if {
	walk(input.call[_][_].arguments, [path, text])
	is_string(text)
	text != ""
	not path in _parsed
	names := [key | some key in path; is_string(key)]
}

# So it may a key, as in `filters: {"a = 1; …": true}`.
_other_texts contains {"path": path, "name": names[count(names) - 2], "text": text} if {
	walk(input.call[_][_].arguments, [path, _])
	names := array.concat([""], [key | some key in path; is_string(key)])
	text := path[count(path) - 1]
	is_string(text)
	not regex.match(`^[\pL\d_.:@$-]*$`, text)
}

_parsed contains query.path if some query in input.sql

_is_harmless(other) if _may_be_bound(other)

_is_harmless(other) if {
	some path in input.defaults
	array.slice(other.path, 0, count(path)) == path
}

_is_harmless(other) if lower(other.name) in {"description", "explanation", "purpose", "reason", "reasoning", "title"}

_is_harmless(other) if {
	regex.match(_a_choice, other.name)
	regex.match(`^\w[\w.-]*$`, other.text)
}

_a_choice := concat("", [
	`(?i)^(catalog|connection|database|dataset|db|dialect|limit|location|max_?rows|((output|response|result)_?)?format`,
	`|project|region|schema|timeout|warehouse)(_?(id|name))?$`,
])

_may_be_bound(other) if other.name in _list("arguments")

# Some tools take all their arguments, the SQL too, in one object named `params`.
_may_be_bound(other) if {
	some place, key in other.path
	is_string(key)
	regex.match(`(?i)^((query|sql)_?)?(param(eter)?s|arg(ument)?s|values|bind(ing)?s)$`, key)
	not array.slice(other.path, 0, place + 1) in {array.slice(path, 0, place + 1) | some path in _parsed}
}

_no_value_becomes_sql(query) if query.quoted_placeholder == false

_no_value_becomes_sql(_) if count(_more_than_words) == 0

_more_than_words contains other.path if {
	some other in _other_texts
	_may_be_bound(other)
	not regex.match(`^\w*$`, other.text)
}
