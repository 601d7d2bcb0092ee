"""Alembic runs this. The migrations share the caller's transaction, so all happen or none."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], transactional_ddl=True)
context.run_migrations()
