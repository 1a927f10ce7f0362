"""Accounts with real RBAC, and a client that behaves like a browser."""

import asyncio
import re

from joinwatch.sandbox.access import rule
from joinwatch.sandbox.objects import CLIENT_SIGNER, SERVING_SIGNER
from joinwatch.sandbox.resources import SERVICE_ACCOUNTS

GROUP = "certificates.k8s.io"
LIST_REQUESTS = rule(GROUP, "certificatesigningrequests", "list")
LIST_NODES = rule("", "nodes", "list")
UPDATE_APPROVAL = rule(GROUP, "certificatesigningrequests/approval", "update")
VIEWER = [LIST_REQUESTS, LIST_NODES]
# Any page will do for a signed-in caller, and this one is about no cluster.
PAGE = "/no-such-page"


def approver(signers):
    return [*VIEWER, UPDATE_APPROVAL, rule(GROUP, "signers", "approve", signers)]


APPROVER = approver(f"{CLIENT_SIGNER} {SERVING_SIGNER}")


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def approval(joinwatch, csr):
    return f"{joinwatch.api}/csrs/{csr['metadata']['uid']}/approve"


class Account:
    def __init__(self, plane, name):
        self._plane = plane
        self._name = name
        self.user = f"system:serviceaccount:default:{name}"

    async def create(self, rules):
        self.token = await asyncio.to_thread(self._plane.service_account_token, self._name, rules)
        self.headers = bearer(self.token)
        return self

    async def set_rules(self, rules):
        await asyncio.to_thread(self._plane.set_rules, self._name, rules)

    async def revoke(self):
        """Its role binding stays, so only a review of the token can tell."""
        await asyncio.to_thread(self._plane.call, "DELETE", SERVICE_ACCOUNTS.path(self._name))


class Visitor:
    def __init__(self, http):
        self.http = http

    async def send(self, method, path, **options):
        """The whole response, with its text as `page`. Redirects are not followed."""
        async with self.http.request(method, path, allow_redirects=False, **options) as response:
            response.page = await response.text()
        return response

    async def get(self, path, **options):
        return await self.send("GET", path, **options)

    async def post(self, path, **options):
        return await self.send("POST", path, **options)

    async def status(self, path, **options):
        return (await self.get(path, **options)).status

    async def gets(self, status, path, **options):
        return await self.status(path, **options) == status

    async def sign_in(self, token, **fields):
        return await self.post("/login", data={"token": token, **fields})

    async def csrf(self, page=PAGE):
        return re.search(r'name="csrf" value="(\w+)"', (await self.get(page)).page)[1]

    @property
    def cookies(self):
        return {cookie.key: cookie.value for cookie in self.http.cookie_jar}
