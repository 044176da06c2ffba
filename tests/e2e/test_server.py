"""The server, under psql and under messages that no driver would send."""

import getpass
import re
import struct
import subprocess
import time

import psycopg
import pytest
from servers import BUILD, Server, make_certificate
from wire import SYNC, Wire, bind, execute, message, parse, startup

TABLE = ("CREATE TABLE pmu (ts TIMESTAMP, host VARCHAR(9), raw UBIGINT DEFAULT 7, value BIGINT DELTA) "
         "WITH (series = 'host', time = 'ts')")
ROWS = "2026-01-01 00:00:00,a,1,10\n2026-01-01 00:00:30,a,2,20\n2026-01-01 00:01:00,a,3,30\n"


@pytest.fixture
def server():
    with Server() as running:
        running.psql(TABLE, "\\copy pmu FROM pstdin csv", input=ROWS)
        yield running


def eventually(condition):
    for _ in range(1200):
        if condition():
            return
        time.sleep(0.05)
    raise AssertionError("it did not come about")


def test_psql_loads_queries_and_rolls_back(server):
    assert server.psql("BEGIN", "DELETE FROM pmu", "ROLLBACK", "SELECT increase(value), max(ts) FROM pmu") == \
        "BEGIN\nDELETE 3\nROLLBACK\n60|2026-01-01 00:01:00+00\n"
    assert server.psql("\\copy (SELECT * FROM pmu ORDER BY ts) TO stdout csv") == re.sub(
        r"(?m)^([^,]+),", r"\1+00,", ROWS)
    assert server.psql(input="PREPARE p AS SELECT count(*) FROM pmu WHERE value > $1; EXECUTE p(15);") == "PREPARE\n2\n"


def test_the_statements_of_one_message_commit_together(server):
    server.refusal("DELETE FROM pmu; SELECT nothing")
    assert server.psql("SELECT count(*) FROM pmu") == "3\n"


def test_an_error_points_at_its_character(server):
    assert server.refusal("SELECT 'é'; SELECT 'é', nothing").splitlines()[1:3] == \
        ["LINE 1: SELECT 'é'; SELECT 'é', nothing", " " * 32 + "^"]


def test_psql_cancels(server):
    psql = subprocess.Popen(["psql", "-Xc", "SELECT pg_sleep(100)", server.url], stderr=subprocess.PIPE, text=True)
    eventually(lambda: server.psql("SELECT count(*) FROM sys.connections WHERE sql LIKE 'SELECT pg_%'") == "1\n")
    psql.send_signal(2)
    assert "canceling statement due to user request" in psql.communicate(timeout=60)[1]


def test_psql_describes_the_real_catalog(server):
    server.psql('CREATE VIEW "Big one" AS SELECT host FROM pmu')
    assert [line.split("|")[:3] for line in server.psql("\\dt", "\\dv").splitlines()] == \
        [["public", "pmu", "table"], ["public", "Big one", "view"]]
    assert server.psql("\\d pmu") == ("ts|timestamp with time zone||not null|\nhost|character varying(9)|||\n"
                                      "raw|numeric(20,0)|||7\nvalue|bigint|||\n")
    assert server.psql('\\d "Big one"') == "host|text|||\n"
    assert server.psql("\\l").startswith("counterdb|")
    assert "DELTA" in server.psql("\\d+ pmu", '\\d+ "Big one"', "\\d", "\\dt+", "\\dn", "\\du", "\\d sys.queries")


