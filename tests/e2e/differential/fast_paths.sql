-- Queries for the fast paths that random ones may miss, or that SQLite cannot judge. Each must give the same rows, in
-- any order, with optimizations on and off, so round whatever depends on the order of additions. All the other
-- statements run first.

CREATE TABLE s (ts TIMESTAMP, host TEXT, cpu INTEGER, v BIGINT DELTA, x DOUBLE) WITH (series = 'host, cpu', time = 'ts');
INSERT INTO s SELECT to_timestamp(n), 'h' || h, cpu, (n * 7919 + h * 31 + cpu) % 5000, (n + cpu) % 64 / 4.0
FROM generate_series(0, 2499) n, generate_series(0, 15) h, generate_series(0, 2) cpu;
CREATE TABLE phases AS
SELECT n, to_timestamp(n * 300) AS start, to_timestamp(n * 300 + 450) AS stop FROM generate_series(0, 7) n;

-- Aggregates
SELECT count(*), min(ts), max(ts) FROM s;
SELECT host, count(*), sum(v), min(x), max(v) FROM s GROUP BY host;
SELECT time_bucket('10 seconds', ts), count(*), sum(v), min(v), max(v), sum(x) FROM s GROUP BY 1;
SELECT host, time_bucket('1 minute', ts), sum(v + 1), max(v + 1), count(DISTINCT ts) FROM s GROUP BY 1, 2;
SELECT time_bucket('1 minute', ts), round(rate(v)::numeric, 3) FROM s GROUP BY 1;
SELECT host, cpu, round(rate(v)::numeric, 3) FROM s GROUP BY 1, 2;
SELECT v % 7, count(*), sum(v), min(v), max(v) FROM s GROUP BY 1;
SELECT v, count(*), max(cpu) FROM s GROUP BY v;
SELECT count(*), sum(k % 1000), max(n) FROM (SELECT v * 2500 + extract(epoch FROM ts)::bigint AS k, count(*) AS n FROM s GROUP BY 1);

-- Writes
CREATE TABLE trickle (ts BIGINT, cpu INTEGER, v BIGINT, note TEXT) WITH (series = 'cpu', time = 'ts');
INSERT INTO trickle SELECT n, cpu, n * cpu, 'n' || n FROM generate_series(0, 69) cpu, generate_series(0, cpu) n;
INSERT INTO trickle SELECT 100 + n, cpu, nullif(n, 1), NULL FROM generate_series(0, 2) n, generate_series(0, 99, 3) cpu;
INSERT INTO trickle SELECT 90, cpu, cpu, 'late' FROM generate_series(60, 80) cpu;
INSERT INTO trickle SELECT 95, cpu, NULL, '' FROM generate_series(1, 50, 3) cpu;
SELECT cpu, ts, v, note, lag(ts) OVER (PARTITION BY cpu ORDER BY ts) FROM trickle;

-- Joins
SELECT a.host, count(*), sum(a.v - b.v) FROM s a JOIN s b USING (host, ts) WHERE a.cpu = 0 AND b.cpu = 1 GROUP BY 1;
SELECT n, count(*), sum(v) FROM s JOIN phases ON ts >= start AND ts < stop GROUP BY n;
SELECT n, count(*), sum(v) FROM s ASOF JOIN phases ON ts >= start GROUP BY n;
SELECT n, count(*) FROM s JOIN phases ON v = n GROUP BY n;
SELECT n, count(*) FROM s JOIN phases ON v * 1000 = n * 7000 GROUP BY n;

-- Windows and sorts
SELECT count(*), sum(n), max(n) FROM (SELECT row_number() OVER () AS n FROM s WHERE v < 500);
SELECT cpu, sum(total - v) FROM (SELECT cpu, v, sum(v) OVER (PARTITION BY host, ts) AS total FROM s) GROUP BY cpu;
SELECT sum(top), sum(middle) FROM (
  SELECT max(v) OVER w AS top, median(v) OVER w AS middle FROM s WHERE cpu = 1
  WINDOW w AS (PARTITION BY host ORDER BY ts ROWS 9 PRECEDING));
