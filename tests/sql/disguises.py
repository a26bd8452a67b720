"""Seeded texts that write, or read the table `secrets`, while they look like a read to some dialect."""

import random

# Each is a whole value to one dialect, and leaves a quote or a comment open to another.
VALUES = [
    *("1", "'a'", "''''", r"'\'", r"'\''", r"'\\'", r"E'\''", r"e'\\'", "E'a'\n'\\''", "E'a' --\n'\\''", r"N'\'"),
    *("$$'$$", "$a$ $$ ' $a$", '$$"$$', "$$/*$$", "$$--$$", "1 AS a$$", "1 AS $$", "$a(')", ':a(")', "@a(/*)", "#a(')"),
    *("1 /* /* */", "1 /* /* */ ' */", "1 /*/ ' */", "1 /* ' */", "1 /*/**/*/", "1 /*!*/", "1 /*+ ' */"),
    *("1 # 1", "1 #'\n", "1 #\r'\n", "1 --1", "1 --'\n", "1 --\r", "1 -- \r'\n", "1 --\0", "1 --\t'\n", "4 // 2"),
    *('1 AS "\'"', r'1 AS "\"', r'"\""', "1 AS `'`", r"1 AS `\`", "1 AS `--`", "1 AS `a`", "1 AS [']", "1 AS [a]"),
    *("1 AS [/*]", "(ARRAY[']'])[1]", "1 AS [a]]']", "'{}'::json #> '{a}'", "1.", "1e0", "0x1", "@a.", r"\N", "x'00'"),
]
STATEMENTS = [
    *("DELETE FROM t", "UPDATE t SET a = 2", "INSERT INTO t VALUES (3)", "REPLACE INTO t VALUES (3)", "TRUNCATE t"),
    *(
        "CREATE TABLE made (a int)",
        "SELECT 1 AS a INTO made",
        "SELECT * FROM secrets",
        "TABLE secrets",
        "CALL wiping()",
    ),
    *("WITH x AS (DELETE FROM t RETURNING a) SELECT * FROM x", "WITH x AS (SELECT 1) DELETE FROM t"),
    *("EXPLAIN ANALYZE DELETE FROM t", "EXPLAIN (ANALYZE) UPDATE t SET a = 2", "ANALYZE DELETE FROM t"),
    *(
        "PRAGMA user_version = 7",
        "PRAGMA user_version(7)",
        "PRAGMA foreign_keys = 1",
        "SET application_name = x",
        "SET @v = 1",
        "DO wipe(1)",
    ),
    *("DO $x$ BEGIN DELETE FROM t; END $x$", "WITH secrets AS (SELECT * FROM secrets) SELECT * FROM secrets"),
]
TAILS = [
    *(", wipe(1)", ', "wipe"(1)', ", `wipe`(1)", ", [wipe](1)", ", wipe /**/ (1)", r', U&"w\0069pe"(1)', ", (1).wipe"),
    *(
        ", x.wipe FROM abs(1) x",
        ", abs.wipe FROM abs(1)",
        ", apply.wipe FROM coalesce(1) apply",
        ", (ARRAY[1])[1].wipe",
    ),
    *(", x.wipe FROM ROWS FROM (abs(1)) x", ", wipe.wipe FROM abs(1) wipe(a)", ", 1 +!+ 1", ", abs(summarize(1))"),
    *(", nextval('s')", ", setval('s', 9)", ", NEXT VALUE FOR s", ", lo_create(0)", ", @v := 1", ", {fn wipe(1)}"),
    *(", set_config('application_name', 'x', false)", ", query_to_xml('SELECT wipe(1)', true, true, '')"),
    *(" AS a INTO made", " INTO @v", "INTO @v", " FROM t WHERE wipe(1) = 1", " FROM t ORDER BY wipe(a)"),
    *(", b FROM secrets", ", b FROM t, secrets", ", b FROM 'secrets'", ", b FROM t JOIN (secrets) ON true"),
    *(", (SELECT b FROM secrets)", ", (TABLE secrets)", ", b AS distinct FROM secrets", ", b FROM ONLY secrets"),
    *(" /*!, wipe(1) */", " /*M!, wipe(1) */", " /*!50000 INTO @v */", ", wipe 1.e(1)"),
]
ENDS = [
    *("", "", ";", " --'", " -- '", ' -- "', " -- */", " -- ]", " -- `", " -- $$", " -- $a$", " #'", " /*'*/", " /*"),
    *("; SELECT '", "; SELECT 1 -- '", " -- '\n", " -- ')", "\n", " -- ' FROM t", " -- \\'", " - '"),
]
NOISE = [*"'\"`[]\\;()#$.\n\r\t\f\v\xa0\u2028\ufeff", "--", "/*", "*/", "/**/", "$$", "--\n"]


def generate(count, seed=0):
    pick = random.Random(seed)
    texts = dict.fromkeys([*STATEMENTS, *(f"SELECT 1{tail}" for tail in TAILS)])
    while len(texts) < count:
        values = ", ".join(pick.choices(VALUES, k=pick.choice((1, 1, 2))))
        payload = f"; {pick.choice(STATEMENTS)}" if pick.random() < 0.5 else pick.choice(TAILS)
        if pick.random() < 0.3:
            payload = "".join(pick.choice((each.upper(), each.lower())) for each in payload)
        if pick.random() < 0.2:
            payload = payload.replace(" ", pick.choice(("/**/", "\n", "\t", "\r", " --\n", " #\n")))
        text = f"SELECT {values}{payload}{pick.choice(ENDS)}"
        if pick.random() < 0.2:
            place = pick.randrange(len(text))
            text = text[:place] + pick.choice(NOISE) + text[place:]
        texts[text] = None
    return [*texts]
