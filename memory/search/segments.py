"""A fixed batch of documents with its BM25 postings and its vectors. An index is a few of these."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from typing import Any

import bm25s
import numpy as np
from numpy.typing import NDArray

from memory.search.embedding import Embedding, unit
from memory.search.terms import terms
from memory.search.values import Document

_K1, _B = 1.2, 0.75
# Three documents out of three do not show that a word is common, so a few that lack it are assumed.
_UNSEEN_DOCUMENTS = 12


def rarity(holders: Any, documents: int) -> Any:
    """BM25's inverse document frequency, of one count or of an array of them."""
    return np.log1p((documents - holders + 0.5) / (holders + 0.5))


def worth_of_a_word(holders: int, documents: int) -> float:
    """Against one that a single document has."""
    total = documents + _UNSEEN_DOCUMENTS
    return float(rarity(holders, total) / rarity(1, total))


def quantize(embedding: Embedding | None) -> bytes:
    """A vector as it is stored and held: a byte a dimension. Empty for a text that the model cannot read."""
    if embedding is None:
        return b""
    return bytes(np.round(embedding * (127 / np.abs(embedding).max())).astype(np.int8).tobytes())


class Segment:
    def __init__(self, documents: Sequence[Document], language: str) -> None:
        self.documents = documents
        self.ids = np.array([document.id for document in documents], dtype=np.int64)
        self.live = np.ones(len(documents), dtype=bool)
        self.awaiting = np.ones(len(documents), dtype=bool)  # The model has not seen it yet.
        self.has_vector = np.zeros(len(documents), dtype=bool)
        self._vectors = np.zeros((len(documents), 0), dtype=np.int8)
        self.vector_sum: Embedding | float = 0.0
        self._signs = np.zeros((0, len(documents)), dtype=np.uint64)

        vocabulary: dict[str, int] = defaultdict(count().__next__)
        corpus = [
            [vocabulary[term] for term, _ in terms(f"{document.text}\n{document.context}", language)]
            or [vocabulary[""]]
            for document in documents
        ]
        corpus = corpus or [[vocabulary[""]]]  # bm25s needs a document, and each needs a term. No query has this one.
        self._vocabulary = dict(vocabulary)
        matrix = bm25s.BM25(k1=_K1, b=_B, method="lucene").build_index_from_ids(
            list(vocabulary.values()), corpus, show_progress=False
        )
        self._starts, self._rows = matrix["indptr"], matrix["indices"]
        # Rarity is a property of the whole index, so this segment's own is taken out. What is left is 1 for a term
        # that a document of average length has once.
        holders = np.diff(self._starts)
        own_rarity = np.repeat(rarity(holders, len(documents)).astype(np.float32), holders)
        self._weights = matrix["data"] * (_K1 + 1) / own_rarity

    def postings(self, term: str) -> tuple[NDArray[np.int32], NDArray[np.float32]] | None:
        """The rows that have the term, and its weight in each."""
        column = self._vocabulary.get(term)
        if column is None:
            return None
        span = slice(self._starts[column], self._starts[column + 1])
        return self._rows[span], self._weights[span]

    def vector(self, row: int) -> bytes:
        return bytes(self._vectors[row].tobytes()) if self.has_vector[row] else b""

    def set_vector(self, row: int, data: bytes) -> None:
        if data and not self.has_vector[row]:
            vector = np.frombuffer(data, dtype=np.int8)
            signs = _signs_of(vector)
            if not self._vectors.size:
                self._vectors = np.zeros((len(self.ids), len(vector)), dtype=np.int8)
                self._signs = np.zeros((len(signs), len(self.ids)), dtype=np.uint64)
            self._vectors[row], self._signs[:, row] = vector, signs
            self.has_vector[row] = True
            self.vector_sum = self.vector_sum + unit(vector.astype(np.float32))

    def products(self, query: Embedding, words: NDArray[np.float32], exact: int) -> NDArray[np.float32]:
        """The query's product with each row's unit vector, or NaN if it has no vector.

        Comparing signs is twenty times quicker than multiplying, so in a large segment only the likeliest rows, by
        signs and by words, get their true product. The others get -1.
        """
        products = np.where(self.has_vector, np.float32(-1), np.float32(np.nan))
        rows = np.flatnonzero(self.has_vector & self.live)
        if len(rows) > 2 * exact:
            distances = np.bitwise_count(self._signs ^ _signs_of(query)[:, None]).sum(axis=0, dtype=np.int32)
            rows = rows[np.concatenate([smallest(distances[rows], exact), smallest(-words[rows], exact)])]
        if len(rows):
            vectors = self._vectors[rows].astype(np.float32)
            products[rows] = np.einsum("ij,j->i", vectors, query) / np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
        return products


def smallest(values: "NDArray[np.int32] | NDArray[np.float32]", count: int) -> NDArray[np.intp]:
    """Where the smallest values are, in no order."""
    return np.argpartition(values, count)[:count] if len(values) > count else np.arange(len(values))


def _signs_of(vector: "Embedding | NDArray[np.int8]") -> NDArray[np.uint64]:
    packed = np.packbits(vector > 0).tobytes()
    return np.frombuffer(packed + bytes(-len(packed) % 8), dtype=np.uint64)
