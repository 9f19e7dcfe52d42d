"""The environment variables that configure a site, read and checked in one place."""

import difflib
import ipaddress
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import platformdirs


class BadEnvironment(Exception):
    """The site cannot start as configured. The message names the variable."""


@dataclass(frozen=True)
class Environment:
    data_dir: Path = field(default_factory=lambda: platformdirs.user_data_path("longtale", appauthor=False))
    models_dir: Path | None = None
    url: str = ""
    hosts: tuple[str, ...] = ()
    proxies: tuple[str, ...] = ("127.0.0.1", "::1")
    log_level: str = "WARNING"
    embedding_model: str = ""
    database_url: str = ""
    database_password_file: str = ""
    redis_url: str = ""

    @property
    def models(self) -> Path:
        return self.models_dir or self.data_dir / "models"


def _folder(text: str) -> Path:
    return Path(text).expanduser().absolute()


def _host(text: str) -> str:
    if not re.fullmatch(r"[a-z0-9._-]+", text.lower()):
        raise ValueError(f"{text!r} is not a host name; leave out the scheme and the port")
    return text.lower()


def _site_url(text: str) -> str:
    parts = urlsplit(text.lower())
    origin = f"{parts.scheme}://{parts.netloc}"
    if parts.scheme not in ("http", "https") or not parts.hostname or "@" in text or text.lower().rstrip("/") != origin:
        raise ValueError("give the site's address with no path, such as https://tales.example.com")
    default_port = 443 if parts.scheme == "https" else 80
    return origin.removesuffix(f":{default_port}") if parts.port == default_port else origin


def _log_level(text: str) -> str:
    # At debug level, libraries write cookies and keys.
    if text.upper() not in ("INFO", "WARNING", "ERROR"):
        raise ValueError("choose info, warning or error")
    return text.upper()


def _each(read: Callable[[str], object]) -> Callable[[str], tuple[str, ...]]:
    return lambda text: tuple(str(read(item)) for item in text.replace(",", " ").split())


def _service_url(*schemes: str) -> Callable[[str], str]:
    def read(text: str) -> str:
        # The value may hold a password, so it is not repeated.
        try:
            parts = urlsplit(text)
            if parts.scheme in schemes and parts.port != 0:
                return text
        except ValueError:
            pass
        raise ValueError(f"expected {schemes[0]}://USER:PASSWORD@HOST:PORT/DATABASE, special characters %-encoded")

    return read


READERS: dict[str, Callable[[str], Any]] = {
    "LONGTALE_DATA_DIR": _folder,
    "LONGTALE_MODELS_DIR": _folder,
    "LONGTALE_URL": _site_url,
    "LONGTALE_HOSTS": _each(_host),
    "LONGTALE_PROXIES": _each(ipaddress.ip_network),
    "LONGTALE_LOG_LEVEL": _log_level,
    "LONGTALE_EMBEDDING_MODEL": str,
    "LONGTALE_DATABASE_PASSWORD_FILE": lambda text: str(Path(text).resolve(strict=True)),
    "DATABASE_URL": _service_url("postgres", "postgresql"),
    "REDIS_URL": _service_url("redis", "rediss"),
}


def read_environment(variables: Mapping[str, str]) -> Environment:
    values = {}
    for name, text in variables.items():
        if name not in READERS:
            if name.startswith("LONGTALE_"):
                guess = difflib.get_close_matches(name, READERS, n=1, cutoff=0.8)
                hint = f"Did you mean {guess[0]}?" if guess else f"It reads {', '.join(READERS)}."
                raise BadEnvironment(f"{name} is not a variable that it knows. {hint}")
        elif text.strip():
            try:
                values[name.removeprefix("LONGTALE_").lower()] = READERS[name](text.strip())
            except (ValueError, OSError) as error:
                raise BadEnvironment(f"{name}: {error}.") from None
    return Environment(**values)
