"""One cluster of a running joinwatch."""

from contextlib import suppress
from urllib.parse import quote
from uuid import UUID

from joinwatch.cli.client.server import Json, RefusedError, Server
from joinwatch.formats.declarations import node_name
from joinwatch.model.errors import InDoubtError, InvalidInputError, NotFoundError


class RemoteCluster:
    def __init__(self, server: Server, name: str | None) -> None:
        # Ask for a named cluster directly, not through the list of clusters. The server checks a
        # caller's token with the cluster that the path names.
        cluster = server.get(_path_of(name)) if name else _only_cluster(server)
        self.name: str = cluster["name"]
        self.state: str = cluster["state"]
        self.automation: Json = cluster.get("automation", {})
        self._server = server
        self._path = _path_of(self.name)

    def backlog(self) -> list[Json]:
        return self._server.items(f"{self._path}/backlog")

    def find(self, wanted: str) -> Json:
        """Tries the UID first, because a request can be named after another request's UID."""
        with suppress(ValueError):
            try:
                return self._server.get(f"{self._path}/csrs/{UUID(wanted)}")
            except RefusedError as error:
                if error.status != 404:
                    raise
        named = self._server.items(f"{self._path}/csrs", name=wanted) if wanted else []
        waiting = [csr for csr in named if csr["state"] == "pending" and not csr["deleted_at"]]
        candidates = waiting or named
        if not candidates:
            raise NotFoundError(f'no request in {self.name} has the name or UID "{wanted}"')
        if len(candidates) > 1:
            uids = ", ".join(csr["uid"] for csr in candidates[:5])
            raise InvalidInputError(
                f'{len(candidates)} requests were named "{wanted}"; give a UID (newest: {uids})'
            )
        return candidates[0]

    def decide(self, csr: Json, verb: str, reason: str | None, digest: str) -> Json:
        body = {"reason": reason, "audit_digest": digest}
        try:
            answer = self._server.post(f"{self._path}/csrs/{csr['uid']}/{verb}", body)
            outcome, message = answer["outcome"], answer["message"]
            in_doubt = False
        except RefusedError as error:
            if "outcome" not in error.problem:
                raise
            outcome, message = error.problem["outcome"], error.problem["detail"]
            in_doubt = error.problem.get("in_doubt") is True
        except InDoubtError as error:
            raise InDoubtError(
                f"{error}; see whether it was decided with `joinwatch show {csr['uid']}`"
            ) from None
        told = {"outcome": outcome, "message": message, "in_doubt": in_doubt}
        return {"uid": csr["uid"], "name": csr["name"], **told}

    def expect(self, body: Json) -> Json:
        return self._server.post(f"{self._path}/expectations", body)

    def cancel_expectation(self, node: str) -> Json:
        return self._server.delete(f"{self._path}/expectations/{node_name(node)}")

    def send_test_message(self) -> Json:
        return self._server.post(f"{self._path}/notifications/test", {})

    def change_node(self, node: str, verb: str, reason: str | None) -> Json:
        return self._server.post(f"{self._path}/nodes/{node_name(node)}/{verb}", {"reason": reason})


def _path_of(cluster: str) -> str:
    return f"/clusters/{quote(cluster, safe='', errors='replace')}"


def _only_cluster(server: Server) -> Json:
    try:
        clusters = server.items("/clusters")
    except RefusedError as error:
        if "?cluster=" not in str(error):
            raise
        raise InvalidInputError("give --cluster, the one that your token is for") from None
    if len(clusters) != 1:
        known = ", ".join(cluster["name"] for cluster in clusters) or "none"
        raise InvalidInputError(f"give --cluster (you may view: {known})")
    return clusters[0]
