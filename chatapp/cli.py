"""The `longtale` command: alone it serves the site, and its subcommands are Django's management commands."""

import atexit
import os
import shutil
import sys
import tempfile

from chatapp.site.environment import BadEnvironment, Environment, read_environment

HELP = """\
usage: longtale [--host HOST] [--port PORT] [--no-browser]
       longtale COMMAND [--help]

With no command, Longtale starts the site and prints its address.

options:
  --host HOST     the address to listen on (default 127.0.0.1; 0.0.0.0 for your whole network)
  --port PORT     the port to listen on (default 8000, or the next that is free; 0 picks any)
  --no-browser    do not open the site in a browser
  --workers N     how many web processes, where REDIS_URL is set (default 1)
  --version       print the version

commands:
  import          import cards, lorebooks, chats, presets or a SillyTavern backup
  replay          play a scenario against a provider and print its cached tokens
  report          show what broke the cache, and what that wasted
  probe           find out how a provider caches
  backup FILE     archive the database, pictures and secrets, also while the site runs
  restore FILE    load such an archive into an empty site
  changepassword  set an account's password
  worker, beat    run background jobs, where REDIS_URL is set
  help            list every command, Django's own included

Data is kept in your user data folder, or in LONGTALE_DATA_DIR."""


def main() -> None:
    arguments = sys.argv[1:]
    # These two answer before Django loads, so they are instant and create no data folder.
    if arguments in (["-h"], ["--help"]):
        print(HELP)
        return
    if arguments == ["--version"]:
        from importlib.metadata import version

        print(version("longtale"))
        return
    if not arguments or arguments[0].startswith("-"):
        arguments = ["serve", *arguments]

    os.environ["DJANGO_SETTINGS_MODULE"] = "chatapp.site.settings"
    from django.core.management import execute_from_command_line

    try:
        environment = read_environment(os.environ)
        if arguments[0] == "replay":
            _use_a_throwaway_site(environment)
        execute_from_command_line(["longtale", *arguments])
    except BadEnvironment as error:
        sys.exit(f"Longtale cannot start: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


def _use_a_throwaway_site(real: Environment) -> None:
    """It shares nothing with the real site but the models that were already downloaded."""
    if real.models.is_dir():
        os.environ["LONGTALE_MODELS_DIR"] = str(real.models)
    for name in ("DATABASE_URL", "LONGTALE_DATABASE_PASSWORD_FILE", "REDIS_URL"):
        os.environ.pop(name, None)
    os.environ["LONGTALE_DATA_DIR"] = folder = tempfile.mkdtemp(prefix="longtale-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
