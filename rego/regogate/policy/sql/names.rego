package regogate.policy.sql

# Built-ins that change nothing, and reach no file, network or other statement.
_harmless_functions := {
	# Aggregates and windows.
	"any_value", "approx_count_distinct", "arg_max", "arg_min", "array_agg", "avg", "bit_and", "bit_or", "bit_xor",
	"bool_and", "bool_or", "corr", "count", "count_big", "count_if", "covar_pop", "covar_samp", "cume_dist",
	"dense_rank", "every", "first", "first_value", "group_concat", "grouping", "lag", "last", "last_value", "lead",
	"list", "listagg", "max", "max_by", "median", "min", "min_by", "mode", "nth_value", "ntile", "percent_rank",
	"percentile_cont", "percentile_disc", "quantile", "quantile_cont", "quantile_disc", "rank", "regr_intercept",
	"regr_r2", "regr_slope", "row_number", "std", "stddev", "stddev_pop", "stddev_samp", "stdev", "string_agg", "sum",
	"total", "var_pop", "var_samp", "variance",
	# Conditions and types.
	"cast", "choose", "coalesce", "convert", "greatest", "if", "ifnull", "iif", "isnull", "least", "nullif", "nvl",
	"pg_typeof", "try_cast", "try_convert", "typeof",
	# Numbers.
	"abs", "acos", "asin", "atan", "atan2", "cbrt", "ceil", "ceiling", "cos", "cot", "degrees", "div", "exp", "floor",
	"ln", "log", "log10", "log2", "mod", "pi", "pow", "power", "radians", "rand", "random", "round", "sign", "sin",
	"sqrt", "tan", "trunc", "truncate", "width_bucket",
	# Text.
	"ascii", "bit_length", "btrim", "char_length", "character_length", "charindex", "chr", "concat", "concat_ws",
	"contains", "datalength", "decode", "encode", "ends_with", "field", "find_in_set", "format", "gen_random_uuid",
	"hex", "initcap", "instr", "lcase", "left", "len", "length", "locate", "lower", "lpad", "ltrim", "md5",
	"mid", "octet_length", "overlay", "patindex", "position", "printf", "quote", "quote_ident", "quote_literal",
	"regexp_count", "regexp_extract", "regexp_instr", "regexp_like", "regexp_match", "regexp_matches",
	"regexp_replace", "regexp_split_to_array", "regexp_split_to_table", "regexp_substr", "repeat", "replace",
	"reverse", "right", "rpad", "rtrim", "sha1", "sha2", "sha256", "soundex", "split_part", "starts_with",
	"string_split", "string_to_array", "strpos", "stuff", "substr", "substring", "substring_index", "to_hex",
	"to_number", "translate", "trim", "ucase", "unhex", "unicode", "upper", "uuid",
	# Full-text search.
	"bm25", "highlight", "match", "phraseto_tsquery", "plainto_tsquery", "similarity", "snippet", "to_tsquery",
	"to_tsvector", "ts_headline", "ts_rank", "ts_rank_cd", "websearch_to_tsquery",
	# Dates and times.
	"adddate", "age", "clock_timestamp", "convert_tz", "curdate", "current_date", "current_time", "current_timestamp",
	"curtime", "date", "date_add", "date_bin", "date_diff", "date_format", "date_part", "date_sub", "date_trunc",
	"dateadd", "datediff", "datefromparts", "datename", "datepart", "datetime", "datetrunc", "day", "dayname",
	"dayofmonth", "dayofweek", "dayofyear", "eomonth", "epoch", "extract", "from_unixtime", "getdate", "getutcdate",
	"hour", "julianday", "justify_interval", "last_day", "make_date", "make_interval", "make_timestamp", "makedate",
	"minute", "month", "monthname", "now", "quarter", "sec_to_time", "second", "str_to_date", "strftime", "strptime",
	"subdate", "sysdate", "sysdatetime", "time", "time_bucket", "time_to_sec", "timediff", "timestampadd",
	"timestampdiff", "timezone", "to_char", "to_date", "to_days", "to_timestamp", "today", "unix_timestamp",
	"unixepoch", "utc_date", "utc_timestamp", "week", "weekday", "weekofyear", "year", "yearweek",
	# Arrays and JSON.
	"array_append", "array_cat", "array_contains", "array_length", "array_position", "array_remove", "array_to_json",
	"array_to_string", "array_upper", "cardinality", "generate_series", "generate_subscripts", "json", "json_agg",
	"json_array", "json_array_elements", "json_array_elements_text", "json_array_length", "json_arrayagg",
	"json_build_array", "json_build_object", "json_contains", "json_each", "json_each_text", "json_extract",
	"json_extract_path", "json_extract_path_text", "json_extract_string", "json_group_array", "json_group_object",
	"json_keys", "json_length", "json_object", "json_object_agg", "json_object_keys", "json_objectagg", "json_query",
	"json_tree", "json_type", "json_typeof", "json_unquote", "json_valid", "json_value", "jsonb_agg",
	"jsonb_array_elements", "jsonb_array_elements_text", "jsonb_array_length", "jsonb_build_array",
	"jsonb_build_object", "jsonb_each", "jsonb_each_text", "jsonb_extract_path", "jsonb_extract_path_text",
	"jsonb_object_agg", "jsonb_object_keys", "jsonb_path_exists", "jsonb_path_query", "jsonb_pretty", "jsonb_typeof",
	"list_contains", "openjson", "range", "row_to_json", "to_json", "to_jsonb", "unnest",
	"json_to_record", "json_to_recordset", "jsonb_to_record", "jsonb_to_recordset",
	# BigQuery.
	"approx_quantiles", "approx_top_count", "countif", "datetime_add", "datetime_diff", "datetime_sub",
	"datetime_trunc", "format_date", "format_datetime", "format_timestamp", "generate_array", "generate_date_array",
	"json_extract_array", "json_extract_scalar", "logical_and", "logical_or", "parse_date", "parse_datetime",
	"parse_timestamp", "regexp_contains", "regexp_extract_all", "safe_cast", "safe_divide", "split", "struct",
	"timestamp_add", "timestamp_diff", "timestamp_micros", "timestamp_millis", "timestamp_seconds", "timestamp_sub",
	"timestamp_trunc", "to_json_string",
	# Snowflake.
	"approx_percentile", "array_construct", "array_size", "convert_timezone", "current_role", "current_warehouse",
	"date_from_parts", "div0", "div0null", "flatten", "iff", "nullifzero", "nvl2", "object_agg", "object_construct",
	"parse_json", "ratio_to_report", "to_decimal", "to_timestamp_ntz", "to_varchar", "try_parse_json", "try_to_date",
	"try_to_decimal", "try_to_number", "try_to_timestamp", "zeroifnull",
	# DuckDB.
	"approx_quantile", "epoch_ms", "histogram", "list_distinct", "list_filter", "list_sort", "list_transform",
	"list_value", "struct_extract", "struct_pack", "try_strptime",
	# The schema and the server.
	"col_description", "current_database", "current_schema", "current_schemas", "current_user", "database", "db_name",
	"duckdb_columns", "duckdb_constraints", "duckdb_indexes", "duckdb_schemas", "duckdb_tables", "duckdb_views",
	"format_type", "has_schema_privilege", "has_table_privilege", "obj_description", "object_id", "object_name",
	"pg_column_size", "pg_database_size", "pg_get_constraintdef", "pg_get_expr", "pg_get_indexdef",
	"pg_get_serial_sequence", "pg_get_triggerdef", "pg_get_userbyid", "pg_get_viewdef", "pg_indexes_size",
	"pg_relation_size", "pg_size_pretty", "pg_table_is_visible", "pg_table_size", "pg_total_relation_size",
	"pragma_database_list", "pragma_foreign_key_list", "pragma_index_info", "pragma_index_list", "pragma_index_xinfo",
	"pragma_page_count", "pragma_page_size", "pragma_table_info", "pragma_table_list", "pragma_table_xinfo", "schema",
	"schema_name", "sqlite_version", "to_regclass", "type_name", "user", "version",
}

_credential_tables := {
	# PostgreSQL. Its statistics hold samples of every table.
	"_pg_user_mappings", "pg_authid", "pg_file_settings", "pg_hba_file_rules", "pg_largeobject", "pg_shadow",
	"pg_statistic", "pg_stats", "pg_subscription", "pg_user_mapping", "pg_user_mappings", "user_mapping_options",
	"pg_statistic_ext_data", "pg_stats_ext", "pg_stats_ext_exprs", "pg_toast.*",
	# MySQL and MariaDB.
	"global_priv", "mysql.*", "password_history", "slave_master_info",
	# SQL Server.
	"sql_logins", "syslogins", "sysxlgns",
	# SQLite's tables of files and pages.
	"fsdir", "sqlite_dbdata", "sqlite_dbpage", "zipfile",
}
