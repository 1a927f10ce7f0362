"""Runs a kubeconfig's credential plugin. The library's runner cannot be timed out or killed."""

import asyncio
import base64
import json
import os
from datetime import datetime

from joinwatch.cluster.kubeconfig import Context, Entry
from joinwatch.model.errors import UnavailableError
from joinwatch.model.redaction import redact
from joinwatch.model.text import printable

TIMEOUT_SECONDS = 20.0


async def run_plugin(context: Context) -> tuple[Entry, datetime | None]:
    """The credentials as a kubeconfig's user entry, and when they expire."""
    plugin = context.user["exec"]
    command = str(plugin.get("command"))
    try:
        status = json.loads(await _output(command, plugin, context))["status"]
        expires = status.get("expirationTimestamp")
        return _user_entry(status), datetime.fromisoformat(expires) if expires else None
    except TimeoutError:
        trouble = f"gave no answer in {TIMEOUT_SECONDS:.0f} seconds"
    except OSError as error:
        trouble = f"cannot be run: {error.strerror}"
    except (AttributeError, KeyError, TypeError, ValueError):
        trouble = "did not print an ExecCredential with a token or a client certificate"
    raise UnavailableError(f"the credential plugin {command} {trouble}")


async def _output(command: str, plugin: Entry, context: Context) -> bytes:
    spec: Entry = {"interactive": False}
    if plugin.get("provideClusterInfo"):
        spec["cluster"] = context.cluster
    info = {"apiVersion": plugin.get("apiVersion"), "kind": "ExecCredential", "spec": spec}
    extra = {str(item["name"]): str(item["value"]) for item in plugin.get("env") or ()}
    process = await asyncio.create_subprocess_exec(
        command,
        *map(str, plugin.get("args") or ()),
        env={**os.environ, **extra, "KUBERNETES_EXEC_INFO": json.dumps(info)},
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
        raise UnavailableError(
            f"the credential plugin {command} exited with {process.returncode}: {redact(said)}"
        )
    return output


def _user_entry(status: Entry) -> Entry:
    if status.get("token"):
        return {"token": str(status["token"])}
    return {
        "client-certificate-data": base64.b64encode(status["clientCertificateData"].encode()),
        "client-key-data": base64.b64encode(status["clientKeyData"].encode()),
    }
