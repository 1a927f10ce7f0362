"""Runs `joinwatch` without the modules and calls that Python lacks on Windows.

It finds what we take for granted. It cannot show how Windows itself behaves.
"""

import asyncio
import importlib
import os
import pkgutil
import platform
import signal
import sys
from types import SimpleNamespace

import platformdirs  # noqa: F401  It has its own code for Windows, so it needs no change.

import joinwatch.store

for module in ("fcntl", "grp", "pty", "pwd", "resource", "termios", "uvloop"):
    sys.modules[module] = None
for name in ("O_NOFOLLOW", "O_NONBLOCK", "chown", "fchmod", "geteuid", "getuid", "killpg", "pread"):
    delattr(os, name)
for name in ("SIGCONT", "SIGHUP", "SIGKILL", "SIGQUIT", "SIGSTOP"):
    delattr(signal, name)
del asyncio.SelectorEventLoop.add_signal_handler
platform.system = lambda: "Windows"

# For this module only, because libraries would go on to load Windows' DLLs.
real, sys.platform = sys.platform, "win32"
sys.modules["msvcrt"] = SimpleNamespace(LK_NBLCK=2, locking=lambda handle, mode, size: None)
importlib.import_module("joinwatch.store.file_lock")
sys.platform = real
del sys.modules["msvcrt"]

for found in pkgutil.walk_packages(joinwatch.__path__, "joinwatch."):
    if found.name != "joinwatch.sandbox.fetch":  # A program of its own, for Linux.
        importlib.import_module(found.name)
sys.modules["joinwatch.cli.main"].main()
