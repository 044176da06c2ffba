"""Tests of the Python package, which `make python` puts in $BUILD/python. Those that need pyarrow or polars are skipped
under Debian's Python, and run by `make test-python`."""

import os

import counterdb
import pytest
from servers import CLEAN_ENV, Server

# A preloaded sanitizer is for this Python alone. It hangs psql, and the server has its own, which should find leaks.
if os.environ.get("SANITIZE"):
    for name in "LD_PRELOAD", "ASAN_OPTIONS":
        os.environ.pop(name, None)
        CLEAN_ENV.pop(name, None)


@pytest.fixture
def db():
    with counterdb.connect(threads=2) as connection:
        yield connection


@pytest.fixture(params=["embedded", "remote"])
def any_db(request):
    if request.param == "embedded":
        yield request.getfixturevalue("db")
    else:
        with Server() as server, counterdb.connect(server.url) as connection:
            yield connection
