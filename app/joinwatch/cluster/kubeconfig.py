"""Finds a context by kubectl's rules, or else the pod's own service account."""

import os
from copy import deepcopy
from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml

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

    def __repr__(self) -> str:
        return f"Context({self.name!r})"


def load_context(kubeconfig: Path | None, name: str | None) -> Context:
    paths = _paths(kubeconfig)
    if not paths:
        return _in_cluster(name)
    current, sections = _merge(paths)
    where = f"kubeconfig {os.pathsep.join(map(str, paths))}"
    known = ", ".join(sections["context"]) or "none"
    name = name or current
    if not name:
        raise InvalidInputError(f"{where} has no current-context; pass --context (it has: {known})")
    context = sections["context"].get(name)
    if context is None:
        raise InvalidInputError(f'{where} has no context "{name}" (it has: {known})')
    cluster = sections["cluster"].get(str(context.get("cluster")))
    if cluster is None or not str(cluster.get("server")).startswith(("https://", "http://")):
        raise InvalidInputError(f'{where}: context "{name}" has no cluster with an http(s) server')
    user_name = str(context.get("user") or "")
    if user_name and user_name not in sections["user"]:
        raise InvalidInputError(f'{where}: context "{name}" names the unknown user "{user_name}"')
    user = sections["user"].get(user_name, {})
    return Context(name, deepcopy(cluster), deepcopy(user), user_name or name)


def _paths(explicit: Path | None) -> list[Path]:
    if explicit is not None:
        return [explicit]
    if listed := os.environ.get("KUBECONFIG"):
        paths = [Path(part).expanduser() for part in listed.split(os.pathsep) if part]
        # If none of the files exists, read the first one so that the error names it.
        return [path for path in paths if path.exists()] or paths[:1]
    default = Path.home() / ".kube" / "config"
    return [default] if default.exists() else []


def _merge(paths: list[Path]) -> tuple[str, dict[str, dict[str, Entry]]]:
    """The first file to set a thing wins. The library's merger gets current-context wrong."""
    current = ""
    sections: dict[str, dict[str, Entry]] = {"cluster": {}, "context": {}, "user": {}}
    for path in paths:
        document = _read(path)
        current = current or str(document.get("current-context") or "")
        for section, entries in sections.items():
            try:
                for item in document.get(f"{section}s") or ():
                    entry = _absolute(dict(item.get(section) or {}), path.absolute().parent)
                    entries.setdefault(str(item["name"]), entry)
            except (AttributeError, KeyError, TypeError, ValueError):
                message = f'kubeconfig {path}: "{section}s" must be a list of named entries'
                raise InvalidInputError(message) from None
    return current, sections


def _read(path: Path) -> Entry:
    try:
        document = _parse(path.read_bytes())
    except OSError as error:
        raise InvalidInputError(f"cannot read kubeconfig {path}: {error.strerror}") from None
    except yaml.YAMLError as error:
        # The library's error message quotes the line, which may hold a token.
        mark = getattr(error, "problem_mark", None)
        line = f" at line {mark.line + 1}" if mark else ""
        raise InvalidInputError(f"kubeconfig {path} is not valid YAML{line}") from None
    if document is not None and not isinstance(document, dict):
        raise InvalidInputError(f"{path} is not a kubeconfig: it holds no mapping")
    return document or {}


@lru_cache(maxsize=64)
def _parse(data: bytes) -> Any:
    """Every cluster reads the file again each minute, and a fleet's is slow to parse."""
    return yaml.safe_load(data)


def _absolute(entry: Entry, folder: Path) -> Entry:
    for field in _PATH_FIELDS:
        if entry.get(field):
            entry[field] = str(folder / entry[field])
    if entry.get("exec") and os.sep in entry["exec"].get("command", ""):
        entry["exec"] = {**entry["exec"], "command": str(folder / entry["exec"]["command"])}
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
