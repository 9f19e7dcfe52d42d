"""The index: documents in, matches out. A change costs in proportion to itself, not to the index."""

import math
import threading
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memory.search.embedding import Embedder, Embedding
from memory.search.segments import Segment, smallest, worth_of_a_word
from memory.search.terms import everyday_terms, language_of, terms
from memory.search.values import Document, Match

# What one rare word in common adds to the cosine: in a ranking, where this gives the two about the same spread, and
# as evidence of a match, where any two texts share a word or two by chance.
_RANK_OF_A_WORD, _STRENGTH_OF_A_WORD = 0.25, 0.1
# Where there is no cosine, the one that usually goes with so many shared words stands in for it.
_MEANING_OF_A_WORD = 0.12
_EVERYDAY_SHARE, _SPEAKER_SHARE = 0.4, 0.2
_EXACT_COSINES = 256
_QUERY_CHARACTERS = 2000
# Until an index has this many documents, each new one may change its language.
_LANGUAGE_SETTLED = 8


@dataclass(frozen=True, slots=True)
class Scores:
    """Every document's scores for one query."""

    ids: NDArray[np.int64]
    rare_words: NDArray[np.float32]
    everyday_words: NDArray[np.float32]
    meaning: NDArray[np.float32]
    query_words: float

    @property
    def words(self) -> NDArray[np.float32]:
        return self.rare_words + np.float32(_EVERYDAY_SHARE) * self.everyday_words

    def among(self, ids: Collection[int]) -> NDArray[np.bool_]:
        return np.isin(self.ids, list(ids))

    def strongest(self, count: int, among: NDArray[np.bool_] | bool = True) -> list[Match]:
        """By the evidence that the query is about them. `among` is a mask over `ids`."""
        return self._top(self._mixed(self.words, _STRENGTH_OF_A_WORD) * among, count)

    def ranked(self, count: int, among: NDArray[np.bool_] | bool = True) -> list[Match]:
        """By the chance that they answer the query, given that some document does."""
        return self._top(self._mixed(self.rare_words + self.everyday_words, _RANK_OF_A_WORD) * among, count)

    def _mixed(self, words: NDArray[np.float32], worth: float, rows: Any = slice(None)) -> NDArray[np.float32]:
        words, meaning = words[rows], self.meaning[rows]
        likely = np.minimum(_MEANING_OF_A_WORD * words, 1)
        return np.asarray(worth * words + np.where(np.isnan(meaning), likely, np.maximum(meaning, 0)))

    def _top(self, scores: NDArray[np.float32], count: int) -> list[Match]:
        rows = np.flatnonzero(scores > 0)
        rows = rows[smallest(-scores[rows], count)]
        rows = rows[np.lexsort((self.ids[rows], -scores[rows]))]
        strengths = self._mixed(self.words, _STRENGTH_OF_A_WORD, rows)
        columns = (self.ids[rows], self.words[rows], self.rare_words[rows], self.meaning[rows], strengths)
        return [
            Match(id, words, rare, None if math.isnan(meaning) else meaning, strength, self.query_words, len(self.ids))
            for id, words, rare, meaning, strength in zip(*(column.tolist() for column in columns), strict=True)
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
            shares = dict(terms(text, self.language))
            for term, _ in terms(speakers, self.language):
                shares[term] = _SPEAKER_SHARE * shares.get(term, 0)
            if not self.documents:
                nothing = np.zeros(0, np.float32)
                return Scores(np.zeros(0, np.int64), nothing, nothing, nothing, 0)
            everyday = {term: shares.pop(term) for term in list(shares) if term in everyday_terms(self.language)}
            by_segment = self._word_scores(shares)
            rare, common = np.concatenate(by_segment), np.concatenate(self._word_scores(everyday))
            meaning = np.full_like(rare, np.nan)
            if embedder and query is not None:
                meaning = (self._cosines(query, by_segment) - embedder.floor) / (1 - embedder.floor)
            live = np.concatenate([segment.live for segment in self._segments])
            ids = np.concatenate([segment.ids for segment in self._segments])
        query_words = sum(shares.values()) + _EVERYDAY_SHARE * sum(everyday.values())
        return Scores(ids[live], rare[live], common[live], meaning[live], query_words)

    def _cosines(self, query: Embedding, words: list[NDArray[np.float32]]) -> NDArray[np.float32]:
        """A document that resembles all the others also resembles most queries, so that advantage is taken off."""
        vectors = sum(int(segment.has_vector.sum()) for segment in self._segments)
        mean = sum((segment.vector_sum for segment in self._segments), np.zeros_like(query)) / max(vectors, 1)
        products = [
            segment.products(query - mean, scores, _EXACT_COSINES)
            for segment, scores in zip(self._segments, words, strict=True)
        ]
        return np.concatenate(products) + float(np.square(mean).sum())

    def _word_scores(self, shares: Mapping[str, float]) -> list[NDArray[np.float32]]:
        scores = [np.zeros(len(segment.ids), dtype=np.float32) for segment in self._segments]
        for term, share in shares.items():
            found = [
                (segment, into, *postings)
                for segment, into in zip(self._segments, scores, strict=True)
                if (postings := segment.postings(term))
            ]
            if holders := sum(int(np.count_nonzero(segment.live[rows])) for segment, _, rows, _ in found):
                worth = share * worth_of_a_word(holders, len(self.documents))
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
