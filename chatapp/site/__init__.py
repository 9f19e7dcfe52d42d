"""How the site is wired: settings, routes, ASGI, Celery and the headers on every response."""
