"""The site's secrets, generated on first start and kept in the data folder."""

import base64
import json
import secrets
from pathlib import Path

from filelock import FileLock


def load_secrets(data_dir: Path) -> dict[str, str]:
    path = data_dir / "secrets.json"
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            fresh = {
                "secret_key": secrets.token_urlsafe(50),
                "encryption_key": base64.urlsafe_b64encode(secrets.token_bytes(32)).decode(),
            }
            path.touch(mode=0o600)
            path.write_text(json.dumps(fresh), encoding="utf-8")
        return dict(json.loads(path.read_text(encoding="utf-8")))
