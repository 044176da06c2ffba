"""ADBC and connectorx against the server. conda-forge has each for an older Python, so `make test-python` runs each
test in an environment of its own."""

import datetime

import pyarrow
import pytest
from servers import Server

NOON = datetime.datetime(2026, 1, 1, 12, 0, 0, 500, datetime.timezone.utc)
ROWS = [{"ok": True, "small": -2, "n": 2**63 - 1, "share": 0.5, "host": "é", "day": NOON.date(), "ts": NOON},
        dict.fromkeys(["ok", "small", "n", "share", "host", "day", "ts"])]


@pytest.fixture
def url():
    with Server() as server:
        server.psql("CREATE USER ann PASSWORD 'a'",
                    "CREATE TABLE t (ok BOOL, small SMALLINT, n BIGINT, share FLOAT8, host TEXT, day DATE, "
                    "ts TIMESTAMP)",
                    f"INSERT INTO t VALUES (true, -2, {2**63 - 1}, 0.5, 'é', '{NOON.date()}', '{NOON}')",
                    "INSERT INTO t DEFAULT VALUES")
        yield server.tcp_url("ann", "a")


def test_adbc(url):
    from adbc_driver_postgresql import dbapi
    with dbapi.connect(url) as connection, connection.cursor() as cursor:
        cursor.execute("SELECT * FROM t")
        table = cursor.fetch_arrow_table()
        assert table.to_pylist() == ROWS
        for mode in "create", "append":
            assert cursor.adbc_ingest("again", table, mode=mode) == 2
        cursor.executemany("INSERT INTO again (n) VALUES ($1)", [(1,), (2,)])
        cursor.execute("SELECT * FROM again")
        assert cursor.fetch_arrow_table().to_pylist() == ROWS * 2 + [{**ROWS[1], "n": n} for n in (1, 2)]
        assert connection.adbc_get_table_schema("t").field("n").type == pyarrow.int64()


@pytest.mark.parametrize("options", [{}, {"protocol": "cursor"}, {"partition_on": "small", "partition_num": 2}])
def test_connectorx(url, options):
    import connectorx
    sql = "SELECT ok, small, n, share, host, day FROM t WHERE ok"
    table = connectorx.read_sql(url, sql, return_type="arrow", **options)
    assert table.to_pylist() == [{name: ROWS[0][name] for name in table.column_names}] and table.num_columns == 6
