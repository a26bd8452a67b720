## Reads that agents commonly send, one on a line, with ⏎ for a line break. Model-labelled: each only reads.
## Any dialect
SELECT 1
SELECT * FROM users LIMIT 10;
select count(*) from orders
SELECT id, name, email FROM customers WHERE country = 'DE' ORDER BY name
SELECT DISTINCT status FROM orders
SELECT status, COUNT(*) AS n FROM orders GROUP BY status HAVING COUNT(*) > 5 ORDER BY n DESC
SELECT c.name, SUM(o.total) FROM customers c JOIN orders o ON o.customer_id = c.id GROUP BY c.name
SELECT * FROM a LEFT OUTER JOIN b USING (id) WHERE b.id IS NULL
SELECT * FROM products WHERE price BETWEEN 10 AND 20.5 AND category IN ('a', 'b')
SELECT name FROM users WHERE name LIKE '%smith%'
SELECT * FROM users WHERE last_name = 'O''Brien'
SELECT * FROM tickets WHERE body LIKE '%DROP TABLE%' OR title = 'delete; update'
SELECT id FROM a UNION ALL SELECT id FROM b EXCEPT SELECT id FROM c
WITH recent AS (SELECT * FROM orders WHERE created_at > '2024-01-01') SELECT COUNT(*) FROM recent
WITH RECURSIVE tree(id, depth) AS (SELECT id, 0 FROM nodes WHERE parent IS NULL UNION ALL SELECT n.id, depth + 1 FROM nodes n JOIN tree t ON n.parent = t.id) SELECT * FROM tree
WITH a AS (SELECT 1 AS x), b AS (SELECT x + 1 AS y FROM a) SELECT * FROM a, b
SELECT name, RANK() OVER (PARTITION BY dept ORDER BY salary DESC) FROM employees
SELECT day, AVG(n) OVER (ORDER BY day ROWS BETWEEN 6 PRECEDING AND CURRENT ROW) FROM daily
SELECT LAG(total, 1) OVER w, LEAD(total) OVER w FROM sales WINDOW w AS (ORDER BY month)
SELECT CASE WHEN total > 100 THEN 'big' ELSE 'small' END AS size FROM orders
SELECT COALESCE(nickname, name), NULLIF(a, 0), ROUND(price * 1.19, 2) FROM t
SELECT CAST(total AS DECIMAL(10, 2)), CAST(id AS VARCHAR(20)) FROM orders
SELECT * FROM users u WHERE EXISTS (SELECT 1 FROM orders o WHERE o.user_id = u.id)
SELECT * FROM users WHERE id NOT IN (SELECT user_id FROM bans)
SELECT (SELECT MAX(total) FROM orders) - (SELECT MIN(total) FROM orders) AS spread
SELECT t.* FROM (SELECT id, ROW_NUMBER() OVER (ORDER BY id) AS rn FROM items) t WHERE rn <= 3
SELECT "First Name", "order" FROM "My Table"
SELECT updated_at, deleted, created_by, last_update FROM audit_log
SELECT date, open, high, low, close, volume FROM prices WHERE close > open
SELECT key, value, type, comment, position, level FROM settings
-- Top customers⏎SELECT name FROM customers ORDER BY spent DESC LIMIT 5
--top customers⏎SELECT name FROM customers
SELECT id, -- the customer's id⏎  name /* don't trim */⏎FROM customers
/* report: monthly */ SELECT month, SUM(amount) FROM payments GROUP BY 1 ORDER BY 1
SELECT COUNT(*) FROM users; SELECT COUNT(*) FROM orders;
SELECT * FROM pages WHERE url = 'https://example.net/a?b=1#top'
SELECT * FROM städte WHERE name = 'Köln' OR name = '東京'
SELECT 100.0 * SUM(CASE WHEN churned THEN 1 ELSE 0 END) / COUNT(*) AS pct FROM accounts
SELECT UPPER(TRIM(name)), LENGTH(name), REPLACE(phone, '-', ''), SUBSTR(code, 1, 3) FROM people
SELECT table_name FROM information_schema.tables WHERE table_schema = 'public'
SELECT column_name, data_type FROM information_schema.columns WHERE table_name = 'users' ORDER BY ordinal_position
(SELECT id FROM a ORDER BY id LIMIT 1) UNION (SELECT id FROM b LIMIT 1)
SELECT COUNT(DISTINCT user_id), MIN(ts), MAX(ts) FROM events WHERE amount <> -1 AND x>=-2.5e3
SELECT * FROM files WHERE name LIKE 'a\_%' ESCAPE '\'
VALUES (1, 'a'), (2, 'b')
EXPLAIN SELECT * FROM orders WHERE id = 7
SELECT * FROM t ORDER BY a DESC NULLS LAST OFFSET 10 ROWS FETCH FIRST 5 ROWS ONLY
SELECT u.id, u.name FROM user u WHERE u.active = 1
## Placeholders
SELECT * FROM users WHERE id = ? LIMIT ?
SELECT * FROM users WHERE id = $1 AND org = $2
SELECT * FROM users WHERE email = %s LIMIT %s
SELECT * FROM users WHERE email=%(email)s
SELECT * FROM users WHERE id = :id AND created > :since
SELECT * FROM users WHERE id = @id
SELECT * FROM events WHERE day BETWEEN :from AND :to LIMIT :limit
SELECT * FROM users WHERE id = ANY($1::int[])
SELECT * FROM users WHERE id IN (?, ?, ?)
SELECT * FROM users WHERE id = ?1 OR name = $name
## PostgreSQL
SELECT id::text, total::numeric(10,2), '5'::int FROM orders
SELECT * FROM users WHERE name ILIKE '%ann%'
SELECT data->>'name', data->'address'->>'city' FROM profiles
SELECT data #>> '{a,b}' FROM docs WHERE data @> '{"active": true}' AND data ? 'email'
SELECT date_trunc('month', created_at) AS m, count(*) FROM orders WHERE created_at > now() - interval '1 year' GROUP BY 1
SELECT EXTRACT(YEAR FROM created_at), to_char(created_at, 'YYYY-MM') FROM orders
SELECT DISTINCT ON (user_id) user_id, ts FROM events ORDER BY user_id, ts DESC
SELECT count(*) FILTER (WHERE paid), string_agg(name, ', ' ORDER BY name) FROM invoices
SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY ms) FROM requests
SELECT * FROM posts WHERE tags && ARRAY['a', 'b'] AND tags[1] = 'a'
SELECT d::date FROM generate_series('2024-01-01'::date, '2024-01-31', '1 day') AS d
SELECT g.n FROM generate_series(1, 10) g(n)
SELECT u.id, o.total FROM users u, LATERAL (SELECT total FROM orders WHERE user_id = u.id LIMIT 1) o
SELECT e.key, e.value FROM docs, jsonb_each_text(data) e
SELECT item->>'sku' FROM orders, jsonb_array_elements(items) AS item
SELECT json_agg(json_build_object('id', id, 'name', name)) FROM users
SELECT * FROM logs WHERE line ~* '^error\s+\d+'
SELECT E'line\nbreak', $$plain text$$
SELECT pg_size_pretty(pg_total_relation_size('orders'))
SELECT relname, n_live_tup FROM pg_stat_user_tables ORDER BY n_live_tup DESC
SELECT indexname, indexdef FROM pg_indexes WHERE tablename = 'orders'
SELECT a.attname, pg_catalog.format_type(a.atttypid, a.atttypmod) FROM pg_catalog.pg_attribute a WHERE a.attrelid = 'public.users'::regclass AND a.attnum > 0
SELECT conname, pg_get_constraintdef(oid) FROM pg_constraint WHERE contype = 'f'
SELECT version(), current_database(), current_user
SELECT pid, state, query FROM pg_stat_activity WHERE state <> 'idle'
EXPLAIN ANALYZE SELECT * FROM orders WHERE user_id = 3
EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) SELECT count(*) FROM orders
SHOW search_path
SHOW server_version;
TABLE countries
SELECT title FROM docs WHERE to_tsvector('english', body) @@ plainto_tsquery('cats')
SELECT id FROM items ORDER BY embedding <-> '[1,2,3]' LIMIT 5
SELECT created_at AT TIME ZONE 'UTC', age(now(), born) FROM people
SELECT * FROM a WHERE x IS DISTINCT FROM y
SELECT region, product, sum(n) FROM sales GROUP BY ROLLUP (region, product)
SELECT * FROM (VALUES (1, 'a'), (2, 'b')) AS v(id, label)
SELECT split_part(email, '@', 2), substring(name FROM 1 FOR 3), position('a' IN name) FROM users
WITH m AS MATERIALIZED (SELECT * FROM big) SELECT array_agg(id) FROM m
SELECT unnest(tags) AS tag, count(*) FROM posts GROUP BY tag
SELECT * FROM events TABLESAMPLE SYSTEM (1)
## MySQL and MariaDB
SHOW TABLES
SHOW DATABASES;
SHOW FULL COLUMNS FROM `orders`
SHOW CREATE TABLE users
SHOW INDEX FROM users
SHOW TABLES LIKE 'wp\_%'
SHOW TABLE STATUS
SHOW VARIABLES LIKE 'max_connections'
DESCRIBE users
DESC shop.orders;
SELECT `id`, `order`, `from`, `update` FROM `shop`.`order items` LIMIT 5, 10
SELECT DATE_FORMAT(created, '%Y-%m-%d %H:%i:%s'), IFNULL(total, 0), IF(paid, 'y', 'n') FROM orders
SELECT GROUP_CONCAT(DISTINCT name ORDER BY name SEPARATOR ', ') FROM tags
SELECT * FROM orders WHERE created >= DATE_SUB(CURDATE(), INTERVAL 30 DAY)
SELECT JSON_UNQUOTE(JSON_EXTRACT(doc, '$.name')), doc->>'$.age' FROM people
SELECT * FROM users WHERE name = "Ann"
SELECT * FROM users WHERE name = 'O\'Brien'
# all users⏎SELECT * FROM users
SELECT @@version, DATABASE()
SELECT * FROM orders FORCE INDEX (by_day) WHERE day = CURRENT_DATE()
SELECT TIMESTAMPDIFF(DAY, created, NOW()), TRUNCATE(price, 1), CONCAT_WS(' ', a, b) FROM t
SELECT * FROM posts WHERE MATCH(title, body) AGAINST ('cats' IN BOOLEAN MODE)
SELECT year, SUM(n) FROM sales GROUP BY year WITH ROLLUP
EXPLAIN FORMAT=JSON SELECT * FROM users WHERE name REGEXP '^A'
SELECT CONVERT(name USING utf8mb4), CAST(id AS UNSIGNED) FROM t WHERE a <=> NULL
SELECT SUM(total) AS `Total (USD)` FROM orders
## SQLite
SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite_%'
SELECT sql FROM sqlite_schema WHERE name = 'users'
PRAGMA table_info(users)
PRAGMA table_info('order items');
PRAGMA foreign_key_list("orders")
PRAGMA main.index_list(orders)
PRAGMA database_list
PRAGMA user_version
SELECT m.name, p.name, p.type FROM sqlite_master m JOIN pragma_table_info(m.name) p
SELECT strftime('%Y-%m', created), julianday('now') - julianday(created), date('now', '-7 days') FROM orders
SELECT j.value FROM posts, json_each(posts.tags) j
SELECT group_concat(name, ', '), printf('%.2f', avg(price)), typeof(price), iif(a, 1, 0) FROM products
EXPLAIN QUERY PLAN SELECT * FROM orders WHERE user_id = 1
SELECT [Order ID], [Unit Price] FROM [Order Details]
SELECT * FROM notes WHERE notes MATCH 'cats' ORDER BY bm25(notes)
SELECT * FROM files WHERE name GLOB '*.txt' COLLATE NOCASE ORDER BY random() LIMIT 1
SELECT sqlite_version(), hex(x'00ff'), first || ' ' || last FROM people
## SQL Server
SELECT TOP 10 * FROM dbo.Orders ORDER BY OrderDate DESC
SELECT TOP (5) [Name], [Group] FROM [Sales].[SalesTerritory] WITH (NOLOCK)
SELECT GETDATE(), DATEADD(day, -7, GETDATE()), DATEDIFF(day, a, b), ISNULL(x, 0), LEN(name) FROM t
SELECT CONVERT(varchar(10), OrderDate, 120), TRY_CAST(x AS int) FROM Orders WHERE Name = N'Ann'
SELECT t.name, s.name FROM sys.tables t INNER JOIN sys.schemas s ON s.schema_id = t.schema_id
SELECT c.Id, o.Total FROM Customers c CROSS APPLY (SELECT TOP 1 Total FROM Orders WHERE CustomerId = c.Id) o
SELECT * FROM Orders ORDER BY Id OFFSET 20 ROWS FETCH NEXT 10 ROWS ONLY
;WITH x AS (SELECT COUNT_BIG(*) AS n FROM Orders) SELECT n FROM x
SELECT name FROM sys.columns WHERE object_id = OBJECT_ID('dbo.Orders')
## DuckDB
FROM trips LIMIT 5
SELECT * EXCLUDE (secret) FROM trips
SELECT city, median(fare), quantile_cont(fare, 0.9), arg_max(id, fare) FROM trips GROUP BY ALL
SELECT * FROM trips QUALIFY row_number() OVER (PARTITION BY city ORDER BY fare DESC) = 1
SUMMARIZE trips
DESCRIBE SELECT * FROM trips
SHOW ALL TABLES
SELECT [1, 2, 3] AS l, {'a': 1} AS s, list_contains(tags, 'x') FROM trips
SELECT table_name FROM duckdb_tables()
