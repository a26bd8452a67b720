package regogate.policy.sql

miswritten contains "sql must have keys, as in `sql: {tools: [db_query]}`" if {
	not type_name(data.regogate.settings.sql) in {"object", "null"}
	_ = data.regogate.settings.sql
}

miswritten contains sprintf("sql has no setting `%s`; it has %s", [key, concat(", ", sort(object.keys(_forms)))]) if {
	some key in (object.keys(_given) - object.keys(_forms))
}

miswritten contains sprintf("sql.%s must be a list", [key]) if {
	some key in object.keys(_forms)
	not type_name(object.get(_given, key, [])) in {"array", "null"}
}

miswritten contains sprintf("sql.%s, entry %d: write %s", [key, place + 1, form.advice]) if {
	some key, form in _forms
	is_array(_given[key])
	some place, entry in _given[key]
	not _fits(entry, form.pattern)
}

_forms := {
	"tools": {"pattern": `^[\w.-]+$`, "advice": "a tool's full name, such as `db_query` or `local.run_sql`, with no `*`"},
	"functions": {
		"pattern": `^[\pL\d_$]+(\.[\pL\d_$]+)*$`,
		"advice": "a function's name, such as `tax` or `billing.tax`, with no `*` or parentheses",
	},
	"arguments": {"pattern": `^[\w-]+$`, "advice": "an argument's own name, such as `db_path`"},
	"denied_verbs": {"pattern": `^[A-Za-z]+$`, "advice": "one word, such as `drop`"},
	"denied_tables": {
		"pattern": `^([^.*,"\x60\[]+\.)?[^.*,"\x60\[]+$|^[^.*,"\x60\[]+\.\*$`,
		"advice": "`table`, `schema.table` or `schema.*`, with no quotes",
	},
}

default _given := {}

_given := data.regogate.settings.sql if is_object(data.regogate.settings.sql)

_fits(entry, pattern) if {
	is_string(entry)
	regex.match(pattern, entry)
}