def test_psql_describes_keys_functions_and_sizes(server):
    server.psql('CREATE TABLE k (a INT, "B" TEXT, c INT UNIQUE, PRIMARY KEY ("B", a))', "ALTER TABLE k RENAME TO keyed")
    assert [line.split("|")[1::3] for line in server.psql("\\di").splitlines()] == \
        [["k_c_key", "keyed"], ["k_pkey", "keyed"]]
    assert '"k_pkey" PRIMARY KEY, counterdb ("B", a)' in server.psql("\\t off", "\\d keyed", "\\di+", "\\d k*")
    assert server.psql("SELECT column_name FROM information_schema.key_column_usage "
                       "NATURAL JOIN information_schema.table_constraints "
                       "WHERE constraint_type = 'PRIMARY KEY' ORDER BY ordinal_position") == "B\na\n"
    assert server.psql("\\df", "\\df md5") == "pg_catalog|md5|text|text|func\n"
    summary = server.psql("SELECT DISTINCT summary FROM sys.functions WHERE name = 'median'")
    assert server.psql("\\df+ median").endswith(summary) and server.psql("\\da median").endswith(summary)
    size = server.psql("SELECT pg_size_pretty(sum(bytes)) FROM sys.storage").strip()
    assert server.psql("\\l+").endswith(f"|{size}|pg_default|\n")


GRAFANA_SCHEMAS = """
    SELECT CASE WHEN trim(s[i]) = '"$user"' THEN user ELSE trim(s[i]) END
    FROM generate_series(array_lower(string_to_array(current_setting('search_path'), ','), 1),
                         array_upper(string_to_array(current_setting('search_path'), ','), 1)) AS i,
         string_to_array(current_setting('search_path'), ',') s"""


@pytest.mark.parametrize("sql, expected", [
    ("-- ping", ""),
    ("SELECT current_setting('server_version_num')::int/100", "1500\n"),
    ("SELECT extversion FROM pg_extension WHERE extname = 'timescaledb'", ""),
    (f"SELECT quote_ident(table_name) FROM information_schema.tables WHERE table_schema IN ({GRAFANA_SCHEMAS})",
     "pmu\n"),
    ("""SELECT quote_ident(column_name), data_type FROM information_schema.columns
        WHERE CASE WHEN array_length(parse_ident('public.pmu'), 1) = 2
              THEN quote_ident(table_schema) = (parse_ident('public.pmu'))[1]
               AND quote_ident(table_name) = (parse_ident('public.pmu'))[2] END AND ordinal_position = 4""",
     "value|bigint\n"),
    ("SELECT count(*) FROM information_schema.schemata WHERE schema_name = 'public'", "1\n"),
    ("""SELECT floor(extract(epoch from ts)/60)*60 AS "time", host AS metric, increase(value) FROM pmu
        WHERE ts BETWEEN '2026-01-01T00:00:00Z' AND '2026-01-01T00:05:00.123456789Z' GROUP BY 1, 2 ORDER BY 1""",
     "1767225600|a|30\n1767225660|a|30\n"),
    ("""SELECT time_bucket('60.000s',ts) AS "time", count(*) FROM pmu GROUP BY 1 ORDER BY 1 LIMIT 1""",
     "2026-01-01 00:00:00+00|2\n"),
    ("SELECT floor((value * 9)/60)*60 FROM pmu WHERE value >= 10 AND value <= 10", "60\n"),
])
def test_grafanas_queries_run(server, sql, expected):
    assert server.psql(sql) == expected


def test_a_portal_gives_rows_as_they_are_asked_for(server):
    wire = server.wire()
    wire.ask(message("Q", "BEGIN"))
    endless = parse("", "SELECT * FROM generate_series(1, 1000000000000000)")
    assert wire.ask(endless, bind("p", ""), execute("p", 2), SYNC) == "1 2 D D s Z"
    assert wire.ask(message("Q", "DELETE FROM pmu WHERE value = 10")) == "C Z"
    assert wire.ask(execute("p", 1), SYNC) == "D s Z"
    assert wire.ask(message("Q", "COMMIT")) == "C Z"
    assert wire.ask(execute("p", 1), SYNC) == "34000 Z"
    assert wire.ask(parse("", "TABLE pmu"), bind("", ""), execute("", 1), execute("", 5), SYNC) == "1 2 D s D C Z"


