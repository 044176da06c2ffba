"""Starts servers for tests, on loopback and on a socket in a folder of their own."""

import getpass
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from wire import Wire, startup

BUILD = Path(__file__).resolve().parents[2] / os.environ.get("BUILD", "build")
# What would send a client elsewhere, or give it a password.
CLEAN_ENV = {**{name: value for name, value in os.environ.items() if not name.startswith("PG")},
             "PGPASSFILE": "/nonexistent", "LC_ALL": "C.UTF-8"}


def make_certificate(folder):
    """A certificate for 127.0.0.1 that signs itself, and its key."""
    certificate, key = folder / "certificate", folder / "key"
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
                    "-subj", "/CN=127.0.0.1", "-keyout", key, "-out", certificate], check=True, capture_output=True)
    return certificate, key


class Server:
    def __init__(self, *options, port=0):
        self.folder = Path(tempfile.mkdtemp(prefix="counterdb"))
        self.log = self.folder / "log"
        with self.log.open("w") as log:
            self.process = subprocess.Popen([BUILD / "counterdb-server", "--listen", "127.0.0.1", "--port", str(port),
                                             "--socket-dir", self.folder, *map(str, options)],
                                            stdout=subprocess.PIPE, stderr=log, text=True)
        for line in self.process.stdout:
            if found := re.search(r"psql -h \S+ -p (\d+)", line):
                break
        else:
            raise RuntimeError(self.log.read_text())
        self.port = int(found[1])
        if "--http-port" in options:
            self.write_url = next(url for line in self.process.stdout for url in re.findall(r"http\S+write", line))
        self.socket = self.folder / f".s.PGSQL.{self.port}"
        self.url = f"postgresql://?host={self.folder}&port={self.port}"

    def tcp_url(self, user, password=None):
        return f"postgresql://{user}{':' + password if password else ''}@127.0.0.1:{self.port}/any"

    def run_psql(self, *commands, url=None, input=""):
        arguments = [word for command in commands for word in ("-c", command)]
        return subprocess.run(["psql", "-XwAt", "-v", "ON_ERROR_STOP=1", *arguments, url or self.url], input=input,
                              capture_output=True, text=True, env=CLEAN_ENV, timeout=120)

    def psql(self, *commands, **options):
        done = self.run_psql(*commands, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def refusal(self, *commands, **options):
        done = self.run_psql(*commands, **options)
        assert done.returncode != 0, done.stdout
        return done.stderr

    def wire(self):
        wire = Wire(self.socket)
        assert wire.ask(startup(getpass.getuser())).endswith(" Z")
        return wire

    def resident_bytes(self):
        return int(Path(f"/proc/{self.process.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        """It must end cleanly, unless it was killed."""
        if self.process.returncode is None:
            self.process.terminate()
            try:
                assert self.process.wait(60) == 0, self.log.read_text()
            finally:
                self.kill()
            assert not self.socket.exists()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        self.process.stdout.close()
        shutil.rmtree(self.folder)
