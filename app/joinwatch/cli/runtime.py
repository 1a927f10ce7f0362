"""Runs the service with the interpreter tuned for it."""

import asyncio
import gc
import sys
from collections.abc import Coroutine
from importlib import import_module


def import_logging() -> None:
    """Call this first. If structlog finds rich, it loads 7 MB for tracebacks that we omit."""
    if "rich" in sys.modules:
        return
    sys.modules["rich"] = None  # type: ignore[assignment]
    try:
        import_module("structlog")
    finally:
        del sys.modules["rich"]


def run(service: Coroutine[None, None, None]) -> None:
    # SQLite runs in a thread. When the event loop is busy, that thread waits this long for the
    # interpreter lock at every row.
    sys.setswitchinterval(0.0005)
    # Exclude imported modules from garbage collection. They are most of its work, and are never
    # freed.
    gc.freeze()
    gc.set_threshold(20_000, 10, 10)
    try:
        import uvloop
    except ImportError:  # It does not exist for Windows.
        run_loop = asyncio.run
    else:
        run_loop = uvloop.run
    run_loop(service)
