"""Adds the pages to an application."""

from aiohttp import web

from joinwatch.web.auth.middleware import require_sign_in
from joinwatch.web.form_posts import load_result, share_repeats
from joinwatch.web.pages import (
    approvers,
    audit,
    backlog,
    bulk,
    certificates,
    credentials,
    dump,
    expectations,
    explain,
    jobs,
    join_times,
    nodes,
    overview,
    problems,
    quarantine,
    request,
    search,
    static,
)


def install_pages(app: web.Application) -> None:
    app.middlewares.insert(app.middlewares.index(require_sign_in), explain.make_room_for_a_log)
    app.middlewares.extend((share_repeats(), load_result))
    for module in (
        static,
        overview,
        backlog,
        bulk,
        jobs,
        request,
        nodes,
        join_times,
        credentials,
        expectations,
        quarantine,
        problems,
        certificates,
        approvers,
        audit,
        search,
        explain,
        dump,
    ):
        app.add_routes(module.routes)
