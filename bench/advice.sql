-- Queries that are slow, each for a reason of its own. "says" is part of the advice that one must get, and "followed"
-- does as advised. Where there are several statements, the last is the query.

CREATE TABLE readings (ts TIMESTAMP, host TEXT, job TEXT, value BIGINT) WITH (series = 'host', time = 'ts');
INSERT INTO readings SELECT TIMESTAMP '2026-01-01' + i / 20 * INTERVAL '10 seconds', 'host-' || i % 20,
  'job-' || i * 7919 % 251, i * 2654435761 % 4294967311 FROM generate_series(0, 2999999) g(i);
CREATE TABLE events AS SELECT i AS id, i * 2654435761 % 4294967311 AS k, i * 7919 % 1009 AS kind
FROM generate_series(1, 3000000) g(i);
CREATE TABLE few AS SELECT * FROM events WHERE id <= 20000;

-- name: time_inside_a_call
-- says: Compare ts itself with a range
SELECT sum(value) FROM readings WHERE to_char(ts, 'YYYY-MM-DD HH24') = '2026-01-05 03';
-- followed:
SELECT sum(value) FROM readings WHERE ts >= '2026-01-05 03:00' AND ts < '2026-01-05 04:00';

-- name: label_outside_the_key
-- says: put it in the table's series key
SELECT sum(value) FROM readings WHERE job = 'job-7';
-- followed:
CREATE TABLE by_job (ts TIMESTAMP, host TEXT, job TEXT, value BIGINT) WITH (series = 'job, host', time = 'ts');
INSERT INTO by_job SELECT * FROM readings;
SELECT sum(value) FROM by_job WHERE job = 'job-7';

-- name: scattered_rows
-- says: Store the rows in order of k
SELECT sum(kind), sum(id) FROM events WHERE k BETWEEN 1000000000 AND 1020000000;
-- followed:
CREATE TABLE by_k AS SELECT * FROM events ORDER BY k;
SELECT sum(kind), sum(id) FROM by_k WHERE k BETWEEN 1000000000 AND 1020000000;

-- name: text_for_each_row
-- says: making or searching text
SELECT count(*) FROM events WHERE k::TEXT ~ '77$';
-- followed:
SELECT count(*) FROM events WHERE k % 100 = 77;

-- name: file_parsed_each_time
-- says: Load them once
COPY (SELECT * FROM events WHERE id <= 500000) TO 'events.csv' (HEADER);
SELECT sum(k) FROM read_csv('events.csv');
-- followed:
CREATE TABLE loaded AS SELECT * FROM read_csv('events.csv');
SELECT sum(k) FROM loaded;

-- name: subquery_for_each_row
-- says: running a subquery again
SELECT sum((SELECT b.id FROM few b WHERE b.k < a.k ORDER BY b.k DESC LIMIT 1)) FROM few a WHERE a.id <= 1000;
-- followed:
SELECT sum(b.id) FROM few a ASOF JOIN few b ON a.k > b.k WHERE a.id <= 1000;

-- name: join_without_equality
-- says: its condition has no equality
SELECT count(*) FROM few a JOIN few b ON a.k - b.k = 0 WHERE a.id <= 3000;
-- followed:
SELECT count(*) FROM few a JOIN few b ON a.k = b.k WHERE a.id <= 3000;

-- name: wrong_estimate
-- says: so the larger side was held
SELECT count(*) FROM few a JOIN events b ON a.k = b.k WHERE b.id % 1 = 0 AND b.k % 1 = 0 AND b.kind % 1 = 0;
-- followed:
CREATE TABLE kept AS SELECT * FROM events b WHERE b.id % 1 = 0 AND b.k % 1 = 0 AND b.kind % 1 = 0;
SELECT count(*) FROM few a JOIN kept b ON a.k = b.k;

-- name: join_multiplies_rows
-- says: keys repeat on both sides
SELECT sum(a.id + b.id) FROM events a JOIN few b ON a.kind = b.kind WHERE a.id <= 500000;
-- followed:
SELECT sum(a.id * b.n + b.total) FROM events a
JOIN (SELECT kind, count(*) AS n, sum(id) AS total FROM few GROUP BY kind) b ON a.kind = b.kind WHERE a.id <= 500000;

-- name: large_join
-- says: Filter or aggregate that side first
SELECT max(b.value - a.value) FROM readings a JOIN readings b ON a.value = b.value;
-- followed:
SELECT max(b.value - a.value) FROM readings a JOIN readings b ON a.host = b.host AND a.ts = b.ts;

-- name: many_groups
-- says: Group by fewer or coarser keys
SELECT k, count(*) FROM events GROUP BY k;
-- followed:
SELECT k / 1000000, count(*) FROM events GROUP BY 1;

-- name: values_are_held
-- says: needs the values themselves
SELECT median(sqrt(k)), median(sqrt(id)) FROM events;
-- followed:
SELECT median(sqrt(k)), median(sqrt(id)) FROM events WHERE kind < 100;

-- name: window_that_sorts
-- says: partitioned by the whole series key
SELECT max(step) FROM (SELECT value - lag(value) OVER (ORDER BY host, ts) AS step FROM readings) s;
-- followed:
SELECT max(step) FROM (SELECT value - lag(value) OVER (PARTITION BY host ORDER BY ts) AS step FROM readings) s;

-- name: sort_without_limit
-- says: add a LIMIT
SELECT * FROM events ORDER BY k;
-- followed:
SELECT * FROM events ORDER BY k LIMIT 100;
