"""Static files, compressed once and served from an address that changes when they do, so browsers keep them."""

import hashlib
import shutil
from importlib.metadata import version
from pathlib import Path

from django.conf import settings


def static_version(folder: Path) -> str:
    digest = hashlib.sha256(f"{version('django')} {version('django-unfold')}".encode())
    for path in sorted(folder.rglob("*")):
        if path.is_file():
            digest.update(path.relative_to(folder).as_posix().encode() + path.read_bytes())
    return digest.hexdigest()[:10]


def collect_static() -> None:
    """Fills the data folder with this version's files, unless it has them, and drops other versions'."""
    from django.core.management import call_command

    root = Path(settings.STATIC_ROOT)
    finished = root.with_suffix(".done")
    if not finished.exists():
        shutil.rmtree(root.parent, ignore_errors=True)
        call_command("collectstatic", interactive=False, verbosity=0)
        finished.touch()
