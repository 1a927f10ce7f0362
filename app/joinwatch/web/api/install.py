"""Adds the API to the application."""

from aiohttp import web

from joinwatch.web.api import (
    acknowledgements,
    approvers,
    audit,
    clusters,
    credentials,
    csrs,
    decisions,
    deletion,
    dumps,
    events,
    expectations,
    explain,
    gate,
    join_times,
    nodes,
    notifications,
    problems,
    quarantine,
    reference,
    webhook,
)


def install_api(app: web.Application) -> None:
    app[events.OPEN_STREAMS] = []
    for module in (
        clusters,
        dumps,
        csrs,
        decisions,
        deletion,
        approvers,
        acknowledgements,
        nodes,
        join_times,
        credentials,
        expectations,
        quarantine,
        problems,
        webhook,
        gate,
        notifications,
        audit,
        explain,
        events,
        reference,
    ):
        app.add_routes(module.routes)