def test_an_error_skips_to_sync_and_undoes_what_came_before(server):
    wire = server.wire()
    assert wire.ask(parse("", "DELETE FROM pmu"), bind("", ""), execute(""), bind("", "none"), execute(""), SYNC) == \
        "1 2 C 26000 Z"
    assert wire.ask(parse("", "SELECT $1", 23), bind("", "", b"\1", binary=True), SYNC) == "1 22P03 Z"
    assert wire.ask(parse("", "SELECT 1; SELECT 2"), SYNC) == "42601 Z"
    assert wire.ask(message("Q", "COPY pmu FROM STDIN"), message("d", b"2027-01-01\tb\t1\t1\n\\.\n"),
                    message("f", "no")) == "G 57014 Z"
    assert server.psql("SELECT count(*) FROM pmu") == "3\n"


def test_a_client_that_does_not_read_holds_little_and_one_that_leaves_is_cancelled(server):
    slow, gone = server.wire(), server.wire()
    slow.send(message("Q", "SELECT * FROM generate_series(1, 1000000000000000)"))
    gone.send(message("Q", "SELECT pg_sleep(1000)"))
    eventually(lambda: server.psql("SELECT count(*) FROM sys.connections WHERE state = 'active'") == "3\n")
    before = server.resident_bytes()
    gone.close()
    eventually(lambda: server.psql("SELECT count(*) FROM sys.connections") == "2\n")
    assert server.resident_bytes() - before < 32 << 20


def test_tcp_needs_the_right_password(server):
    server.psql("CREATE USER ann PASSWORD 'hunter2'", "CREATE USER bare")
    assert server.psql("SELECT current_user", url=server.tcp_url("ann", "hunter2")) == "ann\n"
    owner = server.psql("SELECT current_user").strip()
    for user in ["ann", "bare", "nobody", owner]:
        assert "no password supplied" in server.refusal("SELECT 1", url=server.tcp_url(user))
        assert "password authentication failed" in server.refusal("SELECT 1", url=server.tcp_url(user, "hunter3"))
    server.psql("ALTER USER ann PASSWORD 'hunter4'", url=server.tcp_url("ann", "hunter2"))
    server.refusal("SELECT 1", url=server.tcp_url("ann", "hunter2"))
    with psycopg.connect(server.tcp_url("ann", "hunter4")) as ann:
        verifier = ann.pgconn.encrypt_password(b"hunter5", b"ann", b"scram-sha-256").decode()
        server.psql(f"ALTER USER bare PASSWORD '{verifier}'", "DROP USER ann")
        with pytest.raises(psycopg.OperationalError, match="was dropped"):
            ann.execute("SELECT 1")
    server.psql("SELECT 1", url=server.tcp_url("bare", "hunter5"))


def test_no_password_is_kept(tmp_path):
    with Server(tmp_path / "db") as server:
        server.psql("CREATE USER ann PASSWORD 'hunter2'")
        for sql in ["CREATE USER ann PASSWORD 'hunter2'", "ALTER USER ann PASSWORD hunter2",
                    "ALTER USR ann 'hunter2' PASSWORD", "EXPLAIN ALTER USER ann PASSWORD 'hunter2'"]:
            server.refusal(sql)
        server.refusal("SELECT 1", url=server.tcp_url("ann", "hunter22"))
        assert "hunter" not in server.psql("TABLE sys.queries", "TABLE sys.users") + server.log.read_text()
    assert not any(b"hunter" in file.read_bytes() for file in (tmp_path / "db").iterdir())
    with Server(tmp_path / "db") as server:
        assert server.psql("SELECT 1", url=server.tcp_url("ann", "hunter2")) == "1\n"


