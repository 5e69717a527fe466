"""Alembic runs this. The transaction is that of the connection which `formats.py` hands over."""

from alembic import context

context.configure(connection=context.config.attributes["connection"])
context.run_migrations()
