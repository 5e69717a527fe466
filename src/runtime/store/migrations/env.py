"""Alembic runs this. The transaction is that of the connection which `formats.py` hands over."""

from alembic import context

from agent_sandbox.runtime.store.formats import STAMPS

context.configure(connection=context.config.attributes["connection"], version_table=STAMPS)
context.run_migrations()