SELECT * FROM (SELECT host, v, rank() OVER (PARTITION BY host ORDER BY v DESC) AS place FROM s) WHERE place <= 3;
SELECT * FROM s ORDER BY ts DESC, host, cpu LIMIT 5;
SELECT * FROM phases ORDER BY start DESC LIMIT 2;

-- Recordings
IMPORT '$FOLDER/perf_stat.csv';
SELECT cpu, elapsed, cycles, ipc FROM metrics WHERE cpu = 1;
-- Long series. Some have NULLs, a starved counter, a stand-in, a gap, or more rows than their neighbours.
INSERT INTO samples (recording, run, ts, elapsed, duration, cpu, event, value, slot, running_pct)
SELECT 2, 1, to_timestamp(n / 8.0), n / 8.0, 0.125, cpu, event, CASE WHEN cpu <> 1 OR n <> 1100 + e THEN n * e + cpu END, 1,
  CASE WHEN cpu = 2 AND n = 700 + e THEN 0.01 ELSE 50 END
FROM generate_series(1, 3300) n, generate_series(0, 5) cpu,
  (VALUES (1, 'cycles'), (2, 'instructions'), (3, 'cpu-cycles'), (4, 'task-clock'), (5, 'branches')) AS events (e, event)
WHERE NOT (cpu = 3 AND e = 5 AND n = 1500) AND NOT (cpu = 4 AND e < 3 AND n > 3080);
SELECT cpu, count(*), count(cycles), sum(cycles), sum(instructions), max(branches), count(ipc) FROM metrics GROUP BY cpu;
SELECT floor(elapsed / 10), sum(instructions), min(duration), count(ghz) FROM metrics GROUP BY 1;
SELECT cpu, ts, cycles, ipc FROM metrics WHERE ts BETWEEN to_timestamp(125) AND to_timestamp(260) AND cycles::int % 50 = 1;
SELECT floor(elapsed / 7), event, sum(value), round(rate(value)::numeric, 3) FROM samples GROUP BY 1, 2;

-- Decimals: whole, of one or two places by series, with a few NULLs or many, and with values that are no decimals
CREATE TABLE gauges (ts TIMESTAMP, id INTEGER, whole DOUBLE, part DOUBLE, odd DOUBLE, n BIGINT) WITH (series = 'id', time = 'ts');
INSERT INTO gauges SELECT to_timestamp(t), id,
  CASE WHEN (t * 31 + id) % (id * 9 + 2) > 0 THEN (t / 7 + id * 13) % 90 - 30 END,
  CASE WHEN (t + id) % 50 > 0 THEN ((t * t + id) % 170 - 60) / CASE WHEN id % 3 = 0 THEN 100.0 ELSE 10.0 END END,
  CASE WHEN t % 400 = id THEN sqrt(2) WHEN t = 1500 THEN 'NaN' ELSE t % 40 / 10.0 END, nullif(t % 37, id)
FROM generate_series(0, 2599) t, generate_series(0, 11) id;
INSERT INTO gauges SELECT to_timestamp(t), id, nullif(t, id % 40), (t - id % 7) / 10.0, t, t
FROM generate_series(0, 29) t, generate_series(100, 299) id;
SELECT count(*) FILTER (WHERE part > 0.3), count(*) FILTER (WHERE part >= 0.3), count(*) FILTER (WHERE part = -0.7),
  count(*) FILTER (WHERE part <> 0.05), count(*) FILTER (WHERE part < 0.30000000000000004), count(*) FILTER (WHERE whole <= -0.0),
  count(*) FILTER (WHERE whole = 2.5), count(*) FILTER (WHERE whole < 'NaN'), count(*) FILTER (WHERE odd > 1.4) FROM gauges;
