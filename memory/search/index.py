"""The index: documents in, matches out. A change costs in proportion to itself, not to the index."""

import threading
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from memory.search.embedding import Embedder
from memory.search.segments import Segment, rarity, smallest
from memory.search.terms import language_of, terms
from memory.search.values import Document, Match

# What one rare word in common adds to the cosine. Where there is no cosine, the words stand in for it too.
WORD_WORTH = 0.1
_SPEAKER_SHARE = 0.2
_EXACT_COSINES = 256
_QUERY_CHARACTERS = 2000
# Until an index has this many documents, each new one may change its language.
_LANGUAGE_SETTLED = 8


@dataclass(frozen=True, slots=True)
class Scores:
    """Every document's scores for one query."""

    ids: NDArray[np.int64]
    words: NDArray[np.float32]
    meaning: NDArray[np.float32]
    query_words: float  # The query's length, in words that are not stop words.

    def among(self, ids: Collection[int]) -> NDArray[np.bool_]:
        return np.isin(self.ids, list(ids))

    def best(self, count: int, among: NDArray[np.bool_] | None = None) -> list[Match]:
        """The strongest matches, strongest first. `among` is a mask over `ids`."""
        worth = WORD_WORTH * self.words
        strengths = worth + np.where(np.isnan(self.meaning), worth, self.meaning)
        rows = np.flatnonzero(strengths > 0 if among is None else among & (strengths > 0))
        rows = rows[smallest(-strengths[rows], count)]
        rows = rows[np.lexsort((self.ids[rows], -strengths[rows]))]
        columns = (column[rows].tolist() for column in (self.ids, self.words, self.meaning, strengths))
        return [
            Match(id, words, meaning if meaning == meaning else None, strength)
            for id, words, meaning, strength in zip(*columns, strict=True)
        ]


