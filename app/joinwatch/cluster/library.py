"""The three parts of kubernetes-asyncio that we use, without the rest.

Importing any of its modules loads a class for every kind in Kubernetes, which takes 35 MB. So its
packages are put in place here, and each runs its `__init__` only when a name from it is needed.
"""

import sys
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from typing import Any

_LIBRARY = "kubernetes_asyncio"


def _defer(name: str) -> None:
    spec = None if name in sys.modules else find_spec(name)
    if spec is None or spec.loader is None:
        return
    loader, package = spec.loader, module_from_spec(spec)

    def finish(attribute: str) -> Any:
        # Tools look for names such as `__wrapped__` in every module.
        if attribute.startswith("_") and attribute not in ("__all__", "__version__"):
            raise AttributeError(attribute)
        del vars(package)["__getattr__"]
        loader.exec_module(package)
        return getattr(package, attribute)

    vars(package)["__getattr__"] = finish
    sys.modules[name] = package
    parent, _, child = name.rpartition(".")
    if parent:
        setattr(sys.modules[parent], child, package)


def _prepare() -> None:
    for package in ("", ".client", ".client.models"):
        _defer(_LIBRARY + package)
    client = sys.modules[f"{_LIBRARY}.client"]
    # What the library's own modules take from that package.
    import_module(f"{_LIBRARY}.client.rest")
    for module, name in (("configuration", "Configuration"), ("api_client", "ApiClient")):
        setattr(client, name, getattr(import_module(f"{_LIBRARY}.client.{module}"), name))


_prepare()

from kubernetes_asyncio.client.configuration import Configuration  # noqa: E402
from kubernetes_asyncio.client.rest import RESTClientObject  # noqa: E402
from kubernetes_asyncio.config.kube_config import KubeConfigLoader  # noqa: E402

__all__ = ["Configuration", "KubeConfigLoader", "RESTClientObject"]