SELECT id, count(whole), sum(whole), min(part), round(avg(part) * 997), round(stddev(part) * 997), max(odd), sum(n) FROM gauges GROUP BY id;
SELECT ts, count(part), sum(whole), round(sum(part) * 997), min(part), max(whole), round(avg(n) * 997) FROM gauges GROUP BY ts;
SELECT time_bucket('1 minute', ts), count(whole), round(avg(whole) * 997), round(sum(part) * 997), max(part), round(sum(odd) * 997)
FROM gauges WHERE ts >= to_timestamp(5) AND ts < to_timestamp(2222) GROUP BY 1;
SELECT whole, count(part), round(sum(part) * 997), min(part), sum(n) FROM gauges WHERE part > -1 GROUP BY whole;
SELECT floor(part * 2), part > whole, sum(whole) FILTER (WHERE n > 3), count(*) FROM gauges GROUP BY 1, 2;

-- Lists, guards, text and logarithms
SELECT count(*), sum(v) FROM s WHERE (v, cpu) IN ((1, 0), (2, 1), (3, 2), (4, 0), (5, 1), (6, 2), (7, 0), (8, 1), (9, NULL));
SELECT count(*), count(b.n) FROM phases a LEFT JOIN phases b ON a.n % 2 = b.n % 2 AND a.n % 3 = b.n % 3 AND a.n > 2;
SELECT cpu, count(DISTINCT host || v % 100) FROM s GROUP BY cpu;
SELECT floor(log10(v + 1)), ceil(log2(x + 1)), count(*) FROM s GROUP BY 1, 2;

-- Functions
SELECT ts, extract(minute FROM ts), extract(epoch FROM ts), extract(second FROM ts - to_timestamp(v)),
  ts - INTERVAL '1 day 0.5 seconds', (ts + v * INTERVAL '2 hours') AT TIME ZONE 'Europe/Paris', ts::text, ts::date,
  time_bucket('7 seconds', ts), time_bucket('1 day', ts + v * INTERVAL '2 hours', 'Europe/Paris')
FROM s WHERE host = 'h3' AND cpu = 1;
SELECT v, abs(v - 2500), (v - 2500) / 7, (2500 - v) % (cpu - 1), v * v * 1000003, (v - 2500)::text, (x * 2)::integer, x::text,
  v::smallint, v::numeric, sqrt(x), greatest(v, 2500), least(x, 3.5), length(host || v), length('é' || v)
FROM s WHERE host = 'h3';
SELECT count(*) FILTER (WHERE host || v LIKE '%1h%'), count(*) FILTER (WHERE host || v LIKE '%12%'),
  count(*) FILTER (WHERE host || v ~ '^h1(\d)\1'), max(regexp_replace(host || v, '(\d)0', '\1-', 'g')) FROM s WHERE cpu = 0;

-- Rewrites
SELECT * FROM (SELECT host, cpu, sum(v), rank() OVER (PARTITION BY host ORDER BY sum(v)) FROM s GROUP BY 1, 2)
WHERE host > 'h7' AND cpu > 0;
WITH t AS (SELECT cpu, v % 9 AS k FROM s UNION ALL SELECT n, NULL FROM phases)
SELECT count(*) FROM t WHERE cpu = 1 AND k > 3 UNION ALL SELECT count(*) FROM t WHERE cpu = 5 OR k IS NULL;
SELECT k, sum(w) FROM (SELECT v % 3 AS k, v + 1 AS w FROM s ORDER BY x) GROUP BY k;
SELECT a.n, b.n FROM phases a FULL JOIN phases b ON a.n = b.n + 3 WHERE a.n > 1 AND (b.n < 3 OR b.n IS NULL);
SELECT n, count(v) FROM phases LEFT JOIN s ON v = n WHERE n < 5 GROUP BY n;
SELECT n, count(*) FROM phases JOIN s ON cpu = n WHERE (n = 1 AND v < 9) OR (n > 1 AND v > 4990) GROUP BY n;
SELECT n, n IN (SELECT cpu FROM s), EXISTS (SELECT FROM s WHERE v = n * 1000), (SELECT count(*) FROM s WHERE cpu = n) FROM phases;
SELECT n, 'h' || n * 3 IN (SELECT host FROM s WHERE v < 900) FROM phases;

