"""Real PostgreSQL, MariaDB and S3-compatible servers, on loopback, for the benchmarks and the tests."""

import getpass
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

PASSWORD = "pg-s3cret-word"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(port):
    for _ in range(600):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.1)
    raise TimeoutError(f"no server started on port {port}")


def postgres_programs():
    found = shutil.which("initdb") or max(map(str, Path("/usr/lib/postgresql").glob("*/bin/initdb")), default=None)
    return found and Path(found).parent


@contextmanager
def postgres():
    """Yields the server's URL."""
    programs, port = postgres_programs(), free_port()
    user = "postgres" if hasattr(os, "geteuid") and os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)

        def call(program, *arguments):
            subprocess.run(
                [programs / program, "-D", "data", *arguments], cwd=folder, user=user, check=True, capture_output=True
            )

        call("initdb", "-U", "risk", "--pwfile", "password", "-A", "scram-sha-256", "-E", "UTF8", "--no-sync")
        call("pg_ctl", "-w", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k {folder} -F", "start")
        try:
            yield f"postgresql://risk:{PASSWORD}@127.0.0.1:{port}/postgres"
        finally:
            call("pg_ctl", "-m", "immediate", "stop")


def fill_postgres(url, table, frame, types):
    import psycopg

    columns = ", ".join(f"{name} {types.get(name, 'float8')}" for name in frame)
    with psycopg.connect(url) as connection:
        connection.execute(f"CREATE TABLE {table} ({columns})")
        with connection.cursor().copy(f"COPY {table} FROM STDIN (FORMAT csv)") as copy:
            copy.write(frame.to_csv(index=False, header=False))


def mariadb_program():
    return shutil.which("mariadbd", path=os.environ["PATH"] + os.pathsep + "/usr/sbin")


@contextmanager
def mariadb():
    """Yields the URL of an empty database, for a user who may do anything."""
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        options = ["--no-defaults", f"--datadir={folder}/data", f"--user={getpass.getuser()}"]
        subprocess.run(["mariadb-install-db", *options], check=True, capture_output=True)
        setup = f"CREATE DATABASE lender;\nGRANT ALL ON *.* TO risk@'127.0.0.1' IDENTIFIED BY '{PASSWORD}';\n"
        Path(folder, "setup.sql").write_text(setup)
        options += ["--bind-address=127.0.0.1", f"--port={port}", f"--socket={folder}/socket", "--skip-name-resolve"]
        command = [mariadb_program(), *options, f"--init-file={folder}/setup.sql"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
            try:
                wait_for(port)
                yield f"mariadb+pymysql://risk:{PASSWORD}@127.0.0.1:{port}/lender"
            finally:
                server.kill()


@contextmanager
def s3():
    """Yields the storage options of a server that has a bucket named loans."""
    import fsspec

    port = free_port()
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            wait_for(port)
            options = {"key": "testing", "secret": PASSWORD, "endpoint_url": f"http://127.0.0.1:{port}"}
            fsspec.filesystem("s3", **options).mkdir("loans")
            yield options
        finally:
            server.kill()
