"""What SQL's keywords mean for a statement, in any of the dialects."""

from regogate.protocol.words import wordset

QUERIES = wordset("select with values table from")
EXPLAINING = wordset("explain describe desc summarize")
RUNNING_CODE = wordset("do call exec execute prepare")

WRITING = wordset("insert update delete merge into create alter drop grant revoke exec execute")
"""These write wherever they stand."""
STARTING = wordset(
    "add backup begin break bulk checkpoint close commit continue conversation dbcc deallocate declare deny disable "
    "dump enable go goto kill load open print raiserror readtext receive reconfigure restore return revert rollback "
    "save send set setuser shutdown throw truncate updatetext use waitfor while writetext"
)
"""SQL Server needs no semicolon before these. Elsewhere they may name a column."""
ALONE = wordset("checkpoint commit reconfigure revert rollback setuser shutdown")
"""Those that are a whole statement, which looks like an alias at the end of another."""
WRITING_AFTER = {
    ("insert", "or"): wordset("replace"),
    (">", ">"): STARTING | wordset("call comment copy get put remove rm undrop unset"),
}
"""These write after two other tokens. In Snowflake, `->>` starts another statement."""
BEFORE_A_VALUE = wordset(
    ", ( = < > + - / | select distinct as by where and or not on from join case when then having between"
)
LOCKING = wordset("updlock xlock tablock tablockx holdlock repeatableread")

BEFORE_A_TABLE = wordset("join straight_join apply table")
STATEMENTS_ON_A_TABLE = wordset("pivot unpivot pivot_wider pivot_longer summarize describe desc show")
"""DuckDB has these as subqueries too."""
UNRESERVED = STATEMENTS_ON_A_TABLE | {"apply", "straight_join"}
AFTER_THE_TABLES = wordset("select where group order having")
"""Only words that no dialect takes for an alias."""
WITH_FROM_INSIDE = wordset("extract substring substr trim overlay position")

NO_FUNCTIONS = wordset(
    "all and any array as between case cast check default distinct else except exists from group having in "
    "intersect join lateral like ilike limit not offset on or row select some table then top union unique using values "
    "when where with "
    "binary bit char character datetime2 dec decimal float interval nchar number numeric nvarchar timestamp "
    "timestamptz varbinary varchar vector"
)
"""Keywords and types, which a parenthesis may follow."""
NO_FUNCTIONS_AFTER = {
    **dict.fromkeys(("over", "filter", "against", "pivot", "unpivot"), wordset(") nulls")),
    **dict.fromkeys(("exclude", "replace", "rename"), wordset("*")),
    **dict.fromkeys(("index", "key"), wordset("use force ignore primary foreign unique")),
    **dict.fromkeys(("system", "bernoulli"), wordset("tablesample")),
    **dict.fromkeys(("rollup", "cube"), wordset("by ,")),
    "apply": wordset("cross outer"),
    "by": wordset("group order partition"),
    "conflict": wordset("on"),
    "materialized": wordset("as not"),
    "path": wordset("xml"),
    "sets": wordset("grouping"),
    "varying": wordset("bit char character"),
    "zone": wordset("time"),
}
"""Words that are keywords after these others, and otherwise may be someone's function."""

VALUES_WITHOUT_PARENTHESES = wordset(
    "current_catalog current_date current_role current_schema current_time current_timestamp current_user localtime "
    "localtimestamp session_user system_user"
)
RETURNING_ROWS = wordset("json_each json_each_text json_tree jsonb_each jsonb_each_text openjson")

PRAGMAS_ON_A_NAME = wordset(
    "foreign_key_check foreign_key_list index_info index_list index_xinfo integrity_check quick_check table_info "
    "table_list table_xinfo"
)
PRAGMAS_ALONE = PRAGMAS_ON_A_NAME | wordset(
    "application_id auto_vacuum busy_timeout cache_size collation_list compile_options data_version database_list "
    "database_size encoding foreign_keys freelist_count function_list journal_mode module_list page_count page_size "
    "pragma_list schema_version show_tables synchronous user_version version"
)
"""With a value, most of these set it."""
