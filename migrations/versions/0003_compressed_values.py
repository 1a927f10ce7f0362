"""From here on, SQLite holds large values compressed. No table or row is changed.

The new revision makes an earlier release refuse the database. It would otherwise report the
compressed entries as damaged.
"""

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    pass
