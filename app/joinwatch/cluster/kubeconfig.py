"""Finds a context by kubectl's rules, or else the pod's own service account."""

import os
from copy import deepcopy
from functools import lru_cache
from pathlib import Path
from typing import Any

from joinwatch.cluster.kubeconfig_options import settle
from joinwatch.cluster.kubeconfig_text import parse
from joinwatch.model.errors import InvalidInputError
from joinwatch.model.value import Value

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
IN_CLUSTER = "in-cluster"
_PATH_FIELDS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")

Entry = dict[str, Any]


class Context(Value, frozen=True):
    """One context's entries, with absolute paths. They hold secrets: never print them."""

    name: str
    cluster: Entry
    user: Entry
    user_name: str
    # About options that have no effect.
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"Context({self.name!r})"


def load_context(kubeconfig: Path | None, name: str | None) -> Context:
    paths = _paths(kubeconfig)
    if not paths:
        return _in_cluster(name)
    current, sections, twice = _merge(paths)
    where = f"kubeconfig {os.pathsep.join(map(str, paths))}"
    known = ", ".join(sections["context"]) or "none"
    name = name or current
    if not name:
        raise InvalidInputError(f"{where} has no current-context; pass --context (it has: {known})")
    context = sections["context"].get(name)
    if context is None:
        raise InvalidInputError(f'{where} has no context "{name}" (it has: {known})')
    cluster = sections["cluster"].get(str(context.get("cluster")))
    if cluster is None or not cluster.get("server"):
        raise InvalidInputError(f'{where}: context "{name}" has no cluster with an http(s) server')
    user_name = str(context.get("user") or "")
    if user_name and user_name not in sections["user"]:
        raise InvalidInputError(f'{where}: context "{name}" names the unknown user "{user_name}"')
    for used in (("context", name), ("cluster", str(context.get("cluster"))), ("user", user_name)):
        if used in twice:
            raise InvalidInputError(f'{where} has two {used[0]}s called "{used[1]}"; remove one')
    user = sections["user"][user_name] if user_name else {}
    try:
        cluster, user, notes = settle(deepcopy(cluster), deepcopy(user))
    except ValueError as error:
        raise InvalidInputError(f'{where}, context "{name}": {error}') from None
    return Context(name, cluster, user, user_name or name, notes)


def _paths(explicit: Path | None) -> list[Path]:
    if explicit is not None:
        return [explicit]
    if listed := os.environ.get("KUBECONFIG"):
        paths = [Path(part).expanduser() for part in listed.split(os.pathsep) if part]
        # If none of the files exists, read the first one so that the error names it.
        return [path for path in paths if path.exists()] or paths[:1]
    default = Path.home() / ".kube" / "config"
    return [default] if default.exists() else []


def _merge(paths: list[Path]) -> tuple[str, dict[str, dict[str, Entry]], set[tuple[str, str]]]:
    """The first file to set a thing wins. The library's merger gets current-context wrong.

    Also gives the names that one file uses for two different entries.
    """
    current, twice = "", set()
    sections: dict[str, dict[str, Entry]] = {"cluster": {}, "context": {}, "user": {}}
    for path in paths:
        document = _read(path)
        current = current or str(document.get("current-context") or "")
        for section, entries in sections.items():
            own: dict[str, Entry] = {}
            try:
                for item in document.get(f"{section}s") or ():
                    entry = _absolute(dict(item.get(section) or {}), path.absolute().parent)
                    name = str(item.get("name", ""))
                    if name not in entries and own.setdefault(name, entry) != entry:
                        twice.add((section, name))
            except (AttributeError, KeyError, TypeError, ValueError):
                message = f'kubeconfig {path}: "{section}s" must be a list of named entries'
                raise InvalidInputError(message) from None
            entries.update(own)
    return current, sections, twice


def _read(path: Path) -> Entry:
    try:
        document = _parse(path.read_bytes())
    except OSError as error:
        raise InvalidInputError(f"cannot read kubeconfig {path}: {error.strerror}") from None
    except ValueError as error:
        raise InvalidInputError(f"kubeconfig {path} {error}") from None
    if document is not None and not isinstance(document, dict):
        raise InvalidInputError(f"{path} is not a kubeconfig: it holds no mapping")
    return document or {}


@lru_cache(maxsize=64)
def _parse(data: bytes) -> Any:
    """Every cluster reads the file again each minute, and a fleet's is slow to parse."""
    return parse(data)


def _absolute(entry: Entry, folder: Path) -> Entry:
    for field in _PATH_FIELDS:
        if entry.get(field) and isinstance(entry[field], str):
            entry[field] = str(folder / entry[field])
    plugin = entry.get("exec")
    if isinstance(plugin, dict) and os.sep in (command := str(plugin.get("command"))):
        entry["exec"] = {**plugin, "command": str(folder / command)}
    return entry


def _in_cluster(name: str | None) -> Context:
    host = os.environ.get("KUBERNETES_SERVICE_HOST")
    if not host or name not in (None, IN_CLUSTER):
        raise InvalidInputError(
            "no kubeconfig found: pass --kubeconfig, set KUBECONFIG or create ~/.kube/config"
        )
    host = f"[{host}]" if ":" in host else host
    cluster = {
        "server": f"https://{host}:{os.environ.get('KUBERNETES_SERVICE_PORT') or 443}",
        "certificate-authority": str(SERVICE_ACCOUNT / "ca.crt"),
    }
    return Context(IN_CLUSTER, cluster, {"tokenFile": str(SERVICE_ACCOUNT / "token")}, IN_CLUSTER)
