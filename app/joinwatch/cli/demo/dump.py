"""The demo where no control plane can run: a dump of its cluster, which ships in the package."""

import asyncio
from pathlib import Path

from msgspec.structs import replace

from joinwatch.cli.serve import sign_in_link
from joinwatch.model.settings import Settings, WebSettings
from joinwatch.sandbox import incidents
from joinwatch.service import Service, serve
from joinwatch.workflows.ingest.dump import Dump, load_dump

# scripts/demo_dump.py makes it. The file's name is the cluster's name.
DUMP = Path(__file__).with_name("sandbox.tar.xz")
_WELCOME = """This demo is read-only. {why}
It shows a dump of the demo's cluster, with staged nodes and times.

Sign in: {link}

Things to try
  - Open the backlog. 280 requests are three rows.
  - Open edge-1's request. It asks for the API server's name.
  - Open the node worker-0, and see why its join took 30 minutes.
  - On the nodes page, compare four weeks of joins by pool.

To approve requests too, run the demo on Linux, or `docker compose --profile demo up` in a checkout.
Ctrl-C stops the demo."""


def staged_dump(why: str) -> Dump:
    dump = load_dump(DUMP)
    return replace(dump, info=replace(dump.info, staged=True, staged_because=why))


def show_dump(dashboard: WebSettings, why: str) -> None:
    """`why` says in a sentence why there is no live cluster."""

    def welcome(service: Service) -> None:
        link = sign_in_link(service.url, dashboard.token)
        print(_WELCOME.format(why=why, link=link), flush=True)

    # A dump gets a temporary database.
    settings = Settings(database="", web=dashboard, policies=(str(incidents.POLICY),))
    asyncio.run(serve(settings, welcome, staged_dump(why)))
