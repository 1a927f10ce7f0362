"""The API's description, for programs and for people."""

import asyncio
from typing import Any

from aiohttp import web

from joinwatch.web.api.openapi import Json, document
from joinwatch.web.api.routing import API, Routes, operations_of
from joinwatch.web.context import url_for
from joinwatch.web.rendering import render_long

routes = Routes("This API")


def _document(request: web.Request) -> Json:
    return document(operations_of(request.app), url_for(request, ""))


@routes.get(API + "/openapi.json")
async def get_openapi(request: web.Request) -> dict[str, Any]:
    """Get the OpenAPI document."""
    return await asyncio.to_thread(_document, request)


@routes.get(API + "/docs", produces={"text/html": str})
async def get_reference(request: web.Request) -> web.Response:
    """Read the OpenAPI document as a page."""
    described = await asyncio.to_thread(_document, request)
    sections: dict[str, list[tuple[str, str, Json]]] = {}
    for path, methods in described["paths"].items():
        for method, operation in methods.items():
            sections.setdefault(operation["tags"][0], []).append((method.upper(), path, operation))
    context = {"document": described, "sections": sections}
    return await render_long(request, "api_reference.html", context)