class Index:
    """Any thread may search or change it. Only one at a time may `merge` or `give_vectors`."""

    def __init__(self, documents: Iterable[Document] = ()) -> None:
        self.documents: dict[int, Document] = {}
        self.language = "english"
        self.size = 0  # Roughly, in bytes.
        self.removals = 0
        self._segments: list[Segment] = []
        self._lock = threading.RLock()
        self.update(documents)

    def update(self, documents: Iterable[Document], removed: Iterable[int] = ()) -> None:
        """Adds or replaces the documents. Those that it already holds cost nothing."""
        with self._lock:
            changed = [document for document in documents if self.documents.get(document.id) != document]
            gone = [id for id in removed if id in self.documents]
            self.removals += len(gone)
            outdated = [*{*gone, *(document.id for document in changed if document.id in self.documents)}]
            if outdated:
                self.size -= sum(_size(self.documents.pop(id)) for id in outdated)
                for segment in self._segments:
                    segment.live &= ~np.isin(segment.ids, outdated)
            if not changed:
                return
            unsettled = len(self.documents) < max(_LANGUAGE_SETTLED, len(changed))
            self.documents.update((document.id, document) for document in changed)
            self.size += sum(map(_size, changed))
            if unsettled and (language := self._likeliest_language()) != self.language:
                self.language = language
                self._segments = [self._merged(self._segments, language)] if self._segments else []
            self._segments.append(Segment(changed, self.language))

    def search(self, text: str, embedder: Embedder | None = None, *, speakers: str = "") -> Scores:
        """Scores for the text. The speakers' names say little of what it is about."""
        text = text[-_QUERY_CHARACTERS:]
        query = embedder.query(text) if embedder and any(part.has_vector.any() for part in self._segments) else None
        with self._lock:
            segments = self._segments
            shares = dict(terms(text, self.language))
            for term, _ in terms(speakers, self.language):
                if term in shares:
                    shares[term] = _SPEAKER_SHARE
            words = self._word_scores(shares)
            cosines = [
                np.full(len(scores), np.nan, dtype=np.float32)
                if query is None
                else segment.cosines(query, scores, _EXACT_COSINES)
                for segment, scores in zip(segments, words, strict=True)
            ]
            live = np.concatenate([np.zeros(0, bool), *(segment.live for segment in segments)])
            ids = np.concatenate([np.zeros(0, np.int64), *(segment.ids for segment in segments)])
        floor, nothing = embedder.floor if embedder else 0, np.zeros(0, np.float32)
        meaning = (np.concatenate([nothing, *cosines])[live] - floor) / (1 - floor)
        return Scores(ids[live], np.concatenate([nothing, *words])[live], meaning, sum(shares.values()))

    def _word_scores(self, shares: Mapping[str, float]) -> list[NDArray[np.float32]]:
        scores = [np.zeros(len(segment.ids), dtype=np.float32) for segment in self._segments]
        total = max(len(self.documents), 1)
        rarest = rarity(1, total)
        for term, share in shares.items():
            found = [
                (segment, into, *postings)
                for segment, into in zip(self._segments, scores, strict=True)
                if (postings := segment.postings(term))
            ]
            if holders := sum(int(np.count_nonzero(segment.live[rows])) for segment, _, rows, _ in found):
                worth = float(share * rarity(holders, total) / rarest)
                for _, into, rows, weights in found:
                    into[rows] += worth * weights
        return scores

    def awaiting(self, count: int) -> list[Document]:
        """Documents that the model has not seen, from the newest."""
        with self._lock:
            rows = (
                segment.documents[row]
                for segment in reversed(self._segments)
                for row in np.flatnonzero(segment.awaiting & segment.live)[::-1][:count]
            )
            return list(islice(rows, count))

    def give_vectors(self, vectors: Mapping[Document, bytes], *, provisional: bool = False) -> None:
        """Provisional ones are used, but their documents go on awaiting."""
        ids = [document.id for document in vectors]
        with self._lock:
            for segment in self._segments:
                for row in np.flatnonzero(segment.awaiting & np.isin(segment.ids, ids)).tolist():
                    if (vector := vectors.get(segment.documents[row])) is not None:
                        segment.set_vector(row, vector)
                        segment.awaiting[row] = provisional

    def to_merge(self) -> list[Segment]:
        """The newest segments, as far back as one that is much larger than all after it. So few ever pile up."""
        with self._lock:
            chosen: list[Segment] = []
            later = 0
            for segment in reversed(self._segments):
                alive = int(segment.live.sum())
                if chosen and alive > 4 * later and 2 * alive > len(segment.ids):
                    break
                chosen.insert(0, segment)
                later += alive
            return chosen if len(chosen) > 1 else []

    def merge(self) -> None:
        """Joins small segments. Searches and changes go on meanwhile."""
        with self._lock:
            old = self.to_merge()
            whole = len(old) == len(self._segments)
            language = self._likeliest_language() if whole else self.language
        if not old:
            return
        merged = self._merged(old, language)
        with self._lock:
            kept = [segment for segment in self._segments if segment not in old]
            if len(kept) + len(old) != len(self._segments) or (kept and language != self.language):
                return
            alive = np.concatenate([segment.ids[segment.live] for segment in old])
            merged.live &= np.isin(merged.ids, alive)
            kept.insert(self._segments.index(old[0]), merged)
            self.language, self._segments = language, [segment for segment in kept if segment.live.any()]

    def _merged(self, segments: list[Segment], language: str) -> Segment:
        rows = [(segment, row) for segment in segments for row in np.flatnonzero(segment.live).tolist()]
        merged = Segment([segment.documents[row] for segment, row in rows], language)
        for new_row, (segment, row) in enumerate(rows):
            merged.set_vector(new_row, segment.vector(row))
            merged.awaiting[new_row] = segment.awaiting[row]
        return merged

    def _likeliest_language(self) -> str:
        return language_of(document.text for document in islice(reversed(self.documents.values()), 100))


def _size(document: Document) -> int:
    """Its vector and objects, its text, and postings of about the same size."""
    return 700 + 2 * (len(document.text) + len(document.context))
