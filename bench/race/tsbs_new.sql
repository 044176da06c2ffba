-- More questions for the race's tsbs workload, as those who run hosts and fleets ask them. They were written before
-- any tuning for that workload, and need 12 hours of samples. A peer has its own spelling where it needs one.

-- name: latest_three
SELECT hostname, ts, usage_user FROM (
  SELECT hostname, ts, usage_user, row_number() OVER (PARTITION BY hostname ORDER BY ts DESC) AS n FROM cpu) AS c
WHERE n <= 3 ORDER BY hostname, ts;

-- name: fuel_at_noon
SELECT truck, last(fuel_state, ts), max(ts) FROM readings WHERE ts <= '2026-01-01 12:00:00' GROUP BY truck ORDER BY truck;
-- duckdb:
SELECT truck, arg_max(fuel_state, ts), max(ts) FROM readings WHERE ts <= '2026-01-01 12:00:00' GROUP BY truck ORDER BY truck;
-- clickhouse:
SELECT truck, argMax(fuel_state, ts), max(ts) FROM readings WHERE ts <= '2026-01-01 12:00:00' GROUP BY truck ORDER BY truck;

-- name: busy_now
SELECT hostname, usage_user, usage_system FROM cpu
WHERE (hostname, ts) IN (SELECT hostname, max(ts) FROM cpu GROUP BY hostname) AND usage_user > 80 ORDER BY hostname;

-- name: first_overload
SELECT hostname, min(ts) FROM cpu WHERE usage_user >= 95 GROUP BY hostname ORDER BY hostname;

-- name: busiest_hosts
SELECT hostname, avg(usage_user + usage_system) AS busy FROM cpu WHERE ts >= '2026-01-01 06:00:00'
GROUP BY hostname ORDER BY busy DESC, hostname LIMIT 10;

-- name: fleet_wide_chart
SELECT time_bucket('5 minutes', ts) AS b, min(usage_idle), avg(usage_idle), max(usage_idle) FROM cpu GROUP BY b ORDER BY b;
-- duckdb:
SELECT time_bucket(INTERVAL '5 minutes', ts) AS b, min(usage_idle), avg(usage_idle), max(usage_idle) FROM cpu GROUP BY b ORDER BY b;
-- clickhouse:
SELECT toStartOfInterval(ts, INTERVAL 5 minute) AS b, min(usage_idle), avg(usage_idle), max(usage_idle) FROM cpu GROUP BY b ORDER BY b;

-- name: p95_per_host
SELECT hostname, percentile_cont(0.95) WITHIN GROUP (ORDER BY usage_iowait) FROM cpu GROUP BY hostname ORDER BY hostname;
-- clickhouse:
SELECT hostname, quantileExactInclusive(0.95)(usage_iowait) FROM cpu GROUP BY hostname ORDER BY hostname;

-- name: usage_histogram
SELECT floor(usage_user / 10) AS decile, count(*) FROM cpu GROUP BY decile ORDER BY decile;

-- name: time_over_limit
SELECT hostname, count(*) FILTER (WHERE usage_user > 80), count(*) FILTER (WHERE usage_steal > 50 AND usage_idle < 20), count(*)
FROM cpu GROUP BY hostname ORDER BY hostname;

-- name: hosts_in_trouble
SELECT date_trunc('hour', ts) AS h, count(DISTINCT hostname) FROM cpu WHERE usage_iowait > 90 GROUP BY h ORDER BY h;

-- name: sudden_jumps
SELECT hostname, count(*) FROM (
  SELECT hostname, usage_user - lag(usage_user) OVER (PARTITION BY hostname ORDER BY ts) AS jump FROM cpu) AS c
WHERE jump >= 3 GROUP BY hostname ORDER BY hostname;
-- clickhouse:
SELECT hostname, count(*) FROM (
  SELECT hostname, usage_user - lag(toNullable(usage_user)) OVER (PARTITION BY hostname ORDER BY ts) AS jump FROM cpu) AS c
WHERE jump >= 3 GROUP BY hostname ORDER BY hostname;

-- name: smoothed_host
SELECT ts, avg(usage_user) OVER (ORDER BY ts ROWS BETWEEN 29 PRECEDING AND CURRENT ROW) FROM cpu
WHERE hostname = 'host_42' AND ts >= '2026-01-01 08:00:00' AND ts < '2026-01-01 11:00:00' ORDER BY ts;

-- name: noisy_neighbours
SELECT hostname, stddev_samp(usage_steal), corr(usage_steal, usage_user) FROM cpu GROUP BY hostname ORDER BY hostname;

-- name: export_ten_minutes
SELECT * FROM readings WHERE ts >= '2026-01-01 10:00:00' AND ts < '2026-01-01 10:10:00' ORDER BY ts, truck;

-- name: missing_fields
SELECT t.model, count(*), count(r.latitude), count(r.velocity), count(*) - count(r.fuel_state)
FROM readings r JOIN trucks t ON t.truck = r.truck GROUP BY t.model ORDER BY t.model;

-- name: longest_silence
SELECT truck, max(gap) FROM (
  SELECT truck, extract(epoch FROM ts - lag(ts) OVER (PARTITION BY truck ORDER BY ts)) AS gap FROM readings) AS r
GROUP BY truck ORDER BY truck;
-- clickhouse:
SELECT truck, max(gap) FROM (
  SELECT truck, dateDiff('second', lag(toNullable(ts)) OVER (PARTITION BY truck ORDER BY ts), ts) AS gap FROM readings) AS r
GROUP BY truck ORDER BY truck;

-- name: geofence
SELECT truck, count(*), min(ts), max(ts) FROM readings
WHERE latitude BETWEEN 30 AND 60 AND longitude BETWEEN 40 AND 120 AND velocity > 5 GROUP BY truck ORDER BY truck;

-- name: overloaded
SELECT t.fleet, date_trunc('hour', r.ts) AS h, count(*), max(r.current_load - t.capacity)
FROM readings r JOIN trucks t ON t.truck = r.truck WHERE r.current_load > t.capacity GROUP BY t.fleet, h ORDER BY t.fleet, h;

-- name: consumption_by_speed
SELECT velocity, avg(fuel_consumption), count(*) FROM readings WHERE velocity IS NOT NULL GROUP BY velocity ORDER BY velocity;

-- name: highest_readings
SELECT t.name, r.ts, r.elevation FROM readings r JOIN trucks t ON t.truck = r.truck
WHERE r.elevation IS NOT NULL AND t.model = 'H-2' ORDER BY r.elevation DESC, r.ts, t.name LIMIT 20;
