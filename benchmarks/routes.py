"""Every page and list route, with the filters that use other indexes."""

from benchmarks.load import name_of
from benchmarks.server import API, PAGES

_NODE = name_of(7)

ROUTES = (
    PAGES,
    f"{PAGES}/backlog",
    f"{PAGES}/nodes",
    f"{PAGES}/nodes/{_NODE}",
    f"{PAGES}/certificates",
    f"{PAGES}/problems",
    f"{PAGES}/problems?show=closed",
    f"{PAGES}/audit",
    f"{PAGES}/audit?node={_NODE}",
    f"{PAGES}/search?q={_NODE[:-1]}",
    "/api/v1/clusters",
    f"{API}/csrs",
    f"{API}/csrs?node={_NODE}",
    f"{API}/csrs?name=csr-7",
    f"{API}/csrs?state=pending",
    f"{API}/backlog",
    f"{API}/nodes",
    f"{API}/nodes/{_NODE}/timeline",
    f"{API}/certificates",
    f"{API}/problems",
    f"{API}/problems?state=closed",
    f"{API}/audit",
    f"{API}/audit?node={_NODE}",
    f"{API}/audit?outcome=denied",
    f"{API}/audit?actor=user-3&outcome=approved",
    f"{API}/audit?since=2026-01-01T00:00:00Z",
    "/metrics",
)
