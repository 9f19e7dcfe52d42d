"""The indexes that this process holds, and the upkeep that gives them their vectors."""

import logging
import threading
import time
from collections import OrderedDict
from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, Any

from django.db.models import QuerySet

from memory.facts import batches
from memory.models.vectors import Kind, Vector
from memory.search import background, model_files
from memory.search.values import Document

if TYPE_CHECKING:
    from memory.search.embedding import Embedder
    from memory.search.index import Scores

logger = logging.getLogger(__name__)

# For all indexes together. The ones in use on a turn stay, however large.
MOST_BYTES = 48 * 2**20
_IN_USE_SECONDS = 60
# Upkeep that a turn causes starts when the turn's request is away.
_AFTER_THE_TURN = 0.3
_LOOKUP_BATCH, _STEP_SECONDS = 500, 0.2


class Shelved:
    """A book's, store's or chat's index. Whoever updates it holds `lock`, and keeps their place in `seen`."""

    def __init__(self, kind: Kind, holder_id: int, model: str, identity: Hashable) -> None:
        from memory.search.index import Index

        self.kind, self.holder_id, self.model, self.identity = kind, holder_id, model, identity
        self.index = Index()
        self.seen: Any = None
        self.lock = threading.Lock()
        self.used = time.monotonic()
        self._upkeep_lock = threading.Lock()
        self._pruned_at = -1
        self._dropped = self._rehearsed = False

    def search(self, text: str, *, speakers: str = "") -> "Scores":
        scores = self.index.search(text, model_files.loaded(self.model), speakers=speakers)
        self.keep_up(delay=_AFTER_THE_TURN)
        return scores

    def keep_up(self, *, delay: float = 0) -> None:
        wants_model = not model_files.is_off(self.model) and self.index.documents
        outstanding = wants_model and (not self._embedder() or self.index.awaiting(1))
        if outstanding or not self._rehearsed or self.index.to_merge() or (self._embedder() and self._prunable()):
            background.soon(self, self.upkeep, delay=delay)

    def embed_now(self, documents: list[Document]) -> None:
        """For a few short texts that should not wait. Storing their vectors is left to the upkeep."""
        if embedder := self._embedder():
            self.index.give_vectors(_embed(embedder, documents), provisional=True)

    def upkeep(self) -> bool:
        """Does a little of what is outstanding, and says whether there may be more."""
        with self._upkeep_lock:
            if self._dropped:
                return False
            self.index.merge()
            embedder = model_files.load(self.model) if self.index.documents else None
            if embedder and (awaiting := self.index.awaiting(_LOOKUP_BATCH)):
                self.index.give_vectors(self._stored(awaiting) or self._store(_embed(embedder, awaiting)))
                return True
            if self._prunable():
                self._prune()
            if not self._rehearsed:
                # The first search loads word lists and parts of numpy, which no turn should wait for.
                self._rehearsed = True
                scores = self.index.search("a first search", embedder)
                scores.ranked(1, scores.among(range(0, 10**6, 10**4)))
            return False

    def _embedder(self) -> "Embedder | None":
        return model_files.loaded(self.model)

    def _rows(self) -> QuerySet[Vector]:
        return Vector.objects.filter(kind=self.kind, holder_id=self.holder_id)

    def _stored(self, documents: list[Document]) -> dict[Document, bytes]:
        by_id = {document.id: document for document in documents}
        rows = self._rows().filter(model=self.model, document_id__in=by_id)
        return {
            by_id[id]: bytes(data)
            for id, text_hash, data in rows.values_list("document_id", "text_hash", "data")
            if by_id[id].text_hash == text_hash
        }

    def _store(self, vectors: dict[Document, bytes]) -> dict[Document, bytes]:
        holder = {"kind": self.kind, "holder_id": self.holder_id, "model": self.model}
        if not self._dropped:
            Vector.objects.bulk_create(
                [Vector(**holder, document_id=doc.id, text_hash=doc.text_hash, data=vectors[doc]) for doc in vectors],
                update_conflicts=True,
                unique_fields=["kind", "holder_id", "document_id"],
                update_fields=["model", "text_hash", "data"],
            )
        return vectors

    def _prunable(self) -> bool:
        return self.seen is not None and self._pruned_at != self.index.removals

    def _prune(self) -> None:
        """A vector says something of its text, so it does not outlive it."""
        self._pruned_at = self.index.removals
        stored = self._rows().values_list("document_id", flat=True)
        for batch in batches([id for id in stored if id not in self.index.documents]):
            self._rows().filter(document_id__in=batch).delete()


def _embed(embedder: "Embedder", documents: list[Document]) -> dict[Document, bytes]:
    """As many as one step has time for."""
    from memory.search.segments import quantize

    vectors, until = {}, time.monotonic() + _STEP_SECONDS
    for document in documents:
        vectors[document] = quantize(embedder.document(document.text))
        if time.monotonic() > until:
            break
    return vectors


_shelf: OrderedDict[tuple[Kind, int], Shelved] = OrderedDict()
_lock = threading.Lock()
_unobtainable: set[str] = set()


def shelved(kind: Kind, holder_id: int, model: str, identity: Hashable = None) -> Shelved:
    """The holder's index, empty if new. `identity` tells apart holders that had one id, as after a restore."""
    with _lock:
        found = _shelf.get((kind, holder_id))
        if found is None or (found.model, found.identity) != (model, identity):
            found = _shelf[kind, holder_id] = Shelved(kind, holder_id, model, identity)
        found.used = time.monotonic()
        _shelf.move_to_end((kind, holder_id))
        _make_room()
        return found


def _make_room() -> None:
    size = sum(item.index.size for item in _shelf.values())
    for key, oldest in list(_shelf.items())[:-1] if size > MOST_BYTES else ():
        # Dropping what the next turn needs would rebuild it on every turn, so only twice the limit is a hard one.
        in_use = time.monotonic() - oldest.used < _IN_USE_SECONDS
        if size <= MOST_BYTES * (2 if in_use else 1):
            break
        size -= _shelf.pop(key).index.size
        oldest._dropped = True


def forget(kind: Kind, holder_id: int) -> None:
    """For a deleted book, store or chat."""
    with _lock:
        if found := _shelf.pop((kind, holder_id), None):
            found._dropped = True
    Vector.objects.filter(kind=kind, holder_id=holder_id).delete()


def keep_all_up() -> None:
    """For when the model has arrived."""
    with _lock:
        everything = list(_shelf.values())
    for item in everything:
        item.keep_up()


def finish(indexes: Iterable[Shelved], model: str) -> None:
    """Does all that the background would, here and now, the download included."""
    if not model_files.is_off(model) and model not in _unobtainable:
        try:
            model_files.download(model, model_files.folder_of(model))
        except model_files.NoModel as error:
            _unobtainable.add(model)
            logger.warning("Search goes by words alone. %s", error)
    for item in indexes:
        while item.upkeep():
            pass
