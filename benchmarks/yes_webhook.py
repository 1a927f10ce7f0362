"""An admission webhook that allows everything: `python -m benchmarks.yes_webhook PORT CERT KEY`."""

import ssl
import sys

import uvloop
from aiohttp import web


async def allow(request: web.Request) -> web.Response:
    response = {"uid": (await request.json())["request"]["uid"], "allowed": True}
    return web.json_response(
        {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}
    )


def main(port: str, certificate: str, key: str) -> None:
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    app = web.Application()
    app.router.add_post("/{path:.*}", allow)
    web.run_app(
        app, host="127.0.0.1", port=int(port), ssl_context=tls, loop=uvloop.new_event_loop()
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
