from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand

from chatapp.site.serving import serve


class Command(BaseCommand):
    help = "Start the site. This is what `longtale` does when given no command."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default %(default)s)")
        parser.add_argument("--port", type=int, help="the port (default 8000, or the next that is free; 0 picks any)")
        parser.add_argument("--workers", type=int, default=1, help="web processes; more than one needs REDIS_URL")
        parser.add_argument("--no-browser", action="store_true", help="do not open the site in a browser")

    def handle(self, *args: Any, host: str, port: int | None, workers: int, no_browser: bool, **options: Any) -> None:
        serve(host, port, workers=workers, open_browser=not no_browser, say=self.say)

    def say(self, line: str) -> None:
        self.stdout.write(line)
        self.stdout.flush()