-- The ends of series: long and short, with heads, ending at different times, and with NULLs at the end
CREATE TABLE trips (ts BIGINT, truck INTEGER, leg TEXT, x DOUBLE, note TEXT, km BIGINT CUMULATIVE) WITH (series = 'truck, leg', time = 'ts');
INSERT INTO trips SELECT t * 3 + truck % 3, truck, 'l' || leg, CASE WHEN t < 2000 - truck * 150 AND t % 5 > 0 THEN (t * 7 + truck) % 101 / 2.0 END,
  'n' || t % 9, t * truck FROM generate_series(0, 13) truck, generate_series(0, 1) leg, generate_series(truck * leg, 2100 - truck * truck * 12) t;
INSERT INTO trips SELECT 9000 + t, truck, 'l1', nullif(t, 2), NULL, 99999 + t FROM generate_series(0, 2) t, generate_series(0, 20, 2) truck;
CREATE TABLE fleets AS SELECT truck::bigint AS truck, 'f' || truck % 3 AS fleet, truck * 300 AS due FROM generate_series(1, 30) truck;
SELECT DISTINCT ON (truck, leg) * FROM trips ORDER BY truck, leg, ts DESC;
SELECT DISTINCT ON (truck) * FROM trips WHERE ts >= 3072 ORDER BY truck, ts, leg;
SELECT DISTINCT ON (truck, leg) * FROM trips WHERE x > 49 AND ts < 5000 ORDER BY truck, leg, ts DESC;
SELECT DISTINCT ON (truck, leg) * FROM trips WHERE ts % 100 = 7 ORDER BY truck, leg, ts DESC;
SELECT DISTINCT ON (fleet) fleet, ts, x FROM trips JOIN fleets USING (truck) ORDER BY fleet, ts DESC, truck, leg;
SELECT * FROM (SELECT *, rank() OVER (PARTITION BY leg ORDER BY ts DESC) AS n FROM trips WHERE ts <= 3080) WHERE n <= 12;
SELECT * FROM (SELECT *, row_number() OVER (PARTITION BY truck, leg ORDER BY ts DESC) AS n FROM trips) WHERE n IN (2, 60) AND n < 61;
SELECT * FROM (SELECT *, row_number() OVER (PARTITION BY truck, leg ORDER BY ts) AS n FROM trips WHERE x = 3) WHERE n = 13;
SELECT * FROM (SELECT *, max(ts) OVER (PARTITION BY truck) AS latest FROM trips) WHERE ts = latest;
SELECT truck, min(ts), max(ts), first(x, ts), last(x, ts), last(note, ts), count(DISTINCT leg) FROM trips GROUP BY truck;
SELECT leg, max(ts) FILTER (WHERE truck > 8), last(x, ts) FROM trips WHERE note = 'n3' AND ts < 4000 GROUP BY leg;
SELECT fleet, max(ts), last(x + km, ts), first(nullif(km, 0), ts) FROM fleets LEFT JOIN trips USING (truck) GROUP BY fleet;
SELECT * FROM (SELECT *, dense_rank() OVER (PARTITION BY truck ORDER BY ts DESC) AS n FROM trips) WHERE n <= 2;
SELECT DISTINCT truck, leg FROM trips WHERE ts BETWEEN 5000 AND 8000;
SELECT * FROM trips WHERE leg = 'l0' ORDER BY ts DESC, truck LIMIT 300;
SELECT fleet, r.* FROM fleets f LEFT JOIN LATERAL (
  SELECT * FROM trips WHERE truck = f.truck ORDER BY ts DESC, leg LIMIT 2) r ON true WHERE fleet = 'f1';
SELECT f.truck, r.* FROM fleets f, LATERAL (
  SELECT * FROM trips WHERE truck = f.truck AND ts <= f.due ORDER BY ts DESC, leg LIMIT 1) r;
SELECT * FROM trips WHERE (truck, ts) IN (SELECT truck, max(ts) FROM trips GROUP BY truck);
SELECT * FROM trips JOIN (SELECT truck, leg, min(ts) AS ts FROM trips WHERE x > 40 GROUP BY truck, leg, ts / 2000) USING (truck, leg, ts);
SELECT fleet, b, up FROM fleets JOIN (
  SELECT truck, time_bucket(1000, ts) AS b, increase(km) AS up FROM trips GROUP BY 1, 2) USING (truck) WHERE fleet = 'f2';
