"""The ASGI application: static files, pages, sockets, and the packages' start and stop."""

import os

from django.core.asgi import get_asgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "chatapp.site.settings")
pages = get_asgi_application()

# These import models, which need the line above.
from channels.routing import ProtocolTypeRouter, URLRouter  # noqa: E402
from django.conf import settings  # noqa: E402
from servestatic import ServeStaticASGI  # noqa: E402

from chatapp.accounts.sockets import signed_in_only  # noqa: E402
from chatapp.reading.routing import socket_urlpatterns  # noqa: E402
from chatapp.site.gate import check_host_and_origin  # noqa: E402
from chatapp.site.lifespan import serve_lifespan  # noqa: E402
from chatapp.site.uploads import limit_bodies  # noqa: E402

files_and_pages = ServeStaticASGI(pages, immutable_file_test=lambda path, url: True, allow_all_origins=False)
if settings.STATIC_ROOT.is_dir():
    files_and_pages.add_files(settings.STATIC_ROOT, prefix=settings.STATIC_URL)

application = ProtocolTypeRouter(
    {
        "http": check_host_and_origin(limit_bodies(files_and_pages)),
        "websocket": check_host_and_origin(signed_in_only(URLRouter(socket_urlpatterns))),
        "lifespan": serve_lifespan,
    }
)
