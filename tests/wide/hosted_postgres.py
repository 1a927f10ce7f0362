"""PgBouncer and a streaming standby, for the sandbox's PostgreSQL."""

import shutil
import socket
import subprocess
from contextlib import contextmanager

import pytest

from joinwatch.sandbox.postgres import Postgres
from joinwatch.sandbox.processes import Workspace, free_port

_SETTINGS = """
[databases]
* = host=127.0.0.1 port={server_port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users
admin_users = joinwatch
pool_mode = {mode}
{more}
"""


class Pooler:
    def __init__(self, postgres, workspace, port):
        self._postgres, self._workspace, self._port = postgres, workspace, port

    def url(self, direct):
        return direct.replace(f":{self._postgres.port}/", f":{self._port}/")

    def switch_to(self, mode):
        console = self.url(self._postgres.url("pgbouncer"))
        command = [self._postgres.programs / "psql", "-Xqc", f"SET pool_mode = '{mode}'", console]
        subprocess.run(command, env=self._workspace.environment(), check=True)


@contextmanager
def pgbouncer(postgres, mode, more=""):
    program = shutil.which("pgbouncer") or shutil.which("/usr/sbin/pgbouncer")
    if program is None:
        pytest.fail("This test needs Debian's package pgbouncer: apt-get install pgbouncer")
    workspace, port = Workspace("pgbouncer", unprivileged=True), free_port()

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    try:
        workspace.write("users", f'"joinwatch" "{postgres.password}"\n')
        settings = _SETTINGS.format(server_port=postgres.port, port=port, mode=mode, more=more)
        workspace.start("pgbouncer", [program, workspace.write("pgbouncer.ini", settings)])
        workspace.wait_until("pgbouncer", listens)
        yield Pooler(postgres, workspace, port)
    finally:
        workspace.close()


class Standby(Postgres):
    def __init__(self, primary):
        super().__init__()
        self._primary = primary
        self.password = primary.password

    def _create_data(self):
        options = ["--pgdata=data", "--write-recovery-conf", "--checkpoint=fast", "--no-sync"]
        source = f"--dbname={self._primary.url()}"
        self.workspace.run("basebackup", [self.programs / "pg_basebackup", *options, source])

    def has_caught_up(self):
        written = self._primary.sql("SELECT pg_current_wal_flush_lsn()")
        return self.sql(f"SELECT pg_last_wal_replay_lsn() >= '{written}'") == "t"

    def stop_receiving(self):
        self.sql("ALTER SYSTEM SET primary_conninfo = ''")
        self.restart()

    def promote(self):
        assert self.sql("SELECT pg_promote()") == "t"
