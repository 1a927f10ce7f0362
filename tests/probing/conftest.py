import pytest

from joinwatch.cluster import kubelet_tls
from tests.probing.kubelets import Network


@pytest.fixture(autouse=True)
async def network(monkeypatch, tmp_path):
    """Every probe in this folder ends at a listener of the test's own, or is never made."""
    made = Network(tmp_path, kubelet_tls._connect)
    monkeypatch.setattr(kubelet_tls, "_connect", made.connect)
    yield made
    made.close()
