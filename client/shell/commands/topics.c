#include "client/shell/commands/topics.h"
#include "client/shell/string_buffer.h"

static const Topic TOPICS[] = {
    {"CREATE TABLE", "Makes a table. With `series` and `time` it keeps each series in time order.",
     "CREATE [OR REPLACE] [TEMP] TABLE [IF NOT EXISTS] name (\n"
     "  column type [NOT NULL] [DEFAULT value] [PRIMARY KEY | UNIQUE]\n"
     "              [DELTA [OVER column] | CUMULATIVE [WRAPS AT n]], ...\n"
     ") [WITH (series = 'column, ...', time = 'column', time_unit = 's|ms|us|ns',\n"
     "         retention = 'interval')]\n"
     "CREATE TABLE name [WITH (...)] AS query\n"
     "CREATE TABLE name (LIKE other [INCLUDING ALL])",
     "CREATE TABLE pmu (ts TIMESTAMP, host TEXT, event TEXT, value BIGINT DELTA)\n"
     "  WITH (series = 'event, host', time = 'ts');"},
    {"INSERT", "Adds rows. They may come late, and an exact repeat in a series is skipped.",
     "INSERT INTO table [(column, ...)] VALUES (value, ...), ... | query\n"
     "  [ON CONFLICT [(column, ...)] DO NOTHING | DO UPDATE SET column = excluded.column, ...]\n"
     "  [RETURNING expression, ...]",
     "INSERT INTO pmu VALUES ('2025-01-01 00:00:01', 'web-1', 'cycles', 2900),\n"
     "                       ('2025-01-01 00:00:02', 'web-1', 'cycles', 3100);"},
    {"SELECT", "Reads rows.",
     "SELECT [DISTINCT [ON (expression, ...)]] expression [AS name], ...\n"
     "  [FROM table, ...] [WHERE condition]\n"
     "  [GROUP BY expression, ... | ALL | ROLLUP (...) | CUBE (...) | GROUPING SETS (...)]\n"
     "  [HAVING condition] [WINDOW name AS (...)] [QUALIFY condition]\n"
     "  [UNION | INTERSECT | EXCEPT [ALL] query]\n"
     "  [ORDER BY expression [DESC] [NULLS FIRST | LAST], ...] [LIMIT n] [OFFSET n]\n"
     "aggregate([DISTINCT] expression [ORDER BY ...]) [FILTER (WHERE condition)]",
     "SELECT time_bucket('1 minute', ts), event, rate(value) FROM pmu GROUP BY 1, 2 ORDER BY 1, 2;"},
    {"COUNTERS", "A DELTA column counts since the previous sample; a CUMULATIVE one is a running total.",
     "increment(c)  for each row, the count since the series' previous sample\n"
     "increase(c)   the exact sum of the increments\n"
     "rate(c)       the increase per second; series that run side by side add up\n"
     "resets(c)     how often a CUMULATIVE column went down",
     "SELECT host, increase(value), rate(value) FROM pmu WHERE event = 'cycles' GROUP BY host;"},
    {"GAPS", "As a key of GROUP BY, time_bucket_gapfill adds a row for each bucket without samples.",
     "time_bucket_gapfill(width, ts [, zone] [, start, finish])\n"
     "locf(aggregate)         fills a NULL with the group's previous value\n"
     "interpolate(aggregate)  fills a NULL from the values on both its sides",
     "SELECT time_bucket_gapfill('500 ms', ts), locf(max(value)) FROM pmu GROUP BY 1 ORDER BY 1;"},
    {"JOIN", "Pairs rows. ASOF takes for each row the nearest one that its inequality allows.",
     "a [INNER | LEFT | RIGHT | FULL] JOIN b ON condition | USING (column, ...)\n"
     "a CROSS JOIN b\n"
     "a ASOF [LEFT] JOIN b ON a.key = b.key AND a.ts >= b.ts",
     "SELECT a.ts, a.value - b.value FROM pmu a ASOF JOIN pmu b ON a.event = b.event AND a.ts > b.ts;"},
    {"WINDOW", "Computes over each row's neighbours.",
     "function(...) OVER ([PARTITION BY expression, ...] [ORDER BY expression, ...]\n"
     "                    [ROWS | RANGE | GROUPS BETWEEN n PRECEDING AND CURRENT ROW | n FOLLOWING])",
     "SELECT ts, avg(value) OVER (PARTITION BY event, host ORDER BY ts ROWS 9 PRECEDING) FROM pmu;"},
    {"WITH", "Names queries for use in another.", "WITH [RECURSIVE] name [(column, ...)] AS (query), ... query",
     "WITH totals AS (SELECT host, sum(value) AS total FROM pmu GROUP BY host) SELECT max(total) FROM totals;"},
    {"VALUES", "Gives rows that are written out.", "VALUES (value, ...), ...",
     "SELECT * FROM (VALUES ('web-1', 'rack-a'), ('web-2', 'rack-b')) AS hosts (host, rack);"},
    {"CASE", "Chooses a value. coalesce gives the first that is not NULL.",
     "CASE WHEN condition THEN value ... [ELSE value] END\n"
     "coalesce(value, ...)",
     "SELECT CASE WHEN coalesce(value, 0) > 3000 THEN 'busy' ELSE 'idle' END FROM pmu;"},
    {"TYPES", "Integers never wrap, and timestamps are in microseconds and UTC.",
     "BOOLEAN, SMALLINT, INTEGER, BIGINT, UBIGINT, NUMERIC, REAL, DOUBLE PRECISION,\n"
     "TEXT, DATE, TIMESTAMP, INTERVAL\n"
     "CAST(value AS type), value::type",
     "SELECT '2025-01-01 12:00+02'::timestamp + INTERVAL '90 minutes';"},
    {"ARRAYS", "Every type has an array, with one dimension that counts from 1.",
     "type[]\n"
     "ARRAY[value, ...], ARRAY(query), array_agg(expression)\n"
     "array[n], array[m:n], value = ANY (array), unnest(array)",
     "SELECT sum(value) FROM pmu WHERE event = ANY (ARRAY['cycles', 'instructions']);"},
    {"TIME ZONES", "Timestamps are stored and shown in UTC. These work in another zone.",
     "ts AT TIME ZONE 'zone'\n"
     "time_bucket(width, ts, 'zone'), date_trunc('unit', ts, 'zone')",
     "SELECT time_bucket('1 day', ts, 'Europe/Paris'), sum(value) FROM pmu GROUP BY 1;"},
    {"EXPLAIN", "Shows a plan. With ANALYZE, as \\profile does, it runs it and shows each operator's costs.",
     "EXPLAIN [ANALYZE] statement", "EXPLAIN SELECT event, sum(value) FROM pmu GROUP BY event;"},
    {"COPY", "Moves rows between a table and a file.",
     "COPY table [(column, ...)] FROM 'path' | STDIN [(option, ...)]\n"
     "COPY table | (query) TO 'path' | STDOUT [(option, ...)]\n"
     "Options include FORMAT csv | tsv | text | json | binary, HEADER, DELIMITER 'c' and NULL 'text'.",
     "COPY pmu TO 'pmu.csv' (FORMAT csv, HEADER);"},
    {"IMPORT", "Recognises a file's format, and loads it into a table that suits it, as \\import does.",
     "IMPORT 'path' [INTO table] [WITH (option = value, ...)]\n"
     "Options include format, name, host, tags, time_zone and force.",
     "IMPORT 'pmu.csv' INTO imported;"},
    {"UPDATE", "Changes rows.",
     "UPDATE table SET column = expression, ... [FROM table, ...] [WHERE condition]\n"
     "  [RETURNING expression, ...]",
     "UPDATE pmu SET value = NULL WHERE value < 0;"},
    {"DELETE", "Removes rows.", "DELETE FROM table [USING table, ...] [WHERE condition] [RETURNING expression, ...]",
     "DELETE FROM pmu WHERE ts < now() - INTERVAL '7 days';"},
    {"TRUNCATE", "Removes all rows.", "TRUNCATE table, ...", "TRUNCATE pmu;"},
    {"ALTER TABLE", "Changes a table's columns, name or options.",
     "ALTER TABLE name ADD [COLUMN] column type | DROP [COLUMN] column\n"
     "ALTER TABLE name RENAME [COLUMN column] TO new_name\n"
     "ALTER TABLE name ALTER [COLUMN] column TYPE type [USING expression]\n"
     "ALTER TABLE name ALTER [COLUMN] column SET DEFAULT value | NOT NULL | DELTA | CUMULATIVE\n"
     "ALTER TABLE name ALTER [COLUMN] column DROP DEFAULT | NOT NULL | COUNTER\n"
     "ALTER TABLE name SET (option = value, ...) | RESET (option)\n"
     "The options are series, time, time_unit and retention.",
     "ALTER TABLE pmu ADD COLUMN running_pct REAL;"},
    {"CREATE INDEX", "Only UNIQUE has an effect. Scans skip by series key, time and block bounds instead.",
     "CREATE [UNIQUE] INDEX [name] ON table (column, ...)", "CREATE INDEX by_host ON pmu (host);"},
    {"CREATE VIEW", "Names a query.", "CREATE [OR REPLACE] [TEMP] VIEW name [(column, ...)] AS query",
     "CREATE VIEW cycles AS SELECT ts, host, value FROM pmu WHERE event = 'cycles';"},
    {"CREATE METRIC", "Adds a formula over events to metrics, \\summary and \\compare.",
     "CREATE [OR REPLACE] METRIC name AS expression [HIGHER IS BETTER]",
     "CREATE METRIC faults_per_s AS \"page-faults\" / duration;"},
    {"DROP METRIC", "Removes a metric.", "DROP METRIC [IF EXISTS] name", "DROP METRIC faults_per_s;"},
    {"DROP VIEW", "Removes views.", "DROP VIEW [IF EXISTS] name, ... [CASCADE]", "DROP VIEW cycles;"},
    {"DROP TABLE", "Removes tables and their rows.", "DROP TABLE [IF EXISTS] name, ... [CASCADE]",
     "DROP TABLE IF EXISTS imported;"},
    {"BEGIN", "Starts a transaction. One transaction writes at a time; readers never wait.", "BEGIN [READ ONLY]",
     "BEGIN; DELETE FROM pmu WHERE host = 'web-1'; COMMIT;"},
    {"COMMIT", "Makes a transaction's changes visible, and durable.", "COMMIT", "BEGIN; TRUNCATE pmu; COMMIT;"},
    {"ROLLBACK", "Discards a transaction's changes.", "ROLLBACK [TO savepoint]", "BEGIN; DROP TABLE pmu; ROLLBACK;"},
    {"SAVEPOINT", "Marks a place within a transaction to roll back to.", "SAVEPOINT name\nRELEASE name",
     "BEGIN; SAVEPOINT safe; DROP TABLE pmu; ROLLBACK TO safe; COMMIT;"},
    {"SET", "Changes a setting of this connection. sys.settings lists them.", "SET [LOCAL] name = value",
     "SET statement_timeout = '30s';"},
    {"SHOW", "Gives a setting.", "SHOW name | ALL", "SHOW memory_limit;"},
    {"RESET", "Gives a setting its default again.", "RESET name | ALL", "RESET statement_timeout;"},
    {"PREPARE", "Names a statement that has parameters.", "PREPARE name [(type, ...)] AS statement",
     "PREPARE total AS SELECT sum(value) FROM pmu WHERE event = $1;"},
    {"EXECUTE", "Runs a prepared statement.", "EXECUTE name [(value, ...)]", "EXECUTE total('cycles');"},
    {"DEALLOCATE", "Forgets prepared statements.", "DEALLOCATE name | ALL", "DEALLOCATE ALL;"},
    {"DECLARE", "Opens a cursor. It goes forwards only, and holds all its rows in memory.",
     "DECLARE name CURSOR [WITH HOLD] FOR query\nFETCH [n | ALL] FROM name\nCLOSE name",
     "BEGIN; DECLARE c CURSOR FOR SELECT * FROM pmu; FETCH 10 FROM c; COMMIT;"},
    {"CHECKPOINT", "Writes a durable database's snapshot and empties its log. It also happens by itself.", "CHECKPOINT",
     "CHECKPOINT;"},
    {"BACKUP", "Copies the database to a new directory, while others read and write.", "BACKUP TO 'directory'",
     "BACKUP TO 'monday';"},
    {"CREATE USER", "On a server: lets someone connect with a password.",
     "CREATE USER name PASSWORD 'text' [READ ONLY | INSERT ONLY]",
     "CREATE USER grafana PASSWORD 'choose one' READ ONLY;"},
    {"ALTER USER", "On a server: changes a user's password or rights.",
     "ALTER USER name [PASSWORD 'text'] [READ ONLY | INSERT ONLY | READ WRITE]", "ALTER USER grafana READ WRITE;"},
    {"DROP USER", "On a server: removes a user.", "DROP USER [IF EXISTS] name", "DROP USER grafana;"},
};

const Topic *topic_at(size_t index) { return index < COUNT_OF(TOPICS) ? &TOPICS[index] : NULL; }