SELECT time_bucket(700, ts) AS b, count(*), max(x), increase(km) FROM trips WHERE ts < 7000 GROUP BY b ORDER BY b DESC LIMIT 3;
SELECT time_bucket(50, ts, 7) AS b, leg, count(*) FROM trips WHERE x > 30 GROUP BY b, leg ORDER BY b, leg LIMIT 5 OFFSET 2;
SELECT ts, sum(x) FROM trips GROUP BY ts ORDER BY ts DESC LIMIT 9;
SELECT a.host, a.cpu, count(*), sum(a.v - b.v) FROM s a JOIN (SELECT host, ts, max(v) AS v FROM s WHERE v % 3 > 0 GROUP BY 1, 2) b
USING (host, ts) GROUP BY 1, 2;
SELECT host, count(*), sum(v) FROM s WHERE ts IN (SELECT ts FROM s WHERE v < 20) GROUP BY host;

-- Fields that rise with the time, and keys that follow from others
CREATE TABLE laps (ts BIGINT, car INTEGER, team TEXT, km DOUBLE, lap BIGINT, v BIGINT) WITH (series = 'team, car', time = 'ts');
INSERT INTO laps SELECT n, car, 't' || car % 3, (n - 40) * (1 + car % 2) / 8.0, n * 2 + car % 3, n * 7919 % 101
FROM generate_series(0, 8) car, generate_series(0, 3099) n WHERE n < 3100 / (1 + car * car) AND (n + car) % 97 > 0;
SELECT a.car, b.car, count(*), sum(a.v * b.v) FROM laps a JOIN laps b USING (team, km) GROUP BY 1, 2;
SELECT a.car, a.ts, b.ts FROM laps a LEFT JOIN laps b ON b.car = 0 AND b.lap = a.ts AND b.v > 9 WHERE a.v % 5 = 0;
SELECT car, ts FROM laps a WHERE NOT EXISTS (SELECT FROM laps b WHERE b.car = a.car + 1 AND b.km = a.km AND b.ts < 1200);
SELECT car, ts, lag(v) OVER (PARTITION BY car ORDER BY km DESC),
  sum(v) OVER (PARTITION BY car ORDER BY km RANGE BETWEEN 1.5 PRECEDING AND 0.25 FOLLOWING) FROM laps;
SELECT * FROM (SELECT *, rank() OVER (PARTITION BY team ORDER BY km DESC) AS n FROM laps WHERE v > 20) WHERE n <= 3;

-- A fleet, whose hosts share the names of their metrics. The last hosts bring new ones.
CREATE TABLE scrapes (ts BIGINT, name TEXT, labels TEXT, value DOUBLE CUMULATIVE) WITH (series = 'name, labels', time = 'ts');
INSERT INTO scrapes SELECT n * 15 + h, nullif('m' || m, 'm7'), 'cpu="' || c || '",host="' || h || '"', n * (m + c + h)
FROM generate_series(0, 11) h, generate_series(0, 119) m, generate_series(0, 2) c, generate_series(0, 5) n
WHERE c <= m % 3 AND (m < 100 OR h > 9) ORDER BY h, m;
SELECT label(labels, 'host'), increase(value) FROM scrapes WHERE name = 'm5' GROUP BY 1;
SELECT name, count(*) FROM scrapes WHERE label(labels, 'cpu') = '1' AND name ~ '^m1' AND name <> 'm11' GROUP BY 1;
SELECT name, labels, max(value) FROM scrapes WHERE name IS NULL OR name IN ('m0', 'm119', 'none') GROUP BY 1, 2;
SELECT count(*) FROM scrapes WHERE name < 'm';
SELECT count(*) FROM scrapes WHERE name || labels NOT LIKE 'm0%' AND 100 / substr(name, 2)::int = 1;
SELECT labels, sum(a.value - b.value) FROM scrapes a JOIN scrapes b USING (labels, ts) WHERE a.name = 'm8' AND b.name = 'm2' GROUP BY 1;

