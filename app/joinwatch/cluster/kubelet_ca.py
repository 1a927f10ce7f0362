"""Finds the CA that signs kubelets' serving certificates. It is never read from a Secret."""

import asyncio
import base64
from pathlib import Path

import msgspec
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding

from joinwatch.cluster.client import Client, ClusterError
from joinwatch.cluster.kubeconfig import Context
from joinwatch.formats.files import reading
from joinwatch.model.errors import InvalidInputError
from joinwatch.model.resources import rbac_rule
from joinwatch.model.value import Value

_MAX_BYTES = 1024 * 1024
# The namespace, the name and the key of a ConfigMap.
_OPENSHIFT = "openshift-config-managed", "csr-controller-ca", "ca-bundle.crt"
_KUBERNETES = "kube-system", "kube-root-ca.crt", "ca.crt"


class KubeletCa(Value, frozen=True):
    pem: str
    source: str


class NoKubeletCaError(InvalidInputError):
    def __init__(self, message: str, missing_rule: str | None = None) -> None:
        super().__init__(message)
        self.missing_rule = missing_rule


class _ConfigMap(msgspec.Struct):
    data: dict[str, str] | None = None


def ca_from_file(path: Path, source: str = "--kubelet-ca") -> KubeletCa:
    with reading(path) as stream:
        return _parsed(stream.read(_MAX_BYTES + 1), f"{source} {path}")


async def find_kubelet_ca(client: Client, file: Path | None, openshift: bool) -> KubeletCa:
    """Raises InvalidInputError if there is none, and ClusterError if we cannot tell now."""
    if file:
        return await asyncio.to_thread(ca_from_file, file)
    try:
        return await _from_config_map(client, *(_OPENSHIFT if openshift else _KUBERNETES))
    except NoKubeletCaError:
        # On OpenShift the API server's CA signs no kubelet's certificate.
        if openshift:
            raise
        # This comes second because it is a proxy's CA if we reach the cluster through one.
        if found := await asyncio.to_thread(_from_kubeconfig, client.credentials.context):
            return found
        raise


async def _from_config_map(client: Client, namespace: str, name: str, key: str) -> KubeletCa:
    source = f"the ConfigMap {namespace}/{name}"
    try:
        body = await client.call("GET", f"/api/v1/namespaces/{namespace}/configmaps/{name}")
        data = msgspec.json.decode(body, type=_ConfigMap).data or {}
    except msgspec.DecodeError:
        raise ClusterError(f"{source} cannot be read") from None
    except ClusterError as error:
        if error.status == 403:
            rule = f"{rbac_rule('', 'configmaps', 'get', name)}  # in the namespace {namespace}"
            raise NoKubeletCaError(f"joinwatch is not allowed to read {source}", rule) from None
        if error.status == 404:
            raise NoKubeletCaError(f"{source} does not exist") from None
        raise
    return _parsed(data.get(key, "").encode(), source)


def _from_kubeconfig(context: Context) -> KubeletCa | None:
    if data := context.cluster.get("certificate-authority-data"):
        try:
            return _parsed(base64.b64decode(str(data)), "the kubeconfig's CA")
        except ValueError:
            return None
    file = context.cluster.get("certificate-authority")
    return ca_from_file(Path(file), "the API server's CA") if file else None


def _parsed(pem: bytes, source: str) -> KubeletCa:
    if len(pem) > _MAX_BYTES:
        raise NoKubeletCaError(f"{source} is larger than 1 MiB")
    try:
        certificates = x509.load_pem_x509_certificates(pem)
    except (ValueError, x509.InvalidVersion):
        raise NoKubeletCaError(f"{source} holds no certificate in PEM") from None
    return KubeletCa("".join(c.public_bytes(Encoding.PEM).decode() for c in certificates), source)
