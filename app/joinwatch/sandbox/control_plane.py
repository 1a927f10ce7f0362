"""Real etcd, kube-apiserver and kube-controller-manager on loopback."""

import http.client
import json
import os
import secrets
import shutil
import signal
import ssl
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from joinwatch.sandbox import access, binaries, commands
from joinwatch.sandbox.commands import AuditWebhook
from joinwatch.sandbox.errors import ApiError, SandboxError
from joinwatch.sandbox.pki import Authority, key_pem, new_key
from joinwatch.sandbox.processes import Workspace, free_port
from joinwatch.sandbox.resources import LEASES, SERVICE_ACCOUNTS, SERVICES, Object, Resource

ETCD = "etcd"
API_SERVER = "kube-apiserver"
CONTROLLER_MANAGER = "kube-controller-manager"
_LEADER_LEASE = LEASES.path(CONTROLLER_MANAGER, "kube-system")


class ControlPlane:
    """Every method blocks; async code calls them through `asyncio.to_thread`.

    `audit` and the extra flags are read at each start, so they can change before a restart.
    """

    workspace: Workspace
    kubeconfig: Path
    """The administrator's, with the context `sandbox`."""

    def __init__(
        self,
        *,
        auto_approve: bool = False,
        audit: AuditWebhook | None = None,
        leader_election: bool = True,
        node_lifecycle: bool = False,
        api_server_flags: Sequence[str] = (),
        controller_manager_flags: Sequence[str] = (),
    ) -> None:
        self.audit = audit
        self.api_server_flags = api_server_flags
        self.controller_manager_flags = controller_manager_flags
        self._auto_approve = auto_approve
        self._leader_election = leader_election
        self._node_lifecycle = node_lifecycle
        self.authority = Authority()
        self.admin_token = secrets.token_urlsafe()
        self.bootstrap_token = f"{access.BOOTSTRAP_TOKEN_ID}.{secrets.token_hex(8)}"
        self._controller_token = secrets.token_urlsafe()
        self.port = free_port()
        self.url = f"https://127.0.0.1:{self.port}"
        self._tls = self.ssl_context()

    def __enter__(self) -> Self:
        self._programs = binaries.install(*binaries.CONTROL_PLANE)
        self.workspace = Workspace("sandbox")
        try:
            self._write_credentials()
            self._etcd_port = free_port()
            self._etcd_flags = commands.etcd(self._etcd_port, free_port())
            self._start(ETCD, self._etcd_flags)
            self.start_api_server()
            for obj in access.bootstrap_objects(self.bootstrap_token):
                self.apply(obj)
            self.set_auto_approval(self._auto_approve)
            self.start_controller_manager()
        except BaseException:
            self.workspace.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.workspace.close()

    def start_api_server(self) -> None:
        flags = commands.api_server(self.port, self._etcd_port, node_lifecycle=self._node_lifecycle)
        if self.audit:
            flags += commands.audit(self.audit, self.workspace, self.authority.pem)
        self._start(API_SERVER, [*flags, *self.api_server_flags])
        self.workspace.wait_until(API_SERVER, self._api_server_is_ready)
        if CONTROLLER_MANAGER in self.workspace.pids():
            # Restart the controller manager too. By now its retries are far apart, or it has lost
            # its Lease and exited.
            self.stop_controller_manager()
            self.start_controller_manager()

    def stop_api_server(self) -> None:
        """Kills it, because a graceful stop would wait a minute for open watches."""
        self.workspace.stop(API_SERVER)

    def restart_api_server(self) -> None:
        self.stop_api_server()
        self.start_api_server()

    def back_up(self) -> None:
        etcd, folder = self.workspace.pids()[ETCD], self.workspace.folder
        os.kill(etcd, signal.SIGSTOP)
        try:
            shutil.copytree(folder / "etcd", folder / "etcd-backup")
        finally:
            os.kill(etcd, signal.SIGCONT)

    def restore(self) -> None:
        """Go back to the backup. Its resourceVersions are then given out a second time."""
        self.stop_api_server()
        self.workspace.stop(ETCD)
        shutil.rmtree(self.workspace.folder / "etcd")
        (self.workspace.folder / "etcd-backup").rename(self.workspace.folder / "etcd")
        self._start(ETCD, self._etcd_flags)
        self.start_api_server()

    def start_controller_manager(self) -> None:
        if self._leader() and not self.workspace.is_running(CONTROLLER_MANAGER):
            # Release the old process's Lease, so that the new process need not wait for it to
            # expire.
            self.call("PATCH", _LEADER_LEASE, {"spec": {"holderIdentity": ""}})
        flags = commands.controller_manager(
            self.write_kubeconfig(token=self._controller_token),
            leader_election=self._leader_election,
            node_lifecycle=self._node_lifecycle,
        )
        self._start(CONTROLLER_MANAGER, [*flags, *self.controller_manager_flags])
        if self._leader_election:
            self.workspace.wait_until(CONTROLLER_MANAGER, self._leader)

    def stop_controller_manager(self) -> None:
        """As in a crash: its Lease stays behind and grows old."""
        self.workspace.stop(CONTROLLER_MANAGER)

    def set_auto_approval(self, enabled: bool) -> None:
        for binding in access.auto_approval_bindings():
            path = Resource.of(binding).path(binding["metadata"]["name"])
            if enabled:
                self.apply(binding)
            elif self._find(path):
                self.call("DELETE", path)

    def service_account_token(self, name: str, rules: Sequence[Object] = ()) -> str:
        """A new token of `system:serviceaccount:default:<name>`, which gets exactly these rules."""
        self.apply(SERVICE_ACCOUNTS.new(name))
        self.set_rules(name, rules)
        request = {"spec": {"expirationSeconds": 7 * 86400}}
        answer = self.call("POST", SERVICE_ACCOUNTS.path(name) + "/token", request)
        return str(answer["status"]["token"])

    def set_rules(self, name: str, rules: Sequence[Object]) -> None:
        """Replace a service account's rules. Watches that are already open stay open."""
        role, user = f"sandbox:account:{name}", f"system:serviceaccount:default:{name}"
        self.apply(access.role(role, rules))
        self.apply(access.binding(role, role, "User", user))

    def write_kubeconfig(
        self,
        path: Path | None = None,
        *,
        token: str | None = None,
        server: str | None = None,
        context: str = "sandbox",
    ) -> Path:
        token = self.admin_token if token is None else token
        text = access.kubeconfig_text(server or self.url, self.authority.pem, token, context)
        if path is None:
            return self.workspace.write(f"kubeconfig-{secrets.token_hex(4)}", text)
        path.touch(mode=0o600)
        path.write_text(text)
        return path

    def ssl_context(self) -> ssl.SSLContext:
        """A new client context that trusts this sandbox alone."""
        return ssl.create_default_context(cadata=self.authority.pem.decode())

    def serving_files(self) -> tuple[Path, Path]:
        """A certificate and key for any server on loopback, which the sandbox's clients trust."""
        return self.workspace.folder / "apiserver.crt", self.workspace.folder / "apiserver.key"

    def kubectl_environment(self) -> dict[str, str]:
        """Variables under which a shell's `kubectl` is the sandbox's, as its administrator."""
        base = self.workspace.environment()
        path = f"{self._programs}:{base['PATH']}"
        return base | {"PATH": path, "KUBECONFIG": str(self.kubeconfig)}

    def kubectl(self, *arguments: str, stdin: str = "") -> str:
        done = subprocess.run(
            [self._programs / "kubectl", *arguments],
            input=stdin,
            env=self.kubectl_environment(),
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
        if done.returncode:
            raise SandboxError(f"kubectl failed: {' '.join(done.stderr.split())}")
        return done.stdout

    def apply(self, obj: Object) -> Object:
        path = Resource.of(obj).path(obj["metadata"]["name"]) + "?fieldManager=sandbox&force=true"
        return self.call("PATCH", path, obj, content_type="application/apply-patch+yaml")

    def call(
        self, method: str, path: str, body: Object | None = None, *, content_type: str = ""
    ) -> Object:
        """One call as the administrator. A PATCH is a merge patch."""
        usual = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {
            "Authorization": f"Bearer {self.admin_token}",
            "Content-Type": content_type or usual,
        }
        link = http.client.HTTPSConnection("127.0.0.1", self.port, timeout=30, context=self._tls)
        try:
            link.request(method, path, None if body is None else json.dumps(body), headers)
            response = link.getresponse()
            text = response.read().decode()
        finally:
            link.close()
        if response.status >= 400:
            raise ApiError(method, path, response.status, " ".join(text.split()))
        return dict(json.loads(text)) if text.startswith("{") else {"text": text}

    def _start(self, program: str, flags: Sequence[str]) -> None:
        self.workspace.start(program, [self._programs / program, *flags])

    def _write_credentials(self) -> None:
        write = self.workspace.write
        certificate, key = self.authority.issue_serving()
        write("apiserver.crt", certificate)
        write("apiserver.key", key)
        write("ca.crt", self.authority.pem)
        write("ca.key", key_pem(self.authority.key))
        write("service-accounts.key", key_pem(new_key()))
        users = {self.admin_token: "admin", self._controller_token: f"system:{CONTROLLER_MANAGER}"}
        rows = (f"{token},{user},{user},system:masters\n" for token, user in users.items())
        write("tokens.csv", "".join(rows))
        self.kubeconfig = self.write_kubeconfig()

    def _find(self, path: str) -> Object | None:
        try:
            return self.call("GET", path)
        except (OSError, http.client.HTTPException, ApiError):
            return None

    def _api_server_is_ready(self) -> bool:
        self.workspace.require_running(ETCD)
        return bool(self._find("/readyz") and self._find(SERVICES.path("kubernetes")))

    def _leader(self) -> str | None:
        lease = self._find(_LEADER_LEASE)
        return lease["spec"].get("holderIdentity") if lease else None
