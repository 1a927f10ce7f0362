"""The three parts of kubernetes-asyncio that we use.

A plain import loads a class for every kind in Kubernetes, which takes 35 MB.
"""

from joinwatch.lazy import defer, provide

defer("kubernetes_asyncio")
defer("kubernetes_asyncio.client")
defer("kubernetes_asyncio.client.models")
# What the library's own modules take from that package.
provide("kubernetes_asyncio.client", {"Configuration": "configuration", "ApiClient": "api_client"})

from kubernetes_asyncio.client.configuration import Configuration  # noqa: E402
from kubernetes_asyncio.client.rest import RESTClientObject  # noqa: E402
from kubernetes_asyncio.config.kube_config import KubeConfigLoader  # noqa: E402

__all__ = ["Configuration", "KubeConfigLoader", "RESTClientObject"]
