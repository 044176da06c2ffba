-- More questions about `pmu` and `net`, written before any tuning to them. The format is that of headline.sql.

-- name: misses_per_thousand_instructions
SELECT host, cpu, 1000.0 * sum(value) FILTER (WHERE event = 'cache-misses')
                  / sum(value) FILTER (WHERE event = 'instructions') AS mpki
FROM pmu GROUP BY host, cpu ORDER BY mpki DESC, host, cpu LIMIT 10;

-- name: idle_share_per_host
SELECT host, avg(CASE WHEN value < 200000000 THEN 1.0 ELSE 0.0 END) FROM pmu WHERE event = 'cycles'
GROUP BY host ORDER BY host;

-- name: load_classes
SELECT CASE WHEN value < 500000000 THEN 'idle' WHEN value < 2000000000 THEN 'working' ELSE 'saturated' END AS state,
       count(*), avg(value)
FROM pmu WHERE event IN ('cycles', 'instructions') GROUP BY state ORDER BY state;

-- name: heat_map
SELECT time_bucket(INTERVAL '10 minutes', ts) AS bucket, value / 250000000 AS band, count(*) FROM pmu
WHERE event = 'cycles' GROUP BY bucket, band ORDER BY bucket, band;
-- clickhouse:
SELECT toStartOfTenMinutes(ts) AS bucket, intDiv(value, 250000000) AS band, count(*) FROM pmu
WHERE event = 'cycles' GROUP BY bucket, band ORDER BY bucket, band;

-- name: imbalance_across_cpus
SELECT host, avg(spread) FROM (
  SELECT host, ts, max(value) - min(value) AS spread FROM pmu WHERE event = 'cycles' GROUP BY host, ts) s
GROUP BY host ORDER BY host;

-- name: before_and_after
SELECT event, avg(value) FILTER (WHERE ts >= '2026-01-01 00:30:00') / avg(value) FILTER (WHERE ts < '2026-01-01 00:30:00')
FROM pmu GROUP BY event ORDER BY event;

-- name: instant_of_each_peak
SELECT p.event, min(p.ts), max(p.value) FROM pmu p
JOIN (SELECT event, max(value) AS peak FROM pmu GROUP BY event) m ON m.event = p.event AND m.peak = p.value
GROUP BY p.event ORDER BY p.event;

-- name: busy_streaks
SELECT host, count(*) FROM (
  SELECT host, value, lag(value) OVER (PARTITION BY host, cpu ORDER BY ts) AS previous FROM pmu WHERE event = 'cycles') s
WHERE value >= 2000000000 AND previous < 2000000000 GROUP BY host ORDER BY host;
-- clickhouse:
SELECT host, count(*) FROM (
  SELECT host, value, lagInFrame(value, 1, value) OVER (PARTITION BY host, cpu ORDER BY ts ROWS 1 PRECEDING) AS previous
  FROM pmu WHERE event = 'cycles') s
WHERE value >= 2000000000 AND previous < 2000000000 GROUP BY host ORDER BY host;

-- name: hottest_cpu_of_each_instant
SELECT cpu, count(*) FROM (
  SELECT cpu, row_number() OVER (PARTITION BY host, ts ORDER BY value DESC, cpu) AS place FROM pmu WHERE event = 'cycles') s
WHERE place = 1 GROUP BY cpu ORDER BY cpu;

-- name: p95_per_rack
SELECT h.rack, percentile_cont(0.95) WITHIN GROUP (ORDER BY p.value) FROM pmu p JOIN hosts h ON h.host = p.host
WHERE p.event = 'context-switches' GROUP BY h.rack ORDER BY h.rack;
-- clickhouse:
SELECT h.rack, quantileExactInclusive(0.95)(p.value) FROM pmu p JOIN hosts h ON h.host = p.host
WHERE p.event = 'context-switches' GROUP BY h.rack ORDER BY h.rack;

-- name: cpus_that_spiked_per_minute
SELECT time_bucket(INTERVAL '1 minute', ts) AS minute, count(DISTINCT host || ':' || CAST(cpu AS TEXT)) FROM pmu
WHERE event = 'page-faults' AND value > 1000 GROUP BY minute ORDER BY minute;
-- clickhouse:
SELECT toStartOfMinute(ts) AS minute, uniqExact(host || ':' || toString(cpu)) FROM pmu
WHERE event = 'page-faults' AND value > 1000 GROUP BY minute ORDER BY minute;

