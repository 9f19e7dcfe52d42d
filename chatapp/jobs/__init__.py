"""Work that can wait, as database rows that Celery workers claim."""