def test_users_have_only_their_rights(server):
    server.psql("CREATE USER ann PASSWORD 'a' READ ONLY", "CREATE USER bob PASSWORD 'b'",
                "SET profile_source = software", "EXPLAIN ANALYZE SELECT 'private'")
    ann, bob = server.tcp_url("ann", "a"), server.tcp_url("bob", "b")
    assert server.psql("SELECT count(*) FROM pmu", url=ann) == "3\n"
    for write in ["DELETE FROM pmu", "CREATE TABLE u (a INT)", "\\copy pmu FROM pstdin", "ALTER USER ann READ WRITE",
                  "COPY pmu FROM STDIN (FORMAT counterdb_1)", "EXPLAIN ANALYZE DELETE FROM pmu"]:
        assert "is read-only" in server.refusal("SET default_transaction_read_only = off", write, url=ann)
    for sql in ["CREATE USER eve", "ALTER USER ann PASSWORD 'x'", "DROP USER ann", "ALTER USER bob READ WRITE"]:
        assert "only the owner" in server.refusal(sql, url=bob)
    watched = server.wire()
    assert server.psql("SELECT DISTINCT user_name FROM sys.queries", "SELECT user_name FROM sys.connections",
                       "SELECT count(*) FROM sys.profile",
                       "SELECT count(*) FROM generate_series(1, 99) n WHERE n <> pg_backend_pid() "
                       "AND CASE WHEN n <> pg_backend_pid() THEN pg_terminate_backend(n) END",
                       url=bob) == "bob\nbob\n0\n0\n"
    assert server.psql("SELECT count(DISTINCT user_name) FROM sys.queries") == "3\n"
    server.psql("SELECT pg_terminate_backend(min(connection_id)) FROM sys.connections WHERE user_name = current_user")
    assert watched.answers() == ["57P01"]


def test_files_are_out_of_reach_but_under_the_root(server, tmp_path):
    root, secret = tmp_path / "root", tmp_path / "secret.csv"
    root.mkdir()
    for file in [secret, root / "open.csv"]:
        file.write_text("a\n1\n")
    (root / "link.csv").symlink_to(secret)
    assert "without --file-root" in server.refusal(f"SELECT * FROM read_csv('{secret}')")
    with Server("--file-root", root) as rooted:
        assert rooted.psql("SELECT * FROM read_csv('open.csv')", "COPY (SELECT 2) TO 'new.csv'") == "1\nCOPY 1\n"
        for path in [secret, "../secret.csv", "link.csv"]:
            for sql in [f"SELECT * FROM read_csv('{path}')", f"IMPORT '{path}'", f"COPY (SELECT 2) TO '{path}'"]:
                assert "permission denied" in rooted.refusal(sql)
        rooted.refusal(f"COPY (SELECT 2) TO PROGRAM 'touch {root}/ran'")
    assert secret.read_text() == "a\n1\n" and not (root / "ran").exists()
    with pytest.raises(RuntimeError, match="is under --file-root"):
        Server("--file-root", root, root / "db")


def test_a_glob_does_not_tell_what_exists_outside_the_root(tmp_path):
    root = tmp_path / "root"
    (root / "day1").mkdir(parents=True)
    for file in [tmp_path / "secret.csv", root / "day1" / "open.csv"]:
        file.write_text("a\n1\n")
    (root / "link").symlink_to(tmp_path)
    with Server("--file-root", root) as rooted:
        assert rooted.psql("SELECT a FROM read_csv('day*/*.csv')") == "1\n"
        for folder in ["l*", ".*", "\\.\\."]:
            for name in ["secret*", "absent*"]:
                assert "leads outside" in rooted.refusal(f"SELECT * FROM read_csv('{folder}/{name}')")


def test_a_backup_is_the_owners_alone(tmp_path):
    with Server("--file-root", tmp_path) as rooted:
        rooted.psql("CREATE USER ann PASSWORD 'a'", "CREATE TABLE t (line TEXT)", "BACKUP TO 'copy'")
        files = {file: file.read_bytes() for file in (tmp_path / "copy").iterdir()}
        assert any(b"SCRAM" in content for content in files.values())
        (tmp_path / "link").symlink_to(tmp_path / "copy" / "counterdb.snapshot")
        reads = [f"SELECT * FROM read_csv('{path}')" for path in [*files, "link", "copy/*"]]
        for sql in reads + [f"COPY t {way} '{file}'" for file in files for way in ["FROM", "TO"]]:
            assert "only the owner" in rooted.refusal(sql, url=rooted.tcp_url("ann", "a"))
        assert files == {file: file.read_bytes() for file in files}


