"""`joinwatch serve`."""

import secrets
from enum import StrEnum
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

from joinwatch.cli import dump as dumps
from joinwatch.cli import gate as gate_flags
from joinwatch.cli import notify, options
from joinwatch.cli.options import flag
from joinwatch.model.settings import AuthMode, Settings, WebSettings


class LogFormat(StrEnum):
    TEXT = "text"
    JSON = "json"


def sign_in_link(url: str, token: str) -> str:
    return f"{url.rstrip('/')}/login?token={quote(token, safe='')}"


def serve(
    kubeconfig: options.Kubeconfig = None,
    context: options.Contexts = None,
    database: options.DatabaseUrl = None,
    listen: options.Listen = "127.0.0.1:8080",
    policy: options.Policies = None,
    auth: Annotated[
        AuthMode, flag("auth", "local: one token. kubernetes: each caller's own cluster token.")
    ] = AuthMode.LOCAL,
    grace: options.Grace = 120,
    tls_cert: Annotated[Path | None, flag("tls-cert", "Serve HTTPS with this certificate.")] = None,
    tls_key: Annotated[Path | None, flag("tls-key", "The certificate's key.")] = None,
    external_url: Annotated[
        str, flag("external-url", "The address that browsers use, if a proxy is in front.")
    ] = "",
    allowed_host: Annotated[
        list[str] | None, flag("allowed-host", "Another name that we are reached by; repeatable.")
    ] = None,
    cluster_api: options.ClusterApi = None,
    retention_days: Annotated[
        float, flag("retention-days", "How long observations are kept.", min=0.001, max=36500)
    ] = 90,
    signing_key: options.SigningKey = None,
    read_only: Annotated[bool, flag("read-only", "Watch and explain; decide nothing.")] = False,
    log_format: Annotated[LogFormat, flag("log-format", "How logs are written.")] = LogFormat.TEXT,
    gate: gate_flags.Mode = None,
    gate_listen: gate_flags.Listen = gate_flags.DEFAULT_LISTEN,
    gate_tls_cert: gate_flags.TlsCert = None,
    gate_tls_key: gate_flags.TlsKey = None,
    from_path: dumps.From = None,
    taken_at: dumps.TakenAt = None,
    probe_kubelets: options.ProbeKubelets = False,
    kubelet_ca: options.KubeletCas = None,
    alertmanager: notify.Alertmanagers = None,
    webhook: notify.Webhook = "",
    notify_ca: notify.Ca = None,
) -> None:
    """Watch clusters, keep their history, and serve the dashboard and the API."""
    from joinwatch.cli import runtime

    runtime.import_logging()
    from joinwatch import service
    from joinwatch.cli.logs import configure_logs

    host, port = options.host_and_port(listen)
    given_token = options.token()
    web = WebSettings(
        host=host,
        port=port,
        auth=auth,
        token=(given_token or secrets.token_urlsafe(24)) if auth is AuthMode.LOCAL else "",
        ingest_token=options.token("JOINWATCH_INGEST_TOKEN"),
        tls_cert=tls_cert,
        tls_key=tls_key,
        external_url=external_url,
        allowed_hosts=tuple(allowed_host or ()),
    )
    settings = Settings(
        database=options.database_url(database),
        web=web,
        kubeconfig=kubeconfig,
        contexts=tuple(context or ()),
        policies=tuple(policy or ()),
        cluster_api=tuple(cluster_api or ()),
        grace_seconds=grace,
        retention_days=retention_days,
        signing_key=signing_key,
        read_only=read_only,
        probe_kubelets=probe_kubelets,
        kubelet_cas=tuple(kubelet_ca or ()),
        gate=gate_flags.gate_settings(gate, gate_listen, gate_tls_cert, gate_tls_key),
        notifications=notify.notification_settings(alertmanager, webhook, notify_ca),
    )

    dump = dumps.load(from_path, taken_at)

    def announce(started: service.Service) -> None:
        url = external_url or started.url
        made_token = web.token and not given_token
        where = f"Sign in: {sign_in_link(url, web.token)}" if made_token else f"Serving {url}"
        what = f"Watching {', '.join(started.fleet.clusters)}."
        print(f"{dumps.heading(dump.info) if dump else what} {where}", flush=True)
        if started.gate_url:
            print(f"The gate listens at {started.gate_url}, in the mode {gate}.", flush=True)

    configure_logs(log_format is LogFormat.JSON)
    runtime.run(service.serve(settings, announce, dump))
