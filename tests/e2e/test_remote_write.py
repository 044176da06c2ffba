"""The remote write endpoint, by requests made here."""

import base64
import contextlib
import http.client
import random
import socket
import ssl
import struct
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest
import snappy
from servers import Server

START = 1767225600000
STALE = struct.pack("<Q", 0x7ff0000000000002)
USER = "CREATE USER writer PASSWORD 'secret'"


def varint(number):
    number &= (1 << 64) - 1
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, body):
    return bytes([number << 3 | 2]) + varint(len(body)) + body


def series(name, samples, labels=(), start=START):
    """`samples` are pairs of seconds and a value."""
    pairs = [("__name__", name), *(labels.items() if isinstance(labels, dict) else labels)]
    body = b"".join(field(1, b"".join(field(i, text if isinstance(text, bytes) else text.encode())
                                      for i, text in enumerate(pair, 1))) for pair in pairs)
    for seconds, value in samples:
        bits = value if isinstance(value, bytes) else struct.pack("<d", value)
        body += field(2, b"\x09" + bits + b"\x10" + varint(start + seconds * 1000))
    return field(1, body)


def post(server, *parts, login="writer:secret", body=None, path=None, method="POST", link=None, **headers):
    url = urlsplit(server.write_url)
    headers = {"Content-Encoding": "snappy", "Content-Type": "application/x-protobuf",
               **{name.replace("_", "-"): value for name, value in headers.items()}}
    if login:
        headers["Authorization"] = "Basic " + base64.b64encode(login.encode()).decode()
    with contextlib.closing(http.client.HTTPConnection(url.netloc, timeout=60)) as own:
        link = link or own
        link.request(method, path or url.path, snappy.compress(b"".join(parts)) if body is None else body, headers)
        reply = link.getresponse()
        return reply.status, reply.read().decode()


@contextlib.contextmanager
def receiver(*options):
    with Server("--http-port", 0, *options) as server:
        server.psql(USER)
        yield server


@pytest.fixture
def server():
    with receiver() as server:
        yield server


def counts(server):
    return server.psql("SELECT stored, repeated, expired, conflicting, invalid FROM sys.remote_write").strip()


def test_samples_are_stored_once_however_often_they_are_sent(server):
    request = [series("faults", [(0, 100), (10, 130), (20, 20)], {"job": "a", "empty": ""}),
               series("heat", [(0, -1.5)])]
    assert post(server, *request) == post(server, *request) == (204, "")
    assert server.psql("SELECT name, labels, type, count(*), min(gauge), increase(value), rate(value), min(ts)"
                       " FROM prometheus GROUP BY 1, 2, 3 ORDER BY 1") == (
        'faults|job="a"|untyped|3|20|50|2.5|2026-01-01 00:00:00+00\nheat||untyped|1|-1.5|||2026-01-01 00:00:00+00\n')
    assert counts(server) == "4|4|0|0|0"


def test_labels_are_spelt_as_in_an_imported_scrape(server):
    labels = {"z": 'C:\\a "b",\né', "a.b": "1"}
    assert post(server, series("up", [(0, 1)], labels))[0] == 204
    assert server.psql("SELECT labels, label(labels, 'a.b'), label(labels, 'z') FROM prometheus") == (
        '"a.b"="1",z="C:\\\\a \\"b\\",\\né"|1|' + labels["z"] + "\n")


def test_series_that_share_their_labels_are_stored_as_if_each_came_alone(server):
    sets = [{"job": "a", "cpu": str(cpu)} for cpu in range(3)] + [{}, {"job": "b" * 16000}, {"__name__": "again"}]
    parts = [(name, labels) for name in ("a", "b", "c" * 1000) for labels in sets]
    for name, labels in parts:
        post(server, series(name, [(0, 1)], labels))
    assert counts(server) == "14|0|0|0|4"
    post(server, *(series(name, [(0, 1)], labels) for name, labels in parts))
    assert counts(server) == "14|14|0|0|8"