def test_a_message_with_a_syntax_error_runs_nothing(server):
    server.psql("CREATE TABLE once (n INT)")
    assert "syntax error" in server.refusal("BEGIN; INSERT INTO once VALUES (1); COMMIT; SELCT")
    assert server.psql("SELECT count(*) FROM once") == "0\n"


def test_a_portal_ends_with_its_transaction(server):
    wire = server.wire()
    assert wire.ask(message("Q", "BEGIN; CREATE TABLE undone AS SELECT * FROM generate_series(1, 9)")) == "C C Z"
    assert wire.ask(parse("", "SELECT * FROM undone"), bind("p", ""), execute("p", 1), SYNC) == "1 2 D s Z"
    assert wire.ask(message("Q", "ROLLBACK; BEGIN")) == "C C Z"
    assert wire.ask(execute("p"), SYNC) == "34000 Z"


def test_rolling_back_to_a_savepoint_ends_the_portals_that_ran_since(server):
    wire = server.wire()
    wire.ask(message("Q", "BEGIN"))
    wire.ask(parse("s", "TABLE pmu"), bind("early", "s"), execute("early", 1), bind("bound", "s"), SYNC)
    wire.ask(message("Q", "SAVEPOINT a; UPDATE pmu SET value = 0; SAVEPOINT b"))
    assert wire.ask(bind("late", "s"), execute("late", 1), execute("bound", 1), SYNC) == "2 D s D s Z"
    assert wire.ask(message("Q", "RELEASE b; SAVEPOINT c; ROLLBACK TO c")) == "C C C Z"
    assert wire.ask(execute("late", 1), SYNC) == "D s Z"
    for name in ["late", "bound"]:
        assert wire.ask(parse("", "ROLLBACK TO a"), bind("", ""), execute(""), execute(name), SYNC) == "1 2 C 34000 Z"
    wire.ask(message("Q", "ROLLBACK TO a"))
    assert wire.ask(execute("early"), SYNC) == "D D C Z"


def test_a_backup_holds_what_its_message_wrote_before_it(tmp_path):
    with Server("--file-root", tmp_path) as rooted:
        rooted.psql("CREATE TABLE t AS SELECT 1 AS a; BACKUP TO 'copy'")
    with Server(tmp_path / "copy") as restored:
        assert restored.psql("TABLE t") == "1\n"


def test_an_oversized_message_is_refused_before_it_is_read(server):
    assert server.wire().ask(b"Q" + struct.pack("!i", (64 << 20) + 1)) == "54000"
    assert Wire(server.socket).ask(struct.pack("!i", 10001)) == "54000"
    assert server.wire().ask(b"Q" + struct.pack("!i", 3)) == "08P01"
    assert server.wire().ask(message("?")) == "08P01"
    assert Wire(server.socket).ask(startup("a", version=2 << 16)) == "0A000"
    assert Wire(server.socket).ask(startup("a", "_pq_.new", "1", version=3 << 16 | 2)).startswith("v R")


def test_psql_hears_why_its_message_was_refused():
    with Server("--max-message-size", "1MB") as server:
        server.psql("CREATE USER ann PASSWORD 'a'")
        assert "over the limit" in server.refusal(input=f"SELECT '{'x' * 9000000}';", url=server.tcp_url("ann", "a"))


def test_describing_a_statement_starts_no_copy(server):
    assert server.wire().ask(parse("s", "SELECT * FROM read_csv('-')"), SYNC) == "0A000 Z"


def test_connections_and_their_idling_are_limited():
    with Server("--max-connections", 2, "--auth-timeout", 1, "--idle-timeout", 0.3) as server:
        writer, reader, silent = server.wire(), server.wire(), Wire(server.socket)
        assert "too many connections" in server.refusal("SELECT 1")
        reader.ask(message("Q", "BEGIN; SELECT 1"))
        writer.ask(message("Q", "BEGIN; CREATE TABLE t (a INT)"))
        assert writer.answers() == ["25P03"]
        assert silent.answers() == ["57014"]
        assert reader.ask(message("Q", "CREATE TABLE t (a INT); COMMIT")) == "C C Z"


