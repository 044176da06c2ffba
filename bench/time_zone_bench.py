"""Buckets in a zone against the same in UTC, over a year with both changes of summer time. The two take turns."""

import statistics

from race.engines import Counterdb
from race.runs import BUILD, milliseconds

YEAR = "generate_series(timestamptz '2025-01-01', '2025-12-31', '{step}') t(ts), generate_series(1, {series}) k(k)"
SERIES = "CREATE TABLE {name} (ts TIMESTAMP, k INTEGER, v BIGINT) WITH (series = 'k', time = 'ts')"
TABLES = {
    "minutes": [SERIES, "INSERT INTO {name} SELECT ts, k, random() * 1000 FROM " + YEAR.format(step="1m", series=10)],
    "hours": [SERIES, "INSERT INTO {name} SELECT ts, k, random() * 1000 FROM " + YEAR.format(step="1h", series=500)],
    "shuffled": ["CREATE TABLE {name} AS SELECT ts, k, k AS v FROM " + YEAR.format(step="1m", series=2)
                 + " ORDER BY random()"],
}
BUCKETS = ["time_bucket('1 hour', ts{zone})", "time_bucket('1 day', ts{zone})", "date_trunc('month', ts{zone})"]
QUERY = "SELECT count(*), max(total) FROM (SELECT {bucket}, sum(v) AS total FROM {name} GROUP BY 1) buckets;"
RUNS = 15


def main() -> None:
    engine = Counterdb(BUILD / "counterdb", 1, {})
    for name, statements in TABLES.items():
        for statement in statements:
            engine.run(statement.format(name=name) + ";")
        for bucket in BUCKETS:
            queries = [QUERY.format(bucket=bucket.format(zone=zone), name=name) for zone in ("", ", 'Europe/Paris'")]
            runs = [[milliseconds(engine, query) for query in queries] for _ in range(RUNS)]
            utc, zoned = (statistics.median(times) for times in zip(*runs))
            print(f"{name}, {bucket.format(zone='')}: UTC {utc:.2f} ms, Paris {zoned:.2f} ms, {zoned / utc:.2f}x")
    engine.close()


main()
