"""Getting a model's file onto this machine."""

from collections.abc import Callable
from pathlib import Path

from django.utils.translation import gettext as _

from providers.builtin.children import Child


class DownloadError(Exception):
    """The message is for the person who asked."""


def is_gguf(path: Path) -> bool:
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return file.read(4) == b"GGUF"
    except (OSError, ValueError):
        return False


def download(name: str, folder: Path, report: Callable[[float], None]) -> Path:
    """`report` is given the share that is done a few times a second, and may raise to call the download off."""
    child = Child("providers.builtin.fetch", {"name": name, "folder": str(folder)}, folder / "download.log")
    cause = "other"
    try:
        for answer in child.answers():
            if "file" in answer:
                return Path(answer["file"])
            if "progress" in answer:
                report(answer["progress"])
            cause = answer.get("failure", cause)
    finally:
        child.stop()
    words = {
        "missing": _("Hugging Face has no “%(name)s”, or does not give it out. Check the name."),
        "gated": _("“%(name)s” asks for a sign-in. Download its file yourself, and give the path to it."),
        "no_gguf": _("“%(name)s” has no such GGUF file. Look for a repository whose name ends in “GGUF”."),
        "disk": _("The disk is too full for “%(name)s”. Make room and try again."),
        "other": _("“%(name)s” could not be downloaded. Check this machine’s internet connection and try again."),
    }
    raise DownloadError(words[cause] % {"name": name})