def test_any_address_but_loopback_needs_tls(tmp_path):
    done = subprocess.run([BUILD / "counterdb-server", "--listen", "192.0.2.1", "--port", "0",
                           "--socket-dir", tmp_path], capture_output=True, text=True, timeout=60)
    assert done.returncode == 1 and "needs TLS" in done.stderr


def test_tls(tmp_path):
    certificate, key = make_certificate(tmp_path)
    with Server("--tls-cert", certificate, "--tls-key", key) as server:
        server.psql("CREATE USER ann PASSWORD 'a'")
        url = server.tcp_url("ann", "a") + f"?sslmode=verify-full&sslrootcert={certificate}"
        assert server.psql("SELECT tls FROM sys.connections", "SELECT repeat('x', 3000000)", url=url) == \
            "t\n" + "x" * 3000000 + "\n"
        assert Wire(server.socket).ask(message("", struct.pack("!i", 80877103)), startup("ann")) == "08P01"


def test_sigterm_keeps_what_was_committed_and_tells_the_clients(tmp_path):
    with Server(tmp_path / "db") as server:
        server.psql("CREATE TABLE t AS SELECT 1 AS a")
        writer, busy = server.wire(), server.wire()
        writer.ask(message("Q", "BEGIN; INSERT INTO t VALUES (2)"))
        busy.send(message("Q", "SELECT pg_sleep(1000)"))
        server.stop()
        assert writer.answers() == ["57P01"] and busy.answers()[-1] == "57P01"
    with Server(tmp_path / "db") as server:
        assert server.psql("TABLE t") == "1\n"


def test_sql_and_the_protocol_share_names(server):
    wire, three = server.wire(), "SELECT * FROM generate_series(1, $1::int)"
    assert wire.ask(parse("p", three), SYNC) == "1 Z"
    assert wire.ask(message("Q", "EXECUTE p(2)")) == "T D D C Z"
    assert wire.ask(message("Q", "PREPARE p AS SELECT 1")) == "42P05 Z"
    assert wire.ask(message("Q", f"PREPARE q AS {three}")) == "C Z"
    assert wire.ask(parse("q", three), SYNC) == "42P05 Z"
    assert wire.ask(bind("", "q", b"1"), execute(""), message("C", b"S", "q"), SYNC) == "2 D C 3 Z"
    assert wire.ask(message("Q", "EXECUTE q(1)")) == "26000 Z"

    assert wire.ask(message("Q", "BEGIN; DECLARE c CURSOR FOR VALUES (1), (2), (3)")) == "C C Z"
    assert wire.ask(execute("c", 2), execute("c"), message("C", b"P", "c"), SYNC) == "D D s D C 3 Z"
    assert wire.ask(bind("c", "p", b"4"), execute("c", 1), SYNC) == "2 D s Z"
    assert wire.ask(message("Q", "FETCH 1 FROM c")) == "T D C Z"
    fetch = [parse("", "FETCH ALL FROM c"), bind("", ""), message("D", b"P", ""), execute("")]
    assert wire.ask(*fetch, SYNC) == "1 2 T D D C Z"
    assert wire.ask(message("Q", "CLOSE c; DECLARE c CURSOR FOR SELECT 1")) == "C C Z"
    assert wire.ask(bind("c", "p", b"4"), SYNC) == "42P03 Z"


def test_start_up_settings_that_clients_send(server):
    usual = startup(getpass.getuser(), "jit", "on", "transaction_timeout", "5s", "replication", "false")
    answers = Wire(server.socket).ask(usual).split()
    assert answers[-1] == "Z" and answers.count("N") == 1
    assert Wire(server.socket).ask(startup(getpass.getuser(), "replication", "database")) == "R 0A000"
    idle = Wire(server.socket)
    assert idle.ask(startup(getpass.getuser(), "idle_session_timeout", "50ms")).endswith("Z")
    assert idle.ask() == "57P05"
