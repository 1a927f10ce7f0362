"""Imports part of a library whose package would load far more than we use."""

import sys
from collections.abc import Mapping
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from typing import Any


def defer(name: str) -> None:
    """Put a package in place, and run its `__init__` only when a name from it is needed."""
    spec = None if name in sys.modules else find_spec(name)
    if spec is None or spec.loader is None:
        return
    loader, package = spec.loader, module_from_spec(spec)

    def finish(attribute: str) -> Any:
        # Tools look for names such as `__wrapped__` in every module.
        if attribute.startswith("_") and attribute not in ("__all__", "__version__"):
            raise AttributeError(attribute)
        if find_spec(f"{name}.{attribute}"):
            return import_module(f"{name}.{attribute}")
        del vars(package)["__getattr__"]
        loader.exec_module(package)
        return getattr(package, attribute)

    vars(package)["__getattr__"] = finish
    sys.modules[name] = package
    parent, _, child = name.rpartition(".")
    if parent:
        setattr(sys.modules[parent], child, package)


def provide(package: str, modules: Mapping[str, str]) -> None:
    """Give a deferred package these names, each from one of its modules."""
    for name, module in modules.items():
        setattr(sys.modules[package], name, getattr(import_module(f"{package}.{module}"), name))