-- Long series, a range of time after another
SELECT ts, host, sum(v), max(x), count(DISTINCT v % 3), increase(v) FROM s GROUP BY ts, host;
SELECT ts, v % 2, min(host), sum(x) FROM s WHERE ts BETWEEN to_timestamp(100) AND to_timestamp(2400) AND x > 1 GROUP BY 1, 2;
SELECT truck, ts, count(*), max(x) FROM trips GROUP BY 1, 2;

-- Joins on shifted times
SELECT a.host, count(*), sum(a.v - b.v) FROM s a JOIN s b
ON (a.host, a.cpu) = (b.host, b.cpu) AND b.ts = a.ts - INTERVAL '90 seconds' WHERE a.cpu = 1 GROUP BY 1;
SELECT a.car, a.ts, b.v FROM laps a JOIN laps b ON a.car = b.car AND a.ts = b.ts + 1000 AND a.v > b.v;
SELECT a.car, a.ts, b.v FROM laps a LEFT JOIN laps b ON a.car = b.car AND b.ts = time_bucket(100, a.ts);

-- The first or last buckets, through joins. The series that goes on longest has a NULL key, and so no match.
CREATE TABLE tills (ts BIGINT, shop INTEGER, v BIGINT) WITH (series = 'shop', time = 'ts');
INSERT INTO tills SELECT n, nullif(shop, 0), n % 13 FROM generate_series(0, 3) shop, generate_series(0, 2999 - 500 * shop) n;
CREATE TABLE shops (shop INTEGER, town TEXT, least BIGINT);
INSERT INTO shops VALUES (NULL, 'a', 0), (2, 'b', 99), (2, 'c', 99), (3, 'c', 0);
SELECT time_bucket(100, ts) AS b, sum(v) FROM tills JOIN shops USING (shop) GROUP BY b ORDER BY b DESC LIMIT 3;
SELECT time_bucket(100, ts) AS b, town, sum(v) FROM tills JOIN shops USING (shop) WHERE town > 'a' GROUP BY b, town ORDER BY b DESC, town LIMIT 3;
SELECT time_bucket(100, ts) AS b, sum(v) FROM tills t JOIN shops s ON t.shop = s.shop AND v > s.least AND town > 'a' GROUP BY b ORDER BY b DESC LIMIT 3;
SELECT time_bucket(100, ts) AS b, count(town) FROM tills LEFT JOIN shops USING (shop) GROUP BY b ORDER BY b LIMIT 3;

-- Short series that share a batch, with different numbers of decimal places, or too many digits
CREATE TABLE probes (ts BIGINT, id INTEGER, x DOUBLE, y DOUBLE) WITH (series = 'id', time = 'ts');
INSERT INTO probes SELECT n, id, nullif(n * 7 % 40 - 9, id) / (CASE id % 3 WHEN 0 THEN 1.0 WHEN 1 THEN 4.0 ELSE 2.0 END),
  CASE id % 7 WHEN 2 THEN 1e15 + n WHEN 4 THEN n / 3.0 ELSE n / 8.0 END
FROM generate_series(0, 39) id, generate_series(0, 60 + id * 4) n;
INSERT INTO probes SELECT 1000 + n, id, n / 8.0, n FROM generate_series(20, 39) id, generate_series(0, 4) n;
DELETE FROM probes WHERE id IN (5, 6);
SELECT x, count(*), sum(x), max(y), min(y) FROM probes GROUP BY x;
SELECT id / 10, sum(x), min(x), max(x), count(x), max(y) FROM probes GROUP BY 1;
SELECT sum(x), min(x), max(x), count(x), min(y), max(y) FROM probes WHERE id < 20;
SELECT id, ts, x, y FROM probes WHERE x BETWEEN -0.25 AND 2.5 AND y > 3 AND ts > 10;
SELECT DISTINCT id % 8, id / 8 FROM probes;
SELECT DISTINCT id FROM probes WHERE ts > 150;