-- name: watched_cpus
SELECT event, sum(value) FROM pmu
WHERE (host, cpu) IN (('node-001', 0), ('node-002', 3), ('node-004', 1), ('node-007', 2), ('node-008', 3))
GROUP BY event ORDER BY event;

-- name: ipc_histogram
SELECT floor(10.0 * i.value / c.value) AS tenths, count(*) FROM pmu c
JOIN pmu i ON i.host = c.host AND i.cpu = c.cpu AND i.ts = c.ts
WHERE c.event = 'cycles' AND i.event = 'instructions' GROUP BY tenths ORDER BY tenths;

-- name: geometric_means
SELECT event, exp(avg(ln(value))) FROM pmu WHERE value > 0 GROUP BY event ORDER BY event;

-- name: repeated_readings
SELECT count(*), max(times) FROM (
  SELECT host, value, count(*) AS times FROM pmu WHERE event LIKE '%TLB%' GROUP BY host, value HAVING count(*) > 1) s;

-- name: faults_while_switching
SELECT f.host, sum(f.value) FROM pmu f
WHERE f.event = 'page-faults' AND EXISTS (
  SELECT 1 FROM pmu s WHERE s.event = 'context-switches' AND s.value > 400 AND s.host = f.host AND s.ts = f.ts)
GROUP BY f.host ORDER BY f.host;
-- clickhouse:
SELECT host, sum(value) FROM pmu
WHERE event = 'page-faults' AND (host, ts) IN (SELECT host, ts FROM pmu WHERE event = 'context-switches' AND value > 400)
GROUP BY host ORDER BY host;

-- name: missed_scrapes
SELECT host, count(*) FROM (
  SELECT host, ts, lag(ts) OVER (PARTITION BY host, device ORDER BY ts) AS previous FROM net WHERE metric = 'rx_bytes') s
WHERE ts > previous + INTERVAL '15 seconds' GROUP BY host ORDER BY host;
-- clickhouse:
SELECT host, count(*) FROM (
  SELECT host, ts, lagInFrame(ts, 1, ts) OVER (PARTITION BY host, device ORDER BY ts ROWS 1 PRECEDING) AS previous
  FROM net WHERE metric = 'rx_bytes') s
WHERE ts > previous + INTERVAL 15 SECOND GROUP BY host ORDER BY host;

-- name: counters_that_never_moved
SELECT metric, count(*) FROM (
  SELECT metric, host, device FROM net GROUP BY metric, host, device HAVING min(value) = max(value)) s
GROUP BY metric ORDER BY metric;

-- name: packet_size_per_model
SELECT h.model, b.device, avg(b.value * 1.0 / p.value) FROM net b
JOIN net p ON p.host = b.host AND p.device = b.device AND p.ts = b.ts
JOIN hosts h ON h.host = b.host
WHERE b.metric = 'rx_bytes' AND p.metric = 'rx_packets' AND p.value > 0 GROUP BY h.model, b.device ORDER BY h.model, b.device;

-- name: cycles_beside_traffic
SELECT c.host, corr(c.cycles, n.bytes) FROM (
  SELECT host, time_bucket(INTERVAL '1 minute', ts) AS minute, avg(value) AS cycles FROM pmu
  WHERE event = 'cycles' GROUP BY host, minute) c
JOIN (SELECT host, time_bucket(INTERVAL '1 minute', ts) AS minute, max(value) - min(value) AS bytes FROM net
      WHERE metric = 'tx_bytes' AND device = 'eth0' GROUP BY host, minute) n ON n.host = c.host AND n.minute = c.minute
GROUP BY c.host ORDER BY c.host;
-- clickhouse:
SELECT c.host, corr(c.cycles, n.bytes) FROM (
  SELECT host, toStartOfMinute(ts) AS minute, avg(value) AS cycles FROM pmu WHERE event = 'cycles' GROUP BY host, minute) c
JOIN (SELECT host, toStartOfMinute(ts) AS minute, max(value) - min(value) AS bytes FROM net
      WHERE metric = 'tx_bytes' AND device = 'eth0' GROUP BY host, minute) n ON n.host = c.host AND n.minute = c.minute
GROUP BY c.host ORDER BY c.host;
