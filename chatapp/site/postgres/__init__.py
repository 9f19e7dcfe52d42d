"""Django's PostgreSQL backend, quick to recover when the server restarts."""