def scrapes_and_changes(rng):
    """Requests of series whose labels start alike, in changing orders, between statements that renumber them."""
    known = [(name, labels) for name in ("a", "ab", "a_total", "a_created") for labels in (
        {}, {"b": "1"}, {"b": "1", "c": "2"}, {"c": "2", "b": "1"}, {"b": "1", "empty": ""}, {"b": "2"})]
    changes = ["DELETE FROM prometheus WHERE name <> 'ab'", "DELETE FROM prometheus WHERE labels = ''",
               "TRUNCATE prometheus", "DROP TABLE prometheus", "UPDATE prometheus SET name = 'was ' || name",
               "BEGIN; ALTER TABLE prometheus RENAME name TO x; ALTER TABLE prometheus RENAME labels TO name;"
               " ALTER TABLE prometheus RENAME x TO labels; COMMIT"]
    for step in range(60):
        if step % 9 == 8:
            rng.shuffle(known)
            yield changes[step // 9]
        values = [step, step, step, STALE, START / 1000 + step - 5 if step % 4 == 0 else 0]
        parts = [series(name, [(step - rng.choice([0, 0, 0, 1]), rng.choice(values))], labels)
                 for name, labels in known if rng.random() < 0.9]
        if step % 5 == 4:  # A label after the samples makes it another series.
            parts.append(field(1, series("a", [(step, 1)])[2:] + field(1, field(1, b"late") + field(2, b"1"))))
        yield parts


def test_known_series_are_stored_as_if_they_were_new():
    rows = "SELECT name, labels, ts, value, gauge FROM prometheus ORDER BY 1, 2, 3"
    unknown = series("never stored", [])  # It makes a request take the general path.
    with receiver() as fast, receiver() as general:
        for step in scrapes_and_changes(random.Random(1)):
            if isinstance(step, str):
                assert fast.psql(rows, step) == general.psql(rows, step)
            else:
                assert post(fast, *step) == post(general, *step, unknown)
        assert fast.psql(rows) == general.psql(rows)
        assert counts(fast) == counts(general)


def test_metadata_that_comes_later_does_not_split_a_series(server):
    metadata = field(3, b"\x08\x01" + field(2, b"jobs_total"))
    for part in series("jobs_total", [(0, 1)]), metadata, series("jobs_total", [(10, 5)]):
        assert post(server, part)[0] == 204
    assert server.psql("SELECT increase(value) FROM prometheus") == "4\n"


def test_a_stale_marker_is_a_last_row_without_a_value_and_another_nan_is_a_value(server):
    assert post(server, series("gone", [(0, 1), (10, 3), (20, STALE)]), series("odd", [(0, float("nan"))]))[0] == 204
    assert server.psql("SELECT DISTINCT ON (name) name, value, gauge FROM prometheus ORDER BY name, ts DESC",
                       "SELECT rate(value) FROM prometheus") == "gone||\nodd|NaN|NaN\n0.2\n"


def test_a_new_counters_first_value_counts(server):
    for second, value in (0, 5), (10, 7):
        assert post(server, series("jobs_total", [(second, value)]), series("old_total", [(second, value)]),
                    series("jobs_created", [(second, START / 1000 - 4)]),
                    series("old_created", [(second, 9)]))[0] == 204
    assert server.psql("SELECT increase(value) FROM prometheus WHERE name LIKE '%total' GROUP BY name ORDER BY name"
                       ) == "7\n2\n"


def test_a_conflicting_sample_costs_only_itself(server):
    assert post(server, series("a", [(0, 1), (10, 2)]))[0] == 204
    status, text = post(server, series("a", [(0, 1), (5, 7), (10, 9), (20, 3), (20, 4)]), series("b", [(0, 1)]))
    assert status == 400 and "2 conflicting" in text
    assert server.psql("SELECT string_agg(value, ' ' ORDER BY name, ts) FROM prometheus") == "1 7 2 3 1\n"
    assert counts(server) == "5|1|0|2|0"


def test_an_expired_sample_costs_only_itself(server):
    now = int(time.time() * 1000)
    assert post(server, series("a", [(0, 1)], start=now))[0] == 204
    server.psql("ALTER TABLE prometheus SET (retention = '1 hour')")
    status, text = post(server, series("b", [(-7200, 1), (-60, 2)], start=now))
    assert status == 400 and "1 expired" in text
    assert server.psql("SELECT sum(value) FROM prometheus") == "3\n" and counts(server) == "2|0|1|0|0"


@pytest.mark.parametrize("bad, cause", [
    (series("", [(0, 1)]), "__name__"),
    (series("x", [(0, 1)], [("a", "1"), ("a", "2")]), "twice"),
    (series("x", [(0, 1)], {"a": b"\xff"}), "UTF-8"),
    (series("x", [(0, 1)], {f"l{i}": "1" for i in range(129)}), "129 labels"),
    (series("x", [(0, 1)], {"a": "x" * 20000}), "16384"),
    (series("x", [(0, 1)], start=1 << 62), "range"),
    (field(1, series("x", [])[2:] + field(4, b"")), "native histograms"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_an_invalid_series_costs_only_itself(server, bad, cause):
    status, text = post(server, series("before", [(0, 1)]), bad, series("after", [(0, 2)]))
    assert status == 400 and cause in text
    assert server.psql("SELECT sum(value) FROM prometheus") == "3\n" and counts(server) == "2|0|0|0|1"


def test_requests_that_no_retry_can_mend_store_nothing():
    with receiver("--max-message-size", "1MB") as server:
        server.psql("CREATE USER reader PASSWORD 'secret' READ ONLY", "CREATE USER bare")
        good = series("up", [(0, 1)])
        for status, cause, request in [
            (401, "Basic", dict(login=None)),
            (401, "failed", dict(login="writer:wrong")),
            (401, "failed", dict(login="nobody:secret")),
            (401, "failed", dict(login="bare:")),
            (403, "read-only", dict(login="reader:secret")),
            (404, "/api/v1/write", dict(path="/")),
            (405, "POST", dict(method="PUT")),
            (415, "snappy", dict(Content_Encoding="zstd")),
            (415, "1.0", dict(Content_Type="application/x-protobuf;proto=io.prometheus.write.v2.Request")),
            (400, "snappy", dict(body=good)),
            (400, "WriteRequest", dict(body=snappy.compress(good + good[:-1]))),
            (413, "decompressed", dict(body=snappy.compress(good * 40000))),
            (413, "the body is", dict(body=b"", Content_Length=str(1 << 30))),
            (413, "the body is", dict(body=iter([bytes(600000)] * 2))),
        ]:
            answer = post(server, good, **request)
            assert answer[0] == status and cause in answer[1], answer
        assert server.psql("SELECT requests, refused_requests, stored FROM sys.remote_write") == "14|14|0\n"
        assert "secret" not in server.log.read_text()


def test_a_changed_password_ends_the_old_one_on_an_open_connection(server):
    with contextlib.closing(http.client.HTTPConnection(urlsplit(server.write_url).netloc)) as link:
        assert post(server, link=link)[0] == 204
        server.psql("ALTER USER writer PASSWORD 'other'")
        assert post(server, link=link)[0] == 401


def test_a_sender_that_stalls_is_cut_off():
    with Server("--http-port", 0, "--auth-timeout", 0.1) as server:
        with socket.create_connection(("127.0.0.1", urlsplit(server.write_url).port), timeout=60) as link:
            link.sendall(b"POST /api/v1/write HTTP/1.1\r\n")
            assert link.recv(100) == b""


def test_a_table_that_does_not_suit_asks_for_a_retry(server):
    server.psql("CREATE TABLE prometheus (x INTEGER)")
    status, text = post(server, series("up", [(0, 1)]))
    assert status == 503 and 'no column "source"' in text and 'no column "source"' in server.log.read_text()


@pytest.mark.parametrize("twins", [False, True])
def test_a_table_from_the_first_release_gains_its_values_and_loses_no_row(server, twins):
    server.psql("ALTER USER writer INSERT ONLY",
                "CREATE TABLE prometheus (recording BIGINT, source TEXT, name TEXT, labels TEXT, type TEXT,"
                " ts TIMESTAMP, counter DOUBLE PRECISION CUMULATIVE, gauge DOUBLE PRECISION)"
                " WITH (series = 'source, name, labels, type', time = 'ts')",
                "INSERT INTO prometheus VALUES (1, 'a', 'old', '', 'counter', '2026-01-01', 7, NULL)",
                "INSERT INTO prometheus VALUES (2, 'a', 'old', '', 'untyped',"
                f" '2026-01-0{1 if twins else 2}', NULL, 9)")
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda i: post(server, series("new", [(i, 1)])), range(4))) == {(204, "")}
    assert server.psql("SELECT name, sum(value), increase(value) FROM prometheus GROUP BY 1 ORDER BY 1") == (
        f"new|4|0\nold|16|{'' if twins else 2}\n")


def test_what_was_acknowledged_survives_a_kill(tmp_path):
    def send(host):
        for second in range(10):
            assert post(server, *(series(f"m{i}", [(second, i)], {"host": str(host)}) for i in range(1100)))[0] == 204

    with receiver(tmp_path) as server:
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(send, range(3)))
        server.kill()
    with Server(tmp_path) as server:
        assert server.psql("SELECT count(*), sum(value) FROM prometheus") == f"33000|{30 * sum(range(1100))}\n"


def test_the_server_warns_before_memory_runs_out_and_then_asks_for_a_retry():
    with receiver("--memory-limit", "24MB", "--threads", 1) as server:
        def fill(number):
            return post(server, *(series("m", [(0, 1)], {"a": f"{number}-{i}" + "x" * 2000}) for i in range(100)))

        answers = (fill(number) for number in range(1000))
        assert "out of memory" in next(text for status, text in answers if status == 503)
        deadline = time.monotonic() + 60
        while "of the memory limit" not in server.log.read_text() and time.monotonic() < deadline:
            time.sleep(0.05)
        assert "retention" in server.log.read_text()


def test_with_a_certificate_it_speaks_only_https(tmp_path):
    certificate, key = tmp_path / "crt", tmp_path / "key"
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes",
                    "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate],
                   check=True, capture_output=True)
    with receiver("--tls-cert", certificate, "--tls-key", key) as server:
        trust = ssl.create_default_context(cafile=certificate)
        with contextlib.closing(http.client.HTTPSConnection(urlsplit(server.write_url).netloc, context=trust)) as link:
            assert post(server, series("up", [(0, 1)]), link=link)[0] == 204
        with pytest.raises((ConnectionError, http.client.HTTPException)):
            post(server, series("up", [(1, 1)]))
        assert counts(server) == "1|0|0|0|0"
