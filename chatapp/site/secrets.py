"""The site's secrets, generated on first start and kept in the data folder."""

import base64
import json
import os
import secrets
from pathlib import Path

from filelock import FileLock

from chatapp.site.environment import BadEnvironment


def load_secrets(data_dir: Path) -> dict[str, str]:
    """Creates the data folder too, readable by its owner alone."""
    path = data_dir / "secrets.json"
    try:
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                _generate(path)
            stored = json.loads(path.read_bytes())
        return {name: stored[name] for name in ("secret_key", "encryption_key")}
    except OSError as error:
        raise BadEnvironment(f"LONGTALE_DATA_DIR: cannot use {data_dir}: {error.strerror}.") from None
    except (ValueError, KeyError, TypeError):
        raise BadEnvironment(
            f"{path} is damaged. Restore it from a backup, or delete it and enter your API keys again."
        ) from None


def _generate(path: Path) -> None:
    fresh = {
        "secret_key": secrets.token_urlsafe(50),
        "encryption_key": base64.urlsafe_b64encode(secrets.token_bytes(32)).decode(),
    }
    write_secret(path, json.dumps(fresh))


def write_secret(path: Path, text: str) -> None:
    """For the owner's eyes only, and whole or not at all, even if the power fails."""
    draft = path.with_suffix(".new")
    draft.touch(mode=0o600)
    with draft.open("w", encoding="utf-8") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
