"""Calling the API as a client would."""

from sqlalchemy import text

from joinwatch.model.ledger import Action, Draft, Outcome


async def call(joinwatch, method, path, status=200, **options):
    """A path that does not start with /api is under the cluster's."""
    path = path if path.startswith("/api/") else joinwatch.api + path
    async with joinwatch.http.request(method, path, **options) as response:
        assert response.status == status, await response.text()
        expected = "application/json" if status == 200 else "application/problem+json"
        return await response.json(content_type=expected)


async def get(joinwatch, path, status=200, **params):
    return await call(joinwatch, "GET", path, status, params=params)


async def post(joinwatch, path, status=200, **body):
    return await call(joinwatch, "POST", path, status, json=body or None)


async def every(joinwatch, path, field, **params):
    """One field of each item on every page."""
    found, cursor = [], ""
    while cursor is not None:
        page = await get(joinwatch, path, cursor=cursor, **params)
        found += [item[field] for item in page["items"]]
        cursor = page["next"]
    return found


async def add_entries(joinwatch, count, **fields):
    draft = Draft(**{"actor": "ada", "action": Action.DENY, "outcome": Outcome.DENIED} | fields)
    return await joinwatch.cluster.store.ledger.append([draft] * count)


async def run_sql(joinwatch, statement):
    async with joinwatch.cluster.store.database.write() as connection:
        await connection.execute(text(statement))
