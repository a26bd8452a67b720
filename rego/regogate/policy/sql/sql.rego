# METADATA
# description: For the tools in `sql.tools`, SQL that only reads runs, and any other waits for a person.
package regogate.policy.sql

allow contains "listed" if _listed

deny contains {"code": "sql_denied", "message": message} if {
	_listed
	some message in _refusals
}

hold contains {"code": code, "message": message} if {
	_listed
	some code, message in _messages
	code in _doubts
}

vouch contains "target" if only_reads

# METADATA
# description: The tool is listed, and all of this call's SQL only reads.
only_reads if {
	_listed
	count(_doubts) == 0
}

_messages := {
	"sql_write": "The SQL may change something, so a person must approve it.",
	"sql_unknown": "The SQL can't be shown to only read, so a person must approve it. Plainer SQL may run at once.",
	"sql_argument": "An argument beside the SQL may change what the call does, so a person must approve it.",
	"sql_function": "The SQL calls a function that is not known to only read, so a person must approve it.",
	"sql_credentials": "The SQL names a table that holds passwords or files, so a person must approve it.",
}

_listed if input.tool.name in data.regogate.settings.sql.tools

_statements := [statement | some query in input.sql; some statement in query.statements]

_refusals contains "This kind of statement is not allowed here. Do not retry it." if {
	some statement in _statements
	some verb in array.concat([statement.verb], statement.changes)
	verb in _names("denied_verbs")
}

_refusals contains "The statement names a table that is closed. Do not retry it." if {
	_names_a_table(_names("denied_tables"))
}

_doubts contains "sql_write" if {
	some statement in _statements
	not statement.writes == false
}

_doubts contains "sql_unknown" if not _understood

_doubts contains "sql_argument" if {
	count(input.sql) > 0
	some other in _other_texts
	not _is_harmless(other)
}

_doubts contains "sql_function" if {
	some statement in _statements
	some name in statement.functions
	not trim_prefix(name, "pg_catalog.") in _harmless_functions
	not name in _list("functions")
}

_doubts contains "sql_credentials" if _names_a_table(_credential_tables)

_understood if {
	count(input.sql) > 0
	every query in input.sql {
		query.unknown == []
		count(query.statements) > 0
		_no_value_becomes_sql(query)
	}
}

_named contains table if {
	some statement in _statements
	some table in array.concat(statement.tables_read, statement.tables_written)
}

_tables contains table if some table in _named

# With `database: mysql` beside the SQL, `user` is `mysql.user`.
_tables contains concat(".", [other.text, table]) if {
	some other in _other_texts
	regex.match(`(?i)database|db|schema|dataset`, other.name)
	some table in _named
	not contains(table, ".")
}

# A statement need not name a table's schema, so an entry with one also matches the bare name.
_names_a_table(entries) if {
	some table in _tables
	some entry in entries
	_matches(split(entry, "."), split(trim_right(lower(table), " "), "."))
}

_matches([name], parts) if name == parts[count(parts) - 1]

_matches([_, name], [name])

_matches([schema, name], parts) if {
	schema == parts[count(parts) - 2]
	name in {"*", parts[count(parts) - 1]}
}

_names(key) := {lower(name) | some name in _list(key); is_string(name)}

_list(key) := [entry | some entry in data.regogate.settings.sql[key]]
