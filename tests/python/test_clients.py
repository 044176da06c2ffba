"""PostgreSQL's clients against the server: Debian's releases under `make test`, newer ones under `make test-python`."""

import asyncio
import datetime
import io
import struct
import subprocess
from decimal import Decimal

import asyncpg
import pandas
import psycopg2
import psycopg2.extras
import pytest
import sqlalchemy
from servers import BUILD, Server, make_certificate

NOON = datetime.datetime(2026, 1, 1, 12, 0, 0, 500, datetime.timezone.utc)
ROW = {"bool": True, "int2": -2**15, "int4": 2**31 - 1, "int8": -2**63, "numeric": 2**127 - 1, "float4": 0.5,
       "float8": -1e300, "text": "é\n\\", "date": NOON.date(), "timestamptz": NOON,
       "interval": datetime.timedelta(days=-3, microseconds=5), "text[]": ["a", None], "int8[]": []}
ROWS = [tuple(ROW.values()), (None,) * len(ROW)]
CREATE_ALL = f"CREATE TABLE every ({', '.join(f'c{i} {name}' for i, name in enumerate(ROW))})"
IS_CURRENT = not sqlalchemy.__version__.startswith("1.")


@pytest.fixture
def server():
    with Server() as running:
        running.psql("CREATE USER ann PASSWORD 'a'", CREATE_ALL,
                     "CREATE TABLE hosts (host TEXT PRIMARY KEY, rack INTEGER NOT NULL DEFAULT 1, tags TEXT[], "
                     "label VARCHAR(9) UNIQUE)", "CREATE VIEW racks AS SELECT rack FROM hosts")
        yield running


@pytest.fixture
def url(server):
    return server.tcp_url("ann", "a")


@pytest.fixture(params=["psycopg2", "psycopg"] if IS_CURRENT else ["psycopg2"])
def engine(request, url):
    made = sqlalchemy.create_engine(url.replace("postgresql", f"postgresql+{request.param}"), pool_pre_ping=True)
    yield made
    made.dispose()


def test_sqlalchemy_reflects(engine):
    inspector = sqlalchemy.inspect(engine)
    assert (sorted(inspector.get_table_names()), inspector.get_view_names()) == (["every", "hosts"], ["racks"])
    columns = inspector.get_columns("hosts")
    assert [(c["name"], c["type"].python_type, c["nullable"], c["default"]) for c in columns] == [
        ("host", str, False, None), ("rack", int, False, "1"), ("tags", list, True, None), ("label", str, True, None)]
    assert inspector.get_pk_constraint("hosts")["constrained_columns"] == ["host"]
    assert [unique["column_names"] for unique in inspector.get_unique_constraints("hosts")] == [["label"]]
    assert inspector.get_foreign_keys("hosts") == inspector.get_check_constraints("hosts") == []
    assert [index["column_names"] for index in inspector.get_indexes("hosts")] == [["label"]]
    metadata = sqlalchemy.MetaData()
    metadata.reflect(engine, views=True)
    with engine.begin() as connection:
        every = metadata.tables["every"]
        connection.execute(every.insert(), [dict(zip(every.c.keys(), row)) for row in ROWS])
        assert [tuple(row) for row in connection.execute(every.select())] == ROWS


def test_sqlalchemy_maps_objects(engine):
    from sqlalchemy import Column, Integer, Text, orm
    from sqlalchemy.dialects.postgresql import insert

    class Run(orm.declarative_base()):
        __tablename__ = "runs"
        name = Column(Text, primary_key=True)
        count = Column(Integer)
    Run.metadata.create_all(engine)
    with orm.Session(engine) as session:
        session.add_all([Run(name="a", count=1), Run(name="b", count=2)])
        session.commit()
        session.get(Run, "a").count = 5
        upsert = insert(Run).values(name="b", count=0).on_conflict_do_update(index_elements=["name"],
                                                                             set_={"count": Run.count + 1})
        assert session.execute(upsert.returning(Run.count)).scalar() == 3
        assert [run.count for run in session.query(Run).order_by(Run.name)] == [5, 3]
    Run.metadata.drop_all(engine)


