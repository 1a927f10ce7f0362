"""A real PostgreSQL server on loopback."""

import secrets
import signal
import subprocess
from collections.abc import Sequence
from typing import Self

from joinwatch.sandbox import binaries
from joinwatch.sandbox.errors import SandboxError
from joinwatch.sandbox.processes import Workspace, free_port

_SERVER = "postgres"
_USER = "joinwatch"


class Postgres:
    """Every method blocks. Root runs it as nobody, since PostgreSQL refuses root."""

    workspace: Workspace

    def __init__(self, packages: Sequence[str] = binaries.POSTGRESQL) -> None:
        self._packages = packages
        self.port = free_port()
        self.password = secrets.token_hex(12)

    def __enter__(self) -> Self:
        self.programs = binaries.install(*self._packages, for_other_users=True)
        self.workspace = Workspace("postgres", unprivileged=True)
        try:
            self._create_data()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def _create_data(self) -> None:
        options = [
            "--pgdata=data",
            f"--username={_USER}",
            f"--pwfile={self.workspace.write('password', self.password)}",
            "--auth=scram-sha-256",
            "--encoding=UTF8",
            "--no-locale",
            "--no-sync",
        ]
        if self._packages == binaries.POSTGRESQL:
            # The password is random, so more hashing rounds would only slow down every connection.
            # Versions before 16 lack this setting.
            options.append("--set=scram_iterations=1")
        self.workspace.run("initdb", [self.programs / "initdb", *options])

    def __exit__(self, *_: object) -> None:
        try:
            self.workspace.stop(_SERVER, signal.SIGQUIT)
        finally:
            self.workspace.close()

    def start(self) -> None:
        settings = [
            "--listen_addresses=127.0.0.1",
            f"--port={self.port}",
            "--unix_socket_directories=",
            "--fsync=off",
        ]
        self.workspace.start(_SERVER, [self.programs / "postgres", "-D", "data", *settings])
        self.workspace.wait_until(_SERVER, lambda: self._psql("SELECT 1").returncode == 0)

    def stop(self) -> None:
        """A fast shutdown: open connections are cut."""
        self.workspace.stop(_SERVER, signal.SIGINT)

    def restart(self) -> None:
        self.stop()
        self.start()

    def url(self, database: str = "postgres") -> str:
        return f"postgresql://{_USER}:{self.password}@127.0.0.1:{self.port}/{database}"

    def create_database(self) -> str:
        """The URL of a new, empty database."""
        name = f"joinwatch_{secrets.token_hex(6)}"
        self.sql(f"CREATE DATABASE {name}")
        return self.url(name)

    def drop_database(self, url: str) -> None:
        self.sql(f'DROP DATABASE IF EXISTS "{_database(url)}" WITH (FORCE)')

    def sql(self, statement: str, url: str | None = None) -> str:
        """Rows as lines, with `|` between columns."""
        done = self._psql(statement, _database(url or self.url()))
        if done.returncode:
            raise SandboxError(f"psql failed: {' '.join(done.stderr.split())}")
        return done.stdout.strip()

    def _psql(self, statement: str, database: str = "postgres") -> subprocess.CompletedProcess[str]:
        target = ["--host=127.0.0.1", f"--port={self.port}", f"--username={_USER}", database]
        return subprocess.run(
            [self.programs / "psql", "-XAtq", f"--command={statement}", *target],
            env=self.workspace.environment() | {"PGPASSWORD": self.password},
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )


def _database(url: str) -> str:
    return url.rpartition("/")[2]
