"""Where an embedding model is kept, how it gets there, and the one copy of it that a process loads."""

import logging
import threading
from pathlib import Path
from typing import TYPE_CHECKING

from django.conf import settings
from django.utils.translation import gettext as _

if TYPE_CHECKING:
    from memory.search.embedding import Embedder

logger = logging.getLogger(__name__)

# The first that a model has is used. MiniLM's quantized file takes a third of the time and 60 MB less memory.
WEIGHT_FILES = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
TOKENIZER_FILE = "tokenizer.json"

_lock = threading.Lock()
_loaded: "Embedder | None" = None
_unloadable: set[tuple[Path, float]] = set()


class NoModel(Exception):
    """The message says why, for the administrator."""


def is_off(name: str) -> bool:
    return name.strip().lower() in ("", "none")


def folder_of(name: str) -> Path:
    given = Path(name.strip())
    return given if given.is_absolute() else Path(settings.MODELS_DIR, "embedding", "--".join(given.parts))


def weights_in(folder: Path) -> Path | None:
    """The model's file, if the folder holds a whole model."""
    if not (folder / TOKENIZER_FILE).is_file():
        return None
    return next((folder / name for name in WEIGHT_FILES if (folder / name).is_file()), None)


def download(name: str, folder: Path) -> None:
    if weights_in(folder):
        return
    lacking = _("%(name)s needs %(tokenizer)s and one of %(weights)s.") % {
        "name": name,
        "tokenizer": TOKENIZER_FILE,
        "weights": ", ".join(WEIGHT_FILES),
    }
    if folder == Path(name.strip()):
        raise NoModel(lacking)

    from huggingface_hub import hf_hub_download, list_repo_files

    try:
        offered = list_repo_files(name.strip())
        weights = next((file for file in WEIGHT_FILES if file in offered), None)
        if weights and TOKENIZER_FILE in offered:
            for file in (weights, TOKENIZER_FILE):
                hf_hub_download(name.strip(), file, local_dir=folder)
    except Exception as error:  # The client raises its own errors, its HTTP library's and the system's.
        raise NoModel(_("%(name)s could not be downloaded: %(cause)s") % {"name": name, "cause": error}) from error
    if not weights_in(folder):
        raise NoModel(lacking)


def loaded(name: str) -> "Embedder | None":
    """The model, if it is in memory. This never waits."""
    global _loaded
    embedder = _loaded
    if embedder and embedder.name != name:
        _loaded = embedder = None
    return embedder


def load(name: str) -> "Embedder | None":
    """The model, if it is on the disk and works."""
    global _loaded
    with _lock:
        if is_off(name) or loaded(name) or not (weights := weights_in(folder_of(name))):
            return loaded(name)
        attempt = (weights, weights.stat().st_mtime)
        if attempt in _unloadable:
            return None

        from memory.search.embedding import Embedder

        try:
            _loaded = Embedder(name, folder_of(name))
        except Exception:  # The runtime's errors have no narrower base.
            _unloadable.add(attempt)
            logger.exception("The embedding model %s cannot be run, so search goes by words alone.", name)
        return _loaded