def test_pandas_writes_replaces_and_reads_a_table(engine):
    frame = pandas.DataFrame({"ts": pandas.to_datetime([NOON, None], utc=True), "Host": ["a", None],
                              "n": [2**62 + 1, 2], "share": [0.5, None], "ok": [True, False]})
    for mode in ["fail", "replace", "append"]:
        frame.to_sql("frame", engine, if_exists=mode, index=False)
    twice = pandas.concat([frame, frame], ignore_index=True)
    for back in pandas.read_sql_table("frame", engine), pandas.read_sql("SELECT * FROM frame", engine):
        pandas.testing.assert_frame_equal(back.astype({"ts": frame.ts.dtype}), twice)
    frame.to_sql("indexed", engine)
    assert list(pandas.read_sql_table("indexed", engine)["index"]) == [0, 1]


def test_pandas_appends_to_a_series_table(server, engine):
    server.psql("CREATE TABLE net (ts TIMESTAMP, host TEXT, nic INTEGER, bytes UBIGINT CUMULATIVE) "
                "WITH (series = 'host, nic', time = 'ts')")
    frame = pandas.DataFrame({"ts": [NOON], "host": ["a"], "nic": [0], "bytes": [5]})
    frame.to_sql("net", engine, if_exists="append", index=False)
    assert pandas.read_sql_table("net", engine).values.tolist() == [[NOON, "a", 0, 5]]


def test_psycopg2(url):
    connection = psycopg2.connect(url)
    with connection, connection.cursor() as cursor:
        psycopg2.extras.execute_values(cursor, "INSERT INTO every VALUES %s", ROWS)
        data = io.BytesIO()
        cursor.copy_expert("COPY every TO STDOUT BINARY", data)
        cursor.copy_expert("COPY every FROM STDIN BINARY", io.BytesIO(data.getvalue()), size=7)
        with connection.cursor("named") as named:
            named.execute("SELECT * FROM every")
            assert named.fetchall() == ROWS * 2
    connection.close()


@pytest.mark.parametrize("rows", [[], ROWS * 3000], ids=["none", "many"])
def test_psycopg_copies_in_binary_both_ways(url, rows):
    with pytest.importorskip("psycopg").connect(url) as connection:
        with connection.cursor().copy("COPY every FROM STDIN (FORMAT BINARY)") as copy:
            copy.set_types(list(ROW))
            for row in rows:
                copy.write_row([Decimal(value) if name == "numeric" and value else value
                                for name, value in zip(ROW, row)])
        with connection.cursor().copy("COPY every TO STDOUT (FORMAT BINARY)") as copy:
            copy.set_types(list(ROW))
            if rows:
                assert list(copy.rows()) == rows
            else:  # psycopg 3.1 would take the trailer for a row.
                assert list(map(bytes, copy)) == [HEADER + b"\xff\xff"]


HEADER, ONE = b"PGCOPY\n\xff\r\n\0" + bytes(8), struct.pack("!hii", 1, 4, 7)


@pytest.mark.parametrize("data, words", [
    (b"1\n", "signature"), (HEADER[:-1], "within its header"), (HEADER[:12] + b"\1" + bytes(6), "flags"),
    (HEADER + ONE + ONE[:-1], "row 2: the data ends"), (HEADER + ONE + b"\xff\xff" + ONE, "after the trailer"),
    (HEADER + struct.pack("!hiq", 1, 8, 7), 'row 1: column "a": incorrect binary'),
    (HEADER + struct.pack("!hi", 1, -1), 'row 1: column "a": null'), (HEADER + struct.pack("!h", 0), "0 values, not 1"),
    (HEADER + struct.pack("!hi", 1, -2), "longer than")])
