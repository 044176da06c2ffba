-- More questions about an imported recording, first timed before the engine was tuned to any of them.

-- name: summary_rates
SELECT event, total, per_second FROM summary() ORDER BY event;
-- duckdb:
SELECT event, sum(value), sum(value) / max(elapsed) FROM samples GROUP BY event ORDER BY event;
-- clickhouse:
SELECT event, sum(value), sum(value) / max(elapsed) FROM samples GROUP BY event ORDER BY event;

-- name: cycles_per_second_by_cpu
SELECT cpu, rate(value) FROM samples WHERE event = 'cycles' GROUP BY cpu ORDER BY cpu;
-- duckdb:
SELECT cpu, sum(value) / max(elapsed) FROM samples WHERE event = 'cycles' GROUP BY cpu ORDER BY cpu;
-- clickhouse:
SELECT cpu, sum(value) / max(elapsed) FROM samples WHERE event = 'cycles' GROUP BY cpu ORDER BY cpu;

-- name: ipc_percentiles
SELECT cpu, percentile_cont(0.05) WITHIN GROUP (ORDER BY ipc), median(ipc) FROM metrics GROUP BY cpu ORDER BY cpu;
-- duckdb:
SELECT cpu, quantile_cont(ipc, 0.05), median(ipc) FROM (
  SELECT cpu, sum(value) FILTER (event = 'instructions') / sum(value) FILTER (event = 'cycles') AS ipc FROM samples
  WHERE event IN ('instructions', 'cycles') GROUP BY elapsed, cpu) GROUP BY cpu ORDER BY cpu;
-- clickhouse:
SELECT cpu, quantileExactInclusive(0.05)(ipc), quantileExactInclusive(0.5)(ipc) FROM (
  SELECT cpu, sumIf(value, event = 'instructions') / sumIf(value, event = 'cycles') AS ipc FROM samples
  WHERE event IN ('instructions', 'cycles') GROUP BY elapsed, cpu) GROUP BY cpu ORDER BY cpu;

-- name: ipc_histogram
SELECT floor(ipc * 10) AS tenths, count(*) FROM metrics GROUP BY tenths ORDER BY tenths;
-- duckdb:
SELECT floor(ipc * 10) AS tenths, count(*) FROM (
  SELECT sum(value) FILTER (event = 'instructions') / sum(value) FILTER (event = 'cycles') AS ipc FROM samples
  WHERE event IN ('instructions', 'cycles') GROUP BY elapsed, cpu) GROUP BY tenths ORDER BY tenths;
-- clickhouse:
SELECT floor(ipc * 10) AS tenths, count(*) FROM (
  SELECT sumIf(value, event = 'instructions') / sumIf(value, event = 'cycles') AS ipc FROM samples
  WHERE event IN ('instructions', 'cycles') GROUP BY elapsed, cpu) GROUP BY tenths ORDER BY tenths;

-- name: what_moves_with_ipc
SELECT corr(ipc, llc_misses / instructions), count(*) FILTER (WHERE ipc < 1) FROM metrics;
-- duckdb:
SELECT corr(i / c, m / i), count(*) FILTER (i / c < 1) FROM (
  SELECT sum(value) FILTER (event = 'instructions') AS i, sum(value) FILTER (event = 'cycles') AS c,
         sum(value) FILTER (event = 'LLC-load-misses') AS m
  FROM samples WHERE event IN ('instructions', 'cycles', 'LLC-load-misses') GROUP BY elapsed, cpu);
-- clickhouse:
SELECT corr(i / c, m / i), countIf(i / c < 1) FROM (
  SELECT sumIf(value, event = 'instructions') AS i, sumIf(value, event = 'cycles') AS c,
         sumIf(value, event = 'LLC-load-misses') AS m
  FROM samples WHERE event IN ('instructions', 'cycles', 'LLC-load-misses') GROUP BY elapsed, cpu);

-- name: ipc_of_one_cpu_zoomed
SELECT elapsed, ipc FROM metrics WHERE cpu = 3 AND elapsed BETWEEN 100 AND 110 ORDER BY elapsed;
-- duckdb:
SELECT elapsed, sum(value) FILTER (event = 'instructions') / sum(value) FILTER (event = 'cycles') FROM samples
WHERE event IN ('instructions', 'cycles') AND cpu = 3 AND elapsed BETWEEN 100 AND 110 GROUP BY elapsed ORDER BY elapsed;
-- clickhouse:
SELECT elapsed, sumIf(value, event = 'instructions') / sumIf(value, event = 'cycles') FROM samples
WHERE event IN ('instructions', 'cycles') AND cpu = 3 AND elapsed BETWEEN 100 AND 110 GROUP BY elapsed ORDER BY elapsed;

