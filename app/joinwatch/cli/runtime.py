"""Runs the service with the interpreter tuned for it."""

import gc
import sys
from collections.abc import Coroutine

import uvloop


def run(service: Coroutine[None, None, None]) -> None:
    # SQLite works in a thread, which waits this long for a busy event loop at every row.
    sys.setswitchinterval(0.0005)
    # Imported modules are most of what a collection would walk, and are never garbage.
    gc.freeze()
    gc.set_threshold(20_000, 10, 10)
    uvloop.run(service)
