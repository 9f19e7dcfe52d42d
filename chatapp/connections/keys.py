"""API keys at rest. A key is sealed with the host that it was given for, and opens for no other."""

import json
from urllib.parse import urlsplit

from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings


def origin(url: str) -> str:
    address = urlsplit(url)
    return f"{address.scheme}://{address.netloc}".lower()


def seal(key: str, url: str) -> str:
    return Fernet(settings.ENCRYPTION_KEY).encrypt(json.dumps([origin(url), key]).encode()).decode() if key else ""


def unseal(sealed: str, url: str) -> str:
    """The key, or nothing if it belongs to another host or was sealed by another site."""
    try:
        given_for, key = json.loads(Fernet(settings.ENCRYPTION_KEY).decrypt(sealed))
    except InvalidToken:
        return ""
    return str(key) if given_for == origin(url) else ""
