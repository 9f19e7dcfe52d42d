"""The real embedding model, downloaded once for all tests and benchmarks."""

import sys
from functools import cache

import platformdirs
from filelock import FileLock

from memory.search import model_files
from memory.search.embedding import Embedder
from memory.search.index import Index
from memory.search.segments import quantize

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"


@cache
def model_folder(name=DEFAULT_MODEL):
    """None if the model cannot be had."""
    folder = platformdirs.user_cache_path("longtale-tests", ensure_exists=True) / name.replace("/", "--")
    try:
        with FileLock(f"{folder}.lock"):
            model_files.download(name, folder)
    except model_files.NoModel as error:
        print(f"Searching by words alone. {error}", file=sys.stderr)
        return None
    return folder


@cache
def real_embedder(name=DEFAULT_MODEL):
    folder = None if model_files.is_off(name) else model_folder(name)
    return folder and Embedder(name, folder)


def ready_index(documents, embedder):
    index = Index(documents)
    if embedder:
        index.give_vectors({document: quantize(embedder.document(document.text)) for document in documents})
    return index
