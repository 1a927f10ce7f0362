"""Faults of a receiver, and wrong settings. No error may repeat a URL or a secret."""

import asyncio
import socket
import time

import pytest
from yarl import URL

from joinwatch.model.errors import InvalidInputError
from joinwatch.model.settings import NotificationSettings
from joinwatch.workflows.notifications import endpoint
from joinwatch.workflows.notifications.endpoint import DeliveryError, Endpoint
from joinwatch.workflows.notifications.targets import configured_targets
from tests.notifications.receiver import HIDDEN, SECRET, START, message, workers


@pytest.fixture
async def connect():
    made = []

    def connect(url, **options):
        made.append(Endpoint(URL(url), **options))
        return made[-1]

    yield connect
    for each in made:
        await each.close()


async def failure(sender):
    with pytest.raises(DeliveryError) as caught:
        await sender.post(b"{}")
    return caught.value


@pytest.mark.parametrize(
    ("status", "text", "reason"),
    [
        (307, "", "it answered HTTP 307, a redirect, which is not followed"),
        (404, "no_service", "it answered HTTP 404 (no_service)"),
        (500, f"no route for /{HIDDEN}", "it answered HTTP 500"),
    ],
)
async def test_a_refusal_is_named(receiver, connect, status, text, reason):
    receiver.status, receiver.text, receiver.headers = status, text, {"Location": receiver.url}
    assert str(await failure(connect(receiver.url, known_answers=["no_service"]))) == reason
    assert len(receiver.calls) == 1


async def test_a_dead_or_silent_receiver_is_named(receiver, connect, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        dead = connect(f"http://127.0.0.1:{closed.getsockname()[1]}/{HIDDEN}")
        assert str(await failure(dead)) == "connection refused"
    plain = connect(receiver.url.replace("http:", "https:"))
    assert str(await failure(plain)) == "the TLS handshake failed"
    monkeypatch.setattr(endpoint, "ANSWER_SECONDS", 0.05)
    receiver.answering.clear()
    assert str(await failure(connect(receiver.url))) == "it did not answer within 0.05 seconds"


async def test_retry_after_holds_back_every_cluster(receiver, connect):
    receiver.status, receiver.headers = 429, {"Retry-After": "120"}
    shared = connect(receiver.url)
    assert (await failure(shared)).retry_after == 120
    receiver.status = 200
    assert 0 < (await failure(shared)).retry_after <= 120
    assert len(receiver.calls) == 1


async def test_posts_keep_their_distance(receiver, connect):
    shared, began = connect(receiver.url, spacing=0.03), time.monotonic()
    await asyncio.gather(*(shared.post(b"{}") for _ in range(3)))
    assert time.monotonic() - began > 0.05


@pytest.mark.parametrize(
    ("header", "seconds"),
    [
        ("7", 7),
        ("Mon, 05 Jan 2026 08:02:00 GMT", 120),
        ("Mon, 05 Jan 2026 07:00:00 GMT", 0),
        ("9" * 400, 3600),
        *((odd, 0) for odd in (None, "", "-1", "nan", "soon")),
    ],
)
def test_retry_after(header, seconds):
    assert endpoint.retry_after(header, START) == seconds


async def test_the_proxy_of_the_environment_is_used(receiver, connect, monkeypatch):
    proxy = str(URL(receiver.url).origin())
    monkeypatch.setenv("http_proxy", proxy)
    monkeypatch.setenv("no_proxy", ".svc")
    hosts = ("siem.invalid", "alerts.monitoring.svc:9093", "127.0.0.1", "localhost")
    assert [endpoint.proxy_for(URL(f"http://{h}/")) for h in hosts] == [proxy, None, None, None]
    await connect("http://siem.invalid/in").post(b"{}")
    assert receiver.calls[0][0].host == "siem.invalid"


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"alertmanagers": (f"{HIDDEN}:9093",)}, "--alertmanager must be a URL"),
        ({"alertmanagers": (f"http://a:{HIDDEN}",)}, "--alertmanager must be a URL"),
        ({"slack_webhook": f"https://a/ {HIDDEN}"}, "JOINWATCH_SLACK_WEBHOOK must be a URL"),
        ({"webhook": f"ftp://a/{HIDDEN}", "webhook_secret": SECRET}, "--webhook must be a URL"),
        ({"webhook": f"https://a/{HIDDEN}"}, "needs JOINWATCH_WEBHOOK_SECRET"),
        ({"webhook": "https://a", "webhook_secret": HIDDEN * 3}, "24 bytes in base64"),
        ({"webhook": "https://a", "webhook_secret": "whsec_c2hvcnQ="}, "24 bytes in base64"),
        ({"webhook_secret": SECRET}, "--webhook must be too"),
        ({"ca": __file__}, "holds no certificate"),
    ],
)
def test_wrong_settings_are_refused(settings, words):
    given = NotificationSettings(**settings)
    with pytest.raises(InvalidInputError, match=words) as caught:
        configured_targets(given)
    assert HIDDEN not in f"{caught.value} {given!r}"


async def test_alertmanagers_are_numbered_and_keep_their_prefix_and_password(receiver):
    with_password = receiver.url.replace("//", "//me:p%40ss@")
    urls = (f"{with_password}/", f"{receiver.url}/api/v2/alerts?tenant=a")
    targets = configured_targets(NotificationSettings(alertmanagers=urls))
    for target in targets:
        await target.send(message(workers(1)), None)
        await target.endpoint.close()
    assert [target.name for target in targets] == ["alertmanager", "alertmanager-2"]
    assert [(call.path_qs, call.headers.get("Authorization")) for call, _ in receiver.calls] == [
        (f"/{HIDDEN}/api/v2/alerts", "Basic bWU6cEBzcw=="),
        (f"/{HIDDEN}/api/v2/alerts?tenant=a", None),
    ]
