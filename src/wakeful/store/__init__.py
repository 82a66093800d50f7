"""SQLite: the schema, and transactions that many writers share."""
