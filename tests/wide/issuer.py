"""A small OpenID Connect provider on loopback. Its form signs in whoever types an address."""

import base64
import json
import secrets
import ssl
import time

from aiohttp import web
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding
from yarl import URL

from joinwatch.sandbox.pki import Authority, new_key
from joinwatch.sandbox.processes import free_port

CLIENT_ID, CLIENT_SECRET = "kubernetes", "secret-of-the-test"
_FORM = """<!doctype html><title>Provider</title><link rel="icon" href="data:,">
<form method="post"><label>Email <input name="email"></label><button>Continue</button></form>"""


def _encoded(value):
    raw = value if isinstance(value, bytes) else json.dumps(value).encode()
    return base64.urlsafe_b64encode(raw).rstrip(b"=").decode()


class Issuer:
    """`expiries` has the end of each ID token that it gave out."""

    def __init__(self, folder, lifetime):
        self.lifetime = lifetime
        self.expiries = []
        self._port = free_port()
        # Another site than 127.0.0.1, as a provider is.
        self.url = f"https://localhost:{self._port}"
        self._key = new_key("rsa2048")
        self._grants = {}
        authority = Authority()
        self.cert, self.key, self.ca = (folder / f"issuer.{end}" for end in ("crt", "key", "ca"))
        for file, pem in zip(
            (self.cert, self.key, self.ca), (*authority.issue_serving(), authority.pem), strict=True
        ):
            file.write_bytes(pem)

    async def __aenter__(self):
        app = web.Application()
        app.router.add_get("/.well-known/openid-configuration", self._describe)
        app.router.add_get("/keys", self._keys)
        app.router.add_route("*", "/authorize", self._authorize)
        app.router.add_post("/token", self._token)
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        tls.load_cert_chain(self.cert, self.key)
        self._runner = web.AppRunner(app, shutdown_timeout=1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self._port, ssl_context=tls).start()
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    def end_sessions(self):
        """No refresh token works from now on."""
        self._grants.clear()

    async def _describe(self, _):
        return web.json_response(
            {
                "issuer": self.url,
                "authorization_endpoint": f"{self.url}/authorize",
                "token_endpoint": f"{self.url}/token",
                "jwks_uri": f"{self.url}/keys",
                "id_token_signing_alg_values_supported": ["RS256"],
            }
        )

    async def _keys(self, _):
        numbers = self._key.public_key().public_numbers()
        parts = {"n": _encoded(numbers.n.to_bytes(256)), "e": _encoded(numbers.e.to_bytes(3))}
        return web.json_response({"keys": [{"kty": "RSA", "alg": "RS256", "kid": "1"} | parts]})

    async def _authorize(self, request):
        if request.method != "POST":
            return web.Response(text=_FORM, content_type="text/html")
        code, query = secrets.token_hex(16), request.query
        # As many providers do, it gives a refresh token only for this scope.
        self._grants[code] = (await request.post())["email"], "offline_access" in query["scope"]
        raise web.HTTPSeeOther(URL(query["redirect_uri"]) % {"code": code, "state": query["state"]})

    async def _token(self, request):
        form = await request.post()
        grant = self._grants.get(form.get("code") or form.get("refresh_token"))
        if not grant:
            return web.json_response({"error": "invalid_grant"}, status=400)
        email, offline = grant
        answer = {
            "token_type": "Bearer",
            "access_token": secrets.token_hex(16),
            "expires_in": self.lifetime,
            "id_token": self._id_token(email),
        }
        if offline:
            answer["refresh_token"] = secrets.token_hex(16)
            self._grants[answer["refresh_token"]] = grant
        return web.json_response(answer)

    def _id_token(self, email):
        now = int(time.time())
        self.expiries.append(now + self.lifetime)
        claims = {"iss": self.url, "aud": CLIENT_ID, "iat": now, "exp": self.expiries[-1]}
        claims |= {"sub": email, "email": email, "email_verified": True}
        signed = f"{_encoded({'alg': 'RS256', 'kid': '1'})}.{_encoded(claims)}"
        signature = self._key.sign(signed.encode(), padding.PKCS1v15(), hashes.SHA256())
        return f"{signed}.{_encoded(signature)}"
