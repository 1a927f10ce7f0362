"""Alembic's entry point. joinwatch runs it at start, inside a transaction of its own."""

from alembic import context

from joinwatch.store.tables import metadata

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    transactional_ddl=True,
    render_as_batch=True,
)
with context.begin_transaction():
    context.run_migrations()
