"""A sentence-embedding model in ONNX form, run on one thread of the CPU."""

from functools import lru_cache
from itertools import combinations
from pathlib import Path

import numpy as np
import regex
from numpy.typing import NDArray

from memory.search.model_files import TOKENIZER_FILE, WEIGHT_FILES, weights_in
from memory.search.terms import is_english, without_macros

# Time and working memory grow faster than the length, so a long text is read in windows.
_WINDOW_PIECES, _MOST_WINDOWS = 128, 3
_QUERY_PIECES = 72
# A vocabulary spells the languages that it was made for in long pieces, and others letter by letter.
# A short query of short words proves little, and matches nothing but documents that passed.
_FLUENT_DOCUMENT, _FLUENT_QUERY = 3.75, 3.0
_WORD = regex.compile(r"\p{Han}|[[\p{L}\p{M}]--\p{Han}]+", regex.V1)
_UNRELATED = (
    "The train leaves from the second platform.",
    "She has been allergic to walnuts since childhood.",
    "Copper conducts heat better than iron does.",
    "Who won the match on Saturday?",
    "The old king had no heir.",
    "Please remember to water the ferns.",
)

Embedding = NDArray[np.float32]


class Embedder:
    def __init__(self, name: str, folder: Path) -> None:
        import onnxruntime
        import tokenizers

        weights = weights_in(folder)
        if weights is None:
            raise FileNotFoundError(f"{folder} needs {TOKENIZER_FILE} and one of {', '.join(WEIGHT_FILES)}")
        self.name = name

        tokenizer = tokenizers.Tokenizer.from_file(folder / TOKENIZER_FILE)
        tokenizer.padding = tokenizer.truncation = None
        self._tokenizer = tokenizer.compile()
        self._frame = self._tokenizer.encode("").ids  # Such as [CLS] and [SEP].
        self._unknown = {
            piece for piece, token in self._tokenizer.added_tokens.items() if "unk" in token.content.lower()
        }

        options = onnxruntime.SessionOptions()
        # A second thread would be taken from the replies, and an arena never gives its memory back.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False
        self._session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
        self._inputs = [declared.name for declared in self._session.get_inputs()]

        self._knows_english = self._bytes_per_piece(" ".join(_UNRELATED)) >= _FLUENT_DOCUMENT
        unrelated = [self._run(self._pieces(text)) for text in _UNRELATED]
        # Some models put unrelated texts at a cosine of 0 and some at 0.7. Similarity is counted from there.
        self.floor = max(0.0, float(np.mean([one @ other for one, other in combinations(unrelated, 2)])))
        # Lore and memory ask about the same message on a turn.
        self.query = lru_cache(maxsize=64)(self._query)

    def document(self, text: str) -> Embedding | None:
        """The text's unit vector, or None if the model does not know its language."""
        text = without_macros(text[: _WINDOW_PIECES * _MOST_WINDOWS * 8])
        if not self._reads(text, _FLUENT_DOCUMENT):
            return None
        pieces = self._pieces(text)[: _WINDOW_PIECES * _MOST_WINDOWS]
        windows = np.array_split(pieces, -(-len(pieces) // _WINDOW_PIECES))
        return unit(np.sum([self._run(window.tolist()) for window in windows], axis=0))

    def _query(self, text: str) -> Embedding | None:
        text = without_macros(text)
        if not self._reads(text, _FLUENT_QUERY):
            return None
        # A long message ends with what it wants answered.
        return self._run(self._pieces(text)[-_QUERY_PIECES:])

    def _reads(self, text: str, fluent: float) -> bool:
        # A few rare words can make one sentence look foreign.
        return self._bytes_per_piece(text) >= fluent or (self._knows_english and is_english(text))

    def _bytes_per_piece(self, text: str) -> float:
        words = _WORD.findall(text)
        # Names are spelled out in every language.
        plain = " ".join([word for word in words if not word[0].isupper()] or words) + " "
        pieces = self._pieces(plain)
        spent = len(pieces) + 2 * sum(piece in self._unknown for piece in pieces)
        # Two ordinary pieces are thrown in, so that a few short words do not decide.
        return (len(plain.encode()) + 10) / (spent + 2) if pieces else 0

    def _pieces(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, add_special_tokens=False, encode_special_tokens=True).ids

    def _run(self, pieces: list[int]) -> Embedding:
        ids = np.array([self._frame[:1] + pieces + self._frame[1:]], dtype=np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        output = self._session.run(None, {name: given[name] for name in self._inputs})[0][0]
        return unit(output.mean(axis=0) if output.ndim == 2 else output)


def unit(vector: Embedding) -> Embedding:
    return (vector / np.linalg.norm(vector)).astype(np.float32)
