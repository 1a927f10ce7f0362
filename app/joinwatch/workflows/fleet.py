"""Every watched cluster, and what they share. The web layer sees it as a FleetReader."""

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from joinwatch.model.errors import NotFoundError
from joinwatch.model.settings import Settings
from joinwatch.workflows.cluster import Cluster
from joinwatch.workflows.cluster_warnings import ClusterWarning, warnings_for
from joinwatch.workflows.health import Health
from joinwatch.workflows.history.disk_watch import DiskWatch
from joinwatch.workflows.sign_in.reviews import OwnIdentity, Reviews
from joinwatch.workflows.sign_in.sessions import Sessions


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
        self.disk = DiskWatch(clusters[0].store.database)

    def cluster(self, name: str) -> Cluster:
        if name not in self.clusters:
            raise NotFoundError("No cluster has this name.")
        return self.clusters[name]

    def warnings_for(self, name: str) -> list[ClusterWarning]:
        return warnings_for(self.cluster(name), self.health, self.disk.status)

    def new_reviews(self, name: str) -> Reviews:
        return Reviews(self.cluster(name))

    def new_own_identity(self, name: str) -> OwnIdentity:
        return OwnIdentity(self.cluster(name))

    def new_local_sessions(self, bound_to: str) -> Sessions:
        """A session's row needs a cluster, and a local session is for all of them."""
        return Sessions(self.clusters[min(self.clusters)], bound_to)
