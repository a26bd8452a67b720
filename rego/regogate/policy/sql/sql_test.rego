package regogate.policy.sql_test

import data.regogate.policy.sql

_read := {
	"verb": "select", "writes": false, "changes": [],
	"tables_read": ["t"], "tables_written": [], "functions": ["count", "pg_catalog.lower"],
}

_query(changes) := {
	"path": ["query"], "unknown": [], "quoted_placeholder": false,
	"statements": [_read, object.union(_read, changes)],
}

_call(queries, more) := {
	"tool": {"name": "db_query"},
	"call": {"db": {"query": {"arguments": object.union({"query": "…"}, more)}}},
	"sql": queries,
}

_said(call, settings) := said if {
	given := object.union({"tools": ["db_query"]}, settings)
	found := sql with input as call with data.regogate.settings.sql as given
	said := ({entry.code | some entry in (found.hold | found.deny)} | found.allow) | found.vouch
}

_of(changes, settings) := _said(_call([_query(changes)], {}), settings)

_runs := {"listed", "target"}

_mistakes(settings) := found if {
	found := sql.miswritten with data.regogate.settings.sql as settings
}

test_a_read_runs_and_a_write_waits if {
	_of({}, {}) == _runs
	_of({"writes": true}, {}) == {"listed", "sql_write"}
}

test_other_tools_are_left_alone if {
	every tools in [[], null, ["db_other"]] {
		_of({"writes": true}, {"tools": tools, "denied_verbs": ["select"], "denied_tables": ["t"]}) == set()
	}
}

test_what_is_not_known_waits if {
	every call in [
		object.remove(_call([], {}), ["sql"]),
		_call([object.union(_query({}), {"unknown": ["syntax_error"]})], {}),
		_call([object.union(_query({}), {"statements": []})], {}),
		_call([object.union(_query({}), {"quoted_placeholder": true})], {"params": ["; DELETE FROM t"]}),
	] {
		_said(call, {}) == {"listed", "sql_unknown"}
	}
}

test_parameters_are_no_sql if {
	_said(_call([_query({})], {"statement": {"params": ["; DELETE FROM t"]}}), {}) == _runs
	_said(_call([object.union(_query({}), {"quoted_placeholder": true})], {"database": "shop"}), {}) == _runs
}

test_other_text_waits if {
	every more in [
		{"then": {"moreQueries": ["sp_who"]}}, {"queries": [{"text": "DELETE FROM t"}]}, {"then": "VACUUM"},
		{"sql_text": "DELETE FROM t"}, {"where": "1; DELETE FROM t"}, {"destination_table": "orders"},
		{"database": "/home/ann/cookies.db"}, {"database": ".."},
		{"filters": {"1; DELETE FROM t": true}}, {"1; DELETE FROM t": 1},
	] {
		_said(_call([_query({})], more), {}) == {"listed", "sql_argument"}
	}
	wrapped := object.union(_query({}), {"path": ["params", "sql"]})
	beside := _call([_query({}), wrapped], {"params": {"sql": "…", "script": "DROP TABLE t"}})
	_said(beside, {}) == {"listed", "sql_argument"}
}

test_choices_notes_and_listed_arguments_run if {
	quoting := [object.union(_query({}), {"quoted_placeholder": true})]
	_said(_call(quoting, {"database": "shop.db", "projectId": "a-1", "reason": "To see.", "then": ""}), {}) == _runs
	_said(_call([_query({})], {"db_path": "/srv/shop.db"}), {"arguments": ["db_path"]}) == _runs
	_said(object.union(_call([_query({})], {"db_path": "/srv/shop.db"}), {"defaults": [["db_path"]]}), {}) == _runs
	_said(_call(quoting, {"more": ["' OR 1"]}), {"arguments": ["more"]}) == {"listed", "sql_unknown"}
}

test_a_database_argument_is_the_schema_of_bare_names if {
	_said(_call([_query({})], {"database": "mysql"}), {}) == {"listed", "sql_credentials"}
	"sql_denied" in _said(_call([_query({})], {"schema": "HR"}), {"denied_tables": ["hr.*"]})
}

test_functions_are_listed if {
	_of({"functions": ["billing.tax"]}, {"functions": ["billing.tax"]}) == _runs
	every name in ["setval", "pg_catalog.pg_sleep", "public.lower", "Lower", "tax"] {
		_of({"functions": [name]}, {"functions": ["billing.tax"]}) == {"listed", "sql_function"}
	}
}

test_tables_of_passwords_wait if {
	_of({"tables_read": ["user", "shop.user", "mysql"]}, {}) == _runs
	every name in ["pg_shadow", "db.pg_catalog.pg_authid", "MySQL.User", "sys.sql_logins "] {
		_of({"tables_read": [name]}, {}) == {"listed", "sql_credentials"}
	}
}

test_denied_verbs if {
	"sql_denied" in _of({"verb": "drop"}, {"denied_verbs": ["DROP"]})
	"sql_denied" in _of({"verb": "with", "changes": ["delete"]}, {"denied_verbs": ["delete"]})
	_of({}, {"denied_verbs": ["drop"]}) == _runs
}

test_denied_tables if {
	_of({"tables_read": ["shop.pay", "payments"]}, {"denied_tables": ["hr.pay", "hr.*"]}) == _runs
	every pair in [["pay", "hr.Pay"], ["hr.pay", "pay"], ["hr.pay", "db.hr.pay"], ["hr.*", "hr.pay"]] {
		"sql_denied" in _of({"tables_written": [pair[1]]}, {"denied_tables": [pair[0]]})
	}
}

test_miswritten if {
	every settings in [
		null, {"tools": null}, {"tools": ["local.run_sql"], "functions": ["a.b"]},
		{"denied_verbs": ["DROP"], "denied_tables": ["a", "a.b c", "a.*"]},
	] {
		_mistakes(settings) == set()
	}
	every settings in [
		0, ["a"], {"tool": []}, {"tools": "a"}, {"tools": ["db_*"]}, {"tools": [1]}, {"functions": ["f()"]},
		{"denied_verbs": ["drop table"]}, {"denied_tables": ["a*"]}, {"denied_tables": ["a.b.c"]},
	] {
		count(_mistakes(settings)) == 1
	}
}
