"""Runs a kubeconfig's credential plugin. The library's runner cannot be timed out or killed."""

import asyncio
import base64
import json
import os
from datetime import UTC, datetime
from pathlib import Path

from joinwatch.cluster.kubeconfig import Context, Entry
from joinwatch.cluster.kubeconfig_text import parse
from joinwatch.model.errors import UnavailableError
from joinwatch.model.redaction import redact
from joinwatch.model.text import printable

TIMEOUT_SECONDS = 20.0
# These hold our own tokens and the database's password.
_PRIVATE = ("JOINWATCH_", "PGPASSWORD")
_EXTENSION = "client.authentication.k8s.io/exec"


async def run_plugin(context: Context) -> tuple[Entry, datetime | None]:
    """The credentials as a kubeconfig's user entry, and when they expire."""
    plugin = context.user["exec"]
    command = str(plugin.get("command"))
    try:
        status = parse(await _output(command, plugin, context))["status"]
        expires = status.get("expirationTimestamp")
        return _user_entry(status), _moment(expires) if expires else None
    except TimeoutError:
        trouble = f"gave no answer in {TIMEOUT_SECONDS:.0f} seconds"
    except OSError as error:
        trouble = f"cannot be run: {error.strerror}"
        if hint := plugin.get("installHint"):
            trouble += f". {printable(' '.join(str(hint).split()), 400)}"
    except (AttributeError, KeyError, TypeError, ValueError):
        trouble = (
            "did not print an ExecCredential with a token or a client certificate, and nothing "
            "else; warnings must go to standard error"
        )
    raise UnavailableError(f"the credential plugin {command} {trouble}")


async def _output(command: str, plugin: Entry, context: Context) -> bytes:
    spec: Entry = {"interactive": False}
    if plugin.get("provideClusterInfo"):
        spec["cluster"] = await asyncio.to_thread(_cluster_info, context.cluster)
    info = {"apiVersion": plugin.get("apiVersion"), "kind": "ExecCredential", "spec": spec}
    extra = {str(item["name"]): _text(item.get("value")) for item in plugin.get("env") or ()}
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(_PRIVATE)}
    process = await asyncio.create_subprocess_exec(
        command,
        *map(_text, plugin.get("args") or ()),
        env={**inherited, **extra, "KUBERNETES_EXEC_INFO": json.dumps(info)},
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
    )
    try:
        output, errors = await asyncio.wait_for(process.communicate(), TIMEOUT_SECONDS)
    finally:
        if process.returncode is None:
            process.kill()
    if process.returncode:
        said = printable(errors.decode(errors="replace").strip().rpartition("\n")[2], 200)
        if plugin.get("interactiveMode") == "Always":
            said += " (its interactiveMode is Always, and joinwatch gives it no terminal)"
        raise UnavailableError(
            f"the credential plugin {command} exited with {process.returncode}: {redact(said)}"
        )
    return output


def _text(value: object) -> str:
    return "" if value is None else str(value)


def _moment(text: str) -> datetime:
    moment = datetime.fromisoformat(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _cluster_info(cluster: Entry) -> Entry:
    """In client-go's form, with the CA as data and the plugin's own extension as `config`."""
    info = dict(cluster)
    if file := info.pop("certificate-authority", None):
        info["certificate-authority-data"] = base64.b64encode(Path(file).read_bytes()).decode()
    extensions = {each.get("name"): each.get("extension") for each in info.pop("extensions", ())}
    return info | {"config": extensions.get(_EXTENSION)}


def _user_entry(status: Entry) -> Entry:
    """A plugin may give a token and a certificate. The API server goes by the certificate."""
    user: Entry = {"token": str(status["token"])} if status.get("token") else {}
    if not user or status.get("clientCertificateData") or status.get("clientKeyData"):
        for option, field in (("certificate", "clientCertificateData"), ("key", "clientKeyData")):
            if not status[field]:
                raise ValueError(field)
            user[f"client-{option}-data"] = base64.b64encode(status[field].encode())
    return user
