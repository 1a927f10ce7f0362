"""`joinwatch demo`."""

import contextlib
import secrets
from typing import Annotated

from joinwatch.cli import options
from joinwatch.cli.demo.stop import Stop
from joinwatch.model.settings import WebSettings


def demo(
    listen: options.Listen = "127.0.0.1:8080",
    dump: Annotated[
        bool, options.flag("dump", "Show a staged dump, read-only, and start no control plane.")
    ] = False,
) -> None:
    """Try joinwatch on a sandbox cluster with staged incidents. It touches nothing of yours."""
    host, port = options.host_and_port(listen)
    token = options.token() or secrets.token_urlsafe(24)
    with contextlib.suppress(KeyboardInterrupt):
        stop = Stop()
        from joinwatch.cli.demo.run import run

        run(WebSettings(host=host, port=port, token=token), stop, dump)