-- A little of each long series: across chunks, up to the head, and with one series that has much more than the others.
CREATE TABLE history (ts BIGINT, id INTEGER, value DOUBLE CUMULATIVE, note TEXT) WITH (series = 'id', time = 'ts');
INSERT INTO history SELECT n * 10 + id % 3, id, nullif(n % 2077 * id, 1030 * id), 'n' || n % 7
FROM generate_series(0, 39) id, generate_series(0, 2099) n WHERE id <> 5 OR n < 500;
INSERT INTO history SELECT n, 1, n, 'dense' FROM generate_series(10000, 10999) n WHERE n % 10 <> 1;
INSERT INTO history SELECT 21000 + id % 3, id, 7, 'head' FROM generate_series(0, 39) id;
SELECT id % 4, ts / 100, count(*), round(rate(value)::numeric, 6), resets(value), max(note) FROM history WHERE ts BETWEEN 9900 AND 10700 GROUP BY 1, 2;
SELECT id % 7, round(rate(value)::numeric, 6), increase(value), min(ts) FROM history WHERE ts > 20500 GROUP BY 1;
SELECT id, ts, value - lag(value) OVER (PARTITION BY id ORDER BY ts), note FROM history WHERE ts BETWEEN 10200 AND 10400;
SELECT a.id, sum(a.value - b.value) FROM history a JOIN history b ON b.id = a.id + 3 AND b.ts = a.ts WHERE a.ts > 20000 GROUP BY 1;
SELECT ts, sum(value) FROM history WHERE ts < 300 AND value > 100 GROUP BY ts;

-- Keys on a grid: times a step apart, and short decimals. `odd` has one value that the sample is unlikely to meet.
CREATE TABLE grid AS SELECT n, nullif(n * 7919 % 700 - 300, 5) * 6000 AS step, nullif(n * 31 % 900 - 400, 7) / 4.0::double AS x,
  (n % 50 * 96 + (n = 1234)::int)::bigint AS odd, CASE WHEN n = 1235 THEN 1 / 3.0::double ELSE n % 77 END AS y
FROM generate_series(0, 2999) n;
CREATE TABLE near AS SELECT n * 1000 - 2000000 AS i, n / 8.0::double - 150 AS d FROM generate_series(0, 4999) n;
INSERT INTO near VALUES (NULL, NULL), (-9223372036854775807, 'NaN'), (9223372036854775807, 'Infinity'), (3265, '-0'),
  (96, 1e300), (1, 1 / 3.0::double), (0, -4503599627370496);
SELECT i, count(*), sum(n) FROM near JOIN grid ON i = step GROUP BY i;
SELECT d::text, i, count(n), sum(n) FROM near LEFT JOIN grid ON d = x GROUP BY 1, 2;
SELECT i, i IN (SELECT odd FROM grid), d IN (SELECT y FROM grid), d IN (SELECT x FROM grid WHERE n < 400) FROM near;
SELECT count(*), sum(n) FROM near JOIN grid ON d = x AND i % 2 = n % 2;
SELECT i, n FROM near LEFT JOIN (SELECT * FROM grid WHERE n BETWEEN 8 AND 40) g ON d IS NOT DISTINCT FROM y;
SELECT i FROM near WHERE d IN (0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15.5, 'NaN');
SELECT n, rank() OVER (ORDER BY x DESC, step), rank() OVER (ORDER BY step NULLS FIRST), rank() OVER (ORDER BY odd, y),
  rank() OVER (PARTITION BY x ORDER BY y DESC) FROM grid;
SELECT x, n % 41, count(*), sum(n) FROM grid GROUP BY 1, 2;
SELECT CASE WHEN n < 1024 THEN floor(x) * 9 ELSE x END, nullif(n / 100, 3), n % 3 = 0, sum(n) FROM grid GROUP BY 1, 2, 3;

-- The latest rows, by a field that rises. A join's doubles bound the scan only if none is negative.
SELECT team, first(v, km), last(nullif(v, 7), km), max(ts) FROM laps WHERE v < 90 GROUP BY team;
SELECT * FROM laps WHERE (car, km) IN (SELECT car, max(km) FROM laps WHERE car < 2 GROUP BY car);
SELECT * FROM laps WHERE (car, km) IN (SELECT car, min(km) FROM laps GROUP BY car UNION SELECT 0, 200);
SELECT car, min(v::text), max(CASE WHEN v > 3 THEN 'é' || v ELSE repeat('z', v::int) END) FROM laps GROUP BY car;
