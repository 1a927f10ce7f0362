"""Adds the pages to an application."""

from aiohttp import web

from joinwatch.web.pages import static


def install_pages(app: web.Application) -> None:
    app.add_routes(static.routes)
