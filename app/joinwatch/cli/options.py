"""Flags that several commands share."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer
from platformdirs import user_data_path

from joinwatch.model.errors import InvalidInputError


def flag(name: str, description: str, **more: Any) -> Any:
    """An option that can also be set by the environment variable JOINWATCH_<NAME>."""
    variable = f"JOINWATCH_{name.upper().replace('-', '_')}"
    return typer.Option(f"--{name}", envvar=variable, help=description, **more)


AsJson = Annotated[bool, flag("json", "Print JSON.")]
Kubeconfig = Annotated[
    Path | None, flag("kubeconfig", "Default: kubectl's rules, else the pod's service account.")
]
Contexts = Annotated[
    list[str] | None, flag("context", "A context to watch; repeatable. Default: the current one.")
]
Policies = Annotated[
    list[str] | None, flag("policy", "FILE for all clusters, or CLUSTER=FILE; repeatable.")
]
ClusterApi = Annotated[
    list[str] | None,
    flag("cluster-api", "Where the Cluster API Machines are: CONTEXT:NAMESPACE/NAME."),
]
ProbeKubelets = Annotated[
    bool, flag("probe-kubelets", "Learn what each kubelet serves, from a TLS handshake with it.")
]
KubeletCas = Annotated[
    list[str] | None,
    flag("kubelet-ca", "The kubelets' CA: FILE or CLUSTER=FILE. Default: the cluster's."),
]
ClusterName = Annotated[str | None, flag("cluster", "Its name; needed when there are several.")]
DatabaseUrl = Annotated[
    str | None,
    flag("database", "sqlite:///FILE or postgresql://... Default: SQLite in your data folder."),
]
Grace = Annotated[
    float, flag("grace", "Seconds before waiting counts as a problem.", min=0, max=1e7)
]
Listen = Annotated[str, flag("listen", "HOST:PORT for the dashboard and the API.")]
SigningKey = Annotated[
    Path | None, flag("signing-key", "The key that signs exports. Default: in your data folder.")
]


def token(variable: str = "JOINWATCH_TOKEN") -> str:
    """Tokens have no flags, because a process's arguments are public."""
    return os.environ.get(variable, "").strip()


def database_url(given: str | None) -> str:
    return given or f"sqlite:///{user_data_path('joinwatch') / 'history.db'}"


def host_and_port(listen: str, name: str = "--listen") -> tuple[str, int]:
    host, colon, port = listen.rpartition(":")
    if not colon or not port.isdecimal() or len(port) > 5 or int(port) > 65535:
        raise InvalidInputError(f'{name} must be HOST:PORT, such as 127.0.0.1:8080, not "{listen}"')
    return host.strip("[]") or "0.0.0.0", int(port)
