"""Projects, their logs, and the ranker's beliefs."""

from alembic import op
from sqlalchemy import Column, ForeignKey, Integer, LargeBinary, String

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "ecr_projects",
        Column("key", String(32), primary_key=True),
        Column("name", String(100), nullable=False, unique=True),
    )
    for name, more in (("ecr_entries", []), ("ecr_beliefs", [Column("revision", String(64), nullable=False)])):
        op.create_table(
            name,
            Column("project", String(32), ForeignKey("ecr_projects.key", ondelete="CASCADE"), primary_key=True),
            Column("sequence", Integer, primary_key=True, autoincrement=False),
            *more,
            Column("body", LargeBinary, nullable=False),
        )
