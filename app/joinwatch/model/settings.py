"""How `joinwatch serve` was asked to run."""

from enum import StrEnum
from pathlib import Path

from joinwatch.model.gate import GateMode
from joinwatch.model.value import Value


class AuthMode(StrEnum):
    LOCAL = "local"
    KUBERNETES = "kubernetes"


class WebSettings(Value, frozen=True):
    host: str = "127.0.0.1"
    port: int = 8080
    auth: AuthMode = AuthMode.LOCAL
    # For local sign-in.
    token: str = ""
    # For the API server's audit webhook, which is off without it.
    ingest_token: str = ""
    tls_cert: Path | None = None
    tls_key: Path | None = None
    # Where browsers reach us through a proxy: gives an allowed Host, a path prefix and a scheme.
    external_url: str = ""
    allowed_hosts: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"WebSettings({self.host}:{self.port})"


class GateSettings(Value, frozen=True):
    mode: GateMode
    token: str
    tls_cert: Path
    tls_key: Path
    host: str = "127.0.0.1"
    port: int = 8443

    def __repr__(self) -> str:
        return f"GateSettings({self.mode}, {self.host}:{self.port})"


class NotificationSettings(Value, frozen=True):
    """The URLs may hold secrets."""

    alertmanagers: tuple[str, ...] = ()
    slack_webhook: str = ""
    webhook: str = ""
    webhook_secret: str = ""
    # Trusted besides the system's own.
    ca: Path | None = None

    def __repr__(self) -> str:
        return "NotificationSettings()"


class Settings(Value, frozen=True):
    database: str
    web: WebSettings = WebSettings()
    kubeconfig: Path | None = None
    contexts: tuple[str, ...] = ()
    # Each is FILE or CLUSTER=FILE.
    policies: tuple[str, ...] = ()
    # Each is [CLUSTER=]CONTEXT:[NAMESPACE/]NAME.
    cluster_api: tuple[str, ...] = ()
    grace_seconds: float = 120.0
    retention_days: float = 90.0
    signing_key: Path | None = None
    read_only: bool = False
    gate: GateSettings | None = None
    probe_kubelets: bool = False
    # Each is FILE or CLUSTER=FILE.
    kubelet_cas: tuple[str, ...] = ()
    notifications: NotificationSettings = NotificationSettings()

    def __repr__(self) -> str:
        return f"Settings({self.contexts})"
