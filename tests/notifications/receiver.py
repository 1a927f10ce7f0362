"""A receiver on loopback that can fail, and values for the tests of messages."""

import asyncio
import base64
import json
from datetime import UTC, datetime, timedelta

from aiohttp import web
from standardwebhooks import Webhook

from joinwatch.diagnosis.problems.folding import group_by_root
from joinwatch.model.causes import Cause
from joinwatch.model.notifications import Change, Message
from joinwatch.model.problems import Problem
from joinwatch.model.settings import NotificationSettings
from joinwatch.workflows.notifications.alerts import picture_of

SECRET = "whsec_" + base64.b64encode(bytes(range(32))).decode()
# The part of every URL that must show nowhere.
HIDDEN = "hidden-part-of-the-url"
START = datetime(2026, 1, 5, 8, tzinfo=UTC)
WAITING = "client-cert-missing"


class Receiver:
    """`taken` has what was answered with 200. Set `status` and `headers`, or clear `answering`."""

    def __init__(self, tls=None):
        self._tls = tls
        self.status, self.headers, self.text = 200, {}, "ok"
        self.answering = asyncio.Event()
        self.answering.set()
        self.calls, self.taken = [], []

    async def __aenter__(self):
        app = web.Application()
        app.router.add_route("*", "/{path:.*}", self._handle)
        self._runner = web.AppRunner(app, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, ssl_context=self._tls).start()
        scheme = "https" if self._tls else "http"
        self.url = f"{scheme}://127.0.0.1:{self._runner.addresses[0][1]}/{HIDDEN}"
        self.as_webhook = NotificationSettings(webhook=self.url, webhook_secret=SECRET)
        return self

    async def __aexit__(self, *_):
        self.answering.set()
        await self._runner.cleanup()

    async def _handle(self, request):
        self.calls.append(call := (request, await request.read()))
        await self.answering.wait()
        if self.status == 200:
            self.taken.append(call)
        return web.Response(status=self.status, headers=self.headers, text=self.text)

    def bodies(self):
        return [json.loads(body) for _, body in self.taken]

    def events(self):
        """Each is verified by the Standard Webhooks library."""
        return [Webhook(SECRET).verify(body, dict(call.headers)) for call, body in self.taken]

    def entries(self):
        return [event["data"] for event in self.events() if event["type"] == "audit.entry"]

    def alerts(self):
        return [event for event in self.events() if event["type"] != "audit.entry"]


def after(seconds):
    return START + timedelta(seconds=seconds)


def problem(node, cause=WAITING, since=0, **more):
    words = {"summary": f"{node} waits.", "next_step": "Approve it.", "command": "joinwatch show x"}
    return Problem(Cause(cause), node, after(since), evidence=(), **words | more)


def workers(count, **more):
    return [problem(f"worker-{number:03}", **more) for number in range(count)]


def picture(problems=(), sources=(), live=True):
    return picture_of(group_by_root(problems), sources, live)


def message(problems, change=Change.OPENED):
    return Message("lab", change, after(60), next(iter(picture(problems).alerts.values())))
