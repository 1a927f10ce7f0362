"""All SQL."""

from joinwatch.lazy import defer, provide

# A plain import loads the ORM too, which takes 6 MB.
defer("sqlalchemy.ext.asyncio")
provide(
    "sqlalchemy.ext.asyncio",
    dict.fromkeys(("AsyncConnection", "AsyncEngine", "create_async_engine"), "engine"),
)
