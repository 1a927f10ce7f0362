import asyncio

import asyncpg
import pytest

from joinwatch.sandbox.errors import SandboxError


async def test_a_database_is_reachable_by_its_url_and_survives_a_restart(postgres, postgres_url):
    postgres.sql("CREATE TABLE kept AS SELECT 7 AS number", postgres_url)
    await asyncio.to_thread(postgres.stop)
    with pytest.raises(SandboxError, match="refused"):
        postgres.sql("SELECT 1")
    await asyncio.to_thread(postgres.start)

    connection = await asyncpg.connect(postgres_url, server_settings={"timezone": "Asia/Tokyo"})
    assert await connection.fetchval("SELECT number FROM kept") == 7
    await connection.close()
