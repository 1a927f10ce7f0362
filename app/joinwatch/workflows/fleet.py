"""Everything that the web layer may reach."""

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from joinwatch.model.errors import NotFoundError
from joinwatch.model.settings import Settings
from joinwatch.workflows.cluster import Cluster
from joinwatch.workflows.health import Health


class Fleet:
    def __init__(
        self,
        clusters: list[Cluster],
        health: Health,
        settings: Settings,
        signing_key: Ed25519PrivateKey,
    ) -> None:
        self.clusters = {cluster.name: cluster for cluster in clusters}
        self.health = health
        self.settings = settings
        self.signing_key = signing_key

    def cluster(self, name: str) -> Cluster:
        if name not in self.clusters:
            raise NotFoundError("No cluster has this name.")
        return self.clusters[name]
