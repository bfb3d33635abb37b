"""The append-only record, what is derived from it, and registration."""
