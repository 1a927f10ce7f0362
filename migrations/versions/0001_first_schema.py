"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "clusters",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("first_seen_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("recorded_until", sa.DateTime(timezone=True), nullable=True),
        sa.Column("paused_by", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("name"),
    )
    op.create_table(
        "blind_spells",
        sa.Column("cluster_id", sa.Integer(), nullable=False),
        sa.Column("started_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("ended_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["cluster_id"],
            ["clusters.id"],
        ),
        sa.PrimaryKeyConstraint("cluster_id", "started_at"),
    )
    op.create_table(
        "facts",
        sa.Column("cluster_id", sa.Integer(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("node", sa.Text(), nullable=True),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("lasting", sa.Boolean(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["cluster_id"],
            ["clusters.id"],
        ),
        sa.PrimaryKeyConstraint("cluster_id", "kind", "key"),
    )
    op.create_index("facts_by_age", "facts", ["cluster_id", "lasting", "at"])
    op.create_index("facts_by_node", "facts", ["cluster_id", "kind", "node", "at", "key"])
    op.create_index("facts_by_time", "facts", ["cluster_id", "kind", "at", "key"])
    op.create_table(
        "inventory",
        sa.Column("cluster_id", sa.Integer(), nullable=False),
        sa.Column("uid", sa.Text(), nullable=False),
        sa.Column("gone_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("body", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["cluster_id"],
            ["clusters.id"],
        ),
        sa.PrimaryKeyConstraint("cluster_id", "uid"),
    )
    op.create_index("inventory_by_gone", "inventory", ["cluster_id", "gone_at"])
    op.create_table(
        "ledger",
        sa.Column("cluster_id", sa.Integer(), nullable=False),
        sa.Column("seq", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("outcome", sa.Text(), nullable=False),
        sa.Column("csr_uid", sa.Text(), nullable=True),
        sa.Column("csr_name", sa.Text(), nullable=True),
        sa.Column("node", sa.Text(), nullable=True),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.Column("intent_id", sa.Text(), nullable=True),
        sa.Column("evidence", sa.Text(), nullable=False),
        sa.Column("previous", sa.Text(), nullable=False),
        sa.Column("hash", sa.Text(), nullable=False),
        sa.Column("once", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["cluster_id"],
            ["clusters.id"],
        ),
        sa.PrimaryKeyConstraint("cluster_id", "seq"),
    )
    op.create_index("ledger_by_actor", "ledger", ["cluster_id", "actor", "seq"])
    op.create_index("ledger_by_node", "ledger", ["cluster_id", "node", "seq"])
    op.create_index("ledger_by_outcome", "ledger", ["cluster_id", "outcome", "seq"])
    op.create_index("ledger_by_request", "ledger", ["cluster_id", "csr_uid", "seq"])
    op.create_index("ledger_by_time", "ledger", ["cluster_id", "at", "seq"])
    op.create_index(
        "ledger_once",
        "ledger",
        ["cluster_id", "once"],
        unique=True,
        sqlite_where=sa.text("once IS NOT NULL"),
        postgresql_where=sa.text("once IS NOT NULL"),
    )
    op.create_table(
        "nodes",
        sa.Column("cluster_id", sa.Integer(), nullable=False),
        sa.Column("uid", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("gone_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("body", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["cluster_id"],
            ["clusters.id"],
        ),
        sa.PrimaryKeyConstraint("cluster_id", "uid"),
    )
    op.create_index("nodes_by_gone", "nodes", ["cluster_id", "gone_at"])
    op.create_index("nodes_by_name", "nodes", ["cluster_id", "name", "created_at"])
    op.create_table(
        "observations",
        sa.Column("cluster_id", sa.Integer(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("node", sa.Text(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("message", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["cluster_id"],
            ["clusters.id"],
        ),
        sa.PrimaryKeyConstraint("cluster_id", "key"),
    )
    op.create_index("observations_by_node", "observations", ["cluster_id", "node", "at"])
    op.create_index("observations_by_time", "observations", ["cluster_id", "at"])
    op.create_table(
        "open_intents",
        sa.Column("cluster_id", sa.Integer(), nullable=False),
        sa.Column("intent_id", sa.Text(), nullable=False),
        sa.Column("seq", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["cluster_id"],
            ["clusters.id"],
        ),
        sa.PrimaryKeyConstraint("cluster_id", "intent_id"),
    )
    op.create_table(
        "request_audits",
        sa.Column("cluster_id", sa.Integer(), nullable=False),
        sa.Column("uid", sa.Text(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["cluster_id"],
            ["clusters.id"],
        ),
        sa.PrimaryKeyConstraint("cluster_id", "uid"),
    )
    op.create_table(
        "request_documents",
        sa.Column("cluster_id", sa.Integer(), nullable=False),
        sa.Column("uid", sa.Text(), nullable=False),
        sa.Column("request_pem", sa.Text(), nullable=False),
        sa.Column("certificate_pem", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["cluster_id"],
            ["clusters.id"],
        ),
        sa.PrimaryKeyConstraint("cluster_id", "uid"),
    )
    op.create_table(
        "requests",
        sa.Column("cluster_id", sa.Integer(), nullable=False),
        sa.Column("uid", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("node", sa.Text(), nullable=True),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("gone_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("body", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["cluster_id"],
            ["clusters.id"],
        ),
        sa.PrimaryKeyConstraint("cluster_id", "uid"),
    )
    op.create_index("requests_by_gone", "requests", ["cluster_id", "gone_at"])
    op.create_index("requests_by_name", "requests", ["cluster_id", "name", "created_at", "uid"])
    op.create_index("requests_by_node", "requests", ["cluster_id", "node", "created_at", "uid"])
    op.create_index("requests_by_state", "requests", ["cluster_id", "state", "created_at", "uid"])
    op.create_index("requests_by_time", "requests", ["cluster_id", "created_at", "uid"])
    op.create_table(
        "sessions",
        sa.Column("cluster_id", sa.Integer(), nullable=False),
        sa.Column("id_hash", sa.Text(), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["cluster_id"],
            ["clusters.id"],
        ),
        sa.PrimaryKeyConstraint("cluster_id", "id_hash"),
    )
