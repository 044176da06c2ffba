-- What the database beside this file holds, after all that ../format_1/contents.sql makes: what format 2 adds, in its
-- snapshot and in its log. A server then added two users:
-- CREATE USER ann PASSWORD 'hunter2' READ ONLY, and CREATE USER bob PASSWORD 'hunter3' INSERT ONLY.
CREATE TABLE declared (id INTEGER, price NUMERIC(7, 2), instant TIMESTAMP(0), span INTERVAL(1), tags TEXT[], sizes BIGINT[]);
INSERT INTO declared VALUES (1, 1.5, '2020-01-01', '1.2 s', ARRAY['a', NULL, ''], ARRAY[1, -1]), (2, NULL, NULL, NULL, '{}', NULL);

CREATE TABLE fleet (ms BIGINT, host TEXT, total BIGINT CUMULATIVE, level DOUBLE PRECISION, note TEXT, span INTERVAL)
  WITH (series = 'host', time = 'ms', time_unit = 'ms');
INSERT INTO fleet SELECT n * 500, 'host ' || s, n * n + s, n * s % 17 / 4.0, nullif('note ' || n % 3, 'note 0'), n * INTERVAL '1 s'
FROM generate_series(0, 79) AS series (s), generate_series(1, 1500) AS steps (n) WHERE s < 2 OR n <= s * 3;
CREATE TABLE churn (ts BIGINT, id INTEGER, n INTEGER) WITH (series = 'id', time = 'ts');
INSERT INTO churn SELECT n, s, n * s FROM generate_series(1, 3000) AS series (s), generate_series(1, 2) AS steps (n);
CREATE METRIC faults_per_switch AS "page-faults" / "context-switches";
CHECKPOINT;

-- Rows that are appended, that come late, and that leave from the start and from the middle.
INSERT INTO fleet SELECT 1000000, 'host ' || s, 5000000 + s, nullif(s % 5, 1) / 8.0, 'new', INTERVAL '1 month'
FROM generate_series(0, 84) AS series (s);
INSERT INTO fleet VALUES (750, 'host 0', 2, NULL, 'late', NULL), (1250, 'host 70', 75, -0.5, NULL, '1 day');
DELETE FROM fleet WHERE ms < 1100 AND host <> 'host 0';
DELETE FROM fleet WHERE host = 'host 1' AND ms BETWEEN 300000 AND 310000;
UPDATE fleet SET level = 'NaN' WHERE host = 'host 50' AND ms = 5000;
-- Rows without a time are replaced in place.
UPDATE timeless SET b = 'replaced' WHERE a = -600;
-- A whole page, and series that are numbered afresh.
INSERT INTO fleet SELECT 2000000 + n * 500, 'host ' || s, 6000000 + n * s, n % 7, 'bulk', NULL
FROM generate_series(0, 63) AS series (s), generate_series(1, 300) AS steps (n);
DELETE FROM churn WHERE id % 10 > 0;
INSERT INTO declared VALUES (3, 2.345, '2020-01-01 00:00:00.6', '1.26 s', ARRAY['z'], '{}');
ALTER TABLE declared ALTER COLUMN id TYPE BIGINT;
ALTER TABLE declared RENAME COLUMN price TO cost;
