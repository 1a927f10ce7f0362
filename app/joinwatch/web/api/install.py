"""Adds the API to the application."""

from aiohttp import web

from joinwatch.web.api import audit, clusters, csrs, decisions, events, explain, reference


def install_api(app: web.Application) -> None:
    app[events.OPEN_STREAMS] = set()
    for module in (clusters, csrs, decisions, audit, explain, events, reference):
        app.add_routes(module.routes)