def test_bad_binary_data_is_placed_and_loads_nothing(server, url, data, words):
    server.psql("CREATE TABLE t (a INTEGER NOT NULL, b TEXT DEFAULT 'x')")
    connection = psycopg2.connect(url)
    connection.autocommit = True
    with pytest.raises(psycopg2.Error, match=words):
        connection.cursor().copy_expert("COPY t (a) FROM STDIN (FORMAT binary)", io.BytesIO(data))
    connection.cursor().copy_expert("COPY t (a) FROM STDIN (FORMAT binary)", io.BytesIO(HEADER + ONE))
    connection.close()
    assert server.psql("TABLE t") == "7|x\n"


@pytest.mark.parametrize("remote", [False, True])
def test_our_own_client_passes_binary_copy_on(server, remote):
    def shell(*commands, data=b""):
        arguments = [word for command in commands for word in ("-c", command)] + [server.url] * remote
        return subprocess.run([BUILD / "counterdb", "--csv", *arguments], input=data, capture_output=True,
                              check=True).stdout
    data = shell("COPY (SELECT 18446744073709551615::ubigint, ARRAY[1::ubigint]) TO STDOUT (FORMAT binary)")
    assert data.startswith(HEADER)
    assert shell("CREATE TABLE t (a UBIGINT, b UBIGINT[])", "COPY t FROM STDIN (FORMAT binary)", "TABLE t",
                 data=data).endswith(b"18446744073709551615,{1}\n")


def test_asyncpg(url):
    async def work():
        async with asyncpg.create_pool(url, min_size=1, max_size=1, server_settings={"jit": "off"}) as pool:
            assert await pool.copy_records_to_table("every", records=ROWS) == "COPY 2"
            await pool.copy_records_to_table("hosts", records=[("a",), ("b",)], columns=["host"])
            assert await pool.fetchval("SELECT sum(rack) FROM hosts WHERE host = any($1::text[])", ["a", "c"]) == 1
            assert await pool.fetchval("SELECT $1::float8[] || $2::float8[]", [0.5], [None]) == [0.5, None]
            async with pool.acquire() as connection, connection.transaction():
                assert [tuple(row) async for row in connection.cursor("TABLE every", prefetch=1)] == ROWS
    asyncio.run(work())


@pytest.mark.skipif(not IS_CURRENT, reason="older ones look up the type json")
def test_sqlalchemy_through_asyncpg(url):
    from sqlalchemy.ext.asyncio import create_async_engine

    async def work():
        engine, metadata = create_async_engine(url.replace("postgresql", "postgresql+asyncpg")), sqlalchemy.MetaData()
        async with engine.begin() as connection:
            await connection.run_sync(metadata.reflect)
            await connection.execute(metadata.tables["hosts"].insert().values(host="a", tags=["x"]))
            assert (await connection.execute(metadata.tables["hosts"].select())).all() == [("a", 1, ["x"], None)]
        await engine.dispose()
    asyncio.run(work())


def test_psql_describes(server):
    described = server.psql(r"\d hosts", r"\d+ hosts", r"\d racks", r"\dt+", r"\di", r"\df rate", r"\du", r"\l", r"\dn")
    assert "rack|integer||not null|1" in described


@pytest.mark.skipif(not IS_CURRENT, reason="it needs libpq 17")
def test_psql_starts_with_tls(tmp_path):
    certificate, key = make_certificate(tmp_path)
    with Server("--tls-cert", certificate, "--tls-key", key) as server:
        server.psql("CREATE USER ann PASSWORD 'a'")
        for way in "direct", "postgres":
            url = server.tcp_url("ann", "a") + f"?sslmode=require&sslnegotiation={way}"
            assert server.psql("SELECT bool_or(tls) FROM sys.connections", url=url) == "t\n"


def test_polars_reads_and_writes(engine):
    polars = pytest.importorskip("polars")
    frame = polars.DataFrame({"host": ["a", None], "n": [1, 2**62]})
    frame.write_database("frame", engine)
    with engine.connect() as connection:
        assert polars.read_database("SELECT * FROM frame", connection).equals(frame)