-- name: ipc_by_socket_and_minute
SELECT cpu / 16 AS socket, floor(elapsed / 60) AS m, sum(instructions) / sum(cycles) FROM metrics GROUP BY socket, m ORDER BY socket, m;
-- duckdb:
SELECT cpu / 16 AS socket, floor(elapsed / 60) AS m, sum(value) FILTER (event = 'instructions') / sum(value) FILTER (event = 'cycles')
FROM samples WHERE event IN ('instructions', 'cycles') GROUP BY socket, m ORDER BY socket, m;
-- clickhouse:
SELECT intDiv(cpu, 16) AS socket, floor(elapsed / 60) AS m, sumIf(value, event = 'instructions') / sumIf(value, event = 'cycles')
FROM samples WHERE event IN ('instructions', 'cycles') GROUP BY socket, m ORDER BY socket, m;

-- name: miss_ratios_by_hand
SELECT cpu, sum(CASE WHEN event = 'branch-misses' THEN value END) / sum(CASE WHEN event = 'branches' THEN value END),
       sum(CASE WHEN event = 'cache-misses' THEN value END) / sum(CASE WHEN event = 'cache-references' THEN value END)
FROM samples GROUP BY cpu ORDER BY cpu;

-- name: self_join_of_events
SELECT a.cpu, max(a.value / b.value) FROM samples a JOIN samples b ON a.cpu = b.cpu AND a.elapsed = b.elapsed
WHERE a.event = 'dTLB-load-misses' AND b.event = 'dTLB-loads' GROUP BY a.cpu ORDER BY a.cpu;

-- name: largest_jumps
SELECT elapsed, cpu, jump FROM (
  SELECT elapsed, cpu, value - lag(value) OVER (PARTITION BY cpu ORDER BY elapsed) AS jump FROM samples WHERE event = 'cache-misses') AS t
WHERE jump IS NOT NULL ORDER BY jump DESC, elapsed, cpu LIMIT 10;
-- clickhouse:
SELECT elapsed, cpu, jump FROM (
  SELECT elapsed, cpu, value - lagInFrame(toNullable(value)) OVER (PARTITION BY cpu ORDER BY elapsed) AS jump FROM samples WHERE event = 'cache-misses') AS t
WHERE jump IS NOT NULL ORDER BY jump DESC, elapsed, cpu LIMIT 10;

-- name: busiest_smoothed_second
SELECT cpu, max(smooth) FROM (
  SELECT cpu, avg(value) OVER (PARTITION BY cpu ORDER BY elapsed ROWS BETWEEN 9 PRECEDING AND CURRENT ROW) AS smooth
  FROM samples WHERE event = 'cycles') AS t GROUP BY cpu ORDER BY cpu;

-- name: outliers_per_event
SELECT s.event, count(*) FROM samples s
JOIN (SELECT event, avg(value) AS mean, stddev_samp(value) AS spread FROM samples GROUP BY event) AS e ON e.event = s.event
WHERE s.value > e.mean + 2 * e.spread GROUP BY s.event ORDER BY s.event;

-- name: imbalance_between_cpus
SELECT elapsed, max(value) / avg(value) AS imbalance FROM samples WHERE event = 'instructions'
GROUP BY elapsed ORDER BY imbalance DESC LIMIT 10;

-- name: share_of_each_cpu
SELECT cpu, sum(value) / sum(sum(value)) OVER () FROM samples WHERE event = 'LLC-load-misses' GROUP BY cpu ORDER BY cpu;

-- name: multiplexing
SELECT event, min(running_pct), avg(running_pct), sum(value * running_pct / 100) FROM samples GROUP BY event ORDER BY event;

-- name: after_warm_up
SELECT event, avg(value), count(*) FROM samples WHERE elapsed > 30 AND event LIKE '%misses' GROUP BY event ORDER BY event;

-- name: last_interval
SELECT event, sum(value) FROM samples WHERE elapsed = (SELECT max(elapsed) FROM samples) GROUP BY event ORDER BY event;

-- name: peak_of_each_cpu
SELECT cpu, elapsed, value FROM (
  SELECT cpu, elapsed, value, row_number() OVER (PARTITION BY cpu ORDER BY value DESC, elapsed) AS place
  FROM samples WHERE event = 'branch-misses') AS t WHERE place = 1 ORDER BY cpu;

-- name: what_is_in_it
SELECT count(DISTINCT event), count(DISTINCT cpu), count(DISTINCT elapsed), max(elapsed), count(*) FROM samples;

-- name: tail_of_each_event
SELECT event, percentile_cont(0.99) WITHIN GROUP (ORDER BY value) FROM samples GROUP BY event ORDER BY event;
-- clickhouse:
SELECT event, quantileExactInclusive(0.99)(value) FROM samples GROUP BY event ORDER BY event;
