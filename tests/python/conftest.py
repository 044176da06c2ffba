"""Tests of the Python package, which `make python` puts in $BUILD/python. Those that need pyarrow or polars are skipped
under Debian's Python, and run by `make test-python`."""

import counterdb
import pytest
from servers import Server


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
